//! What a handler says and asks.

use antiphon_protocol::people::Role;
use antiphon_protocol::rows::Audience;
use antiphon_protocol::widgets::Segment;
use jiff::Timestamp;
use serde_json::Value;

use super::{Continuation, Resume};

/// The segments of one reply. A string is Markdown, and is never read for markers.
#[derive(Clone, Debug, Default)]
pub struct Reply(pub Vec<Segment>);

impl Reply {
    /// A reply that starts with this segment.
    pub fn new(first: impl Into<Segment>) -> Self {
        Self(vec![first.into()])
    }

    /// Adds text or a widget.
    pub fn with(mut self, segment: impl Into<Segment>) -> Self {
        self.0.push(segment.into());
        self
    }
}

impl<T: Into<Segment>> From<T> for Reply {
    fn from(segment: T) -> Self {
        Self::new(segment)
    }
}

/// Who may answer the questions of a reply, until when, and what happens next.
#[derive(Clone, Debug, Default)]
pub(crate) struct Terms {
    pub(crate) audience: Audience,
    pub(crate) exclude_asker: bool,
    pub(crate) deadline: Option<Timestamp>,
    pub(crate) files: Vec<String>,
    pub(crate) shown_in: Vec<crate::Address>,
    pub(crate) continuation: Continuation,
    /// Further names under which the store finds the questions while they are open.
    pub(crate) tags: Vec<String>,
}

/// A choice or a form, with terms. By default it never expires, and only the wake's principal may answer it.
#[derive(Clone, Debug)]
pub struct Question {
    pub(crate) lead: Vec<Segment>,
    pub(crate) widget: Segment,
    pub(crate) terms: Terms,
}

impl Question {
    /// Asks with this widget.
    pub fn new(widget: impl Into<Segment>) -> Self {
        Self { lead: Vec::new(), widget: widget.into(), terms: Terms::default() }
    }

    /// Puts text before the widget. Whoever is asked sees it, even if they cannot read the conversation.
    pub fn text(mut self, text: impl Into<Segment>) -> Self {
        self.lead.push(text.into());
        self
    }

    /// Shows an upload of this conversation with it, such as a receipt. Whoever is asked can fetch it while it is open.
    pub fn file(mut self, id: impl Into<String>) -> Self {
        self.terms.files.push(id.into());
        self
    }

    /// Asks the principal with this id instead. Call it again to ask several; the first answer wins.
    pub fn of(mut self, principal: impl Into<String>) -> Self {
        let (people, principal) = (&mut self.terms.audience.people, principal.into());
        if !people.contains(&principal) {
            people.push(principal);
        }
        self
    }

    /// Asks everyone with this role or a higher one instead. Guests are never asked by role.
    pub fn of_role(mut self, role: Role) -> Self {
        self.terms.audience.role = Some(role);
        self
    }

    /// Asks everyone in the room instead. Outside a room it changes nothing.
    pub fn of_room(mut self) -> Self {
        self.terms.audience.room = true;
        self
    }

    /// Keeps the wake's own principal from answering, as an approval needs.
    pub fn excluding_requester(mut self) -> Self {
        self.terms.exclude_asker = true;
        self
    }

    /// Also posts it in another conversation that the principal can reach. One answer closes it in both.
    ///
    /// This does not change who may answer. If it cannot be posted, the handler is woken with `send_refused`.
    pub fn shown_in(mut self, conversation: &crate::Address) -> Self {
        if !self.terms.shown_in.contains(conversation) {
            self.terms.shown_in.push(conversation.clone());
        }
        self.terms.continuation.copied = true;
        self
    }

    /// Expires it at this moment, which wakes the handler with `interaction_expired`.
    pub fn deadline(mut self, moment: Timestamp) -> Self {
        self.terms.deadline = Some(moment);
        self
    }

    /// Keeps a value that comes back with the answer, as [`InboxMessage::context`](crate::InboxMessage::context).
    /// No client sees it.
    pub fn context(mut self, context: impl Into<Value>) -> Self {
        self.terms.continuation.context = context.into();
        self
    }

    pub(crate) fn resume(mut self, resume: Resume) -> Self {
        self.terms.continuation.resume = Some(resume);
        self
    }
}
