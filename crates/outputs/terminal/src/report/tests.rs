use super::*;
use crate::testing::{branch, finding};
use fabtop_model::time::SECOND;
use fabtop_model::{Confidence, Episode, FindingState, Skipped, Span};
use insta::assert_snapshot;

fn report_of(findings: Vec<Finding>) -> Report {
    let mut report = Report {
        findings,
        ..Report::default()
    };
    report.coverage.switches = 2;
    report.coverage.adapters = 1;
    report.coverage.links = 3;
    report
}

fn text(report: &Report, style: Style) -> String {
    let mut out = Vec::new();
    write(report, "dump.txt", style, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn plain_text(findings: Vec<Finding>) -> String {
    text(&report_of(findings), Style::default())
}

fn several(number: usize, severity: Severity, check: &str) -> Vec<Finding> {
    let numbered = |index| finding(severity, check, &format!("leaf{index}"));
    (0..number).map(numbered).collect()
}

fn warning() -> Finding {
    finding(Severity::Warning, "link-errors", "leaf[1]")
}

fn seen_for_a_minute(state: FindingState) -> Finding {
    Finding {
        state,
        repairs: Vec::new(),
        first_seen: Some(0),
        last_seen: Some(60 * SECOND),
        ..warning()
    }
}

fn first_seconds(seconds: i64) -> Span {
    Span {
        start: 0,
        end: seconds * SECOND,
    }
}

#[test]
fn a_clean_report_says_what_was_seen_and_what_was_skipped() {
    let skipped = |check: &str, reason: &str| Skipped {
        check: check.into(),
        reason: reason.into(),
    };
    let mut report = report_of(Vec::new());
    report.window = Some(first_seconds(5));
    report.coverage.ports_read = 6;
    report.coverage.silenced = 2;
    report.skipped = vec![
        skipped("credit-loop", "there are no tables"),
        skipped("partition", "there are no keys"),
        skipped("route-imbalance", "there are no tables"),
    ];

    assert_snapshot!(text(&report, Style::default()), @r"
    No faults found: 0 critical, 0 warnings, 0 info, 2 silenced.
    Input: dump.txt
    2 switches, 1 adapter, 3 links; 6 ports watched for 5.0 s

    Skipped 3 checks (--all says why): credit-loop, partition, route-imbalance.
    ");

    let style = Style {
        everything: true,
        colour: false,
    };
    assert!(text(&report, style).ends_with(
        "Skipped credit-loop, route-imbalance: there are no tables.\n\
         Skipped partition: there are no keys.\n"
    ));
}

#[test]
fn without_links_switches_and_adapters_are_not_told_apart() {
    let mut report = report_of(Vec::new());
    report.coverage.links = 0;

    assert!(extent(&report).starts_with("3 devices, with no links known"));
}

#[test]
fn a_report_without_two_readings_says_that_traffic_was_not_judged() {
    let mut report = report_of(Vec::new());
    report.window = None;

    report.coverage.ports_read = 0;
    assert!(extent(&report).ends_with("; no counters, so traffic was not judged"));

    report.coverage.ports_read = 6;
    assert!(extent(&report).ends_with("; one reading of 6 ports, so traffic was not judged"));
}

#[test]
fn many_findings_fit_in_a_screen() {
    let mut findings = several(4, Severity::Critical, "credit-loop");
    findings.extend(several(9, Severity::Warning, "link-errors"));
    findings.extend(several(4, Severity::Info, "link-degraded"));

    let text = plain_text(findings);

    let lines = text.lines().map(str::trim_end);
    let of_findings: Vec<&str> = lines.filter(|line| line.contains("  ")).collect();
    assert_snapshot!(of_findings.join("\n"), @r"
    CRITICAL credit-loop  leaf0
      It is slow. It was fast.
      Next: mend it.
    CRITICAL credit-loop  leaf1
      It is slow. It was fast.
      Next: mend it.
    CRITICAL credit-loop  leaf2
      It is slow. It was fast.
      Next: mend it.
    CRITICAL credit-loop  leaf3
      It is slow. It was fast.
    WARNING link-errors  leaf0
      It is slow. It was fast.
      Next: mend it.
    WARNING link-errors  8 more (--all lists them)
      leaf1: It is slow.
      leaf2: It is slow.
    INFO link-degraded  4 findings (--all lists them)
      leaf0: It is slow.
      leaf1: It is slow.
      leaf2: It is slow.
    ");
    assert!(text.starts_with("Faults found: 4 critical, 9 warnings, 4 info.\n"));
}

#[test]
fn everything_is_given_in_full_with_its_id_when_asked() {
    let report = report_of(several(9, Severity::Info, "link-degraded"));
    let style = Style {
        everything: true,
        colour: false,
    };

    let text = text(&report, style);

    assert_eq!(text.matches("Next: mend it.").count(), 9);
    assert!(text.contains("  Id: link-degraded:leaf8\n"));
}

#[test]
fn only_the_severity_is_coloured() {
    let style = Style {
        everything: false,
        colour: true,
    };

    let text = text(&report_of(vec![warning()]), style);

    assert!(text.contains("\n\x1b[1;33mWARNING\x1b[0m link-errors  leaf[1]\n"));
}

#[test]
fn a_congestion_tree_shows_its_first_two_levels() {
    let mut root = warning();
    root.confidence = Confidence::Medium;
    root.details = vec!["7 ports wait:".into(), "It slows 2 hosts.".into()];
    root.tree = (1..=4).map(|number| branch(number, None)).collect();
    root.tree
        .extend((5..=7).map(|number| branch(number, Some(0))));
    root.tree[1].stall = None;
    root.episodes = vec![Episode {
        span: first_seconds(2),
        peak_stall: 0.5,
        victims: 7,
    }];

    assert_snapshot!(body(&root, 10.0).join("\n"), @r"
    It is slow. It was fast.
    7 ports wait:
      leaf[1]  stalled 50%
        leaf[5]  stalled 50%   leaf[6]  stalled 50% and 1 more
      leaf[2]  not read
      leaf[3]  stalled 50%
      and 1 more
    When: 1970-01-01T00:00:00Z for 2.0 s
    It slows 2 hosts.
    Likely, not certain: another port could explain these stalls.
    Next: mend it.
    ");
    assert!(!body(&root, 2.0).concat().contains("When:"));
}

#[test]
fn an_open_finding_says_nothing_of_its_state() {
    assert_eq!(
        body(&seen_for_a_minute(FindingState::Open), 0.0),
        ["It is slow. It was fast.", "Next: mend it."]
    );
}

#[test]
fn a_cleared_finding_says_when_it_held() {
    assert_eq!(
        body(&seen_for_a_minute(FindingState::Cleared), 0.0)[1],
        "Cleared: it no longer holds. \
         It was seen from 1970-01-01T00:00:00Z to 1970-01-01T00:01:00Z."
    );
}

#[test]
fn an_unobserved_finding_is_not_said_to_be_over() {
    let mut finding = seen_for_a_minute(FindingState::Unobserved);
    finding.first_seen = finding.last_seen;

    assert_eq!(
        body(&finding, 0.0)[1],
        "Unobserved: it can no longer be checked, and may still hold. \
         It was last seen at 1970-01-01T00:01:00Z."
    );
}

#[test]
fn a_finding_in_brief_still_gives_its_state_and_time() {
    let mut cleared = seen_for_a_minute(FindingState::Cleared);
    cleared.severity = Severity::Info;
    let expected = "leaf[1] [cleared, last seen 1970-01-01T00:01:00Z]";

    assert!(plain_text(vec![cleared.clone()]).contains(expected));
    assert!(plain_text(vec![cleared; 2]).contains(expected));
}

#[test]
fn no_part_of_a_finding_can_steer_the_terminal() {
    let mut hostile = finding(Severity::Warning, "\x1b[2J", "\x1b[2J");
    hostile.summary = "\x1b[2J".into();
    hostile.advice = "\x1b[2J".into();

    assert!(!plain_text(vec![hostile; 6]).contains('\x1b'));
}
