//! `antiphon scenario run`.

use std::path::PathBuf;
use std::process::ExitCode;

use antiphon::scenario::Scenario;
use antiphon::{Config, ServeError};
use serde_json::{Map, Value, json};

#[derive(clap::Subcommand)]
pub(super) enum Action {
    /// Play each scenario on scratch data, and save what happened. It exits with 1 if one fails
    ///
    /// The model comes from the usual variables, such as OPENAI_BASE_URL or ANTHROPIC_API_KEY, and from --set.
    Run {
        /// TOML files of scenarios
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// A parameter of the model plugin, such as model=gpt-5-mini or asking=schema
        #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
        set: Vec<(String, Value)>,
        /// Only the scenarios whose name holds this text
        #[arg(long, value_name = "TEXT")]
        only: Option<String>,
        /// Where to save the trajectories
        #[arg(long, value_name = "DIR", default_value = "trajectories")]
        out: PathBuf,
        /// Print one JSON object for each scenario
        #[arg(long)]
        json: bool,
    },
}

fn parameter(text: &str) -> Result<(String, Value), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.into())).ok_or("write it as NAME=VALUE")
}

pub(super) async fn run(Action::Run { files, set, only, out, json }: Action) -> Result<ExitCode, ServeError> {
    let mut scenarios = Vec::new();
    for file in &files {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let numbered = Scenario::read(file)?
            .into_iter()
            .zip(1..)
            .map(|(it, number)| (out.join(format!("{stem}-{number:02}.json")), it));
        scenarios.extend(numbered.filter(|(_, it)| only.as_ref().is_none_or(|only| it.name.contains(only))));
    }
    if scenarios.is_empty() {
        return Err(ServeError::Config("there is no scenario to play".into()));
    }
    std::fs::create_dir_all(&out)?;

    let (config, model) = (Config::from_environment()?, Map::from_iter(set));
    let (mut passed, mut malformed, mut models) = (0, 0, std::collections::BTreeSet::new());
    for (path, scenario) in &scenarios {
        let played = scenario.play(super::built_in(), &config, &model).await?;
        std::fs::write(path, format!("{:#}\n", json!(played)))?;
        passed += usize::from(played.faults.is_empty());
        malformed += usize::from(played.malformed);
        models.extend(played.model_calls.into_iter().map(|call| call.model));
        if json {
            println!(
                "{}",
                json!({ "name": played.name, "faults": played.faults, "malformed": played.malformed, "trajectory": path })
            );
        } else if played.faults.is_empty() {
            println!("pass  {}", played.name);
        } else {
            println!("FAIL  {} ({})\n      {}", played.name, path.display(), played.faults.join("\n      "));
        }
    }
    if !json {
        let models = Vec::from_iter(models).join(", ");
        println!("\n{passed} of {} passed with {models}; {malformed} had a malformed reply.", scenarios.len());
    }
    Ok(if passed == scenarios.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
