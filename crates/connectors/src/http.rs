//! The HTTP that adapters share. Nothing here quotes an address, since one may hold a bot's token.

use std::time::Duration;

use antiphon_protocol::limits::ValueCount;
use antiphon_runtime::File;
use reqwest::multipart::Part;
use reqwest::{Client, Response};
use url::Url;

use crate::Fault;

/// How long a file may take, in either direction.
pub const FILE_TIMEOUT: Duration = Duration::from_secs(120);

/// A client for the API at `url`. It follows no redirect, so a token goes nowhere else.
pub fn client(url: &Url) -> Result<Client, Fault> {
    antiphon_http::client_for(url).map_err(Fault::Unavailable)
}

/// A failed request as a fault.
pub fn unavailable(error: reqwest::Error) -> Fault {
    Fault::Unavailable(antiphon_http::root_cause(&error))
}

/// A file as part of a form.
pub fn file_part(File { info, bytes }: &File) -> Result<Part, Fault> {
    let part = Part::bytes(bytes.clone()).file_name(info.name.clone());
    part.mime_str(&info.mime_type).map_err(|_| Fault::Refused("its type is not a media type".to_owned()))
}

/// A response's body, unless it passes `max_bytes`.
pub async fn body(response: Response, max_bytes: usize) -> Result<Vec<u8>, Fault> {
    let bytes = antiphon_http::body(response, max_bytes).await.map_err(unavailable)?;
    bytes.ok_or_else(|| Fault::Refused(format!("it is over the limit of {max_bytes} bytes")))
}

/// The same for JSON, which is also refused if it has too many values to parse.
pub async fn json_body(response: Response, max_bytes: usize) -> Result<Vec<u8>, Fault> {
    let (bytes, most) = (body(response, max_bytes).await?, ValueCount::FROM_A_SERVER);
    if ValueCount::of(&bytes) > most {
        return Err(Fault::Refused(format!("it has over {most} JSON values")));
    }
    Ok(bytes)
}
