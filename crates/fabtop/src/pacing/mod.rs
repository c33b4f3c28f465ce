//! Deadlines that do not drift, and stopping on request.

use fabtop_model::time;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on the first Ctrl-C, SIGTERM or SIGHUP asks for a clean end, and a second one forces it.
pub fn catch_signals() -> std::io::Result<()> {
    static CAUGHT: AtomicBool = AtomicBool::new(false);
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP]
        .into_iter()
        .take(if CAUGHT.swap(true, Ordering::Relaxed) {
            0
        } else {
            3
        })
    {
        signal_hook::flag::register_conditional_default(signal, STOP.clone())?;
        signal_hook::flag::register(signal, STOP.clone())?;
    }
    Ok(())
}

/// Ends the waits of `sleeper`, as a signal would.
pub fn stop(sleeper: &std::thread::Thread) {
    STOP.store(true, Ordering::Relaxed);
    sleeper.unpark();
}

pub fn stopped() -> bool {
    STOP.load(Ordering::Relaxed)
}

pub fn duration(text: &str) -> Result<Duration, String> {
    Some(Duration::from_secs_f64(
        time::parse_seconds(text).map_err(|error| error.to_string())?,
    ))
    .filter(|span| span.as_micros() >= 1000)
    .ok_or("it must be at least 1ms".into())
}

/// False if a stop was asked for first.
pub fn sleep_until(deadline: Instant) -> bool {
    while !stopped()
        && let Some(left) = deadline.checked_duration_since(Instant::now())
    {
        std::thread::park_timeout(left.min(Duration::from_millis(100)));
    }
    !stopped()
}

pub struct Clock {
    next: Instant,
    interval: Duration,
    end: Option<Instant>,
    first: bool,
    /// Deadlines that passed while a reading was still going on.
    pub missed: u64,
}

impl Clock {
    pub fn new(interval: Duration, duration: Option<Duration>) -> Clock {
        let next = Instant::now();
        Clock {
            next,
            interval,
            end: duration.map(|duration| next + duration),
            first: true,
            missed: 0,
        }
    }

    /// After the first, readings fall on whole multiples of the interval, and so at the same time on every node.
    pub fn aligned(mut self) -> Clock {
        let past = Duration::from_nanos(time::now() as u64 % self.interval.as_nanos() as u64);
        self.next = if past < self.interval / 2 {
            self.next.checked_sub(past).unwrap_or(self.next)
        } else {
            self.next + (self.interval - past)
        };
        self
    }

    /// For a caller that does its own waiting: the time to the first deadline that is still ahead.
    pub fn until_next(&mut self) -> Duration {
        self.interval
            - Duration::from_nanos(
                (self.next.elapsed().as_nanos() % self.interval.as_nanos()) as u64,
            )
    }

    /// Waits for the next reading's time. The first is now, and the last is at the end of the duration.
    pub fn tick(&mut self) -> bool {
        if std::mem::take(&mut self.first) {
            return true;
        } else if self.end.is_some_and(|end| self.next >= end) {
            return false;
        }
        let late = (self.next.elapsed().as_nanos() / self.interval.as_nanos()) as u32;
        self.missed += u64::from(late.saturating_sub(1));
        self.next += self.interval * late.max(1);
        sleep_until(self.end.map_or(self.next, |end| end.min(self.next)))
    }
}
