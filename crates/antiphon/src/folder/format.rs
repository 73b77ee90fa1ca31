//! What `agent.toml` holds. The comments here are what an editor shows.
//!
//! Open questions store these types, so a key may be added but never change its meaning.

use std::collections::BTreeMap;

use antiphon_protocol::command::{Argument, SlashCommand};
use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::{Bound, Choice, Field, FieldType, Form, Pick, Segment};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The JSON Schema of `agent.toml`.
pub fn schema() -> Value {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Manifest>().to_value()
}

/// An Antiphon agent.
#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields, title = "agent.toml")]
pub(super) struct Manifest {
    /// What it is for, in a sentence. An empty conversation shows it.
    pub(super) description: String,
    /// Its name in addresses. By default, the folder's.
    pub(super) name: Option<String>,
    /// The least role that may talk to it. By default, anyone who is let in.
    pub(super) role: Option<Role>,
    /// The name of a model under `/config model`, or a table that describes one. By default, the main model.
    pub(super) model: Option<ModelChoice>,
    /// The least role for whom the model may use the servers in mcp.json. By default, the owner.
    pub(super) mcp_role: Option<Role>,
    /// Answers the first message of a conversation, unless that is a command.
    pub(super) greeting: Option<Reaction>,
    /// Answers a message that is not a command, when no model does.
    pub(super) fallback: Option<Reaction>,
    /// Slash commands, by name.
    #[serde(default)]
    pub(super) commands: BTreeMap<String, CommandSpec>,
    /// Forms, by the name that `ask` uses.
    #[serde(default)]
    pub(super) forms: BTreeMap<String, FormSpec>,
    /// Choices, by the name that `ask` uses. `{NAME}` is what was picked.
    #[serde(default)]
    pub(super) choices: BTreeMap<String, ChoiceSpec>,
    /// Reminders and recurring work, by the name that `start` and `stop` use.
    #[serde(default)]
    pub(super) schedules: BTreeMap<String, ScheduleSpec>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum ModelChoice {
    Named(String),
    Own(OwnModel),
}

/// A model that only this agent uses.
#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct OwnModel {
    /// The server's address, such as `http://localhost:11434/v1`.
    pub(super) url: String,
    /// The server's name for the model.
    pub(super) name: String,
    /// The server's wire format. By default, OpenAI's.
    pub(super) provider: Option<WireFormat>,
    /// The name of the environment variable that holds its key. Never the key itself.
    pub(super) key_variable: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum WireFormat {
    OpenAi,
    Anthropic,
}

/// What happens next. In its texts, `{name}` stands for an answer.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct Reaction {
    /// Replies with this Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reply: Option<String>,
    /// Up to four messages, such as "/report", to offer as buttons.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) suggest: Option<Vec<String>>,
    /// Asks the form or the choice with this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ask: Option<String>,
    /// Tells the owner this Markdown, on Home and in their chat app. The person does not see it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tell: Option<String>,
    /// Has `tell` reach everyone with this role or a higher one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tell_role: Option<Role>,
    /// Gives the model this to reply to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) prompt: Option<String>,
    /// Starts the schedule with this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) start: Option<String>,
    /// Stops the schedule with this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stop: Option<String>,
    /// Names the conversation, unless it has been named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subject: Option<String>,
}

/// A slash command.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct CommandSpec {
    /// One line on what it does.
    pub(super) description: String,
    /// What it takes, in the order that they are typed. A form asks for those that are missing.
    #[serde(default)]
    pub(super) arguments: Vec<FieldSpec>,
    /// The least role that may run it.
    pub(super) role: Option<Role>,
    /// Keeps it out of group chats.
    #[serde(default)]
    pub(super) private: bool,
    #[serde(flatten)]
    pub(super) then: Reaction,
}

/// Whom a question is for, and for how long.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Terms {
    /// Markdown to show above it.
    pub(super) text: Option<String>,
    /// Asks everyone with this role or a higher one, instead of the person.
    #[serde(rename = "for")]
    pub(super) audience: Option<Role>,
    /// With `for`, keeps whoever led to it from answering it, as an approval needs.
    #[serde(default)]
    pub(super) excluding_requester: bool,
    /// How long it stays open, such as "2 days". By default, for good.
    pub(super) deadline: Option<String>,
    /// What happens if it is dismissed, or its deadline passes.
    pub(super) unanswered: Option<Reaction>,
}

