//! Which of this host's ports can carry a reliable connection.

use super::address::{Gid, GidKind};
use super::error::VerbsError;
use super::ffi::*;
use super::library::Library;
use super::memory;
use fabtop_model::LinkLayer;
use std::net::Ipv6Addr;
use std::path::Path;
use std::{fmt, fs};

const SYSFS: &str = "/sys/class/infiniband";

/// At this limit or below, libibverbs prints a warning of its own, and no queue would fit.
const HOPELESS_LOCKED_LIMIT: u64 = 32 * 1024;

/// A port that can send.
#[derive(Clone, Debug, PartialEq)]
pub struct UsablePort {
    /// The device, such as `mlx5_0`.
    pub device: String,
    /// The port's number on it.
    pub port: u8,
    /// InfiniBand, or Ethernet for RoCE.
    pub link_layer: LinkLayer,
    /// Its GIDs, the most preferred first. There is at least one.
    pub gids: Vec<Gid>,
    /// Its LID, or 0 on Ethernet.
    pub lid: u16,
    /// Its active MTU in bytes.
    pub mtu: u32,
    /// The NUMA node of the adapter.
    pub numa_node: Option<u32>,
    /// Its table of P_Keys, which is empty on Ethernet.
    pub pkeys: Vec<u16>,
    /// Whether packets need a global header even within the subnet, as on some virtual functions.
    pub needs_grh: bool,
    /// The bytes in its largest message.
    pub max_message: u32,
}

/// Why a port cannot send.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SkipReason {
    /// It has no link.
    #[error("its link is down; check the cable and the switch's port")]
    Down,
    /// It has a link, and has not been made active.
    #[error("it is not active; check that a subnet manager runs")]
    NotActive,
    /// It has no GID.
    #[error("it has no GID; give its network interface an address")]
    NoGid,
    /// It is an SMI sub-device.
    #[error("it carries only management datagrams; use the adapter that it belongs to")]
    Management,
    /// It is neither InfiniBand nor RoCE.
    #[error(
        "it has no reliable connections of InfiniBand's kind, as with EFA and iWARP; use the vendor's tests"
    )]
    NoReliableConnections,
    /// The driver refused, in these words.
    #[error("{0}")]
    Refused(String),
}

/// A port, or a whole device, that cannot send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SkippedPort {
    /// The device.
    pub device: String,
    /// The port, or `None` for all of them.
    pub port: Option<u8>,
    /// Why, with the remedy.
    pub reason: SkipReason,
}

impl fmt::Display for SkippedPort {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.reason, self.port) {
            (SkipReason::Refused(line), _) => f.write_str(line),
            (reason, Some(port)) => write!(f, "{} port {port}: {reason}", self.device),
            (reason, None) => write!(f, "{}: {reason}", self.device),
        }
    }
}

/// All of this host's ports.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LocalPorts {
    /// Those that can send, in order of name.
    pub usable: Vec<UsablePort>,
    /// The others.
    pub skipped: Vec<SkippedPort>,
}

impl LocalPorts {
    fn skip(&mut self, device: &str, port: Option<u8>, reason: SkipReason) {
        self.skipped.push(SkippedPort {
            device: device.to_owned(),
            port,
            reason,
        });
    }

    fn add_device(&mut self, library: &Library, device: &str) -> Result<(), VerbsError> {
        let context = library.open(device)?;
        let attributes = library
            .query_device(&context)
            .ok_or_else(|| VerbsError::last(device, "query the device"))?;

        for port in 1..=attributes.phys_port_cnt {
            let attributes = library
                .query_port(&context, port)
                .ok_or_else(|| VerbsError::last(device, "query a port"))?;

            match describe(Path::new(SYSFS), device, port, &attributes) {
                Ok(usable) => self.usable.push(usable),
                Err(reason) => self.skip(device, Some(port), reason),
            }
        }

        Ok(())
    }
}

