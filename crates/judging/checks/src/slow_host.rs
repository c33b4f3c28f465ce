//! `slow-host`: one of a job's adapters sends far less than its peers, and nothing holds it up.

use crate::advice::{about_devices, hosts_of};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Lifetime, Skip, Verdict, View,
    WindowCheck, is_in_job,
};
use fabtop_model::text::{count, percent, printable};
use fabtop_model::time::SECOND;
use fabtop_model::{Confidence, Nanos, Needs, PortId, PortRef, Severity, Topology, Window};
use std::collections::{BTreeMap, BTreeSet};

pub const CHECK: Definition = Definition {
    // A rank may start late or pause for a while without being slow.
    lifetime: Lifetime::Condition {
        min_duration: 300 * SECOND,
    },
    ..Definition::of_windows::<SlowHosts>("slow-host", Needs::COUNTERS)
};

/// Peers that use less of their links than this set no standard.
const BUSY: f64 = 0.1;

/// An adapter must lag in this share of the busy windows.
const MOSTLY: f64 = 0.8;

/// Fewer adapters on a rail, or fewer rails, have no meaningful median.
const MIN_PEERS: usize = 3;

/// A window's weight falls by a factor of e with this many busy seconds that follow it.
const MEMORY_SECONDS: f64 = 60.0;

/// A window keeps at least this share of its weight with each that follows, however long they are.
const MIN_FADE: f64 = 0.9;

/// An adapter whose rail has been idle for this long is forgotten.
const MAX_IDLE: Nanos = 600 * SECOND;

#[derive(Default)]
struct SlowHosts {
    records: BTreeMap<PortRef, Record>,
}

/// Weighted sums over the windows in which an adapter's rail was busy.
#[derive(Default)]
struct Record {
    windows: f64,
    lagging_windows: f64,
    used: f64,
    peers_used: f64,
    last_busy: Nanos,
}

/// What one adapter did in one window.
struct Sample {
    port: PortId,
    used: f64,
    is_stalled: bool,
}

struct SlowAdapter {
    port: PortId,
    used: f64,
    peers_used: f64,
}

struct SlowRail {
    name: String,
    adapters: Vec<PortId>,
    used: f64,
    others_used: f64,
}

impl WindowCheck for SlowHosts {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        let Some(hosts) = &view.options.hosts else {
            return Err(Skip(
                "it needs --nodes or --job, to know which hosts should be alike",
            ));
        };

        for rail in samples_by_rail(view, window, hosts) {
            self.add_rail(view, window, rail);
        }
        self.records
            .retain(|_, record| window.end.saturating_sub(record.last_busy) <= MAX_IDLE);

        let mut detections = self.slow_adapters(view);
        detections.extend(self.slow_rails(view));
        Ok(detections.into())
    }
}

fn rail_of(topology: &Topology, port: PortId) -> &str {
    let names = topology.node_of(port).host_and_rail();
    names.map_or("", |(_, rail)| rail)
}

/// Groups the job's adapters with those that have the same name and port number in other hosts.
fn samples_by_rail(view: &View, window: &Window, hosts: &BTreeSet<String>) -> Vec<Vec<Sample>> {
    let topology = view.topology;
    let mut rails: BTreeMap<_, Vec<Sample>> = BTreeMap::new();

    for (owner, port) in window.layout.ports() {
        let node = topology[port].node;
        if !topology[node].is_host_adapter() || !is_in_job(topology, node, hosts) {
            continue;
        }

        let load = window.load(owner, view.options.tick);
        if let Some(used) = load.used {
            let rail = (rail_of(topology, port), topology[port].number);
            rails.entry(rail).or_default().push(Sample {
                port,
                used,
                is_stalled: load.stall >= Some(view.thresholds().stall),
            });
        }
    }

    rails.into_values().collect()
}

/// The median, if there are enough values for it to mean something.
fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    (values.len() >= MIN_PEERS).then(|| values[values.len() / 2])
}

impl SlowHosts {
    fn add_rail(&mut self, view: &View, window: &Window, samples: Vec<Sample>) {
        let usual = median(samples.iter().map(|sample| sample.used).collect());
        let Some(usual) = usual.filter(|&usual| usual >= BUSY) else {
            return;
        };
        let fade = (-window.duration() / MEMORY_SECONDS)
            .exp()
            .clamp(MIN_FADE, 1.0);

        for sample in samples {
            // An adapter that is held up is a victim, and not slow.
            let lags = sample.used < view.thresholds().slow_host * usual && !sample.is_stalled;

            let key = view.topology.reference(sample.port);
            let record = self.records.entry(key).or_default();
            record.windows = record.windows * fade + 1.0;
            record.lagging_windows = record.lagging_windows * fade + f64::from(lags);
            record.used = record.used * fade + sample.used;
            record.peers_used = record.peers_used * fade + usual;
            record.last_busy = window.end;
        }
    }

    fn slow_adapters(&self, view: &View) -> Vec<Detection> {
        let mut detections = Vec::new();

        for (key, record) in &self.records {
            if record.lagging_windows >= MOSTLY * record.windows
                && let Some(port) = view.topology.find_port(key)
            {
                let evidence = SlowAdapter {
                    port,
                    used: record.used / record.windows,
                    peers_used: record.peers_used / record.windows,
                };
                let shortfall = evidence.peers_used - evidence.used;

                let detection = Detection::new(view.topology, key, Severity::Warning, evidence)
                    .blaming([port])
                    .with_confidence(Confidence::Medium)
                    .weighing(shortfall);
                detections.push(detection);
            }
        }

        detections
    }

