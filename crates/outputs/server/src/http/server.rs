//! Accepting connections, and the limits on each.

use super::connections::{Connections, LastActive};
use super::routes;
use super::tls::Tls;
use crate::service::Service;
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

const MAX_HEAD_BYTES: usize = 16 << 10;

/// How long a client may take over the handshake of TLS, and over the head of a request.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);

/// After this a connection ends with its current response, for which it has as long again.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(60);

/// How many responses are made at once.
const WORKERS: usize = 2;

/// The pause after a failure to accept, which is most likely for lack of file descriptors.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// Where to serve, and to whom.
pub struct Server {
    /// The socket, which is already bound.
    pub listener: std::net::TcpListener,
    /// The token that clients must give, if any.
    pub token: Option<String>,
    /// The certificate with which to serve HTTPS, if any.
    pub tls: Option<Tls>,
}

impl Server {
    /// Serves on a thread of its own, until the process ends.
    pub fn start(self, service: Arc<Service>) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(WORKERS)
            .build()?;

        self.listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { TcpListener::from_std(self.listener) })?;
        let router = routes::router(service, self.token);

        let thread = std::thread::Builder::new().name("http".into());
        thread.spawn(move || runtime.block_on(keep_accepting(listener, router, self.tls)))?;

        Ok(())
    }
}

async fn keep_accepting(listener: TcpListener, router: Router, tls: Option<Tls>) {
    let mut connections = Connections::default();

    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::info!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_BACKOFF).await;
                continue;
            }
        };

        let last_active = LastActive::now();
        let connection = Connection {
            router: router.clone(),
            last_active: last_active.clone(),
        };

        let task = tokio::spawn(connection.serve(stream, tls.clone()));
        connections.add(task.abort_handle(), last_active);
    }
}

struct Connection {
    router: Router,
    last_active: LastActive,
}

impl Connection {
    async fn serve(self, stream: TcpStream, tls: Option<Tls>) {
        // Without this the end of a response can wait 40 ms for an acknowledgement.
        let _ = stream.set_nodelay(true);

        let Some(tls) = tls else {
            return self.serve_http(stream).await;
        };

        match timeout(HEAD_TIMEOUT, tls.acceptor.accept(stream)).await {
            Ok(Ok(stream)) => self.serve_http(stream).await,
            Ok(Err(error)) => tracing::debug!(%error, "a TLS handshake failed"),
            Err(_) => tracing::debug!("a TLS handshake took too long"),
        }
    }

    /// This drives hyper itself, since `axum::serve` sets no limit on heads or on time.
    async fn serve_http(self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let router = TowerToHyperService::new(self.router);
        let service = service_fn(|request| {
            self.last_active.touch();
            router.call(request)
        });

        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = pin!(connection);

        let mut outcome = timeout(CONNECTION_LIFETIME, connection.as_mut()).await;
        if outcome.is_err() {
            connection.as_mut().graceful_shutdown();
            outcome = timeout(CONNECTION_LIFETIME, connection).await;
        }

        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::debug!(%error, "a connection ended early"),
            Err(_) => tracing::info!("closed a connection whose response took too long"),
        }
    }
}
