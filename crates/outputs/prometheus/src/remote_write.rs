//! Remote write 1.0. Batches go in order; one is retried on 5xx, 429 and a failed connection, and on nothing else.

use crate::{Endpoint, Text};
use prost::Message;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const BATCH_SAMPLES: usize = 5000;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Message, PartialEq, Eq, PartialOrd, Ord)]
struct Label {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Message)]
struct Sample {
    #[prost(double, tag = "1")]
    value: f64,
    #[prost(int64, tag = "2")]
    timestamp: i64,
}

#[derive(Message)]
struct TimeSeries {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
}

#[derive(Message)]
struct WriteRequest {
    #[prost(message, repeated, tag = "1")]
    timeseries: Vec<TimeSeries>,
}

/// From a line of our own exposition, so that what is pushed is exactly what is scraped.
fn series(line: &str, instance: &str, timestamp: i64) -> Option<TimeSeries> {
    let ((name, rest), label) = (
        line.split_once('{').filter(|_| !line.starts_with('#'))?,
        |name: &str, value: &str| Label {
            name: name.into(),
            value: value.into(),
        },
    );
    let ((mut rest, value), mut labels) = (
        rest.rsplit_once("} ")?,
        vec![
            label("__name__", name),
            label("job", "fabtop"),
            label("instance", instance),
        ],
    );
    while let Some((name, after)) = rest.split_once("=\"") {
        let (mut letters, mut value) = (after.chars(), String::new());
        while let Some(letter) = letters.next().filter(|&letter| letter != '"') {
            value.push(if letter == '\\' {
                letters.next()?
            } else {
                letter
            });
        }
        labels.push(Label {
            name: name.trim_start_matches(',').into(),
            value,
        });
        rest = letters.as_str();
    }
    labels.sort();
    Some(TimeSeries {
        labels,
        samples: vec![Sample {
            value: value.parse().ok()?,
            timestamp,
        }],
    })
}

#[derive(Default)]
struct Queue {
    /// Each with its number of samples.
    batches: VecDeque<(Vec<u8>, usize)>,
    bytes: usize,
    sending: bool,
    sent: usize,
    overflowed: usize,
    rejected: usize,
    retries: usize,
}

pub struct RemoteWriter {
    shared: Arc<(Mutex<Queue>, Condvar)>,
    instance: String,
    most_bytes: usize,
}

fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

fn send(endpoint: &Endpoint, (queue, changed): &(Mutex<Queue>, Condvar), warn: fn(String)) {
    let mut failing = false;
    loop {
        let mut waiting = changed
            .wait_while(lock(queue), |queue| queue.batches.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        let Some((body, samples)) = waiting.batches.pop_front() else {
            continue;
        };
        (waiting.bytes, waiting.sending) = (waiting.bytes - body.len(), true);
        drop(waiting);
        let mut pause = FIRST_PAUSE;
        let accepted = loop {
            let request = endpoint
                .authorize(endpoint.agent.post(&endpoint.url))
                .header("Content-Encoding", "snappy")
                .header("X-Prometheus-Remote-Write-Version", "0.1.0");
            let status = request
                .content_type("application/x-protobuf")
                .send(&body[..])
                .map(|response| response.status().as_u16());
            if !std::mem::replace(&mut failing, !matches!(status, Ok(200..300))) && failing {
                warn(format!(
                    "remote write to {} fails: {}",
                    endpoint.url,
                    status
                        .as_ref()
                        .map_or_else(ToString::to_string, |status| format!("status {status}"))
                ));
            }
            if status.is_ok_and(|status| status < 500 && status != 429) {
                break !failing;
            }
            lock(queue).retries += 1;
            std::thread::sleep(pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        };
        let mut queue = lock(queue);
        *(if accepted {
            &mut queue.sent
        } else {
            &mut queue.rejected
        }) += samples;
        queue.sending = false;
        changed.notify_all();
    }
}

impl RemoteWriter {
    pub fn start(
        endpoint: Endpoint,
        instance: String,
        most_bytes: usize,
        warn: fn(String),
    ) -> RemoteWriter {
        let shared = Arc::<(Mutex<Queue>, Condvar)>::default();
        let theirs = shared.clone();
        std::thread::spawn(move || send(&endpoint, &theirs, warn));
        RemoteWriter {
            shared,
            instance,
            most_bytes,
        }
    }

    /// When the queue is full, the oldest samples go.
    pub fn push<'a>(&self, lines: impl Iterator<Item = &'a str>, time: fabtop_model::Nanos) {
        let mut all = lines
            .filter_map(|line| series(line, &self.instance, time / 1_000_000))
            .peekable();
        while all.peek().is_some() {
            let request = WriteRequest {
                timeseries: all.by_ref().take(BATCH_SAMPLES).collect(),
            };
            let (body, mut queue) = (
                snap::raw::Encoder::new()
                    .compress_vec(&request.encode_to_vec())
                    .unwrap_or_default(),
                lock(&self.shared.0),
            );
            while queue.bytes + body.len() > self.most_bytes
                && let Some((old, samples)) = queue.batches.pop_front()
            {
                (queue.bytes, queue.overflowed) =
                    (queue.bytes - old.len(), queue.overflowed + samples);
            }
            queue.bytes += body.len();
            queue.batches.push_back((body, request.timeseries.len()));
            self.shared.1.notify_all();
        }
    }

    /// Gives what is queued this long to go.
    pub fn flush(&self, longest: Duration) {
        drop(
            self.shared
                .1
                .wait_timeout_while(lock(&self.shared.0), longest, |queue| {
                    queue.sending || !queue.batches.is_empty()
                }),
        );
    }

    pub fn report(&self, text: &mut Text) {
        let queue = lock(&self.shared.0);
        text.family(
            (
                "remote_write_sent_samples_total",
                "Samples that the receiver took.",
            ),
            [("", queue.sent)],
        );
        text.family(
            (
                "remote_write_dropped_samples_total",
                "Samples that were lost.",
            ),
            [
                ("reason=\"queue_full\"", queue.overflowed),
                ("reason=\"rejected\"", queue.rejected),
            ],
        );
        text.family(
            (
                "remote_write_retries_total",
                "Requests that had to be sent again.",
            ),
            [("", queue.retries)],
        );
        text.family(
            ("remote_write_queue_bytes", "What waits to be sent."),
            [("", queue.bytes)],
        );
    }
}
