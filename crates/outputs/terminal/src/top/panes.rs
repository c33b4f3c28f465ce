//! The panes of ports, findings and applications.
//!
//! Each draws its list, and returns the lines that explain the selected row.

use super::Scene;
use super::changes::LostPort;
use super::list::{Column, List, SPARKLINE_WIDTH, colour, sparkline};
use super::state::State;
use crate::report;
use fabtop_engine::{Extreme, Figure, RecentHistory, Spread};
use fabtop_model::text::{bit_rate, printable, scaled};
use fabtop_model::{Finding, FindingState, PortId, PortState, Severity, Topology, time};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::widgets::Row;

/// A port that waits for at least this share of the time, in percent, is highlighted.
pub(super) const NOTABLE_STALL: u8 = 5;

pub(super) fn ports(
    frame: &mut Frame,
    area: Rect,
    state: &mut State,
    scene: &Scene,
) -> Vec<String> {
    let history = &scene.history;
    let topology = &history.topology;

    let over_time = match state.ranking {
        Figure::Use => "USE OVER TIME",
        Figure::Stall => "STALL OVER TIME",
        Figure::Errors => "ERRORS OVER TIME",
    };

    let list = List {
        columns: &[
            Column::filling("PORT"),
            Column::filling("PEER"),
            Column::fixed("  USE", 5),
            Column::fixed("STALL", 5),
            Column::fixed(" ERRS", 5),
            Column::fixed(over_time, 16),
        ],
        row_count: state.ranked_ports.len(),
        selected: &mut state.port_row,
    };
    list.draw(frame, area, |index| {
        let port = state.ranked_ports[index];

        match scene.changes.loss_at(topology, port) {
            Some(lost) => lost_row(topology, port, lost),
            None => port_row(history, port, state.ranking),
        }
    });

    match state.selected_port(history) {
        Some(port) => port_details(scene, port),
        None => vec!["No port to show.".into()],
    }
}

fn lost_row(topology: &Topology, port: PortId, lost: &LostPort) -> Row<'static> {
    let row = Row::new([
        topology.label(port),
        lost.peer_label.clone().unwrap_or_default(),
        " DOWN".into(),
    ]);

    row.style(colour(Severity::Critical))
}

fn port_row(history: &RecentHistory, port: PortId, ranking: Figure) -> Row<'static> {
    let topology = &history.topology;
    let peer = match topology[port].peer {
        Some(peer) => topology.label(peer),
        None if topology[port].silent_peer => "(does not answer)".into(),
        None if topology[port].state == Some(PortState::Down) => "(no link)".into(),
        None => String::new(),
    };

    let used = history.figure(port, Figure::Use);
    let stall = history.figure(port, Figure::Stall);
    let errors = history.figure(port, Figure::Errors);

    let share = |percent: Option<u8>| Some(f64::from(percent?) / 100.0);
    let past = history.history(port, ranking).map(share);

    let row = Row::new([
        topology.label(port),
        peer,
        figure_cell(used, "%"),
        figure_cell(stall, "%"),
        figure_cell(errors, ""),
        sparkline(past),
    ]);

    if stall >= Some(NOTABLE_STALL) || errors > Some(0) {
        row.style(colour(Severity::Warning))
    } else {
        row
    }
}

pub(super) fn figure_cell(value: Option<u8>, unit: &str) -> String {
    let text = match value {
        Some(value) => format!("{value}{unit}"),
        None => "-".into(),
    };

    format!("{text:>5}")
}

fn port_details(scene: &Scene, port: PortId) -> Vec<String> {
    let history = &scene.history;
    let load = history.latest[port.index()];
    let sent = load.sent.map_or("unknown".into(), bit_rate);
    let received = load.received.map_or("unknown".into(), bit_rate);

    let mut lines = vec![history.topology.link_label(port, "->")];
    lines.push(match scene.changes.loss_at(&history.topology, port) {
        Some(lost) => describe_loss(lost),
        None => format!("Sends {sent}, receives {received}."),
    });

    if let Some(role) = role_in_findings(history, port) {
        lines.push(role);
    }

    lines
}

fn describe_loss(lost: &LostPort) -> String {
    let since = time::brief(lost.since);

    match &lost.peer_label {
        Some(peer) => format!("Down since {since}. It led to {peer}."),
        None => format!("Down since {since}."),
    }
}