    /// A ring that runs in lock step goes at its slowest member's pace, so a whole rail lags alike.
    fn slow_rails(&self, view: &View) -> Vec<Detection> {
        let mut rails: BTreeMap<&str, Vec<&Record>> = BTreeMap::new();
        let mut adapters: BTreeMap<&str, Vec<PortId>> = BTreeMap::new();
        for (key, record) in &self.records {
            if let Some(port) = view.topology.find_port(key) {
                let rail = rail_of(view.topology, port);
                rails.entry(rail).or_default().push(record);
                adapters.entry(rail).or_default().push(port);
            }
        }

        // Every record of a rail holds the rail's median, so the first will do.
        let pace = |records: &Vec<&Record>| records[0].peers_used / records[0].windows;
        let Some(usual) = median(rails.values().map(pace).collect()) else {
            return Vec::new();
        };

        let mut detections = Vec::new();
        for (name, records) in &rails {
            if pace(records) < view.thresholds().slow_host * usual {
                let evidence = SlowRail {
                    name: printable(name).into_owned(),
                    adapters: adapters[name].clone(),
                    used: pace(records),
                    others_used: usual,
                };

                let key = format!("rail:{name}");
                let detection = Detection::new(view.topology, key, Severity::Warning, evidence);
                detections.push(detection.with_confidence(Confidence::Low));
            }
        }

        detections
    }
}

impl Evidence for SlowAdapter {
    fn describe(&self, context: &Context) -> Description {
        let summary = format!(
            "It sends at {} of its link's rate where its peers send at {}, \
             and nothing holds it up.",
            percent(self.used),
            percent(self.peers_used)
        );
        let advice = format!(
            "check {} itself: PCIe width (`fabtop ports`), GPU and CPU clocks, and NUMA placement.",
            context.topology.node_of(self.port).host()
        );

        let description = Description::new(context.topology.label(self.port), summary, advice);
        about_devices(description, context)
            .with("utilisation", self.used)
            .with("peers_utilisation", self.peers_used)
    }
}

impl Evidence for SlowRail {
    fn describe(&self, context: &Context) -> Description {
        let summary = format!(
            "All {} of this rail send at {}, and other rails at {}. \
             If they form a ring, one of them sets the pace; counters cannot tell which.",
            count(self.adapters.len(), "adapter"),
            percent(self.used),
            percent(self.others_used)
        );

        let hosts = hosts_of(context.topology, &self.adapters);
        let fabric = self
            .adapters
            .first()
            .map(|&port| context.topology.fabric(port));
        let advice = match fabric.and_then(|fabric| fabric.bandwidth_test(&hosts)) {
            Some(line) => format!("find the slow adapter or link with `{line}`."),
            None => "test this rail's adapters in pairs.".to_owned(),
        };

        let mut description = Description::new(format!("rail {}", self.name), summary, advice);
        description.hosts = Some(hosts);

        description
            .with("utilisation", self.used)
            .with("peers_utilisation", self.others_used)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::watching::{Watch, layout, small_fabric};
    use fabtop_engine::{Engine, Options, Outlook};

    const HOSTS: [&str; 4] = ["node001", "node002", "node003", "node004"];

    /// What PortXmitData counts in a second at a hundredth of an HDR link's rate.
    const PERCENT_OF_RATE: u64 = 62_500_000;

    fn watch() -> Watch {
        let options = Options {
            hosts: Some(HOSTS.map(String::from).into()),
            tick: Some(1e-9),
            ..Options::default()
        };
        let engine = Engine::new(&[CHECK], options, Outlook::WholeSpan);
        let counters = ["PortXmitDataExt", "PortXmitWaitExt"];

        let mut watch = Watch::of(engine, layout(small_fabric(), &counters));
        watch.read_after(1);
        watch
    }

    fn send(watch: &mut Watch, percents: [u64; 4], seconds: usize) {
        for _ in 0..seconds {
            for (host, percent) in HOSTS.into_iter().zip(percents) {
                watch.add(host, 0, percent * PERCENT_OF_RATE);
            }
            watch.read_after(1);
        }
    }

    #[test]
    fn an_adapter_that_turns_slow_after_a_healthy_hour_is_named() {
        let mut watch = watch();

        send(&mut watch, [80, 80, 80, 80], 3600);
        send(&mut watch, [80, 20, 80, 80], 150);

        let findings = watch.report().findings;
        assert_eq!(findings.len(), 1);
        assert_eq!(findings[0].hosts, ["node002"]);
    }

    #[test]
    fn a_rank_that_starts_late_is_not_slow() {
        let mut watch = watch();

        send(&mut watch, [80, 0, 80, 80], 90);
        send(&mut watch, [80, 80, 80, 80], 600);

        assert_eq!(watch.report().findings, []);
    }

    #[test]
    fn an_adapter_that_waits_for_credit_is_a_victim() {
        let mut watch = watch();

        watch.add("node002", 1, 700_000_000);
        send(&mut watch, [80, 20, 80, 80], 1);

        assert_eq!(watch.report().findings, []);
    }

    #[test]
    fn peers_that_are_nearly_idle_set_no_standard() {
        let mut watch = watch();

        send(&mut watch, [5, 0, 5, 5], 10);

        assert_eq!(watch.report().findings, []);
    }
}
