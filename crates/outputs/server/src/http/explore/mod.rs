//! The routes with which the page explores a fabric. Each answers from a [`Scene`].

mod findings;
mod map;
mod ranks;
mod things;
mod time;

use super::downloads::Content;
use super::routes::{App, JSON};
use crate::api;
use crate::explore::{Scene, When};
use crate::explorer::{Refusal, ReplayError, Visit};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use tokio::sync::OwnedMutexGuard;
use tokio::task::{JoinHandle, spawn_blocking};
use utoipa::OpenApi;
use utoipa::openapi::OpenApi as Description;
use utoipa::openapi::path::Operation;

/// Every route of this folder.
pub fn router() -> Router<App> {
    let mut router = Router::new();

    // Time.
    router = router.merge(time::router());

    // The overview, findings and events.
    router = router.merge(findings::router());

    // The map.
    router = router.merge(map::router());

    // Hosts, switches, cables and probes.
    router = router.merge(things::router());

    // Ranks.
    router = router.merge(ranks::router());

    router
}

/// Adds those routes to the API's description.
pub fn describe(description: &mut Description) {
    // Time.
    description.merge(time::Paths::openapi());

    // The overview, findings and events.
    description.merge(findings::Paths::openapi());

    // The map.
    description.merge(map::Paths::openapi());

    // Hosts, switches, cables and probes.
    description.merge(things::Paths::openapi());

    // Ranks.
    description.merge(ranks::Paths::openapi());

    let paths = description.paths.paths.values_mut();
    for operation in paths.filter_map(|path| path.get.as_mut()) {
        describe_refusals(operation);
    }
}

/// Any route that takes a time may refuse it.
fn describe_refusals(operation: &mut Operation) {
    let mut parameters = operation.parameters.iter().flatten();
    if !parameters.any(|parameter| parameter.name == "from") {
        return;
    }

    for (status, reason) in [
        ("400", "The query is not valid, or its span takes too long."),
        ("503", "The past cannot be read."),
    ] {
        let response = utoipa::openapi::Response::new(reason);
        let responses = &mut operation.responses.responses;
        responses.entry(status.into()).or_insert(response.into());
    }
}

impl App {
    /// Answers with a document of the scene at `when`. `None` is "not found".
    pub async fn explore<D: Serialize>(
        self,
        when: When,
        make: impl FnOnce(&Scene) -> Option<D> + Send + 'static,
    ) -> Response {
        let find = move |visit: &Visit| visit.scene(when);
        self.answer(when, find, |scene| make(&scene)).await
    }

    /// Makes a document of what `find` finds. That is tried again if it has to wait for its turn.
    async fn answer<T: Send + 'static, D: Serialize>(
        self,
        when: When,
        find: impl Fn(&Visit) -> Result<T, Refusal> + Clone + Send + 'static,
        make: impl FnOnce(T) -> Option<D> + Send + 'static,
    ) -> Response {
        if let Err(refusal) = when.check() {
            return refuse(refusal);
        }

        let mut found = self.visit(find.clone(), None).await;
        if let Ok(Err(Refusal::NeedsTurn)) = found {
            let turn = self.replay_turn.clone().lock_owned().await;
            found = self.visit(find, Some(turn)).await;
        }

        let found = match found {
            Ok(Ok(found)) => found,
            Ok(Err(Refusal::Failed(error @ ReplayError::TooLong(_)))) => return refuse(error),
            Ok(Err(Refusal::Failed(error))) => {
                return (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n")).into_response();
            }
            _ => return StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        };

        let work = move || {
            let document = Content::document(api::to_json(&make(found)?));
            Some(self.downloads.body(document))
        };

        match spawn_blocking(work).await {
            Ok(Some(body)) => ([(header::CONTENT_TYPE, JSON)], body).into_response(),
            Ok(None) => (StatusCode::NOT_FOUND, NOT_FOUND).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }

    /// The worker holds the turn, since it goes on even if the client has gone.
    fn visit<T: Send + 'static>(
        &self,
        find: impl Fn(&Visit) -> T + Send + 'static,
        turn: Option<OwnedMutexGuard<()>>,
    ) -> JoinHandle<T> {
        let service = self.service.clone();
        spawn_blocking(move || find(&Visit::new(&service, turn.is_some())))
    }
}

/// The answer to a request that cannot be met as it stands.
fn refuse(reason: impl std::fmt::Display) -> Response {
    (StatusCode::BAD_REQUEST, format!("{reason}\n")).into_response()
}

const NOT_FOUND: &str = "Nothing of that name is known at this time.\n";
