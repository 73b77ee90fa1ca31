use antiphon_protocol::command::SlashCommand;
use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::{Field, FieldType, Pick};
use antiphon_runtime::{Agent, Command, CommandCall, Completing, CompletionQuery, Ctx, ErrorKind, Outcome, Start};
use serde_json::{Value, json};

use crate::harness::{Chat, World, question, text};

fn command(name: &str, description: &str) -> SlashCommand {
    SlashCommand::new(name, description)
}

/// Edits its commands as the words of a message say, and reports the rest.
async fn edit(ctx: Ctx) -> Outcome {
    let Some(input) = ctx.input() else { return Ok(()) };
    let commands = ctx.slash_commands();
    match input.source.split(' ').collect::<Vec<_>>()[..] {
        ["add", owner, name] => commands.register(owner, Some("1"), command(name, owner)),
        ["drop", owner, name] => commands.unregister(owner, name),
        ["many", count] => {
            let list = (0..count.parse()?).map(|index: u32| command(&format!("skill-{index}"), "A skill"));
            commands.replace_owned("skills", Some("1"), list.collect::<Vec<_>>());
        }
        ["fail", name] => {
            commands.register("a", None, command(name, ""));
            return Err("no".into());
        }
        ["peek", name] => {
            commands.register("b", Some("7"), command(name, "fresh"));
            let (found, all) = (commands.get(&format!("/{}", name.to_uppercase())).await?, commands.list().await?);
            ctx.reply(format!("{} {} {:?}", found.unwrap().owner, all.len(), commands.version("b", name).await?));
        }
        ["typed"] => {
            let count = Field::new("count", FieldType::Number).required();
            commands.register("typed", None, command("order", "").argument(count));
            commands.register("a", None, command("staff", "").role(Role::Admin));
        }
        _ => ctx.reply(format!("on_wake: {}", input.source)),
    }
    Ok(())
}

fn bot() -> Agent {
    let greet = command("greet", "static").argument(Field::new("who", FieldType::Text));
    let greet = Command::declared(greet, async |ctx: Ctx, _| {
        ctx.reply("hello");
        Ok(())
    });
    let names = async |asked: Completing| Ok((0..99).map(|n| Pick::new(format!("{}{n}", asked.prefix), "")).collect());
    let typed = async |ctx: Ctx, call: CommandCall| {
        ctx.reply(format!("{} {}", call.name, call.values["count"]));
        Ok(())
    };
    Agent::new("bot").with_command(greet.complete("who", names)).on_registered("typed", typed).on_wake(edit)
}

async fn tell(chat: &Chat<'_>, source: &str) {
    chat.send(source).await;
    chat.idle().await;
}

/// How many command events a message causes.
async fn command_events(chat: &Chat<'_>, source: &str) -> usize {
    let mut follower = chat.runtime.follow(&chat.who, &chat.address, Start::Now).await.unwrap();
    tell(chat, source).await;
    let mut count = 0;
    loop {
        let batch = follower.read().await.unwrap();
        let events: Vec<Value> = serde_json::from_str(&batch.events_json).unwrap();
        count += events.iter().filter(|event| event["type"] == "slash_command").count();
        if batch.up_to_date {
            return count;
        }
    }
}

#[tokio::test]
async fn the_latest_owner_has_a_name_and_removing_a_layer_reveals_the_one_beneath() {
    let world = World::with(bot).await;
    let chat = world.chat("bot/one").await;
    for (edit, owner, source) in [
        ("add a greet", "a", "dynamic"),
        ("add b greet", "b", "dynamic"),
        ("add a greet", "b", "dynamic"),
        ("drop b greet", "a", "dynamic"),
        ("drop a greet", "bot", "static"),
    ] {
        tell(&chat, edit).await;
        let row = chat.row("slashCommands", "greet").await;
        assert_eq!((&row["owner"], &row["source"]), (&json!(owner), &json!(source)), "after {edit}");
        let expected = if source == "static" { "hello" } else { "on_wake: /greet" };
        assert_eq!(text(&chat.say("/greet").await), expected, "after {edit}");
    }
}

#[tokio::test]
async fn a_refresh_writes_only_what_differs() {
    let mut world = World::with(bot).await;
    let chat = world.chat("bot/one").await;
    assert_eq!(command_events(&chat, "many 1000").await, 1000);
    assert_eq!(command_events(&chat, "many 1000").await, 0);
    assert_eq!(command_events(&chat, "drop skills skill-3").await, 1);
    assert_eq!(command_events(&chat, "many 1000").await, 1);
    assert_eq!(command_events(&chat, "many 998").await, 2);

    // A changed static list leaves the registered commands as they were.
    world.restart_with(|builder| builder.agent(Agent::new("bot").on_wake(edit))).await;
    let chat = world.chat("bot/one").await;
    assert_eq!(chat.rows("slashCommands").await.len(), 998);
    assert_eq!(command_events(&chat, "many 998").await, 0);
}

#[tokio::test]
async fn changes_land_with_the_wake_or_not_at_all_and_the_wake_sees_its_own() {
    let world = World::with(bot).await;
    let chat = world.chat("bot/one").await;
    assert_eq!(chat.say("fail lost").await["status"], "failed");
    assert!(chat.say("add a Not_Legal").await["error"].as_str().unwrap().contains("\"a\" is not valid"));
    assert!(chat.say("many 10000").await["error"].as_str().unwrap().contains("limits.commands"));
    assert_eq!(chat.column("slashCommands", "name").await, ["greet"]);
    assert_eq!(text(&chat.say("peek new").await), "b 2 Some(\"7\")");
    assert!(text(&chat.say("/nwe").await).contains("Did you mean"));
}

#[tokio::test]
async fn a_registered_command_has_its_arguments_read_and_its_role_checked() {
    let world = World::with(bot).await;
    let chat = world.chat_as(world.person("ann", Role::Member).await, "bot/one").await;
    tell(&chat, "typed").await;
    assert_eq!(text(&chat.say("/order 3").await), "order 3");
    let form = chat.say("/order").await;
    chat.answer(&question(&form), json!({ "values": { "count": 4 } })).await.unwrap();
    assert_eq!(text(&chat.last_reply().await), "order 4");

    tell(&chat, "add a open").await;
    assert_eq!(text(&chat.say("/open /staff").await), "/staff is only for people with a higher role.");
}

#[tokio::test]
async fn an_author_completes_an_argument_even_before_the_first_message() {
    let world = World::with(bot).await;
    let chat = world.chat("bot/one").await;
    let complete = async |address: &str, command: &str| {
        let query = CompletionQuery { command: command.into(), argument: "who".into(), prefix: "an".into() };
        chat.runtime.complete_argument(&chat.who, &address.parse().unwrap(), query).await.map(|found| found.options)
    };
    assert_eq!(chat.row("slashCommands", "greet").await["arguments"][0]["completes"], true);
    for address in ["bot/one", "bot/unborn"] {
        let options = complete(address, "greet").await.unwrap();
        assert_eq!((options.len(), options[0].value.as_str()), (25, "an0"));
    }
    assert_eq!(complete("bot/one", "nope").await.unwrap_err().kind(), ErrorKind::NotFound);
    tell(&chat, "add a greet").await;
    assert_eq!(complete("bot/one", "greet").await.unwrap(), []);
}
