//! Which hosts are this machine.

use std::net::IpAddr;

/// Whether traffic to this host name or address is sure to stay on this machine, and so needs no encryption.
///
/// A name under `.localhost` is not, because some resolvers ask the network for it.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

/// Whether a link leads to the machine that opens it, and so is of no use on another.
pub(crate) fn is_local_link(url: &url::Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    is_loopback(host) || host.ends_with(".localhost") || ["0.0.0.0", "[::]"].contains(&host)
}
