//! The metrics of the agent's own health and cost.

use crate::recording::RecordingStatus;
use fabtop_engine::FeedStatus;
use fabtop_prometheus::{Family, Labels, Text};

const SOURCE_UP: Family = Family::gauge(
    "source_up",
    "Whether the source's readings come on time and have values.",
);
const SOURCE_AGE: Family = Family::gauge(
    "source_age_seconds",
    "The age of the reading that is served.",
);
const SOURCE_READ_TIME: Family =
    Family::gauge("source_read_seconds", "How long that reading took.");
const SOURCE_UNREAD: Family = Family::gauge(
    "source_unread_values",
    "Counters that could not be read in it.",
);
const SOURCE_PROBLEMS: Family =
    Family::counter("source_problems_total", "Problems reported so far.");

const RECORDING_UP: Family = Family::gauge(
    "recording_up",
    "Whether the last write to the recording succeeded.",
);
const RECORDING_FAILURES: Family = Family::counter(
    "recording_failed_writes_total",
    "Writes to the recording that failed.",
);

const CPU: Family = Family::counter("process_cpu_seconds_total", "This agent's CPU time.");
const MEMORY: Family = Family::gauge("process_resident_memory_bytes", "This agent's memory.");

/// The places of `utime`, `stime` and `rss` in `/proc/self/stat`, among the fields after the name.
const USER_TICKS_FIELD: usize = 11;
const SYSTEM_TICKS_FIELD: usize = 12;
const RESIDENT_PAGES_FIELD: usize = 21;

/// Writes how each feed is doing.
pub fn write_feeds(feeds: &[FeedStatus], text: &mut Text) {
    let mut write = |family, value_of: fn(&FeedStatus) -> f64| {
        text.heading(family);
        for feed in feeds {
            text.sample(family, &Labels::of("source", feed.name), value_of(feed));
        }
    };

    write(SOURCE_UP, |feed| feed.is_up.into());
    write(SOURCE_AGE, |feed| feed.age.as_secs_f64());
    write(SOURCE_READ_TIME, |feed| feed.read_time.as_secs_f64());
    write(SOURCE_UNREAD, |feed| feed.unread_values as f64);
    write(SOURCE_PROBLEMS, |feed| feed.problems_total as f64);
}

/// Writes how the recording is doing.
pub fn write_recording(status: &RecordingStatus, text: &mut Text) {
    text.single(RECORDING_UP, u8::from(status.failure.is_none()));
    text.single(RECORDING_FAILURES, status.failed_writes);
}

/// Writes this process's CPU time and memory, if `/proc` tells them.
pub fn write_process(text: &mut Text) {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let Some(usage) = Usage::parse(&stat) else {
        return;
    };

    let ticks_per_second = rustix::param::clock_ticks_per_second();
    let page_bytes = rustix::param::page_size() as u64;

    text.single(CPU, usage.cpu_ticks as f64 / ticks_per_second as f64);
    text.single(MEMORY, usage.resident_pages * page_bytes);
}

#[derive(Debug, PartialEq)]
struct Usage {
    cpu_ticks: u64,
    resident_pages: u64,
}

impl Usage {
    fn parse(stat: &str) -> Option<Usage> {
        // The program's name is in brackets, and may itself hold brackets and spaces.
        let (_, fields) = stat.rsplit_once(") ")?;
        let field = |index| fields.split(' ').nth(index)?.parse::<u64>().ok();

        Some(Usage {
            cpu_ticks: field(USER_TICKS_FIELD)? + field(SYSTEM_TICKS_FIELD)?,
            resident_pages: field(RESIDENT_PAGES_FIELD)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usage_is_read_whatever_the_program_is_called() {
        let stat = "7 (fab) top) S 1 7 7 0 -1 4194304 90 0 0 0 30 12 0 0 20 0 4 0 500 9000 2500 1";

        let expected = Usage {
            cpu_ticks: 42,
            resident_pages: 2500,
        };
        assert_eq!(Usage::parse(stat), Some(expected));
        assert_eq!(Usage::parse(""), None);
    }
}
