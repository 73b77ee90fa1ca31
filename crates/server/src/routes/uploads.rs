//! Files in and out. A file is served so that no browser runs it as a page.

use antiphon_protocol::answer::FileRef;
use antiphon_runtime::File;
use axum::Json;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::App;
use crate::auth::Caller;
use crate::error::ApiResult;
use crate::extract::{Path, Query, read_body};
use crate::openapi::gives_file;
use crate::routing::{ApiRouter, get_with, post_with};

/// Pictures that cannot hold a script. Everything else is a download.
const SHOWN_INLINE: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "image/avif"];
const FILE_POLICY: &str = "sandbox; default-src 'none'; frame-ancestors 'none'";
const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub(super) fn routes() -> ApiRouter {
    ApiRouter::new()
        .api_route(
            "/api/uploads",
            post_with(upload, |op| op.id("upload").summary("Store the request's body as a file").input::<Bytes>()),
        )
        .api_route(
            "/api/uploads/{id}",
            get_with(download, |op| op.id("download").summary("Fetch a file").with(gives_file)),
        )
}

#[derive(Deserialize, JsonSchema)]
struct Naming {
    /// The file's name.
    #[serde(default)]
    name: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct UploadPath {
    /// The upload's id.
    pub(super) id: String,
}

async fn upload(
    State(app): State<App>,
    caller: Caller,
    Query(Naming { name }): Query<Naming>,
    headers: HeaderMap,
    request: Request,
) -> ApiResult<Json<FileRef>> {
    let bytes = read_body(&app, request, app.runtime.limits().upload_bytes, "limits.upload_bytes").await?;
    let claimed = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    Ok(Json(app.runtime.upload(&caller, &name, claimed, bytes).await?))
}

/// A file that counts against its reader until the last of it has been sent.
struct Download {
    bytes: Vec<u8>,
    _caller: Caller,
}

impl AsRef<[u8]> for Download {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

async fn download(State(app): State<App>, caller: Caller, Path(path): Path<UploadPath>) -> ApiResult<Response> {
    let File { info, bytes } = app.runtime.file(&caller, &path.id).await?;
    caller.seat.hold(bytes.len())?;
    Ok(serve_file(&info, Bytes::from_owner(Download { bytes, _caller: caller })))
}

pub(super) fn serve_file(info: &FileRef, bytes: Bytes) -> Response {
    let how = if SHOWN_INLINE.contains(&info.mime_type.as_str()) { "inline" } else { "attachment" };
    let disposition = format!("{how}; filename*=UTF-8''{}", utf8_percent_encode(&info.name, ESCAPED_IN_NAMES));
    let headers = [
        (header::CONTENT_TYPE, info.mime_type.as_str()),
        (header::CONTENT_DISPOSITION, &disposition),
        (header::CONTENT_SECURITY_POLICY, FILE_POLICY),
        // Otherwise an uploaded script could be loaded by a `<script>` on another port of this host.
        (header::HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    (headers, bytes).into_response()
}
