//! What each route answers.

use super::downloads::{Content, Downloads};
use super::{auth, explore};
use crate::api::{
    self, EventsDocument, FindingsDocument, Header, HistoryDocument, MapDocument, PortHistory,
};
use crate::explore::find_port;
use crate::page;
use crate::service::Service;
use crate::sync::lock;
use axum::extract::{Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use std::sync::Arc;
use std::time::Duration;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::TimeoutLayer;
use utoipa::OpenApi;

/// How long a request may wait for its response to begin.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);

pub const JSON: &str = "application/json";
const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";
const JAVASCRIPT: &str = "text/javascript";

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; \
    connect-src 'self'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";

#[derive(OpenApi)]
#[openapi(
    info(title = "fabtop", description = "The API of `fabtop serve`."),
    paths(findings, events, map, history)
)]
struct Description;

#[derive(Clone)]
pub struct App {
    pub service: Arc<Service>,
    pub downloads: Arc<Downloads>,
    /// Whoever holds this may replay stored input, so that a worker stays free for scrapes.
    pub replay_turn: Arc<tokio::sync::Mutex<()>>,
}

impl App {
    /// Makes a response on a worker, since that may take a lock or long. `None` is "not found".
    async fn respond(
        self,
        content_type: &'static str,
        make: impl FnOnce(&Service) -> Option<Content> + Send + 'static,
    ) -> Response {
        let work = move || Some(self.downloads.body(make(&self.service)?));

        match tokio::task::spawn_blocking(work).await {
            Ok(Some(body)) => ([(header::CONTENT_TYPE, content_type)], body).into_response(),
            Ok(None) => not_found().await,
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}

/// Every route. With a token, each of them requires it.
pub fn router(service: Arc<Service>, token: Option<String>) -> Router {
    let app = App {
        service,
        downloads: Arc::default(),
        replay_turn: Arc::default(),
    };

    let mut router = Router::new()
        .route("/", get(async || Html(page::served())))
        .route("/page.js", get(loader))
        .route("/page/{*path}", get(module))
        .route("/healthz", get(async || "ok\n"))
        .route("/metrics", get(metrics))
        .route("/api/v1/findings", get(findings))
        .route("/api/v1/events", get(events))
        .route("/api/v1/map", get(map))
        .route("/api/v1/history/{*port}", get(history))
        .route("/api/v1/openapi.json", get(description))
        .merge(explore::router())
        .fallback(not_found)
        .with_state(app);

    if let Some(token) = token {
        let token = Arc::<str>::from(token);
        router = router.layer(middleware::from_fn_with_state(token, auth::require_token));
    }

    let timeout = TimeoutLayer::with_status_code(StatusCode::SERVICE_UNAVAILABLE, RESPONSE_TIMEOUT);
    let set_header =
        |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));

    // Prometheus always asks for gzip, so the level decides what a scrape costs.
    let gzip = CompressionLayer::new().quality(CompressionLevel::Fastest);

    router
        .layer(timeout)
        .layer(set_header(
            header::CONTENT_SECURITY_POLICY,
            CONTENT_SECURITY_POLICY,
        ))
        .layer(set_header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(set_header(header::CACHE_CONTROL, "no-store"))
        .layer(gzip)
}

async fn loader() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, JAVASCRIPT)], page::loader())
}

async fn module(Path(path): Path<String>) -> Response {
    match page::files::modules().find(|module| module.path == path) {
        Some(module) => ([(header::CONTENT_TYPE, JAVASCRIPT)], module.text).into_response(),
        None => not_found().await,
    }
}

async fn description() -> impl IntoResponse {
    let mut description = Description::openapi();
    explore::describe(&mut description);

    Json(description)
}

async fn not_found() -> Response {
    let hint = "no such route or port; try /metrics or /api/v1/findings\n";
    (StatusCode::NOT_FOUND, hint).into_response()
}

async fn metrics(State(app): State<App>) -> Response {
    let make = |service: &Service| Some(Content::scrape(&service.scrape()));
    app.respond(METRICS, make).await
}

/// The findings and the problems that hold now.
#[utoipa::path(
    get,
    path = "/api/v1/findings",
    responses((status = OK, description = "The report.", body = FindingsDocument))
)]
async fn findings(State(app): State<App>) -> Response {
    app.respond(JSON, |service| {
        let problems = service.problems();

        let history = lock(&service.history);
        let header = Header::new(&history, problems);
        let report = &history.report.clone();
        drop(history);

        let document = FindingsDocument { header, report };
        Some(Content::document(api::to_json(&document)))
    })
    .await
}

/// What has changed since the server started, oldest first.
#[utoipa::path(
    get,
    path = "/api/v1/events",
    responses((status = OK, description = "The latest events.", body = EventsDocument))
)]
async fn events(State(app): State<App>) -> Response {
    app.respond(JSON, |service| {
        let problems = service.problems();

        let history = lock(&service.history);
        let document = EventsDocument {
            header: Header::new(&history, problems),
            events: history.events.iter().cloned().collect(),
            dropped: history.dropped_events,
        };
        drop(history);

        Some(Content::document(api::to_json(&document)))
    })
    .await
}

/// The fabric as the page draws it.
#[utoipa::path(
    get,
    path = "/api/v1/map",
    responses((status = OK, description = "The map.", body = MapDocument))
)]
async fn map(State(app): State<App>) -> Response {
    app.respond(JSON, |service| {
        let document = MapDocument::new(&lock(&service.history));
        Some(Content::document(api::to_json(&document)))
    })
    .await
}

/// The recent past of one port.
#[utoipa::path(
    get,
    path = "/api/v1/history/{port}",
    params(("port" = String, Path, description = "The port's id in the map: NODE:PORT.")),
    responses(
        (status = OK, description = "Its history.", body = HistoryDocument),
        (status = NOT_FOUND, description = "There is no such port."),
    )
)]
async fn history(State(app): State<App>, Path(id): Path<String>) -> Response {
    app.respond(JSON, move |service| {
        let problems = service.problems();

        let history = lock(&service.history);
        let port = find_port(&history.topology, &id)?;
        let document = HistoryDocument {
            header: Header::new(&history, problems),
            history: PortHistory::new(&history, port),
        };

        Some(Content::document(api::to_json(&document)))
    })
    .await
}
