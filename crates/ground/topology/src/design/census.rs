//! Sorting hosts into kinds, and learning how each kind is cabled.
//!
//! Hosts are of one kind if their names are of one family and their adapters have the same names.
//! Adapters are compared only within a kind, so `HCA-5` and `mlx5_4` may share a leaf.

use super::names::{HostName, families};
use crate::merge::cabled_interface;
use fabtop_model::text::printable;
use fabtop_model::{NodeId, PortId, Topology};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Only so many of a family's commonest kinds can be what another kind falls short of.
const MAX_FULL_KINDS: usize = 16;

/// A kind with one more adapter is still the rule with this share of the other's hosts.
const NEARLY_AS_COMMON: f64 = 0.75;

/// A name with more ports than this is no host's. It is the first word of many descriptions.
const MAX_HOST_PORTS: usize = 128;

/// One cabled port of each host of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct RailName<'a> {
    pub adapter: &'a str,
    pub port: u8,
}

/// A host with a name of its own. Its lists follow the order of its kind's rails.
pub(super) struct NamedHost {
    pub name: String,
    pub kind: usize,
    pub ports: Vec<PortId>,
    pub leaves: Vec<NodeId>,
}

/// Hosts that are alike.
pub(super) struct Kind<'a> {
    /// It is empty where names follow no pattern.
    pub family: String,
    pub rails: Vec<RailName<'a>>,
    /// Its hosts, by their place in the census.
    pub hosts: Vec<usize>,
    /// A kind that is about as common or more so, and that has more adapters.
    pub fuller: Option<usize>,
}

/// What the hosts of one kind have on one leaf.
#[derive(Default)]
pub(super) struct LeafUse {
    /// How many adapters of each rail.
    pub by_rail: Vec<usize>,
    /// A host that is cabled in the commonest way.
    pub model: Model,
}

/// A host whose leaves are those of others too.
#[derive(Clone, Copy, Default)]
pub(super) struct Model {
    pub host: usize,
    /// How many hosts are cabled just so.
    pub copies: usize,
}

/// The hosts that are cabled to switches.
pub(super) struct Census<'a> {
    /// They are in the order of their names.
    pub hosts: Vec<NamedHost>,
    pub kinds: Vec<Kind<'a>>,
    leaf_uses: FxHashMap<(usize, NodeId), LeafUse>,
    /// By leaf, how many adapters on it could be any host's.
    unowned: FxHashMap<NodeId, usize>,
}

struct Attachment<'a> {
    rail: RailName<'a>,
    port: PortId,
    leaf: NodeId,
}

