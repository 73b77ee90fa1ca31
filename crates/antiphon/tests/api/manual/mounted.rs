use antiphon::prelude::*;

fn host() -> Agent {
    Agent::new("host")
}

#[tokio::main]
async fn main() -> Outcome {
    let chat = Antiphon::new().agent(host()).mount().await?;
    println!("http://127.0.0.1:3000/#token={}", chat.runtime.owner_link_token().await?);
    let app = axum::Router::new().route("/menu", axum::routing::get(async || "Soup")).fallback_service(chat.router);
    Ok(axum::serve(tokio::net::TcpListener::bind("127.0.0.1:3000").await?, app).await?)
}
