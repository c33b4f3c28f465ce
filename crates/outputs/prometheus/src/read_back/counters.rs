//! Counters and their raw values, from stored series.

use super::series::{LabelSet, Sample, value_at};
use crate::families::{
    ERRORS, LANE_STALL, LANE_WAIT, PORT_EVENTS, PORT_LEVEL, RECEIVED_BYTES, RECEIVED_PACKETS,
    SATURATED, SENT_BYTES, SENT_PACKETS, WAIT,
};
use crate::released;
use fabtop_model::{Bucket, Counter, Role, SeriesKind, catalogue};

/// The series that hold the buckets of ports' histograms.
const PORT_BUCKETS: &str = "port_observations_bucket";

/// Some servers keep only about this share of a value exactly.
const STORED_PRECISION: f64 = 1e-9;

/// The metrics that become ports' counters.
pub const METRICS: [&str; 12] = [
    SENT_BYTES.name,
    RECEIVED_BYTES.name,
    SENT_PACKETS.name,
    RECEIVED_PACKETS.name,
    PORT_EVENTS.name,
    WAIT.name,
    LANE_WAIT.name,
    LANE_STALL.name,
    ERRORS.name,
    SATURATED.name,
    PORT_LEVEL.name,
    PORT_BUCKETS,
];

/// A counter with its raw value at each scrape.
pub struct RawSeries {
    /// What the values mean.
    pub counter: Counter,
    /// The values, in the order of time.
    pub samples: Vec<Sample<u64>>,
    /// Its metric gave only the role, so the counter is the one that usually has that.
    is_nameless: bool,
}

impl RawSeries {
    /// Undoes the export of a series. A bucket stays cumulative until [`separate_buckets`].
    pub fn new(labels: &LabelSet, samples: Vec<Sample>) -> Option<RawSeries> {
        let counter = counter_of(labels)?;
        let is_stuck = labels.metric() == SATURATED.name;
        let is_unscaled = labels.metric() == PORT_EVENTS.name && released::has_newer_role(&counter);

        let to_raw = |Sample { millis, value }| {
            let value = if is_stuck {
                counter.top()
            } else if is_unscaled {
                value as u64
            } else {
                raw_value(&counter, value)
            };
            Sample { millis, value }
        };
        let samples = samples.into_iter().map(to_raw).collect();

        Some(RawSeries {
            is_nameless: labels.get("counter").is_none() && counter.bucket.is_none(),
            counter,
            samples,
        })
    }

    /// Takes in another series of the same counter, such as the one from after it stuck.
    pub fn merge(&mut self, other: RawSeries) {
        self.counter.bits = self.counter.bits.min(other.counter.bits);
        self.samples.extend(other.samples);
        self.samples.sort_by_key(|sample| sample.millis);
        self.samples.dedup_by_key(|sample| sample.millis);
    }

    /// Whether it shows what `named` does, as far as its own scale can.
    fn repeats(&self, named: &RawSeries) -> bool {
        if named.is_nameless || named.counter.role != self.counter.role {
            return false;
        }

        self.samples.last().is_some_and(|last| {
            let ours = self.counter.value(last.value);
            let tolerance = self.counter.scale + ours * STORED_PRECISION;

            value_at(&named.samples, last.millis)
                .is_some_and(|raw| (named.counter.value(raw) - ours).abs() <= tolerance)
        })
    }
}

/// Drops each series that repeats a named counter under its role, and gives that counter its place.
///
/// The checks take the first counter of a role, and that is the one which the agent gave by role.
pub fn drop_repeats(series: &mut Vec<RawSeries>) {
    let is_nameless = |series: &mut RawSeries| series.is_nameless;
    let mut leaders: Vec<RawSeries> = series.extract_if(.., is_nameless).collect();

    for leader in &mut leaders {
        if let Some(index) = series.iter().position(|named| leader.repeats(named)) {
            *leader = series.remove(index);
        }
    }

    series.splice(..0, leaders);
}

/// The raw form of a value that is in the counter's unit.
pub fn raw_value(counter: &Counter, value: f64) -> u64 {
    let unscaled = value / counter.scale;

    match counter.kind {
        SeriesKind::Count => unscaled.round() as u64,
        SeriesKind::IntegerGauge => (unscaled.round() as i64).cast_unsigned(),
        SeriesKind::FloatGauge => unscaled.to_bits(),
    }
}

