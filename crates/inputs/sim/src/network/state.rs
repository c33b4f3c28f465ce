//! The state of a network, and how it is made from a topology.

use super::forwarding::Forwarding;
use super::parts::{Channel, Host, Link, Mechanics, NONE, Packet, STEPS_PER_SLOT, Tally};
use super::pfc::{PauseTally, Pfc};
use crate::traffic::{Flow, RunningFlow};
use fabtop_model::{LinkLayer, PortId, Sl2Vl, Topology};
use fastrand::Rng;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// The bytes a second of every link, in a topology that gives no rates.
const DEFAULT_RATE: f64 = 1e9;

/// A fabric with packets in it.
pub struct Network {
    /// What each port has done in the current interval, indexed by [`PortId`].
    pub tallies: Vec<Tally>,
    /// The bytes a second of a link that sends one packet in each slot.
    pub slot_rate: f64,
    /// How many packets the hosts have sent.
    pub injected: u64,
    /// How many packets the hosts have taken in.
    pub delivered: u64,
    /// How many packets were damaged, timed out, or had no route or no room.
    pub dropped: u64,
    /// The current slot.
    pub(super) now: u32,
    /// The number of the current interval between readings.
    pub(super) interval: u32,
    /// How many lanes every port has.
    pub(super) lanes: usize,
    /// Indexed by port.
    pub(super) links: Vec<Link>,
    /// Each port's lanes, side by side, in the order of the ports.
    pub(super) channels: Vec<Channel>,
    pub(super) hosts: Vec<Host>,
    /// The cabled ports of switches.
    pub(super) switch_ports: Vec<u32>,
    /// Indexed by node.
    pub(super) sl2vls: Vec<Option<Arc<Sl2Vl>>>,
    pub(super) forwarding: Forwarding,
    pub(super) packets: Vec<Packet>,
    /// The packets that have left the network, and can be used again.
    pub(super) free_packets: Vec<u32>,
    /// Each channel's packets in the buffer at its far end. It is empty without FIFO inputs.
    pub(super) fifos: Vec<VecDeque<u32>>,
    /// It is `None` under credit flow control.
    pub(super) pfc: Option<Pfc>,
    pub(super) mechanics: Mechanics,
    pub(super) rng: Rng,
}

impl Network {
    /// An empty network. The topology must have all the flows' hosts, and but for Ethernet, routes.
    pub fn new(topology: &Topology, flows: Vec<Flow>, mechanics: Mechanics) -> Network {
        let host_ports: Vec<PortId> = topology.host_ports().collect();
        let slot_rate = fastest_rate(topology);
        let links: Vec<Link> = topology
            .port_ids()
            .map(|port| link(topology, port, &host_ports, slot_rate))
            .collect();

        let mut rng = Rng::with_seed(mechanics.seed);
        let mut hosts: Vec<Host> = host_ports
            .iter()
            .map(|&port| host(topology, port))
            .collect();
        for flow in flows {
            let host = &mut hosts[flow.from as usize];
            let slots_per_packet = links[host.port as usize].period as f64 / STEPS_PER_SLOT as f64;
            let running = RunningFlow::start(flow, slots_per_packet, &mut rng);
            host.flows.push(running);
        }

        let lanes = lanes_in_use(topology).max(mechanics.weights.len());
        let idle_channel = Channel {
            credits: mechanics.buffer_packets,
            starved_at: NONE,
            ..Channel::default()
        };
        let channels = vec![idle_channel; links.len() * lanes];

        let mut fifos = Vec::new();
        if mechanics.fifo_inputs {
            fifos.resize(channels.len(), VecDeque::new());
        }

        let pfc = mechanics
            .pfc
            .map(|thresholds| Pfc::new(thresholds, mechanics.buffer_packets, channels.len()));

        let nodes = topology.nodes().iter();
        Network {
            tallies: vec![Tally::default(); links.len()],
            slot_rate,
            injected: 0,
            delivered: 0,
            dropped: 0,
            now: 0,
            interval: 0,
            lanes,
            links,
            channels,
            hosts,
            switch_ports: cabled_switch_ports(topology),
            sl2vls: nodes.map(|node| node.sl2vl.clone()).collect(),
            forwarding: Forwarding::new(topology, &host_ports, &mechanics),
            packets: Vec::new(),
            free_packets: Vec::new(),
            fifos,
            pfc,
            mechanics,
            rng,
        }
    }

    /// Makes a host take in only this share of its link's rate.
    pub fn slow_receiver(&mut self, host: u32, share: f64) {
        let host = &mut self.hosts[host as usize];
        let period = self.links[host.port as usize].period;
        host.drain_period = (period as f64 / share) as u64;
    }

    /// Makes this share of the packets that `port` sends arrive damaged.
    pub fn damage(&mut self, port: PortId, share: f64) {
        self.links[port.index()].damage = share as f32;
    }

