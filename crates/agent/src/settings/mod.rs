//! The `model` plugin: which models there are, and which agent uses which.

mod environment;
mod routing;

use antiphon_protocol::Problem;
use antiphon_protocol::plugins::{PluginStatus, Preset};
use antiphon_protocol::widgets::{Field, FieldType};
use antiphon_runtime::{Fallback, Outcome, Parameter, Plugin, Settings};
use async_trait::async_trait;
use futures_util::future::try_join_all;
use serde_json::{Map, Value};

use self::environment::HOSTS;
pub use self::environment::ModelVariables;
use self::routing::{MAIN, names, prefix, read_model};
pub(crate) use self::routing::{lacks_model, models_for};
use crate::provider::FIRST_LISTED;

/// The id of the plugin that holds the models' settings.
pub const MODEL_PLUGIN: &str = "model";

const LOCAL_SERVERS: [(&str, &str); 2] =
    [("Ollama", "http://localhost:11434/v1"), ("llama.cpp", "http://localhost:8080/v1")];

/// The settings that [`Chat`](crate::Chat) takes its models from.
#[derive(Default)]
pub struct ModelPlugin {
    variables: ModelVariables,
}

impl ModelPlugin {
    /// A plugin that uses these variables for whatever the owner has not saved.
    pub fn new(variables: ModelVariables) -> Self {
        Self { variables }
    }
}

fn further(saved: &Map<String, Value>) -> impl Iterator<Item = String> + use<> {
    names(saved.get("models").and_then(Value::as_str)).into_iter().skip(1)
}

/// The parameters of one model.
fn model_parameters(name: &str) -> Vec<Parameter> {
    let (prefix, is_main) = (prefix(name), name == MAIN);
    let field = |parameter: &str, kind, label: &str| {
        let label = if is_main { label.to_owned() } else { format!("{name}: {label}") };
        Field::new(format!("{prefix}{parameter}"), kind).label(label)
    };
    let provider = field("provider", FieldType::Select, "Provider");
    let model =
        field("model", FieldType::Text, "Model").help("Its name at the provider. “auto” takes the first listed.");
    let key = field("apiKey", FieldType::Secret, "API key").help("It is sent only to the base URL's server.");
    let asking = field("asking", FieldType::Select, "How it asks questions")
        .help("Left empty, it is chosen by what the model can do.")
        .option("tool", "With a tool")
        .option("schema", "With schema-constrained output")
        .option("markers", "With markers in its text");
    let context = field("contextTokens", FieldType::Number, "Context window, in tokens").integer().min(1024);
    let timeout = field("timeoutSeconds", FieldType::Number, "Longest silence, in seconds").integer().min(1).max(3600);
    let extra = field("extra", FieldType::Textarea, "Extra request fields");
    let basic = [
        provider.option("openai", "OpenAI-compatible").option("anthropic", "Anthropic").into(),
        Parameter::url(field("baseUrl", FieldType::Text, "Base URL")),
        Field { required: is_main, ..model }.into(),
        Parameter::secret(key, &[&format!("{prefix}baseUrl")]),
    ];
    let tuning = [
        asking,
        context.help("Longer conversations are summarised to fit."),
        timeout,
        extra.placeholder(r#"{"reasoning_effort": "low"}"#).help("A JSON object. Put no key here."),
    ];
    let basic = basic.into_iter().map(|parameter: Parameter| if is_main { parameter } else { parameter.advanced() });
    basic.chain(tuning.map(|field| Parameter::from(field).advanced())).collect()
}

#[async_trait]
impl Plugin for ModelPlugin {
    fn id(&self) -> &str {
        MODEL_PLUGIN
    }

    fn name(&self) -> &str {
        "Model"
    }

    fn description(&self) -> &str {
        "The language model that answers in plain words: a hosted one, or one on your own machine."
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn parameters(&self, saved: &Map<String, Value>) -> Vec<Parameter> {
        let routing = [
            Field::new("models", FieldType::Text)
                .label("More models")
                .placeholder("fast, local")
                .help("Names of your choice. Save, and each gets its own fields. The model above is “main”."),
            Field::new("routes", FieldType::Textarea)
                .label("Model of each agent")
                .placeholder("task = fast")
                .help("One “agent = model” on each line. Other agents use the main model."),
            Field::new("fallback", FieldType::Text)
                .label("Fallback model")
                .help("The name of the model that answers when another fails."),
        ];
        let mut parameters = model_parameters(MAIN);
        parameters.extend(routing.map(|field| Parameter::from(field).advanced()));
        parameters.extend(further(saved).flat_map(|name| model_parameters(&name)));
        parameters
    }

    fn presets(&self) -> Vec<Preset> {
        let hosted = HOSTS.iter().map(|host| (host.label, host.provider, host.url, host.model));
        let local = LOCAL_SERVERS.map(|(label, url)| (label, "openai", url, FIRST_LISTED));
        let preset = |(label, provider, url, model): (&str, &str, &str, &str)| {
            Preset::new(label).value("provider", provider).value("baseUrl", url).value("model", model)
        };
        hosted.chain(local).map(preset).collect()
    }

    fn fallbacks(&self, saved: &Map<String, Value>) -> Vec<Fallback> {
        let mut fallbacks = self.variables.fallbacks("", saved);
        for prefix in further(saved).map(|name| prefix(&name)) {
            // A further model that names no server is on the main one's.
            let mut saved = saved.clone();
            if ["provider", "baseUrl"].iter().all(|name| !saved.contains_key(&format!("{prefix}{name}"))) {
                for name in ["provider", "baseUrl"] {
                    let Some(value) = saved.get(name).cloned() else { continue };
                    fallbacks.push(Fallback::default_value(format!("{prefix}{name}"), value.clone()));
                    saved.insert(format!("{prefix}{name}"), value);
                }
            }
            fallbacks.extend(self.variables.fallbacks(&prefix, &saved));
        }
        fallbacks
    }

    fn check(&self, settings: &Settings) -> Vec<Problem> {
        routing::check(settings)
    }

    fn testable(&self) -> bool {
        true
    }

    async fn test(&self, settings: &Settings) -> Outcome<String> {
        let mut tests = Vec::new();
        for name in names(settings.text("models")) {
            let Some(model) = read_model(settings, &name).map_err(|problem| problem.message)? else { continue };
            tests.push(async move {
                let model = model.named().await;
                model.test().await.map(|()| format!("{} answered.", model.name))
            });
        }
        Ok(try_join_all(tests).await?.join(" "))
    }

    fn status(&self, settings: &Settings) -> Option<PluginStatus> {
        let model = match read_model(settings, MAIN) {
            Ok(model) => model?,
            Err(problem) => return Some(PluginStatus::error(problem.message)),
        };
        let keyless = settings.secret("apiKey").is_none() && HOSTS.iter().any(|it| it.url == model.base_url.as_str());
        Some(match keyless {
            true => PluginStatus::info("It needs an API key."),
            false if model.name == FIRST_LISTED => PluginStatus::ok("Using the server's first model."),
            false => PluginStatus::ok(format!("Using {}.", model.name)),
        })
    }
}
