//! The answer to "is it fine?".

use super::{EventSummary, Figures, FindingSummary, Paged, Paging, Scene};
use fabtop_model::text::count;
use fabtop_model::{Report, Severity, time};
use fabtop_terminal::report as wording;
use serde::Serialize;
use utoipa::ToSchema;

const LATEST_EVENTS: usize = 6;
const CONGESTION_CHECK: &str = "congestion-root";

/// What the checks make of the fabric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The checks that ran found nothing to act on.
    Fine,
    /// There is a warning or a critical finding.
    Faults,
    /// Nothing was found, and that does not mean "fine".
    NoVerdict,
}

/// The verdict, the findings by cost, and what changed lately.
#[derive(Serialize, ToSchema)]
pub struct Overview {
    /// What the checks make of the fabric.
    verdict: Verdict,
    /// Why the lack of findings would not mean "fine", as clauses.
    no_verdict: Vec<String>,
    /// The chief thing that a verdict of `fine` does not cover, as a clause.
    reservation: Option<String>,
    /// Whether anything is known of this time. If not, the counts here mean nothing.
    is_known: bool,
    /// How many findings are critical.
    critical: usize,
    /// How many findings are warnings.
    warnings: usize,
    /// How many findings need no action.
    info: usize,
    /// How many findings the configuration hid.
    silenced: usize,
    /// The checks that ran.
    judged: Vec<String>,
    /// How many checks did not.
    skipped: usize,
    /// What was skipped or could not be seen, in sentences.
    caveats: Vec<String>,
    /// What was looked at.
    extent: Extent,
    /// The findings, worst first.
    findings: Paged<FindingSummary>,
    /// The latest events, newest first.
    events: Vec<EventSummary>,
}

/// What a report looked at.
#[derive(Serialize, ToSchema)]
struct Extent {
    /// The fabric's design, in words.
    shape: Option<String>,
    /// How many switches there are.
    switches: usize,
    /// How many adapters hosts have.
    adapters: usize,
    /// How many cables there are.
    links: usize,
    /// How many subnets the switches form.
    subnets: usize,
    /// How many ports are cabled or have counters.
    ports: usize,
    /// How many of those gave counters.
    ports_read: usize,
    /// How many processes have counters.
    processes: usize,
    /// The start of the time over which counters were judged, if they were.
    start: Option<String>,
    /// The end of that time.
    end: Option<String>,
}

/// The overview of a scene, with one page of its findings.
pub fn overview(scene: &Scene, paging: Paging) -> Overview {
    let report = &scene.report;
    let number_of = |severity| {
        let findings = report.findings.iter();
        findings.filter(|found| found.severity == severity).count()
    };
    let latest_events = scene.events.iter().rev().take(LATEST_EVENTS);

    Overview {
        verdict: verdict(report),
        no_verdict: doubts(report),
        reservation: reservation(scene),
        is_known: scene.is_known,
        critical: number_of(Severity::Critical),
        warnings: number_of(Severity::Warning),
        info: number_of(Severity::Info),
        silenced: report.coverage.silenced,
        judged: report.judged.clone(),
        skipped: report.skipped.len(),
        caveats: wording::caveats(report),
        extent: extent(scene),
        findings: paging.page(report.findings.iter(), FindingSummary::new),
        events: latest_events.map(EventSummary::new).collect(),
    }
}

fn verdict(report: &Report) -> Verdict {
    let mut findings = report.findings.iter();

    if findings.any(|finding| finding.severity >= Severity::Warning) {
        Verdict::Faults
    } else if doubts(report).is_empty() {
        Verdict::Fine
    } else {
        Verdict::NoVerdict
    }
}

fn doubts(report: &Report) -> Vec<String> {
    if report.no_verdict.is_empty() && report.judged.is_empty() {
        return vec!["no check has had anything to judge".into()];
    }

    report.no_verdict.clone()
}

fn reservation(scene: &Scene) -> Option<String> {
    let report = &scene.report;
    let ports = report.coverage.ports;
    let unread = ports.saturating_sub(ports_read(scene));

    if report.window.is_none() {
        Some("traffic was not judged".into())
    } else if unread > 0 {
        Some(format!("{} went unread", count(unread, "port")))
    } else if scene.has_gaps {
        Some("some of this time has no readings".into())
    } else if !report.judged.iter().any(|check| check == CONGESTION_CHECK) {
        Some("congestion was not judged".into())
    } else {
        None
    }
}

/// A report counts each port that was ever read, even if it has since fallen silent.
fn ports_read(scene: &Scene) -> usize {
    let coverage = &scene.report.coverage;
    if scene.span.is_none() {
        return coverage.ports_read;
    }

    let ports = scene.topology.ports().iter().zip(&scene.figures);
    let cabled = ports.filter(|(port, _)| port.peer.is_some());
    let silent = cabled.filter(|(_, figures)| **figures == Figures::default());

    let heard = coverage.ports.saturating_sub(silent.count());
    coverage.ports_read.min(heard)
}

fn extent(scene: &Scene) -> Extent {
    let report = &scene.report;
    let coverage = &report.coverage;

    Extent {
        shape: coverage.shape.as_ref().map(|shape| shape.summary.clone()),
        switches: coverage.switches,
        adapters: coverage.adapters,
        links: coverage.links,
        subnets: coverage.subnets,
        ports: coverage.ports,
        ports_read: ports_read(scene),
        processes: scene.ranks.len(),
        start: report.window.map(|span| time::rfc3339(span.start)),
        end: report.window.map(|span| time::rfc3339(span.end)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_findings_are_fine_only_if_a_check_ran_and_nothing_casts_doubt() {
        let mut report = Report::default();
        assert_eq!(verdict(&report), Verdict::NoVerdict);

        report.judged.push("link-down".into());
        assert_eq!(verdict(&report), Verdict::Fine);

        report
            .no_verdict
            .push("half of the ports were not read".into());
        assert_eq!(verdict(&report), Verdict::NoVerdict);
    }
}
