//! Telling the ports that are down by a fault from those that are not meant to be up.

use super::hosts::{Host, HostPort, is_disabled, is_down, is_infiniband};
use fabtop_engine::{Context, Description, Detection, Evidence};
use fabtop_model::text::{count, listed, printable, shell_word};
use fabtop_model::{Confidence, Port, PortId, Repair, Severity, Topology, physical_state};
use std::net::Ipv6Addr;
use std::sync::Arc;

/// A card has up to this many ports that nobody need have asked for.
const MAX_SPARE_PORTS: usize = 2;

/// A sentence names this many ports.
const MAX_NAMED: usize = 4;

/// The ports that should be up and are not.
pub fn faulty_ports(topology: &Topology, host: &Host) -> Vec<PortId> {
    let mut faulty = if all_are_down(topology, host) {
        ports_of_dark_host(topology, host)
    } else {
        odd_ports(topology, host)
    };

    faulty.extend(&host.needed);
    faulty.sort();
    faulty.dedup();
    faulty
}

fn odd_ports(topology: &Topology, host: &Host) -> Vec<PortId> {
    let mut faulty = Vec::new();
    for group in host.likes() {
        let likes = Likes::new(topology, &group);
        let down = likes.down.iter().map(|port| port.id);

        if likes.are_faulty(host) {
            faulty.extend(down);
        } else {
            faulty.extend(down.filter(|&port| was_in_service(&topology[port])));
        }
    }

    faulty
}

/// Whether the port was given a LID or an IP address, and its link has dropped since.
fn was_in_service(port: &Port) -> bool {
    if is_infiniband(port) {
        return port.lid.is_some() && port.has_dropped == Some(true);
    }

    // Not every RoCE driver counts drops.
    port.is_switched_on == Some(true) && has_ip_address(port) && port.has_dropped != Some(false)
}

/// Every Ethernet interface has a link-local GID, whether or not anyone set it up.
fn has_ip_address(port: &Port) -> bool {
    let mut gids = port.gids.iter().flat_map(|gid| gid.parse::<Ipv6Addr>());
    gids.any(|gid| !gid.is_unicast_link_local() && !gid.is_unspecified())
}

fn all_are_down(topology: &Topology, host: &Host) -> bool {
    host.ports.iter().all(|port| is_down(&topology[port.id]))
}

fn ports_of_dark_host(topology: &Topology, host: &Host) -> Vec<PortId> {
    let all: Vec<PortId> = host.ports.iter().map(|port| port.id).collect();

    let mut enabled = all.clone();
    enabled.retain(|&port| !is_disabled(&topology[port]));

    // Many Ethernet cards bring an RDMA device with them, whether or not it is wanted.
    let has_infiniband = all.iter().any(|&port| is_infiniband(&topology[port]));
    let is_spare_card = !has_infiniband && all.len() <= MAX_SPARE_PORTS;

    if enabled.is_empty() && !is_spare_card {
        all
    } else {
        enabled
    }
}

/// A group of like ports, without those that were switched off.
struct Likes<'a> {
    topology: &'a Topology,
    all: &'a [&'a HostPort],
    up: Vec<&'a HostPort>,
    down: Vec<&'a HostPort>,
}

