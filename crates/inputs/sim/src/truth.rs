//! What really held traffic up, read from the queues. No diagnosis ever sees this.

use crate::network::Network;
use fabtop_model::{PortId, PortRef, Topology};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A port that waits for less of the time than this is not counted as held up.
const HELD_UP: f64 = 0.05;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Truth {
    pub roots: BTreeSet<PortRef>,
    /// Both ends of each cable that damaged packets.
    pub bad_cables: BTreeSet<PortRef>,
    pub slow_senders: BTreeSet<PortRef>,
    pub deadlock: bool,
}

/// For each starved port, how often each port beyond it held most of its credits.
#[derive(Default)]
pub(crate) struct Blame {
    samples: u32,
    counts: HashMap<(usize, Option<usize>), u32>,
}

impl Blame {
    pub fn sample(&mut self, network: &Network) {
        self.samples += 1;
        let mut holders: BTreeMap<(usize, Option<usize>), u32> = BTreeMap::new();
        for (held, wants) in network
            .waiting()
            .filter(|&(held, _)| network.channels[held].starved_at == network.now)
        {
            *holders
                .entry((
                    held / network.lanes,
                    wants.map(|wants| wants / network.lanes),
                ))
                .or_default() += 1;
        }
        let holders: Vec<_> = holders.into_iter().collect();
        for of_port in holders.chunk_by(|a, b| a.0.0 == b.0.0) {
            of_port
                .iter()
                .max_by_key(|(_, packets)| packets)
                .into_iter()
                .for_each(|&(pair, _)| *self.counts.entry(pair).or_default() += 1);
        }
    }

    /// A root holds another port up while nothing holds it up, or else is held up by its own host.
    ///
    /// `stall` gives each port's share of time stalled, or `None` for a port inside a TofuD node.
    pub fn roots(&self, topology: &Topology, stall: impl Fn(usize) -> Option<f64>) -> Vec<PortRef> {
        let often = self
            .counts
            .iter()
            .filter(|&(_, &count)| f64::from(count) >= HELD_UP * f64::from(self.samples));
        let root = |(&(waiter, holder), _): (&(usize, Option<usize>), &u32)| match holder
            .and_then(|holder| Some((holder, stall(holder)?)))
        {
            _ if stall(waiter).is_some_and(|stall| stall < HELD_UP) => None,
            Some((holder, own)) => (own < HELD_UP).then_some(holder),
            None => stall(waiter).map(|_| waiter),
        };
        often
            .filter_map(root)
            .map(|port| topology.reference(PortId(port as u32)))
            .collect()
    }
}