/// The ports that can send. It is an error if there is none.
pub fn usable_ports() -> Result<Vec<UsablePort>, VerbsError> {
    let ports = local_ports()?;

    if ports.usable.is_empty() {
        let reasons: Vec<String> = ports.skipped.iter().map(ToString::to_string).collect();
        return Err(VerbsError::NoUsablePort(reasons.join(". ")));
    }
    Ok(ports.usable)
}

/// Every port, with the reason for each that cannot send. This raises the limit on locked memory.
pub fn local_ports() -> Result<LocalPorts, VerbsError> {
    let library = Library::get()?;

    let entries = fs::read_dir(SYSFS).into_iter().flatten().flatten();
    let mut devices: Vec<String> = entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    devices.sort_by_key(|device| (device.len(), device.clone()));
    if devices.is_empty() {
        return Err(VerbsError::NoDevice);
    }

    memory::raise_locked_limit();
    if let Some(limit @ ..=HOPELESS_LOCKED_LIMIT) = memory::locked_limit()
        && !rustix::process::geteuid().is_root()
    {
        return Err(VerbsError::LockedMemory { limit });
    }

    let driven = library.device_names();
    if driven.is_empty() {
        return Err(VerbsError::NoProvider);
    }

    let mut ports = LocalPorts::default();
    for device in &devices {
        if let Some(reason) = unfit_device(Path::new(SYSFS), device) {
            ports.skip(device, None, reason);
        } else if !driven.contains(device) {
            let line = format!(
                "{device}: libibverbs cannot use it; install its provider, and give a container its file in /dev/infiniband"
            );
            ports.skip(device, None, SkipReason::Refused(line));
        } else if let Err(error) = ports.add_device(library, device) {
            ports.skip(device, None, SkipReason::Refused(error.to_string()));
        }
    }

    Ok(ports)
}

fn unfit_device(sysfs: &Path, device: &str) -> Option<SkipReason> {
    if device.starts_with("smi") {
        return Some(SkipReason::Management);
    }

    // InfiniBand and RoCE adapters are "1: CA". iWARP, usNIC and EFA have types of their own.
    let node_type = read(&sysfs.join(device), "node_type")?;
    (!node_type.starts_with("1:")).then_some(SkipReason::NoReliableConnections)
}

fn describe(
    sysfs: &Path,
    device: &str,
    port: u8,
    attributes: &ibv_port_attr,
) -> Result<UsablePort, SkipReason> {
    let is_ethernet = u32::from(attributes.link_layer) == IBV_LINK_LAYER_ETHERNET;
    match attributes.state {
        IBV_PORT_ACTIVE => {}
        IBV_PORT_DOWN => return Err(SkipReason::Down),
        _ if is_ethernet => return Err(SkipReason::Down),
        _ => return Err(SkipReason::NotActive),
    }

    let folder = sysfs.join(format!("{device}/ports/{port}"));
    let gid_count = if is_ethernet {
        attributes.gid_tbl_len
    } else {
        1
    };
    let indices = (0..=u8::MAX).take(gid_count as usize);
    let mut gids: Vec<Gid> = indices
        .filter_map(|index| read_gid(&folder, index, is_ethernet))
        .collect();
    gids.sort_by_key(|gid| gid.kind);
    if gids.is_empty() {
        return Err(SkipReason::NoGid);
    }

    let pkey_count = if is_ethernet {
        0
    } else {
        attributes.pkey_tbl_len
    };
    let mut pkeys: Vec<u16> = (0..pkey_count)
        .map(|index| read_pkey(&folder, index).unwrap_or(0))
        .collect();
    while pkeys.last() == Some(&0) {
        pkeys.pop();
    }

    let numa_node = read(&sysfs.join(device), "device/numa_node");
    Ok(UsablePort {
        device: device.to_owned(),
        port,
        link_layer: if is_ethernet {
            LinkLayer::Ethernet
        } else {
            LinkLayer::Infiniband
        },
        gids,
        lid: attributes.lid,
        mtu: 128 << attributes.active_mtu.clamp(1, 5),
        numa_node: numa_node.and_then(|node| node.parse().ok()),
        pkeys,
        needs_grh: is_ethernet || u32::from(attributes.flags) & IBV_QPF_GRH_REQUIRED != 0,
        max_message: attributes.max_msg_sz,
    })
}

