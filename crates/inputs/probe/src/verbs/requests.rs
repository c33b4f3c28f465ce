//! Lists of work requests, built once so that posting them costs nothing for each message.

#![allow(unsafe_code)]

use super::error::Halt;
use super::ffi::*;
use super::queues::{Lane, Queues};

/// The most requests that are posted with one call, and reported by one completion.
pub const MAX_BATCH: u32 = 32;

/// What a completion belongs to. It is the low byte of the request's id, and a number is the rest.
pub mod tag {
    /// The number is how many messages of a stream it reports.
    pub const STREAM: u8 = 0;
    pub const DATA_RECEIVED: u8 = 1;
    pub const ECHO_SENT: u8 = 2;
    pub const CONTROL_SENT: u8 = 3;
    /// The number is the slot that holds the message.
    pub const CONTROL_RECEIVED: u8 = 4;
    pub const GREETING_SENT: u8 = 5;
    pub const GREETING_RECEIVED: u8 = 6;

    pub fn id(tag: u8, number: u32) -> u64 {
        u64::from(number) << 8 | u64::from(tag)
    }
}

/// A range of the device's memory.
#[derive(Clone, Copy)]
pub struct Span {
    pub offset: usize,
    pub length: u32,
}

impl Span {
    fn entry(self, queues: &Queues) -> ibv_sge {
        let device = &queues.device;
        ibv_sge {
            addr: device.base + self.offset as u64,
            length: self.length,
            lkey: device.region.fields().lkey,
        }
    }
}

/// One message to send, or to fetch.
#[derive(Clone, Copy)]
pub struct Message {
    pub lane: Lane,
    pub opcode: u32,
    pub local: Span,
    pub remote: Remote,
    pub immediate: u32,
}

impl Message {
    /// Posts the message by itself, with a completion.
    #[inline]
    pub fn post(&self, queues: &Queues, tag: u8) -> Result<(), Halt> {
        let mut entry = self.local.entry(queues);
        let mut request = self.request(queues, &mut entry);
        request.wr_id = tag::id(tag, 1);
        request.send_flags |= IBV_SEND_SIGNALED;

        // SAFETY: The request and its entry outlive the call.
        unsafe { queues.send(self.lane, &mut request) }
    }

    fn request(&self, queues: &Queues, entry: *mut ibv_sge) -> ibv_send_wr {
        let can_inline = self.lane == Lane::Data && self.opcode != IBV_WR_RDMA_READ;
        let is_inline = can_inline && self.local.length <= queues.max_inline;

        ibv_send_wr {
            sg_list: entry,
            num_sge: 1,
            opcode: self.opcode,
            send_flags: if is_inline { IBV_SEND_INLINE } else { 0 },
            imm_data: self.immediate,
            wr: self.remote,
            ..Default::default()
        }
    }
}

/// A linked list of one message many times over. A shorter batch is the list's tail.
pub struct SendList {
    requests: Vec<ibv_send_wr>,
    _entry: Vec<ibv_sge>,
}

impl SendList {
    pub fn new(queues: &Queues, message: &Message) -> SendList {
        let mut entry = vec![message.local.entry(queues)];
        let mut requests = vec![message.request(queues, entry.as_mut_ptr()); MAX_BATCH as usize];

        let first = requests.as_mut_ptr();
        for index in 1..requests.len() {
            requests[index - 1].next = first.wrapping_add(index);
        }
        requests[MAX_BATCH as usize - 1].send_flags |= IBV_SEND_SIGNALED;

        SendList {
            requests,
            _entry: entry,
        }
    }

    #[inline]
    pub fn post(&mut self, queues: &Queues, count: u32) -> Result<(), Halt> {
        assert!((1..=MAX_BATCH).contains(&count));
        self.requests[MAX_BATCH as usize - 1].wr_id = tag::id(tag::STREAM, count);

        // SAFETY: The list points only into its own vectors, which never grow.
        unsafe {
            queues.send(
                Lane::Data,
                self.requests.as_mut_ptr().add((MAX_BATCH - count) as usize),
            )
        }
    }
}

/// A linked list that offers one buffer for many messages.
pub struct ReceiveList {
    requests: Vec<ibv_recv_wr>,
    _entry: Vec<ibv_sge>,
}

impl ReceiveList {
    pub fn new(queues: &Queues, buffer: Span) -> ReceiveList {
        let mut entry = vec![buffer.entry(queues)];
        let request = receive_request(tag::id(tag::DATA_RECEIVED, 0), entry.as_mut_ptr());
        let mut requests = vec![request; MAX_BATCH.min(queues.receive_depth) as usize];

        let first = requests.as_mut_ptr();
        for index in 1..requests.len() {
            requests[index - 1].next = first.wrapping_add(index);
        }

        ReceiveList {
            requests,
            _entry: entry,
        }
    }

    /// Posts whole lists while they fit in the room, and returns the room that is left.
    #[inline]
    pub fn fill(&mut self, queues: &Queues, mut room: u32) -> Result<u32, Halt> {
        while room >= self.requests.len() as u32 {
            // SAFETY: The list points only into its own vectors, which never grow.
            unsafe { queues.receive(Lane::Data, self.requests.as_mut_ptr())? };
            room -= self.requests.len() as u32;
        }
        Ok(room)
    }
}

/// Offers a buffer for one message.
pub fn post_buffer(queues: &Queues, lane: Lane, buffer: Span, id: u64) -> Result<(), Halt> {
    let mut entry = buffer.entry(queues);
    let mut request = receive_request(id, &mut entry);

    // SAFETY: The request and its entry outlive the call.
    unsafe { queues.receive(lane, &mut request) }
}

fn receive_request(wr_id: u64, sg_list: *mut ibv_sge) -> ibv_recv_wr {
    ibv_recv_wr {
        wr_id,
        sg_list,
        num_sge: 1,
        ..Default::default()
    }
}
