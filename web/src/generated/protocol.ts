// Generated from crates/protocol. To update it, run
// ANTIPHON_BLESS=1 cargo test --workspace --test protocol typescript

/** A whole command name, without its slash. */
export const COMMAND_NAME_PATTERN = "^[a-z][a-z0-9]*(?:-[a-z0-9]+)*$" as const;

/** A command token; use the flag `g` alone. Group 1, in lower case, is its name. It does not count in code. */
export const COMMAND_TOKEN_PATTERN = "(?<=^|\\s)/([A-Za-z][A-Za-z0-9]*(?:-[A-Za-z0-9]+)*)(?=[.,;:!?]?(?:$|\\s))" as const;

/** A command being typed, in the text before the cursor. Group 1 is the query. It does not count in code. */
export const COMMAND_TRIGGER_PATTERN = "(?<=^|\\s)/([A-Za-z0-9_-]*)$" as const;

/** A fenced block or inline code; use the flag `g` alone. */
export const CODE_PATTERN = "(?<=^|\\n)[ \\t]*(`{3,})[^`\\n]*(?=\\n|$)(?:[\\s\\S]*?\\n[ \\t]*\\1`*[ \\t\\r]*(?=\\n|$)|[\\s\\S]*)|(?<=^|\\n)[ \\t]*(~{3,})(?!~)[^~\\n]*(?=\\n|$)(?:[\\s\\S]*?\\n[ \\t]*\\2~*[ \\t\\r]*(?=\\n|$)|[\\s\\S]*)|(?<!`)(`+)(?!`)(?:(?!\\n[ \\t\\r]*\\n)[\\s\\S])*?(?<!`)\\3(?!`)" as const;

/** Something shaped like a well-known key. */
export const KEY_PATTERN = "\\b(?:sk-(?:[A-Za-z0-9]{1,15}[-_]{1,4}){0,12}[A-Za-z0-9]{16}[\\w-]*|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\\w{40,}|glpat-[\\w.-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}\\b|AIza[\\w-]{35}|GOCSPX-[\\w-]{24,}|ya29\\.[\\w.-]{40,}|(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9+/]{24,}|SG\\.[\\w-]{22}\\.[\\w-]{43}|(?:hf_|npm_|gsk_|xai-|pplx-)[A-Za-z0-9]{30,}|pypi-AgE[\\w-]{50,}|(?:bot)?[0-9]{8,12}:AA[\\w-]{32,}|[MNO][\\w-]{23,27}\\.[\\w-]{6}\\.[\\w-]{27,})|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\\s|\\\\n){1,8}[A-Za-z0-9+/]{40}[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?" as const;

/** The limits of an installation that has raised none. */
export const DEFAULT_LIMITS = {
  "body_bytes": 4194304,
  "source_bytes": 1048576,
  "nodes": 10000,
  "upload_bytes": 26214400,
  "upload_quota_bytes": 1073741824,
  "attachments": 20,
  "form_fields": 50,
  "options": 500,
  "pending_inbox": 10000,
  "commands": 10000,
  "ui_elements": 500,
  "model_steps": 50,
  "child_depth": 8,
  "busy_children": 1000,
  "secrets": 1000,
  "requests_per_minute": 30000,
  "messages_per_minute": 3000,
  "open_requests": 1000,
  "open_bytes": 268435456,
  "running_wakes": 64,
  "model_tokens_per_day": 5000000,
  "guest_model_tokens_per_day": 1000000,
  "connections": 50000,
  "client_seconds": 75,
  "wake_seconds": 3600
} as const;

/**
 * An inbox row that is now on disk.
 */
export type Accepted = {
/**
 * The row's key.
 */
key: string, };

/**
 * Someone's account on a platform.
 */
export type Account = {
/**
 * The platform's id for it.
 */
id: string,
/**
 * What it calls itself. Anyone can choose any name.
 */
name: string,
/**
 * Its unique user name, without the `@`.
 */
handle?: string, };

/**
 * Accounts that the owner can admit together: a group, a server or a role.
 */
export type AccountGroup = {
/**
 * Differs from that of every other group on its platform.
 */
id: string,
/**
 * `group`, `server` or `role`.
 */
kind: string,
/**
 * What it is called.
 */
name: string, };

/**
 * A wake that has run for long enough to be seen. The row is deleted when the wake ends.
 */
export type ActivityRow = {
/**
 * When it was first seen running.
 */
since: number, };

/**
 * A checked answer. It is the payload of an `interaction_answer` inbox message.
 */
export type Answer = {
/**
 * The key of the interaction.
 */
interaction: string,
/**
 * The author's `id` for the widget.
 */
id?: string,
/**
 * A choice's scope.
 */
scope?: string,
/**
 * A choice's value.
 */
value?: string,
/**
 * A form's typed values. Empty optional fields are left out.
 */
values?: { [key in string]: JsonValue },
/**
 * Who answered.
 */
by: Person,
/**
 * Their time zone, in which dates and times were read.
 */
timeZone: string,
/**
 * The answer as a person reads it.
 */
receipt: Array<ReceiptLine>, };

/**
 * An API token, without its value.
 */
export type ApiToken = {
/**
 * Names it, and is no secret.
 */
id: string,
/**
 * What uses it.
 */
name: string,
/**
 * When it was made.
 */
createdAt: number,
/**
 * When it stops working.
 */
expiresAt?: number, };

/**
 * The caller's API tokens, newest first.
 */
export type ApiTokenList = {
/**
 * All of them.
 */
tokens: Array<ApiToken>, };

/**
 * Makes an API token.
 */
export type ApiTokenRequest = {
/**
 * What will use it.
 */
name: string,
/**
 * How many days it works for. Without this, it works until it is revoked.
 */
expiresInDays?: number, };

/**
 * An argument of a command. It is also the field that asks for it when it is missing.
 */
export type Argument = {
/**
 * Whether it takes the rest of the text, less a trailing date phrase where a date argument follows.
 */
rest?: boolean,
/**
 * Whether the server offers values for it while it is typed.
 */
completes?: boolean,
/**
 * The key of its value in the answer.
 */
name: string,
/**
 * What it takes.
 */
type: FieldType,
/**
 * What the person sees. Without it they see the name.
 */
label?: string,
/**
 * Whether it needs a value. A required checkbox must be ticked.
 */
required: boolean,
/**
 * Plain text under the field.
 */
help?: string,
/**
 * An example shown while it is empty.
 */
placeholder?: string,
/**
 * What it is prefilled with, in the shape of an answer.
 */
default?: JsonValue,
/**
 * Whether `default` was typed with a command, so that a chat need not ask for it again.
 */
given?: boolean,
/**
 * Why the value typed with a command was not taken.
 */
error?: string,
/**
 * The least number, date or time; the fewest characters of text; the fewest picks of a multi-select.
 */
min?: Bound,
/**
 * The greatest, in the same sense as `min`.
 */
max?: Bound,
/**
 * Whether a number must be whole.
 */
integer?: boolean,
/**
 * What a select or multi-select offers.
 */
options?: Array<ChoiceOption>,
/**
 * The types that an upload may have, such as `image/png` or `image/*`. Empty means any.
 */
mimeTypes?: Array<string>,
/**
 * The largest upload.
 */
maxBytes?: number, };