fn read_gid(folder: &Path, index: u8, is_ethernet: bool) -> Option<Gid> {
    let value: Ipv6Addr = read(folder, &format!("gids/{index}"))?.parse().ok()?;
    if value.to_bits() as u64 == 0 {
        return None;
    }

    let kind = if is_ethernet {
        let version = read(folder, &format!("gid_attrs/types/{index}"))?;
        GidKind::of_roce(value, version.ends_with("v2"))
    } else {
        GidKind::Infiniband
    };
    Some(Gid { index, kind, value })
}

fn read_pkey(folder: &Path, index: u16) -> Option<u16> {
    let text = read(folder, &format!("pkeys/{index}"))?;
    u16::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

fn read(folder: &Path, file: &str) -> Option<String> {
    Some(
        fs::read_to_string(folder.join(file))
            .ok()?
            .trim()
            .to_owned(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        root
    }

    fn active(link_layer: u8) -> ibv_port_attr {
        ibv_port_attr {
            state: IBV_PORT_ACTIVE,
            active_mtu: 5,
            gid_tbl_len: 8,
            pkey_tbl_len: 4,
            link_layer,
            ..Default::default()
        }
    }

    #[test]
    fn roce_v2_over_ipv4_comes_first_and_holes_are_passed() {
        let root = tree(&[
            ("a/device/numa_node", "-1"),
            ("a/ports/1/gids/0", "fe80::1"),
            ("a/ports/1/gid_attrs/types/0", "RoCE v2"),
            (
                "a/ports/1/gids/1",
                "0000:0000:0000:0000:0000:0000:0000:0000",
            ),
            ("a/ports/1/gids/4", "::ffff:c000:201"),
            ("a/ports/1/gid_attrs/types/4", "IB/RoCE v1"),
            ("a/ports/1/gids/5", "::ffff:c000:201"),
            ("a/ports/1/gid_attrs/types/5", "RoCE v2"),
        ]);
        let port = describe(root.path(), "a", 1, &active(2)).unwrap();

        let indices: Vec<u8> = port.gids.iter().map(|gid| gid.index).collect();
        assert_eq!(indices, [5, 0, 4]);
        assert_eq!(port.mtu, 4096);
        assert_eq!(port.numa_node, None);
        assert_eq!(
            describe(root.path(), "a", 2, &active(2)),
            Err(SkipReason::NoGid)
        );
    }

    #[test]
    fn infiniband_has_its_partitions_and_needs_a_manager() {
        let root = tree(&[
            ("a/device/numa_node", "1"),
            ("a/ports/1/gids/0", "fe80::2"),
            ("a/ports/1/pkeys/0", "0x7fff"),
            ("a/ports/1/pkeys/2", "0x8012"),
        ]);
        let port = describe(root.path(), "a", 1, &active(1)).unwrap();
        assert_eq!(port.pkeys, [0x7fff, 0, 0x8012]);
        assert_eq!(port.numa_node, Some(1));
        assert!(!port.needs_grh);

        let initializing = ibv_port_attr {
            state: 2,
            ..active(1)
        };
        assert_eq!(
            describe(root.path(), "a", 1, &initializing),
            Err(SkipReason::NotActive)
        );
    }

    #[test]
    fn devices_without_reliable_connections_are_skipped() {
        let root = tree(&[
            ("efa0/node_type", "7: unspecified"),
            ("mlx5_0/node_type", "1: CA"),
        ]);

        assert_eq!(
            unfit_device(root.path(), "efa0"),
            Some(SkipReason::NoReliableConnections)
        );
        assert_eq!(
            unfit_device(root.path(), "smi0"),
            Some(SkipReason::Management)
        );
        assert_eq!(unfit_device(root.path(), "mlx5_0"), None);
    }
}
