//! Sensitive requests. The runtime picks the route and the words, and a link is only ever a button.

use antiphon_protocol::rows::InteractionRow;
use antiphon_protocol::secrets::{Place, SurfaceFacts};
use antiphon_protocol::widgets::Segment;
use antiphon_runtime::{Address, Changes};

use super::{Card, Draft, Face, Stage, Verb, draft_key};
use crate::engine::delivery::{Courier, Setback};
use crate::layout::RichText;

impl Courier {
    pub(super) async fn secret_face(
        &self,
        (id, card, draft): (&str, &Card, &Draft),
        (address, key, row): (&Address, &str, &InteractionRow),
        changes: &mut Changes,
    ) -> Result<Face, Setback> {
        let (bot, runtime) = (&self.bot, self.bot.runtime());
        let named = draft.by.as_ref().map(|by| &by.id).or(row.audience.people.first());
        let asked = match (&self.person, named) {
            (Some(person), _) => Some(person.clone()),
            (None, Some(person)) => runtime.principal(person).await?,
            (None, None) => None,
        };
        let mut controls = bot.controls(id, 0);
        let Some(asked) = asked else {
            controls.row([controls.button("Answer in private", Verb::Renew, 0)]);
            return Ok(Face::open(RichText::plain("This needs something private."), controls.rows));
        };
        let private_chat = if self.chat.room { bot.bridge.private_chat(&asked.id).await? } else { None };
        let is_public = matches!(&row.block, Segment::Secret(request) if request.anyone);
        let facts = match (self.chat.room, Place::Group { can_message: private_chat.is_some() }) {
            (false, _) => bot.site.facts(Place::Private),
            (true, place) if is_public => bot.site.facts(place),
            // The private link is made when the private chat shows it.
            (true, place) => SurfaceFacts { place, public_url: None, tunnel_url: None },
        };
        let mut deliveries = runtime.dispatch_secret_request(&asked, address, key, facts).await?.into_iter();
        let (text, link) = deliveries.next().map(|here| (here.text, here.link)).unwrap_or_default();
        let mut text = RichText::plain(text);
        if let (Some(_), Some(chat), Some(anchor)) = (deliveries.next(), &private_chat, card.anchor) {
            let theirs = Draft { stage: Stage::Secure, turn: draft.turn, ..Draft::default() };
            changes.keep(&draft_key(&bot.card_id(chat, Some(anchor), key), None), &theirs, Some(anchor), None)?;
            changes.post_question(chat, anchor, key)?;
            let way_in = bot.adapter.private_link().map(|link| link.replace("{code}", "private"));
            controls.row(way_in.and_then(|link| bot.link_button("Open our private chat", link)));
        } else if link.is_none() {
            text =
                text.paragraph(RichText::italic("If you are not signed in there, send me /signin in a private chat."));
        }
        let renew = link.is_some().then(|| controls.button("New link", Verb::Renew, 0));
        controls.row(link.and_then(|link| bot.link_button("Open the secure page", link.url)));
        controls.row(renew.into_iter().chain([controls.button("Cancel", Verb::Cancel, 0)]));
        Ok(Face::open(text, controls.rows))
    }
}
