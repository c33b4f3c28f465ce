//! Packets, buffers and credits.
//!
//! Time moves in slots, each the time of one packet on the fastest link. A channel is one lane of a sending port.
//! A packet holds one credit of the channel that it last crossed, until it leaves that channel's far buffer.
//! So a channel's credits and the packets that hold them always add up to the buffer's size.

use crate::forwarding::{Forwarding, NONE};
use crate::traffic::{Flow, Running};
use fabtop_model::{PortId, Sl2Vl, Topology};
use fastrand::Rng;
use std::collections::VecDeque;
use std::sync::Arc;

/// Steps into which a slot is cut, for links slower or faster than one packet a slot.
const STEPS: u64 = 1024;

#[derive(Clone, Debug)]
pub struct Mechanics {
    pub buffer_packets: u16,
    /// Packets that each lane may send in its turn.
    pub weights: Vec<u16>,
    pub adaptive: bool,
    /// Only the oldest packet of an input may move, where otherwise each output has its own queue.
    pub fifo_inputs: bool,
    /// Slots after which a packet that is stuck at the head of a queue is discarded.
    pub timeout: Option<u32>,
    pub seed: u64,
}

impl Default for Mechanics {
    fn default() -> Self {
        Mechanics {
            buffer_packets: 16,
            weights: Vec::new(),
            adaptive: false,
            fifo_inputs: false,
            timeout: None,
            seed: 1,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Packet {
    next: u32,
    to: u32,
    held: u32,
    /// The channel that it waits for.
    wants: u32,
    since: u32,
    level: u8,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Channel {
    head: u32,
    tail: u32,
    pub queued: u16,
    pub credits: u16,
    moved: u32,
    /// Slots in which it had a packet and no credit.
    pub starved: u32,
    /// Slots in which it had a packet and sent none.
    pub waited: u32,
    /// The last slot in which it was starved.
    pub starved_at: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub sent: u32,
    /// Slots in which it had a packet and no lane had credit.
    pub stalled: u32,
    pub damaged: u32,
    pub discarded: u32,
}

#[derive(Clone, Default)]
struct Link {
    period: u64,
    free_at: u64,
    queued: u32,
    /// The switch at the far end, or else the host.
    far_switch: u32,
    far_host: u32,
    far_number: u8,
    number: u8,
    turn: u8,
    turn_left: u16,
    damage: f32,
}

#[derive(Default)]
struct Host {
    port: u32,
    flows: Vec<Running>,
    next_flow: usize,
    levels: Option<Arc<[u8]>>,
    lid: usize,
    received: u64,
    /// Steps that it needs to take one packet in; 0 if it keeps up.
    drain: u64,
    drained_at: u64,
    undrained: VecDeque<u32>,
}

pub struct Network {
    links: Vec<Link>,
    pub(crate) channels: Vec<Channel>,
    pub tallies: Vec<Tally>,
    hosts: Vec<Host>,
    switch_ports: Vec<u32>,
    lane_maps: Vec<Option<Arc<Sl2Vl>>>,
    forwarding: Forwarding,
    packets: Vec<Packet>,
    spare: Vec<u32>,
    /// With FIFO inputs: each channel's packets in its far buffer.
    inputs: Vec<VecDeque<u32>>,
    mechanics: Mechanics,
    rng: Rng,
    pub lanes: usize,
    /// Bytes a second of a link that sends one packet a slot.
    pub slot_rate: f64,
    pub now: u32,
    pub interval: u32,
    pub injected: u64,
    pub delivered: u64,
    pub dropped: u64,
}

impl Network {
    /// The topology must have routes and LIDs.
    pub fn new(topology: &Topology, flows: Vec<Flow>, mechanics: Mechanics) -> Network {
        let host_ports: Vec<PortId> = topology.host_ports().collect();
        let rated = topology
            .port_ids()
            .filter_map(|port| topology.link_rate(port)?.bytes_per_second());
        let slot_rate = rated.reduce(f64::max).unwrap_or(1e9);
        let link = |id: PortId| {
            let (port, peer) = (&topology[id], topology[id].peer);
            let capacity = port
                .stated_gbps
                .and(port.capacity())
                .or_else(|| topology.link_rate(id)?.bytes_per_second());
            Link {
                period: (STEPS as f64 * slot_rate / capacity.unwrap_or(slot_rate)).round() as u64,
                far_switch: topology
                    .far_node(id)
                    .filter(|&far| topology[far].is_switch())
                    .map_or(NONE, |far| far.0),
                far_host: peer
                    .and_then(|peer| host_ports.binary_search(&peer).ok())
                    .map_or(NONE, |host| host as u32),
                far_number: peer.map_or(0, |peer| topology[peer].number),
                number: port.number,
                ..Link::default()
            }
        };
        let links: Vec<Link> = topology.port_ids().map(link).collect();
        let host = |&port: &PortId| Host {
            port: port.0,
            levels: topology.node_of(port).path_sls.clone(),
            lid: topology[port].lid.map_or(0, |lid| lid.0.into()),
            ..Host::default()
        };
        let mut hosts: Vec<Host> = host_ports.iter().map(host).collect();
        let mut rng = Rng::with_seed(mechanics.seed);
        for flow in flows {
            let host = &mut hosts[flow.from as usize];
            let gap = links[host.port as usize].period as f64 / STEPS as f64 / flow.rate;
            host.flows.push(Running {
                flow,
                gap,
                due: rng.f64() * gap,
                sent: 0,
            });
        }
        let lane_maps: Vec<_> = topology
            .nodes()
            .iter()
            .map(|node| node.sl2vl.clone())
            .collect();
        let lanes = lane_maps
            .iter()
            .flatten()
            .map(|map| map.lanes())
            .max()
            .unwrap_or(1)
            .max(mechanics.weights.len());
        let channels = vec![
            Channel {
                credits: mechanics.buffer_packets,
                starved_at: NONE,
                ..Channel::default()
            };
            links.len() * lanes
        ];
        Network {
            switch_ports: topology
                .port_ids()
                .filter(|&port| topology.node_of(port).is_switch() && topology[port].peer.is_some())
                .map(|port| port.0)
                .collect(),
            forwarding: Forwarding::new(topology, &host_ports, mechanics.adaptive),
            inputs: vec![
                VecDeque::new();
                if mechanics.fifo_inputs {
                    channels.len()
                } else {
                    0
                }
            ],
            tallies: vec![Tally::default(); links.len()],
            packets: Vec::new(),
            spare: Vec::new(),
            now: 0,
            interval: 0,
            injected: 0,
            delivered: 0,
            dropped: 0,
            links,
            channels,
            hosts,
            lane_maps,
            mechanics,
            rng,
            lanes,
            slot_rate,
        }
    }

    /// The host takes in only this share of its link's rate.
    pub fn slow_receiver(&mut self, host: u32, share: f64) {
        let host = &mut self.hosts[host as usize];
        host.drain = (self.links[host.port as usize].period as f64 / share) as u64;
    }

    /// This share of the packets that `port` sends arrives damaged.
    pub fn damage(&mut self, port: PortId, share: f64) {
        self.links[port.index()].damage = share as f32;
    }

    pub fn received(&self, host: u32) -> u64 {
        self.hosts[host as usize].received
    }

    /// Each packet inside the network, as the channel whose credit it holds and the channel that it waits for.
    pub fn waiting(&self) -> impl Iterator<Item = (usize, Option<usize>)> + '_ {
        let in_queue = |channel: &Channel| {
            std::iter::successors(Some(channel.head), |&at| {
                self.packets.get(at as usize).map(|packet| packet.next)
            })
            .take(channel.queued.into())
        };
        let behind_heads = self
            .inputs
            .iter()
            .flat_map(|input| input.iter().skip(1).copied());
        let in_switches = self
            .channels
            .iter()
            .flat_map(in_queue)
            .chain(behind_heads)
            .map(|at| self.packets[at as usize]);
        let in_hosts = self
            .hosts
            .iter()
            .flat_map(|host| &host.undrained)
            .map(|&held| (held as usize, None));
        in_switches
            .map(|packet| (packet.held as usize, Some(packet.wants as usize)))
            .chain(in_hosts)
    }

    pub fn credits(&self) -> impl Iterator<Item = u16> + '_ {
        self.channels.iter().map(|channel| channel.credits)
    }

    pub fn run(&mut self, slots: u32) {
        for _ in 0..slots {
            self.now += 1;
            for at in 0..self.switch_ports.len() {
                let port = self.switch_ports[at] as usize;
                if self.links[port].queued > 0 {
                    self.serve(port);
                }
            }
            (0..self.hosts.len()).for_each(|host| self.step_host(host));
        }
    }

    #[inline]
    fn is_free(&self, port: usize) -> bool {
        self.links[port].free_at < u64::from(self.now + 1) * STEPS
    }

    #[inline]
    fn starve(&mut self, channel: usize) {
        let channel = &mut self.channels[channel];
        channel.starved += u32::from(channel.starved_at != self.now);
        channel.starved_at = self.now;
    }

    fn serve(&mut self, port: usize) {
        let (first, lanes) = (port * self.lanes, self.lanes);
        let mut sent = false;
        while self.is_free(port)
            && let Some(lane) = self.arbitrate(port)
        {
            let packet = self.pop(port, first + lane);
            self.transmit(port, first + lane, packet);
            sent = true;
        }
        let mut starved = false;
        for at in first..first + lanes {
            let channel = self.channels[at];
            if channel.queued == 0
                || channel.moved == self.now
                || self.packets[channel.head as usize].since == self.now
            {
                continue;
            }
            self.channels[at].waited += u32::from(sent || self.is_free(port));
            if channel.credits == 0 {
                starved = true;
                self.starve(at);
                let stuck = self.now - channel.moved.max(self.packets[channel.head as usize].since);
                if self
                    .mechanics
                    .timeout
                    .is_some_and(|timeout| stuck > timeout)
                {
                    let packet = self.pop(port, at);
                    self.tallies[port].discarded += 1;
                    self.discard(packet);
                }
            }
        }
        self.tallies[port].stalled += u32::from(starved && !sent && self.is_free(port));
    }

    /// Weighted round robin among the lanes that have a packet and a credit.
    #[inline]
    fn arbitrate(&mut self, port: usize) -> Option<usize> {
        let link = &mut self.links[port];
        let channels = &self.channels[port * self.lanes..][..self.lanes];
        let able = |&lane: &usize| {
            channels[lane].queued > 0
                && channels[lane].credits > 0
                && self.packets[channels[lane].head as usize].since < self.now
        };
        let turn = usize::from(link.turn);
        if link.turn_left == 0 || !able(&turn) {
            let lane = (turn + 1..self.lanes).chain(0..=turn).find(able)?;
            (link.turn, link.turn_left) = (
                lane as u8,
                self.mechanics
                    .weights
                    .get(lane)
                    .map_or(1, |&weight| weight.max(1)),
            );
        }
        link.turn_left -= 1;
        Some(link.turn.into())
    }

    /// Takes the head of a queue out of its switch, which gives a credit back upstream.
    #[inline]
    fn pop(&mut self, port: usize, channel: usize) -> u32 {
        let channel = &mut self.channels[channel];
        let (at, packet) = (channel.head, self.packets[channel.head as usize]);
        (channel.head, channel.queued, channel.moved) = (packet.next, channel.queued - 1, self.now);
        self.links[port].queued -= 1;
        self.channels[packet.held as usize].credits += 1;
        if let Some(input) = self.inputs.get_mut(packet.held as usize) {
            input.pop_front();
            if let Some(&behind) = input.front() {
                self.enqueue(behind);
            }
        }
        at
    }

    #[inline]
    fn enqueue(&mut self, at: u32) {
        let packet = &mut self.packets[at as usize];
        packet.since = self.now;
        self.links[(packet.wants / self.lanes as u32) as usize].queued += 1;
        let channel = &mut self.channels[packet.wants as usize];
        match channel.queued {
            0 => channel.head = at,
            _ => self.packets[channel.tail as usize].next = at,
        }
        (channel.tail, channel.queued) = (at, channel.queued + 1);
    }

    fn discard(&mut self, packet: u32) {
        self.dropped += 1;
        self.spare.push(packet);
    }

    #[inline]
    fn transmit(&mut self, port: usize, channel: usize, at: u32) {
        let link = &mut self.links[port];
        link.free_at = link.free_at.max(u64::from(self.now) * STEPS) + link.period;
        self.tallies[port].sent += 1;
        let (link, packet) = (&self.links[port], self.packets[at as usize]);
        if link.damage > 0.0 && self.rng.f32() < link.damage {
            self.tallies[port].damaged += 1;
            return self.discard(at);
        }
        if link.far_switch == NONE {
            let Some(host) = self.hosts.get_mut(link.far_host as usize) else {
                return self.discard(at);
            };
            self.spare.push(at);
            if host.drain > 0 {
                self.channels[channel].credits -= 1;
                host.undrained.push_back(channel as u32);
            } else {
                (host.received, self.delivered) = (host.received + 1, self.delivered + 1);
            }
            return;
        }
        let exit = self.forwarding.exit(link.far_switch, packet.to, |port| {
            self.links[port as usize].queued << 8 | u32::from(self.rng.u8(..))
        });
        let Some(out) = self.links.get(exit as usize) else {
            return self.discard(at);
        };
        let lane = match &self.lane_maps[link.far_switch as usize] {
            Some(map) => map.lane(link.far_number, out.number, packet.level),
            None => packet.level,
        };
        let lane = usize::from(lane).min(self.lanes - 1);
        self.channels[channel].credits -= 1;
        self.packets[at as usize] = Packet {
            held: channel as u32,
            wants: (exit as usize * self.lanes + lane) as u32,
            ..packet
        };
        self.inputs
            .get_mut(channel)
            .into_iter()
            .for_each(|input| input.push_back(at));
        if self
            .inputs
            .get(channel)
            .is_none_or(|input| input.len() == 1)
        {
            self.enqueue(at);
        }
    }

    fn step_host(&mut self, at: usize) {
        let (host, start) = (&mut self.hosts[at], u64::from(self.now) * STEPS);
        while host.drained_at < start + STEPS
            && let Some(held) = host.undrained.pop_front()
        {
            host.drained_at = host.drained_at.max(start) + host.drain;
            self.channels[held as usize].credits += 1;
            (host.received, self.delivered) = (host.received + 1, self.delivered + 1);
        }
        let (port, flows) = (host.port as usize, host.flows.len());
        let (mut untried, mut sent, mut starved) = (flows, false, false);
        let mut next = host.next_flow;
        while untried > 0 && self.is_free(port) {
            let host = &mut self.hosts[at];
            let running = &mut host.flows[next];
            (untried, next) = (untried - 1, if next + 1 == flows { 0 } else { next + 1 });
            if !running.ready(self.now, self.interval, host.received) {
                continue;
            }
            let level = running.flow.level;
            let channel = port * self.lanes + usize::from(level).min(self.lanes - 1);
            if self.channels[channel].credits == 0 {
                starved = true;
                self.starve(channel);
                continue;
            }
            let to = running.take(self.now, &mut self.rng);
            host.next_flow = next;
            let of_path = self.hosts[at]
                .levels
                .as_ref()
                .and_then(|levels| levels.get(self.hosts[to as usize].lid));
            let packet = Packet {
                to,
                level: level | of_path.unwrap_or(&0),
                ..Packet::default()
            };
            let slot = self.spare.pop().unwrap_or_else(|| {
                self.packets.push(packet);
                self.packets.len() as u32 - 1
            });
            self.packets[slot as usize] = packet;
            (self.injected, untried, sent) = (self.injected + 1, flows, true);
            self.transmit(port, channel, slot);
        }
        self.tallies[port].stalled += u32::from(starved && !sent);
    }
}
