//! The logs of NCCL Inspector, which have one JSON object for each operation of a rank.
//!
//! A long log is thinned out. Whether a collective is kept depends only on its sequence number, so
//! the files of different ranks keep the same ones, and those lie all over the run.

use fabtop_model::text::count;
use fabtop_model::{NcclSample, NcclTimings, Problem};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use std::borrow::Cow;
use std::sync::Arc;

/// The most collectives of one kind that are kept for one rank of one communicator.
pub const MAX_SAMPLES: usize = 1024;

/// The most such series in one file. A process has a few dozen.
const MAX_SERIES: usize = 100_000;

/// A time from this source is that of queueing the operation, and not of running it.
const UNTIMED: &str = "collective_cpu";

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(borrow)]
    header: Header<'a>,
    #[serde(borrow)]
    metadata: Metadata<'a>,
    /// An operation between two ranks has none.
    #[serde(borrow)]
    coll_perf: Option<Collective<'a>>,
}

#[derive(Deserialize)]
struct Header<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    #[serde(borrow, default)]
    comm_name: Cow<'a, str>,
    rank: u32,
    n_ranks: u32,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    #[serde(borrow)]
    hostname: Cow<'a, str>,
    pid: u32,
}

#[derive(Deserialize)]
struct Collective<'a> {
    #[serde(borrow)]
    coll: Cow<'a, str>,
    coll_sn: u64,
    coll_exec_time_us: u64,
    #[serde(borrow, default)]
    coll_timing_source: Cow<'a, str>,
}

struct Series {
    timings: NcclTimings,
    /// How often it was halved.
    thinning: u32,
}

/// Reads one file.
#[derive(Default)]
pub struct InspectorReader {
    has_read_any: bool,
    series: Vec<Series>,
    /// The index of each series, by its communicator, its kind of collective and its rank.
    indices: FxHashMap<(String, String, u32), usize>,
    damaged_lines: usize,
    first_damaged_line: Option<usize>,
    /// The first line that there was no room for.
    overflow: Option<usize>,
}

impl InspectorReader {
    pub fn has_read_any(&self) -> bool {
        self.has_read_any
    }

    /// Reads the line if it is Inspector's, and returns whether it is.
    pub fn takes(&mut self, number: usize, line: &str) -> bool {
        let line = line.trim_ascii();
        if !line.starts_with('{') {
            return false;
        }

        let is_ours = self.has_read_any
            || line.starts_with(r#"{"header":{"id":"#)
            || (line.contains("\"n_ranks\"") && line.contains("_perf\""));
        if !is_ours {
            return false;
        }
        self.has_read_any = true;

        match serde_json::from_str::<Record>(line) {
            Ok(record) if record.header.rank < record.header.n_ranks => self.add(number, record),
            _ => {
                self.damaged_lines += 1;
                self.first_damaged_line.get_or_insert(number);
            }
        }
        true
    }

    fn add(&mut self, number: usize, record: Record) {
        let header = record.header;
        let Some(collective) = record.coll_perf else {
            return;
        };
        if collective.coll_timing_source == UNTIMED || collective.coll_exec_time_us == 0 {
            return;
        }

        let key = (header.id.into(), collective.coll.into(), header.rank);
        let index = match self.indices.get(&key) {
            Some(&index) => index,
            None if self.series.len() == MAX_SERIES => {
                self.overflow.get_or_insert(number);
                return;
            }
            None => {
                let has_name = !matches!(&*header.comm_name, "" | "unknown");
                let host = record.metadata.hostname.split('.').next();
                let timings = NcclTimings {
                    communicator: key.0.clone(),
                    name: has_name.then(|| header.comm_name.into()),
                    ranks: header.n_ranks,
                    collective: key.1.clone(),
                    rank: header.rank,
                    host: host.unwrap_or_default().into(),
                    pid: record.metadata.pid,
                    ..NcclTimings::default()
                };

                self.indices.insert(key, self.series.len());
                self.series.push(Series {
                    timings,
                    thinning: 0,
                });
                self.series.len() - 1
            }
        };

        self.series[index].add(NcclSample {
            sequence: collective.coll_sn as u32,
            microseconds: u32::try_from(collective.coll_exec_time_us).unwrap_or(u32::MAX),
        });
    }

    /// All that the file holds.
    pub fn finish(self, file: &str, problems: &mut Vec<Problem>) -> Arc<[NcclTimings]> {
        if let Some(line) = self.first_damaged_line {
            let lines = count(self.damaged_lines, "line");
            let message = format!("passed over {lines} of Inspector's, damaged or cut short");
            problems.push(Problem::new(format!("{file}:{line}"), message));
        }
        if let Some(line) = self.overflow {
            let message = format!(
                "it has over {MAX_SERIES} ranks and communicators; give a file for each process"
            );
            problems.push(Problem::unusable(format!("{file}:{line}"), message));
        }

        let all = self.series.into_iter();
        all.map(|series| series.timings).collect()
    }
}

impl Series {
    fn add(&mut self, sample: NcclSample) {
        self.timings.logged += 1;

        let samples = &mut self.timings.samples;
        if samples.len() == MAX_SAMPLES {
            // A collective that is logged again and again would otherwise never make room.
            samples.sort_by_key(|sample| sample.sequence);
            samples.dedup_by_key(|sample| sample.sequence);

            while samples.len() > MAX_SAMPLES * 3 / 4 {
                self.thinning += 1;
                samples.retain(|kept| survives(kept.sequence, self.thinning));
            }
        }

        if survives(sample.sequence, self.thinning) {
            samples.push(sample);
        }
    }
}

/// Whether a collective is kept after so many halvings.
///
/// Taking every second one would fall into step with the job's own rhythm. Multiples of the golden
/// ratio have no period.
fn survives(sequence: u32, thinning: u32) -> bool {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

    let scattered = (u64::from(sequence) + 1).wrapping_mul(GOLDEN_RATIO);
    scattered.leading_zeros() >= thinning
}
