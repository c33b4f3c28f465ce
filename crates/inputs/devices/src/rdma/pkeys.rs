//! What a port has been set to: its partition keys on InfiniBand, and its interface on Ethernet.

use crate::files;
use crate::scan::Scan;
use fabtop_model::{LinkLayer, Port, PortState};
use std::path::{Path, PathBuf};

/// The bits of a P_Key that name its partition. An entry without any is empty.
const PARTITION_BITS: u16 = 0x7fff;

/// Each entry costs a firmware command, so the table is taken to end at a gap of this many.
const MAX_EMPTY_PKEYS: usize = 8;

/// The most bytes that the headers of a RoCE packet take of its interface's MTU.
const ROCE_HEADER_BYTES: u64 = 96;

const RDMA_MTUS: [u16; 5] = [4096, 2048, 1024, 512, 256];

/// The bit of an interface's flags that says that it is switched on.
const IFF_UP: u64 = 1;

/// Adds the settings of the port in `folder`. `interfaces` is the class of network interfaces.
pub fn describe(folder: &Path, interfaces: &Path, port: &mut Port, scan: &mut Scan) {
    if port.link_layer == LinkLayer::Infiniband && port.state == Some(PortState::Active) {
        port.pkeys = pkeys(&folder.join("pkeys"), scan);
    }

    if port.link_layer == LinkLayer::Ethernet
        && let Some(interface) = interface_folder(folder, interfaces, port.number, scan)
    {
        port.mtu = watched_number(interface.join("mtu"), scan).and_then(roce_mtu);

        let flags = watched_number(interface.join("flags"), scan);
        port.is_switched_on = flags.map(|flags| flags & IFF_UP != 0);
    }
}

fn number(path: &Path, scan: &mut Scan) -> Option<u64> {
    files::number(scan.text(path)?.as_bytes())
}

fn watched_number(path: PathBuf, scan: &mut Scan) -> Option<u64> {
    scan.watch.add(path.clone());
    number(&path, scan)
}

/// The keys in a port's table, or `None` if that cannot be read.
fn pkeys(folder: &Path, scan: &mut Scan) -> Option<Box<[u16]>> {
    let mut keys = Vec::new();
    let mut gap = 0;
    let mut index = 0;

    while let Some(entry) = number(&folder.join(index.to_string()), scan) {
        let key = entry as u16;
        if key & PARTITION_BITS == 0 {
            gap += 1;
        } else {
            keys.push(key);
            gap = 0;
        }

        // A new key most likely goes into the first free entry.
        if gap <= 1 {
            scan.watch.add(folder.join(index.to_string()));
        }

        index += 1;
        if gap >= MAX_EMPTY_PKEYS && !keys.is_empty() {
            break;
        }
    }

    (index > 0).then(|| keys.into())
}

fn interface_folder(
    port_folder: &Path,
    interfaces: &Path,
    port_number: u8,
    scan: &mut Scan,
) -> Option<PathBuf> {
    if let Some(name) = scan.text(&port_folder.join("gid_attrs/ndevs/0")) {
        return Some(interfaces.join(name));
    }

    // A port that is down may have no GID, and its function still lists the interface.
    let of_function = port_folder.ancestors().nth(2)?.join("device/net");
    match &scan.names(&of_function)[..] {
        [name] if port_number == 1 => Some(of_function.join(name)),
        _ => None,
    }
}

/// The largest RDMA MTU that fits into an interface's.
fn roce_mtu(interface_mtu: u64) -> Option<u16> {
    let fits = |&mtu: &u16| u64::from(mtu) + ROCE_HEADER_BYTES <= interface_mtu;
    RDMA_MTUS.into_iter().find(fits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    fn keys_of(table: &[u16]) -> Option<Box<[u16]>> {
        let tree = Tree::new();
        for (index, key) in table.iter().enumerate() {
            tree.write(&index.to_string(), format!("{key:#06x}"));
        }

        pkeys(&tree.path(""), &mut Scan::default())
    }

    #[test]
    fn empty_entries_are_left_out_of_the_keys() {
        let keys = keys_of(&[0x7fff, 0, 0x8000, 0x8012, 0]);

        assert_eq!(*keys.unwrap(), [0x7fff, 0x8012]);
    }

    #[test]
    fn a_table_is_empty_only_if_all_of_it_is() {
        let mut table = [0; 32];
        assert_eq!(keys_of(&table), Some([].into()));

        table[31] = 0x8012;
        assert_eq!(keys_of(&table), Some([0x8012].into()));
        assert_eq!(keys_of(&[]), None);
    }

    #[test]
    fn headers_take_room_from_the_mtu() {
        assert_eq!(roce_mtu(1500), Some(1024));
        assert_eq!(roce_mtu(4096), Some(2048));
        assert_eq!(roce_mtu(4200), Some(4096));
    }
}
