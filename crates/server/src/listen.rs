//! Takes connections, and lets go of those whose client has stalled.

use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::limits::Limits;
use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;

/// Bounds a request's headers, and what is queued for a client that is not reading.
const BUFFER_BYTES: usize = 64 << 10;

/// How long the requests under way get, once the server is stopping.
const LAST_REQUESTS: Duration = Duration::from_secs(3);

/// Serves `router` until `stop` is ready.
pub async fn serve(mut listener: TcpListener, router: Router, limits: &Limits, stop: impl Future<Output = ()>) {
    let patience = limits.client_patience();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(BUFFER_BYTES)
        .max_header_size(BUFFER_BYTES);
    let room = Arc::new(Semaphore::new(limits.connections.clamp(1, Semaphore::MAX_PERMITS)));
    let open = GracefulShutdown::new();
    let accepting = async {
        while let Ok(place) = room.clone().acquire_owned().await {
            let (socket, _) = Listener::accept(&mut listener).await;
            // Replies are small and wanted at once, so they must not wait to fill a packet.
            let _ = socket.set_nodelay(true);
            let mut socket = TimeoutWriter::new(socket);
            socket.set_timeout(Some(patience));
            let service = TowerToHyperService::new(router.clone());
            let connection = open.watch(http.serve_connection(TokioIo::new(Box::pin(socket)), service));
            // Boxed, because a future that is moved into another is kept twice.
            let connection = Box::pin(connection);
            tokio::spawn(async move {
                if let Err(error) = connection.await {
                    tracing::debug!("a connection ended: {error}");
                }
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accepting => {}
        () = stop => {}
    }
    drop(listener);
    let _ = tokio::time::timeout(LAST_REQUESTS, open.shutdown()).await;
}
