//! The routes of the timeline and of the charts.

use super::refuse;
use crate::explore::{MAX_SERIES_PORTS, SeriesDocument, TimelineDocument, When, parse_port_list};
use crate::http::routes::App;
use axum::Router;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::get;
use serde::Deserialize;
use utoipa::{IntoParams, OpenApi};

#[derive(OpenApi)]
#[openapi(paths(timeline, series))]
pub struct Paths;

pub fn router() -> Router<App> {
    Router::new()
        .route("/api/v1/timeline", get(timeline))
        .route("/api/v1/series", get(series))
}

/// The whole fabric over time, with its findings and events.
#[utoipa::path(
    get,
    path = "/api/v1/timeline",
    params(When),
    responses(
        (status = OK, description = "The timeline.", body = TimelineDocument),
        (status = BAD_REQUEST, description = "The times are not valid."),
    )
)]
async fn timeline(State(app): State<App>, Query(when): Query<When>) -> Response {
    app.answer(when, move |visit| visit.timeline(when), Some)
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Ports {
    /// Up to 16 ids with commas between them. Within an id, `%` is `%25` and a comma is `%2C`.
    #[serde(default)]
    ports: String,
}

/// What some ports and all applications did over time.
#[utoipa::path(
    get,
    path = "/api/v1/series",
    params(Ports, When),
    responses(
        (status = OK, description = "Their figures.", body = SeriesDocument),
        (status = BAD_REQUEST, description = "The times are not valid, or the ports too many."),
    )
)]
async fn series(
    State(app): State<App>,
    Query(list): Query<Ports>,
    Query(when): Query<When>,
) -> Response {
    let ids = parse_port_list(&list.ports);
    if ids.len() > MAX_SERIES_PORTS {
        return refuse(format!(
            "Ask for at most {MAX_SERIES_PORTS} ports at a time."
        ));
    }

    app.answer(when, move |visit| visit.series(&ids, when), Some)
        .await
}
