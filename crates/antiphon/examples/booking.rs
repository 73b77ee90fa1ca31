//! A restaurant's booking agent. Run it with `cargo run --example booking`, and type `/book`.

use antiphon::prelude::*;

/// State belongs to one conversation, so this is how many one party can book for a day.
const SEATS: u32 = 20;

/// Book a table
#[derive(Deserialize, JsonSchema)]
struct Book {
    #[schemars(range(min = 1, max = 8))]
    guests: u32,
    #[schemars(extend("x-min" = "now"))]
    day: Date,
}

/// Plan a large party
#[derive(Deserialize, JsonSchema)]
struct Party {
    /// We will call to plan it
    phone: String,
}

async fn book(ctx: Ctx, Book { guests, day }: Book) -> Outcome {
    let taken = ctx.state(&day.to_string()).await?.unwrap_or(0);
    if taken + guests > SEATS {
        ctx.ask(Question::new(Form::of::<Party>()?).text(format!("That makes over {SEATS} guests on {day}.")));
    } else {
        ctx.set_state(day.to_string(), taken + guests);
        ctx.reply(format!("Booked for {guests} on {day}."));
    }
    Ok(())
}

async fn wake(ctx: Ctx) -> Outcome {
    if let Some(answer) = ctx.answer() {
        ctx.reply(Segment::plain(format!("We will call {}.", answer.read::<Party>()?.phone)));
    } else if ctx.input().is_some() {
        Chat::new().instructions("You are the host of a restaurant. To book, people type /book.").reply(&ctx).await?;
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

#[cfg(test)]
mod tests {
    use antiphon::testing::{Bench, Script, json};

    #[tokio::test]
    async fn it_books_small_parties_and_takes_a_number_for_a_large_one() {
        let mut bench = Bench::start(super::host()).await.unwrap();
        assert_eq!(bench.say("/book 8 tomorrow").await.unwrap().text(), "Booked for 8 on 2027-01-05.");
        assert_eq!(bench.say("/book 8").await.unwrap().form().unwrap().fields[0].default, Some(json!(8)));
        let refusal = bench.submit(json!({ "guests": 9, "day": "2027-01-05" })).await.unwrap_err();
        assert_eq!(refusal.details()[0].path, "/values/guests");
        bench.submit(json!({ "guests": 8, "day": "2027-01-05" })).await.unwrap();

        let large = bench.say("/book 5 tomorrow").await.unwrap();
        assert_eq!(large.form().unwrap().title.as_deref(), Some("Plan a large party"));
        assert_eq!(bench.submit(json!({ "phone": "555 0100" })).await.unwrap().text(), "We will call 555 0100.");
    }

    #[tokio::test]
    async fn free_text_goes_to_the_model() {
        let mut bench = Bench::start(super::host()).await.unwrap();
        let model = bench.script_model().await.unwrap();
        model.then(Script::text("We open at six."));
        assert_eq!(bench.say("When do you open?").await.unwrap().text(), "We open at six.");
        assert!(model.requests()[0].to_string().contains("host of a restaurant"));
    }
}
