//! What sysfs says about an adapter and its ports, apart from their counters.

use super::gids::{self, Gids};
use super::pci;
use crate::files;
use crate::scan::Scan;
use fabtop_model::{
    Guid, Identity, Lid, LinkLayer, LocalDevice, NodeId, NodeKind, PortId, PortState, Topology,
};
use std::path::Path;

/// The attributes of a port whose change calls for a new scan.
const WATCHED_ATTRIBUTES: [&str; 4] = ["state", "phys_state", "rate", "lid"];

/// The attribute files in one folder.
struct Attributes<'a> {
    folder: &'a Path,
    scan: &'a mut Scan,
}

impl Attributes<'_> {
    fn text(&mut self, name: &str) -> Option<String> {
        self.scan.text(&self.folder.join(name))
    }

    fn nonempty_text(&mut self, name: &str) -> Option<String> {
        self.text(name).filter(|text| !text.is_empty())
    }

    /// Reads a number, which may be followed by its meaning, as in `4: ACTIVE`.
    fn number(&mut self, name: &str) -> Option<u64> {
        let text = self.text(name)?;
        let digits = text.split(':').next()?;
        files::number(digits.as_bytes())
    }

    fn guid(&mut self, name: &str) -> Option<Guid> {
        assigned_guid(&self.text(name)?)
    }
}

fn assigned_guid(text: &str) -> Option<Guid> {
    Guid::parse(text).filter(|guid| guid.0 != 0)
}

/// Adds the adapter in `folder` to the topology, without its ports.
pub fn add_adapter(
    folder: &Path,
    local: LocalDevice,
    topology: &mut Topology,
    scan: &mut Scan,
) -> NodeId {
    let mut attributes = Attributes { folder, scan };

    // Virtual functions and bonds can share a GUID, and must still be told apart.
    let identity = match attributes.guid("node_guid").map(Identity::Guid) {
        Some(identity) if topology.find(&identity).is_none() => identity,
        _ => Identity::Named(format!("{}/{}", local.host, local.device)),
    };
    let id = topology.add_node(identity, NodeKind::Adapter);

    let node = &mut topology[id];
    node.local = Some(local);
    node.description = attributes.text("node_desc").unwrap_or_default();
    node.system = attributes.guid("sys_image_guid");
    node.firmware = attributes.nonempty_text("fw_ver");
    node.board = attributes.nonempty_text("board_id");
    node.model = attributes.nonempty_text("hca_type");
    node.vendor_id = attributes.number("device/vendor").unwrap_or(0) as u32;
    node.device_id = attributes.number("device/device").unwrap_or(0) as u16;
    node.pcie = pci::link(&folder.join("device"), scan);

    id
}

/// Fills in a port from its folder, and watches the attributes that may change.
///
/// It returns the places in the GID table that are in use.
pub fn describe_port(
    folder: &Path,
    id: PortId,
    topology: &mut Topology,
    scan: &mut Scan,
) -> Vec<usize> {
    // The watch comes first, so that a change during the scan is noticed afterwards.
    for name in WATCHED_ATTRIBUTES {
        scan.watch.add(folder.join(name));
    }

    let mut attributes = Attributes { folder, scan };
    let port = &mut topology[id];
    port.state = attributes.number("state").and_then(PortState::from_code);
    port.physical_state = attributes.number("phys_state").map(|code| code as u8);
    port.lid = attributes.number("lid").and_then(Lid::assigned);
    port.sm_lid = attributes.number("sm_lid").and_then(Lid::assigned);
    port.lmc = attributes.number("lid_mask_count").unwrap_or(0) as u8;
    port.capability_mask = attributes.number("cap_mask").map(|mask| mask as u32);
    port.link_layer = match attributes.text("link_layer") {
        Some(name) => LinkLayer::named(&name),
        None => LinkLayer::Infiniband,
    };
    port.set_rate_from(&attributes.text("rate").unwrap_or_default());

    if port.state == Some(PortState::Down) {
        let drops = attributes.number("counters/link_downed");
        port.has_dropped = drops.map(|drops| drops > 0);
    }

    if port.state.is_none() {
        let message = "is missing or odd, so the port's state is unknown";
        scan.report(&folder.join("state"), message);
    }

    let table = Gids::read(folder, scan);
    if port.link_layer == LinkLayer::Ethernet {
        table.watch(folder, scan);
    }
    port.gids = table.values.into();

    // Only on InfiniBand is a GID made from the port's GUID.
    if port.link_layer == LinkLayer::Infiniband
        && let Some(guid) = port.gids.first().and_then(|gid| gids::interface_id(gid))
    {
        topology.set_port_guid(id, guid);
    }

    table.indices
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;
    use fabtop_model::Port;

    const GID: &str = "fe80:0000:0000:0000:0002:c903:0000:0b01";

    fn add(tree: &Tree, device: &str, topology: &mut Topology) -> NodeId {
        let local = LocalDevice {
            host: "node".into(),
            device: device.into(),
        };

        add_adapter(&tree.path(device), local, topology, &mut Scan::default())
    }

    fn described_port(tree: &Tree) -> Port {
        let mut topology = Topology::default();
        let node = topology.node(Guid(1), NodeKind::Adapter);
        let port = topology.port(node, 1);

        describe_port(&tree.path(""), port, &mut topology, &mut Scan::default());
        topology[port].clone()
    }

    #[test]
    fn adapters_that_share_a_guid_are_told_apart() {
        let tree = Tree::new();
        tree.write("mlx5_0/node_guid", "0002:c903:0000:0b00");
        tree.write("mlx5_1/node_guid", "0002:c903:0000:0b00");
        let mut topology = Topology::default();

        let first = add(&tree, "mlx5_0", &mut topology);
        let second = add(&tree, "mlx5_1", &mut topology);

        assert_eq!(topology[first].id, Guid(0x0002_c903_0000_0b00).into());
        assert_eq!(topology[second].id, Identity::Named("node/mlx5_1".into()));
    }

    #[test]
    fn a_pcie_link_of_unknown_width_is_left_out() {
        let tree = Tree::new();
        tree.write("mlx5_0/device/current_link_width", "8");
        tree.write("mlx5_0/device/max_link_width", "255");
        tree.write("mlx5_0/device/current_link_speed", "16.0 GT/s PCIe");
        tree.write("mlx5_0/device/max_link_speed", "16.0 GT/s PCIe");
        let mut topology = Topology::default();

        let node = add(&tree, "mlx5_0", &mut topology);

        assert_eq!(topology[node].pcie, None);
    }

    #[test]
    fn an_infiniband_port_takes_its_guid_from_its_first_gid() {
        let tree = Tree::new();
        tree.write("state", "4: ACTIVE").write("lid", "0x2a");
        tree.write("gids/0", GID);
        tree.write("gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000");

        let port = described_port(&tree);

        assert_eq!(port.guid, Some(Guid(0x0002_c903_0000_0b01)));
        assert_eq!(*port.gids, [GID]);
        assert_eq!(port.lid, Some(Lid(42)));
        assert_eq!(port.state, Some(PortState::Active));
    }

    #[test]
    fn an_ethernet_port_has_no_guid_and_a_stated_rate() {
        let tree = Tree::new();
        tree.write("link_layer", "Ethernet").write("gids/0", GID);
        tree.write("rate", "40 Gb/sec (4X QDR)");

        let port = described_port(&tree);

        assert_eq!(port.guid, None);
        assert_eq!(port.stated_gbps, Some(40.0));
    }
}
