//! `antiphon answer`.

use std::process::ExitCode;

use antiphon::protocol::answer::Submission;
use antiphon::protocol::api::CollectionPage;
use antiphon::protocol::people::Principal;
use antiphon::protocol::rows::{InteractionRow, InteractionStatus};
use antiphon::protocol::widgets::{Field, FieldType, Form, Segment};
use antiphon::protocol::{time, typed};
use antiphon::runtime::Address;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::client::Target;
use super::{Outcome, talk};

#[derive(clap::Args)]
pub(super) struct Answer {
    /// The conversation, such as assistant/notes
    #[arg(value_name = "TYPE/ID")]
    address: Address,
    /// For a choice, an option's label or number. For a form, NAME=VALUE for each field
    words: Vec<String>,
    /// Print one JSON object for each reply
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(Deserialize)]
struct Asked {
    key: String,
    #[serde(flatten)]
    row: InteractionRow,
}

pub(super) async fn run(Answer { address, words, json, target }: Answer) -> Outcome<ExitCode> {
    let client = target.connect()?;
    let page: CollectionPage =
        client.json(client.to_entity(Method::GET, &address, &["collections", "interactions"])).await?;
    let asked: Vec<Asked> = serde_json::from_value(page.rows.into())?;
    let open = asked.into_iter().rfind(|it| it.row.status == InteractionStatus::Open);
    let Asked { key, row } = open.ok_or_else(|| format!("{address} has no open question"))?;
    let me: Principal = client.json(client.request(Method::GET, &["me"])).await?;
    let zone = me.time_zone.and_then(|name| time::zone(&name).ok()).unwrap_or_else(TimeZone::system);
    let now = Timestamp::now().to_zoned_datetime(zone);
    let body = match row.block {
        Segment::Form(form) => json!({ "values": values(&form, &words, &now)? }),
        Segment::Choice(choice) => {
            let field = Field { options: choice.options, ..Field::new("choice", FieldType::Select).required() };
            match typed::read(&field, &words.join(" "), &now) {
                Err(_) if choice.allow_custom => json!({ "value": words.join(" ") }),
                picked => json!({ "value": picked? }),
            }
        }
        _ => return Err("the open question is a card, which is answered in the app".into()),
    };
    let request = client.to_entity(Method::POST, &address, &["interactions", &key, "answer"]);
    let accepted = client.json(request.json(&serde_json::from_value::<Submission>(body)?)).await?;
    talk::print_replies(client, &target, &address, (accepted, page.offset), json).await
}

/// What the form was filled with already, and the words over that.
fn values(form: &Form, words: &[String], now: &ZonedDateTime) -> Outcome<Map<String, Value>> {
    let prefilled = form.fields.iter().filter(|field| field.error.is_none());
    let mut values: Map<_, _> = prefilled.filter_map(|it| Some((it.name.clone(), it.default.clone()?))).collect();
    for word in words {
        let named = word.split_once('=').and_then(|(name, text)| {
            Some((form.fields.iter().find(|field| field.name.eq_ignore_ascii_case(name))?, text))
        });
        let (field, text) = named.ok_or_else(|| {
            let names: Vec<&str> = form.fields.iter().map(|field| field.name.as_str()).collect();
            format!("write each value as NAME=VALUE. The form's fields are {}", names.join(", "))
        })?;
        if field.kind == FieldType::Secret || field.kind.is_upload() {
            return Err(format!("{} takes a secret or a file, so fill it in in the app", field.name).into());
        }
        let value = typed::read(field, text, now).map_err(|why| format!("{}: {why}", field.name))?;
        values.insert(field.name.clone(), value);
    }
    Ok(values)
}
