//! Finding the interface below an RDMA port, through VLANs and bonds, by sysfs alone.

use crate::files;
use crate::scan::Scan;
use fabtop_model::{Netdev, Port, PortState, roce_mtu};
use std::net::Ipv6Addr;
use std::path::{Path, PathBuf};

/// The bit of an interface's flags that says that it is switched on.
const IFF_UP: u64 = 1;

/// The kernel stacks interfaces no deeper than this.
const MAX_DEPTH: usize = 8;

/// An RDMA port as sysfs shows it.
pub struct PortFolder<'a> {
    /// The name of its RDMA device.
    pub device: &'a str,
    pub path: &'a Path,
    /// The places in its GID table that are in use.
    pub gid_indices: &'a [usize],
}

/// Ties a port to its interface in `class`, and takes the port's MTU and a bond's rate from that.
pub fn bind(folder: &PortFolder, class: &Path, port: &mut Port, scan: &mut Scan) {
    let mut interfaces = Interfaces { class, scan };

    let addressed = interfaces.of_gids(folder);
    let found = match addressed.first() {
        Some(name) => Some(class.join(interfaces.lowest(name))),
        None => interfaces.of_function(folder.path, port.number),
    };
    let Some(mut path) = found else {
        return;
    };

    let mut members = interfaces.members(&path);
    if let Some(own) = interfaces.own_member(&members, folder.device) {
        path = class.join(own);
        members.clear();
    }

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut vlans = addressed;
    vlans.retain(|other| *other != name && interfaces.is_vlan(other));

    let mtu = interfaces.watched_number(path.join("mtu"));
    let mtu = mtu.and_then(|mtu| u32::try_from(mtu).ok());
    port.mtu = mtu.and_then(roce_mtu);

    let flags = interfaces.watched_number(path.join("flags"));
    port.is_switched_on = flags.map(|flags| flags & IFF_UP != 0);

    // The RDMA device states one member's rate, and the bond that of all members that can send.
    if !members.is_empty() && port.state != Some(PortState::Down) {
        let megabits = interfaces.watched_number(path.join("speed"));
        let megabits = megabits.filter(|&speed| speed > 0 && speed < u32::MAX.into());
        port.stated_gbps = megabits.map(|speed| speed as f32 / 1000.0);
    }

    port.netdev = Some(Box::new(Netdev {
        name: name.into_owned(),
        members,
        vlans,
        mac: interfaces.scan.text(&path.join("address")),
        mtu,
        addresses: addresses(&port.gids),
        ..Netdev::default()
    }));
}

/// The class of network interfaces, during a scan.
struct Interfaces<'a> {
    class: &'a Path,
    scan: &'a mut Scan,
}

impl Interfaces<'_> {
    fn watched_number(&mut self, path: PathBuf) -> Option<u64> {
        self.scan.watch.add(path.clone());
        files::number(self.scan.text(&path)?.as_bytes())
    }

    /// The interfaces that the port's GIDs belong to, once each.
    fn of_gids(&mut self, folder: &PortFolder) -> Vec<String> {
        let mut names = Vec::new();

        // An iWARP port's only GID looks empty, and still names the interface.
        for index in [0].iter().chain(folder.gid_indices) {
            let path = folder.path.join(format!("gid_attrs/ndevs/{index}"));

            if let Some(name) = self.scan.text(&path)
                && is_interface_name(&name)
                && !names.contains(&name)
            {
                // The interface may be renamed.
                self.scan.watch.add(path);
                names.push(name);
            }
        }

        names
    }

    /// A port that is down may have no GID, and its function still lists the interface.
    fn of_function(&mut self, port_folder: &Path, port_number: u8) -> Option<PathBuf> {
        let listing = port_folder.ancestors().nth(2)?.join("device/net");
        let path = match &self.scan.names(&listing)[..] {
            [name] if port_number == 1 => listing.join(name),
            _ => return None,
        };

        if path.join("master/bonding").exists()
            && let Ok(bond) = path.join("master").read_link()
        {
            return Some(self.class.join(bond.file_name()?));
        }

        Some(path)
    }

    /// The bond or the physical interface on which a VLAN or the like rests.
    fn lowest(&mut self, name: &str) -> String {
        let mut name = name.to_owned();

        for _ in 0..MAX_DEPTH {
            let entries = self.scan.names(&self.class.join(&name));
            let is_bond = entries.iter().any(|entry| entry == "bonding");
            let lower = entries.iter().filter_map(|it| it.strip_prefix("lower_"));

            match Vec::from_iter(lower)[..] {
                [only] if !is_bond => name = only.to_owned(),
                _ => break,
            }
        }

        name
    }

    /// The members of a bond. Any other interface has none.
    fn members(&mut self, interface: &Path) -> Vec<String> {
        let path = interface.join("bonding/slaves");
        let Some(text) = self.scan.text(&path) else {
            return Vec::new();
        };
        self.scan.watch.add(path);

        let names = text.split_whitespace().filter(|it| is_interface_name(it));
        let mut members: Vec<String> = names.map(String::from).collect();
        members.sort();
        members
    }

    /// The only member that `device` sends through, where other members have devices of their own.
    fn own_member(&mut self, members: &[String], device: &str) -> Option<String> {
        let mut own = None;
        let mut has_other_device = false;

        for member in members {
            let listing = self.class.join(member).join("device/infiniband");
            let devices = self.scan.names(&listing);

            if devices.iter().any(|name| name == device) {
                own = Some(member.clone());
            } else if !devices.is_empty() {
                has_other_device = true;
            }
        }

        own.filter(|_| has_other_device)
    }

    fn is_vlan(&mut self, name: &str) -> bool {
        match self.scan.text(&self.class.join(name).join("uevent")) {
            Some(text) => text.lines().any(|line| line == "DEVTYPE=vlan"),
            // A partial copy of sysfs leaves only the usual form of the name to go by.
            None => name.contains('.'),
        }
    }
}

