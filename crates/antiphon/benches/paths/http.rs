//! HTTP on loopback, with as little work in the client as can be.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};

pub(crate) const TOKEN: &str = "bench-owner-token-0123456789abcdef";
const PATIENCE: Duration = Duration::from_secs(60);

/// Fails the case rather than hang it.
pub(crate) async fn patiently<T>(what: &str, work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| panic!("waited {PATIENCE:?} for {what}"))
}

/// Serves these routes on this port, or a free one for 0, until the case ends. Gives their URL.
pub(crate) async fn host(routes: Router, port: u16) -> String {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener.tap_io(|socket| socket.set_nodelay(true).unwrap()), routes).into_future());
    url
}

/// One connection, as the owner. Any refusal fails the case.
pub(crate) struct Connection {
    address: SocketAddr,
    host: String,
    sender: SendRequest<Full<Bytes>>,
}

impl Connection {
    pub(crate) async fn open(address: SocketAddr) -> std::io::Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(socket)).await.map_err(std::io::Error::other)?;
        tokio::spawn(connection);
        Ok(Self { address, host: address.to_string(), sender })
    }

    async fn request(&mut self, method: &str, path: &str, kind: &str, body: Bytes) -> Incoming {
        // A server closes a connection that has been idle for long.
        if self.sender.ready().await.is_err() {
            *self = Self::open(self.address).await.unwrap();
        }
        let request = (Request::builder().method(method).uri(path))
            .header("host", &self.host)
            .header("authorization", format!("Bearer {TOKEN}"))
            .header("content-type", kind);
        let response = patiently(path, self.sender.send_request(request.body(Full::new(body)).unwrap())).await;
        let (head, body) = response.unwrap_or_else(|error| panic!("{method} {path}: {error}")).into_parts();
        if !head.status.is_success() {
            panic!("{method} {path}: {} {:?}", head.status, body.collect().await.unwrap().to_bytes());
        }
        body
    }

    pub(crate) async fn bytes(&mut self, method: &str, path: &str, kind: &str, body: Bytes) -> Bytes {
        patiently(path, self.request(method, path, kind, body).await.collect()).await.unwrap().to_bytes()
    }

    pub(crate) async fn call(&mut self, method: &str, path: &str, body: &Value) -> Value {
        let reply = self.bytes(method, path, "application/json", serde_json::to_vec(body).unwrap().into()).await;
        if reply.is_empty() { Value::Null } else { serde_json::from_slice(&reply).unwrap() }
    }

    pub(crate) async fn fetch(&mut self, path: &str) -> Bytes {
        self.bytes("GET", path, "application/json", Bytes::new()).await
    }

    pub(crate) async fn get(&mut self, path: &str) -> Value {
        serde_json::from_slice(&self.fetch(path).await).unwrap()
    }

    pub(crate) async fn follow(mut self, path: &str) -> EventStream {
        let body = self.request("GET", path, "application/json", Bytes::new()).await;
        EventStream { body, unread: Vec::new(), _connection: self }
    }
}

/// Server-sent events.
pub(crate) struct EventStream {
    body: Incoming,
    unread: Vec<u8>,
    _connection: Connection,
}

impl EventStream {
    /// The next event's lines.
    pub(crate) async fn next(&mut self) -> String {
        let mut searched = 0;
        loop {
            if let Some(end) = memchr::memmem::find(&self.unread[searched..], b"\n\n") {
                let rest = self.unread.split_off(searched + end + 2);
                return String::from_utf8(std::mem::replace(&mut self.unread, rest)).unwrap();
            }
            searched = self.unread.len().saturating_sub(1);
            let frame = self.body.frame().await.expect("the stream to stay open").unwrap();
            self.unread.extend_from_slice(frame.data_ref().expect("no trailers"));
        }
    }
}
