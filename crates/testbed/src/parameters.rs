//! Reads a bot's request, which is a form when it has a file.

use std::convert::Infallible;

use axum::body::Bytes;
use axum::http::HeaderMap;
use serde_json::{Map, Value};

/// A file, as it was sent.
#[derive(Clone)]
pub(crate) struct Upload {
    pub(crate) field: String,
    pub(crate) name: String,
    pub(crate) content: Vec<u8>,
}

/// The JSON, or else the form's fields, each read as JSON. Null if it is neither.
pub(crate) async fn read(headers: &HeaderMap, body: Bytes) -> (Value, Option<Upload>) {
    match headers.get("content-type").and_then(|kind| multer::parse_boundary(kind.to_str().ok()?).ok()) {
        None => (serde_json::from_slice(&body).unwrap_or_default(), None),
        Some(boundary) => read_form(body, boundary).await.unwrap_or_default(),
    }
}

async fn read_form(body: Bytes, boundary: String) -> multer::Result<(Value, Option<Upload>)> {
    let mut form = multer::Multipart::new(futures_util::stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let (mut fields, mut upload) = (Map::new(), None);
    while let Some(part) = form.next_field().await? {
        let (field, name) = (part.name().unwrap_or_default().to_owned(), part.file_name().map(str::to_owned));
        let content = part.bytes().await?.to_vec();
        match name {
            Some(name) => upload = Some(Upload { field, name, content }),
            None => drop(fields.insert(field, serde_json::from_slice(&content).unwrap_or_default())),
        }
    }
    Ok((fields.into(), upload))
}