fn is_interface_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains(['/', '\0'])
}

/// Each address has a GID for each version of RoCE. Link-local ones say nothing of the setup.
fn addresses(gids: &[String]) -> Vec<String> {
    let mut addresses = Vec::new();

    for gid in gids.iter().flat_map(|gid| gid.parse::<Ipv6Addr>()) {
        let address = gid.to_canonical().to_string();

        if !gid.is_unicast_link_local() && !addresses.contains(&address) {
            addresses.push(address);
        }
    }

    addresses
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    /// A port of 200 Gb/s whose GIDs belong to these interfaces.
    fn bound(tree: &Tree, interfaces: &[&str]) -> Port {
        for (index, name) in interfaces.iter().enumerate() {
            tree.write(&format!("mlx5_0/ports/1/gid_attrs/ndevs/{index}"), name);
        }

        let folder = PortFolder {
            device: "mlx5_0",
            path: &tree.path("mlx5_0/ports/1"),
            gid_indices: &Vec::from_iter(0..interfaces.len()),
        };
        let mut port = Port {
            number: 1,
            stated_gbps: Some(200.0),
            ..Port::default()
        };

        bind(&folder, &tree.path("net"), &mut port, &mut Scan::default());
        port
    }

    fn with_bond(speed: &str) -> Tree {
        let tree = Tree::new();
        tree.write("net/bond0/bonding/slaves", "eth1 eth0");
        tree.write("net/bond0/speed", speed);
        tree.write("net/bond0/mtu", "9000");
        tree.write("net/eth0/device/infiniband/mlx5_0", "");
        tree
    }

    #[test]
    fn a_vlan_leads_to_the_bond_below_it() {
        let tree = with_bond("400000");
        tree.write("net/storage/lower_bond0", "");
        tree.write("net/storage/uevent", "DEVTYPE=vlan\nINTERFACE=storage");
        tree.write("net/pod7/uevent", "INTERFACE=pod7");

        let port = bound(&tree, &["storage", "storage", "pod7"]);

        assert_eq!(port.stated_gbps, Some(400.0));
        assert_eq!(port.mtu, Some(4096));

        let netdev = port.netdev.unwrap();
        assert_eq!(netdev.name, "bond0");
        assert_eq!(netdev.members, ["eth0", "eth1"]);
        assert_eq!(netdev.vlans, ["storage"]);
    }

    #[test]
    fn a_bond_of_unknown_speed_does_not_get_one_members() {
        for speed in ["-1", "4294967295", "0"] {
            assert_eq!(bound(&with_bond(speed), &["bond0"]).stated_gbps, None);
        }
    }

    #[test]
    fn a_bond_of_two_rdma_devices_leaves_each_its_own_member() {
        let tree = with_bond("400000");
        tree.write("net/eth1/device/infiniband/mlx5_1", "");

        let port = bound(&tree, &["bond0"]);

        assert_eq!(port.stated_gbps, Some(200.0));
        assert_eq!(port.netdev.unwrap().name, "eth0");
    }

    #[test]
    fn a_port_without_gids_is_tied_through_its_function() {
        let tree = Tree::new();
        tree.write("mlx5_0/device/net/eth4/mtu", "1500");

        let netdev = bound(&tree, &[]).netdev.unwrap();

        assert_eq!(netdev.name, "eth4");
        assert_eq!(netdev.mtu, Some(1500));
    }

    #[test]
    fn a_path_is_no_interface() {
        assert_eq!(bound(&Tree::new(), &["../../etc"]).netdev, None);
    }

    #[test]
    fn each_routable_address_is_listed_once() {
        let gids = [
            "fe80::1",
            "::ffff:c000:201",
            "::ffff:c000:201",
            "2001:db8::7",
        ];

        let found = addresses(&gids.map(String::from));

        assert_eq!(found, ["192.0.2.1", "2001:db8::7"]);
    }
}
