//! A tool call or a prompt, from its first request to its result, through any questions on the way.
//!
//! - The newer revision ends the request with its questions, and takes the answers with a new one. All that is needed
//!   for that is stored with the question, so it survives a restart.
//! - The older one keeps the request open. It is then [held](super::held) in memory, and its question expires if it is lost.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::Segment;
use antiphon_runtime::{Ctx, Failure, Outcome, Pause, Question};
use rmcp::service::ServiceError;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::MutexGuard;
use tokio::time::{sleep, timeout};

use super::connection::Trouble;
use super::elicitation;
use super::exchange::{Caller, Exchange};
use super::held::{self, Heard, Ticket};
use super::server::Server;

/// How often a request is sent again, or asks something, before it is given up.
const MAX_ROUNDS: u32 = 30;
const MAX_QUESTIONS_IN_ROUND: usize = 10;
const MAX_STATE_BYTES: usize = 1 << 20;
/// The pause before repeating a request that the server was not ready to finish.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Errand {
    /// The fingerprint of the server that it began with.
    server: String,
    method: String,
    params: Value,
    writes: bool,
    rounds: u32,
    /// The questions to ask before the request is sent again, by the server's key. The first is the one on show.
    questions: VecDeque<(String, Value)>,
    responses: Map<String, Value>,
    request_state: Option<String>,
    /// Whether the questions are pages to visit first, which take no response.
    prerequisites: bool,
    /// The held request that the question on show belongs to.
    held: Option<Ticket>,
}

impl Errand {
    pub(super) fn new(server: &Server, method: &str, params: Value, writes: bool) -> Self {
        Self {
            server: server.fingerprint(),
            method: method.to_owned(),
            params,
            writes,
            rounds: 0,
            questions: VecDeque::new(),
            responses: Map::new(),
            request_state: None,
            prerequisites: false,
            held: None,
        }
    }

    /// Gives the result, or a [`Pause`] as its error.
    pub(super) async fn start(self, server: &Arc<Server>, ctx: &Ctx) -> Outcome<Value> {
        self.go_on(server, ctx, None).await
    }

    /// Goes on in the wake that closes a question.
    pub(super) async fn resume(server: &Arc<Server>, ctx: &Ctx, state: Value) -> Outcome<Value> {
        let mut errand: Self = serde_json::from_value(state)?;
        let expired = || expired(server);
        let (key, params) = errand.questions.pop_front().ok_or_else(expired)?;
        let reply = elicitation::reply(ctx, &params).filter(|_| errand.server == server.fingerprint());
        let answered = match (errand.held.take(), reply) {
            (Some(ticket), Some(reply)) => Some((ticket, reply)),
            (None, Some(reply)) => errand.respond(server, key, reply).map(|()| None)?,
            (Some(ticket), None) => return ticket.answer(server, ctx.runtime(), None).await.and(Err(expired())),
            (None, None) => return Err(expired()),
        };
        errand.go_on(server, ctx, answered).await
    }

    fn respond(&mut self, server: &Server, key: String, reply: Value) -> Outcome {
        if !self.prerequisites {
            self.responses.insert(key, reply);
        } else if reply["action"] != "accept" {
            return Err(format!("The person did not open the page that the MCP server {} needs.", server.name).into());
        }
        Ok(())
    }

    async fn go_on(mut self, server: &Arc<Server>, ctx: &Ctx, mut answered: Option<(Ticket, Value)>) -> Outcome<Value> {
        let _turn = self.take_turn(server, ctx).await?;
        loop {
            while let Some((key, params)) = self.questions.front().cloned() {
                if let Some(question) = question(server, ctx, &params) {
                    return Err(Pause { question, state: json!(self) }.into());
                }
                self.questions.pop_front();
                self.respond(server, key, elicitation::declined())?;
            }
            self.rounds += 1;
            if self.rounds > MAX_ROUNDS {
                return Err(failure(server, &format!("It had not finished after {MAX_ROUNDS} rounds.")));
            }
            let heard = match answered.take() {
                Some((ticket, reply)) => ticket.answer(server, ctx.runtime(), Some(reply)).await?,
                None => Some(held::hear(server, ctx.runtime(), self.send(server, ctx).await?).await?),
            };
            match heard.ok_or_else(|| expired(server))? {
                Heard::Result(result) if result["resultType"] == "input_required" => {
                    self.note_input_requests(server, &result)?;
                    if self.questions.is_empty() {
                        sleep(RETRY_PAUSE).await;
                    }
                }
                Heard::Result(result) => return Ok(result),
                Heard::NeedsPages(refusal, data) => {
                    let pages = data["elicitations"].as_array().filter(|pages| !pages.is_empty());
                    let pages = pages.ok_or_else(|| failure(server, &refusal))?.iter().take(MAX_QUESTIONS_IN_ROUND);
                    (self.questions, self.prerequisites) =
                        (pages.map(|it| (String::new(), it.clone())).collect(), true);
                }
                Heard::Failed(reason) => return Err(reason.into()),
                Heard::Asked(params, ticket) => {
                    let Some(question) = question(server, ctx, &params) else {
                        answered = Some((ticket, elicitation::declined()));
                        continue;
                    };
                    let question = ticket.bind(server, ctx.runtime(), question);
                    (self.held, self.questions) = (Some(ticket), [(String::new(), params)].into());
                    return Err(Pause { question, state: json!(self) }.into());
                }
            }
        }
    }