/**
 * Who may answer a question: the people named, and everyone with the role, less those excluded.
 */
export type Audience = {
/**
 * Principals' ids.
 */
people: Array<string>,
/**
 * This role and those above it.
 */
role?: Role,
/**
 * Whether everyone in the room where it was asked may.
 */
room?: boolean,
/**
 * The id of a principal who may not answer.
 */
except?: string, };

/**
 * What can happen to a secret.
 */
export type AuditAction = "requested" | "link_issued" | "cancelled" | "expired" | "stored" | "named" | "read" | "refreshed" | "granted" | "grant_revoked" | "revoked";

/**
 * One thing that was done with a secret.
 */
export type AuditEntry = {
/**
 * When.
 */
at: number,
/**
 * What.
 */
action: AuditAction,
/**
 * Whose secret.
 */
holder: Holder,
/**
 * Its name.
 */
name: string,
/**
 * Who did it, or on whose behalf it was done. Absent when time did.
 */
by?: Person,
/**
 * The address of the entity that asked for it, read it or was granted it.
 */
entity?: string, };

/**
 * What was done with the secrets that someone manages.
 */
export type AuditTrail = {
/**
 * The newest first.
 */
entries: Array<AuditEntry>, };

/**
 * One end of a field's range.
 */
export type Bound = number | string;

/**
 * A question with one answer out of several.
 */
export type Choice = {
/**
 * The server's id for the stored interaction. Absent until the reply is complete.
 */
key?: string,
/**
 * The author's name for this question. It need not be unique.
 */
id?: string,
/**
 * The author's name for what the question is about.
 */
scope?: string,
/**
 * What can be picked. Values are distinct.
 */
options: Array<ChoiceOption>,
/**
 * Whether the person may type an answer of their own.
 */
allowCustom?: boolean, };

/**
 * One option of a choice or a select field.
 */
export type ChoiceOption = {
/**
 * What the handler gets.
 */
value: string,
/**
 * What the person sees.
 */
label: string, };

/**
 * A fenced block of code, without its fences.
 */
export type Code = {
/**
 * The code.
 */
text: string,
/**
 * What followed the opening fence.
 */
language?: string, };

/**
 * The newest rows of a collection, oldest first.
 */
export type CollectionPage = {
/**
 * Each row, with its `key`.
 */
rows: Array<JsonValue>,
/**
 * Following the log from here misses nothing.
 */
offset: string,
/**
 * Pass as `before` for the rows before these.
 */
next?: string, };

/**
 * Where a command comes from.
 */
export type CommandSource = "static" | "dynamic";

/**
 * Values for a command's argument.
 */
export type Completions = {
/**
 * Best first.
 */
options: Array<ChoiceOption>, };

/**
 * What a composer sends.
 */
export type ComposerInput = {
/**
 * The text as the person saw it, with `\n` between lines.
 */
source: string,
/**
 * Its tokens, in order. When absent, the server derives the slash commands.
 */
nodes?: Array<ComposerNode>, };

/**
 * One token of a composer's text.
 */
export type ComposerNode = { kind: string, start: number, end: number, raw: string, name?: string, path?: string, picked?: boolean };

/**
 * A plugin's settings card.
 */
export type Config = {
/**
 * Which plugin.
 */
pluginId: string, };

/**
 * Text that stays in a conversation's prompt, such as a loaded skill.
 */
export type ContextEntry = {
/**
 * Its name within the conversation, such as `skill:pr-review`.
 */
id: string,
/**
 * Its name for people.
 */
title: string,
/**
 * A line on where it came from.
 */
summary: string,
/**
 * What the model is given. A manifest row has only its start, or for a guest or a group none of it.
 */
text: string,
/**
 * An estimate of the whole text's size.
 */
tokens: number,
/**
 * Whether the person may take it out.
 */
removable: boolean, };

/**
 * What an embedding site says about one of its customers.
 */
export type Customer = {
/**
 * The site's own id for them.
 */
externalId: string,
/**
 * What the site sent with their newest token. Handlers see it, and the customer does not.
 */
claims?: { [key in string]: JsonValue },
/**
 * The agents that the token in use is limited to. A wake has no token, so there it is absent.
 */
agents?: Array<string>, };

/**
 * A customer's token. The site's server can pass this to the overlay as it is.
 */
export type EmbedToken = {
/**
 * The bearer token.
 */
token: string,
/**
 * How many seconds it works for.
 */
expiresIn: number,
/**
 * When it stops working.
 */
expiresAt: number,
/**
 * Whose it is.
 */
person: Person, };

/**
 * A conversation or a worker.
 */
export type EntityInfo = {
/**
 * Its entity type.
 */
type: string,
/**
 * Its id within that type.
 */
id: string,
/**
 * What it is called.
 */
title?: string,
/**
 * The id of the principal whose it is.
 */
owner: string,
/**
 * The address of the entity that spawned it, `type/id`.
 */
parent?: string,
/**
 * Whether a wake is running.
 */
busy: boolean,
/**
 * When it was created.
 */
createdAt: number,
/**
 * When it last changed, to within a second.
 */
updatedAt: number, };

/**
 * The caller's conversations, the most recently changed first.
 */
export type EntityList = {
/**
 * One page.
 */
entities: Array<EntityInfo>,
/**
 * Pass as `before` for the next page.
 */
next?: string, };

/**
 * A kind of entity that the caller can create.
 */
export type EntityTypeInfo = {
/**
 * The `{type}` of its paths.
 */
name: string,
/**
 * What it is for.
 */
description: string,
/**
 * Its static commands.
 */
slashCommands: Array<SlashCommand>,
/**
 * Whether an admin registered it, and not the owner. No client should pick such a one unasked.
 */
byAdmin: boolean, };

/**
 * The kinds of entity that the caller can create. The first is the default.
 */
export type EntityTypeList = {
/**
 * All of them.
 */
entityTypes: Array<EntityTypeInfo>, };

/**
 * What the entry page shows.
 */
export type EntryPage = {
/**
 * The agent that is asking.
 */
agent: string,
/**
 * The name of the person on whose behalf it asks.
 */
askedBy: string,
/**
 * The name of the person whose secret it will be.
 */
person: string,
/**
 * Whether this browser is signed in as that person.
 */
signedIn: boolean,
/**
 * What is asked for, and why.
 */
request: SecretRequest,
/**
 * When the link stops working.
 */
expiresAt: number, };

/**
 * The body of every refusal.
 */
