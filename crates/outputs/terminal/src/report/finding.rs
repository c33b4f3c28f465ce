//! One finding as lines of text.

use fabtop_model::text::{duration, listed, percent, printable};
use fabtop_model::{Branch, Confidence, Episode, Finding, FindingState, time};

/// How many of the ports that wait for the root itself are shown.
const MAX_BRANCHES: usize = 3;

/// How many of the ports that wait for each of those are shown.
const MAX_CHILDREN: usize = 2;

const MAX_EPISODES: usize = 3;

/// A finding's lines below its heading, safe for a terminal.
///
/// Its episodes are listed if one is shorter than `watched_seconds`.
pub fn body(finding: &Finding, watched_seconds: f64) -> Vec<String> {
    let mut lines = vec![finding.summary.clone()];

    if let Some(sentence) = state_sentence(finding) {
        lines.push(sentence);
    }

    // The first detail introduces the tree of victims.
    let mut details = finding.details.iter().cloned();
    if let Some(introduction) = details.next() {
        lines.push(introduction);
    }
    lines.extend(tree(&finding.tree));

    let is_partial = |episode: &Episode| episode.span.seconds() < watched_seconds;
    if finding.episodes.iter().any(is_partial) {
        let episodes = finding.episodes.iter().map(episode);
        lines.push(format!("When: {}", listed(episodes, MAX_EPISODES)));
    }

    lines.extend(details);

    if let Some(doubt) = doubt(finding) {
        lines.push(doubt.into());
    }
    lines.push(format!("Next: {}", finding.advice));

    lines.iter().map(|line| printable(line).into()).collect()
}

/// The location, with the state and time of a finding that is not open, safe for a terminal.
pub(crate) fn location_and_state(finding: &Finding) -> String {
    format!("{}{}", printable(&finding.location), state_tag(finding))
}

/// What follows the name of a finding that is not open. It is empty for an open one.
pub(crate) fn state_tag(finding: &Finding) -> String {
    let state = match finding.state {
        FindingState::Open => return String::new(),
        FindingState::Unobserved => "unobserved",
        FindingState::Cleared => "cleared",
    };

    match finding.last_seen {
        Some(seen) => format!(" [{state}, last seen {}]", time::brief(seen)),
        None => format!(" [{state}]"),
    }
}

fn state_sentence(finding: &Finding) -> Option<String> {
    let state = match finding.state {
        FindingState::Open => return None,
        FindingState::Unobserved => "Unobserved: it can no longer be checked, and may still hold.",
        FindingState::Cleared => "Cleared: it no longer holds.",
    };

    let Some(last) = finding.last_seen.map(time::brief) else {
        return Some(state.into());
    };

    let sentence = match finding.first_seen.map(time::brief) {
        Some(first) if first != last => format!("{state} It was seen from {first} to {last}."),
        _ => format!("{state} It was last seen at {last}."),
    };
    Some(sentence)
}

/// The first two levels of a congestion tree.
fn tree(branches: &[Branch]) -> Vec<String> {
    let mut lines = Vec::new();
    let at_root = children_of(branches, None);

    for &index in at_root.iter().take(MAX_BRANCHES) {
        lines.push(format!("  {}", victim(&branches[index])));

        let children = children_of(branches, Some(index));
        if !children.is_empty() {
            lines.push(format!("    {}", side_by_side(branches, &children)));
        }
    }

    if at_root.len() > MAX_BRANCHES {
        lines.push(format!("  and {} more", at_root.len() - MAX_BRANCHES));
    }

    lines
}

fn children_of(branches: &[Branch], parent: Option<usize>) -> Vec<usize> {
    let indices = 0..branches.len();
    indices
        .filter(|&index| branches[index].parent == parent)
        .collect()
}

fn side_by_side(branches: &[Branch], indices: &[usize]) -> String {
    let shown = indices.iter().take(MAX_CHILDREN);
    let victims: Vec<String> = shown.map(|&index| victim(&branches[index])).collect();
    let mut line = victims.join("   ");

    if indices.len() > MAX_CHILDREN {
        line += &format!(" and {} more", indices.len() - MAX_CHILDREN);
    }

    line
}

fn victim(branch: &Branch) -> String {
    match branch.stall {
        Some(stall) => format!("{}  stalled {}", branch.label, percent(stall)),
        None => format!("{}  not read", branch.label),
    }
}

fn episode(episode: &Episode) -> String {
    let start = time::brief(episode.span.start);
    format!("{start} for {}", duration(episode.span.seconds()))
}

fn doubt(finding: &Finding) -> Option<&'static str> {
    match finding.confidence {
        Confidence::Low => Some("Unsure: other explanations fit as well."),
        Confidence::Medium if !finding.tree.is_empty() => {
            Some("Likely, not certain: another port could explain these stalls.")
        }
        Confidence::Medium | Confidence::High => None,
    }
}
