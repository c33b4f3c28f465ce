//! One screen. Only the visible rows are ever formatted.

use super::{Pane, State};
use crate::RecentHistory;
use fabtop_engine::Figure;
use fabtop_model::text::{bit_rate, count, printable, scaled};
use fabtop_model::{PortId, Severity, time};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph, Row, Table, Wrap};

const SPARKS: usize = 14;
const HELP: &str = "Tab         ports, findings, application counters\nu s e       rank ports by use, stall or errors\nUp Down     select (also j k, PageUp, PageDown)\nEnter, p    go to a port's peer, or to a finding's port\nr v         along a congestion tree: to the root, to a victim\n/ Esc       search nodes, clear the search\nSpace       pause\nLeft Right  in a recording: one reading back or on\n< >         in a recording: sixty readings\nq           quit";

/// From shares of the full height, latest first.
fn sparkline(shares: impl Iterator<Item = Option<f64>>) -> String {
    let bar = |share: Option<f64>| {
        share.map_or(' ', |share| {
            ['_', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((share * 8.0).ceil() as usize).min(8)]
        })
    };
    shares
        .take(SPARKS)
        .map(bar)
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
        .collect()
}

fn colour(severity: Severity) -> Style {
    Style::new().fg([Color::Cyan, Color::Yellow, Color::Red][severity as usize])
}

/// Keeps the selection within `total` rows, and draws those around it.
fn list(
    frame: &mut Frame,
    area: Rect,
    selected: &mut usize,
    total: usize,
    columns: &[(&str, u16)],
    row: impl Fn(usize) -> Row<'static>,
) {
    *selected = (*selected).min(total.saturating_sub(1));
    let height = usize::from(area.height.saturating_sub(1)).max(1);
    let first = *selected / height * height;
    let rows = (first..total.min(first + height)).map(|at| {
        if at == *selected {
            row(at).reversed()
        } else {
            row(at)
        }
    });
    let widths = columns
        .iter()
        .map(|&(_, width)| if width == 0 { Fill(1) } else { Length(width) });
    frame.render_widget(
        Table::new(rows, widths).header(Row::new(columns.iter().map(|column| column.0)).bold()),
        area,
    );
}

/// What the findings say of a port.
fn role(board: &RecentHistory, port: PortId) -> Option<String> {
    let (port, findings) = (board.topology.reference(port), &board.report.findings);
    let at_fault = findings
        .iter()
        .find(|finding| finding.ports.contains(&port))
        .map(|finding| format!("{}: {}", finding.check.as_str(), finding.summary));
    at_fault.or_else(|| {
        findings
            .iter()
            .find(|finding| finding.victims.contains(&port))
            .map(|finding| format!("A victim of {} (r goes there).", finding.location))
    })
}

fn ports(frame: &mut Frame, area: Rect, state: &mut State, board: &RecentHistory) -> Vec<String> {
    let (topology, ranking) = (&*board.topology, state.ranking);
    let row = |at: usize| {
        let port = state.ports[at];
        let figure = |figure, unit| {
            board.figure(port, figure).map_or("    -".into(), |value| {
                format!("{:>5}", format!("{value}{unit}"))
            })
        };
        let past = sparkline(
            board
                .history(port, ranking)
                .rev()
                .map(|value| value.map(|value| f64::from(value) / 100.0)),
        );
        let peer = topology[port]
            .peer
            .map(|peer| topology.label(peer))
            .unwrap_or_default();
        let style = if board.figure(port, Figure::Stall) >= Some(5)
            || board.figure(port, Figure::Errors) > Some(0)
        {
            colour(Severity::Warning)
        } else {
            Style::new()
        };
        Row::new([
            topology.label(port),
            peer,
            figure(Figure::Use, "%"),
            figure(Figure::Stall, "%"),
            figure(Figure::Errors, ""),
            past,
        ])
        .style(style)
    };
    let columns = [
        ("PORT", 0),
        ("PEER", 0),
        ("  USE", 5),
        ("STALL", 5),
        (" ERRS", 5),
        (
            ["USE OVER TIME", "STALL OVER TIME", "ERRORS OVER TIME"][ranking as usize],
            SPARKS as u16 + 2,
        ),
    ];
    list(
        frame,
        area,
        &mut state.rows[0],
        state.ports.len(),
        &columns,
        row,
    );
    let Some(port) = state.port(board) else {
        return vec!["No port to show.".into()];
    };
    let (load, rate) = (board.latest[port.index()], |bytes: Option<f64>| {
        bytes.map_or("unknown".into(), bit_rate)
    });
    [
        topology.link_label(port, "->"),
        format!(
            "Sends {}, receives {}.",
            rate(load.sent),
            rate(load.received)
        ),
    ]
    .into_iter()
    .chain(role(board, port))
    .collect()
}

