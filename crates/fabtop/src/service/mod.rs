//! What `serve` knows, and the threads that keep it fresh.

pub mod feed;
pub mod http;

use crate::monitor::lock;
use bytes::Bytes;
use fabtop_engine::Combiner;
use fabtop_engine::RecentHistory;
use fabtop_model::Frame;
use fabtop_prometheus::{Exporter, RemoteWriter, Text};
use feed::Feed;
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Gatherer {
    combiner: Combiner,
    /// The readings that `frame` was made of.
    parts: Vec<Arc<Frame>>,
    frame: Arc<Frame>,
}

impl Gatherer {
    /// All feeds' last readings as one. It is the same `Arc` for as long as none has a new one.
    fn gather(&mut self, feeds: &[Arc<Feed>]) -> Arc<Frame> {
        let parts: Vec<Arc<Frame>> = feeds.iter().map(|feed| feed.latest()).collect();
        if let [only] = &parts[..] {
            return only.clone();
        } else if !parts
            .iter()
            .map(Arc::as_ptr)
            .eq(self.parts.iter().map(Arc::as_ptr))
        {
            let mut frame = Frame::default();
            self.combiner.combine(
                &parts.iter().map(|part| &**part).collect::<Vec<_>>(),
                &mut frame,
            );
            (self.parts, self.frame) = (parts, Arc::new(frame));
        }
        self.frame.clone()
    }
}

pub struct Service {
    pub feeds: Vec<Arc<Feed>>,
    pub board: Mutex<RecentHistory>,
    pub remote: Option<RemoteWriter>,
    gatherer: Mutex<Gatherer>,
    /// With the last frame and its text, which clients share, so that memory does not grow with their number.
    exporter: Mutex<(Exporter, Arc<Frame>, Bytes)>,
}

/// CPU seconds and resident bytes.
fn own_cost() -> Option<(f64, u64)> {
    let (stat, status) = (
        std::fs::read_to_string("/proc/self/stat").ok()?,
        std::fs::read_to_string("/proc/self/status").ok()?,
    );
    let ticks: f64 = stat
        .rsplit_once(") ")?
        .1
        .split(' ')
        .skip(11)
        .take(2)
        .filter_map(|ticks| ticks.parse::<f64>().ok())
        .sum();
    Some((
        ticks / 100.0,
        status
            .split_once("VmRSS:")?
            .1
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()?
            * 1024,
    ))
}

impl Service {
    pub fn new(
        feeds: Vec<Arc<Feed>>,
        board: RecentHistory,
        remote: Option<RemoteWriter>,
        most_app_series: usize,
    ) -> Service {
        let mut exporter = Exporter::default();
        exporter.most_app_series = most_app_series;
        Service {
            feeds,
            board: Mutex::new(board),
            remote,
            gatherer: Mutex::default(),
            exporter: Mutex::new((exporter, Arc::default(), Bytes::new())),
        }
    }

    pub fn frame(&self) -> Arc<Frame> {
        lock(&self.gatherer).gather(&self.feeds)
    }

    /// The counters, and then all that changes between two readings.
    pub fn metrics(&self) -> (Bytes, Bytes) {
        self.feeds.iter().for_each(|feed| feed.freshen());
        let counters = {
            let ((exporter, rendered, text), frame) = (&mut *lock(&self.exporter), self.frame());
            if !Arc::ptr_eq(rendered, &frame) {
                *text = Bytes::new();
                (*text, *rendered) = (exporter.render(&frame).0.into(), frame);
            }
            text.clone()
        };
        let (mut text, report) = (Text::default(), lock(&self.board).report.clone());
        fabtop_prometheus::findings(&report, &mut text);
        feed::report(&self.feeds, &mut text);
        self.remote
            .iter()
            .for_each(|remote| remote.report(&mut text));
        let cost = own_cost();
        text.family(
            ("process_cpu_seconds_total", "This agent's CPU time."),
            cost.map(|cost| ("", cost.0)),
        );
        text.family(
            ("process_resident_memory_bytes", "This agent's memory."),
            cost.map(|cost| ("", cost.1)),
        );
        (counters, text.0.into())
    }
}
