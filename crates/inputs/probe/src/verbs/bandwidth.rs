//! Streaming messages for a bounded time, on a path of any speed.

use super::connection::Connection;
use super::error::Halt;
use super::requests::{MAX_BATCH, SendList};
use std::time::{Duration, Instant};

/// Messages of up to one packet are never shortened.
const FIRST_LENGTH: u32 = 4096;

/// A message is not doubled once it takes this long. Two that are twice as long may then be in
/// flight, and if they outlast the ack's timeout they are sent again, which halves the bandwidth.
const SLOW_MESSAGE: Duration = Duration::from_millis(100);

const OPENING_ROUND_TRIPS: u32 = 10;

/// What a few single messages showed of the path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pilot {
    /// The size that was asked for, or less if the path would take too long over one such message.
    pub length: u32,
    pub round_trip: Duration,
}

impl Pilot {
    /// Sends ever longer messages with `time`, up to `size`.
    pub fn run(
        size: u32,
        mut time: impl FnMut(u32) -> Result<Duration, Halt>,
    ) -> Result<Pilot, Halt> {
        let round_trip = time(1)?.min(time(1)?);
        let slow = SLOW_MESSAGE + round_trip;

        // One slow message may be the scheduler's doing, so it takes two.
        let mut length = size.min(FIRST_LENGTH);
        while length < size && (time(length)? < slow || time(length)? < slow) {
            length = size.min(length.saturating_mul(2));
        }

        Ok(Pilot { length, round_trip })
    }
}

/// What a stream measured.
#[derive(Clone, Copy, Debug, Default)]
pub struct Throughput {
    pub bytes_per_second: f64,
    pub messages: u64,
}

/// A moment, and how many messages had completed by then.
#[derive(Clone, Copy)]
struct Mark {
    time: Instant,
    completed: u64,
}

/// How many messages may be in flight: enough to keep the path busy, and few enough to drain soon.
struct Window {
    messages: u32,
    max_messages: u32,
    /// The window grows while it drains faster than this.
    drain_time: Duration,
    since: Mark,
}

impl Window {
    const MIN_MESSAGES: u32 = 2;

    /// At most doubles for each window that completes, so a token bucket's burst misleads it little.
    #[inline]
    fn adjust(&mut self, now: Mark) {
        if now.completed - self.since.completed < u64::from(self.messages) {
            return;
        }

        let taken = now.time - self.since.time;
        if taken < self.drain_time {
            self.messages = (self.messages * 2).min(self.max_messages);
        } else if taken > 4 * self.drain_time {
            self.messages = (self.messages / 2).max(Self::MIN_MESSAGES);
        }
        self.since = now;
    }

    fn batch(&self) -> u32 {
        (self.messages / 4).clamp(1, MAX_BATCH)
    }
}

/// Streams messages, and times them from one completion after the warm-up to another.
pub fn stream(connection: &mut Connection, pilot: Pilot) -> Result<Throughput, Halt> {
    let workload = connection.workload;

    // The window doubles about once in a round trip, and should be open before timing begins.
    let opening = (OPENING_ROUND_TRIPS * pilot.round_trip).min(workload.deadline / 4);
    let warm_up = workload.warm_up() + opening;
    let mut list = SendList::new(connection.queues, &connection.data_message(pilot.length));

    let start = Mark {
        time: Instant::now(),
        completed: connection.completed,
    };
    let queued_time =
        (workload.duration / 10).clamp(Duration::from_millis(10), Duration::from_millis(100));
    let mut window = Window {
        messages: Window::MIN_MESSAGES,
        max_messages: connection.queues.send_depth,
        drain_time: queued_time + 2 * pilot.round_trip,
        since: start,
    };

    let mut posted = start.completed;
    let mut latest = start;
    let mut timed_from: Option<Mark> = None;

    let first = loop {
        let batch = window.batch();
        while posted - latest.completed + u64::from(batch) <= u64::from(window.messages) {
            list.post(connection.queues, batch)?;
            posted += u64::from(batch);
        }

        let time = connection.wait()?;
        if connection.completed == latest.completed {
            continue;
        }
        latest = Mark {
            time,
            completed: connection.completed,
        };
        window.adjust(latest);

        match timed_from {
            None if time - start.time >= warm_up => timed_from = Some(latest),
            Some(first) if time - first.time > workload.duration => break first,
            _ => {}
        }
    };

    while connection.completed < posted {
        connection.wait()?;
    }

    let bytes = (latest.completed - first.completed) as f64 * f64::from(pilot.length);
    Ok(Throughput {
        bytes_per_second: bytes / (latest.time - first.time).as_secs_f64(),
        messages: posted - start.completed,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn length_on(bits_per_second: f64, delay: f64, size: u32) -> u32 {
        let time = |length| {
            Ok(Duration::from_secs_f64(
                delay + f64::from(length) * 8.0 / bits_per_second,
            ))
        };
        Pilot::run(size, time).unwrap().length
    }

    #[test]
    fn only_a_path_too_slow_for_a_message_shortens_it() {
        assert_eq!(length_on(800e9, 2e-6, 1 << 30), 1 << 30);
        assert_eq!(length_on(10e9, 0.3, 1_000_000), 1_000_000);
        assert_eq!(length_on(1e6, 0.0, 1 << 23), 16_384);
        assert_eq!(length_on(1e3, 0.0, 100), 100);
    }

    #[test]
    fn the_least_window_drains_in_half_of_the_acks_timeout() {
        for kilobits in (200..20_000).step_by(50) {
            let rate = f64::from(kilobits) * 1e3;
            let bits = length_on(rate, 0.0, 1 << 23) * 8 * Window::MIN_MESSAGES;

            assert!(f64::from(bits) / rate < 0.5, "{kilobits} kb/s");
        }
    }

    #[test]
    fn the_window_fills_a_fast_path_and_drains_soon_on_a_slow_one() {
        let settled = |bits_per_second: f64| {
            let mut now = Mark {
                time: Instant::now(),
                completed: 0,
            };
            let mut window = Window {
                messages: 2,
                max_messages: 512,
                drain_time: Duration::from_millis(100),
                since: now,
            };

            for _ in 0..2000 {
                now.time += Duration::from_secs_f64(65_536.0 * 8.0 / bits_per_second);
                now.completed += 1;
                window.adjust(now);
            }
            window.messages
        };

        assert_eq!(settled(800e9), 512);
        assert_eq!(settled(100e6), 32);
        assert_eq!(settled(1e6), 2);
    }
}