export type ErrorBody = {
/**
 * What went wrong.
 */
error: ErrorInfo, };

/**
 * What went wrong.
 */
export type ErrorInfo = {
/**
 * A stable name for programs, such as `not_found`.
 */
code: string,
/**
 * A sentence for people.
 */
message: string,
/**
 * Each thing that is wrong with the input.
 */
details: Array<Problem>, };

/**
 * What happened to a row.
 */
export type EventHeaders = {
/**
 * The kind of change.
 */
operation: Operation,
/**
 * The row's place among all rows of its entity. Sorting by it gives the timeline.
 */
order: number, };

/**
 * What working plugins add to the caller's web app.
 */
export type Extensions = {
/**
 * The path of each inline widget kind's ES module.
 */
widgets: { [key in string]: string },
/**
 * The widgets of every slot.
 */
slots: Array<SlotWidgetInfo>, };

/**
 * A field of a form, or an argument of a command.
 */
export type Field = {
/**
 * The key of its value in the answer.
 */
name: string,
/**
 * What it takes.
 */
type: FieldType,
/**
 * What the person sees. Without it they see the name.
 */
label?: string,
/**
 * Whether it needs a value. A required checkbox must be ticked.
 */
required: boolean,
/**
 * Plain text under the field.
 */
help?: string,
/**
 * An example shown while it is empty.
 */
placeholder?: string,
/**
 * What it is prefilled with, in the shape of an answer.
 */
default?: JsonValue,
/**
 * Whether `default` was typed with a command, so that a chat need not ask for it again.
 */
given?: boolean,
/**
 * Why the value typed with a command was not taken.
 */
error?: string,
/**
 * The least number, date or time; the fewest characters of text; the fewest picks of a multi-select.
 */
min?: Bound,
/**
 * The greatest, in the same sense as `min`.
 */
max?: Bound,
/**
 * Whether a number must be whole.
 */
integer?: boolean,
/**
 * What a select or multi-select offers.
 */
options?: Array<ChoiceOption>,
/**
 * The types that an upload may have, such as `image/png` or `image/*`. Empty means any.
 */
mimeTypes?: Array<string>,
/**
 * The largest upload.
 */
maxBytes?: number, };

/**
 * What a field takes, and how its value reaches the handler.
 */
export type FieldType = "text" | "textarea" | "number" | "select" | "multiselect" | "checkbox" | "date" | "time" | "datetime" | "image" | "file" | "secret";

/**
 * An uploaded file, as a handler gets it.
 */
export type FileRef = {
/**
 * The upload's id.
 */
id: string,
/**
 * Its file name.
 */
name: string,
/**
 * Its media type.
 */
mimeType: string,
/**
 * Its length in bytes.
 */
size: number, };

/**
 * One suggestion.
 */
export type Followup = {
/**
 * What using it does.
 */
kind: FollowupKind,
/**
 * The message, or the in-app path or view id.
 */
payload: string,
/**
 * What the person sees.
 */
label: string, };

/**
 * What using a follow-up does.
 */
export type FollowupKind = "reply" | "navigate" | "prompt";

/**
 * Suggestions for what to do next. They are not questions, so nothing is stored when one is used.
 */
export type Followups = {
/**
 * The author's name for the set.
 */
id?: string,
/**
 * One to four suggestions.
 */
options: Array<Followup>, };

/**
 * A question with several typed fields.
 */
export type Form = {
/**
 * The server's id for the stored interaction. Absent until the reply is complete.
 */
key?: string,
/**
 * The author's name for this form. It need not be unique.
 */
id?: string,
/**
 * The heading.
 */
title?: string,
/**
 * Plain text under the heading.
 */
description?: string,
/**
 * The words on the submit button.
 */
submitLabel: string,
/**
 * At least one field. Names are distinct.
 */
fields: Array<Field>, };

/**
 * Whose a secret is.
 */
export type Holder = "installation" | { "person": string };

/**
 * Changes a message that has not started.
 */
export type InboxPatch = {
/**
 * The new content.
 */
payload?: JsonValue,
/**
 * The new mode.
 */
mode?: Mode,
/**
 * The new place.
 */
position?: string,
/**
 * Stores it even if it holds something shaped like a key. A stored secret is refused all the same.
 */
allowKey?: boolean, };

/**
 * A message sent to an entity.
 */
export type InboxRow = {
/**
 * What the payload is, such as `composer_input` or `interaction_answer`.
 */
type: string,
/**
 * The content.
 */
payload: JsonValue,
/**
 * The id of the principal that its wake acts as.
 */
from: string,
/**
 * Their name, when the conversation is not their own.
 */
fromName?: string,
/**
 * The address of the entity that sent it, when a handler did.
 */
via?: string,
/**
 * The chat on a platform that its replies go to, such as `telegram:@42`.
 */
chat?: string,
/**
 * When it runs.
 */
mode: Mode,
/**
 * Its place among queued messages. Positions sort as strings.
 */
position?: string,
/**
 * How far it has got.
 */
status: InboxStatus,
/**
 * Whether its wake began. A cancelled row that never started was deleted from the queue.
 */
started?: boolean,
/**
 * When it was accepted.
 */
createdAt: number, };

/**
 * How far an inbox message has got.
 */
export type InboxStatus = "pending" | "processed" | "failed" | "cancelled";

/**
 * A stored question.
 */
export type InteractionRow = {
/**
 * The widget, against which answers are checked.
 */
block: Segment,
/**
 * The text that stands before the widget in its reply, for showing the question on its own.
 */
prompt?: string,
/**
 * Whether `prompt` is Markdown. Otherwise it is shown exactly as written.
 */
promptIsMarkdown?: boolean,
/**
 * Uploads that come with it. Whoever may answer can fetch them while it is open.
 */
files?: Array<FileRef>,
/**
 * Whether it can still be answered.
 */
status: InteractionStatus,
/**
 * Who may answer.
 */
audience: Audience,
/**
 * The people that `audience` names, when they are not just the asker.
 */
askedOf?: Array<Person>,
/**
 * The addresses of the other conversations that show it.
 */
shownIn?: Array<string>,
/**
 * On such a copy: the address of the entity that asked, which gets the answer.
 */
origin?: string,
/**
 * The chat on a platform where it was asked.
 */
chat?: string,
/**
 * Whose wake asked it.
 */
askedBy: Person,
/**
 * When it expires. Absent means never.
 */
expiresAt?: number,
/**
 * The answer, once given.
 */
answer?: Answer,
/**
 * When it was asked.
 */
createdAt: number, };

/**
 * Whether a question can still be answered.
 */
export type InteractionStatus = "open" | "answered" | "cancelled" | "expired";

/**
 * An invite that nobody has accepted yet.
 */
