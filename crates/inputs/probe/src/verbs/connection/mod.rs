//! A live connection to a peer. All waiting happens here, so every wait has a deadline.
//!
//! While an end waits, it also serves its peer: it posts buffers, and answers pings.

mod control;

pub use control::Words;

use super::adapter::SOURCE_OFFSET;
use super::address::Address;
use super::error::Halt;
use super::ffi::*;
use super::memory::Pages;
use super::queues::{Lane, Queues};
use super::requests::{Message, ReceiveList, Span, tag};
use super::workload::Workload;
use control::Control;
use fabtop_model::Operation;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// An end polls for this long, which covers a round trip on a healthy fabric.
const SPIN: Duration = Duration::from_micros(5);

/// Until this time it lets other threads run between polls. Then it sleeps until a completion.
const YIELD: Duration = Duration::from_micros(100);

/// The same while single messages are timed. Waking a processor can take most of a millisecond,
/// and two ends that kept each other asleep would measure only that.
const YIELD_WHILE_TIMING: Duration = Duration::from_millis(2);

/// How often a sleeping end looks whether it should stop.
const NAP: Duration = Duration::from_millis(20);

const POLL_BATCH: usize = 32;

/// The immediate data of a message that asks for an answer, and of the answer.
const PING: u32 = 1;
const PONG: u32 = 2;

pub struct Connection<'a> {
    pub queues: &'a Queues,
    pub pages: &'a mut Pages,
    pub workload: &'a Workload,
    pub peer: &'a Address,
    /// How many of this end's streamed messages have completed.
    pub completed: u64,
    /// How many of its pings have been answered.
    pub answered: u64,
    stop: &'a AtomicBool,
    control: Control,
    /// How long a wait lasts before it sleeps.
    awake_for: Duration,
    /// What ends the next wait.
    deferred: Option<Halt>,
    buffers: ReceiveList,
    /// How many more buffers the data lane could hold.
    room: u32,
    polled: [ibv_wc; POLL_BATCH],
    /// When data last moved, or the peer last spoke.
    last_progress: Instant,
    started: Instant,
    time_limit: Duration,
}

impl<'a> Connection<'a> {
    pub fn new(
        queues: &'a Queues,
        pages: &'a mut Pages,
        peer: &'a Address,
        stop: &'a AtomicBool,
    ) -> Self {
        let device = &queues.device;
        let landing = Span {
            offset: device.landing_offset,
            length: device.capacity,
        };
        let now = Instant::now();

        Connection {
            queues,
            pages,
            workload: &device.workload,
            peer,
            completed: 0,
            answered: 0,
            stop,
            control: Control::new(now),
            awake_for: YIELD,
            deferred: None,
            buffers: ReceiveList::new(queues, landing),
            room: queues.receive_depth,
            polled: [ibv_wc::default(); POLL_BATCH],
            last_progress: now,
            started: now,
            time_limit: device.workload.time_limit(),
        }
    }

    /// Connects the lanes, and waits until the peer has done so too.
    pub fn establish(&mut self, own: &Address) -> Result<(), Halt> {
        const LANES: [Lane; 3] = [Lane::Data, Lane::Control, Lane::Greeting];

        if own.capacity != self.peer.capacity {
            return Err(Halt::refused("the two ends were given different sizes"));
        }
        let route = own.route_to(self.peer).map_err(Halt::refused)?;
        tracing::debug!(
            device = self.queues.device.port.device,
            ?route,
            "connecting"
        );

        for lane in LANES {
            self.queues.initialize(lane, &route)?;
        }
        self.room = self.buffers.fill(self.queues, self.room)?;
        self.post_control_buffers()?;

        for lane in LANES {
            // One lost ARP packet is not a dead path.
            while let Err(halt) = self.queues.connect(lane, &route, own, self.peer) {
                if !halt.is_unreachable() {
                    return Err(halt);
                }
                std::thread::sleep(NAP);
                self.check_time(Instant::now())?;
            }
        }

        self.greet()
    }

    /// The message that moves data of this length with the workload's operation.
    pub fn data_message(&self, length: u32) -> Message {
        let source = Span {
            offset: SOURCE_OFFSET,
            length,
        };
        let landing = Span {
            offset: self.queues.device.landing_offset,
            length,
        };

        let (opcode, local, remote_addr) = match self.workload.operation {
            Operation::Write => (IBV_WR_RDMA_WRITE, source, self.peer.landing),
            Operation::Send => (IBV_WR_SEND, source, 0),
            Operation::Read => (IBV_WR_RDMA_READ, landing, self.peer.source),
        };
        let remote = Remote {
            remote_addr,
            rkey: self.peer.rkey,
            ..Default::default()
        };

        Message {
            lane: Lane::Data,
            opcode,
            local,
            remote,
            immediate: 0,
        }
    }

