//! What a job's recording adds up to, over all its hosts.

use fabtop_model::amounts::add_known;
use fabtop_model::{Counter, Frame, LinkLayer, PortId, Role, Subject, Topology, Window, Windower};
use std::collections::{BTreeMap, BTreeSet};

/// With more ports than this, those of one rail are added together.
const MAX_SEPARATE_PORTS: usize = 32;

/// The totals of all the frames that were pushed.
#[derive(Default)]
pub struct Summary {
    /// The totals of each port or group of ports, by its name.
    pub ports: BTreeMap<String, PortTotals>,
    /// The applications' counters, by their names.
    pub counters: BTreeMap<String, CounterTotal>,
    windower: Windower,
}

/// What one port, or a group of like ports, did during the job.
#[derive(Default)]
pub struct PortTotals {
    /// What was sent.
    pub sent: Traffic,
    /// What was received.
    pub received: Traffic,
    /// The most bytes a second that one port carried in either direction, if bytes were counted.
    pub peak: Option<f64>,
    /// Whether there is any error counter.
    pub counts_errors: bool,
    /// The rise of each error counter that rose.
    pub errors: BTreeMap<String, u64>,
    /// The seconds of stall of each lane, or of whole ports. `None` once any of it is unknown.
    stalled: BTreeMap<Option<u8>, Option<f64>>,
    /// The ports' keys, since their ids change as hosts join the recording.
    members: BTreeSet<String>,
}

/// What went in one direction. `None` means that it was never counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    /// The bytes.
    pub bytes: Option<f64>,
    /// The packets, which are all that some drivers count.
    pub packets: Option<f64>,
}

/// One application counter over all the processes that have it.
pub struct CounterTotal {
    /// What it counts.
    pub counter: Counter,
    /// The last raw value of each process.
    last_values: BTreeMap<String, u64>,
}

impl Summary {
    /// Adds the next frame of the recording.
    pub fn push(&mut self, frame: &Frame) {
        self.note_last_values(frame);

        let Some(window) = self.windower.push(frame) else {
            return;
        };

        let layout = &window.layout;
        let is_grouped = layout.ports().count() > MAX_SEPARATE_PORTS;

        for (owner, port) in layout.ports() {
            if window.seconds[owner] > 0.0 {
                let name = group_name(&layout.topology, port, is_grouped);
                self.ports.entry(name).or_default().add(window, owner);
            }
        }
    }

    fn note_last_values(&mut self, frame: &Frame) {
        for owner in &frame.layout.owners {
            if !matches!(owner.subject, Subject::Process(_)) {
                continue;
            }
            let process = frame.layout.key(owner);

            for (slot, counter) in owner.series() {
                let Some(raw) = frame.get(slot) else {
                    continue;
                };

                let total = self.counters.entry(counter.name.clone());
                let total = total.or_insert_with(|| CounterTotal {
                    counter: counter.clone(),
                    last_values: BTreeMap::new(),
                });
                total.last_values.insert(process.clone(), raw);
            }
        }
    }
}

fn group_name(topology: &Topology, port: PortId, is_grouped: bool) -> String {
    if let Some(group) = topology.fabric(port).port_group(topology[port].number) {
        return group;
    }
    if !is_grouped {
        return topology.label(port);
    }

    match topology.node_of(port).host_and_rail() {
        Some((_, rail)) => format!("rail {rail}"),
        None => "other ports".into(),
    }
}

impl PortTotals {
    /// The seconds that a port stalled on average, for each lane or else under `None`.
    pub fn mean_stalls(&self) -> BTreeMap<Option<u8>, Option<f64>> {
        let ports = self.members.len() as f64;

        let mut means = BTreeMap::new();
        for (&lane, total) in &self.stalled {
            means.insert(lane, total.map(|seconds| seconds / ports));
        }
        means
    }

    fn add(&mut self, window: &Window, owner: usize) {
        let series = &window.layout.owners[owner];
        let seconds = window.seconds[owner];
        let load = window.load(owner, None);
        self.members.insert(window.layout.key(series));

        let amount = |role: Role| {
            let counter = series.set.counters.iter().position(|it| it.role == role)?;
            Some(window.rate(owner, counter)? * seconds)
        };
        add_known(&mut self.sent.bytes, amount(Role::SentBytes));
        add_known(&mut self.sent.packets, amount(Role::SentPackets));
        add_known(&mut self.received.bytes, amount(Role::ReceivedBytes));
        add_known(&mut self.received.packets, amount(Role::ReceivedPackets));

        let rates = [self.peak, load.sent, load.received];
        self.peak = rates.into_iter().flatten().reduce(f64::max);
        self.counts_errors |= !series.set.errors.is_empty();

        // Some drivers list all of Ethernet's priorities, of which a job uses one.
        let layer = series
            .port()
            .map(|port| window.layout.topology[port].link_layer);
        let is_ethernet = layer == Some(LinkLayer::Ethernet);

        if is_ethernet || series.set.stall.is_some() || series.set.lane_stalls.is_empty() {
            self.add_stall(None, load.stall, seconds);
        } else {
            for &(lane, counter) in &series.set.lane_stalls {
                self.add_stall(Some(lane), window.stall(owner, counter, None), seconds);
            }
        }

        for (counter, rise) in window.errors(owner) {
            let total = self.errors.entry(counter.name.clone()).or_default();
            *total = total.saturating_add(rise);
        }
    }

