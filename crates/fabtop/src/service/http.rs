//! The HTTP server. No route changes anything.

use super::Service;
use crate::monitor::lock;
use crate::output::{Document, SCHEMA_VERSION};
use anyhow::{Context, Result};
use base64::Engine;
use bytes::{Buf, Bytes, buf::Chain};
use fabtop_server::page;
use http_body_util::Full;
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::{TokioIo, TokioTimer};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::{TlsAcceptor, rustls};

const MOST_CONNECTIONS: usize = 128;
const MOST_HEADER_BYTES: usize = 16 << 10;
const HEADER_TIME: Duration = Duration::from_secs(10);
/// After this a connection ends with its current response, for which it has as long again.
const CONNECTION_TIME: Duration = Duration::from_secs(60);
/// Responses that are being made at once.
const WORKERS: usize = 2;
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

type Reply = Response<Full<Chain<Bytes, Bytes>>>;

pub fn tls(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(certificate)
        .and_then(Iterator::collect)
        .with_context(|| {
            format!(
                "cannot read PEM certificates from {}",
                certificate.display()
            )
        })?;
    let key = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("cannot read a PEM key from {}", key.display()))?;
    let config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    )
    .with_safe_default_protocol_versions()?
    .with_no_client_auth()
    .with_single_cert(chain, key)
    .context("--tls-cert and --tls-key do not make a pair")?;
    Ok(Arc::new(config).into())
}

fn reply(status: StatusCode, kind: &'static str, first: impl Into<Bytes>, second: Bytes) -> Reply {
    let mut reply = Response::new(Full::new(first.into().chain(second)));
    *reply.status_mut() = status;
    let challenge = (status == StatusCode::UNAUTHORIZED)
        .then_some((header::WWW_AUTHENTICATE, "Basic realm=\"fabtop\""));
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    reply.headers_mut().extend(
        headers
            .into_iter()
            .chain(challenge)
            .map(|(name, value)| (name, header::HeaderValue::from_static(value))),
    );
    reply
}

fn route(service: &Service, path: &str) -> Reply {
    let found = |kind, body: String| reply(StatusCode::OK, kind, body, Bytes::new());
    let document = |body: &dyn Fn(&fabtop_engine::RecentHistory) -> Option<serde_json::Value>| {
        let board = lock(&service.board);
        serde_json::to_string(&Document {
            schema_version: SCHEMA_VERSION,
            simulated: board.topology.simulated,
            input: &board.title,
            body: body(&board)?,
            problems: &[],
        })
        .ok()
        .map(|text| found(JSON, text))
    };
    let answer = match path {
        "/" => Some(found("text/html; charset=utf-8", page::served())),
        "/page.js" => Some(found("text/javascript", page::SCRIPT.into())),
        "/healthz" => Some(found(TEXT, "ok\n".into())),
        "/metrics" => Some(service.metrics()).map(|(counters, rest)| {
            reply(
                StatusCode::OK,
                "text/plain; version=0.0.4; charset=utf-8",
                counters,
                rest,
            )
        }),
        "/api/v1/findings" => document(&|board| serde_json::to_value(&board.report).ok()),
        "/api/v1/map" => Some(found(JSON, page::map(&lock(&service.board)))),
        _ => path
            .strip_prefix("/api/v1/history/")
            .and_then(|port| port.rsplit_once(':'))
            .and_then(|(node, number)| {
                document(&|board| {
                    Some(page::history(
                        board,
                        board.topology.find_port(&fabtop_model::PortRef {
                            node: node.to_owned().into(),
                            port: fabtop_model::PortKey::parse(number),
                        })?,
                    ))
                })
            }),
    };
    answer.unwrap_or_else(|| {
        reply(
            StatusCode::NOT_FOUND,
            TEXT,
            "no such route or port; try /metrics or /api/v1/findings\n",
            Bytes::new(),
        )
    })
}

/// A bearer token, or for browsers the same as any user's password. The time taken does not tell how much was right.
fn is_authorized<B>(request: &Request<B>, token: &str) -> bool {
    let offered = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok())
        .and_then(|value| match value.split_once(' ')? {
            ("Basic", pair) => Some(
                String::from_utf8(
                    base64::engine::general_purpose::STANDARD
                        .decode(pair)
                        .ok()?,
                )
                .ok()?
                .split_once(':')?
                .1
                .to_owned(),
            ),
            (scheme, token) => scheme.eq_ignore_ascii_case("Bearer").then(|| token.into()),
        });
    offered.is_some_and(|offered| {
        offered.len() == token.len()
            && offered
                .bytes()
                .zip(token.bytes())
                .fold(0, |differs, (a, b)| std::hint::black_box(differs | a ^ b))
                == 0
    })
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    service: Arc<Service>,
    token: Option<Arc<str>>,
) {
    let answer = hyper::service::service_fn(|request: Request<hyper::body::Incoming>| {
        let refusal = match *request.method() {
            _ if token
                .as_ref()
                .is_some_and(|token| !is_authorized(&request, token)) =>
            {
                Some(StatusCode::UNAUTHORIZED)
            }
            Method::GET | Method::HEAD => None,
            _ => Some(StatusCode::METHOD_NOT_ALLOWED),
        };
        let (service, path) = (service.clone(), request.uri().path().to_owned());
        async move {
            match refusal {
                Some(status) => Ok(reply(status, TEXT, format!("{status}\n"), Bytes::new())),
                None => tokio::task::spawn_blocking(move || route(&service, &path)).await,
            }
        }
    });
    let mut builder = hyper::server::conn::http1::Builder::new();
    let mut connection = std::pin::pin!(
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIME)
            .max_buf_size(MOST_HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), answer)
    );
    if tokio::time::timeout(CONNECTION_TIME, connection.as_mut())
        .await
        .is_err()
    {
        connection.as_mut().graceful_shutdown();
        let _ = tokio::time::timeout(CONNECTION_TIME, connection).await;
    }
}

/// Serves on a thread of its own, until the process ends.
pub fn start(
    listener: std::net::TcpListener,
    service: Arc<Service>,
    token: Option<Arc<str>>,
    tls: Option<TlsAcceptor>,
) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(WORKERS)
        .build()?;
    listener.set_nonblocking(true)?;
    let (listener, places) = (
        runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?,
        Arc::new(tokio::sync::Semaphore::new(MOST_CONNECTIONS)),
    );
    let accept = async move {
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (service, token, tls, _) = (
                service.clone(),
                token.clone(),
                tls.clone(),
                stream.set_nodelay(true),
            );
            tokio::spawn(async move {
                match tls {
                    None => converse(stream, service, token).await,
                    Some(tls) => {
                        if let Ok(Ok(stream)) =
                            tokio::time::timeout(HEADER_TIME, tls.accept(stream)).await
                        {
                            converse(stream, service, token).await;
                        }
                    }
                }
                drop(place);
            });
        }
    };
    std::thread::Builder::new()
        .spawn(move || runtime.block_on(accept))
        .map(drop)
}
