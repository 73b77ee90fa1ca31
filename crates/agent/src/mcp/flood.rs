//! Keeps a server that sends too much from filling the memory.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use antiphon_protocol::limits::ValueCount;
use rmcp::RoleClient;
use rmcp::model::JsonRpcMessage;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::time::{Instant, sleep, sleep_until};

/// A server that sends more than `BURST` messages in `BURST_TIME` is made to wait.
const BURST: u32 = 200;
const BURST_TIME: Duration = Duration::from_millis(100);
/// So is one that has not read this many replies to its own requests.
const UNREAD_REPLIES: usize = 8;

/// A transport that is read no faster than a working server needs, so that a flood costs little.
pub(super) struct Paced<T> {
    inner: T,
    burst_ends: Instant,
    received: u32,
    /// Each reply holds a clone until it is sent.
    unsent: Arc<()>,
}

impl<T> Paced<T> {
    pub(super) fn new(inner: T) -> Self {
        Self { inner, burst_ends: Instant::now(), received: 0, unsent: Arc::default() }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Paced<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let held = matches!(item, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)).then(|| self.unsent.clone());
        let sending = self.inner.send(item);
        async move {
            let _held = held;
            sending.await
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        if self.received >= BURST {
            sleep_until(self.burst_ends).await;
        }
        while Arc::strong_count(&self.unsent) > UNREAD_REPLIES {
            sleep(BURST_TIME / 10).await;
        }
        let message = self.inner.receive().await;
        if self.burst_ends <= Instant::now() {
            (self.burst_ends, self.received) = (Instant::now() + BURST_TIME, 0);
        }
        self.received += 1;
        message
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}

/// A child's output, which breaks off at a line with too many JSON values, before that is parsed.
pub(super) struct Counted<R> {
    inner: R,
    line: ValueCount,
    broke_off: Arc<AtomicBool>,
}

impl<R> Counted<R> {
    pub(super) fn new(inner: R, broke_off: Arc<AtomicBool>) -> Self {
        broke_off.store(false, Ordering::SeqCst);
        Self { inner, line: ValueCount::unlimited(), broke_off }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Counted<R> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.inner).poll_read(cx, buffer))?;
        for piece in buffer.filled()[before..].split_inclusive(|byte| *byte == b'\n') {
            if !self.line.add(piece).is_ok_and(|count| count <= ValueCount::FROM_A_SERVER) {
                self.broke_off.store(true, Ordering::SeqCst);
                buffer.set_filled(before);
                return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
            }
            if piece.ends_with(b"\n") {
                self.line = ValueCount::unlimited();
            }
        }
        Poll::Ready(Ok(()))
    }
}