/// A question with several fields.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct FormSpec {
    /// Its heading, as plain text. `{name}` stands for an earlier answer.
    pub(super) title: Option<String>,
    /// What it asks for.
    pub(super) fields: Vec<FieldSpec>,
    /// The words on its button.
    pub(super) submit: Option<String>,
    #[serde(flatten)]
    pub(super) terms: Terms,
    #[serde(flatten)]
    pub(super) then: Reaction,
}

/// A question with one answer out of several.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct ChoiceSpec {
    /// What can be picked: labels, or tables with a `label` and what happens then.
    pub(super) options: Vec<OptionSpec>,
    /// Lets the person type an answer of their own.
    #[serde(default)]
    pub(super) allow_custom: bool,
    #[serde(flatten)]
    pub(super) terms: Terms,
    #[serde(flatten)]
    pub(super) then: Reaction,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum OptionSpec {
    Label(String),
    Branch(Box<Branch>),
}

/// An option whose keys take the place of the choice's own.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct Branch {
    /// What the person sees.
    pub(super) label: String,
    #[serde(flatten)]
    pub(super) then: Reaction,
}

/// A field of a form, or an argument of a command.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct FieldSpec {
    /// `{name}` stands for its value.
    pub(super) name: String,
    /// What it takes. By default, a line of text.
    #[serde(default, rename = "type")]
    pub(super) kind: FieldType,
    /// What the person sees. By default, its name.
    label: Option<String>,
    /// Whether it needs a value. Every field does, unless it is a checkbox or has a default.
    required: Option<bool>,
    /// Plain text under it.
    help: Option<String>,
    /// An example that is shown while it is empty.
    placeholder: Option<String>,
    /// What it starts with.
    default: Option<Value>,
    /// What a select or a multiselect offers.
    #[serde(default)]
    options: Vec<String>,
    /// The least number, date or time ("now" will do), or the fewest characters or picks.
    min: Option<Bound>,
    /// The greatest, in the same sense.
    max: Option<Bound>,
    /// Whether a number must be whole.
    #[serde(default)]
    integer: bool,
    /// The types that an upload may have, such as "application/pdf" or "image/*".
    #[serde(default)]
    mime_types: Vec<String>,
    /// The size of the largest upload.
    max_bytes: Option<u64>,
}

/// A reminder, or recurring work. It has one of `cron`, `after` and `at`.
#[derive(Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(super) struct ScheduleSpec {
    #[serde(flatten)]
    pub(super) timing: Timing,
    #[serde(flatten)]
    pub(super) then: Reaction,
}

/// All that a timer is made from.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Timing {
    /// Repeats by this pattern, such as "0 9 * * MON-FRI". If nothing starts it, it runs for the owner.
    pub(super) cron: Option<String>,
    /// The clock that `cron` follows, such as "Europe/Lisbon". By default, the person's.
    pub(super) time_zone: Option<String>,
    /// Fires once, this long after it is started, such as "2 hours".
    pub(super) after: Option<String>,
    /// Fires once, at the answer to the datetime field with this name.
    pub(super) at: Option<String>,
    /// Lists it on the person's Home under these words, where they can cancel it.
    pub(super) label: Option<String>,
}

/// What `ask` can name.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum QuestionSpec {
    Form(FormSpec),
    Choice(ChoiceSpec),
}

impl Manifest {
    /// Its forms and its choices, by name.
    pub(super) fn questions(&self) -> BTreeMap<String, QuestionSpec> {
        let forms = self.forms.iter().map(|(name, form)| (name.clone(), QuestionSpec::Form(form.clone())));
        forms.chain(self.choices.iter().map(|(name, it)| (name.clone(), QuestionSpec::Choice(it.clone())))).collect()
    }
}

