//! Turning scrapes into batches.

use super::protocol::{self, Line, TimeSeries};
use super::queue::{Batch, Queue};
use super::sender::Sender;
use super::staleness::LiveSeries;
use crate::{Endpoint, Family, Labels, Scrape, Text};
use fabtop_model::{Nanos, Problem, time};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const MAX_BATCH_SAMPLES: usize = 5000;
const MILLISECOND: Nanos = time::SECOND / 1000;

const SENT: Family = Family::counter(
    "remote_write_sent_samples_total",
    "Samples that the receiver took.",
);
const DROPPED: Family = Family::counter(
    "remote_write_dropped_samples_total",
    "Samples that were lost.",
);
const RETRIES: Family = Family::counter(
    "remote_write_retries_total",
    "Requests that had to be sent again.",
);
const QUEUED: Family = Family::gauge("remote_write_queue_bytes", "What waits to be sent.");

/// What the receiver has been told so far.
#[derive(Default)]
struct Pushed {
    series: LiveSeries,
    /// The time of the last push, in milliseconds.
    timestamp: i64,
}

/// Pushes metrics to a receiver, from a thread of its own.
pub struct RemoteWriter {
    queue: Arc<Queue>,
    instance: String,
    pushed: Mutex<Pushed>,
}

impl RemoteWriter {
    /// Starts the thread that sends. Every series is labelled with `instance`.
    pub fn start(
        endpoint: Endpoint,
        instance: String,
        max_queue_bytes: usize,
    ) -> std::io::Result<RemoteWriter> {
        let queue = Arc::new(Queue::new(max_queue_bytes));
        let sender = Sender {
            endpoint,
            queue: queue.clone(),
        };

        let thread = std::thread::Builder::new().name("remote-write".into());
        thread.spawn(move || sender.run())?;

        Ok(RemoteWriter {
            queue,
            instance,
            pushed: Mutex::default(),
        })
    }

    /// Queues the scrape's samples, and a stale marker for each series that it no longer has.
    pub fn push(&self, scrape: Scrape, time: Nanos) {
        let mut pushed = self.pushed();
        pushed.timestamp = time / MILLISECOND;

        let mut batcher = Batcher::new(self, pushed.timestamp);
        pushed.series.advance(scrape, |line| batcher.add(line));
        batcher.flush();
    }

    /// Marks every series as stale, and waits for the queue. Returns false if the time ran out.
    pub fn finish(&self, time: Nanos, timeout: Duration) -> bool {
        let mut pushed = self.pushed();

        // A receiver refuses a second value for the same millisecond.
        let timestamp = (time / MILLISECOND).max(pushed.timestamp + 1);

        let mut batcher = Batcher::new(self, timestamp);
        pushed.series.end_all(|line| batcher.add(line));
        batcher.flush();

        self.queue.drain(timeout)
    }

    /// Why the last request failed, if it did.
    pub fn problem(&self) -> Option<Problem> {
        self.queue.statistics().failure
    }

    /// Writes how much was sent, lost and retried.
    pub fn write_metrics(&self, text: &mut Text) {
        let statistics = self.queue.statistics();
        let queue_full = Labels::of("reason", "queue_full");
        let rejected = Labels::of("reason", "rejected");

        text.single(SENT, statistics.sent);
        text.heading(DROPPED);
        text.sample(DROPPED, &queue_full, statistics.overflowed);
        text.sample(DROPPED, &rejected, statistics.rejected);
        text.single(RETRIES, statistics.retries);
        text.single(QUEUED, statistics.queued_bytes);
    }

    fn pushed(&self) -> MutexGuard<'_, Pushed> {
        self.pushed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gathers the samples of one moment, and queues each batch as it fills.
struct Batcher<'a> {
    writer: &'a RemoteWriter,
    timestamp: i64,
    pending: Vec<TimeSeries>,
}

impl Batcher<'_> {
    fn new(writer: &RemoteWriter, timestamp: i64) -> Batcher<'_> {
        Batcher {
            writer,
            timestamp,
            pending: Vec::new(),
        }
    }

    fn add(&mut self, line: Line) {
        let series = TimeSeries::new(line, &self.writer.instance, self.timestamp);
        self.pending.push(series);

        if self.pending.len() == MAX_BATCH_SAMPLES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let samples = self.pending.len();
        if samples == 0 {
            return;
        }

        let body = protocol::encode(std::mem::take(&mut self.pending));
        self.writer.queue.push(Batch { body, samples });
    }
}
