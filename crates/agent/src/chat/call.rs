//! One step of the loop: build a request from what is stored, send it, and keep what came back.

use std::time::{Duration, Instant};

use antiphon_protocol::model::{ModelCall, PromptSection, StepDetail, clip};
use antiphon_protocol::people::Role;
use antiphon_runtime::{Ctx, Failure, Outcome};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Notify;

use super::context::{self, Context};
use super::history::History;
use super::speak::{Said, Speaker};
use super::tokens::{estimate_tokens, message_tokens};
use super::toolbox::Toolbox;
use super::{Chat, compact, schema, wire};
use crate::provider::{
    Abilities, Asking, Completion, Delta, Message, Model, ModelError, ModelErrorKind, Part, Request,
};

/// A quarter of the window is kept for the reply, up to this many tokens.
const REPLY_TOKENS: usize = 16_000;

/// Small models keep to a format better when they sample narrowly.
const CONSTRAINED_TEMPERATURE: f64 = 0.3;

/// Providers charge about a tenth for what they read from their cache.
const CACHE_DISCOUNT: u64 = 10;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(600);
const PROGRESS_CHARS: usize = 240;
const SHOWN_REASONING_CHARS: usize = 20_000;

/// What one wake's calls share.
pub(super) struct Session<'a> {
    pub(super) chat: &'a Chat,
    pub(super) toolbox: Toolbox<'a>,
    /// In the order that they are tried.
    pub(super) models: Vec<Model>,
    /// The history's key for the chat's prompt.
    pub(super) opening: String,
    /// Whether the person has been shown anything yet.
    pub(super) has_shown: bool,
}

/// What came of one step.
#[derive(Serialize, Deserialize)]
pub(super) enum Round {
    Said(Said),
    /// The history was too long, so this step shortened it.
    Summarised,
    /// Trying again would not help.
    Unable(String),
}

/// Why a step has no result.
pub(super) enum Fault {
    Model(ModelError),
    Other(Failure),
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

impl Session<'_> {
    pub(super) async fn round(&self, ctx: Ctx) -> Outcome<Round> {
        let window = self.models[0].clone().named().await.abilities().await.context_tokens;
        let mut history = History::load(&ctx, self.chat, &self.opening, window).await?;
        let mut errors: Vec<ModelError> = Vec::new();
        for (place, model) in self.models.iter().enumerate() {
            match self.try_model(&ctx, &mut history, &model.clone().named().await).await {
                Ok(Round::Said(said)) => return Ok(Round::Said(Said { model: place, ..said })),
                Ok(round) => return Ok(round),
                Err(Fault::Other(failure)) => return Err(failure),
                Err(Fault::Model(error)) => {
                    tracing::warn!(entity = %ctx.address(), %error, "a model call failed");
                    errors.push(error);
                }
            }
        }
        let lasting = errors.iter().all(ModelError::needs_settings);
        // Addresses and providers' own words are for those who run the installation.
        let reason = match (ctx.principal().role, lasting) {
            (Role::Admin | Role::Owner, _) => errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
            (Role::Guest, _) => "I cannot answer just now.".to_owned(),
            (Role::Member, true) => "The model is not working. The owner can fix that in the settings.".to_owned(),
            (Role::Member, false) => "The model is not answering just now.".to_owned(),
        };
        if lasting { Ok(Round::Unable(reason)) } else { Err(reason.into()) }
    }

    async fn try_model(&self, ctx: &Ctx, history: &mut History, model: &Model) -> Result<Round, Fault> {
        loop {
            let abilities = model.abilities().await;
            let (request, sections) = self.request(ctx, history, abilities).await?;
            let (whole, own) = (sections.iter().map(|it| it.tokens).sum::<usize>(), history.tokens(abilities));
            let room = abilities.context_tokens - reply_tokens(abilities);
            if whole > room {
                let kept = room.saturating_sub(whole.saturating_sub(own)) / 3;
                match history.cut(kept, abilities) {
                    Some(cut) => return compact::summarise(ctx, history, cut, model).await,
                    // A hosted provider says if it is too long, but a local server may drop its start without a word.
                    None if model.is_self_hosted() && whole > abilities.context_tokens => return Ok(too_long(model)),
                    None => {}
                }
            }
            let mut speaker = Speaker::new(ctx, abilities.asking);
            let error = match send(ctx, model, &request, sections, |text| speaker.push(text)).await {
                Ok(completion) => return self.keep(ctx, history, speaker, completion).map_err(Fault::Other),
                Err(Fault::Model(error)) => error,
                Err(other) => return Err(other),
            };
            if error.kind() == ModelErrorKind::TooLong {
                let Some(cut) = history.cut(own / 4, abilities) else { return Ok(too_long(model)) };
                return compact::summarise(ctx, history, cut, model).await;
            }
            // A message that a provider will never take must not fail every later one.
            let has_changed = model.learn(&error, request.messages.iter().any(has_image)).await
                || error.kind() == ModelErrorKind::Rejected && history.drop_unanswered();
            if !has_changed {
                return Err(Fault::Model(error));
            }
        }
    }

    fn keep(&self, ctx: &Ctx, history: &History, speaker: Speaker, completion: Completion) -> Outcome<Round> {
        let shortfall = completion.shortfall();
        let said = speaker.finish(ctx, history, completion, self.toolbox.offers_ask());
        if said.is_empty() && !self.has_shown {
            return Err(shortfall.unwrap_or("The model's reply was empty.").into());
        }
        Ok(Round::Said(said))
    }

