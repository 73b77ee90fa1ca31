//! Servers for the app to use: the real one, and one whose page misbehaves.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::desktop::{Desktop, Running};

pub(crate) const OWNER_TOKEN: &str = "the-owner-token-of-this-test";

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A real server, on a data folder that is not the app's.
pub(crate) fn serve(desktop: &Desktop, port: u16) -> Running {
    let mut command = desktop.command("antiphon");
    command.args(["serve", "--port", &port.to_string(), "--data"]).arg(desktop.home.join("remote"));
    Running::until_it_prints(command.env("ANTIPHON_OWNER_TOKEN", OWNER_TOKEN)).0
}

/// Calls its API as the owner.
pub(crate) fn call(port: u16, method: &str, path: &str, body: Value) -> Value {
    let (mut stream, body) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), body.to_string());
    let headers = format!("Host: localhost\r\nAuthorization: Bearer {OWNER_TOKEN}\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{method} /api{path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    assert!(response[9..].starts_with('2'), "{method} {path}: {response}");
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
}

/// An MCP server that wants OAuth, and its address.
pub(crate) fn serve_mcp() -> (Running, String) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/tests/mcp/server.mjs");
    Running::until_it_prints(Command::new("node").args([script, "older", "http", "oauth"]).stdin(Stdio::piped()))
}

/// Where a browser would be sent next.
pub(crate) fn redirect_of(url: &str) -> String {
    let (host, target) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut stream = TcpStream::connect(host).unwrap();
    stream.write_all(format!("GET /{target} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes()).unwrap();
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    lines.find(|line| line.to_lowercase().starts_with("location: ")).unwrap()["location: ".len()..].to_owned()
}

/// Signs anyone in, and gives this page for every other path.
pub(crate) fn serve_page(page: String) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let page = page.clone();
            std::thread::spawn(move || answer(&stream, &page));
        }
    });
    port
}

fn answer(mut stream: &TcpStream, page: &str) -> std::io::Result<u64> {
    let head: Vec<_> = BufReader::new(stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let (header, body) = match head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default() {
        "/api/session" => ("Set-Cookie: antiphon-mock=session", "{}"),
        "/api/live" => ("Content-Type: text/event-stream", "data: {\"kind\":\"sync\"}\n\n"),
        path if path.starts_with("/api/") => ("Content-Type: application/json", "{}"),
        _ => ("Content-Type: text/html", page),
    };
    stream.write_all(format!("HTTP/1.1 200 OK\r\nConnection: close\r\n{header}\r\n\r\n{body}").as_bytes())?;
    if !header.ends_with("event-stream") {
        stream.shutdown(std::net::Shutdown::Write)?;
    }
    std::io::copy(&mut stream, &mut std::io::sink())
}
