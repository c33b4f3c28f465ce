//! Arranging a layout's series by family, as the text format requires.

use super::allowance::Allowance;
use super::block::{Block, Column, Histogram, Rows};
use super::inventory::port_labels;
use crate::families::{
    self, APP_RANKS_DROPPED, APP_READ_TIME, APP_SERIES_DROPPED, APP_START, READ_TIME, SATURATED,
};
use crate::text::{Family, Labels, Text};
use fabtop_model::{Layout, Owner, Subject};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

/// Roughly the memory that a port takes in a topology, a layout and a plan's labels.
const BYTES_PER_PORT: usize = 400;

/// All of a scrape that depends only on the layout.
pub struct Plan {
    pub(super) layout: Arc<Layout>,
    /// The text that describes the topology.
    pub(super) inventory: Arc<String>,
    /// The labels of each owner.
    pub(super) labels: Vec<Labels>,
    pub(super) blocks: Vec<Block>,
    /// The text that follows the last block.
    pub(super) footer: String,
}

impl Plan {
    pub(super) fn new(layout: &Arc<Layout>, inventory: Arc<String>, max_app_series: usize) -> Plan {
        let owners = layout.owners.iter();
        let labels: Vec<Labels> = owners.map(|owner| owner_labels(layout, owner)).collect();

        let groups = group_like_owners(layout, &labels);
        let leaders = groups.iter().map(|group| group[0]);
        let allowance = Allowance::new(layout, leaders, max_app_series);

        let mut families = Families::default();
        for group in groups {
            let owner = &layout.owners[group[0]];
            let exported = allowance.exported(group[0], owner);
            families.add_group(owner, &group.into(), &exported);
        }

        Plan {
            layout: layout.clone(),
            inventory,
            labels,
            blocks: families.blocks.into_values().flatten().collect(),
            footer: footer(&allowance),
        }
    }

    /// Roughly the memory that it keeps alive, with its layout and topology.
    pub fn size_in_bytes(&self) -> usize {
        self.inventory.len() + self.layout.topology.ports().len() * BYTES_PER_PORT
    }
}

fn footer(allowance: &Allowance) -> String {
    let mut footer = Text::default();
    footer.single(APP_SERIES_DROPPED, allowance.dropped_series);

    if !allowance.dropped_ranks.is_empty() {
        footer.heading(APP_RANKS_DROPPED);
    }
    for (host, ranks) in &allowance.dropped_ranks {
        footer.sample(APP_RANKS_DROPPED, &Labels::of("host", host), ranks);
    }

    footer.into_string()
}

fn owner_labels(layout: &Layout, owner: &Owner) -> Labels {
    match &owner.subject {
        Subject::Port(port) => port_labels(&layout.topology.reference(*port)),
        Subject::Device { host, name } | Subject::Block { host, name } => {
            Labels::of("host", host).with("device", name)
        }
        Subject::Process(process) => Labels::of("host", &process.host)
            .with("pid", process.pid)
            .with("command", &process.command)
            .with_optional("job_id", process.job.as_ref())
            .with_optional("rank", process.rank),
    }
}

/// The owners' indices in groups. Ports that share a set are one group, and others stand alone.
fn group_like_owners(layout: &Layout, labels: &[Labels]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut group_of_set = HashMap::new();
    let mut seen = HashSet::new();

    for (index, owner) in layout.owners.iter().enumerate() {
        // A repeated GUID must not repeat a series, which would spoil the whole scrape.
        let is_new = seen.insert(&labels[index]);
        if !is_new {
            continue;
        }

        let new_group = groups.len();
        let group = match owner.subject {
            Subject::Port(_) => *group_of_set
                .entry(Arc::as_ptr(&owner.set))
                .or_insert(new_group),
            _ => new_group,
        };

        if group == new_group {
            groups.push(Vec::new());
        }
        groups[group].push(index);
    }

    groups
}

/// The blocks of each family.
#[derive(Default)]
struct Families {
    blocks: BTreeMap<Family, Vec<Block>>,
}

impl Families {
    /// Adds the exported counters of a group of owners, which are all like `owner`.
    fn add_group(&mut self, owner: &Owner, group: &Arc<[usize]>, exported: &[bool]) {
        for (family, columns) in columns(owner, exported) {
            self.add(family, group, Rows::Values(columns));
        }

        let histograms = histograms(owner, exported);
        if !histograms.is_empty() {
            let family = families::histogram_family(&owner.subject);
            self.add(family, group, Rows::Histograms(histograms));
        }

        if owner.port().is_some() {
            self.add(SATURATED, group, Rows::Saturated(distinct_counters(owner)));
            self.add(READ_TIME, group, Rows::ReadTime(READ_TIME));
        }

        if let Subject::Process(process) = &owner.subject
            && exported.contains(&true)
        {
            self.add(APP_READ_TIME, group, Rows::ReadTime(APP_READ_TIME));
            self.add(APP_START, group, Rows::Start(process.started));
        }
    }

    fn add(&mut self, family: Family, group: &Arc<[usize]>, rows: Rows) {
        let blocks = self.blocks.entry(family).or_default();
        let heading = if blocks.is_empty() {
            family.heading()
        } else {
            String::new()
        };

        blocks.push(Block {
            heading,
            owners: group.clone(),
            rows,
        });
    }
}

/// The counts and gauges by family. Of two counters that would be one series, the first is kept.
fn columns(owner: &Owner, exported: &[bool]) -> BTreeMap<Family, Vec<Column>> {
    let mut columns = BTreeMap::<Family, Vec<Column>>::new();
    let mut seen = HashSet::new();

    for (index, counter) in owner.set.counters.iter().enumerate() {
        if counter.bucket.is_some() || !exported[index] {
            continue;
        }

        if let Some(metric) = families::unscaled_metric(&owner.subject, counter)
            && seen.insert(metric.clone())
        {
            let column = Column::new(index, counter, metric.family, &metric.labels).unscaled();
            columns.entry(metric.family).or_default().push(column);
        }

        let metric = families::metric_of(&owner.subject, counter);
        if seen.insert(metric.clone()) {
            let column = Column::new(index, counter, metric.family, &metric.labels);
            columns.entry(metric.family).or_default().push(column);
        }
    }

    columns
}

/// The histograms of which every bucket is exported.
fn histograms(owner: &Owner, exported: &[bool]) -> Vec<Histogram> {
    let counters = owner.set.counters.iter();
    let names: BTreeSet<&String> = counters
        .filter_map(|counter| Some(&counter.bucket.as_ref()?.histogram))
        .collect();

    let mut histograms = Vec::new();
    for name in names {
        let mut buckets = owner.set.buckets(name);
        buckets.dedup_by_key(|(upper_bound, _)| *upper_bound);

        if buckets.iter().all(|&(_, counter)| exported[counter]) {
            histograms.push(Histogram {
                family: families::histogram_family(&owner.subject),
                labels: Labels::of("histogram", name),
                buckets,
            });
        }
    }

    histograms
}

/// The index of the first counter of each name.
fn distinct_counters(owner: &Owner) -> Vec<usize> {
    let mut indices = Vec::new();
    let mut seen = HashSet::new();

    for (index, counter) in owner.set.counters.iter().enumerate() {
        let is_new = seen.insert(&counter.name);
        if is_new {
            indices.push(index);
        }
    }

    indices
}
