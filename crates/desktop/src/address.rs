//! Where a server is, as people type it.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

/// A server that a token may be sent to: over TLS, or on this machine.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Url")]
pub(crate) struct Origin(Url);

impl TryFrom<Url> for Origin {
    type Error = &'static str;

    fn try_from(mut url: Url) -> Result<Self, Self::Error> {
        match url.scheme() {
            "https" => {}
            "http" if is_loopback(&url) => {}
            "http" => return Err("Plain http would show your token to the network. Use an https:// address."),
            _ => return Err(EXAMPLE),
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("Leave the user name and password out of the address.");
        }
        url.set_path("/");
        url.set_query(None);
        url.set_fragment(None);
        Ok(Self(url))
    }
}

const EXAMPLE: &str = "Give the server’s address, such as https://chat.example.com.";

impl Origin {
    /// Any page of the server will do, and the scheme may be left out.
    pub(crate) fn parse(typed: &str) -> Result<Self, &'static str> {
        let typed = typed.trim();
        let url = if typed.contains("://") {
            Url::parse(typed)
        } else {
            let plain = Url::parse(&format!("http://{typed}")).ok().filter(is_loopback);
            plain.map_or_else(|| Url::parse(&format!("https://{typed}")), Ok)
        };
        url.map_err(|_| EXAMPLE)?.try_into()
    }

    pub(crate) fn url(&self) -> &Url {
        &self.0
    }

    /// Whatever `target` holds, the result is on this server.
    pub(crate) fn at(&self, target: &str) -> Url {
        let (path, query) = target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
        let mut url = self.0.clone();
        url.set_path(path);
        url.set_query(query);
        url
    }

    pub(crate) fn has(&self, url: &Url) -> bool {
        url.origin() == self.0.origin()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        is_loopback(&self.0)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.origin().ascii_serialization())
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The token of a sign-in link, or the text itself if it is a bare token.
pub(crate) fn token_in(pasted: &str) -> String {
    // Read as a query, a `+` in the token would become a space.
    let fragment = pasted.split_once('#').map_or("", |(_, fragment)| fragment).trim().replace('+', "%2B");
    let token = url::form_urlencoded::parse(fragment.as_bytes()).find(|(name, _)| name == "token");
    token.map_or_else(|| pasted.trim().to_owned(), |(_, token)| token.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_people_type_it() {
        for (typed, meant) in [
            ("chat.example.com", "https://chat.example.com"),
            (" HTTPS://Chat.Example.com:443/c/assistant/1?a#token=b\n", "https://chat.example.com"),
            ("chat.example.com:8443/", "https://chat.example.com:8443"),
            ("localhost:7264", "http://localhost:7264"),
            ("http://127.0.0.2:7264", "http://127.0.0.2:7264"),
            ("[::1]:7264", "http://[::1]:7264"),
            ("192.0.2.1:7264", "https://192.0.2.1:7264"),
        ] {
            assert_eq!(Origin::parse(typed).map(|origin| origin.at("/").to_string()), Ok(format!("{meant}/")));
        }
    }

    #[test]
    fn a_token_never_goes_over_plain_http_to_another_machine() {
        for typed in ["http://chat.example.com", "http://192.0.2.1", "http://localhost.example.com"] {
            assert!(Origin::parse(typed).is_err_and(|why| why.starts_with("Plain http")), "{typed}");
            assert!(serde_json::from_value::<Origin>(typed.into()).is_err(), "{typed} in the settings");
        }
        for typed in ["", "two words", "file:///tmp", "ftp://example.com", "https://localhost@example.com"] {
            assert!(Origin::parse(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_path_cannot_leave_the_server() {
        let origin = Origin::parse("chat.example.com").unwrap();
        for path in ["//example.org", "https://example.org", "/\\example.org", "@example.org"] {
            assert!(origin.has(&origin.at(path)), "{path}");
        }
    }

    #[test]
    fn a_token_is_found_bare_or_in_its_link() {
        for pasted in ["a+b=", " a+b=\r\n", "https://chat.example.com/#token=a+b%3D\n"] {
            assert_eq!(token_in(pasted), "a+b=");
        }
    }
}
