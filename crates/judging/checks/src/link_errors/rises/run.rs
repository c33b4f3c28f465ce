//! One cable's run of errors, and what it points at.

use super::evidence::{Cause, Rise, RisenErrors};
use crate::link_errors::counts::worst_first;
use fabtop_engine::{Detection, Thresholds, View};
use fabtop_model::time::{self, SECOND};
use fabtop_model::{Fault, Nanos, PortId, PortRef, Severity, Span, Topology};
use std::collections::{BTreeMap, VecDeque};

/// Even a good cable has a symbol error now and then, so fewer than this prove no ratio.
const MIN_SYMBOL_ERRORS: u64 = 3;

/// One error counter of one port.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Series {
    pub port: PortRef,
    pub counter: String,
}

/// A cable's errors since it was last quiet for [`super::JUDGED_SPAN`].
pub(super) struct Run {
    pub span: Span,
    pub counters: BTreeMap<Series, CounterRun>,
}

pub(super) struct CounterRun {
    /// The label of the port that counted.
    pub end: String,
    pub fault: Fault,
    pub total: u64,
    /// The time and size of each rise within [`super::JUDGED_SPAN`], oldest first.
    pub recent: VecDeque<(Nanos, u64)>,
}

impl CounterRun {
    pub fn add(&mut self, time: Nanos, rise: u64) {
        self.total = self.total.saturating_add(rise);

        // One entry for each second bounds the memory, however fast the readings come.
        match self.recent.back_mut() {
            Some((last_time, sum)) if *last_time / SECOND == time / SECOND => {
                *last_time = time;
                *sum = sum.saturating_add(rise);
            }
            _ => self.recent.push_back((time, rise)),
        }
    }

    fn recent_rise(&self) -> u64 {
        let rises = self.recent.iter().map(|&(_, rise)| rise);
        rises.fold(0, u64::saturating_add)
    }
}

impl Run {
    pub fn forget_until(&mut self, time: Nanos) {
        for counter in self.counters.values_mut() {
            counter.recent.retain(|&(risen_at, _)| risen_at > time);
        }
    }

    /// The largest recent rise of a counter of this kind, at either end.
    fn recent(&self, fault: Fault) -> u64 {
        let of_kind = self.counters.values().filter(|run| run.fault == fault);
        of_kind.map(CounterRun::recent_rise).max().unwrap_or(0)
    }

    fn cause(&self, bit_error_ratio: Option<f64>, thresholds: &Thresholds) -> Cause {
        let symbol_errors = self.recent(Fault::Symbol);
        let too_many_symbol_errors = match bit_error_ratio {
            Some(ratio) => {
                symbol_errors >= MIN_SYMBOL_ERRORS && ratio >= thresholds.bit_error_ratio
            }
            None => symbol_errors > 0,
        };

        if too_many_symbol_errors || self.recent(Fault::Physical) > 0 {
            Cause::Cable
        } else if self.recent(Fault::Downed) > 0 {
            Cause::Drop
        } else if self.recent(Fault::Dropped) > 0 {
            Cause::Discards
        } else {
            Cause::NothingHere
        }
    }

    /// Whether each end that has discarded lately has hit only traffic that may be lost.
    fn discards_by_design(&self, topology: &Topology) -> bool {
        let mut names_by_end: BTreeMap<&PortRef, Vec<&str>> = BTreeMap::new();
        for (series, run) in &self.counters {
            if run.fault == Fault::Dropped && run.recent_rise() > 0 {
                names_by_end
                    .entry(&series.port)
                    .or_default()
                    .push(&series.counter);
            }
        }

        names_by_end.iter().all(|(end, names)| {
            let port = topology.find_port(end);
            port.is_some_and(|port| topology.fabric(port).may_discard(&topology[port], names))
        })
    }

    pub fn detection(
        &self,
        view: &View,
        port: PortId,
        judged_seconds: f64,
        was_down: bool,
    ) -> Detection {
        let thresholds = view.thresholds();

        let rate = view.topology.link_rate(port);
        let bit_error_ratio = rate
            .and_then(|rate| rate.signalled_bits_per_second())
            .map(|bits| self.recent(Fault::Symbol) as f64 / (bits * judged_seconds))
            .filter(|&ratio| ratio > 0.0);

        let cause = match self.cause(bit_error_ratio, thresholds) {
            // Whatever is routed to a link that is down is discarded, and `link-down` tells of that.
            Cause::Discards if was_down => Cause::NothingHere,
            Cause::Discards if self.discards_by_design(view.topology) => Cause::LossyTraffic,
            cause => cause,
        };
        let is_critical = bit_error_ratio >= Some(thresholds.critical_bit_error_ratio);
        let severity = match cause {
            Cause::Cable if is_critical => Severity::Critical,
            Cause::Cable | Cause::Drop | Cause::Discards => Severity::Warning,
            Cause::LossyTraffic | Cause::NothingHere => Severity::Info,
        };

        let mut counters = Vec::from_iter(&self.counters);
        counters.sort_by_key(|(_, run)| worst_first(run.fault, run.total));

        let mut rises = Vec::new();
        for (series, run) in counters {
            rises.push(Rise {
                end: run.end.clone(),
                counter: series.counter.clone(),
                rise: run.total,
            });
        }
        let weight = rises.iter().map(|rise| rise.rise as f64).sum();

        let evidence = RisenErrors {
            port,
            cause,
            rises,
            seconds: time::seconds(self.span.start, self.span.end),
            bit_error_ratio,
        };
        Detection::on_cable(view.topology, port, severity, evidence).weighing(weight)
    }
}
