//! The routes with which the page explores a fabric. Each answers from a [`Scene`].

mod findings;
mod time;

use super::downloads::Content;
use super::routes::{App, JSON};
use crate::api;
use crate::explore::{Scene, When};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::OpenApi;
use utoipa::openapi::OpenApi as Description;

/// Every route of this folder.
pub fn router() -> Router<App> {
    let mut router = Router::new();

    // Time.
    router = router.merge(time::router());

    // The overview, findings and events.
    router = router.merge(findings::router());

    // The map.

    // Hosts, switches, cables and probes.

    router
}

/// Adds those routes to the API's description.
pub fn describe(description: &mut Description) {
    // Time.
    description.merge(time::Paths::openapi());

    // The overview, findings and events.
    description.merge(findings::Paths::openapi());

    // The map.

    // Hosts, switches, cables and probes.
}

impl App {
    /// Answers with a document of the scene at `when`. `None` is "not found".
    pub async fn explore<D: Serialize>(
        self,
        when: When,
        make: impl FnOnce(&Scene) -> Option<D> + Send + 'static,
    ) -> Response {
        if let Err(refusal) = when.check() {
            return (StatusCode::BAD_REQUEST, format!("{refusal}\n")).into_response();
        }

        let work = move || {
            let scene = self.service.scene();
            let document = Content::document(api::to_json(&make(&scene)?));
            Some(self.downloads.body(document))
        };

        match tokio::task::spawn_blocking(work).await {
            Ok(Some(body)) => ([(header::CONTENT_TYPE, JSON)], body).into_response(),
            Ok(None) => (StatusCode::NOT_FOUND, NOT_FOUND).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}

const NOT_FOUND: &str = "Nothing of that name is known at this time.\n";
