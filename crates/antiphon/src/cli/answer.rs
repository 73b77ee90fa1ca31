//! `antiphon answer`.

use std::process::ExitCode;

use antiphon::protocol::answer::{FileRef, Submission};
use antiphon::protocol::api::CollectionPage;
use antiphon::protocol::people::Principal;
use antiphon::protocol::rows::{InteractionRow, InteractionStatus};
use antiphon::protocol::widgets::{Choice, FieldType, Form, Segment};
use antiphon::protocol::{time, typed};
use antiphon::runtime::Address;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::client::{Client, Target, with_query};
use super::{Outcome, talk};

#[derive(clap::Args)]
pub(super) struct Answer {
    /// The conversation, such as assistant/notes
    #[arg(value_name = "TYPE/ID")]
    address: Address,
    /// For a choice, an option's label or number. For a form, NAME=VALUE for each field, and NAME=PATH for a file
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
        Segment::Form(form) => json!({ "values": values(&client, &form, &words, &now).await? }),
        Segment::Choice(choice) => json!({ "value": value(&choice, &words.join(" "))? }),
        Segment::Permission(card) => json!({ "value": value(&card.choice(), &words.join(" "))? }),
        _ => return Err("the open question is for a secret, which is entered in the app".into()),
    };
    let request = client.to_entity(Method::POST, &address, &["interactions", &key, "answer"]);
    let accepted = client.json(request.json(&serde_json::from_value::<Submission>(body)?)).await?;
    talk::print_replies(client, &target, &address, (accepted, page.offset), json).await
}

fn value<'a>(choice: &'a Choice, text: &'a str) -> Result<&'a str, String> {
    match typed::read_option(&choice.options, text) {
        Err(_) if choice.allow_custom => Ok(text),
        picked => Ok(&picked?.value),
    }
}

/// What the form was filled with already, and the words over that.
async fn values(client: &Client, form: &Form, words: &[String], now: &ZonedDateTime) -> Outcome<Map<String, Value>> {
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
        let value = match field.kind {
            FieldType::Secret => Err("a secret is entered only in the app".into()),
            kind if kind.is_upload() => upload(client, text).await,
            _ => typed::read(field, text, now).map_err(Into::into),
        };
        let value = value.map_err(|why| format!("{}: {why}", field.name))?;
        values.insert(field.name.clone(), value);
    }
    Ok(values)
}

/// Gives the upload's id.
async fn upload(client: &Client, path: &str) -> Outcome<Value> {
    let content = std::fs::read(path).map_err(|cause| format!("cannot read {path}: {cause}"))?;
    let name = std::path::Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    let request = with_query(client.request(Method::POST, &["uploads"]), &[("name", Some(&name))])?;
    Ok(client.json::<FileRef>(request.body(content)).await?.id.into())
}
