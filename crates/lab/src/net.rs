//! Net files for ibsim.
//!
//! Hosts are named `host0` and on. A cable takes the lowest free port at each end.

use std::collections::HashMap;
use std::fmt::{self, Display};

/// The GUID of the first switch that is cabled. The others follow it.
pub const FIRST_SWITCH: u64 = 0x0200_0000_0010_0000;

/// The GUID of `host0`. Each host takes two, since its port has the next.
pub const FIRST_HOST: u64 = 0x0200_0000_0020_0000;

const GUIDS_PER_HOST: usize = 2;

/// The far end of a cable.
struct Peer {
    node: String,
    port: usize,
}

#[derive(Default)]
struct Net {
    hosts: Vec<String>,
    switches: Vec<String>,
    /// The peers of each node, in the order of its ports.
    peers: HashMap<String, Vec<Peer>>,
}

impl Net {
    fn cable(&mut self, a: &str, b: &str) {
        let port_of_a = self.free_port(a);
        let port_of_b = self.free_port(b);

        self.plug(a, b, port_of_b);
        self.plug(b, a, port_of_a);
    }

    fn free_port(&self, node: &str) -> usize {
        self.peers.get(node).map_or(0, Vec::len) + 1
    }

    /// Leads the next port of `node` to a peer. A node exists from its first cable on.
    fn plug(&mut self, node: &str, peer: &str, peer_port: usize) {
        if !self.peers.contains_key(node) {
            if node.starts_with("host") {
                self.hosts.push(node.into());
            } else {
                self.switches.push(node.into());
            }
        }

        self.peers.entry(node.into()).or_default().push(Peer {
            node: peer.into(),
            port: peer_port,
        });
    }

    fn add_host(&mut self, switch: &str) {
        let host = format!("host{}", self.hosts.len());
        self.cable(&host, switch);
    }

    /// Adds leaves and spines with `tag` in their names. A leaf has a host for each spine.
    fn add_pod(&mut self, tag: &str, leaves: usize, spines: usize) {
        for leaf in 0..leaves {
            let leaf = format!("leaf{tag}{leaf}");

            for _ in 0..spines {
                self.add_host(&leaf);
            }
            for spine in 0..spines {
                self.cable(&leaf, &format!("spine{tag}{spine}"));
            }
        }
    }

    fn write_node(&self, f: &mut fmt::Formatter, kind: &str, name: &str, guid: u64) -> fmt::Result {
        let peers = &self.peers[name];

        writeln!(f)?;
        writeln!(f, "{}guid={guid:#x}", kind.to_lowercase())?;
        writeln!(f, "{kind} {} \"{name}\"", peers.len())?;
        for (own_port, Peer { node, port }) in (1..).zip(peers) {
            writeln!(f, "[{own_port}] \"{node}\"[{port}] # lid 0 4xHDR")?;
        }

        Ok(())
    }
}

impl Display for Net {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let host_guids = (FIRST_HOST..).step_by(GUIDS_PER_HOST);
        for (host, guid) in self.hosts.iter().zip(host_guids) {
            self.write_node(f, "Ca", host, guid)?;
        }

        for (switch, guid) in self.switches.iter().zip(FIRST_SWITCH..) {
            self.write_node(f, "Switch", switch, guid)?;
        }

        Ok(())
    }
}

/// A fat tree of two levels with radix²/2 hosts, or of three levels with radix³/4.
pub fn fat_tree(radix: usize, levels: usize) -> String {
    let half = radix / 2;
    let mut net = Net::default();

    if levels == 2 {
        net.add_pod("", radix, half);
        return net.to_string();
    }
    assert_eq!(levels, 3, "a fat tree has two or three levels");

    for pod in 0..radix {
        net.add_pod(&format!("{pod}-"), half, half);

        for spine in 0..half {
            for core in 0..half {
                net.cable(
                    &format!("spine{pod}-{spine}"),
                    &format!("core{spine}-{core}"),
                );
            }
        }
    }

    net.to_string()
}

/// A torus with one host on each switch. A height of 1 makes a ring.
pub fn torus(width: usize, height: usize) -> String {
    let switch = |x: usize, y: usize| format!("sw{}-{}", x % width, y % height);
    let positions = || (0..width).flat_map(|x| (0..height).map(move |y| (x, y)));
    let mut net = Net::default();

    for (x, y) in positions() {
        net.add_host(&switch(x, y));
    }

    for (x, y) in positions() {
        net.cable(&switch(x, y), &switch(x + 1, y));
    }

    if height > 1 {
        for (x, y) in positions() {
            net.cable(&switch(x, y), &switch(x, y + 1));
        }
    }

    net.to_string()
}

/// A Dragonfly+, whose groups are pods. Each spine's spare ports go evenly to the other groups.
pub fn dragonfly(groups: usize, radix: usize) -> String {
    let half = radix / 2;
    let mut net = Net::default();

    for group in 0..groups {
        net.add_pod(&format!("{group}-"), half, half);
    }

    for near in 0..groups {
        for far in near + 1..groups {
            let cables_per_spine = half / (groups - 1);

            for cable in 0..half * cables_per_spine {
                let spine = cable % half;
                net.cable(
                    &format!("spine{near}-{spine}"),
                    &format!("spine{far}-{spine}"),
                );
            }
        }
    }

    net.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cable_is_written_at_both_of_its_ends() {
        let mut net = Net::default();
        net.add_host("sw");
        net.add_host("sw");

        let text = net.to_string();

        assert!(text.contains("caguid=0x200000000200002\nCa 1 \"host1\"\n[1] \"sw\"[2] #"));
        assert!(text.ends_with("[2] \"host1\"[1] # lid 0 4xHDR\n"));
    }

    #[test]
    fn a_fat_tree_fills_every_port() {
        let two_levels = fat_tree(4, 2);
        assert_eq!(two_levels.matches("\nCa 1 ").count(), 8);
        assert_eq!(two_levels.matches("\nSwitch 4 ").count(), 6);

        let three_levels = fat_tree(4, 3);
        assert_eq!(three_levels.matches("\nCa 1 ").count(), 16);
        assert_eq!(three_levels.matches("\nSwitch 4 ").count(), 20);
    }

    #[test]
    fn a_ring_has_two_neighbours_and_a_torus_four() {
        assert_eq!(torus(5, 1).matches("\nSwitch 3 ").count(), 5);
        assert_eq!(torus(3, 4).matches("\nSwitch 5 ").count(), 12);
    }

    #[test]
    fn a_dragonfly_fills_the_ports_of_its_spines() {
        assert_eq!(dragonfly(3, 8).matches("\nSwitch 8 \"spine").count(), 12);
    }
}
