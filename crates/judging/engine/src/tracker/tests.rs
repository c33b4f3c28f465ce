use super::{Moment, Outlook, Tracker};
use crate::check::Lifetime;
use crate::detection::{Context, Description, Detection, Evidence, Pressure};
use crate::slowdown::Progress;
use fabtop_model::time::SECOND;
use fabtop_model::{EventKind, Finding, FindingState, Guid, NodeKind, Severity, Span, Topology};
use std::sync::Arc;

const CONDITION: Lifetime = Lifetime::Condition {
    min_duration: 60 * SECOND,
};

struct SlowedHosts(usize);

impl Evidence for SlowedHosts {
    fn describe(&self, _: &Context) -> Description {
        Description::new("leaf01[1]", format!("slows {} hosts", self.0), "")
    }
}

fn slowing(hosts: usize, severity: Severity) -> Detection {
    let mut topology = Topology::default();
    let switch = topology.node(Guid(1), NodeKind::Switch);
    let port = topology.port(switch, 1);

    let mut detection = Detection::new(&Arc::new(topology), "root", severity, SlowedHosts(hosts))
        .blaming([port])
        .weighing(hosts as f64);
    detection.pressure = Some(Pressure {
        peak_stall: 0.5,
        victims: hosts,
    });
    detection
}

/// The window of one second that ends at `second`.
fn span(second: i64) -> Option<Span> {
    Some(Span {
        start: (second - 1) * SECOND,
        end: second * SECOND,
    })
}

fn judge_with(tracker: &mut Tracker, second: i64, detections: Vec<Detection>, port_is_read: bool) {
    let moment = Moment {
        span: span(second),
        progress: &Progress::default(),
        was_read: &|_| port_is_read,
    };
    tracker.judged(detections, &moment);
}

fn detect(tracker: &mut Tracker, second: i64, hosts: usize) {
    judge_with(
        tracker,
        second,
        vec![slowing(hosts, Severity::Warning)],
        true,
    );
}

fn find_nothing(tracker: &mut Tracker, second: i64) {
    judge_with(tracker, second, Vec::new(), true);
}

fn findings(tracker: &mut Tracker) -> Vec<Finding> {
    tracker.findings(&Progress::default())
}

fn event_kinds(tracker: &mut Tracker) -> Vec<EventKind> {
    let events = tracker.take_events(0);
    events.iter().map(|event| event.kind).collect()
}

#[test]
fn a_live_finding_shows_its_latest_moment_and_keeps_its_start() {
    let mut tracker = Tracker::new("test", Lifetime::Recurring, Outlook::Now);

    detect(&mut tracker, 1, 22);
    for second in 2..=300 {
        detect(&mut tracker, second, 2);
    }

    let finding = &findings(&mut tracker)[0];
    assert_eq!(finding.summary, "slows 2 hosts");
    assert_eq!(finding.first_seen, Some(0));
    assert_eq!(finding.last_seen, Some(300 * SECOND));
    assert_eq!(finding.episodes.len(), 1);
}

#[test]
fn a_report_on_the_past_shows_the_worst_moment_and_every_episode() {
    let mut tracker = Tracker::new("test", Lifetime::Recurring, Outlook::WholeSpan);

    detect(&mut tracker, 1, 22);
    find_nothing(&mut tracker, 100);
    detect(&mut tracker, 200, 2);
    find_nothing(&mut tracker, 300);

    let finding = &findings(&mut tracker)[0];
    assert_eq!(finding.summary, "slows 22 hosts");
    assert_eq!(finding.state, FindingState::Cleared);
    assert_eq!(finding.episodes.len(), 2);
}

#[test]
fn a_recurring_finding_is_held_for_a_minute() {
    let mut tracker = Tracker::new("test", Lifetime::Recurring, Outlook::Now);
    detect(&mut tracker, 1, 3);

    find_nothing(&mut tracker, 61);
    assert_eq!(findings(&mut tracker)[0].state, FindingState::Open);

    find_nothing(&mut tracker, 62);
    assert_eq!(findings(&mut tracker), []);
}

