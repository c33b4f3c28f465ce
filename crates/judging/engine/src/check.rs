//! What a check is, and what it answers.

use crate::detection::Detection;
use crate::view::View;
use fabtop_model::fabric::FabricKind;
use fabtop_model::time::SECOND;
use fabtop_model::{Finding, Frame, Nanos, Needs, Window};
use std::collections::BTreeMap;
use std::fmt::Display;

/// A check, as the registry lists it.
///
/// Several definitions may share a name, where one kind of fault shows in several ways. The check
/// counts as judged if any of them has judged that is not secondary. The first of them says who
/// suffers, and when its findings give way.
#[derive(Clone, Copy)]
pub struct Definition {
    /// The name in output and in `--only`, which never changes once it is released.
    pub name: &'static str,
    /// What must be collected for it.
    pub needs: Needs,
    /// What it looks at, and so when it runs.
    pub judge: Judge,
    /// When its findings end.
    pub lifetime: Lifetime,
    /// Who suffers from its findings.
    pub reach: Reach,
    /// It sees only a small part of what its name stands for, so it cannot vouch for that name.
    pub is_secondary: bool,
    /// It compares ports' traffic, so it must not judge rates that are known to be wrong.
    pub relies_on_rates: bool,
    /// Hides those of its findings of which other checks give a better account.
    pub gives_way: Option<GivesWay>,
    /// Others' events give way to its findings, as they do to those of the topology.
    pub explains_others: bool,
    /// The kinds of fabric that can have its fault. On others it is listed only if it fires.
    pub applies_to: fn(&dyn FabricKind) -> bool,
    /// It judges a job's own data, and is not listed while it answers [`Skip::NO_JOB`].
    pub is_of_jobs: bool,
}

/// Whether a finding says nothing that the others do not.
pub type GivesWay = fn(&Finding, &[Finding]) -> bool;

/// Which jobs a finding concerns, beside those whose hosts or ports it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// No others.
    Victims,
    /// Those whose traffic may cross the fault.
    Paths,
    /// All of them.
    Everyone,
}

/// What a check looks at.
#[derive(Clone, Copy)]
pub enum Judge {
    /// The topology, whenever it changes.
    Topology(fn(&View) -> Verdict),
    /// The last value of every counter, once a minute and for each report.
    Totals(fn(&View, &Frame) -> Verdict),
    /// Every window. The function makes the check's state.
    Windows(fn() -> Box<dyn WindowCheck>),
}

/// When a check's findings end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// It is a state of affairs, which is over as soon as it is not detected.
    Condition {
        /// One that ends sooner than this was in passing, and a report on the past leaves it out.
        min_duration: Nanos,
    },
    /// It comes and goes, so it stays open for a while after it was last detected.
    Recurring,
}

/// Links pass through odd states while they come up, and a manager needs time to reroute.
const SETTLING: Lifetime = Lifetime::Condition {
    min_duration: 60 * SECOND,
};

impl Definition {
    /// A check of the topology.
    pub const fn of_topology(
        name: &'static str,
        needs: Needs,
        judge: fn(&View) -> Verdict,
    ) -> Self {
        Definition::new(name, needs, Judge::Topology(judge), SETTLING)
    }

    /// A check of the counters' last values.
    pub const fn of_totals(
        name: &'static str,
        needs: Needs,
        judge: fn(&View, &Frame) -> Verdict,
    ) -> Self {
        Definition::new(name, needs, Judge::Totals(judge), SETTLING)
    }

    /// A check of what the counters do, whose state is a `C`.
    pub const fn of_windows<C>(name: &'static str, needs: Needs) -> Self
    where
        C: WindowCheck + Default + 'static,
    {
        let judge = Judge::Windows(|| Box::new(C::default()));
        Definition::new(name, needs, judge, Lifetime::Recurring)
    }

    const fn new(name: &'static str, needs: Needs, judge: Judge, lifetime: Lifetime) -> Self {
        Definition {
            name,
            needs,
            judge,
            lifetime,
            reach: Reach::Paths,
            is_secondary: false,
            relies_on_rates: false,
            gives_way: None,
            explains_others: false,
            applies_to: |_| true,
            is_of_jobs: false,
        }
    }

    /// Says that it judges a job's own data, which most inputs lack.
    pub const fn of_jobs(self) -> Self {
        Definition {
            is_of_jobs: true,
            ..self
        }
    }

    /// Sets the kinds of fabric that can have its fault.
    pub const fn only_on(self, applies_to: fn(&dyn FabricKind) -> bool) -> Self {
        Definition { applies_to, ..self }
    }

    /// Says that other checks give way to it.
    pub const fn explaining_others(self) -> Self {
        Definition {
            explains_others: true,
            ..self
        }
    }

    /// Sets who suffers from its findings.
    pub const fn reaching(self, reach: Reach) -> Self {
        Definition { reach, ..self }
    }

    /// Sets when its findings are hidden in favour of others.
    pub const fn giving_way(self, when: GivesWay) -> Self {
        Definition {
            gives_way: Some(when),
            ..self
        }
    }

    /// Says that it relies on rates.
    pub const fn relying_on_rates(self) -> Self {
        Definition {
            relies_on_rates: true,
            ..self
        }
    }

    /// Makes it secondary.
    pub const fn secondary(self) -> Self {
        Definition {
            is_secondary: true,
            ..self
        }
    }
}

/// A check of windows.
///
/// It may remember measurements over a bounded span. It never remembers findings, which is the
/// tracker's job.
pub trait WindowCheck: Send {
    /// Judges the next window.
    fn judge(&mut self, view: &View, window: &Window) -> Verdict;

    /// Judges the time from `--baseline` to the first reading, if the check can.
    ///
    /// That may be days, over which only rises mean something, and rates do not.
    fn judge_since_baseline(&mut self, _view: &View, _window: &Window) -> Option<Verdict> {
        None
    }

    /// Sees each reading before the window that it ends, for what a new process has counted so far.
    fn note_reading(&mut self, _frame: &Frame) {}

    /// Judges what it has held back for more evidence, since the input has ended.
    fn conclude(&mut self, _view: &View) -> Option<Verdict> {
        None
    }
}

/// A check's answer: what it detected, or why it could not look.
pub type Verdict = Result<Judgement, Skip>;

/// Why a check could not look, as a clause that follows "Skipped NAME:".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skip(pub &'static str);

impl Skip {
    /// What a check of jobs answers to an input that holds nothing of any job.
    pub const NO_JOB: Skip = Skip("the input has no counters or logs of a job's ranks");
}

/// Skips the check for this reason, unless the condition holds.
pub fn require(condition: bool, reason: &'static str) -> Result<(), Skip> {
    if condition { Ok(()) } else { Err(Skip(reason)) }
}

/// What a check found when it looked. No detections means that all is well.
#[derive(Default)]
pub struct Judgement {
    /// What is wrong.
    pub detections: Vec<Detection>,
    /// The keys of earlier detections that more evidence has shown to be wrong.
    pub withdrawn: Vec<String>,
    /// What the check could not see. Each is worded as a sentence when a report is made.
    pub gaps: Vec<Box<dyn Display + Send>>,
    /// A sign of a fault that the check could neither prove nor rule out, as a clause.
    ///
    /// A report that has one does not call the fabric fine.
    pub doubt: Option<String>,
    /// The pairs of adapters whose route was followed to its end, by the switches that it crosses.
    pub routes: Option<BTreeMap<usize, u64>>,
}

impl From<Vec<Detection>> for Judgement {
    fn from(detections: Vec<Detection>) -> Self {
        Judgement {
            detections,
            ..Judgement::default()
        }
    }
}
