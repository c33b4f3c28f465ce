//! Measurements with their paths, and with whether other pairs may have been in their way.

use crate::ceiling::{Ceilings, card};
use crate::parts::{leaf, trunks};
use fabtop_model::{Latency, NodeId, Operation, Pair, PairFailure, PortId, Topology};
use rustc_hash::FxHashMap;

/// So few flows at once seldom meet, though their routes are not known.
pub(crate) const MAX_QUIET_FLOWS: usize = 4;

/// Messages smaller than this do not fill a link.
pub(crate) const MIN_SIZE_FOR_LINE_RATE: u32 = 64 * 1024;

/// What must be equal for two bandwidths to be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Kind {
    /// How the data was moved.
    pub operation: Operation,
    /// The bytes in each message.
    pub size: u32,
    /// Whether data also went the other way.
    pub both_ways: bool,
    /// The bytes a second that the path can carry by design, if that is known.
    pub ceiling: Option<u64>,
    /// The two adapters' models, where messages are so small that the adapters set the pace.
    pub models: Option<[u16; 2]>,
}

/// One direction of one pair in one round. Of a sweep of sizes, the largest stands for all.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The port that the data left.
    pub from: PortId,
    /// The port that the data reached.
    pub to: PortId,
    /// The round.
    pub round: u32,
    /// What it can be compared with.
    pub kind: Kind,
    /// The bytes a second that arrived.
    pub bandwidth: Option<f64>,
    /// The time that the smallest message took.
    pub latency: Option<Latency>,
    /// Why it failed at any size.
    pub failure: Option<PairFailure>,
    /// The sending ports of the links between switches that it crossed, if they are known.
    pub trunks: Option<Vec<PortId>>,
    /// Another pair may have shared a link or a card with it, so it may be slow with no fault.
    pub is_crowded: bool,
    /// Its route is known to have been its own, or no other pair with an unknown route ran.
    pub(crate) is_solo: bool,
    half: u8,
}

/// Something that two flows at once would have to share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Resource {
    Trunk(PortId),
    OutOf(NodeId),
    Into(NodeId),
    SendingCard(u64),
    ReceivingCard(u64),
}

/// What a flow needs for itself, if it is to be known that nothing was in its way.
pub(crate) fn resources(
    topology: &Topology,
    from: PortId,
    to: PortId,
    trunks: Option<&[PortId]>,
) -> Vec<Resource> {
    let mut resources = vec![
        Resource::SendingCard(card(topology, from)),
        Resource::ReceivingCard(card(topology, to)),
    ];

    if let Some(trunks) = trunks {
        resources.extend(trunks.iter().copied().map(Resource::Trunk));
    } else {
        resources.extend(leaf(topology, from).map(Resource::OutOf));
        resources.extend(leaf(topology, to).map(Resource::Into));
    }

    resources
}

/// The samples of the pairs whose ports the topology has, in the order of their rounds.
pub(crate) fn samples(topology: &Topology, pairs: &[Pair]) -> Vec<Sample> {
    let ceilings = Ceilings::new(topology);
    let mut samples: Vec<Sample> = Vec::new();
    let mut places = FxHashMap::default();

    for pair in pairs {
        let (Some(from), Some(to)) = (topology.find_port(&pair.from), topology.find_port(&pair.to))
        else {
            continue;
        };

        let key = (pair.round, from, to, pair.operation, pair.both_ways);
        let place = *places.entry(key).or_insert(samples.len());
        if place == samples.len() {
            let trunks = trunks(topology, from, to);
            let ceiling = ceilings.of_path(from, to, trunks.as_deref());

            samples.push(Sample {
                from,
                to,
                round: pair.round,
                half: pair.half,
                kind: Kind {
                    operation: pair.operation,
                    size: pair.size,
                    both_ways: pair.both_ways,
                    ceiling: ceiling.map(|ceiling| ceiling as u64),
                    models: None,
                },
                bandwidth: None,
                latency: None,
                failure: None,
                trunks,
                is_crowded: false,
                is_solo: false,
            });
        }

        samples[place].add(pair);
    }

    for sample in &mut samples {
        if sample.kind.size < MIN_SIZE_FOR_LINE_RATE {
            let model = |port| topology.node_of(port).device_id;
            sample.kind.models = Some([sample.from, sample.to].map(model));
        }
    }

    samples.sort_by_key(Sample::moment);
    for at_once in samples.chunk_by_mut(|a, b| a.moment() == b.moment()) {
        mark_crowded(topology, at_once);
    }

    samples
}

impl Sample {
    fn moment(&self) -> (u32, u8, Operation) {
        (self.round, self.half, self.kind.operation)
    }

    fn add(&mut self, pair: &Pair) {
        if let Some(failure) = pair.failure {
            // Nothing may hide damaged data.
            if self.failure != Some(PairFailure::Corrupt) {
                self.failure = Some(failure);
            }
            return;
        }

        let is_number = |bandwidth: &f64| bandwidth.is_finite() && *bandwidth >= 0.0;
        if let Some(bandwidth) = pair.bandwidth.filter(is_number)
            && (self.bandwidth.is_none() || pair.size > self.kind.size)
        {
            self.bandwidth = Some(bandwidth);
            self.kind.size = pair.size;
        }

        if let Some(latency) = pair.latency
            && latency.median.is_normal()
            && self.latency.is_none_or(|known| latency.size < known.size)
        {
            self.latency = Some(latency);
        }
    }
}

fn mark_crowded(topology: &Topology, at_once: &mut [Sample]) {
    let needs =
        |sample: &Sample| resources(topology, sample.from, sample.to, sample.trunks.as_deref());

    let mut users: FxHashMap<Resource, usize> = FxHashMap::default();
    for resource in at_once.iter().flat_map(needs) {
        *users.entry(resource).or_default() += 1;
    }

    let unrouted = at_once.iter().filter(|sample| sample.trunks.is_none());
    let unrouted = unrouted.count();
    let is_busy = unrouted > MAX_QUIET_FLOWS;
    let own_flows = |sample: &Sample| 1 + usize::from(sample.kind.both_ways);

    for sample in at_once {
        let shares = needs(sample).iter().any(|resource| users[resource] > 1);
        sample.is_crowded = shares || (is_busy && sample.trunks.is_none());
        sample.is_solo = !shares && (sample.trunks.is_some() || unrouted <= own_flows(sample));
    }
}