    /// An older server on stdio runs one call at a time of those that are likely to ask, so that it is clear which did.
    async fn take_turn<'a>(&self, server: &'a Server, ctx: &Ctx) -> Outcome<Option<MutexGuard<'a, ()>>> {
        if !self.writes || !server.is_child() || !server.link().await.map_err(|it| down(server, ctx, it))?.is_older() {
            return Ok(None);
        }
        let turn = timeout(server.timeout(), server.turn.lock()).await;
        Ok(Some(turn.map_err(|_| failure(server, "It is busy with another call."))?))
    }

    async fn send(&mut self, server: &Server, ctx: &Ctx) -> Outcome<Exchange> {
        let link = server.link().await.map_err(|trouble| down(server, ctx, trouble))?;
        let mut params = self.params.clone();
        if !self.responses.is_empty() {
            params["inputResponses"] = std::mem::take(&mut self.responses).into();
        }
        if let Some(state) = self.request_state.take() {
            params["requestState"] = state.into();
        }
        let request = serde_json::from_value(json!({ "method": self.method, "params": params }))?;
        let caller = Caller { person: ctx.principal().id.clone(), writes: self.writes };
        let sent = timeout(server.timeout(), link.client.send(&link.peer, request, caller)).await;
        sent.map_err(|_| timed_out(server))?.map_err(|error| request_failure(server, error))
    }

    fn note_input_requests(&mut self, server: &Server, result: &Value) -> Outcome {
        let requests = result["inputRequests"].as_object().cloned().unwrap_or_default();
        if requests.len() > MAX_QUESTIONS_IN_ROUND || result.to_string().len() > MAX_STATE_BYTES {
            return Err(failure(server, "It asked for too much at once."));
        }
        if let Some(other) = requests.values().find(|request| request["method"] != "elicitation/create") {
            return Err(failure(server, &format!("It needs {}, which Antiphon does not offer.", other["method"])));
        }
        self.questions = requests.into_iter().map(|(key, mut request)| (key, request["params"].take())).collect();
        (self.request_state, self.prerequisites) = (result["requestState"].as_str().map(str::to_owned), false);
        Ok(())
    }
}

/// The question to show. If there is none, the person is told why.
fn question(server: &Server, ctx: &Ctx, params: &Value) -> Option<Question> {
    let refuse = |why| ctx.reply(Segment::note(format!("The MCP server {} {why}. That was declined.", server.name)));
    elicitation::question(server, params, ctx.runtime().limits()).map_err(refuse).ok()
}

fn expired(server: &Server) -> Failure {
    format!("The question of the MCP server {} expired, so the call did not finish.", server.name).into()
}

fn failure(server: &Server, reason: &str) -> Failure {
    format!("The MCP server {} failed. {}", server.name, server.presentable(reason)).into()
}

pub(super) fn timed_out(server: &Server) -> Failure {
    server.stale.notify_one();
    let seconds = server.timeout().as_secs_f32();
    failure(server, &format!("It gave no result within {seconds} seconds, so the call was cancelled."))
}

pub(super) fn request_failure(server: &Server, error: ServiceError) -> Failure {
    if !matches!(error, ServiceError::McpError(_)) {
        server.stale.notify_one();
    }
    match server.explain(error) {
        Trouble::Failed(reason) => failure(server, &reason),
        Trouble::SignIn(challenge) => {
            *server.challenge.lock() = challenge;
            server.announce();
            signed_out(server)
        }
    }
}

/// What a child wrote is for the owner's eyes.
fn down(server: &Server, ctx: &Ctx, trouble: Trouble) -> Failure {
    match trouble {
        Trouble::SignIn(_) => signed_out(server),
        Trouble::Failed(reason) if ctx.principal().role == Role::Owner => failure(server, &reason),
        Trouble::Failed(_) => failure(server, "It is not running."),
    }
}

fn signed_out(server: &Server) -> Failure {
    format!("The MCP server {} needs the owner to sign in, with /config mcp.", server.name).into()
}
