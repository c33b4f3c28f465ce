//! The routes of ranks and other processes.

use crate::explore::ranks::{RankRow, RankSeries};
use crate::explore::things::Things;
use crate::explore::{Paged, Paging, Scene, When};
use crate::http::routes::App;
use axum::Router;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::get;
use serde::Deserialize;
use utoipa::{IntoParams, OpenApi};

#[derive(OpenApi)]
#[openapi(paths(ranks, rank, rank_series))]
pub struct Paths;

pub fn router() -> Router<App> {
    Router::new()
        .route("/api/v1/ranks", get(ranks))
        .route("/api/v1/rank", get(rank))
        .route("/api/v1/rank-series", get(rank_series))
}

#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Named {
    /// The `id` that `/api/v1/ranks` gives a process.
    id: String,
}

/// Every process that has counters, by job and then by rank.
#[utoipa::path(
    get,
    path = "/api/v1/ranks",
    params(When, Paging),
    responses((status = 200, body = Paged<RankRow>))
)]
async fn ranks(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(paging): Query<Paging>,
) -> Response {
    let make = move |scene: &Scene| {
        let things = Things::of(scene);
        Some(paging.page(&scene.ranks, |rank| things.rank_row(rank)))
    };
    app.explore(when, make).await
}

/// One process.
#[utoipa::path(
    get,
    path = "/api/v1/rank",
    params(When, Named),
    responses((status = 200, body = RankRow), (status = 404))
)]
async fn rank(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(named): Query<Named>,
) -> Response {
    let make = move |scene: &Scene| Things::of(scene).rank(&named.id);
    app.explore(when, make).await
}

/// What one process did over time.
#[utoipa::path(
    get,
    path = "/api/v1/rank-series",
    params(When, Named),
    responses((status = 200, body = RankSeries))
)]
async fn rank_series(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(named): Query<Named>,
) -> Response {
    app.answer(when, move |visit| visit.rank_series(&named.id, when), Some)
        .await
}
