//! How a run differs from a good one, by host and rail.
//!
//! All figures are rates or shares, so the runs may differ in length. On the same hosts, each link
//! is held against itself. On others it is held against the range of its rail, since the hosts of
//! one job often have different parts to play.

#[cfg(test)]
mod tests;

use crate::usage::{LinkUse, Usage};
use fabtop_model::amounts::median;
use fabtop_model::hostlist;
use fabtop_model::text::{bit_rate, percent, scaled};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Traffic differs from this share of the larger figure.
const TRAFFIC_SHARE: f64 = 0.1;

/// Traffic that differs by fewer bytes a second than this is the noise of an idle link.
const MIN_TRAFFIC: f64 = 1e6;

/// A share of the time differs from this much.
const TIME_SHARE: f64 = 0.05;

/// Errors differ from this factor.
const ERROR_FACTOR: f64 = 2.0;

const SECONDS_IN_HOUR: f64 = 3600.0;

/// What is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quantity {
    /// How many of a host's links are up.
    Links,
    /// A link's rate, in bytes a second.
    LinkRate,
    /// A link's errors in an hour.
    Errors,
    /// The share of the time for which a link waited.
    Stall,
    /// The bytes a second that a link sent.
    Traffic,
    /// The share of the time that a rank spent in MPI.
    MpiTime,
}

const QUANTITIES: [Quantity; 6] = [
    Quantity::Links,
    Quantity::LinkRate,
    Quantity::Errors,
    Quantity::Stall,
    Quantity::Traffic,
    Quantity::MpiTime,
];

impl Quantity {
    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Quantity::Links => "links up",
            Quantity::LinkRate => "link rate",
            Quantity::Errors => "errors",
            Quantity::Stall => "stall",
            Quantity::Traffic => "sent",
            Quantity::MpiTime => "time in MPI",
        }
    }

    /// A value of it for people.
    pub fn show(self, value: f64) -> String {
        match self {
            Quantity::Links => value.to_string(),
            Quantity::LinkRate | Quantity::Traffic => bit_rate(value),
            Quantity::Errors => scaled(value, "") + "/h",
            Quantity::Stall | Quantity::MpiTime => percent(value),
        }
    }

    fn differs(self, a: f64, b: f64) -> bool {
        let gap = (a - b).abs();

        match self {
            Quantity::Links | Quantity::LinkRate => gap > 0.0,
            Quantity::Errors => a.max(b) > ERROR_FACTOR * a.min(b),
            Quantity::Stall | Quantity::MpiTime => gap >= TIME_SHARE,
            Quantity::Traffic => gap >= MIN_TRAFFIC.max(TRAFFIC_SHARE * a.max(b)),
        }
    }

    fn of_link(self, link: &LinkUse) -> Option<f64> {
        match self {
            Quantity::LinkRate => link.capacity,
            Quantity::Errors => Some(link.errors.mean()? * SECONDS_IN_HOUR),
            Quantity::Stall => link.stall.mean(),
            Quantity::Traffic => link.sent.mean(),
            Quantity::Links | Quantity::MpiTime => None,
        }
    }
}

/// Hosts on which one quantity differs in one direction. The field names are those of JSON.
#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    /// What differs.
    pub quantity: Quantity,
    /// The hosts, as a list such as `gpu[01-04]`.
    pub hosts: String,
    /// The rails on which it does. It is empty for what belongs to no rail.
    pub rails: Vec<String>,
    /// The median of their values in this run.
    pub value: f64,
    /// The median of what they are held against.
    pub baseline: f64,
    /// The host, with its rail or rank, that differs most.
    pub furthest: String,
    /// Its value.
    pub furthest_value: f64,
}

/// One link's, rank's or host's value.
struct Figure<'a> {
    host: &'a str,
    rail: &'a str,
    rank: Option<u32>,
    value: f64,
}

impl<'a> Figure<'a> {
    /// What it is in any run. A rank plays the same part on whatever host.
    fn key(&self) -> (&'a str, &'a str, Option<u32>) {
        let host = if self.rank.is_some() { "" } else { self.host };
        (host, self.rail, self.rank)
    }

    fn label(&self) -> String {
        match self.rank {
            Some(rank) => format!("{} rank {rank}", self.host),
            None => format!("{} {}", self.host, self.rail).trim_end().into(),
        }
    }
}

struct Deviation<'a> {
    figure: Figure<'a>,
    baseline: f64,
}

