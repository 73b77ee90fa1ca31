//! Questions for other people, deadlines, copies and uploads.

use std::time::Duration;

use antiphon::prelude::*;
use antiphon::protocol::composer::ComposerInput;
use antiphon::runtime::system_messages::{CANCELLED, EXPIRED};

pub(crate) fn add(agent: Agent) -> Agent {
    agent.command("approve", approve).command("receipt", receipt).command("withdraw", withdraw)
}

/// Ask for an approval
#[derive(Deserialize, JsonSchema)]
struct Approve {
    /// The id of the person to ask
    of: Option<String>,
    /// How long they have
    seconds: Option<u32>,
    /// Another conversation to show it in, as type/id
    also: Option<String>,
}

async fn approve(ctx: Ctx, Approve { of, seconds, also }: Approve) -> Outcome {
    let choice = Choice::new("approval").option("yes", "Approve").option("no", "Reject");
    let mut question = Question::new(choice).text("Can we ship on Friday?");
    if let Some(person) = of {
        question = question.of(person);
    }
    if let Some(seconds) = seconds {
        question = question.deadline(ctx.now().timestamp().checked_add(Duration::from_secs(seconds.into()))?);
    }
    if let Some(address) = also {
        question = question.shown_in(&address.parse()?);
    }
    ctx.set_state("last", ctx.ask(question));
    Ok(())
}

/// Ask for a picture of a receipt
#[derive(Deserialize, JsonSchema)]
struct Receipt {
    /// The id of the person to ask
    of: Option<String>,
}

async fn receipt(ctx: Ctx, Receipt { of }: Receipt) -> Outcome {
    let form = Form::new("Expense claim").id("claim").field(Field::new("receipt", FieldType::Image).required());
    ctx.set_state("last", ctx.ask(of.into_iter().fold(Question::new(form), Question::of)));
    Ok(())
}

/// Cancel the last question
#[derive(Deserialize, JsonSchema)]
struct Withdraw {}

async fn withdraw(ctx: Ctx, _: Withdraw) -> Outcome {
    if let Some(key) = ctx.state::<String>("last").await? {
        ctx.cancel_question(key);
    }
    Ok(())
}

pub(crate) fn closed(ctx: &Ctx) {
    match (ctx.answer(), ctx.message().map(|message| message.kind.as_str())) {
        (Some(answer), _) => {
            let words: Vec<String> = answer.receipt.into_iter().map(|line| line.text).collect();
            ctx.reply(Segment::plain(format!("{} answered: {}", answer.by.name, words.join(", "))));
        }
        (None, Some(EXPIRED)) => ctx.reply("Nobody answered in time."),
        (None, Some(CANCELLED)) => ctx.reply("Never mind, then."),
        _ => {}
    }
}

pub(crate) async fn describe_files(ctx: &Ctx, input: &ComposerInput) -> Outcome {
    if input.attachments().is_empty() {
        ctx.reply("Type `/` to see the commands, or attach a file.");
    }
    for attachment in input.attachments() {
        let file = ctx.file(&attachment.id).await?;
        ctx.reply(Segment::plain(format!(
            "{} is {} bytes of {}.",
            file.info.name,
            file.bytes.len(),
            file.info.mime_type
        )));
    }
    Ok(())
}
