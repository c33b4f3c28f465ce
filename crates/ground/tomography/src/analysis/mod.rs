//! From a probe's pairs to the faults that explain them.

mod chance;
mod failures;
mod single_paths;
mod speeds;

use crate::blame::Observation;
use crate::parts::Part;
use crate::samples::{Kind, MIN_SIZE_FOR_LINE_RATE, Sample, samples};
use crate::usual::median;
use fabtop_model::{Pair, PortId, Topology};
use rustc_hash::FxHashSet;

/// Sound adapters reach 90% of their ceiling or more. This leaves room for a small MTU.
const FAR_BELOW_CEILING: f64 = 0.65;

/// What is wrong with a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    /// The data was damaged.
    Corrupt,
    /// Nothing got through.
    Unreachable,
    /// An adapter refused the work.
    Refused,
    /// The bandwidth is low.
    Slow,
    /// The latency is high.
    Late,
}

/// One cause of bad results.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What is wrong with the pairs.
    pub symptom: Symptom,
    /// The part at fault, or those that the pairs cannot tell apart, or none if no part fits.
    pub parts: Vec<Part>,
    /// The places of its results among [`Analysis::samples`]. There is at least one.
    pub samples: Vec<usize>,
    /// Their median share of the usual speed.
    pub share: f64,
    /// The bandwidth or the latency of like pairs.
    pub usual: f64,
}

impl Fault {
    fn new(symptom: Symptom, parts: Vec<Part>, evidence: &[Observation]) -> Fault {
        Fault {
            symptom,
            parts,
            samples: evidence.iter().map(|seen| seen.index).collect(),
            share: median(evidence.iter().map(|seen| seen.share)),
            usual: median(evidence.iter().map(|seen| seen.usual)),
        }
    }
}

/// The bandwidth that is usual among like pairs.
#[derive(Clone, Debug)]
pub struct Level {
    /// What the pairs have in common.
    pub kind: Kind,
    /// The bytes a second of those with nothing wrong of their own.
    pub usual: f64,
    /// The bytes a second of those that nothing was in the way of, if there are any.
    pub alone: Option<f64>,
    /// The places of the pairs among [`Analysis::samples`]. There is at least one.
    pub samples: Vec<usize>,
}

impl Level {
    /// The bytes a second that these pairs should come near, if their links' rate tells.
    pub fn line_rate(&self) -> Option<f64> {
        let ceiling = self.kind.ceiling? as f64;
        (self.kind.size >= MIN_SIZE_FOR_LINE_RATE).then_some(ceiling)
    }

    /// Whether even the best of them stay far below that.
    pub fn is_far_below_line_rate(&self) -> bool {
        let reached = self.usual.max(self.alone.unwrap_or_default());
        self.line_rate()
            .is_some_and(|rate| reached < FAR_BELOW_CEILING * rate)
    }
}

/// What more rounds could settle.
#[derive(Default)]
pub(crate) struct Doubts {
    /// The parts that explain bad results best.
    pub suspects: FxHashSet<Part>,
    /// Those of them that are far too bad for noise, and have no rival.
    pub settled: FxHashSet<Part>,
    /// The parts that only bad results have crossed.
    pub uncleared: Vec<Part>,
    /// The senders and receivers of bad results that no part explains, the most pressing first.
    pub pairs: Vec<(PortId, PortId)>,
    /// Those that stay slow, and have yet to show that they are slow with nothing else running.
    pub solo_pairs: Vec<(PortId, PortId)>,
}

/// What a probe's pairs say.
#[derive(Default)]
pub struct Analysis {
    /// The measurements whose ports the topology has.
    pub samples: Vec<Sample>,
    /// What is at fault.
    pub faults: Vec<Fault>,
    /// What is usual, for each kind of pair.
    pub levels: Vec<Level>,
    /// The parts that were slow whenever they were crossed, but too seldom to be blamed.
    pub unproven: Vec<Part>,
    /// How many results failed once, and not when the pair was tried again.
    pub passing_failures: usize,
    pub(crate) doubts: Doubts,
}

impl Analysis {
    /// Explains the pairs by what the topology knows of cables, rates and routes.
    pub fn new(topology: &Topology, pairs: &[Pair]) -> Analysis {
        let samples = samples(topology, pairs);
        let mut analysis = Analysis::default();

        failures::explain(topology, &samples, &mut analysis);
        speeds::explain_bandwidths(topology, &samples, &mut analysis);
        speeds::explain_latencies(topology, &samples, &mut analysis);

        Analysis {
            samples,
            ..analysis
        }
    }
}