    /// The time from posting one message until its completion.
    pub fn time_transfer(&mut self, length: u32) -> Result<Duration, Halt> {
        let message = self.data_message(length);
        let before = self.completed;
        self.awake_for = YIELD_WHILE_TIMING;

        let start = Instant::now();
        message.post(self.queues, tag::STREAM)?;
        loop {
            let now = self.wait()?;
            if self.completed > before {
                return Ok(now - start);
            }
        }
    }

    /// The time until the peer has answered a write or a send with one of the same length.
    pub fn time_ping(&mut self, length: u32) -> Result<Duration, Halt> {
        let before = self.answered;

        let start = Instant::now();
        self.post_echo(length, PING)?;
        loop {
            let now = self.wait()?;
            if self.answered > before {
                return Ok(now - start);
            }
        }
    }

    fn post_echo(&mut self, length: u32, immediate: u32) -> Result<(), Halt> {
        self.awake_for = YIELD_WHILE_TIMING;

        let opcode = match self.workload.operation {
            Operation::Write => IBV_WR_RDMA_WRITE_WITH_IMM,
            Operation::Send | Operation::Read => IBV_WR_SEND_WITH_IMM,
        };
        Message {
            opcode,
            immediate,
            ..self.data_message(length)
        }
        .post(self.queues, tag::ECHO_SENT)
    }

    /// Waits for completions and handles them. Returns when they were seen.
    #[inline]
    pub fn wait(&mut self) -> Result<Instant, Halt> {
        if let Some(halt) = self.deferred.take() {
            return Err(halt);
        }

        let mut count = self.queues.poll(&mut self.polled)?;
        if count == 0 {
            count = self.idle()?;
        }

        let now = Instant::now();
        let mut data_moved = false;
        for index in 0..count {
            data_moved |= self.handle(index, now)?;
        }

        if data_moved {
            self.last_progress = now;
            self.room = self.buffers.fill(self.queues, self.room)?;
            self.show_life(now)?;
        }
        self.check_time(now)?;
        Ok(now)
    }

    fn idle(&mut self) -> Result<usize, Halt> {
        let start = Instant::now();

        loop {
            let now = Instant::now();
            let should_sleep = now - start > self.awake_for;
            if should_sleep {
                self.queues.arm()?;
            }

            let count = self.queues.poll(&mut self.polled)?;
            if count > 0 {
                return Ok(count);
            }

            if should_sleep {
                self.check_time(now)?;
                self.queues.sleep(NAP);
            } else if now - start > SPIN {
                std::thread::yield_now();
            }
        }
    }

    /// Returns whether the completion shows that data moved.
    #[inline]
    fn handle(&mut self, index: usize, now: Instant) -> Result<bool, Halt> {
        let completion = &self.polled[index];
        let kind = completion.wr_id as u8;

        if completion.status != IBV_WC_SUCCESS {
            // A greeting that failed matters only if the peer's does not come either.
            if kind == tag::GREETING_SENT || kind == tag::GREETING_RECEIVED {
                return Ok(false);
            }
            return Err(self.explain(completion.status));
        }

        match kind {
            tag::STREAM => self.completed += completion.wr_id >> 8,
            tag::ECHO_SENT => {}
            tag::DATA_RECEIVED => {
                self.room += 1;
                if completion.wc_flags & IBV_WC_WITH_IMM != 0 {
                    match completion.imm_data {
                        PING => {
                            self.post_echo(completion.byte_len.min(self.peer.capacity), PONG)?
                        }
                        _ => self.answered += 1,
                    }
                }
            }
            _ => {
                self.handle_control(*completion, now)?;
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[cold]
    fn explain(&self, status: u32) -> Halt {
        let text = self.queues.device.library.status_text(status);
        if status == IBV_WC_RETRY_EXC_ERR {
            Halt::unreachable(text)
        } else {
            Halt::refused(text)
        }
    }

    #[inline]
    fn check_time(&self, now: Instant) -> Result<(), Halt> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Halt::Stopped);
        }

        let deadline = self.workload.deadline;
        if now - self.last_progress > deadline {
            return Err(Halt::unreachable(format!(
                "nothing got through for {deadline:?}"
            )));
        }
        if now - self.started > self.time_limit {
            return Err(Halt::OutOfTime);
        }
        Ok(())
    }
}
