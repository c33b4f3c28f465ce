//! `slow-host`: one of a job's adapters or rails sends less than its peers, and nothing holds it up.

mod evidence;
mod outliers;
mod samples;
mod slight_lags;
mod steady;
mod stretch;
#[cfg(test)]
mod tests;

use evidence::{SlowAdapter, SlowRail};
use fabtop_engine::{
    Definition, Detection, Judgement, Lifetime, Skip, Verdict, View, WindowCheck, require,
};
use fabtop_model::amounts::median;
use fabtop_model::text::printable;
use fabtop_model::time::SECOND;
use fabtop_model::{Confidence, Finding, Nanos, Needs, PortId, PortRef, Severity, Window};
use outliers::{AmidUnevenTraffic, highest_outlier};
use rustc_hash::FxHashMap;
use samples::{Sample, rail_of, samples_by_rail};
use slight_lags::SlightLags;
use stretch::Stretch;

pub const CHECK: Definition = Definition {
    // A rank may start late or pause for a while without being slow.
    lifetime: Lifetime::Condition {
        min_duration: 300 * SECOND,
    },
    ..Definition::of_windows::<SlowHosts>("slow-host", Needs::COUNTERS)
};

/// Peers that use less of their links than this set no standard.
const BUSY: f64 = 0.1;

/// One that sends less than this share of what is usual takes no part.
const IDLE: f64 = 0.05;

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

/// A rail that has been idle for this long beside a busy one has done its work.
const STOPPED: Nanos = 60 * SECOND;

/// A lag that only so many busy windows at the start show is none, however long they are.
const FIRST_WINDOWS: usize = 3;

#[derive(Default)]
struct SlowHosts {
    records: FxHashMap<PortRef, Record>,
    slight_lags: SlightLags,
    /// In how many windows some rail was busy enough to set a standard.
    busy_windows: usize,
    /// When the last of those ended.
    last_busy: Nanos,
    /// The keys of the last detections, during the first windows.
    early_keys: Vec<String>,
}

/// Weighted sums over the windows in which an adapter's rail was busy.
#[derive(Default)]
struct Record {
    windows: f64,
    lagging_windows: f64,
    used: f64,
    peers_used: f64,
    /// When it last lagged, it was further behind than the low end of uneven traffic is.
    stands_apart: bool,
    stretch: Stretch,
    last_busy: Nanos,
}

impl Record {
    fn pace_of_rail(&self) -> f64 {
        self.peers_used / self.windows
    }

    /// How full its link has been, as a share of how full a usual peer's was.
    fn relative_pace(&self) -> f64 {
        self.used / self.peers_used
    }

    fn mostly_lags(&self) -> bool {
        self.lagging_windows >= MOSTLY * self.windows
    }
}

impl WindowCheck for SlowHosts {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        let Some(hosts) = &view.options.hosts else {
            return Err(Skip(
                "it needs --nodes or --job, to know which hosts should be alike",
            ));
        };

        let has_ports = window.layout.ports().next().is_some();
        require(has_ports, "the input has no port counters")?;

        let rails = samples_by_rail(view, window, hosts);
        for rail in &rails {
            self.add_rail(view, window, rail);
        }

        let is_busy = self.last_busy == window.end;
        if is_busy {
            self.busy_windows += 1;
        }

        if self.busy_windows == 0 {
            let unread = "the input has no traffic counters of the hosts' own adapters";
            require(!rails.is_empty(), unread)?;

            return Err(Skip(
                "no rail had three adapters that sent at a tenth of their links' rate",
            ));
        }

        self.records
            .retain(|_, record| window.end.saturating_sub(record.last_busy) <= MAX_IDLE);
        self.slight_lags.add(view, window, &rails);
        self.slight_lags.forget_idle(window.end, self.last_busy);

        let mut detections = self.slow_adapters(view);
        detections.extend(self.slow_rails(view));

        for steady in self.slight_lags.detections(view, &rails) {
            if detections.iter().all(|known| known.key != steady.key) {
                detections.push(steady);
            }
        }

        let mut judgement = Judgement::from(detections);
        if is_busy {
            judgement.withdrawn = self.false_starts(&judgement.detections);
        }
        if let Some(gap) = self.amid_uneven_traffic(view) {
            judgement.gaps.push(Box::new(gap));
        }
        Ok(judgement)
    }
}

/// Whether `slow-rank` has named the member that sets a slow rail's pace.
pub fn is_told_by_rank(finding: &Finding, others: &[Finding]) -> bool {
    let is_on_rail = |straggler: &Finding| {
        let adapter = straggler.evidence.get("adapter");

        adapter.is_some_and(|adapter| Some(adapter) == finding.evidence.get("rail"))
            && straggler
                .hosts
                .iter()
                .all(|host| finding.hosts.contains(host))
    };

    others
        .iter()
        .any(|other| other.check == "slow-rank" && is_on_rail(other))
}

/// The median, if there are enough values for it to mean something.
fn median_of_peers(values: Vec<f64>) -> Option<f64> {
    if values.len() < MIN_PEERS {
        return None;
    }

    median(values)
}

/// The median, if it is high enough to set a standard.
fn busy_median(values: impl Iterator<Item = f64>) -> Option<f64> {
    median_of_peers(values.collect()).filter(|&usual| usual >= BUSY)
}

/// The share of their weight that earlier windows keep.
fn fade(window: &Window) -> f64 {
    let fade = (-window.duration() / MEMORY_SECONDS).exp();
    fade.clamp(MIN_FADE, 1.0)
}

