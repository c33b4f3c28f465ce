//! The routes of hosts, switches, cables and probes.

use crate::explore::probe::{self, PairRow, ProbeDocument};
use crate::explore::things::{CableRow, Details, HostRow, NodeNames, SwitchRow, Things};
use crate::explore::{Paged, Paging, Scene, When};
use crate::http::routes::App;
use axum::Router;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::get;
use serde::Deserialize;
use utoipa::{IntoParams, OpenApi};

#[derive(OpenApi)]
#[openapi(paths(hosts, host, switches, switch, cables, cable, names, matrices, pairs))]
pub struct Paths;

pub fn router() -> Router<App> {
    Router::new()
        .route("/api/v1/hosts", get(hosts))
        .route("/api/v1/host", get(host))
        .route("/api/v1/switches", get(switches))
        .route("/api/v1/switch", get(switch))
        .route("/api/v1/cables", get(cables))
        .route("/api/v1/cable", get(cable))
        .route("/api/v1/names", get(names))
        .route("/api/v1/probe", get(matrices))
        .route("/api/v1/pairs", get(pairs))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Named {
    /// A host's name, a switch's id, or either end of a cable as `NODE:PORT`.
    id: String,
}

/// Every host.
#[utoipa::path(
    get,
    path = "/api/v1/hosts",
    params(When, Paging),
    responses((status = 200, body = Paged<HostRow>))
)]
async fn hosts(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(paging): Query<Paging>,
) -> Response {
    let make = move |scene: &Scene| {
        let things = Things::of(scene);
        Some(paging.page(things.host_names(), |name| things.host_row(name)))
    };
    app.explore(when, make).await
}

/// One host.
#[utoipa::path(
    get,
    path = "/api/v1/host",
    params(When, Named),
    responses((status = 200, body = Details), (status = 404))
)]
async fn host(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(named): Query<Named>,
) -> Response {
    let make = move |scene: &Scene| Things::of(scene).host(&named.id);
    app.explore(when, make).await
}

/// Every switch and router.
#[utoipa::path(
    get,
    path = "/api/v1/switches",
    params(When, Paging),
    responses((status = 200, body = Paged<SwitchRow>))
)]
async fn switches(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(paging): Query<Paging>,
) -> Response {
    let make = move |scene: &Scene| {
        let things = Things::of(scene);
        Some(paging.page(things.switches(), |node| things.switch_row(node)))
    };
    app.explore(when, make).await
}

/// One switch or router.
#[utoipa::path(
    get,
    path = "/api/v1/switch",
    params(When, Named),
    responses((status = 200, body = Details), (status = 404))
)]
async fn switch(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(named): Query<Named>,
) -> Response {
    let make = move |scene: &Scene| Things::of(scene).switch(&named.id);
    app.explore(when, make).await
}

/// Every cable.
#[utoipa::path(
    get,
    path = "/api/v1/cables",
    params(When, Paging),
    responses((status = 200, body = Paged<CableRow>))
)]
async fn cables(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(paging): Query<Paging>,
) -> Response {
    let make = move |scene: &Scene| {
        let things = Things::of(scene);
        Some(paging.page(things.cables(), |ends| things.cable_row(&ends)))
    };
    app.explore(when, make).await
}

/// One cable, or one port whose cable is not known.
#[utoipa::path(
    get,
    path = "/api/v1/cable",
    params(When, Named),
    responses((status = 200, body = Details), (status = 404))
)]
async fn cable(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(named): Query<Named>,
) -> Response {
    let make = move |scene: &Scene| Things::of(scene).cable(&named.id);
    app.explore(when, make).await
}

/// The names, GUIDs and serials of every node and its ports.
#[utoipa::path(
    get,
    path = "/api/v1/names",
    params(When, Paging),
    responses((status = 200, body = Paged<NodeNames>))
)]
async fn names(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(paging): Query<Paging>,
) -> Response {
    let make = move |scene: &Scene| {
        let topology = &scene.topology;
        Some(paging.page(topology.node_ids(), |node| NodeNames::new(topology, node)))
    };
    app.explore(when, make).await
}

/// The last probe's results by leaf and rail.
#[utoipa::path(
    get,
    path = "/api/v1/probe",
    params(When),
    responses((status = 200, body = ProbeDocument))
)]
async fn matrices(State(app): State<App>, Query(when): Query<When>) -> Response {
    let make = |scene: &Scene| Some(ProbeDocument::new(&scene.topology));
    app.explore(when, make).await
}

/// Every measurement of the last probe.
#[utoipa::path(
    get,
    path = "/api/v1/pairs",
    params(When, Paging),
    responses((status = 200, body = Paged<PairRow>))
)]
async fn pairs(
    State(app): State<App>,
    Query(when): Query<When>,
    Query(paging): Query<Paging>,
) -> Response {
    let make = move |scene: &Scene| {
        let topology = &scene.topology;
        Some(paging.page(probe::pairs(topology), |pair| PairRow::new(topology, pair)))
    };
    app.explore(when, make).await
}