fn counter_of(labels: &LabelSet) -> Option<Counter> {
    let name = labels.get("counter");
    let lane = labels.get("lane");

    let counter = match labels.metric() {
        metric if metric == SENT_BYTES.name => wide("PortXmitData"),
        metric if metric == RECEIVED_BYTES.name => wide("PortRcvData"),
        metric if metric == SENT_PACKETS.name => wide("PortXmitPkts"),
        metric if metric == RECEIVED_PACKETS.name => wide("PortRcvPkts"),
        metric if metric == PORT_EVENTS.name => judged(name?)?,
        metric if metric == WAIT.name => wide("PortXmitWait"),
        metric if metric == LANE_WAIT.name => wide(&format!("PortVLXmitWait{}", lane?)),
        metric if metric == LANE_STALL.name => wide(&format!("zero_credit_cycles_vc{}", lane?)),
        metric if metric == ERRORS.name => wide(name?),
        // Only a counter that is stuck keeps its narrow width, so that it reads as stuck.
        metric if metric == SATURATED.name => catalogue::counter(name?),
        metric if metric == PORT_LEVEL.name => gauge(name?),
        PORT_BUCKETS => bucket(labels.get("histogram")?, labels.number("le")?),
        _ => return None,
    };

    Some(counter)
}

/// The stored series does not say how wide the register was.
fn wide(name: &str) -> Counter {
    Counter {
        wraps: false,
        ..catalogue::counter(name).wide()
    }
}

/// The count of this name, if any check reads it.
fn judged(name: &str) -> Option<Counter> {
    Some(wide(name)).filter(|counter| counter.role != Role::Other && !counter.is_gauge())
}

/// Prometheus stores only floats, so a gauge is one unless the catalogue knows better.
fn gauge(name: &str) -> Counter {
    let mut counter = catalogue::counter(name);
    if !counter.is_gauge() {
        counter.kind = SeriesKind::FloatGauge;
    }

    counter
}

/// The catalogue's counter for this bucket, or else one that is named after it.
fn bucket(histogram: &str, upper_bound: f64) -> Counter {
    let bucket = Some(Bucket {
        histogram: histogram.into(),
        upper_bound,
    });

    match catalogue::find(&format!("hist{upper_bound}")) {
        Some(known) if known.bucket == bucket => known,
        _ => Counter {
            bucket,
            ..Counter::plain(format!("{histogram}_le_{upper_bound}"))
        },
    }
}

/// Makes each of an owner's buckets count only its own observations, and not those below it.
pub fn separate_buckets(series: &mut Vec<RawSeries>) {
    let is_bucket = |series: &mut RawSeries| series.counter.bucket.is_some();
    let mut cumulative: Vec<RawSeries> = series.extract_if(.., is_bucket).collect();
    cumulative.sort_by(|a, b| upper_bound(a).total_cmp(&upper_bound(b)));

    for (index, bucket) in cumulative.iter().enumerate() {
        let mut lower_buckets = cumulative[..index].iter();
        let below = lower_buckets.rfind(|lower| histogram(lower) == histogram(bucket));

        let samples = match below {
            Some(below) => subtract(&bucket.samples, &below.samples),
            None => bucket.samples.clone(),
        };

        // The format demands an unbounded bucket, even of a histogram that has none.
        let is_empty = samples.iter().all(|sample| sample.value == 0);
        if upper_bound(bucket).is_infinite() && is_empty {
            continue;
        }

        series.push(RawSeries {
            counter: bucket.counter.clone(),
            samples,
            is_nameless: false,
        });
    }
}

fn upper_bound(series: &RawSeries) -> f64 {
    let bucket = series.counter.bucket.as_ref();
    bucket.map_or(f64::INFINITY, |bucket| bucket.upper_bound)
}

fn histogram(series: &RawSeries) -> Option<&str> {
    Some(&series.counter.bucket.as_ref()?.histogram)
}

/// The difference at each time at which both have a value.
fn subtract(samples: &[Sample<u64>], below: &[Sample<u64>]) -> Vec<Sample<u64>> {
    let mut differences = Vec::new();

    for &Sample { millis, value } in samples {
        if let Some(lower) = value_at(below, millis) {
            let value = value.saturating_sub(lower);
            differences.push(Sample { millis, value });
        }
    }

    differences
}
