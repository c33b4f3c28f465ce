//! Scenes of the past from a history alone, for input that cannot be read again.

use super::Scene;
use super::ranks::ranks_in;
use super::scene::{figures, has_gaps};
use fabtop_engine::RecentHistory;
use fabtop_engine::past::{Spell, Step, overlaps};
use fabtop_model::{EventKind, Finding, FindingState, Frame, Layout, Report, Severity, Span};
use std::cmp::{Reverse, max_by_key};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// When each finding of a history held.
pub fn spells(history: &RecentHistory) -> Vec<Spell> {
    if !history.whole_past {
        return history.past.spells.iter().cloned().collect();
    }

    let mut spells = Vec::new();
    for finding in &history.report.findings {
        let shared = Arc::new(finding.clone());

        for span in spans_of(finding, history) {
            let finding = shared.clone();
            spells.push(Spell { span, finding });
        }
    }

    spells.extend(brief_spells(history));
    spells
}

/// A report on stored input leaves out what was soon over, such as a link's short absence.
fn brief_spells(history: &RecentHistory) -> Vec<Spell> {
    let reported = history.report.findings.iter();
    let reported: HashSet<&str> = reported.map(|finding| finding.id.as_str()).collect();
    let mut spells = Vec::new();

    for event in &history.events {
        // Congestion that cleared and is not reported was a guess that has been withdrawn.
        if event.kind == EventKind::FindingCleared
            && let Some(finding) = event.finding.as_deref()
            && finding.episodes.is_empty()
            && !reported.contains(finding.id.as_str())
            && let Some((start, end)) = finding.first_seen.zip(finding.last_seen)
        {
            spells.push(Spell {
                span: Span { start, end },
                finding: Arc::new(finding.clone()),
            });
        }
    }

    spells
}

fn spans_of(finding: &Finding, history: &RecentHistory) -> Vec<Span> {
    if !finding.episodes.is_empty() {
        return finding
            .episodes
            .iter()
            .map(|episode| episode.span)
            .collect();
    }

    match (finding.first_seen, finding.last_seen) {
        (Some(start), Some(end)) => vec![Span { start, end }],
        _ => Vec::from_iter(history.past.span()),
    }
}

/// The scene of the steps that have any of a span, if the history still knows them.
pub fn scene(history: &RecentHistory, asked: Span) -> Option<Scene> {
    let past = &history.past;
    let steps: Vec<&Step> = past.steps_in(asked).filter(|step| !step.is_gap).collect();
    let span = Span {
        start: steps.first()?.span.start,
        end: steps.last()?.span.end,
    };
    let topology = past.topology_at(asked.end.min(span.end))?.clone();

    let mut report = if history.whole_past {
        Report::clone(&history.report)
    } else {
        Report::clone(steps.iter().rev().find_map(|step| step.judged.as_ref())?)
    };
    report.window = Some(span);
    report.findings = findings_during(history, span);
    report.coverage.readings = steps.iter().map(|step| step.windows).sum::<usize>() + 1;
    report.coverage.notes.push(FROM_MEMORY.into());

    if past.spells.forgotten_until > Some(span.start) {
        let cause = "some findings of this time are no longer kept; add --record to keep them";
        report.no_verdict.push(cause.into());
    }

    Some(Scene {
        title: history.title.clone(),
        span: Some(span),
        is_live: false,
        is_known: true,
        has_gaps: has_gaps(past, span),
        figures: figures(past, &topology, span),
        ranks: ranks_in(past, span),
        report: Arc::new(report),
        frame: Arc::new(Frame::empty(Layout::new(topology.clone(), []), span.end)),
        events: Vec::new(),
        topology,
    })
}

const FROM_MEMORY: &str = "This time is shown from memory, which has no totals and grows coarser \
    with age. A recording keeps every reading.";

fn findings_during(history: &RecentHistory, span: Span) -> Vec<Finding> {
    let mut by_id: BTreeMap<String, Finding> = BTreeMap::new();

    for spell in spells(history) {
        if !overlaps(spell.span, span) {
            continue;
        }

        let mut finding = Finding::clone(&spell.finding);
        finding
            .episodes
            .retain(|episode| overlaps(episode.span, span));
        finding.first_seen = Some(spell.span.start);
        finding.last_seen = Some(spell.span.end.min(span.end));
        if spell.span.end < span.end {
            finding.state = FindingState::Cleared;
        } else if finding.state == FindingState::Cleared {
            finding.state = FindingState::Open;
        }

        if let Some(earlier) = by_id.remove(&finding.id) {
            finding = joined(earlier, finding);
        }
        by_id.insert(finding.id.clone(), finding);
    }

    let mut findings: Vec<Finding> = by_id.into_values().collect();
    findings.sort_by_key(|finding| (Reverse(finding.severity), Reverse(finding.victims.len())));
    findings
}

/// Two spells of a finding as one, in the words of the worse. A mere note prolongs no fault.
fn joined(earlier: Finding, later: Finding) -> Finding {
    match (earlier.severity, later.severity) {
        (Severity::Info, Severity::Info) => {}
        (Severity::Info, _) => return later,
        (_, Severity::Info) => return earlier,
        _ => {}
    }

    let mut episodes = [later.episodes.as_slice(), &earlier.episodes].concat();
    episodes.sort_by_key(|episode| episode.span.start);
    episodes.dedup_by_key(|episode| episode.span.start);

    Finding {
        first_seen: earlier.first_seen,
        last_seen: later.last_seen,
        state: later.state,
        episodes,
        ..max_by_key(earlier, later, |finding| finding.severity)
    }
}
