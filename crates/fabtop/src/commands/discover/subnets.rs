//! The size and the shape of a fabric, and of each of its subnets.

use fabtop_model::text::count;
use fabtop_model::{Identity, Shape, Topology};
use fabtop_topology::{Subnet, shape, subnets};
use serde::Serialize;
use std::fmt;
use std::sync::Arc;

/// How much a topology holds.
#[derive(Serialize)]
pub struct Size {
    switches: usize,
    adapters: usize,
    links: usize,
}

impl Size {
    /// Counts the switches, the hosts' adapters and the links.
    pub fn of(topology: &Topology) -> Size {
        let nodes = topology.nodes().iter();

        Size {
            switches: topology.switches().count(),
            adapters: nodes.filter(|node| node.is_host_adapter()).count(),
            links: topology.links().count(),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let switches = count(self.switches, "switch");
        let adapters = count(self.adapters, "adapter");
        let links = count(self.links, "link");

        write!(f, "{switches}, {adapters}, {links}")
    }
}

/// One of several subnets.
#[derive(Serialize)]
pub struct SubnetSummary {
    /// The id of its lowest switch.
    pub name: String,
    /// How much it holds.
    #[serde(flatten)]
    pub size: Size,
    /// Its shape, if it has more than one switch.
    pub shape: Option<Shape>,
    /// Its nodes. An adapter with ports in two subnets is in both.
    pub nodes: Vec<Identity>,
}

impl SubnetSummary {
    fn of(subnet: Subnet) -> SubnetSummary {
        let topology = &subnet.topology;

        SubnetSummary {
            name: subnet.name.unwrap_or_default(),
            size: Size::of(topology),
            shape: shape::recognise(topology),
            nodes: topology
                .nodes()
                .iter()
                .map(|node| node.id.clone())
                .collect(),
        }
    }
}

/// A fabric has either one shape, or several subnets that each have their own.
#[derive(Serialize)]
pub struct Structure {
    /// The shape of the only subnet.
    pub shape: Option<Shape>,
    /// The subnets, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subnets: Vec<SubnetSummary>,
}

impl Structure {
    /// Tells the subnets apart, and recognises their shapes.
    pub fn of(topology: &Arc<Topology>) -> Structure {
        let subnets = subnets(topology);

        if subnets.len() == 1 {
            return Structure {
                shape: shape::recognise(topology),
                subnets: Vec::new(),
            };
        }

        Structure {
            shape: None,
            subnets: subnets.into_iter().map(SubnetSummary::of).collect(),
        }
    }
}
