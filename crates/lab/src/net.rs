//! Net files for ibsim. Hosts are `host0` and on, and a cable takes the lowest free port at each end.

use std::collections::HashMap;
use std::fmt::Write;

pub const FIRST_SWITCH: u64 = 0x0200_0000_0010_0000;
pub const FIRST_HOST: u64 = 0x0200_0000_0020_0000;

#[derive(Default)]
struct Net {
    hosts: Vec<String>,
    switches: Vec<String>,
    peers: HashMap<String, Vec<(String, usize)>>,
}

impl Net {
    fn cable(&mut self, a: &str, b: &str) {
        let numbers = [a, b].map(|name| self.peers.get(name).map_or(0, Vec::len) + 1);
        for (near, far, own, theirs) in [
            (a, b, numbers[0], numbers[1]),
            (b, a, numbers[1], numbers[0]),
        ] {
            if own == 1 {
                if near.starts_with("host") {
                    &mut self.hosts
                } else {
                    &mut self.switches
                }
                .push(near.into());
            }
            self.peers
                .entry(near.into())
                .or_default()
                .push((far.into(), theirs));
        }
    }

    fn add_hosts(&mut self, switch: &str, count: usize) {
        (0..count).for_each(|_| self.cable(&format!("host{}", self.hosts.len()), switch));
    }

    fn pod(&mut self, tag: &str, leaves: usize, half: usize) {
        for leaf in (0..leaves).map(|leaf| format!("leaf{tag}{leaf}")) {
            self.add_hosts(&leaf, half);
            (0..half).for_each(|spine| self.cable(&leaf, &format!("spine{tag}{spine}")));
        }
    }

    fn text(&self) -> String {
        let hosts = self
            .hosts
            .iter()
            .zip((FIRST_HOST..).step_by(2))
            .map(|node| ("Ca", node));
        let mut text = String::new();
        for (kind, (name, guid)) in hosts.chain(
            self.switches
                .iter()
                .zip(FIRST_SWITCH..)
                .map(|node| ("Switch", node)),
        ) {
            writeln!(
                text,
                "\n{}guid={guid:#x}\n{kind} {} \"{name}\"",
                kind.to_lowercase(),
                self.peers[name].len()
            )
            .unwrap();
            self.peers[name]
                .iter()
                .zip(1..)
                .for_each(|((far, theirs), own)| {
                    writeln!(text, "[{own}] \"{far}\"[{theirs}] # lid 0 4xHDR").unwrap()
                });
        }
        text
    }
}

/// Of two or three levels, with radix²/2 or radix³/4 hosts.
pub fn fat_tree(radix: usize, levels: usize) -> String {
    let (mut net, half) = (Net::default(), radix / 2);
    if levels == 2 {
        net.pod("", radix, half);
    }
    for pod in (0..radix).filter(|_| levels == 3) {
        net.pod(&format!("{pod}-"), half, half);
        (0..half * half).for_each(|core| {
            net.cable(
                &format!("spine{pod}-{}", core / half),
                &format!("core{}-{}", core / half, core % half),
            )
        });
    }
    net.text()
}

/// With one host on each switch. `y` of 1 makes a ring.
pub fn torus(x: usize, y: usize) -> String {
    let (mut net, name) = (Net::default(), |i: usize, j: usize| {
        format!("sw{}-{}", i % x, j % y)
    });
    (0..x * y).for_each(|at| net.add_hosts(&name(at / y, at % y), 1));
    for (right, up) in [(1, 0), (0, 1)].into_iter().take(if y > 1 { 2 } else { 1 }) {
        (0..x * y)
            .for_each(|at| net.cable(&name(at / y, at % y), &name(at / y + right, at % y + up)));
    }
    net.text()
}

pub fn dragonfly(groups: usize, radix: usize) -> String {
    let (mut net, half) = (Net::default(), radix / 2);
    (0..groups).for_each(|group| net.pod(&format!("{group}-"), half, half));
    for (a, b) in (0..groups).flat_map(|a| (a + 1..groups).map(move |b| (a, b))) {
        (0..half * (half / (groups - 1))).for_each(|link| {
            net.cable(
                &format!("spine{a}-{}", link % half),
                &format!("spine{b}-{}", link % half),
            )
        });
    }
    net.text()
}
