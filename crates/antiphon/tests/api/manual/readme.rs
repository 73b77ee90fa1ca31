use antiphon::prelude::*;

/// Book a table
#[derive(Deserialize, JsonSchema)]
struct Book { guests: u8, day: Date }

#[tokio::main]
async fn main() -> Outcome {
    let host = Agent::new("host").command("book", async |ctx, book: Book| {
        ctx.reply(format!("Booked for {} on {}.", book.guests, book.day));
        Ok(())
    });
    Ok(Antiphon::new().agent(host).serve().await?)
}
