//! The routes of the map.

use crate::explore::layout::{self, LayoutDocument};
use crate::explore::loads::{self, LoadsDocument, MapFigure, Trees};
use crate::explore::{Scene, When};
use crate::http::routes::App;
use axum::Router;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::get;
use serde::Deserialize;
use utoipa::{IntoParams, OpenApi};

#[derive(OpenApi)]
#[openapi(paths(layout_route, loads_route), components(schemas(MapFigure)))]
pub struct Paths;

pub fn router() -> Router<App> {
    Router::new()
        .route("/api/v1/layout", get(layout_route))
        .route("/api/v1/loads", get(loads_route))
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct LoadsQuery {
    /// The figure to give for each port. The default is the stall.
    figure: MapFigure,
    /// The id of the finding whose congestion tree is wanted. The default is the worst.
    finding: Option<String>,
}

/// The place of every node, cable and group on the map.
#[utoipa::path(
    get,
    path = "/api/v1/layout",
    operation_id = "layout",
    params(When),
    responses((status = 200, body = LayoutDocument))
)]
async fn layout_route(State(app): State<App>, Query(when): Query<When>) -> Response {
    let make = |scene: &Scene| Some(layout::plan(&scene.topology).document.clone());
    app.explore(when, make).await
}

/// One figure for every port of the layout, and the places of the findings.
#[utoipa::path(
    get,
    path = "/api/v1/loads",
    operation_id = "loads",
    params(When, LoadsQuery),
    responses((status = 200, body = LoadsDocument))
)]
async fn loads_route(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(query): Query<LoadsQuery>,
) -> Response {
    let make = move |scene: &Scene| {
        let trees = query.finding.as_deref().map_or(Trees::Worst, Trees::Of);
        Some(loads::loads(scene, query.figure, trees))
    };
    app.explore(when, make).await
}