impl<'a> Census<'a> {
    pub fn of(topology: &'a Topology) -> Census<'a> {
        let mut census = Census {
            hosts: Vec::new(),
            kinds: Vec::new(),
            leaf_uses: FxHashMap::default(),
            unowned: FxHashMap::default(),
        };

        let hosts = census.gather(topology);
        census.sort_into_kinds(topology, hosts);
        census.find_fuller_kinds();
        census.learn_cabling();
        census
    }

    /// The ports of each host, in the order of the hosts' names and then of their rails.
    fn gather(&mut self, topology: &'a Topology) -> Vec<Vec<Attachment<'a>>> {
        let mut by_host: BTreeMap<&str, Vec<Attachment>> = BTreeMap::new();
        let mut displaced = Vec::new();

        for port in topology.host_ports() {
            if !topology.is_leading_plane(port) {
                continue;
            }
            let Some(leaf) = topology
                .far_node(port)
                .filter(|&far| topology[far].is_switch())
            else {
                continue;
            };
            let Some((host, adapter)) = topology.node_of(port).host_and_rail() else {
                *self.unowned.entry(leaf).or_default() += 1;
                continue;
            };

            // Only some hosts may be known by their RDMA devices, but all are by their interfaces.
            let adapter = cabled_interface(topology, port).unwrap_or(adapter);

            let name = HostName::of(host);
            if topology.is_plane(port) && topology[port].number.is_multiple_of(2) {
                displaced.push(name.stem);
            }

            let rail = RailName {
                adapter: if adapter.is_empty() {
                    name.rail
                } else {
                    adapter
                },
                port: topology[port].number,
            };
            let attachments = by_host.entry(name.stem).or_default();
            attachments.push(Attachment { rail, port, leaf });
        }

        // A port that has lost its first plane shows on another chip than its likes do.
        for host in displaced {
            by_host.remove(host);
        }

        let mut hosts = Vec::new();
        for mut attachments in by_host.into_values() {
            attachments.sort_by_key(|attachment| attachment.rail);

            // A name that comes with one adapter twice, as `ubuntu` may, is that of several hosts.
            let are_distinct = attachments.windows(2).all(|two| two[0].rail != two[1].rail);
            if are_distinct && attachments.len() <= MAX_HOST_PORTS {
                hosts.push(attachments);
                continue;
            }

            for Attachment { leaf, .. } in attachments {
                *self.unowned.entry(leaf).or_default() += 1;
            }
        }

        hosts
    }

    fn sort_into_kinds(&mut self, topology: &Topology, hosts: Vec<Vec<Attachment<'a>>>) {
        let names: Vec<String> = hosts
            .iter()
            .map(|attachments| host_name(topology, attachments))
            .collect();
        let families = families(&names);
        let mut kind_of = FxHashMap::default();

        for ((attachments, name), family) in hosts.iter().zip(names).zip(families) {
            let rails: Vec<RailName> = attachments.iter().map(|one| one.rail).collect();
            let entry = kind_of.entry((family, rails));
            let (family, rails) = entry.key().clone();

            let kind = *entry.or_insert(self.kinds.len());
            if kind == self.kinds.len() {
                self.kinds.push(Kind {
                    family,
                    rails,
                    hosts: Vec::new(),
                    fuller: None,
                });
            }

            self.kinds[kind].hosts.push(self.hosts.len());
            self.hosts.push(NamedHost {
                name,
                kind,
                ports: attachments.iter().map(|one| one.port).collect(),
                leaves: attachments.iter().map(|one| one.leaf).collect(),
            });
        }
    }

    fn find_fuller_kinds(&mut self) {
        let mut commonest_first: Vec<usize> = (0..self.kinds.len()).collect();
        commonest_first.sort_by_key(|&kind| {
            let kind = &self.kinds[kind];
            Reverse((kind.hosts.len(), kind.rails.len()))
        });

        let mut by_family: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for kind in commonest_first {
            let own = &self.kinds[kind];
            let commoner = by_family.entry(own.family.clone()).or_default();

            let mut candidates = commoner.iter().copied();
            let superset = candidates
                .clone()
                .find(|&other| own.is_part_of(&self.kinds[other]));
            let renamed = candidates.find(|&other| own.is_renamed_part_of(&self.kinds[other]));

            if own.hosts.len() > 1 && commoner.len() < MAX_FULL_KINDS {
                commoner.push(kind);
            }
            self.kinds[kind].fuller = superset.or(renamed);
        }

        // Of two units, the one that lost a leaf has more hosts once the other has a single fault.
        for commonest in by_family.values() {
            for &kind in commonest {
                let own = &self.kinds[kind];
                let mut others = commonest.iter().copied();
                let rival = others.find(|&other| own.is_just_short_of(&self.kinds[other]));

                self.kinds[kind].fuller = own.fuller.or(rival);
            }
        }
    }

    fn learn_cabling(&mut self) {
        let mut copies: FxHashMap<(usize, &[NodeId]), usize> = FxHashMap::default();

        for (place, host) in self.hosts.iter().enumerate() {
            let copies = copies.entry((host.kind, &host.leaves)).or_default();
            *copies += 1;

            for (rail, &leaf) in host.leaves.iter().enumerate() {
                let leaf_use = self.leaf_uses.entry((host.kind, leaf)).or_default();
                leaf_use.by_rail.resize(host.leaves.len(), 0);
                leaf_use.by_rail[rail] += 1;

                if *copies > leaf_use.model.copies {
                    leaf_use.model = Model {
                        host: place,
                        copies: *copies,
                    };
                }
            }
        }
    }

    /// What the hosts of a kind have on a leaf, if anything.
    pub fn leaf_use(&self, kind: usize, leaf: NodeId) -> Option<&LeafUse> {
        self.leaf_uses.get(&(kind, leaf))
    }

    /// The leaf of each rail, as the kind's hosts around these leaves agree on it.
    pub fn usual_leaves(&self, kind: usize, leaves: &[NodeId]) -> Option<&[NodeId]> {
        let uses = leaves.iter().filter_map(|&leaf| self.leaf_use(kind, leaf));
        let model = uses.map(|leaf_use| leaf_use.model).max_by_key(|model| {
            let theirs = &self.hosts[model.host].leaves;
            let shared = leaves.iter().filter(|leaf| theirs.contains(leaf));
            (shared.count(), model.copies)
        })?;

        let usual = &self.hosts[model.host].leaves;
        let is_on_one_leaf = usual.iter().all(|&leaf| leaf == usual[0]);
        (model.copies > 1 || is_on_one_leaf).then_some(usual)
    }

    /// How many adapters on a leaf could be any host's.
    pub fn unowned_on(&self, leaf: NodeId) -> usize {
        self.unowned.get(&leaf).copied().unwrap_or(0)
    }
}

impl Kind<'_> {
    /// Whether the other kind has all of this one's rails, and more.
    pub fn is_part_of(&self, other: &Kind) -> bool {
        let is_shared = |rail| other.rails.contains(rail);
        self.rails.len() < other.rails.len() && self.rails.iter().all(is_shared)
    }

    /// Whether the other kind has one more of several rails, and nearly as many hosts.
    fn is_just_short_of(&self, other: &Kind) -> bool {
        self.rails.len() + 1 == other.rails.len()
            && self.is_part_of(other)
            && self.has_most_of(other)
            && other.hosts.len() as f64 >= NEARLY_AS_COMMON * self.hosts.len() as f64
    }

    /// Whether this kind names its adapters in another style, and has one less of several.
    fn is_renamed_part_of(&self, other: &Kind) -> bool {
        self.rails.len() + 1 == other.rails.len()
            && self.has_most_of(other)
            && !self.rails.iter().any(|rail| other.rails.contains(rail))
    }

    /// Whether it has more than half as many rails as the other.
    pub fn has_most_of(&self, other: &Kind) -> bool {
        2 * self.rails.len() > other.rails.len()
    }

    /// A rail's name for people, with the port's number where the adapter has several cabled.
    pub fn rail_name(&self, rail: usize) -> String {
        let RailName { adapter, port } = self.rails[rail];
        let ports = self.rails.iter().filter(|other| other.adapter == adapter);

        if ports.count() > 1 {
            format!("{}[{port}]", printable(adapter))
        } else {
            printable(adapter).into_owned()
        }
    }
}

/// A host goes by the name that its adapters give, less any part that differs with the rail.
fn host_name(topology: &Topology, attachments: &[Attachment]) -> String {
    let name_at = |attachment: &Attachment| topology.node_of(attachment.port).host();
    let first = name_at(&attachments[0]);
    let name = HostName::of(&first);

    let is_same = |other: &Attachment| name_at(other) == first;
    if name.rail.is_empty() || attachments.iter().all(is_same) {
        return first;
    }

    name.stem.to_owned()
}
