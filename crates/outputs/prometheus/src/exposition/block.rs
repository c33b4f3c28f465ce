//! The lines that like owners give in one family. This is the hot loop of a scrape.

use crate::families::{APP_START, SATURATED};
use crate::text::{Family, Float, Labels, PREFIX};
use fabtop_model::{Counter, Frame, Owner};
use std::fmt::Write;
use std::sync::Arc;

/// One count or gauge of a set, with the text around its owner's labels made ready.
pub struct Column {
    /// Its index in the set.
    counter: usize,
    /// The text before the owner's labels.
    opening: String,
    /// The text between the owner's labels and the value.
    closing: String,
    /// The scale, if the value can be written as an exact integer.
    whole_scale: Option<u64>,
}

impl Column {
    /// The column for the counter at `index` of its set.
    pub fn new(index: usize, counter: &Counter, family: Family, labels: &Labels) -> Column {
        let closing = match labels.as_str() {
            "" => "} ".to_owned(),
            labels => format!(",{labels}}} "),
        };
        let is_whole = !counter.is_gauge() && counter.scale >= 1.0 && counter.scale.fract() == 0.0;

        Column {
            counter: index,
            opening: format!("{PREFIX}{}{{", family.name),
            closing,
            whole_scale: is_whole.then_some(counter.scale as u64),
        }
    }

    /// The same column with the device's own counts.
    pub fn unscaled(self) -> Column {
        Column {
            whole_scale: Some(1),
            ..self
        }
    }

    #[inline]
    fn write(&self, frame: &Frame, owner: &Owner, labels: &Labels, out: &mut String) {
        let counter = &owner.set.counters[self.counter];
        let Some(raw) = usable_value(frame, owner, self.counter) else {
            return;
        };

        out.push_str(&self.opening);
        out.push_str(labels.as_str());
        out.push_str(&self.closing);

        match self.whole_scale.and_then(|scale| raw.checked_mul(scale)) {
            Some(whole) => out.push_str(itoa::Buffer::new().format(whole)),
            None => _ = write!(out, "{}", Float(counter.value(raw))),
        }
        out.push('\n');
    }
}

/// One histogram of a set.
pub struct Histogram {
    /// The family in which it is written.
    pub family: Family,
    /// What tells it from its owner's other histograms.
    pub labels: Labels,
    /// The upper bound and the index of each bucket, lowest bound first, with no bound twice.
    pub buckets: Vec<(f64, usize)>,
}

impl Histogram {
    /// Each of Prometheus's buckets includes those below it, so one unknown count spoils them all.
    fn write(&self, frame: &Frame, owner: &Owner, labels: &Labels, out: &mut String) {
        let is_known = |&(_, counter): &(f64, usize)| usable_value(frame, owner, counter).is_some();
        if !self.buckets.iter().all(is_known) {
            return;
        }

        let name = self.family.name;
        let labels = format!("{},{}", labels.as_str(), self.labels.as_str());
        let mut total = 0u64;

        for &(upper_bound, counter) in &self.buckets {
            total = total.saturating_add(frame.values[owner.first + counter]);

            if upper_bound.is_finite() {
                let le = Float(upper_bound);
                let _ = writeln!(out, "{PREFIX}{name}_bucket{{{labels},le=\"{le}\"}} {total}");
            }
        }

        let _ = writeln!(out, "{PREFIX}{name}_bucket{{{labels},le=\"+Inf\"}} {total}");
        let _ = writeln!(out, "{PREFIX}{name}_count{{{labels}}} {total}");
    }
}

/// What each owner of a block gives.
pub enum Rows {
    /// Its counts and gauges.
    Values(Vec<Column>),
    /// Its histograms.
    Histograms(Vec<Histogram>),
    /// A line for each of the counters with these indices that is stuck.
    Saturated(Vec<usize>),
    /// The time at which it was read, in this family.
    ReadTime(Family),
    /// The time at which the process started.
    Start(u64),
}

/// A stretch of a family in which all owners have the same counters.
pub struct Block {
    /// The text before the first owner's, which is empty unless the block begins a family.
    pub heading: String,
    /// The indices of the owners in the layout.
    pub owners: Arc<[usize]>,
    /// What each of them gives.
    pub rows: Rows,
}

impl Block {
    /// Writes the lines of the owner with this index in the layout.
    #[inline]
    pub fn write(&self, frame: &Frame, index: usize, labels: &Labels, out: &mut String) {
        let owner = &frame.layout.owners[index];

        match &self.rows {
            Rows::Values(columns) => {
                for column in columns {
                    column.write(frame, owner, labels, out);
                }
            }
            Rows::Histograms(histograms) => {
                for histogram in histograms {
                    histogram.write(frame, owner, labels, out);
                }
            }
            Rows::Saturated(counters) => write_saturated(frame, owner, counters, labels, out),
            Rows::ReadTime(family) => write_read_time(frame, index, *family, labels, out),
            Rows::Start(ticks) => {
                let labels = labels.as_str();
                let _ = writeln!(out, "{PREFIX}{}{{{labels}}} {ticks}", APP_START.name);
            }
        }
    }
}

/// The raw value of a counter that was read and is not stuck.
#[inline]
fn usable_value(frame: &Frame, owner: &Owner, counter: usize) -> Option<u64> {
    let raw = frame.get(owner.first + counter)?;
    let is_stuck = owner.set.counters[counter].is_saturated(raw);

    (!is_stuck).then_some(raw)
}

fn write_saturated(
    frame: &Frame,
    owner: &Owner,
    counters: &[usize],
    labels: &Labels,
    out: &mut String,
) {
    for &index in counters {
        let counter = &owner.set.counters[index];

        if let Some(raw) = frame.get(owner.first + index)
            && counter.is_saturated(raw)
        {
            let labels = labels.clone().with("counter", &counter.name);
            let _ = writeln!(out, "{PREFIX}{}{{{}}} 1", SATURATED.name, labels.as_str());
        }
    }
}

fn write_read_time(frame: &Frame, index: usize, family: Family, labels: &Labels, out: &mut String) {
    if !frame.was_read(index) {
        return;
    }

    // A float holds the time only to about a microsecond.
    let microseconds = frame.times[index] / 1000;
    let seconds = microseconds as f64 / 1e6;

    let labels = labels.as_str();
    let _ = writeln!(out, "{PREFIX}{}{{{labels}}} {seconds}", family.name);
}
