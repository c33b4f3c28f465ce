//! What the threads of `serve` share.

use crate::backlog::Backlog;
use crate::explorer::Explorer;
use crate::feeds::Feeds;
use crate::health;
use crate::recording::RecordingStatus;
use crate::sync::lock;
use crate::webhook::Webhook;
use fabtop_engine::{Announcer, Feed, RecentHistory, Warn};
use fabtop_model::{Problem, Report, Topology, time};
use fabtop_prometheus::{Exporter, RemoteWriter, Scrape, Text};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How long a scrape waits for a fresh reading before it takes the last one.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(500);

/// How long the last samples and the stale markers may take to reach the receiver.
const LAST_PUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// A stuck device holds up the end for no longer than this.
const LAST_READING_TIMEOUT: Duration = Duration::from_secs(1);

/// What a [`Service`] is made of.
pub struct ServiceParts {
    /// The inputs. Where two read the same port, the earlier one's values are kept.
    pub feeds: Vec<Feed>,
    /// Where the monitor publishes.
    pub history: Arc<Mutex<RecentHistory>>,
    /// What the page can look back on.
    pub explorer: Explorer,
    /// Where metrics are pushed, if anywhere.
    pub remote_writer: Option<RemoteWriter>,
    /// Where findings are posted, if anywhere.
    pub webhook: Option<Webhook>,
    /// How many series applications may add.
    pub max_app_series: usize,
    /// How to tell the user of trouble.
    pub warn: Warn,
}

/// The latest readings, the latest report, and the state of everything that can fail.
pub struct Service {
    pub(crate) feeds: Feeds,
    pub(crate) history: Arc<Mutex<RecentHistory>>,
    pub(crate) explorer: Explorer,
    /// It is `None` if nothing is recorded.
    pub(crate) recording: Mutex<Option<RecordingStatus>>,
    pub(crate) backlog: Arc<Backlog>,
    pub(crate) warn: Warn,
    pub(crate) webhook: Option<Webhook>,
    exporter: Mutex<Exporter>,
    pub(crate) remote_writer: Option<RemoteWriter>,
    remote_announcer: Mutex<Announcer>,
}

impl Service {
    /// Puts the parts together.
    pub fn new(parts: ServiceParts) -> Arc<Service> {
        Arc::new(Service {
            feeds: Feeds::new(parts.feeds),
            history: parts.history,
            explorer: parts.explorer,
            recording: Mutex::default(),
            backlog: Arc::default(),
            warn: parts.warn,
            webhook: parts.webhook,
            exporter: Mutex::new(Exporter::new(parts.max_app_series)),
            remote_writer: parts.remote_writer,
            remote_announcer: Mutex::default(),
        })
    }

    /// The topology of all feeds' latest readings.
    pub fn topology(&self) -> Arc<Topology> {
        self.feeds.latest().layout.topology.clone()
    }

    /// Pushes the metrics as they are now, if there is a remote writer.
    pub fn push_metrics(&self) {
        if let Some(writer) = &self.remote_writer {
            let now = time::now();
            writer.push(self.scrape(), now);
            self.announce_remote_failure();
        }
    }

    /// Tells the receiver, if there is one, that every series has ended.
    pub fn finish_pushing(&self) {
        let Some(writer) = &self.remote_writer else {
            return;
        };

        let is_delivered = writer.finish(time::now(), LAST_PUSH_TIMEOUT);
        if !is_delivered {
            (self.warn)("remote write ends with samples that the receiver has not taken");
        }
    }

    /// Ends all reading, so that the program's exit does not come in the middle of a sweep.
    pub fn stop_feeds(&self) {
        for feed in self.feeds.iter() {
            feed.stop(LAST_READING_TIMEOUT);
        }
    }

    /// Why remote write and the webhook fail, if they do.
    fn remote_failures(&self) -> Vec<Problem> {
        let of_writer = self.remote_writer.as_ref().and_then(RemoteWriter::problem);
        let of_webhook = self.webhook.as_ref().and_then(Webhook::problem);

        of_writer.into_iter().chain(of_webhook).collect()
    }

    /// Prints why remote write or the webhook fails, if it has begun to.
    pub(crate) fn announce_remote_failure(&self) {
        let failures = self.remote_failures();
        let lines = lock(&self.remote_announcer).update(&failures, Instant::now());

        for line in lines {
            (self.warn)(&line);
        }
    }

    /// The metrics as they are now. This may wait a moment for a fresh reading.
    pub(crate) fn scrape(&self) -> Scrape {
        for feed in self.feeds.iter() {
            feed.refresh(REFRESH_TIMEOUT);
        }

        // The frame is taken under the lock, so that the exporter never goes back to an older one.
        let mut exporter = lock(&self.exporter);
        let scrape = exporter.scrape(self.feeds.latest());
        drop(exporter);

        scrape.with_appendix(self.status_metrics())
    }

    /// The metrics that can change between two readings.
    fn status_metrics(&self) -> Text {
        let mut text = Text::default();
        fabtop_prometheus::write_findings(&self.report(), &mut text);

        let feeds: Vec<_> = self.feeds.iter().map(Feed::status).collect();
        health::write_feeds(&feeds, &mut text);

        if let Some(status) = &*lock(&self.recording) {
            health::write_recording(status, &mut text);
        }
        if let Some(writer) = &self.remote_writer {
            writer.write_metrics(&mut text);
        }
        if let Some(webhook) = &self.webhook {
            webhook.write_metrics(&mut text);
        }
        health::write_process(&mut text);

        text
    }

    fn report(&self) -> Arc<Report> {
        lock(&self.history).report.clone()
    }

    /// All that is wrong now with the inputs, the recording, remote write and the webhook.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<Problem> = self.feeds.iter().flat_map(Feed::problems).collect();

        if let Some(status) = &*lock(&self.recording)
            && let Some(failure) = &status.failure
        {
            problems.push(failure.clone());
        }

        problems.extend(self.remote_failures());
        problems
    }
}