    /// The credits of each channel, in the order of their numbers.
    pub fn credits(&self) -> impl Iterator<Item = u16> + '_ {
        self.channels.iter().map(|channel| channel.credits)
    }

    /// Begins the interval with this number, and zeroes all that is counted for each interval.
    pub(crate) fn start_interval(&mut self, interval: u32) {
        self.interval = interval;
        self.tallies.fill(Tally::default());

        for channel in &mut self.channels {
            channel.starved = 0;
            channel.waited = 0;
        }
        if let Some(pfc) = &mut self.pfc {
            pfc.tallies.fill(PauseTally::default());
        }
    }

    /// Every flow with its host's port, always in the same order.
    pub(crate) fn flows(&self) -> impl Iterator<Item = (PortId, &RunningFlow)> {
        self.hosts.iter().flat_map(|host| {
            let flows = host.flows.iter();
            flows.map(|flow| (PortId(host.port), flow))
        })
    }

    /// The lanes of one port.
    pub(crate) fn channels_of(&self, port: PortId) -> &[Channel] {
        &self.channels[self.channel_range(port.index())]
    }

    /// The pauses of each lane of one port. There are none under credit flow control.
    pub(crate) fn pauses_of(&self, port: PortId) -> &[PauseTally] {
        match &self.pfc {
            Some(pfc) => &pfc.tallies[self.channel_range(port.index())],
            None => &[],
        }
    }

    /// The port of which `channel` is a lane.
    #[inline]
    pub(crate) fn port_of(&self, channel: usize) -> PortId {
        PortId(channel as u32 / self.lanes as u32)
    }

    /// For each channel, the slots of the current interval in which its packet was held back.
    pub(crate) fn starved_slots(&self) -> impl Iterator<Item = u32> + '_ {
        self.channels.iter().map(|channel| channel.starved)
    }

    /// The slots of the current interval that the port has spent sending.
    pub(crate) fn busy_slots(&self, port: usize) -> f64 {
        let steps = u64::from(self.tallies[port].sent) * self.links[port].period;
        steps as f64 / STEPS_PER_SLOT as f64
    }

    /// How many packets keep a blocked channel waiting. Only with credits is that a full buffer.
    #[inline]
    pub(crate) fn blocking_packets(&self, channel: usize) -> u16 {
        match self.pfc {
            Some(_) => self.mechanics.buffer_packets - self.channels[channel].credits,
            None => self.mechanics.buffer_packets,
        }
    }

    /// Whether flow control forbids the channel to send.
    #[inline]
    pub(super) fn is_blocked<const PFC: bool>(&self, channel: usize) -> bool {
        is_blocked::<PFC>(&self.channels[channel], channel, &self.pfc)
    }

    #[inline]
    pub(super) fn channel_range(&self, port: usize) -> Range<usize> {
        let first = port * self.lanes;
        first..first + self.lanes
    }

    /// The channel of one lane of a port. The highest lane stands in for any beyond it.
    #[inline]
    pub(super) fn channel(&self, port: usize, lane: u8) -> usize {
        port * self.lanes + usize::from(lane).min(self.lanes - 1)
    }

    /// The first step of the current slot.
    #[inline]
    pub(super) fn slot_start(&self) -> u64 {
        u64::from(self.now) * STEPS_PER_SLOT
    }

    /// Whether the port can start another packet within the current slot.
    #[inline]
    pub(super) fn is_free(&self, port: usize) -> bool {
        self.links[port].free_at < self.slot_start() + STEPS_PER_SLOT
    }
}

/// Whether flow control forbids the channel with this `index` to send.
#[inline]
pub fn is_blocked<const PFC: bool>(channel: &Channel, index: usize, pfc: &Option<Pfc>) -> bool {
    match pfc {
        Some(pfc) if PFC => pfc.is_paused(index),
        _ => channel.credits == 0,
    }
}

fn fastest_rate(topology: &Topology) -> f64 {
    let rate = |port: PortId| match topology[port].link_layer {
        LinkLayer::Ethernet => topology[port].peer.and(topology[port].capacity()),
        _ => topology.link_rate(port)?.bytes_per_second(),
    };

    topology
        .port_ids()
        .filter_map(rate)
        .reduce(f64::max)
        .unwrap_or(DEFAULT_RATE)
}

fn lanes_in_use(topology: &Topology) -> usize {
    let nodes = topology.nodes().iter();
    let sl2vls = nodes.filter_map(|node| node.sl2vl.as_deref());
    sl2vls.map(Sl2Vl::lanes).max().unwrap_or(1)
}

fn cabled_switch_ports(topology: &Topology) -> Vec<u32> {
    topology
        .port_ids()
        .filter(|&port| topology.node_of(port).is_switch() && topology[port].peer.is_some())
        .map(|port| port.0)
        .collect()
}

fn link(topology: &Topology, port: PortId, host_ports: &[PortId], slot_rate: f64) -> Link {
    let capacity = capacity(topology, port).unwrap_or(slot_rate);
    let mut link = Link {
        period: (STEPS_PER_SLOT as f64 * slot_rate / capacity).round() as u64,
        far_switch: NONE,
        far_host: NONE,
        number: topology[port].number,
        ..Link::default()
    };

    let Some(peer) = topology[port].peer else {
        return link;
    };
    link.far_number = topology[peer].number;

    if topology.node_of(peer).is_switch() {
        link.far_switch = topology[peer].node.0;
    } else if let Ok(host) = host_ports.binary_search(&peer) {
        link.far_host = host as u32;
    }

    link
}

/// The bytes a second that the port states, or else those of the slower end of its cable.
fn capacity(topology: &Topology, port: PortId) -> Option<f64> {
    if topology[port].stated_gbps.is_some()
        && let Some(stated) = topology[port].capacity()
    {
        return Some(stated);
    }

    topology.link_rate(port)?.bytes_per_second()
}

fn host(topology: &Topology, port: PortId) -> Host {
    Host {
        port: port.0,
        lid: topology[port].lid.map_or(0, |lid| lid.0.into()),
        path_sls: topology.node_of(port).path_sls.clone(),
        ..Host::default()
    }
}