export type Invite = {
/**
 * Names it, and is no secret.
 */
id: string,
/**
 * The role that it gives.
 */
role: Role,
/**
 * Whom it is for.
 */
note?: string,
/**
 * When it stops working.
 */
expiresAt: number, };

/**
 * The open invites, newest first.
 */
export type InviteList = {
/**
 * All of them.
 */
invites: Array<Invite>, };

/**
 * Invites one person.
 */
export type InviteRequest = {
/**
 * `member`, the default, or `admin`.
 */
role?: Role,
/**
 * Reminds the owner whom it is for.
 */
note?: string, };

/**
 * A new API token. Its value is not stored, so it cannot be read again.
 */
export type IssuedApiToken = {
/**
 * The bearer token.
 */
token: string,
/**
 * Names it, and is no secret.
 */
id: string,
/**
 * What uses it.
 */
name: string,
/**
 * When it was made.
 */
createdAt: number,
/**
 * When it stops working.
 */
expiresAt?: number, };

/**
 * A link that works once. It is not stored, so it cannot be read again.
 */
export type IssuedLink = {
/**
 * Names it, and is no secret.
 */
id: string,
/**
 * What to give the person.
 */
url: string,
/**
 * The token in the link's fragment, for `POST /api/session`.
 */
token: string,
/**
 * When it stops working.
 */
expiresAt: number, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

/**
 * What the entry page needs before it shows or takes anything.
 */
export type LinkPolicy = "token" | "sign_in";

/**
 * One frame of `GET /api/live`, which follows all of the caller's entities on one connection.
 */
export type LiveFrame = { "kind": "sync" } | { "kind": "events",
/**
 * The entity's address, `type/id`.
 */
entity: string,
/**
 * The offset before these events.
 */
after: string,
/**
 * The offset after them.
 */
offset: string,
/**
 * The events.
 */
events: Array<LogEvent>, } | { "kind": "created",
/**
 * Its address.
 */
entity: string, } | { "kind": "deleted",
/**
 * Its address.
 */
entity: string, } | { "kind": "changed",
/**
 * What changed: the name of its route under `/api`, such as `me` or `questions`.
 */
topic: string, };

/**
 * A row together with where it lives.
 */
export type Located<T> = {
/**
 * The entity's address, `type/id`.
 */
entity: string,
/**
 * The row's key.
 */
key: string,
/**
 * The row.
 */
value: T, };

/**
 * One change to one row. An update carries the whole row.
 */
export type LogEvent = {
/**
 * The row's key within its collection.
 */
key: string,
/**
 * What happened to the row.
 */
headers: EventHeaders, } & ({ "type": "inbox", "value": InboxRow } | { "type": "message", "value": MessageRow } | { "type": "message_delta", "value": MessageDelta } | { "type": "interaction", "value": InteractionRow } | { "type": "slash_command", "value": SlashCommand } | { "type": "manifest", "value": ManifestRow } | { "type": "schedule", "value": ScheduleRow } | { "type": "step", "value": StepRow } | { "type": "activity", "value": ActivityRow } | { "type": "outcome", "value": OutcomeRow } | { "type": "title", "value": TitleRow });

/**
 * Something that an entity has taken on, such as a child.
 */
export type ManifestRow = { "kind": "child",
/**
 * The child's address, `type/id`.
 */
entity: string,
/**
 * The chat that hears of it.
 */
chat?: string, } | { "kind": "context" } & ContextEntry;

/**
 * The input of `save`, which adds a server or changes one.
 */
export type McpServerDraft = {
/**
 * The owner's name for it.
 */
name: string,
/**
 * An `http` or `https` address, or a command line.
 */
target: string,
/**
 * All its headers or environment variables. An empty value keeps the saved one.
 */
secrets: { [key in string]: string },
/**
 * An OAuth client, for a server that does not register clients by itself.
 */
clientId?: string,
/**
 * That client's secret. An empty one keeps the saved one.
 */
clientSecret?: string,
/**
 * Whether it changes the server of that name. Otherwise the name must be free.
 */
replace?: boolean, };

/**
 * One server.
 */
export type McpServerInfo = {
/**
 * The owner's name for it.
 */
name: string,
/**
 * Its address, or its command with the arguments.
 */
target: string,
/**
 * Whether it is reached over HTTP.
 */
remote: boolean,
/**
 * The names of its headers or environment variables.
 */
secrets: Array<string>,
/**
 * The OAuth client that the owner registered with it, if any.
 */
clientId: string | null,
/**
 * Whether it comes from the file, so that it can be changed or removed only there.
 */
fromFile: boolean,
/**
 * Whether it is switched on.
 */
enabled: boolean,
/**
 * The least role that may use it.
 */
role: Role,
/**
 * The agents in which anyone may use its tools.
 */
agents: Array<string>,
/**
 * How it is doing, while it is on.
 */
status: PluginStatus | null,
/**
 * Whether it has asked for a sign-in.
 */
needsSignIn: boolean,
/**
 * Whether a sign-in is stored.
 */
signedIn: boolean,
/**
 * What a model calls its tools.
 */
tools: Array<string>,
/**
 * Its prompts' commands, without the slash.
 */
commands: Array<string>,
/**
 * What was left out, and why.
 */
notes: Array<string>, };

/**
 * What every action of the `mcp` plugin gives, apart from `sign-in`.
 */
export type McpServerList = {
/**
 * By name.
 */
servers: Array<McpServerInfo>,
/**
 * The file that servers are also read from.
 */
file: string | null,
/**
 * Why that file's latest contents are not in use.
 */
fileError: string | null, };

/**
 * The input of `update`. What is left out stays as it is.
 */
export type McpServerPatch = {
/**
 * Which server.
 */
name: string,
/**
 * Whether it is switched on.
 */
enabled?: boolean,
/**
 * The least role that may use it.
 */
role?: Role,
/**
 * The agents in which anyone may use its tools.
 */
agents?: Array<string>, };

/**
 * Something that agents know about a person in all of their private conversations.
 */
export type Memory = {
/**
 * Its number among that person's memories. It is never reused.
 */
id: number,
/**
 * One line of plain text.
 */
text: string,
/**
 * When it was last written.
 */
updatedAt: number, };

/**
 * The caller's memories.
 */
export type MemoryList = {
/**
 * Oldest first.
 */
memories: Array<Memory>, };

/**
 * More content for a streaming reply. Deltas mean nothing once their reply has another status, and are then removed.
 */
export type MessageDelta = {
/**
 * The reply's key.
 */
message: string,
/**
 * Its place among that reply's deltas, from 0.
 */
position: number,
/**
 * The new content.
 */
pieces: Array<Piece>,
/**
 * Whether a possible widget is being held back, so that a placeholder should follow the content.
 */
holding: boolean, };

/**
 * A reply.
 */
export type MessageRow = {
/**
 * The key of the inbox row that it answers.
 */
replyTo?: string,
/**
 * How far it has got.
 */
status: MessageStatus,
/**
 * Its content. Empty while it streams.
 */
segments: Array<Segment>,
/**
 * Why its wake failed, as plain text.
 */
error?: string,
/**
 * When it began.
 */
createdAt: number, };

/**
 * How far a reply has got.
 */
export type MessageStatus = "streaming" | "completed" | "interrupted" | "failed";

/**
 * When an inbox message runs.
 */
export type Mode = "immediate" | "queued" | "paused" | "steer";

/**
 * One call to a model: exactly what was sent and received.
 */
export type ModelCall = {
/**
 * The key of its step.
 */
step: string,
/**
 * The model's name at its provider.
 */
model: string,
/**
 * The server's origin.
 */
server: string,
/**
 * When it began.
 */
createdAt: number,
/**
 * How long it took.
 */
duration: number,
/**
 * The prompt, by where each part came from.
 */
sections: Array<PromptSection>,
/**
 * The request's body. Only the bytes of pictures are left out.
 */
request: JsonValue,
/**
 * The reply: `text`, `calls`, `reasoning` and `truncated`.
 */
response?: JsonValue,
/**
 * The tokens used, if the provider said.
 */
usage?: Usage,
/**
 * Why it failed.
 */
error?: string, };

/**
 * A conversation's latest calls to a model.
 */
export type ModelCallList = {
/**
 * Oldest first.
 */
calls: Array<ModelCall>, };

/**
 * A secret that a person stores for themselves, outside any conversation.
 */
export type NewSecret = {
/**
 * What to call it.
 */
name: string,
/**
 * The value. It is not typed as a string, because the error for another type would quote it.
 */
value: string,
/**
 * The only origin that it may be sent to.
 */
origin?: string,
/**
 * Whether it may replace a secret of the same name.
 */
replace?: boolean, };

/**
 * What is shown in place of a widget that would not work here.
 */
export type Note = {
/**
 * Plain text that says what was left out, and why.
 */
text: string, };

/**
 * An OAuth 2 client that uses the authorization code flow with PKCE. Nothing here is secret.
 */
export type OAuth = {
/**
 * The access token: its name, the provider's label and the origin of the API.
 */
token: WantedSecret,
/**
 * The provider's authorization endpoint.
 */
authorizeUrl: string,
/**
 * Its token endpoint.
 */
tokenUrl: string,
/**
 * The client's id.
 */
clientId: string,
/**
 * The name of the installation's secret that holds the client's secret. A public client has none.
 */
clientSecret?: string,
/**
 * The scopes to ask for.
 */
scopes: Array<string>,
/**
 * More parameters for the authorization URL, such as `prompt`. A `resource` also goes to the token endpoint.
 */
parameters: { [key in string]: string },
/**
 * The `iss` that the provider must send back, if it sends one (RFC 9207).
 */
issuer?: string, };

/**
 * The kind of change to a row.
 */
export type Operation = "insert" | "update" | "delete";

/**
 * How a child entity's last wake ended.
 */
export type OutcomeRow = {
/**
 * `done`, `failed` or `stopped`.
 */
status: TaskStatus,
/**
 * Why it failed, as plain text.
 */
error?: string,
/**
 * When it ended.
 */
at: number, };

/**
 * An account that stands for a person.
 */
export type PairedAccount = {
/**
 * The account.
 */
account: Account,
/**
 * Whose it is.
 */
person: Person,
/**
 * The admitted group that let it in. Such an account is heard only in admitted groups.
 */
through?: AccountGroup, };

/**
 * A code that pairs the account which sends it to the bot. It is not stored, so it cannot be read again.
 */
export type PairingCode = {
/**
 * What to send.
 */
code: string,
/**
 * Opens the bot's private chat, with the code filled in where the platform can do that.
 */
link?: string,
/**
 * When it stops working.
 */
expiresAt: number, };

/**
 * The owner's answer to a pairing request.
 */
export type PairingDecision = { "decision": "approve" } | { "decision": "admit",
/**
 * The group's id.
 */
group: string, } | { "decision": "deny" };

/**
 * The platforms whose bots are switched on and have connected.
 */
export type PairingList = {
/**
 * By id.
 */
platforms: Array<Pairings>, };

/**
 * A stranger who has spoken to the bot.
 */
export type PairingRequest = {
/**
 * Their account.
 */
account: Account,
/**
 * The groups that they spoke from, the widest first.
 */
groups: Array<AccountGroup>,
/**
 * When they last got the pairing notice.
 */
askedAt: number, };

/**
 * Who can use one platform's bot. Only the owner sees more than their own accounts.
 */
export type Pairings = {
/**
 * The id of the platform's plugin.
 */
id: string,
/**
 * What the platform is called.
 */
name: string,
/**
 * The paired accounts.
 */
accounts: Array<PairedAccount>,
/**
 * The admitted groups.
 */
groups: Array<AccountGroup>,
/**
 * The strangers who wait for the owner.
 */
requests: Array<PairingRequest>, };

/**
 * A parameter, and where its value comes from.
 */
export type ParameterInfo = {
/**
 * Whether most people can leave it alone.
 */
advanced?: boolean,
/**
 * For a secret: the URL parameters whose origins it is bound to.
 */
boundTo?: Array<string>,
/**
 * Where the value in force comes from. Absent when it has none.
 */
source?: ValueSource,
/**
 * The name of the variable, when the source is the environment.
 */
variable?: string,
/**
 * Whether a secret is saved that is not in force, because it was entered for another origin.
 */
withheld?: boolean,
/**
 * The key of its value in the answer.
 */
name: string,
/**
 * What it takes.
 */
type: FieldType,
/**
 * What the person sees. Without it they see the name.
 */
label?: string,
/**
 * Whether it needs a value. A required checkbox must be ticked.
 */
required: boolean,
/**
 * Plain text under the field.
 */
help?: string,
/**
 * An example shown while it is empty.
 */
placeholder?: string,
/**
 * What it is prefilled with, in the shape of an answer.
 */
default?: JsonValue,
/**
 * Whether `default` was typed with a command, so that a chat need not ask for it again.
 */
given?: boolean,
/**
 * Why the value typed with a command was not taken.
 */
error?: string,
/**
 * The least number, date or time; the fewest characters of text; the fewest picks of a multi-select.
 */
min?: Bound,
/**
 * The greatest, in the same sense as `min`.
 */
max?: Bound,
/**
 * Whether a number must be whole.
 */
integer?: boolean,
/**
 * What a select or multi-select offers.
 */
options?: Array<ChoiceOption>,
/**
 * The types that an upload may have, such as `image/png` or `image/*`. Empty means any.
 */
mimeTypes?: Array<string>,
/**
 * The largest upload.
 */
maxBytes?: number, };

/**
 * The owner, the admins and the members. Customers are not listed.
 */
export type PeopleList = {
/**
 * The highest role first, and then by name.
 */
people: Array<Principal>, };

/**
 * Asks whether a tool may run. Only the runtime makes one: it has no marker, and a handler cannot reply with one.
 */
export type PermissionCard = {
/**
 * The server's id for the stored interaction.
 */
key?: string,
/**
 * The tool's name.
 */
tool: string,
/**
 * What the tool does, as plain text.
 */
description: string,
/**
 * Exactly what it will be called with.
 */
arguments: JsonValue,
/**
 * The arguments as a person reads them, with invisible characters spelled out and no number rounded.
 */
shown: Array<ReceiptLine>, };

/**
 * A person as others see them.
 */
export type Person = {
/**
 * The principal's id.
 */
id: string,
/**
 * Their name at the time.
 */
name: string, };

/**
 * Content for one segment of a streaming reply.
 */
export type Piece = {
/**
 * Which segment. It is at most the number of segments so far.
 */
index: number,
/**
 * Text or code is appended to a segment of the same kind. Anything else replaces the segment.
 */
segment: Segment, };

/**
 * What a plugin's card shows. It never holds a secret, or a value from the environment.
 */
export type PluginInfo = {
/**
 * Its name in paths and markers.
 */
id: string,
/**
 * Its name for people.
 */
name: string,
/**
 * What it is for.
 */
description: string,
/**
 * Whether it is switched on.
 */
enabled: boolean,
/**
 * Whether every required parameter has a value. It works only while it is enabled and configured.
 */
configured: boolean,
/**
 * What can be set.
 */
parameters: Array<ParameterInfo>,
/**
 * The saved values, less the secrets.
 */
config: { [key in string]: JsonValue },
/**
 * Sets of values to start from.
 */
presets: Array<Preset>,
/**
 * Whether it has a connection test.
 */
testable: boolean,
/**
 * How it is doing.
 */
status?: PluginStatus,
/**
 * The names of the commands that it offers now.
 */
commands: Array<string>,
/**
 * The tools that it offers now.
 */
tools: Array<ToolSwitch>, };

/**
 * Every plugin of the installation.
 */
export type PluginList = {
/**
 * In the order that they were added.
 */
plugins: Array<PluginInfo>, };

/**
 * A change to a plugin's settings. What it leaves out stays as it is.
 */
export type PluginPatch = {
/**
 * Switches it on or off.
 */
enabled?: boolean,
/**
 * Values by parameter. Null or blank text clears one.
 */
config?: { [key in string]: JsonValue },
/**
 * Switches tools on or off, by name.
 */
tools?: { [key in string]: boolean }, };

/**
 * The status line of a card.
 */
export type PluginStatus = {
/**
 * How it is shown.
 */
level: StatusLevel,
/**
 * Plain text. A problem says what to do about it.
 */
message: string,
/**
 * Something to copy, such as a pairing code.
 */
code?: string, };

/**
 * Asks for a connection test.
 */
export type PluginTest = {
/**
 * Values to try in place of the saved ones. They are not saved.
 */
config?: { [key in string]: JsonValue }, };

/**
 * A widget of a kind that a plugin registered.
 */
export type PluginWidget = {
/**
 * The registered kind, in lower case.
 */
widget: string,
/**
 * What its renderer gets.
 */
data: JsonValue,
/**
 * Plain text for surfaces that have no renderer for it.
 */
fallback: string, };

/**
 * Values that a card fills in with one tap.
 */
export type Preset = {
/**
 * What the button says.
 */
label: string,
/**
 * By parameter. Null empties a field.
 */
values: { [key in string]: JsonValue }, };

/**
 * A person.
 */
export type Principal = {
/**
 * Never changes and is never reused.
 */
id: string,
/**
 * What they are called.
 */
name: string,
/**
 * What they may do.
 */
role: Role,
/**
 * An IANA name such as `Europe/Lisbon`. Absent until their browser reports one or they set it.
 */
timeZone?: string,
/**
 * What the embedding site says about them, if they are its customer.
 */
customer?: Customer, };

/**
 * One thing that is wrong with an input, and where.
 */
export type Problem = {
/**
 * A JSON pointer into the input. Empty means the whole of it.
 */
path: string,
/**
 * What is wrong, in words that a person can act on.
 */
message: string, };

/**
 * Changes the caller's own details.
 */
export type ProfilePatch = {
/**
 * What they are called.
 */
name?: string,
/**
 * An IANA time zone.
 */
timeZone?: string, };

/**
 * One part of a prompt.
 */
export type PromptSection = {
/**
 * A context source's id, or `instructions`, `tools` or `conversation`.
 */
source: string,
/**
 * What it said. It is empty for `tools` and `conversation`, which are in the request.
 */
text: string,
/**
 * An estimate of its size.
 */
tokens: number, };

/**
 * The open questions that the caller may answer, newest first.
 */
export type QuestionList = {
/**
 * As many as `limit` asks for.
 */
questions: Array<Located<InteractionRow>>,
/**
 * Whether there may be older ones.
 */
more: boolean, };

/**
 * One line of an answer as a person reads it.
 */
export type ReceiptLine = {
/**
 * The field's label. A choice has none.
 */
label?: string,
/**
 * The value in words: an option's label, a date spelled out, a file's name.
 */
text: string, };

/**
 * Something that `@` can point to.
 */
export type Reference = {
/**
 * The node kind that it is sent as: `file`, `symbol`, `branch` or one of a resolver's own.
 */
kind: string,
/**
 * The pill reads `@label`.
 */
label: string,
/**
 * Tells it from others with the same label.
 */
detail?: string,
/**
 * The node's own fields: `path` for a file, `name` for a symbol or a branch.
 */
fields: Record<string, string>, };

/**
 * What matches the text after an `@`.
 */
export type ReferenceList = {
/**
 * Best first.
 */
references: Array<Reference>, };

/**
 * Renames an entity.
 */
export type RenameRequest = {
/**
 * The new title.
 */
title: string, };

/**
 * What a person may do. Each role includes the ones before it.
 */
export type Role = "guest" | "member" | "admin" | "owner";

/**
 * Changes what someone may do.
 */
export type RoleChange = {
/**
 * `member` or `admin`.
 */
role: Role, };

/**
 * A row of any collection.
 */
export type Row = { "type": "inbox", "value": InboxRow } | { "type": "message", "value": MessageRow } | { "type": "message_delta", "value": MessageDelta } | { "type": "interaction", "value": InteractionRow } | { "type": "slash_command", "value": SlashCommand } | { "type": "manifest", "value": ManifestRow } | { "type": "schedule", "value": ScheduleRow } | { "type": "step", "value": StepRow } | { "type": "activity", "value": ActivityRow } | { "type": "outcome", "value": OutcomeRow } | { "type": "title", "value": TitleRow };

/**
 * The caller's timers, soonest first.
 */
export type ScheduleList = {
/**
 * All of them.
 */
schedules: Array<Located<ScheduleRow>>, };

/**
 * A timer of an entity.
 */
export type ScheduleRow = {
/**
 * What it is for, as plain text.
 */
label?: string,
/**
 * When it next fires.
 */
dueAt: number,
/**
 * Its cron pattern, read in the person's time zone. Absent for a timer that fires once.
 */
cron?: string,
/**
 * The pattern's matches before this moment are skipped.
 */
startsAt?: number,
/**
 * The id of the principal that its wake acts as.
 */
principal: string,
/**
 * In a chat's conversation, the chat that its wake speaks to.
 */
chat?: string,
/**
 * What the handler gets.
 */
payload: JsonValue, };

/**
 * Leave for a child entity to read one secret.
 */
export type SecretGrant = {
/**
 * The child's address.
 */
entity: string,
/**
 * When the leave ends.
 */
expiresAt: number, };

/**
 * A stored secret, without its value.
 */
export type SecretInfo = {
/**
 * Whose it is.
 */
holder: Holder,
/**
 * Its name.
 */
name: string,
/**
 * The only origin that it may be sent to.
 */
origin?: string,
/**
 * Whether it came from an OAuth sign-in.
 */
oauth: boolean,
/**
 * When it was entered.
 */
updatedAt: number,
/**
 * The child entities that can read it now.
 */
grants: Array<SecretGrant>, };

/**
 * A link to the entry page.
 */
export type SecretLink = {
/**
 * Its fragment is the single-use token.
 */
url: string,
/**
 * When it stops working.
 */
expiresAt: number, };

/**
 * The secrets that someone manages, by holder and name.
 */
export type SecretList = {
/**
 * The secrets.
 */
secrets: Array<SecretInfo>, };

/**
 * A question whose answer goes to the vault: one or more secrets, or an OAuth sign-in. It has no marker.
 */
export type SecretRequest = {
/**
 * The server's id for the stored interaction.
 */
key?: string,
/**
 * The author's name for this request. It need not be unique.
 */
id?: string,
/**
 * Why it is asked, as plain text.
 */
reason: string,
/**
 * The secrets to enter. Empty for a sign-in.
 */
secrets: Array<WantedSecret>,
/**
 * The sign-in.
 */
oauth?: OAuth,
/**
 * Whether it is stored for the installation, and not for the person who answers.
 */
installation?: boolean,
/**
 * What the entry page needs.
 */
link: LinkPolicy,
/**
 * Whether anyone in a room may complete the sign-in.
 */
anyone?: boolean, };

/**
 * One part of a reply.
 */
export type Segment = { "kind": "text" } & Text | { "kind": "code" } & Code | { "kind": "choice" } & Choice | { "kind": "followups" } & Followups | { "kind": "form" } & Form | { "kind": "task" } & Task | { "kind": "permission" } & PermissionCard | { "kind": "secret" } & SecretRequest | { "kind": "config" } & Config | { "kind": "note" } & Note | { "kind": "ui" } & Ui | { "kind": "plugin" } & PluginWidget;

/**
 * Puts a message in an entity's inbox.
 */
export type SendRequest = {
/**
 * What the payload is, such as `composer_input`.
 */
type: string,
/**
 * The content.
 */
payload: JsonValue,
/**
 * The caller's own id. No other is accepted.
 */
from?: string,
/**
 * When it runs.
 */
mode?: Mode,
/**
 * Its place among queued messages. Positions sort as strings; the default is last.
 */
position?: string,
/**
 * The new row's key. Repeating one gives the same result and runs nothing again.
 */
key?: string,
/**
 * Stores it even if it holds something shaped like a key. A stored secret is refused all the same.
 */
allowKey?: boolean, };

/**
 * Signs a browser in.
 */
export type SignInRequest = {
/**
 * The token from a sign-in link or an invite.
 */
token: string,
/**
 * What the new person is called. An invite is not spent without it.
 */
name?: string, };

/**
 * What an OAuth provider sent the browser back with.
 */
export type SignInReturn = {
/**
 * The token of the link that began the sign-in. Only the browser that began it has this.
 */
token: string,
/**
 * The `state` parameter.
 */
state: string,
/**
 * The `code` parameter.
 */
code: string,
/**
 * The `iss` parameter.
 */
iss?: string, };

/**
 * Where a browser goes to sign in with an OAuth provider.
 */
export type SignInStart = {
/**
 * The provider's authorization URL, with its parameters.
 */
url: string, };

/**
 * A command that an entity takes.
 */
export type SlashCommand = {
/**
 * Lower-case words joined by hyphens, without the slash.
 */
name: string,
/**
 * One line on what it does.
 */
description: string,
/**
 * What it takes, in positional order.
 */
arguments: Array<Argument>,
/**
 * Whether it was declared with the entity type or registered by a handler.
 */
source: CommandSource,
/**
 * Who provides it: the entity type's name for a static command.
 */
owner: string,
/**
 * The least role that may run it. Absent means anyone.
 */
role?: Role,
/**
 * Whether it shows or changes something personal, and so does not run in a room.
 */
private?: boolean, };

/**
 * A place in the web app that plugins can fill.
 */
export type SlotName = "home" | "chat-sidebar" | "character" | "nav-page";

/**
 * A plugin's widget in a slot. It has either a `module` or a `spec`.
 */
export type SlotWidgetInfo = {
/**
 * The plugin's id.
 */
plugin: string,
/**
 * Its name within the plugin.
 */
id: string,
/**
 * Where it goes.
 */
slot: SlotName,
/**
 * Its heading.
 */
title: string,
/**
 * The path of the ES module that draws it.
 */
module?: string,
/**
 * What to draw, when it has no module.
 */
spec?: UiSpec,
/**
 * What the module gets.
 */
data?: JsonValue, };

/**
 * Creates an entity.
 */
export type SpawnRequest = {
/**
 * What its `Spawn` wake gets.
 */
args?: JsonValue, };

/**
 * The sort of status.
 */
export type StatusLevel = "ok" | "info" | "error";

/**
 * What the timeline shows of a step. Long texts are cut short.
 */
export type StepDetail = { "kind": "model",
/**
 * Its name at its provider.
 */
model: string,
/**
 * The tokens used, if the provider said.
 */
usage: Usage | null,
/**
 * What it showed of its reasoning. While the step runs, only the latest words.
 */
reasoning: string, } | { "kind": "tool",
/**
 * What it was called with, as JSON.
 */
arguments: string,
/**
 * What it gave, or why it failed.
 */
output: string, } | { "kind": "context",
/**
 * A few words on what came of it.
 */
summary: string,
/**
 * What the model was given.
 */
text: string, };

/**
 * One unit of a wake's long work.
 */
export type StepRow = {
/**
 * The author's name for it.
 */
name: string,
/**
 * How far it has got.
 */
status: StepStatus,
/**
 * What it did, if it is a call to a model or a tool.
 */
detail?: StepDetail,
/**
 * When it started.
 */
createdAt: number, };

/**
 * How far a step has got.
 */
export type StepStatus = "running" | "done" | "failed" | "unknown";

/**
 * What a person submits.
 */
export type Submission = {
/**
 * For a choice: an option's value, or the person's own words where that is allowed.
 */
value?: JsonValue,
/**
 * For a form: each field's value by name. An upload is given by its id.
 */
values?: { [key in string]: JsonValue },
/**
 * Stores it even if it holds something shaped like a key. A stored secret is refused all the same.
 */
allowKey?: boolean, };

/**
 * A card that follows a child entity.
 */
export type Task = {
/**
 * The child's id.
 */
threadId: string,
/**
 * What the task is.
 */
title: string,
/**
 * The child's address, `type/id`. The server fills it in once it has checked that the child is this entity's.
 */
entity?: string, };

/**
 * Where a task stands.
 */
export type TaskStatus = "running" | "waiting" | "scheduled" | "done" | "failed" | "stopped" | "refused" | "deleted";

/**
 * All that a task card shows.
 */
export type TaskView = {
/**
 * Where it stands.
 */
status: TaskStatus,
/**
 * Why it failed or was refused, as plain text.
 */
error?: string,
/**
 * Its newest 100 steps, oldest first.
 */
steps: Array<StepRow>,
/**
 * The open questions of it and its descendants.
 */
questions: Array<Located<InteractionRow>>,
/**
 * The addresses of it and its descendants. An event from any of them may change this view.
 */
entities: Array<string>, };

/**
 * How a connection test went.
 */
export type TestResult = {
/**
 * Whether it passed.
 */
ok: boolean,
/**
 * Plain text.
 */
message: string, };

/**
 * Prose, as Markdown unless `plain`.
 */
export type Text = {
/**
 * The words.
 */
text: string,
/**
 * Shown exactly as written, with no Markdown.
 */
plain?: boolean, };

/**
 * What a chat view needs, as the events that would build it.
 *
 * Every page has inbox rows and replies, with the questions in those replies. The newest page also has the title,
 * the activity, the waiting inbox rows, the deltas and the commands.
 */
export type TimelinePage = {
/**
 * The latest event of each row.
 */
events: Array<LogEvent>,
/**
 * Following the log from here misses nothing. It may repeat changes that `events` already shows.
 */
offset: string,
/**
 * Pass as `before` for the page before this one.
 */
next?: string, };

/**
 * What a conversation is called.
 */
export type TitleRow = {
/**
 * Plain text.
 */
text: string, };

/**
 * A person's standing permission for one agent to use one tool.
 */
export type ToolGrant = {
/**
 * What to revoke it by.
 */
id: string,
/**
 * The entity type.
 */
agent: string,
/**
 * The tool's name.
 */
tool: string,
/**
 * When it was given.
 */
createdAt: number, };

/**
 * The caller's standing grants, by agent and then by tool.
 */
export type ToolGrantList = {
/**
 * All of them.
 */
grants: Array<ToolGrant>, };

/**
 * One of a plugin's tools.
 */
export type ToolSwitch = {
/**
 * What a model calls it.
 */
name: string,
/**
 * What it does.
 */
description: string,
/**
 * Whether models are offered it.
 */
enabled: boolean, };

/**
 * A generated UI in a reply.
 */
export type Ui = {
/**
 * What to draw.
 */
spec: UiSpec,
/**
 * Whether it came from marker text. A message of its buttons that holds a command then only fills the composer.
 */
proposed?: boolean, };

/**
 * One part of a generated UI.
 */
export type UiElement = {
/**
 * Its name in the catalogue.
 */
type: string,
/**
 * The props that the catalogue gives that type. One that is null counts as absent.
 */
props?: { [key in string]: JsonValue },
/**
 * The ids of the elements in it, in order.
 */
children?: Array<string>, };

/** The props of each type of element in a valid spec. */
export type UiProps = {
  stack: { },
  row: { },
  grid: { columns?: number | null, },
  card: { title?: string | number | null, description?: string | number | null, },
  tabs: { labels: Array<string | number>, },
  divider: { },
  heading: { text: string | number, level?: number | null, },
  text: { text: string | number, muted?: boolean | null, },
  badge: { text: string | number, tone?: "neutral" | "info" | "success" | "warning" | "danger" | null, },
  callout: { text: string | number, title?: string | number | null, tone?: "neutral" | "info" | "success" | "warning" | "danger" | null, },
  progress: { label: string | number, value: number, max?: number | null, tone?: "neutral" | "info" | "success" | "warning" | "danger" | null, },
  metric: { label: string | number, value: string | number, change?: string | number | null, tone?: "neutral" | "info" | "success" | "warning" | "danger" | null, },
  table: { columns: Array<string | number>, rows: Array<Array<string | number | boolean | null>>, title?: string | number | null, },
  bar_chart: { labels: Array<string | number>, series: Array<{ name?: string | number | null, values: Array<number | null> }>, title?: string | number | null, unit?: string | number | null, stacked?: boolean | null, },
  line_chart: { labels: Array<string | number>, series: Array<{ name?: string | number | null, values: Array<number | null> }>, title?: string | number | null, unit?: string | number | null, },
  text_input: { label: string | number, bind: string, placeholder?: string | number | null, multiline?: boolean | null, required?: boolean | null, },
  number_input: { label: string | number, bind: string, min?: number | null, max?: number | null, required?: boolean | null, },
  select: { label: string | number, bind: string, options: Array<string | number>, required?: boolean | null, },
  checkbox: { label: string | number, bind: string, },
  button: { label: string | number, message: string, primary?: boolean | null, },
};

/**
 * A tree of elements, and the values that its inputs start with.
 */
export type UiSpec = {
/**
 * The id of the outermost element.
 */
root: string,
/**
 * Every element, by id. Each but the root is the child of exactly one other.
 */
elements: { [key in string]: UiElement },
/**
 * Strings, numbers and booleans by name, for inputs to edit and messages to quote.
 */
state?: { [key in string]: JsonValue }, };

/**
 * The tokens of one call to a model, as its provider counted them.
 */
export type Usage = {
/**
 * The whole prompt.
 */
input: number,
/**
 * The reply, with any reasoning.
 */
output: number,
/**
 * The part of the prompt that was read from the provider's cache.
 */
cached: number, };

/**
 * Where a parameter's value comes from.
 */
export type ValueSource = "saved" | "environment" | "default";

/**
 * One secret of a request.
 */
export type WantedSecret = {
/**
 * The name that it is stored under.
 */
name: string,
/**
 * What the person sees. Without it they see the name.
 */
label?: string,
/**
 * Plain text under the field, such as where to get the key.
 */
help?: string,
/**
 * The only origin that it may be sent to.
 */
origin?: string, };
