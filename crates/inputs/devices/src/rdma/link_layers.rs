//! Whether this node has a way into an InfiniBand subnet.

use super::Rdma;
use crate::budget::Budget;
use crate::files;
use crate::network::Network;
use crate::scan::Scan;
use crate::selection::Selection;
use fabtop_model::{LinkLayer, PortId, Purpose, Topology};

/// Whether the node has RDMA ports, and none that carries traffic is on InfiniBand.
pub fn lacks_infiniband(selection: &Selection) -> bool {
    // A scan costs firmware commands, which a node with nothing but InfiniBand is spared.
    if !has_other_link_layer(selection) {
        return false;
    }

    let mut topology = Topology::default();
    let mut network = Network::default();
    let mut scan = Scan::default();
    Rdma::scan(
        selection,
        &Budget::default(),
        &mut network,
        &mut topology,
        &mut scan,
    );

    // The ports that manage NVLink switches are InfiniBand's, even in a cluster on Ethernet.
    let leads_to_subnet = |port: PortId| {
        let attachment = topology.node_of(port).attachment.as_ref();
        let only_manages = attachment.is_some_and(|it| it.purpose == Purpose::Management);

        topology[port].link_layer == LinkLayer::Infiniband && !only_manages
    };
    !topology.port_ids().any(leads_to_subnet)
}

fn has_other_link_layer(selection: &Selection) -> bool {
    let class = selection.path("/sys/class/infiniband");

    files::names(&class).iter().any(|device| {
        let layer = files::text(class.join(device).join("ports/1/link_layer"));
        layer.is_some_and(|name| LinkLayer::named(&name) != LinkLayer::Infiniband)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    fn lacks_it(devices: &[(&str, &str)]) -> bool {
        let tree = Tree::new();
        for (device, layer) in devices {
            tree.adapter(device).port_file(device, "link_layer", layer);
        }

        lacks_infiniband(&tree.selection())
    }

    #[test]
    fn a_node_with_only_roce_or_efa_lacks_it() {
        assert!(lacks_it(&[("mlx5_0", "Ethernet")]));
        assert!(lacks_it(&[("efa_0", "Unknown")]));
        assert!(lacks_it(&[("mlx5_0", "Ethernet"), ("smi0", "InfiniBand")]));
    }

    #[test]
    fn a_node_with_both_or_with_nothing_does_not() {
        assert!(!lacks_it(&[
            ("mlx5_0", "Ethernet"),
            ("mlx5_1", "InfiniBand")
        ]));
        assert!(!lacks_it(&[]));
    }
}