    async fn request(
        &self,
        ctx: &Ctx,
        history: &History,
        abilities: Abilities,
    ) -> Outcome<(Request, Vec<PromptSection>)> {
        let mut tools = self.toolbox.offer(ctx, history, abilities).await?;
        let mut context = context::gather(ctx, self.chat, history, abilities.asking).await?;
        let mut request = Request::default();
        if abilities.asking == Asking::Schema {
            context.passing.extend(schema::describe_tools(&tools).map(|text| context::section("actions", text)));
            request.schema = Some(schema::of_reply(&std::mem::take(&mut tools)));
            request.max_tokens = Some(reply_tokens(abilities));
            request.temperature = Some(CONSTRAINED_TEMPERATURE);
        }
        request.system = Context::join(&context.lasting);
        request.messages = wire::messages(ctx, history, abilities, !tools.is_empty()).await?;
        let conversation = request.messages.iter().map(message_tokens).sum();
        wire::add_context(&mut request.messages, &Context::join(&context.passing));

        let measured = |source: &str, tokens| PromptSection { source: source.into(), text: String::new(), tokens };
        let mut sections = context.lasting;
        sections.extend((!tools.is_empty()).then(|| measured("tools", estimate_tokens(&json!(tools).to_string()))));
        sections.push(measured("conversation", conversation));
        sections.extend(context.passing);
        Ok((Request { tools, ..request }, sections))
    }
}

fn reply_tokens(abilities: Abilities) -> usize {
    (abilities.context_tokens / 4).min(REPLY_TOKENS)
}

fn too_long(model: &Model) -> Round {
    Round::Unable(format!("That is too long for {}. Send a shorter message, or use a larger model.", model.name))
}

fn has_image(message: &Message) -> bool {
    matches!(message, Message::User(parts) if parts.iter().any(|part| matches!(part, Part::Image { .. })))
}

/// Makes the call, shows its reasoning as it comes, and records it whatever happens.
pub(super) async fn send(
    ctx: &Ctx,
    model: &Model,
    request: &Request,
    sections: Vec<PromptSection>,
    mut speak: impl FnMut(&str) + Send,
) -> Result<Completion, Fault> {
    let reserved = sections.iter().map(|section| section.tokens as u64).sum();
    ctx.reserve_model_tokens(reserved).await.map_err(Failure::from)?;
    let (body, created_at, started) = (model.body(request), ctx.runtime().now().as_millisecond(), Instant::now());
    let (reasoning, ended) = (Mutex::new(String::new()), Notify::new());
    let detail = |usage, reasoning| StepDetail::Model { model: model.name.clone(), usage, reasoning };
    let call = async {
        let heard = |delta: Delta<'_>| match delta {
            Delta::Text(text) => speak(text),
            Delta::Reasoning(text) => reasoning.lock().push_str(text),
        };
        let result = model.send(&body, heard).await;
        ended.notify_one();
        result
    };
    let progress = async {
        let mut shown = 0;
        while tokio::time::timeout(PROGRESS_INTERVAL, ended.notified()).await.is_err() {
            let latest = {
                let all = reasoning.lock();
                let start = all.char_indices().rev().nth(PROGRESS_CHARS).map_or(0, |(at, _)| at);
                (std::mem::replace(&mut shown, all.len()) < all.len()).then(|| all[start..].to_owned())
            };
            if let Some(latest) = latest {
                ctx.show_progress(detail(None, latest)).await?;
            }
        }
        Outcome::Ok(())
    };
    let (result, progress) = tokio::join!(call, progress);
    progress?;

    let completion = result.as_ref().ok();
    let usage = completion.and_then(|it| it.usage);
    antiphon_runtime::metrics::model_call(completion.is_some(), usage, started.elapsed());
    let used = completion.map_or(0, |completion| tokens_used(completion, reserved));
    ctx.settle_model_tokens(reserved, used).await.map_err(Failure::from)?;
    ctx.describe_step(detail(usage, clip(completion.map_or("", |it| it.reasoning.trim()), SHOWN_REASONING_CHARS)));
    let response = |Completion { turn, reasoning, truncated, .. }: &Completion| json!({"text": turn.text, "calls": turn.calls, "reasoning": reasoning, "truncated": truncated});
    let record = ModelCall {
        step: String::new(),
        model: model.name.clone(),
        server: model.origin(),
        created_at,
        duration: started.elapsed().as_millis().try_into().unwrap_or_default(),
        sections,
        request: if request.messages.iter().any(has_image) { model.body(&without_pixels(request)) } else { body },
        response: completion.map(response),
        usage,
        error: result.as_ref().err().map(ToString::to_string),
    };
    ctx.record_model_call(record).await?;
    result.map_err(Fault::Model)
}

/// As the provider counted them, or else estimated.
fn tokens_used(Completion { usage, turn, reasoning, .. }: &Completion, prompt: u64) -> u64 {
    match usage {
        Some(usage) => {
            let prompt = usage.input.saturating_sub(usage.cached).saturating_add(usage.cached / CACHE_DISCOUNT);
            prompt.saturating_add(usage.output)
        }
        None => prompt + estimate_tokens(&json!([turn.text, turn.calls, reasoning]).to_string()) as u64,
    }
}

fn without_pixels(request: &Request) -> Request {
    let mut request = request.clone();
    for message in &mut request.messages {
        let Message::User(parts) = message else { continue };
        for part in parts {
            if let Part::Image { data, .. } = part {
                *data = format!("({} characters)", data.len());
            }
        }
    }
    request
}