fn adapter_detection(view: &View, key: &PortRef, evidence: SlowAdapter) -> Detection {
    let port = evidence.port;
    let shortfall = evidence.peers_used - evidence.used;
    let since = evidence.since;

    let mut detection = Detection::new(view.topology, key, Severity::Warning, evidence);
    detection.began = Some(since);

    detection
        .blaming([port])
        .with_confidence(Confidence::Medium)
        .weighing(shortfall)
}

fn rail_detection(view: &View, name: &str, evidence: SlowRail) -> Detection {
    let key = format!("rail:{name}");
    let since = evidence.since;

    let mut detection = Detection::new(view.topology, key, Severity::Warning, evidence);
    detection.began = since;

    detection.with_confidence(Confidence::Low)
}

impl SlowHosts {
    fn add_rail(&mut self, view: &View, window: &Window, samples: &[Sample]) {
        let Some(usual) = busy_median(samples.iter().map(|sample| sample.used)) else {
            return;
        };
        self.last_busy = window.end;

        let fade = fade(window);
        let limit = view.thresholds().slow_host();
        let mut paces = Vec::with_capacity(samples.len());
        let mut lagging = Vec::new();

        for sample in samples {
            let lags = sample.used < limit * usual && !sample.is_excused(usual);

            let key = view.topology.reference(sample.port);
            let record = self.records.entry(key).or_default();
            record.windows = record.windows * fade + 1.0;
            record.lagging_windows = record.lagging_windows * fade + f64::from(lags);
            record.used = record.used * fade + sample.used;
            record.peers_used = record.peers_used * fade + usual;
            record.last_busy = window.end;
            paces.push(record.relative_pace());

            if lags {
                lagging.push(view.topology.reference(sample.port));
                record
                    .stretch
                    .add_behind(window.start, sample.used, usual, fade);
            } else {
                record.stretch.add_level(fade);
            }
        }

        if lagging.is_empty() {
            return;
        }

        let highest = highest_outlier(paces, limit);
        for key in lagging {
            let record = self.records.entry(key).or_default();
            record.stands_apart = record.relative_pace() <= highest;
        }
    }

    /// The keys of what only the first windows showed, such as a host that started late.
    fn false_starts(&mut self, detections: &[Detection]) -> Vec<String> {
        let mut ended = std::mem::take(&mut self.early_keys);
        ended.retain(|key| detections.iter().all(|detection| detection.key != *key));

        if self.busy_windows <= FIRST_WINDOWS {
            let keys = detections.iter().map(|detection| detection.key.clone());
            self.early_keys = keys.collect();
        }
        ended
    }

    fn slow_adapters(&self, view: &View) -> Vec<Detection> {
        let mut detections = Vec::new();

        for (key, record) in &self.records {
            if record.mostly_lags()
                && record.stands_apart
                && let Some(port) = view.topology.find_port(key)
            {
                let evidence = SlowAdapter {
                    port,
                    used: record.stretch.used(),
                    peers_used: record.stretch.usual(),
                    since: record.stretch.since,
                };
                detections.push(adapter_detection(view, key, evidence));
            }
        }

        detections
    }

    fn amid_uneven_traffic(&self, view: &View) -> Option<AmidUnevenTraffic> {
        let mut ports = Vec::new();

        for (key, record) in &self.records {
            if record.mostly_lags() && !record.stands_apart {
                ports.extend(view.topology.find_port(key));
            }
        }
        if ports.is_empty() {
            return None;
        }

        ports.sort();
        let labels = ports.into_iter().map(|port| view.topology.label(port));
        Some(AmidUnevenTraffic(labels.collect()))
    }

    /// A ring that runs in lock step goes at its slowest member's pace, so a whole rail lags alike.
    fn slow_rails(&self, view: &View) -> Vec<Detection> {
        // Nearly always no two paces are far enough apart, and the rails need not be looked up.
        let paces = || self.records.values().map(Record::pace_of_rail);
        let fastest = paces().fold(0.0, f64::max);
        if paces().all(|pace| pace >= view.thresholds().slow_host() * fastest) {
            return Vec::new();
        }

        let mut rails: FxHashMap<&str, Vec<(PortId, &Record)>> = FxHashMap::default();
        for (key, record) in &self.records {
            let has_stopped = self.last_busy.saturating_sub(record.last_busy) > STOPPED;

            if !has_stopped && let Some(port) = view.topology.find_port(key) {
                let rail = rail_of(view.topology, port);
                rails.entry(rail).or_default().push((port, record));
            }
        }

        // Every record of a rail holds the rail's median, so the first port's will do.
        let pace = |adapters: &Vec<(PortId, &Record)>| {
            let first = adapters.iter().min_by_key(|(port, _)| port);
            first.map_or(0.0, |(_, record)| record.pace_of_rail())
        };
        let Some(usual) = median_of_peers(rails.values().map(pace).collect()) else {
            return Vec::new();
        };

        let mut detections = Vec::new();
        for (name, adapters) in &rails {
            let used = pace(adapters);

            if used < view.thresholds().slow_host() * usual {
                let mut adapters: Vec<PortId> = adapters.iter().map(|&(port, _)| port).collect();
                adapters.sort();

                let evidence = SlowRail {
                    name: printable(name).into_owned(),
                    adapters,
                    used,
                    others_used: usual,
                    since: None,
                };
                detections.push(rail_detection(view, name, evidence));
            }
        }

        detections
    }
}
