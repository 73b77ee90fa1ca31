//! A loopback TCP proxy whose connections can be cut, stalled, or made to lose a reply.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinHandle, JoinSet};

/// What a client of PostgreSQL sends to hear notifications.
const LISTEN: &str = "listen ";

/// The proxy. It stops, and closes every connection, when it is dropped.
pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
    accepting: JoinHandle<()>,
}

struct Shared {
    target: watch::Sender<Option<SocketAddr>>,
    stalled: watch::Sender<bool>,
    /// The text that marks a reply to lose, and how many more to lose.
    losing: watch::Sender<(&'static str, usize)>,
    /// Each connection, and whether it has sent `LISTEN`.
    open: Mutex<Vec<(AbortHandle, Arc<AtomicBool>)>>,
}

impl Proxy {
    /// Starts on a free port.
    pub async fn start(target: Option<SocketAddr>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let shared = Arc::new(Shared {
            target: watch::Sender::new(target),
            stalled: watch::Sender::new(false),
            losing: watch::Sender::new(("", 0)),
            open: Mutex::default(),
        });
        let address = listener.local_addr().expect("an address");
        Self { address, accepting: tokio::spawn(shared.clone().accept(listener)), shared }
    }

    /// Where clients connect.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Sends new connections there. With `None` they wait.
    pub fn point_at(&self, target: Option<SocketAddr>) {
        self.shared.target.send_replace(target);
    }

    /// Closes every connection.
    pub fn cut(&self) {
        self.shared.open.lock().drain(..).for_each(|(connection, _)| connection.abort());
    }

    /// Closes the connections that listen for PostgreSQL's notifications, and says whether there were any.
    pub fn cut_listeners(&self) -> bool {
        let mut open = self.shared.open.lock();
        let listeners = open.extract_if(.., |(it, listens)| listens.load(Ordering::SeqCst) && !it.is_finished());
        listeners.map(|(connection, _)| connection.abort()).count() > 0
    }

    /// Whether bytes are held back in both directions, as by a network that has gone silent.
    pub fn stall(&self, stalled: bool) {
        self.shared.stalled.send_replace(stalled);
    }

    /// Closes a connection in place of passing on a reply that holds `marker`, and returns after `count` of them.
    /// The server has then done the work, and the client cannot know it.
    pub async fn lose_replies(&self, marker: &'static str, count: usize) {
        self.shared.losing.send_replace((marker, count));
        let _ = self.shared.losing.subscribe().wait_for(|(_, left)| *left == 0).await;
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl Shared {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        while let Ok((client, _)) = listener.accept().await {
            while connections.try_join_next().is_some() {}
            let listens = Arc::new(AtomicBool::new(false));
            let connection = connections.spawn(self.clone().carry(client, listens.clone()));
            let mut open = self.open.lock();
            open.retain(|(connection, _)| !connection.is_finished());
            open.push((connection, listens));
        }
    }

    async fn carry(self: Arc<Self>, mut client: TcpStream, listens: Arc<AtomicBool>) -> io::Result<()> {
        let target = *self.target.subscribe().wait_for(Option::is_some).await.map_err(io::Error::other)?;
        let mut server = TcpStream::connect(target.as_slice()).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        let note_listening = |request: &[u8]| {
            listens.fetch_or(holds(request, LISTEN), Ordering::SeqCst);
            false
        };
        let is_lost = |reply: &[u8]| {
            self.losing.send_if_modified(|(marker, left)| {
                let lost = *left > 0 && holds(reply, marker);
                *left -= usize::from(lost);
                lost
            })
        };
        tokio::select! {
            ended = self.pass(from_client, to_server, note_listening) => ended,
            ended = self.pass(from_server, to_client, is_lost) => ended,
        }
    }

    async fn pass(
        &self,
        mut from: ReadHalf<'_>,
        mut to: WriteHalf<'_>,
        ends: impl Fn(&[u8]) -> bool,
    ) -> io::Result<()> {
        let (mut buffer, mut stalled) = (vec![0; 1 << 16], self.stalled.subscribe());
        loop {
            let read = from.read(&mut buffer).await;
            let _ = stalled.wait_for(|stalled| !stalled).await;
            let bytes = &buffer[..read?];
            if bytes.is_empty() || ends(bytes) {
                return Ok(());
            }
            to.write_all(bytes).await?;
        }
    }
}

fn holds(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}