#[test]
fn a_finding_whose_port_is_not_read_is_unobserved_and_not_cleared() {
    let mut tracker = Tracker::new("test", Lifetime::Recurring, Outlook::Now);
    detect(&mut tracker, 1, 3);

    judge_with(&mut tracker, 600, Vec::new(), false);
    assert_eq!(findings(&mut tracker)[0].state, FindingState::Unobserved);

    judge_with(&mut tracker, 4000, Vec::new(), false);
    assert_eq!(findings(&mut tracker), []);
}

#[test]
fn a_skipped_check_clears_nothing() {
    let mut tracker = Tracker::new("test", CONDITION, Outlook::Now);
    detect(&mut tracker, 1, 3);

    tracker.skipped(span(2));
    assert_eq!(findings(&mut tracker)[0].state, FindingState::Unobserved);

    find_nothing(&mut tracker, 3);
    assert_eq!(findings(&mut tracker), []);
}

#[test]
fn a_condition_stays_in_the_past_only_if_it_lasted() {
    for (last_second, kept) in [(10, 0), (100, 1)] {
        let mut tracker = Tracker::new("test", CONDITION, Outlook::WholeSpan);
        detect(&mut tracker, 1, 3);
        tracker.still_holds(span(last_second).unwrap());

        find_nothing(&mut tracker, last_second + 1);

        assert_eq!(findings(&mut tracker).len(), kept);
    }
}

#[test]
fn each_change_is_announced_once() {
    let mut tracker = Tracker::new("test", CONDITION, Outlook::Now);

    detect(&mut tracker, 1, 3);
    assert_eq!(event_kinds(&mut tracker), [EventKind::FindingOpened]);

    detect(&mut tracker, 2, 4);
    assert_eq!(event_kinds(&mut tracker), []);

    judge_with(&mut tracker, 3, vec![slowing(4, Severity::Critical)], true);
    assert_eq!(event_kinds(&mut tracker), [EventKind::FindingChanged]);

    find_nothing(&mut tracker, 4);
    assert_eq!(event_kinds(&mut tracker), [EventKind::FindingCleared]);
    assert_eq!(event_kinds(&mut tracker), []);
}

#[test]
fn info_makes_no_events() {
    let mut tracker = Tracker::new("test", CONDITION, Outlook::Now);

    judge_with(&mut tracker, 1, vec![slowing(1, Severity::Info)], true);
    assert_eq!(event_kinds(&mut tracker), []);

    find_nothing(&mut tracker, 2);
    assert_eq!(event_kinds(&mut tracker), []);
}

#[test]
fn a_frozen_finding_keeps_its_words_and_not_its_topology() {
    let mut tracker = Tracker::new("test", Lifetime::Recurring, Outlook::WholeSpan);
    let detection = slowing(5, Severity::Warning);
    let topology = Arc::downgrade(&detection.topology);
    judge_with(&mut tracker, 1, vec![detection], true);

    tracker.freeze();

    assert!(topology.upgrade().is_none());
    assert_eq!(findings(&mut tracker)[0].summary, "slows 5 hosts");
}

#[test]
fn episodes_are_bounded_and_the_longest_stays() {
    let mut tracker = Tracker::new("test", Lifetime::Recurring, Outlook::Now);
    detect(&mut tracker, 1, 1);

    for second in (2..1000).step_by(2) {
        detect(&mut tracker, second, 1);
    }

    let episodes = &findings(&mut tracker)[0].episodes;
    assert_eq!(episodes.len(), 100);
    assert_eq!(episodes[0].span.seconds(), 2.0);
}

#[test]
fn a_withdrawn_finding_is_cleared_and_leaves_no_past() {
    let mut tracker = Tracker::new("test", Lifetime::Recurring, Outlook::WholeSpan);
    detect(&mut tracker, 1, 3);
    tracker.take_events(0);

    tracker.withdraw(&["root".into()], 2 * SECOND);

    assert_eq!(findings(&mut tracker), []);
    assert_eq!(event_kinds(&mut tracker), [EventKind::FindingCleared]);
}
