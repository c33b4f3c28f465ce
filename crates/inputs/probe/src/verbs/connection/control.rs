//! The messages that keep two ends in step. They travel on the path that is measured.

use super::{Connection, YIELD};
use crate::verbs::error::Halt;
use crate::verbs::ffi::*;
use crate::verbs::queues::{CONTROL_DEPTH, Lane};
use crate::verbs::requests::{Message, Span, post_buffer, tag};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// What one end tells the other at a step.
pub type Words = [u64; 6];

const SLOT_BYTES: usize = size_of::<Words>();

/// The slots for sending come first, then those for receiving, then the greeting's.
const GREETING_SLOT: u32 = 2 * CONTROL_DEPTH;

/// How long an end stays for its last message to be acknowledged. It allows one retry.
const LINGER: Duration = Duration::from_millis(1500);

/// The kinds of message, as immediate data.
const STEP: u32 = 1;
const ALIVE: u32 = 2;
const STOPPED: u32 = 3;
const REFUSED: u32 = 4;
const OUT_OF_TIME: u32 = 5;
const GAVE_UP: u32 = 6;

pub struct Control {
    inbox: VecDeque<Words>,
    sent: u32,
    acknowledged: u32,
    last_sent: Instant,
    is_peer_ready: bool,
    has_peer_left: bool,
}

impl Control {
    pub fn new(now: Instant) -> Control {
        Control {
            inbox: VecDeque::with_capacity(CONTROL_DEPTH as usize),
            sent: 0,
            acknowledged: 0,
            last_sent: now,
            is_peer_ready: false,
            has_peer_left: false,
        }
    }
}

fn slot(number: u32) -> Span {
    Span {
        offset: number as usize * SLOT_BYTES,
        length: SLOT_BYTES as u32,
    }
}

fn message(lane: Lane, local: Span, immediate: u32) -> Message {
    Message {
        lane,
        opcode: IBV_WR_SEND_WITH_IMM,
        local,
        remote: Remote::default(),
        immediate,
    }
}

impl Connection<'_> {
    /// Tells the peer these words, and waits for its own. Neither end passes before both have come.
    pub fn exchange(&mut self, words: Words) -> Result<Words, Halt> {
        self.awake_for = YIELD;
        self.tell(STEP, words)?;

        loop {
            if let Some(words) = self.control.inbox.pop_front() {
                return Ok(words);
            }

            // The peer's words count even if it left right after them.
            if let Err(halt) = self.wait() {
                if self.control.inbox.is_empty() {
                    return Err(halt);
                }
                self.deferred = Some(halt);
            }
        }
    }

    /// Tells the peer why this end leaves early, so that it does not blame the path, and lets the
    /// last message arrive.
    pub fn leave(&mut self, halt: Option<&Halt>) {
        if !self.control.is_peer_ready || self.control.has_peer_left {
            return;
        }

        if let Some(halt) = halt {
            let kind = match halt {
                Halt::Stopped => STOPPED,
                Halt::OutOfTime => OUT_OF_TIME,
                _ if halt.is_unreachable() => GAVE_UP,
                _ => REFUSED,
            };
            if self.tell(kind, Words::default()).is_err() {
                return;
            }
        }

        let start = Instant::now();
        while self.control.acknowledged < self.control.sent && start.elapsed() < LINGER {
            let Ok(count) = self.queues.poll(&mut self.polled) else {
                return;
            };

            for completion in &self.polled[..count] {
                match completion.wr_id as u8 {
                    tag::CONTROL_SENT => self.control.acknowledged += 1,
                    tag::CONTROL_RECEIVED if completion.imm_data >= STOPPED => return,
                    _ => {}
                }
            }
            if count == 0 {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }

    pub(super) fn post_control_buffers(&self) -> Result<(), Halt> {
        for number in CONTROL_DEPTH..GREETING_SLOT {
            post_buffer(
                self.queues,
                Lane::Control,
                slot(number),
                tag::id(tag::CONTROL_RECEIVED, number),
            )?;
        }
        post_buffer(
            self.queues,
            Lane::Greeting,
            slot(GREETING_SLOT),
            tag::id(tag::GREETING_RECEIVED, 0),
        )
    }

    pub(super) fn greet(&mut self) -> Result<(), Halt> {
        message(Lane::Greeting, slot(GREETING_SLOT + 1), ALIVE)
            .post(self.queues, tag::GREETING_SENT)?;

        while !self.control.is_peer_ready {
            self.wait()?;
        }
        Ok(())
    }

    /// The target of writes and reads sees no completions, so it is told that data still moves.
    #[inline]
    pub(super) fn show_life(&mut self, now: Instant) -> Result<(), Halt> {
        let is_due = now - self.control.last_sent > self.workload.deadline / 8;
        if is_due && self.control.sent - self.control.acknowledged < CONTROL_DEPTH / 4 {
            self.tell(ALIVE, Words::default())?;
        }
        Ok(())
    }

    pub(super) fn handle_control(&mut self, completion: ibv_wc, now: Instant) -> Result<(), Halt> {
        match completion.wr_id as u8 {
            tag::GREETING_SENT => return Ok(()),
            tag::CONTROL_SENT => {
                self.control.acknowledged += 1;
                return Ok(());
            }
            _ => {}
        }

        self.control.is_peer_ready = true;
        self.last_progress = now;
        if completion.wr_id as u8 == tag::GREETING_RECEIVED {
            return Ok(());
        }

        let buffer = slot((completion.wr_id >> 8) as u32);
        if completion.imm_data == STEP {
            let mut words = [[0; 8]; 6];
            self.pages.read(buffer.offset, words.as_flattened_mut());
            self.control.inbox.push_back(words.map(u64::from_le_bytes));
        }
        post_buffer(self.queues, Lane::Control, buffer, completion.wr_id)?;

        let halt = match completion.imm_data {
            STEP | ALIVE => return Ok(()),
            STOPPED => Halt::Stopped,
            OUT_OF_TIME => Halt::OutOfTime,
            GAVE_UP => Halt::unreachable("the peer's data did not get through"),
            _ => Halt::refused("the peer's adapter refused a request"),
        };
        self.control.has_peer_left = true;
        Err(halt)
    }

    fn tell(&mut self, kind: u32, words: Words) -> Result<(), Halt> {
        let buffer = slot(self.control.sent % CONTROL_DEPTH);
        self.pages
            .write(buffer.offset, words.map(u64::to_le_bytes).as_flattened());
        message(Lane::Control, buffer, kind).post(self.queues, tag::CONTROL_SENT)?;

        self.control.sent += 1;
        self.control.last_sent = Instant::now();
        Ok(())
    }
}
