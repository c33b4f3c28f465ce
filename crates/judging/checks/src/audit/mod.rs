//! The checks that need no counters.

mod cabling;
mod identities;
mod links;
mod management;
mod routes;

use crate::Options;
use fabtop_model::{Check, Finding, Report, Skipped, Topology};

/// Findings, or why the check could not run.
type Outcome = Result<Vec<Finding>, &'static str>;

pub fn run(
    topology: &Topology,
    earlier: Option<&Topology>,
    options: &Options,
    report: &mut Report,
) {
    let wants_routes = [
        Check::CreditLoop,
        Check::RouteUnreachable,
        Check::RouteImbalance,
    ]
    .into_iter()
    .any(|check| options.wants(check));
    let routes = if wants_routes {
        routes::Routes::of(topology, &mut report.coverage)
    } else {
        Err("")
    };
    let of_routes = |check: fn(&routes::Routes) -> Vec<Finding>| {
        routes.as_ref().map(check).map_err(|reason| *reason)
    };
    let checks: [(Check, &dyn Fn() -> Outcome); 14] = [
        (Check::CreditLoop, &|| of_routes(routes::loops)),
        (Check::RouteUnreachable, &|| of_routes(routes::unreachable)),
        (Check::RouteImbalance, &|| of_routes(routes::imbalance)),
        (Check::SubnetManager, &|| {
            management::managers(topology, earlier)
        }),
        (Check::Partition, &|| management::partitions(topology)),
        (Check::DuplicateGuid, &|| identities::guids(topology)),
        (Check::DuplicateLid, &|| identities::lids(topology)),
        (Check::DuplicateDescription, &|| {
            identities::descriptions(topology)
        }),
        (Check::FirmwareMismatch, &|| identities::firmware(topology)),
        (Check::LinkDegraded, &|| links::degraded(topology)),
        (Check::LinkNotActive, &|| links::not_active(topology)),
        (Check::LinkMismatch, &|| links::mismatched(topology)),
        (Check::UnresponsiveNode, &|| links::silent(topology)),
        (Check::TopologyMismatch, &|| {
            Ok(cabling::compare(
                topology,
                options.expected.as_deref().ok_or("it needs --expect")?,
            ))
        }),
    ];
    for (check, run) in checks
        .into_iter()
        .filter(|&(check, _)| options.wants(check))
    {
        match run() {
            Ok(findings) => report.findings.extend(findings),
            Err(reason) => report.skipped.push(Skipped {
                check,
                reason: reason.into(),
            }),
        }
    }
    report.coverage.notes.extend(topology.damaged.then(|| {
        "A dump is cut or damaged, so what it lacks is not held against the fabric.".into()
    }));
}

fn needs(known: bool, reason: &'static str) -> Result<(), &'static str> {
    if known { Ok(()) } else { Err(reason) }
}

/// The value that at least four in five of at least three have.
fn usual<T: Ord + Copy>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();
    let commonest = values.chunk_by(T::eq).max_by_key(|run| run.len())?;
    (commonest.len() >= 3 && commonest.len() * 5 + 1 >= values.len() * 4).then_some(commonest[0])
}
