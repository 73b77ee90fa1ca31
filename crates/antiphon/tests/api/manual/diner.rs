use antiphon::prelude::*;

/// Book a table
#[derive(Deserialize, JsonSchema)]
struct Book {
    #[schemars(range(min = 1, max = 12))]
    guests: u8,
    day: Date,
}

/// How can we reach you?
#[derive(Deserialize, JsonSchema)]
struct Contact {
    /// We call large parties the day before
    phone: String,
}

async fn book(ctx: Ctx, Book { guests, day }: Book) -> Outcome {
    ctx.reply(format!("Booked for {guests} on {day}."));
    if guests > 6 {
        ctx.ask(Question::new(Form::of::<Contact>()?));
    }
    Ok(())
}

async fn wake(ctx: Ctx) -> Outcome {
    if let Some(answer) = ctx.answer() {
        let Contact { phone } = answer.read()?;
        ctx.reply(Segment::plain(format!("We will call {phone}.")));
    } else if ctx.input().is_some() {
        ctx.reply("Type /book to book a table.");
    }
    Ok(())
}

fn host() -> Agent {
    Agent::new("host").description("Books tables").command("book", book).on_wake(wake)
}

#[tokio::main]
async fn main() -> Outcome {
    Ok(Antiphon::new().agent(host()).serve().await?)
}

#[tokio::test]
async fn a_large_party_is_asked_for_a_number() -> Outcome {
    use antiphon::testing::{Bench, json};

    let mut bench = Bench::start(host()).await?;
    assert_eq!(bench.say("/book 2 tomorrow").await?.text(), "Booked for 2 on 2027-01-05.");
    assert!(bench.say("/book 8 friday").await?.form().is_some());
    assert_eq!(bench.submit(json!({ "phone": "555 0100" })).await?.text(), "We will call 555 0100.");
    Ok(())
}