/// What the findings say of a port: that it is at fault, or else whose victim it is.
fn role_in_findings(history: &RecentHistory, port: PortId) -> Option<String> {
    let port = history.topology.reference(port);
    let findings = &history.report.findings;

    if let Some(finding) = findings.iter().find(|found| found.ports.contains(&port)) {
        let check = &finding.check;
        let state = report::state_tag(finding);
        return Some(format!("{check}{state}: {}", finding.summary));
    }

    let finding = findings
        .iter()
        .find(|found| found.victims.contains(&port))?;
    let root = report::location_and_state(finding);
    Some(format!("A victim of {root} (r goes there)."))
}

pub(super) fn findings(
    frame: &mut Frame,
    area: Rect,
    state: &mut State,
    history: &RecentHistory,
) -> Vec<String> {
    let findings = &history.report.findings;

    let list = List {
        columns: &[
            Column::fixed("SEVERITY", 10),
            Column::fixed("CHECK", 21),
            Column::filling("WHERE"),
        ],
        row_count: findings.len(),
        selected: &mut state.finding_row,
    };
    list.draw(frame, area, |index| finding_row(&findings[index]));

    match findings.get(state.finding_row) {
        Some(finding) => report::body(finding, 0.0),
        None => report::caveats(&history.report),
    }
}

/// A finding that is not open gives its state in place of its severity, and has no colour.
fn finding_row(finding: &Finding) -> Row<'static> {
    let row_headed = |heading: &str| {
        Row::new([
            heading.to_owned(),
            printable(&finding.check).into_owned(),
            printable(&finding.location).into_owned(),
        ])
    };

    match finding.state {
        FindingState::Open => {
            let severity = finding.severity.name().to_uppercase();
            row_headed(&severity).style(colour(finding.severity))
        }
        FindingState::Unobserved => row_headed("unobserved"),
        FindingState::Cleared => row_headed("cleared"),
    }
}

pub(super) fn apps(
    frame: &mut Frame,
    area: Rect,
    state: &mut State,
    history: &RecentHistory,
) -> Vec<String> {
    let counters: Vec<_> = history.apps().into_iter().collect();

    let list = List {
        columns: &[
            Column::filling("APPLICATION COUNTER"),
            Column::fixed("      NOW", 9),
            Column::fixed("OVER TIME", SPARKLINE_WIDTH),
        ],
        row_count: counters.len(),
        selected: &mut state.app_row,
    };
    list.draw(frame, area, |index| {
        let (name, values) = &counters[index];
        app_row(name, values)
    });

    let Some((name, _)) = counters.get(state.app_row) else {
        return vec!["No instrumented process has been read.".into()];
    };

    match history.app_spreads.get(*name) {
        Some(spread) if spread.processes > 1 => spread_details(spread),
        Some(spread) => vec![format!("Now only {} has it.", spread.lowest.process)],
        None => vec!["Each is the sum over all processes. None has this one now.".into()],
    }
}

/// A sum hides a straggler, which is the rank that spends least time in a collective.
fn spread_details(spread: &Spread) -> Vec<String> {
    let line = |word: &str, extreme: &Extreme| {
        format!(
            "{word} {} in {}",
            scaled(extreme.value, ""),
            extreme.process
        )
    };
    let average = scaled(spread.sum / spread.processes as f64, "");

    vec![
        format!(
            "This is the sum over {} processes, whose average is now {average}.",
            spread.processes
        ),
        line("Lowest: ", &spread.lowest),
        line("Highest:", &spread.highest),
    ]
}

fn app_row(name: &str, values: &[Option<f64>]) -> Row<'static> {
    let now = match values.last() {
        Some(&Some(value)) => scaled(value, ""),
        _ => "-".into(),
    };

    let magnitudes = values.iter().map(|value| value.map(f64::abs));
    let peak = magnitudes
        .clone()
        .flatten()
        .fold(f64::MIN_POSITIVE, f64::max);
    let shares = magnitudes.map(|magnitude| Some(magnitude? / peak));

    Row::new([
        printable(name).into_owned(),
        format!("{now:>9}"),
        sparkline(shares),
    ])
}
