//! Adapters and rails that are only a little behind, among those that should be just alike.

use super::evidence::{SlowAdapter, SlowRail};
use super::samples::{LinkRate, Sample, rail_of};
use super::steady::{Likes, Pace, Step};
use super::{MAX_IDLE, STOPPED, adapter_detection, busy_median, fade, rail_detection};
use fabtop_engine::{Detection, View};
use fabtop_model::text::printable;
use fabtop_model::{Nanos, PortId, PortRef, Topology, Window};
use std::collections::{BTreeMap, BTreeSet};

/// Fewer adapters cannot agree so well that a small lag would mean something.
const MIN_LIKE_ADAPTERS: usize = 4;

/// In a collective, each adapter sends and receives within this share of what its rail does.
const EVEN: f64 = 0.1;

/// The name and the port number that a rail's adapters share.
type Rail = (String, u8);

#[derive(Default)]
pub(super) struct SlightLags {
    /// By rail and link rate.
    like_adapters: BTreeMap<(Rail, LinkRate), Likes<PortRef>>,
    /// By link rate and number of adapters.
    like_rails: BTreeMap<(LinkRate, usize), Likes<Rail>>,
}

fn rail_at(topology: &Topology, port: PortId) -> Rail {
    (rail_of(topology, port).into(), topology[port].number)
}

/// Whether a rail's traffic is unlike a collective's, as that of storage is, or is held up.
fn is_excused(rail: &[&Sample], usual: f64) -> bool {
    let is_even = |share: f64| (share - usual).abs() <= EVEN * usual;

    rail.iter().any(|sample| {
        sample.is_stalled || !is_even(sample.used) || !sample.received.is_none_or(is_even)
    })
}

/// The pace against which like rails are held.
fn usual_of_rails(paces: &[Pace<Rail>]) -> Option<f64> {
    // Of two, the faster sets the standard, but only if both carry a collective.
    if let [first, second] = paces {
        let are_alike = !first.is_excused && !second.is_excused;
        return are_alike.then_some(first.used.max(second.used));
    }

    busy_median(paces.iter().map(|pace| pace.used))
}

impl SlightLags {
    /// `last_busy` is when any rail was last busy.
    pub fn forget_idle(&mut self, now: Nanos, last_busy: Nanos) {
        self.like_adapters
            .retain(|_, likes| likes.forget_idle(now, MAX_IDLE));
        self.like_rails.retain(|_, likes| {
            likes.forget_idle(last_busy, STOPPED);
            likes.forget_idle(now, MAX_IDLE)
        });
    }

    /// Holds each adapter, and then each rail, against those that have its link rate.
    pub fn add(&mut self, view: &View, window: &Window, rails: &[Vec<Sample>]) {
        let step = Step {
            fade: fade(window),
            limit: view.thresholds().steady_slow_host(),
            start: window.start,
            now: window.end,
        };

        let mut groups: BTreeMap<(Rail, LinkRate), Vec<&Sample>> = BTreeMap::new();
        for samples in rails {
            let rail = rail_at(view.topology, samples[0].port);

            let mut rates = BTreeSet::new();
            for sample in samples {
                rates.insert(sample.rate);
            }

            for rate in rates {
                let of_rate = samples.iter().filter(|sample| sample.rate == rate);
                groups.insert((rail.clone(), rate), of_rate.collect());
            }
        }

        let mut rail_paces: BTreeMap<_, Vec<Pace<Rail>>> = BTreeMap::new();
        for ((rail, rate), samples) in groups {
            let Some(usual) = busy_median(samples.iter().map(|sample| sample.used)) else {
                continue;
            };

            rail_paces
                .entry((rate, samples.len()))
                .or_default()
                .push(Pace {
                    key: rail.clone(),
                    used: usual,
                    is_excused: is_excused(&samples, usual),
                });

            if samples.len() >= MIN_LIKE_ADAPTERS {
                let pace_of = |sample: &&Sample| Pace {
                    key: view.topology.reference(sample.port),
                    used: sample.used,
                    is_excused: sample.is_excused(usual),
                };
                let likes = self.like_adapters.entry((rail, rate)).or_default();
                likes.add(samples.iter().map(pace_of).collect(), usual, step);
            }
        }

        for (kind, paces) in rail_paces {
            if let Some(usual) = usual_of_rails(&paces) {
                self.like_rails
                    .entry(kind)
                    .or_default()
                    .add(paces, usual, step);
            }
        }
    }

    pub fn detections(&self, view: &View, rails: &[Vec<Sample>]) -> Vec<Detection> {
        let limit = view.thresholds().steady_slow_host();
        let mut detections = Vec::new();

        for behind in self
            .like_adapters
            .values()
            .flat_map(|likes| likes.behind(limit))
        {
            if let Some(port) = view.topology.find_port(behind.key) {
                let evidence = SlowAdapter {
                    port,
                    used: behind.stretch.used(),
                    peers_used: behind.stretch.usual(),
                    since: behind.stretch.since,
                };
                detections.push(adapter_detection(view, behind.key, evidence));
            }
        }

        for behind in self
            .like_rails
            .values()
            .flat_map(|likes| likes.behind(limit))
        {
            let (name, _) = behind.key;
            let is_it = |rail: &&Vec<Sample>| rail_at(view.topology, rail[0].port) == *behind.key;

            if let Some(samples) = rails.iter().find(is_it) {
                let evidence = SlowRail {
                    name: printable(name).into_owned(),
                    adapters: samples.iter().map(|sample| sample.port).collect(),
                    used: behind.stretch.used(),
                    others_used: behind.stretch.usual(),
                    since: Some(behind.stretch.since),
                };
                detections.push(rail_detection(view, name, evidence));
            }
        }

        detections
    }
}
