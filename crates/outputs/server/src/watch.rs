//! Taking the feeds' readings at each interval, to be recorded and judged.

use crate::backlog::Backlog;
use crate::monitor::Monitor;
use crate::recording::Recording;
use crate::service::Service;
use crate::sync::lock;
use fabtop_model::{Event, Frame};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender, TrySendError};
use std::time::{Duration, Instant};

/// How many readings may wait while the engine is busy, as it is during an audit of routes.
///
/// Further readings are recorded and not judged. Counters only rise, so the next window is longer
/// and no count is lost.
const MAX_WAITING_READINGS: usize = 4;

/// The longest wait for a reading that is due. It is short, since a signal cannot cut it short.
const MAX_READING_WAIT: Duration = Duration::from_secs(1);

/// How long the engine may take, at the end, over the readings that still wait.
const LAST_EVENTS_TIMEOUT: Duration = Duration::from_secs(2);

/// How long the last findings may take to reach the webhook.
const LAST_POST_TIMEOUT: Duration = Duration::from_secs(3);

/// Moves readings from the feeds to the recording and to the monitor's thread.
pub struct Watch {
    service: Arc<Service>,
    recording: Option<Recording>,
    /// How many readings each feed had taken at the last step.
    readings: Vec<u64>,
    reading_wait: Duration,
    to_monitor: SyncSender<Arc<Frame>>,
    from_monitor: Receiver<Vec<Event>>,
}

impl Watch {
    /// Starts the monitor's thread. The caller is to call [`Watch::step`] at each `interval`.
    pub fn start(
        service: Arc<Service>,
        monitor: Monitor,
        recording: Option<Recording>,
        interval: Duration,
    ) -> io::Result<Watch> {
        let (to_monitor, frames) = mpsc::sync_channel(MAX_WAITING_READINGS);
        let (events, from_monitor) = mpsc::channel();

        let thread = std::thread::Builder::new().name("monitor".into());
        let backlog = service.backlog.clone();
        thread.spawn(move || keep_judging(monitor, &frames, &events, &backlog))?;

        *lock(&service.recording) = recording.as_ref().map(Recording::status);
        let readings = vec![0; service.feeds.iter().count()];

        Ok(Watch {
            service,
            recording,
            readings,
            reading_wait: MAX_READING_WAIT.min(interval / 2),
            to_monitor,
            from_monitor,
        })
    }

    /// Passes on the newest reading, if there is one. It fails only if the monitor has stopped.
    pub fn step(&mut self) -> io::Result<()> {
        let frame = self.next_reading();
        if let Some(frame) = &frame {
            self.send_to_monitor(frame)?;
        }

        let events: Vec<Event> = self.from_monitor.try_iter().flatten().collect();
        if let Some(webhook) = &self.service.webhook {
            webhook.post(&events);
        }
        if let Some(recording) = &mut self.recording {
            recording.write(frame.as_deref(), &events, self.service.warn);
            *lock(&self.service.recording) = Some(recording.status());
        }

        self.service.announce_remote_failure();
        Ok(())
    }

    /// Records and posts the last events, and closes the recording.
    pub fn finish(self, missed_deadlines: u64) -> io::Result<()> {
        if self.recording.is_none() && self.service.webhook.is_none() {
            return Ok(());
        }

        // With its queue closed, the monitor's thread ends when it has emptied it.
        drop(self.to_monitor);
        let events = last_events(&self.from_monitor);

        if let Some(webhook) = &self.service.webhook {
            webhook.post(&events);
            if !webhook.drain(LAST_POST_TIMEOUT) {
                (self.service.warn)("the webhook ends with events that it could not post");
            }
        }

        let Some(mut recording) = self.recording else {
            return Ok(());
        };
        recording.write(None, &events, self.service.warn);
        recording.finish(missed_deadlines)
    }

    /// All feeds' readings as one, if any live feed has read since the last step.
    ///
    /// Feeds keep the same interval as the watch. Without a short wait, a reading that ends just
    /// after this step could be overwritten by one that ends just before the next.
    fn next_reading(&mut self) -> Option<Arc<Frame>> {
        let deadline = Instant::now() + self.reading_wait;
        let mut has_news = false;

        for (feed, known) in self.service.feeds.iter().zip(&mut self.readings) {
            let timeout = deadline.saturating_duration_since(Instant::now());
            let readings = feed.wait_for_reading(*known, timeout);

            has_news |= readings > *known;
            *known = readings;
        }

        has_news.then(|| self.service.feeds.latest())
    }

    fn send_to_monitor(&self, frame: &Arc<Frame>) -> io::Result<()> {
        self.service.backlog.join();

        match self.to_monitor.try_send(frame.clone()) {
            Ok(()) => Ok(()),
            Err(TrySendError::Full(_)) => {
                self.service.backlog.withdraw();
                tracing::info!("the checks are behind, so their next window will be longer");
                Ok(())
            }
            // To go on would be to serve the last report as if it still held.
            Err(TrySendError::Disconnected(_)) => Err(io::Error::other(
                "the checks have stopped; please report this as a bug",
            )),
        }
    }
}

fn keep_judging(
    mut monitor: Monitor,
    frames: &Receiver<Arc<Frame>>,
    events: &Sender<Vec<Event>>,
    backlog: &Backlog,
) {
    for frame in frames {
        let began = Instant::now();
        monitor.push(&frame);
        monitor.publish();
        backlog.judged();
        tracing::debug!(took = ?began.elapsed(), "judged a reading");

        // The watch is gone only when the process is ending.
        let _ = events.send(monitor.take_events());
    }
}

fn last_events(from_monitor: &Receiver<Vec<Event>>) -> Vec<Event> {
    let deadline = Instant::now() + LAST_EVENTS_TIMEOUT;
    let mut events = Vec::new();

    loop {
        let timeout = deadline.saturating_duration_since(Instant::now());

        match from_monitor.recv_timeout(timeout) {
            Ok(more) => events.extend(more),
            Err(RecvTimeoutError::Disconnected) => return events,
            Err(RecvTimeoutError::Timeout) => {
                tracing::info!("the last readings are recorded without their events");
                return events;
            }
        }
    }
}
