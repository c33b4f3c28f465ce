//! When each finding held.

use fabtop_model::{Finding, FindingState, Nanos, Span};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;

/// The most spells that are kept once they have ended.
const MAX_ENDED: usize = 5_000;

/// The most victims that those may have in all, since a congestion tree can have thousands.
const MAX_VICTIMS: usize = 100_000;

/// An unbroken time during which a finding held, and grew neither worse nor milder.
#[derive(Clone)]
pub struct Spell {
    /// When it held.
    pub span: Span,
    /// The finding, as it was when it was last at its worst.
    pub finding: Arc<Finding>,
}

/// The spells of live input's findings.
#[derive(Clone, Default)]
pub struct Spells {
    ongoing: FxHashMap<String, Spell>,
    ended: VecDeque<Spell>,
    ended_victims: usize,
    /// The end of the latest spell that had to make room. Earlier times are not wholly known.
    pub forgotten_until: Option<Nanos>,
}

impl Spells {
    /// Takes the findings of the report that followed a window.
    pub fn update(&mut self, findings: &[Finding], window: Span) {
        let mut before = std::mem::take(&mut self.ongoing);

        for finding in findings.iter().filter(|finding| holds(finding, window)) {
            let mut spell = Spell {
                span: window,
                finding: Arc::new(finding.clone()),
            };

            match before.remove(&finding.id) {
                Some(earlier) if continues(&earlier.finding, finding) => {
                    spell.span.start = earlier.span.start;
                    if earlier.finding.severity > finding.severity {
                        spell.finding = earlier.finding;
                    }
                }
                Some(earlier) => self.end(earlier),
                None => {
                    // Congestion may be reported only once it has lasted.
                    if let Some(episode) = finding.episodes.last() {
                        spell.span.start = spell.span.start.min(episode.span.start);
                    }
                }
            }
            self.ongoing.insert(finding.id.clone(), spell);
        }

        for spell in before.into_values() {
            self.end(spell);
        }

        while (self.ended.len() > MAX_ENDED || self.ended_victims > MAX_VICTIMS)
            && let Some(oldest) = self.ended.pop_front()
        {
            self.ended_victims -= oldest.finding.victims.len();
            self.forgotten_until = Some(oldest.span.end);
        }
    }

    fn end(&mut self, spell: Spell) {
        self.ended_victims += spell.finding.victims.len();
        self.ended.push_back(spell);
    }

    /// Every spell. Those of one finding come in order of time.
    pub fn iter(&self) -> impl Iterator<Item = &Spell> {
        self.ended.iter().chain(self.ongoing.values())
    }
}

/// Congestion's severity wavers from window to window, so only a rise begins a new spell of it.
fn continues(earlier: &Finding, finding: &Finding) -> bool {
    if finding.episodes.is_empty() {
        finding.severity == earlier.severity
    } else {
        finding.severity <= earlier.severity
    }
}

/// Congestion stays open for a while after its last episode, but holds only during them.
fn holds(finding: &Finding, window: Span) -> bool {
    match finding
        .episodes
        .iter()
        .map(|episode| episode.span.end)
        .max()
    {
        Some(end) => end > window.start,
        None => finding.state != FindingState::Cleared,
    }
}