impl Reaction {
    /// Its own keys, and those of `lower` that it lacks.
    pub(super) fn over(&self, lower: &Self) -> Self {
        let (own, lower) = (self.clone(), lower.clone());
        Self {
            reply: own.reply.or(lower.reply),
            suggest: own.suggest.or(lower.suggest),
            ask: own.ask.or(lower.ask),
            tell: own.tell.or(lower.tell),
            tell_role: own.tell_role.or(lower.tell_role),
            prompt: own.prompt.or(lower.prompt),
            start: own.start.or(lower.start),
            stop: own.stop.or(lower.stop),
            subject: own.subject.or(lower.subject),
        }
    }

    pub(super) fn does_nothing(&self) -> bool {
        let texts = [&self.reply, &self.ask, &self.tell, &self.prompt, &self.start, &self.stop];
        texts.iter().all(|it| it.is_none()) && self.suggest.is_none()
    }
}

impl FieldSpec {
    pub(super) fn field(&self) -> Field {
        let Self { name, kind, label, required, help, placeholder, default, options, min, max, .. } = self.clone();
        Field {
            required: required.unwrap_or(kind != FieldType::Checkbox && default.is_none()),
            options: options.iter().map(|label| Pick::new(label, label)).collect(),
            integer: self.integer,
            mime_types: self.mime_types.clone(),
            max_bytes: self.max_bytes,
            label,
            help,
            placeholder,
            default,
            min,
            max,
            ..Field::new(name, kind)
        }
    }
}

impl CommandSpec {
    pub(super) fn declaration(&self, name: &str) -> SlashCommand {
        use FieldType::{Date, Datetime, File, Image, Text, Textarea, Time};
        let mut arguments: Vec<Argument> = self.arguments.iter().map(|spec| spec.field().into()).collect();
        // The last text needs no quotes. A date after it is read from the end, and an upload is never typed.
        let last = arguments.iter_mut().rfind(|it| !matches!(it.field.kind, Date | Time | Datetime | File | Image));
        last.into_iter().for_each(|last| last.rest = matches!(last.field.kind, Text | Textarea));
        SlashCommand { arguments, role: self.role, private: self.private, ..SlashCommand::new(name, &self.description) }
    }
}

impl OptionSpec {
    pub(super) fn label(&self) -> &str {
        match self {
            Self::Label(label) => label,
            Self::Branch(branch) => &branch.label,
        }
    }

    pub(super) fn then(&self) -> Option<&Reaction> {
        if let Self::Branch(branch) = self { Some(&branch.then) } else { None }
    }
}

impl QuestionSpec {
    pub(super) fn terms(&self) -> &Terms {
        match self {
            Self::Form(FormSpec { terms, .. }) | Self::Choice(ChoiceSpec { terms, .. }) => terms,
        }
    }

    pub(super) fn fields(&self) -> &[FieldSpec] {
        if let Self::Form(form) = self { &form.fields } else { &[] }
    }

    /// Every reaction that it has, with its path from the question.
    pub(super) fn reactions(&self) -> Vec<(String, &Reaction)> {
        let (then, options) = match self {
            Self::Form(form) => (&form.then, &[][..]),
            Self::Choice(choice) => (&choice.then, &choice.options[..]),
        };
        let options = options.iter().enumerate().filter_map(|(at, it)| Some((format!("/options/{at}"), it.then()?)));
        let unanswered = self.terms().unanswered.iter().map(|it| ("/unanswered".to_owned(), it));
        [(String::new(), then)].into_iter().chain(options).chain(unanswered).collect()
    }

    pub(super) fn widget(&self, name: &str) -> Segment {
        match self {
            Self::Form(spec) => {
                let form = Form::new(spec.title.clone().unwrap_or_default()).id(name);
                let form = form.submit_label(spec.submit.as_deref().unwrap_or(Form::SUBMIT_LABEL));
                Form { fields: spec.fields.iter().map(FieldSpec::field).collect(), ..form }.into()
            }
            Self::Choice(spec) => {
                let options = spec.options.iter().map(|it| Pick::new(it.label(), it.label())).collect();
                Choice { options, allow_custom: spec.allow_custom, ..Choice::new(name) }.into()
            }
        }
    }
}