fn findings(
    frame: &mut Frame,
    area: Rect,
    state: &mut State,
    board: &RecentHistory,
) -> Vec<String> {
    let findings = &board.report.findings;
    let row = |at: usize| {
        Row::new([
            findings[at].severity.name().to_uppercase(),
            findings[at].check.as_str().into(),
            printable(&findings[at].location).into_owned(),
        ])
        .style(colour(findings[at].severity))
    };
    list(
        frame,
        area,
        &mut state.rows[1],
        findings.len(),
        &[("SEVERITY", 8), ("CHECK", 21), ("WHERE", 0)],
        row,
    );
    findings.get(state.rows[1]).map_or_else(
        || crate::report::caveats(&board.report),
        |finding| crate::report::body(finding, 0.0),
    )
}

fn apps(frame: &mut Frame, area: Rect, state: &mut State, board: &RecentHistory) -> Vec<String> {
    let apps: Vec<_> = board.apps().into_iter().collect();
    let row = |at: usize| {
        let (name, values) = &apps[at];
        let peak = values
            .iter()
            .flatten()
            .fold(f64::MIN_POSITIVE, |peak, value| peak.max(value.abs()));
        let now = values
            .last()
            .copied()
            .flatten()
            .map_or("-".into(), |value| scaled(value, ""));
        Row::new([
            printable(name).into_owned(),
            format!("{now:>9}"),
            sparkline(
                values
                    .iter()
                    .rev()
                    .map(|value| value.map(|value| value.abs() / peak)),
            ),
        ])
    };
    list(
        frame,
        area,
        &mut state.rows[2],
        apps.len(),
        &[
            ("APPLICATION COUNTER", 0),
            ("      NOW", 9),
            ("OVER TIME", SPARKS as u16),
        ],
        row,
    );
    vec![
        if apps.is_empty() {
            "No instrumented process has been read."
        } else {
            "Each is the sum over all processes."
        }
        .into(),
    ]
}

pub(super) fn screen(frame: &mut Frame, state: &mut State, board: &RecentHistory, status: &str) {
    let details = if state.pane == Pane::Findings {
        frame.area().height / 2
    } else {
        5
    };
    let [title, worst, main, detail, keys] =
        Layout::vertical([Length(1), Length(1), Fill(1), Length(details), Length(1)])
            .areas(frame.area());
    frame.render_widget(
        Line::from(
            printable(&format!(
                "fabtop {} {status} {}",
                board.time().map(time::brief).unwrap_or_default(),
                board.title
            ))
            .into_owned(),
        )
        .bold(),
        title,
    );
    let headline = board
        .report
        .findings
        .first()
        .map_or(Line::from("No findings."), |first| {
            Line::styled(
                printable(&format!(
                    "{}; worst: {} {}",
                    count(board.report.findings.len(), "finding"),
                    first.check.as_str(),
                    first.location
                ))
                .into_owned(),
                colour(first.severity),
            )
        });
    frame.render_widget(headline, worst);
    let lines = match state.pane {
        _ if state.help => {
            (
                frame.render_widget(Paragraph::new(HELP), main),
                vec!["Press any key to go back.".into()],
            )
                .1
        }
        Pane::Ports => ports(frame, main, state, board),
        Pane::Findings => findings(frame, main, state, board),
        Pane::Apps => apps(frame, main, state, board),
    };
    let lines: Vec<Line> = lines
        .iter()
        .map(|line| printable(line).into_owned().into())
        .collect();
    frame.render_widget(
        Paragraph::new(lines)
            .wrap(Wrap { trim: false })
            .block(Block::new().borders(Borders::TOP)),
        detail,
    );
    let hint = if state.typing || !state.search.is_empty() {
        format!("/{}", printable(&state.search))
    } else {
        "? help  Tab view  u s e rank  Enter peer  r root  / search  Space pause  q quit".into()
    };
    frame.render_widget(Line::from(hint).dim(), keys);
}
