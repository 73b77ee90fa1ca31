use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::Task;
use antiphon_runtime::{Agent, Builder, Command, Ctx, ErrorKind, Outcome, Page, Wake};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::{World, eventually, question, text};

fn family(builder: Builder) -> Builder {
    let parent = Agent::new("parent").message("report", async |ctx, report: u32| {
        ctx.reply(format!("report {report}"));
        Ok(())
    });
    let parent = parent.on_wake(async |ctx| {
        let source = ctx.input().map(|input| input.source).unwrap_or_default();
        match (ctx.wake(), source.split_once(' ')) {
            (_, Some(("spawn", kind))) => ctx.reply(Task::new(ctx.spawn(kind, 3).id, "Count")),
            (_, Some(("send", to))) => ctx.send(&to.parse()?, "report", 0),
            (_, Some(("observe", other))) => ctx.observe(&other.parse()?),
            (_, Some(("unobserve", other))) => ctx.unobserve(&other.parse()?),
            (_, Some((_, words))) => ctx.reply(words),
            (Wake::Observation(seen), _) => {
                ctx.set_state("seen", [ctx.state("seen").await?.unwrap_or(Vec::new()), vec![seen.clone()]].concat())
            }
            (Wake::Inbox(_), _) if source == "seen" => {
                ctx.reply(ctx.state::<Value>("seen").await?.unwrap_or_default().to_string())
            }
            (Wake::Inbox(message), _) => ctx.reply(format!("{} {}", message.kind, message.payload["code"])),
            _ => {}
        }
        Ok(())
    });
    let counter = Agent::new("counter").worker().on_wake(async |ctx| {
        if let Wake::Spawn { args } = ctx.wake() {
            (1..=args.as_u64().unwrap()).for_each(|number| ctx.send(&ctx.parent().unwrap(), "report", number));
        }
        Ok(())
    });
    let breeder = Agent::new("breeder").on_wake(async |ctx| {
        match ctx.wake() {
            Wake::Spawn { .. } => drop(ctx.spawn("breeder", ())),
            Wake::Inbox(refusal) => ctx.reply(refusal.payload["message"].to_string()),
            _ => {}
        }
        Ok(())
    });
    builder.agent(parent).agent(counter).agent(breeder).limits(Limits { child_depth: 2, ..Limits::default() })
}

