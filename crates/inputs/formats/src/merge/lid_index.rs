//! Which node a file means by a LID, where several subnets may each have that LID.
//!
//! A file means the subnet that it tells of itself. Failing that, it means the subnet of the other
//! files in its folder, and then of those in each folder above. Nothing is guessed: a LID that
//! this leaves in doubt is an error.

use super::merged_part::MergedPart;
use crate::subnet_map::{SubnetId, SubnetMap};
use fabtop_model::text::listed;
use fabtop_model::{Lid, NodeId, PortId, Topology};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::{Path, PathBuf};

/// The most nodes that one error names.
const MAX_LISTED: usize = 3;

/// A LID that does not tell which node is meant.
#[derive(Debug, thiserror::Error)]
pub enum LidError {
    /// Several nodes have it.
    #[error(
        "LID {lid} is ambiguous, since it could be any of {nodes}; put each subnet's files in a \
         folder of their own"
    )]
    Ambiguous {
        /// The LID.
        lid: Lid,
        /// The names of the nodes.
        nodes: String,
    },
    /// Only a subnet that the file did not come with has it.
    #[error(
        "LID {lid} is not in the subnet that this file came with, but is {nodes} in another; \
         put the file in the folder of its own subnet"
    )]
    OtherSubnet {
        /// The LID.
        lid: Lid,
        /// The names of the nodes that have it.
        nodes: String,
    },
}

/// A subnet, or a node that no cable ties to one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Domain {
    Subnet(SubnetId),
    Loose(NodeId),
}

/// A node that has a LID.
#[derive(Clone, Copy, PartialEq)]
struct Holder {
    node: NodeId,
    domain: Domain,
}

/// The domains of which some files tell.
type Scope = FxHashSet<Domain>;

/// The holders of each LID, and the scope of each file and folder.
pub struct LidIndex {
    subnets: SubnetMap,
    holders: FxHashMap<Lid, Vec<Holder>>,
    scopes: FxHashMap<PathBuf, Scope>,
}

impl LidIndex {
    /// Indexes the topology into which the parts were merged.
    pub fn new(topology: &Topology, parts: &[MergedPart]) -> LidIndex {
        let mut index = LidIndex {
            subnets: SubnetMap::of(topology),
            holders: FxHashMap::default(),
            scopes: FxHashMap::default(),
        };

        for port in topology.port_ids() {
            index.add_holder(topology, port);
        }
        for part in parts {
            index.add_scope(topology, part);
        }

        index
    }

    fn add_holder(&mut self, topology: &Topology, port: PortId) {
        let holder = Holder {
            node: topology[port].node,
            domain: self.domain(topology, port),
        };

        for lid in topology[port].lids() {
            self.holders.entry(lid).or_default().push(holder);
        }
    }

    fn add_scope(&mut self, topology: &Topology, part: &MergedPart) {
        let ports = part.map.ports.iter();
        let domains: Scope = ports.map(|&port| self.domain(topology, port)).collect();

        for path in part.path().ancestors() {
            self.scopes.entry(path.into()).or_default().extend(&domains);
        }
    }

    fn domain(&self, topology: &Topology, port: PortId) -> Domain {
        match self.subnets.of_port(topology, port) {
            Some(subnet) => Domain::Subnet(subnet),
            None => Domain::Loose(topology[port].node),
        }
    }

    fn holders(&self, lid: Lid) -> &[Holder] {
        self.holders.get(&lid).map_or(&[], Vec::as_slice)
    }

    /// The scope of the file, and then of each folder above it.
    fn scopes(&self, file: &Path) -> impl Iterator<Item = &Scope> {
        file.ancestors().filter_map(|path| self.scopes.get(path))
    }

    /// The node that a file of counters means. It is `None` if no node has the LID.
    pub fn find(
        &self,
        topology: &Topology,
        lid: Lid,
        file: &Path,
    ) -> Result<Option<NodeId>, LidError> {
        let mut holders = self.holders(lid).to_vec();

        if let Some(home) = self.scopes(file).find(|scope| has_subnet(scope)) {
            let is_foreign = |holder: &Holder| {
                matches!(holder.domain, Domain::Subnet(_)) && !home.contains(&holder.domain)
            };

            if !holders.is_empty() && holders.iter().all(is_foreign) {
                let nodes = names(topology, &holders);
                return Err(LidError::OtherSubnet { lid, nodes });
            }
            holders.retain(|holder| !is_foreign(holder));
        }

        self.nearest(topology, lid, file, holders)
    }

    /// The node that a listing of links means by one end of a cable, whose other end is `peer`.
    ///
    /// The listing may be all that joins two pieces of one subnet. So the node may also be outside
    /// the peer's subnet, if its description is the same.
    pub fn find_link_end(
        &self,
        topology: &Topology,
        lid: Lid,
        file: &Path,
        description: &str,
        peer: Option<PortId>,
    ) -> Result<Option<NodeId>, LidError> {
        let peer_domain = peer.map(|peer| self.domain(topology, peer));
        let mut holders = self.holders(lid).to_vec();

        if holders.iter().any(|own| Some(own.domain) == peer_domain) {
            holders.retain(|holder| Some(holder.domain) == peer_domain);
        } else {
            holders.retain(|holder| may_describe(description, topology, holder.node));
        }

        self.nearest(topology, lid, file, holders)
    }

    /// The one holder that is told of nearest to the file.
    fn nearest(
        &self,
        topology: &Topology,
        lid: Lid,
        file: &Path,
        mut holders: Vec<Holder>,
    ) -> Result<Option<NodeId>, LidError> {
        for scope in self.scopes(file) {
            if holders.iter().any(|holder| scope.contains(&holder.domain)) {
                holders.retain(|holder| scope.contains(&holder.domain));
                break;
            }
        }

        let Some(first) = holders.first() else {
            return Ok(None);
        };
        if holders.iter().any(|holder| holder.node != first.node) {
            let nodes = names(topology, &holders);
            return Err(LidError::Ambiguous { lid, nodes });
        }

        Ok(Some(first.node))
    }
}

/// Whether the description is the node's, or either of them is not known.
pub fn may_describe(description: &str, topology: &Topology, node: NodeId) -> bool {
    let own = topology[node].description.trim();
    let description = description.trim();

    own.is_empty() || description.is_empty() || own == description
}

fn has_subnet(scope: &Scope) -> bool {
    scope
        .iter()
        .any(|domain| matches!(domain, Domain::Subnet(_)))
}

fn names(topology: &Topology, holders: &[Holder]) -> String {
    let names = holders.iter().map(|holder| topology[holder.node].name());
    listed(names, MAX_LISTED)
}
