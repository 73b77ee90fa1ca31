//! A command for each widget. The browser tests run against it.
//!
//! ```sh
//! cargo run --example showcase
//! ```

mod questions;
mod samples;
mod tasks;
mod tools;

use antiphon::prelude::*;

#[tokio::main]
async fn main() -> Result<(), antiphon::ServeError> {
    let showcase = Agent::new("showcase").description("A command for each widget").on_wake(wake);
    let showcase = questions::add(showcase);
    let showcase = samples::add(showcase);
    let showcase = tasks::add(showcase);
    let showcase = tools::add(showcase);
    Antiphon::new()
        .agent(showcase)
        .agent(tasks::worker())
        .agent(antiphon::assistant())
        .agent(antiphon::playground())
        .plugin(samples::Quote)
        .serve()
        .await
}

async fn wake(ctx: Ctx) -> Outcome {
    if let Some(decision) = ctx.decision() {
        tools::decided(&ctx, decision);
    } else if let Some(input) = ctx.input() {
        questions::describe_files(&ctx, &input).await?;
    } else {
        questions::closed(&ctx);
    }
    Ok(())
}