#[tokio::test]
async fn a_child_reports_in_order_is_observed_and_is_deleted_with_its_parent() {
    let world = World::new(family).await;
    let parent = world.chat("parent/a").await;
    parent.send("spawn counter").await;
    assert_eq!(parent.texts_once(4).await[1..], ["report 1", "report 2", "report 3"]);
    let address = parent.rows("messages").await[0]["segments"][0]["entity"].as_str().unwrap().to_owned();
    assert_eq!(parent.column("manifests", "entity").await, [address.as_str()]);
    let child = world.chat(&address).await;
    child.idle().await;
    let seen: Value = text(&parent.say("seen").await).parse().unwrap();
    assert_eq!(seen, json!([{ "entity": address, "ended": "done", "changed": [] }]));

    let runtime = world.runtime();
    assert_eq!(runtime.entities(&parent.who, None, &Page::default()).await.unwrap().entities.len(), 1);
    let outside = runtime.spawn(&parent.who, &"counter/x".parse().unwrap(), Value::Null).await;
    assert_eq!(outside.unwrap_err().kind(), ErrorKind::Forbidden);
    runtime.delete(&parent.who, &parent.address).await.unwrap();
    assert_eq!(runtime.entity(&child.who, &child.address).await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn sends_and_spawns_land_once_wherever_a_crash_falls() {
    let mut world = World::new(family).await;
    for round in 0..25 {
        world.chat(&format!("parent/{round}")).await.send("spawn counter").await;
        tokio::time::sleep(std::time::Duration::from_micros(round * 500)).await;
        world.restart().await;
        let parent = world.chat(&format!("parent/{round}")).await;
        parent.texts_once(4).await;
        let children = parent.rows("manifests").await;
        world.chat(children[0]["entity"].as_str().unwrap()).await.idle().await;
        assert_eq!(parent.texts().await[1..], ["report 1", "report 2", "report 3"]);
        assert_eq!(text(&parent.say("seen").await).matches("entity").count(), 1);
    }
}

#[tokio::test]
async fn a_refused_send_or_spawn_wakes_the_sender() {
    let world = World::new(family).await;
    let private = world.chat("parent/private").await;
    let chat = world.chat_as(world.person("mia", Role::Member).await, "parent/a").await;
    assert_eq!(text(&chat.say("send parent/private").await), "send_refused \"not_found\"");
    assert_eq!(text(&chat.say("observe parent/private").await), "send_refused \"not_found\"");
    assert_eq!(text(&chat.say("spawn nothing").await), "send_refused \"unknown_entity_type\"");
    assert!(private.rows("inbox").await.is_empty() && chat.rows("manifests").await.is_empty());
}

#[tokio::test]
async fn children_stop_at_the_depth_limit() {
    let world = World::new(family).await;
    let mut chat = world.chat("breeder/root").await;
    for _ in 0..2 {
        let children = async || {
            chat.runtime.entities(&chat.who, Some(&chat.address), &Page::default()).await.unwrap().entities.pop()
        };
        let child = eventually("a child", children).await;
        chat = world.chat(&format!("breeder/{}", child.id)).await;
    }
    assert!(chat.texts_once(1).await[0].contains("limits.child_depth"));
}

#[tokio::test]
async fn only_so_many_children_are_busy_at_once() {
    let world = World::new(|builder| {
        let fan = Agent::new("fan").on_wake(async |ctx| {
            match (ctx.wake(), ctx.input()) {
                (_, Some(_)) => (0..5).for_each(|_| drop(ctx.spawn("slow", ()))),
                (Wake::Inbox(refusal), _) => ctx.reply(refusal.payload["message"].to_string()),
                _ => {}
            }
            Ok(())
        });
        let slow = Agent::new("slow").worker().on_wake(async |_| std::future::pending().await);
        builder.agent(fan).agent(slow).limits(Limits { busy_children: 3, ..Limits::default() })
    })
    .await;
    let chat = world.chat("fan/a").await;
    chat.send("go").await;
    assert!(chat.texts_once(2).await.iter().all(|text| text.contains("limits.busy_children")));
    let children = chat.runtime.entities(&chat.who, Some(&chat.address), &Page::default()).await.unwrap();
    assert_eq!(children.entities.len(), 3);
}

#[tokio::test]
async fn entities_that_observe_each_other_come_to_rest_and_can_stop() {
    let world = World::new(family).await;
    let (a, b) = (world.chat("parent/a").await, world.chat("parent/b").await);
    for (chat, source) in [
        (&a, "observe parent/b"),
        (&b, "observe parent/a"),
        (&b, "say hello"),
        (&a, "unobserve parent/b"),
        (&b, "say unseen"),
    ] {
        chat.send(source).await;
        chat.idle().await;
    }
    let seen: Value = text(&a.say("seen").await).parse().unwrap();
    let changed: Vec<&Value> = seen.as_array().unwrap().iter().map(|it| &it["changed"]).collect();
    assert_eq!(changed, [&json!(["inbox"]), &json!(["inbox", "messages"])]);
}

/// Book a table
#[derive(Deserialize, JsonSchema)]
struct Book {
    guests: u8,
    note: Option<String>,
}

async fn book(ctx: Ctx, book: Book) -> Outcome {
    ctx.reply(format!("{} {:?}", book.guests, book.note));
    Ok(())
}

#[tokio::test]
async fn commands_run_in_order_and_ask_for_what_is_missing() {
    let world = World::with(|| {
        Agent::new("host").command("/book", book).with_command(Command::new("seize", book).role(Role::Admin))
    })
    .await;
    let chat = world.chat_as(world.person("mia", Role::Member).await, "host/a").await;
    chat.send("/book 2 window /BOOK guests=4").await;
    assert_eq!(chat.texts().await, ["2 Some(\"window\")", "4 None"]);

    let form = chat.say("/book many quiet").await;
    assert_eq!(form["segments"][0]["fields"][1]["default"], "quiet");
    assert_eq!(
        chat.answer(&question(&form), json!({ "values": { "guests": 300 } })).await.unwrap_err().kind(),
        ErrorKind::Invalid
    );
    let answers = (5..13).map(|guests| {
        chat.answer_as(
            &chat.who,
            form["segments"][0]["key"].as_str().unwrap(),
            json!({ "values": { "guests": guests } }),
        )
    });
    let winners: Vec<usize> = futures_util::future::join_all(answers)
        .await
        .iter()
        .enumerate()
        .filter(|(_, it)| it.is_ok())
        .map(|(n, _)| n + 5)
        .collect();
    assert_eq!(winners.len(), 1);
    assert_eq!(chat.texts().await[3..], [format!("{} None", winners[0])]);

    assert!(text(&chat.say("/seize 1").await).contains("only for"));
    assert!(text(&chat.say("what does /book 2 do?").await).contains("I take commands"));
}

#[tokio::test]
async fn a_changed_command_list_reaches_existing_entities_and_an_unchanged_one_writes_nothing() {
    let mut world = World::with(|| Agent::new("host").command("book", book).command("old", book)).await;
    let offset = async |world: &World| {
        let chat = world.chat("host/a").await;
        chat.runtime.collection(&chat.who, &chat.address, "slashCommands", &Page::default()).await.unwrap().offset
    };
    let before = offset(&world).await;
    world.restart().await;
    assert_eq!(offset(&world).await, before);

    world.restart_with(|builder| builder.agent(Agent::new("host").command("book", book).command("new", book))).await;
    let chat = world.chat("host/a").await;
    assert_eq!(chat.column("slashCommands", "name").await, ["book", "new"]);
    let row = chat.row("slashCommands", "new").await;
    assert_eq!([&row["description"], &row["source"], &row["owner"]], ["Book a table", "static", "host"]);
}

#[tokio::test]
async fn a_wrongly_declared_agent_is_named_at_start() {
    for (agent, cause) in [
        (Agent::new("host").command("book", book).command("/book", book), "/book is declared twice"),
        (Agent::new("host").command("not_kebab", book), "not_kebab"),
        (Agent::new("a/b"), "An agent's name"),
    ] {
        let folder = tempfile::TempDir::new().unwrap();
        let store = antiphon_store::Sqlite::open(folder.path()).unwrap();
        let refusal = Builder::default().agent(agent).start(store).await.err().unwrap().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_checkbox_left_out_of_a_commands_form_is_false() {
    #[derive(Deserialize, JsonSchema)]
    struct Order {
        dish: String,
        spicy: bool,
    }
    let world = World::with(|| {
        Agent::new("host").command("order", async |ctx, order: Order| {
            ctx.reply(format!("{} {}", order.dish, order.spicy));
            Ok(())
        })
    })
    .await;
    let chat = world.chat("host/a").await;
    chat.answer(&question(&chat.say("/order").await), json!({ "values": { "dish": "soup" } })).await.unwrap();
    assert_eq!(text(&chat.last_reply().await), "soup false");
}
