//! The routes of the overview, of findings, of events and of fabtop's own health.

use crate::explore::changes::{self, Changes, EventFilter};
use crate::explore::finding::{self, FindingDocument};
use crate::explore::overview::{self, Overview};
use crate::explore::{Paging, Scene, Status, When};
use crate::http::routes::App;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use utoipa::{IntoParams, OpenApi};

#[derive(OpenApi)]
#[openapi(paths(get_status, get_overview, get_finding, get_changes))]
pub struct Paths;

pub fn router() -> Router<App> {
    Router::new()
        .route("/api/v1/status", get(get_status))
        .route("/api/v1/overview", get(get_overview))
        .route("/api/v1/finding", get(get_finding))
        .route("/api/v1/changes", get(get_changes))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FindingId {
    /// The finding's id.
    id: String,
}

/// The input, and the health of the sources, the checks, the recording and the senders.
#[utoipa::path(
    get,
    path = "/api/v1/status",
    responses((status = OK, description = "How fabtop is doing now.", body = Status))
)]
async fn get_status(State(app): State<App>) -> Result<Json<Status>, StatusCode> {
    let work = move || Json(Status::of_service(&app.service));

    let status = tokio::task::spawn_blocking(work).await;
    status.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// The verdict, a page of the findings, and the latest events.
#[utoipa::path(
    get,
    path = "/api/v1/overview",
    params(When, Paging),
    responses((status = OK, description = "The overview.", body = Overview))
)]
async fn get_overview(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(paging): Query<Paging>,
) -> Response {
    let make = move |scene: &Scene| Some(overview::overview(scene, paging));
    app.explore(when, make).await
}

/// One finding, with a page of each of its lists.
#[utoipa::path(
    get,
    path = "/api/v1/finding",
    params(FindingId, When, Paging),
    responses(
        (status = OK, description = "The finding.", body = FindingDocument),
        (status = NOT_FOUND, description = "No such finding is known at that time."),
    )
)]
async fn get_finding(
    State(app): State<App>,
    Query(FindingId { id }): Query<FindingId>,
    Query(when): Query<When>,
    Query(paging): Query<Paging>,
) -> Response {
    let make = move |scene: &Scene| finding::finding(scene, &id, paging);
    app.explore(when, make).await
}

/// A page of the events, newest first.
#[utoipa::path(
    get,
    path = "/api/v1/changes",
    params(EventFilter, When, Paging),
    responses((status = OK, description = "The events.", body = Changes))
)]
async fn get_changes(
    State(app): State<App>,
    Query(filter): Query<EventFilter>,
    Query(when): Query<When>,
    Query(paging): Query<Paging>,
) -> Response {
    let make = move |scene: &Scene| Some(changes::changes(scene, when.from, &filter, paging));
    app.explore(when, make).await
}
