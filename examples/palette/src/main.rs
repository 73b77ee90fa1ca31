//! Antiphon with one more plugin. Run `cargo run -p palette`, and then send `/swatch #d9881c`.

mod palette;

#[tokio::main]
async fn main() -> Result<(), antiphon::ServeError> {
    let server = antiphon::Antiphon::new().agent(antiphon::assistant()).agent(antiphon::playground());
    server.plugin(palette::Palette).serve().await
}