/// What differs between a run and a good one, or `None` if they have no figure in common.
pub fn differences(run: &Usage, good: &Usage) -> Option<Vec<Difference>> {
    let mut differences = Vec::new();
    let mut has_compared = false;

    for quantity in QUANTITIES {
        let ours = figures(run, quantity);
        let theirs = figures(good, quantity);
        let is_measured = !matches!(quantity, Quantity::Links | Quantity::LinkRate);
        has_compared |= is_measured && !ours.is_empty() && !theirs.is_empty();

        let (higher, lower): (Vec<_>, Vec<_>) = deviations(quantity, ours, &theirs)
            .into_iter()
            .partition(|found| found.figure.value > found.baseline);

        differences.extend(grouped(quantity, &lower));
        differences.extend(grouped(quantity, &higher));
    }

    has_compared.then_some(differences)
}

fn figures(usage: &Usage, quantity: Quantity) -> Vec<Figure<'_>> {
    let figure = |host, rail, rank, value| Figure {
        host,
        rail,
        rank,
        value,
    };
    let mut figures = Vec::new();
    let mut links_up: BTreeMap<&str, f64> = BTreeMap::new();

    for link in &usage.links {
        *links_up.entry(&link.host).or_default() += f64::from(link.is_up);

        if let Some(value) = quantity.of_link(link) {
            figures.push(figure(&link.host, &link.rail, None, value));
        }
    }

    if quantity == Quantity::Links {
        for (host, links) in links_up {
            figures.push(figure(host, "", None, links));
        }
    }

    if quantity == Quantity::MpiTime {
        for rank in &usage.ranks {
            if let Some(share) = rank.in_mpi.mean() {
                figures.push(figure(&rank.host, "", Some(rank.number), share));
            }
        }
    }

    figures
}

fn deviations<'a>(
    quantity: Quantity,
    ours: Vec<Figure<'a>>,
    good: &[Figure],
) -> Vec<Deviation<'a>> {
    let twins: BTreeMap<_, f64> = good.iter().map(|it| (it.key(), it.value)).collect();
    let are_same = ours.len() == good.len() && ours.iter().all(|it| twins.contains_key(&it.key()));

    let mut all = Vec::new();
    let mut by_rail: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for figure in good {
        all.push(figure.value);
        by_rail.entry(figure.rail).or_default().push(figure.value);
    }
    for values in by_rail.values_mut().chain([&mut all]) {
        values.sort_by(f64::total_cmp);
    }

    let mut deviations = Vec::new();
    for figure in ours {
        // A link's rate and a host's links do not depend on the part that the host plays.
        let is_fixed = matches!(quantity, Quantity::Links | Quantity::LinkRate);
        let twin = twins.get(&figure.key()).filter(|_| are_same || is_fixed);

        let likes = match twin {
            Some(twin) => std::slice::from_ref(twin),
            None => by_rail.get(figure.rail).unwrap_or(&all),
        };
        let Some((&lowest, &highest)) = likes.first().zip(likes.last()) else {
            continue;
        };

        if quantity.differs(figure.value, figure.value.clamp(lowest, highest)) {
            let baseline = likes[likes.len() / 2];
            deviations.push(Deviation { figure, baseline });
        }
    }
    deviations
}

/// One difference for each set of hosts, with all the rails on which just those hosts deviate.
fn grouped(quantity: Quantity, deviations: &[Deviation]) -> Vec<Difference> {
    let mut by_rail: BTreeMap<&str, Vec<&Deviation>> = BTreeMap::new();
    for found in deviations {
        by_rail.entry(found.figure.rail).or_default().push(found);
    }

    let mut by_hosts: BTreeMap<String, Vec<&Deviation>> = BTreeMap::new();
    for of_rail in by_rail.into_values() {
        let hosts: BTreeSet<&str> = of_rail.iter().map(|found| found.figure.host).collect();
        let group = by_hosts.entry(hostlist::compress(hosts)).or_default();
        group.extend(of_rail);
    }

    let mut differences = Vec::new();
    for (hosts, group) in by_hosts {
        let gap = |found: &Deviation| (found.figure.value - found.baseline).abs();
        let Some(furthest) = group.iter().max_by(|a, b| gap(a).total_cmp(&gap(b))) else {
            continue;
        };

        let value = median(group.iter().map(|found| found.figure.value));
        let baseline = median(group.iter().map(|found| found.baseline));
        let rails = group.iter().map(|found| found.figure.rail);
        let rails: BTreeSet<&str> = rails.filter(|rail| !rail.is_empty()).collect();

        differences.push(Difference {
            quantity,
            hosts,
            rails: rails.into_iter().map(String::from).collect(),
            value: value.unwrap_or(furthest.figure.value),
            baseline: baseline.unwrap_or(furthest.baseline),
            furthest: furthest.figure.label(),
            furthest_value: furthest.figure.value,
        });
    }
    differences
}
