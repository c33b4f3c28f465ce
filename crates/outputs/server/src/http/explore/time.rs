//! The routes of the timeline and of the charts.

use crate::explore::{SeriesDocument, TimelineDocument};
use crate::http::routes::App;
use axum::Router;
use utoipa::OpenApi;

#[derive(OpenApi)]
#[openapi(components(schemas(TimelineDocument, SeriesDocument)))]
pub struct Paths;

pub fn router() -> Router<App> {
    Router::new().route(
        "/api/v1/timeline",
        axum::routing::get(async |app: axum::extract::State<App>| {
            app.0.explore(Default::default(), |scene| scene.span).await
        }),
    )
}
