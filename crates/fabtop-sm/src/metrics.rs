//! The status as Prometheus's text. Names and labels are a contract: add, and never rename.

use crate::status::Status;
use fabtop_administration::Totals;
use fabtop_prometheus::{Family, Labels, Text};
use std::fmt::Display;

const INFO: Family = Family::gauge("sm_info", "This manager's version and local port.");
const ROLE: Family = Family::gauge("sm_role", "Whether the manager has this role.");
const PRIORITY: Family = Family::gauge("sm_priority", "Its priority in elections.");
const HEALTHY: Family = Family::gauge(
    "sm_healthy",
    "Whether it is master of a subnet that is up, or stands by.",
);

const SWEEPS: Family = Family::counter("sm_sweeps_total", "Sweeps that have ended.");
const SWEEP_TIME: Family = Family::counter(
    "sm_sweep_seconds_total",
    "The time that those sweeps took to read the subnet.",
);
const LAST_CHANGE: Family = Family::gauge(
    "sm_last_change_duration_seconds",
    "How long the last sweep that set anything took, with its routing and sending.",
);
const SENT: Family = Family::counter("sm_smps_sent_total", "Requests sent, with retries.");
const LOST: Family = Family::counter("sm_smps_lost_total", "Requests without a reply in time.");
const TRAPS: Family = Family::counter("sm_traps_total", "Traps taken, by number.");
const BLOCKS: Family = Family::counter(
    "sm_forwarding_blocks_sent_total",
    "Blocks of forwarding tables that were sent.",
);
const MOVED: Family = Family::counter(
    "sm_routes_moved_total",
    "Entries of forwarding tables that got another port, or lost theirs.",
);
const REFUSALS: Family = Family::counter(
    "sm_routings_refused_total",
    "Times that no engine gave tables which passed their audit.",
);

const SWITCHES: Family = Family::gauge("sm_switches", "The subnet's switches.");
const ADAPTER_PORTS: Family = Family::gauge("sm_adapter_ports", "The subnet's adapter ports.");
const LINKS: Family = Family::gauge(
    "sm_links",
    "The links that are up, by whether they are active.",
);
const PROBLEMS: Family = Family::gauge("sm_problems", "What the last sweep could not read or set.");
const ENGINE: Family = Family::gauge("sm_engine_info", "The engine that chose the routes.");
const DRAINED: Family = Family::gauge("sm_drained_parts", "The drained switches and links.");

const REQUESTS: Family = Family::counter(
    "sm_sa_requests_total",
    "Requests to the subnet administrator, by attribute and outcome.",
);
const REPORTS: Family = Family::counter(
    "sm_sa_reports_total",
    "Reports of events to subscribers, by whether they were acknowledged.",
);
const GROUPS: Family = Family::gauge("sm_multicast_groups", "The multicast groups.");
const MEMBERSHIPS: Family = Family::gauge(
    "sm_multicast_memberships",
    "The members of all multicast groups together.",
);
const SUBSCRIPTIONS: Family = Family::gauge("sm_sa_subscriptions", "The subscriptions to events.");

const ROLES: [&str; 4] = ["discovering", "standby", "master", "not active"];

/// These have a series from the start, so that the first one to come is an increase.
const USUAL_TRAPS: [&str; 11] = [
    "128", "129", "130", "131", "144", "145", "256", "257", "258", "259", "other",
];

/// The body of `/metrics`.
pub fn render(status: &Status) -> String {
    let mut text = Text::default();

    write_manager(&mut text, status);
    write_work(&mut text, status);
    write_requests(&mut text, &status.administrator);
    if status.knows_subnet() {
        write_subnet(&mut text, status);
    }

    text.into_string()
}

fn write_manager(text: &mut Text, status: &Status) {
    let labels = Labels::of("version", env!("CARGO_PKG_VERSION")).with("port", &status.port);
    text.heading(INFO);
    text.sample(INFO, &labels, 1);

    let roles = ROLES.map(|role| (role, u8::from(status.state == role)));
    write_by(text, ROLE, "role", roles);

    text.single(PRIORITY, status.priority);
    text.single(HEALTHY, u8::from(status.healthy));
}

fn write_work(text: &mut Text, status: &Status) {
    let sweeps = [
        ("heavy", status.heavy_sweeps),
        ("light", status.light_sweeps),
    ];
    write_by(text, SWEEPS, "kind", sweeps);

    let times = [
        ("heavy", status.heavy_sweep_seconds),
        ("light", status.light_sweep_seconds),
    ];
    write_by(text, SWEEP_TIME, "kind", times);

    if let Some(seconds) = status.last_change_seconds {
        text.single(LAST_CHANGE, seconds);
    }

    let mut traps = status.traps.clone();
    for number in USUAL_TRAPS {
        traps.entry(number.to_owned()).or_default();
    }
    write_by(text, TRAPS, "trap", traps);

    text.single(SENT, status.smps_sent);
    text.single(LOST, status.smps_lost);
    text.single(BLOCKS, status.forwarding_blocks_sent);
    text.single(MOVED, status.routes_moved);
    text.single(REFUSALS, status.refused_routings);
}

fn write_requests(text: &mut Text, totals: &Totals) {
    text.heading(REQUESTS);

    for (attribute, outcomes) in &totals.requests {
        for (outcome, count) in outcomes {
            let labels = Labels::of("attribute", attribute).with("outcome", outcome);
            text.sample(REQUESTS, &labels, count);
        }
    }

    let reports = [
        ("delivered", totals.reports_delivered),
        ("lost", totals.reports_lost),
    ];
    write_by(text, REPORTS, "outcome", reports);
}

fn write_subnet(text: &mut Text, status: &Status) {
    text.single(SWITCHES, status.switches);
    text.single(ADAPTER_PORTS, status.adapter_ports);

    let links = [
        ("active", status.active_links),
        ("inactive", status.inactive_links),
    ];
    write_by(text, LINKS, "state", links);

    text.single(PROBLEMS, status.problems.len());
    text.single(DRAINED, status.drained.len());

    text.single(GROUPS, status.administrator.groups);
    text.single(MEMBERSHIPS, status.administrator.memberships);
    text.single(SUBSCRIPTIONS, status.administrator.subscriptions);

    if let Some(engine) = &status.engine {
        write_by(text, ENGINE, "engine", [(engine, 1)]);
    }
}

/// Writes a family that has one label.
fn write_by(
    text: &mut Text,
    family: Family,
    label: &str,
    samples: impl IntoIterator<Item = (impl Display, impl Display)>,
) {
    text.heading(family);

    for (label_value, value) in samples {
        text.sample(family, &Labels::of(label, label_value), value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_administrators_requests_have_both_labels() {
        let mut status = Status::default();
        let outcomes = [("no_records".to_owned(), 3)].into();
        status.administrator.requests = [("PathRecord".to_owned(), outcomes)].into();

        let sample = "requests_total{attribute=\"PathRecord\",outcome=\"no_records\"} 3\n";
        assert!(render(&status).contains(sample));
    }

    #[test]
    fn a_standby_gives_no_figures_of_a_subnet_that_it_does_not_sweep() {
        let status = Status {
            state: "standby".to_owned(),
            engine: Some("ftree".to_owned()),
            ..Status::default()
        };

        let text = render(&status);

        assert!(text.contains("fabtop_sm_role{role=\"standby\"} 1\n"));
        assert!(text.contains("fabtop_sm_role{role=\"master\"} 0\n"));
        assert!(!text.contains("sm_switches") && !text.contains("ftree"));
    }
}
