//! The ports that a rank can offer.

use super::args::Args;
use super::orders::Offer;
use anyhow::{Result, bail};
use fabtop_model::LinkLayer;
use fabtop_model::text::{listed, matches};
use fabtop_probe::{LocalPorts, UsablePort};
use if_addrs::IfAddr;
use std::net::{IpAddr, Ipv6Addr};

const MAX_NAMED_PORTS: usize = 4;

/// An InfiniBand GID's upper half is its subnet's prefix.
const SUBNET_PREFIX_BITS: u8 = 64;

/// The ports that the flags choose. It fails, with the remedy, unless one of them can send.
pub fn chosen_ports(args: &Args) -> Result<LocalPorts> {
    let is_chosen = |device: &str| {
        let fits = |pattern: &String| matches(pattern, device);
        (args.device.is_empty() || args.device.iter().any(fits))
            && !args.exclude_device.iter().any(fits)
    };

    let mut ports = fabtop_probe::local_ports()?;
    ports.usable.retain(|port| is_chosen(&port.device));
    ports.skipped.retain(|port| is_chosen(&port.device));

    if ports.usable.is_empty() && ports.skipped.is_empty() {
        bail!("no RDMA device fits --device and --exclude-device; `fabtop ports` lists them");
    }
    if ports.usable.is_empty() {
        let reasons = listed(&ports.skipped, MAX_NAMED_PORTS);
        bail!("no RDMA port can send: {reasons}");
    }

    Ok(ports)
}

/// The ports as rank 0 is told of them.
pub fn offers(ports: &[UsablePort]) -> Vec<Offer> {
    let mut addresses = Vec::new();
    for interface in if_addrs::get_if_addrs().unwrap_or_default() {
        addresses.push(interface.addr);
    }

    let offer = |port: &UsablePort| Offer {
        device: port.device.clone(),
        number: port.port,
        network: port
            .gids
            .first()
            .and_then(|gid| network(port.link_layer, gid.value, &addresses)),
    };
    ports.iter().map(offer).collect()
}

/// A RoCE GID is an address of an interface, which has the length of its network's prefix.
fn network(layer: LinkLayer, gid: Ipv6Addr, addresses: &[IfAddr]) -> Option<String> {
    if layer == LinkLayer::Infiniband {
        return Some(prefix(gid, SUBNET_PREFIX_BITS));
    }
    if gid.is_unicast_link_local() {
        return None;
    }

    let ip = IpAddr::V6(gid).to_canonical();
    let host_bits = match addresses.iter().find(|address| address.ip() == ip) {
        Some(IfAddr::V4(address)) => address.netmask.to_bits().trailing_zeros(),
        Some(IfAddr::V6(address)) => address.netmask.to_bits().trailing_zeros(),
        None => 0,
    };
    Some(prefix(gid, (Ipv6Addr::BITS - host_bits) as u8))
}

fn prefix(address: Ipv6Addr, bits: u8) -> String {
    let host_mask = u128::MAX.checked_shr(bits.into()).unwrap_or(0);
    let network = Ipv6Addr::from_bits(address.to_bits() & !host_mask);

    format!("{network}/{bits}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use if_addrs::Ifv4Addr;

    #[test]
    fn a_roce_ports_network_is_that_of_its_interface() {
        let interface = IfAddr::V4(Ifv4Addr {
            ip: [10, 1, 2, 3].into(),
            netmask: [255, 255, 0, 0].into(),
            prefixlen: 16,
            broadcast: None,
        });
        let addresses = [interface];
        let of = |layer, gid: &str| network(layer, gid.parse().unwrap(), &addresses);

        let addressed = of(LinkLayer::Ethernet, "::ffff:10.1.2.3");
        assert_eq!(addressed.unwrap(), "::ffff:10.1.0.0/112");
        assert_eq!(of(LinkLayer::Ethernet, "fe80::1"), None);
        assert_eq!(of(LinkLayer::Infiniband, "fe80::1").unwrap(), "fe80::/64");
    }
}
