//! `/metrics` and `/healthz`. No request changes anything, or waits for the manager's work.

use crate::metrics;
use crate::status::SharedStatus;
use anyhow::{Context, Result};
use hyper::header::{ALLOW, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use std::collections::VecDeque;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

/// Past this many the oldest is closed, so that idle clients cannot keep a scrape out.
const MAX_CONNECTIONS: usize = 64;

const MAX_HEAD_BYTES: usize = 16 << 10;
const CONNECTION_LIFETIME: Duration = Duration::from_secs(10);

/// The pause after a failure to accept, which is most likely for lack of file descriptors.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

const PLAIN_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Takes the address, which is done before the subnet is touched.
pub fn bind(address: &str) -> Result<std::net::TcpListener> {
    std::net::TcpListener::bind(address).with_context(|| {
        format!("cannot listen on {address}; give --listen a free address, as in 127.0.0.1:9684")
    })
}

/// Serves on a thread of its own, until the process ends.
pub fn serve(listener: std::net::TcpListener, status: SharedStatus) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;

    tracing::info!("serving http://{}/metrics", listener.local_addr()?);
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;

    let thread = std::thread::Builder::new().name("http".into());
    thread.spawn(move || runtime.block_on(keep_accepting(listener, status)))?;
    Ok(())
}

async fn keep_accepting(listener: TcpListener, status: SharedStatus) {
    let mut open: VecDeque<JoinHandle<()>> = VecDeque::new();

    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_BACKOFF).await;
            continue;
        };

        open.retain(|connection| !connection.is_finished());
        if open.len() >= MAX_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
        }

        open.push_back(tokio::spawn(answer_once(stream, status.clone())));
    }
}

async fn answer_once(stream: TcpStream, status: SharedStatus) {
    let service = service_fn(|request| {
        let (code, body) = answer(request.method(), request.uri().path(), &status);

        let response = Response::builder()
            .status(code)
            .header(ALLOW, "GET, HEAD")
            .header(CONTENT_TYPE, PLAIN_TEXT)
            .header(X_CONTENT_TYPE_OPTIONS, "nosniff");
        std::future::ready(response.body(body))
    });

    let connection = http1::Builder::new()
        .keep_alive(false)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service);

    if let Ok(Err(error)) = tokio::time::timeout(CONNECTION_LIFETIME, connection).await {
        tracing::debug!(%error, "a connection ended early");
    }
}

fn answer(method: &Method, path: &str, status: &SharedStatus) -> (StatusCode, String) {
    if method != Method::GET && method != Method::HEAD {
        return (StatusCode::METHOD_NOT_ALLOWED, "Use GET.\n".to_owned());
    }

    let status = status.snapshot();
    match path {
        "/metrics" => (StatusCode::OK, metrics::render(&status)),
        "/healthz" if status.healthy => (StatusCode::OK, format!("{status}\n")),
        "/healthz" => (StatusCode::SERVICE_UNAVAILABLE, format!("{status}\n")),
        _ => (
            StatusCode::NOT_FOUND,
            "There are only /metrics and /healthz.\n".to_owned(),
        ),
    }
}