impl<'a> Likes<'a> {
    fn new(topology: &'a Topology, all: &'a [&'a HostPort]) -> Likes<'a> {
        let mut likes = Likes {
            topology,
            all,
            up: Vec::new(),
            down: Vec::new(),
        };

        for &port in all {
            if !is_down(&topology[port.id]) {
                likes.up.push(port);
            } else if !is_disabled(&topology[port.id]) {
                likes.down.push(port);
            }
        }

        likes
    }

    fn are_faulty(&self, host: &Host) -> bool {
        if self.down.is_empty() {
            return false;
        }
        if self.up.is_empty() {
            return self.are_main_fabric_of(host);
        }
        if self.up.len() > self.down.len() {
            return true;
        }
        if self.look_like_second_ports() {
            return false;
        }

        // A port keeps its LID when it goes down, so one without has not been up since the boot.
        if self.any_has_lid(&self.up) && self.up.len() == self.down.len() {
            return self.may_have_been_up();
        }
        self.all.len() > MAX_SPARE_PORTS
    }

    fn may_have_been_up(&self) -> bool {
        let mut ports = self.down.iter().map(|port| &self.topology[port.id]);
        ports.any(|port| port.lid.is_some() && port.has_dropped != Some(false))
    }

    fn any_has_lid(&self, ports: &[&HostPort]) -> bool {
        let mut lids = ports.iter().map(|port| self.topology[port.id].lid);
        lids.any(|lid| lid.is_some())
    }

    /// Whether every second device is down, where the input does not tell which share a card.
    fn look_like_second_ports(&self) -> bool {
        let is_down = |port: &HostPort| is_down(&self.topology[port.id]);

        self.all.chunks(2).all(|pair| match pair {
            [first, second] => first.card.is_none() && !is_down(first) && is_down(second),
            _ => false,
        })
    }

    /// Whether ports that are all down matter more than the host's others, which are up.
    fn are_main_fabric_of(&self, host: &Host) -> bool {
        let topology = self.topology;
        let mut working: Vec<&HostPort> = host.ports.iter().collect();
        working.retain(|port| !is_down(&topology[port.id]));

        let is_on_card_in_use = |port: &&HostPort| {
            working.iter().any(|other| {
                let is_same_device = topology[other.id].node == topology[port.id].node;
                is_same_device || (port.card.is_some() && other.card == port.card)
            })
        };
        if self.down.iter().any(is_on_card_in_use) {
            return false;
        }

        // Nobody buys InfiniBand by chance, and a port or two of Ethernet do not stand in for it.
        let has_infiniband = |ports: &[&HostPort]| {
            let mut ports = ports.iter();
            ports.any(|port| is_infiniband(&topology[port.id]))
        };
        if has_infiniband(&self.down) && !has_infiniband(&working) {
            return self.may_have_been_up()
                || working.len() <= MAX_SPARE_PORTS.max(self.down.len());
        }

        self.down.len() > MAX_SPARE_PORTS.max(working.len())
    }
}

struct DownPorts {
    host: String,
    hosts: Vec<String>,
    /// How many of the host's ports are up.
    up: usize,
}

/// One detection for all the host's faulty ports, since they most often have one cause.
pub fn detect(topology: &Arc<Topology>, host: &Host) -> Option<Detection> {
    let ports = faulty_ports(topology, host);
    let first = *ports.first()?;

    let states = host.ports.iter().map(|port| &topology[port.id]);
    let evidence = DownPorts {
        host: host.label(),
        hosts: host.names(),
        up: states.filter(|port| !is_down(port)).count(),
    };

    let detection = if evidence.up == 0 {
        let key = format!("down:{}", host.key);
        Detection::new(topology, key, Severity::Critical, evidence)
    } else {
        // A silence for one unused port must not cover another that fails later.
        let mut key = format!("down:{}", topology.reference(first));
        if ports.len() > 1 {
            key += &format!("+{}", ports.len() - 1);
        }
        Detection::new(topology, key, Severity::Warning, evidence)
            .with_confidence(Confidence::Medium)
    };

    Some(detection.weighing(ports.len() as f64).blaming(ports))
}

/// A port's name within its host.
pub fn short_label(topology: &Topology, port: PortId) -> String {
    let label = topology.label(port);

    match &topology.node_of(port).local {
        Some(local) => label.replacen(&format!("{} ", printable(&local.host)), "", 1),
        None => label,
    }
}

/// The repair of a port that is down.
pub fn repair(topology: &Topology, port: PortId) -> Repair {
    let state = topology[port].physical_state;
    let state = state.map_or("unknown", physical_state);

    Repair::of_cable(topology, port).because(format!("The port is down ({state})."))
}

/// The command that shows a port's link. `mlxlink` knows only NVIDIA's adapters.
fn link_command(topology: &Topology, port: PortId) -> String {
    let node = topology.node_of(port);
    let device = node.local.as_ref().map(|local| &local.device);
    let device = device.unwrap_or(&node.description);

    match &topology[port].netdev {
        Some(netdev) if !device.starts_with("mlx") => {
            format!("ethtool {}", shell_word(&printable(&netdev.name)))
        }
        _ => format!("mlxlink -d {}", shell_word(&printable(device))),
    }
}

impl Evidence for DownPorts {
    fn describe(&self, context: &Context) -> Description {
        let Context {
            topology, ports, ..
        } = *context;
        let labels = ports.iter().map(|&port| short_label(topology, port));
        let labels: Vec<String> = labels.collect();

        let location = match ports {
            [port] => topology.label(*port),
            _ => self.host.clone(),
        };
        let names = listed(&labels, MAX_NAMED);
        let others = count(self.up, "other");
        let summary = match (ports.len(), self.up) {
            (1, 0) => "The port is down, and the host has no other that is up.".into(),
            (_, 0) => format!("All of its ports are down: {names}."),
            (1, _) => format!("The port is down, while the host has {others} up."),
            (down, _) => format!("It has {down} ports down, and {others} up: {names}."),
        };

        let advice = format!(
            "check the cable and the switch's port; `{}` says why a link does not \
             come up. Leave out a port that is unused with `--exclude-device`.",
            link_command(topology, ports[0])
        );

        Description {
            hosts: Some(self.hosts.clone()),
            repairs: Some(ports.iter().map(|&port| repair(topology, port)).collect()),
            ..Description::new(location, summary, advice)
        }
        .with("down", labels)
        .with("up", self.up)
    }
}