    fn add_stall(&mut self, lane: Option<u8>, share: Option<f64>, seconds: f64) {
        let total = self.stalled.entry(lane).or_insert(Some(0.0));

        *total = match (*total, share) {
            (Some(before), Some(share)) => Some(before + share * seconds),
            _ => None,
        };
    }
}

impl CounterTotal {
    /// How many processes have the counter.
    pub fn processes(&self) -> usize {
        self.last_values.len()
    }

    /// The sum of their last values, in the counter's unit.
    pub fn sum(&self) -> f64 {
        let values = self.last_values.values();
        values.map(|&raw| self.counter.value(raw)).sum()
    }

    /// The same sum without rounding, if the counter counts whole units.
    pub fn exact_sum(&self) -> Option<i128> {
        if self.counter.scale != 1.0 {
            return None;
        }

        let values = self.last_values.values();
        values.map(|&raw| self.counter.integer(raw)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::time::SECOND;
    use fabtop_model::{CounterSet, Guid, Layout, NodeKind, Process, SeriesKind, catalogue};
    use std::sync::Arc;

    /// Hosts with one adapter each, which has these counters.
    fn hosts(count: u64, names: &[&str]) -> Arc<Layout> {
        let set = CounterSet::new(names.iter().map(|name| catalogue::counter(name)).collect());
        let mut topology = Topology::default();
        let mut owners = Vec::new();

        for number in 1..=count {
            let node = topology.node(Guid(number), NodeKind::Adapter);
            topology[node].description = format!("n{number} mlx5_0");
            owners.push((Subject::Port(topology.port(node, 1)), set.clone()));
        }
        Layout::new(topology.into(), owners)
    }

    fn two_processes(counter: Counter) -> Arc<Layout> {
        let set = CounterSet::new(vec![counter]);
        let owners = [1, 2].map(|pid| {
            let process = Process {
                pid,
                ..Process::default()
            };
            (Subject::Process(Box::new(process)), set.clone())
        });

        Layout::new(Arc::default(), owners)
    }

    /// Sums up one frame a second, in each of which every series has the same value.
    fn summary_of(layout: &Arc<Layout>, values: &[u64]) -> Summary {
        let mut summary = Summary::default();

        for (second, &raw) in (0..).zip(values) {
            let mut frame = Frame::empty(layout.clone(), second * SECOND);
            frame.values.fill(raw);
            frame.present.fill(true);
            summary.push(&frame);
        }
        summary
    }

    #[test]
    fn a_ports_traffic_and_errors_add_up() {
        let layout = hosts(1, &["PortXmitData", "SymbolErrorCounter"]);

        let summary = summary_of(&layout, &[10, 20, 50]);

        let totals = &summary.ports["n1 mlx5_0"];
        assert_eq!(totals.sent.bytes, Some(160.0));
        assert_eq!(totals.peak, Some(120.0));
        assert_eq!(totals.errors["SymbolErrorCounter"], 40);
    }

    #[test]
    fn a_port_that_counts_only_packets_has_unknown_bytes_and_errors() {
        let summary = summary_of(&hosts(1, &["sent_pkts"]), &[1, 8]);

        let totals = &summary.ports["n1 mlx5_0"];
        assert_eq!(totals.sent.packets, Some(7.0));
        assert_eq!(totals.sent.bytes, None);
        assert_eq!(totals.peak, None);
        assert!(!totals.counts_errors);
    }

    #[test]
    fn a_stall_that_was_not_counted_is_unknown() {
        let summary = summary_of(&hosts(1, &["PortXmitData"]), &[1, 2]);

        assert_eq!(summary.ports["n1 mlx5_0"].mean_stalls()[&None], None);
    }

    #[test]
    fn many_ports_are_grouped_by_rail() {
        let summary = summary_of(&hosts(33, &["PortXmitData"]), &[1, 2]);

        assert_eq!(summary.ports.len(), 1);
        assert_eq!(summary.ports["rail mlx5_0"].sent.bytes, Some(33.0 * 4.0));
    }

    #[test]
    fn the_last_values_of_processes_add_up_exactly() {
        let summary = summary_of(&two_processes(Counter::plain("calls")), &[1, u64::MAX]);

        let total = &summary.counters["calls"];
        assert_eq!(total.processes(), 2);
        assert_eq!(total.exact_sum(), Some(2 * i128::from(u64::MAX)));
    }

    #[test]
    fn floating_point_gauges_have_no_exact_sum() {
        let gauge = Counter {
            kind: SeriesKind::FloatGauge,
            ..Counter::plain("residual")
        };

        let summary = summary_of(&two_processes(gauge), &[0.25f64.to_bits()]);

        assert_eq!(summary.counters["residual"].exact_sum(), None);
        assert_eq!(summary.counters["residual"].sum(), 0.5);
    }
}
