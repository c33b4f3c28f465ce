//! Comparing answers with the truth.
//!
//! An answer is right if it names a true port, and no more than one cable or one switch's uplinks.
//! A cause is found if a right answer names it.

use fabtop_model::{Finding, PortRef};
use fabtop_sim::Truth;
use std::collections::BTreeSet;

/// The ports that one finding blames, or one port that the simple rule names.
pub struct Answer {
    pub ports: BTreeSet<PortRef>,
    claims_uplinks: bool,
}

impl Answer {
    pub fn of_finding(finding: &Finding) -> Answer {
        let kind = finding.evidence.get("kind");

        Answer {
            ports: finding.ports.iter().cloned().collect(),
            claims_uplinks: kind.is_some_and(|kind| kind == "uplinks"),
        }
    }

    pub fn of_port(port: PortRef) -> Answer {
        Answer {
            ports: BTreeSet::from([port]),
            claims_uplinks: false,
        }
    }

    fn is_specific(&self) -> bool {
        let nodes: BTreeSet<_> = self.ports.iter().map(|port| &port.node).collect();

        if self.claims_uplinks {
            nodes.len() == 1
        } else {
            nodes.len() == self.ports.len() && nodes.len() <= 2
        }
    }
}

/// What must be named, and what may be.
pub struct AnswerKey {
    /// For each cause, the ports of which any one names it.
    pub causes: Vec<BTreeSet<PortRef>>,
    true_ports: BTreeSet<PortRef>,
}

impl AnswerKey {
    pub fn of(truth: &Truth) -> AnswerKey {
        let mut causes = Vec::new();
        for cause in &truth.causes {
            causes.push(cause.ports.clone());
        }
        for sender in &truth.slow_senders {
            causes.push(BTreeSet::from([sender.clone()]));
        }

        let true_ports = causes.iter().flatten().chain(&truth.also_true);
        AnswerKey {
            true_ports: true_ports.cloned().collect(),
            causes,
        }
    }

    /// For `slow-rank`, to which a cause of congestion is a wrong answer.
    pub fn of_slow_senders(truth: &Truth) -> AnswerKey {
        AnswerKey::of(&Truth {
            slow_senders: truth.slow_senders.clone(),
            ..Truth::default()
        })
    }

    pub fn is_right(&self, answer: &Answer) -> bool {
        answer.is_specific() && !answer.ports.is_disjoint(&self.true_ports)
    }

    pub fn is_found(&self, cause: &BTreeSet<PortRef>, answers: &[Answer]) -> bool {
        let names_it = |answer: &Answer| self.is_right(answer) && !answer.ports.is_disjoint(cause);
        answers.iter().any(names_it)
    }

    /// Scores all answers to one case.
    pub fn score(&self, answers: &[Answer]) -> Tally {
        let right = answers.iter().filter(|one| self.is_right(one)).count();
        let causes = self.causes.iter();

        Tally {
            answers: answers.len(),
            right,
            causes: self.causes.len(),
            found: causes.filter(|cause| self.is_found(cause, answers)).count(),
            misled_cases: usize::from(right < answers.len()),
        }
    }
}

/// How a rule's answers compare with the truth.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub answers: usize,
    pub right: usize,
    pub causes: usize,
    pub found: usize,
    /// The cases with a wrong answer. On a healthy fabric, each is a false alarm.
    pub misled_cases: usize,
}

impl Tally {
    pub fn sum(tallies: impl IntoIterator<Item = Tally>) -> Tally {
        let mut sum = Tally::default();

        for tally in tallies {
            sum.answers += tally.answers;
            sum.right += tally.right;
            sum.causes += tally.causes;
            sum.found += tally.found;
            sum.misled_cases += tally.misled_cases;
        }

        sum
    }

    pub fn precision(self) -> f64 {
        self.right as f64 / self.answers.max(1) as f64
    }

    pub fn recall(self) -> f64 {
        self.found as f64 / self.causes.max(1) as f64
    }
}
