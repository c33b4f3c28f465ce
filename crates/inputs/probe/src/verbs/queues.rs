//! One endpoint's queue pairs, and the completion queue that they share.

#![allow(unsafe_code)]

use super::adapter::Device;
use super::address::{Address, Route};
use super::error::{Halt, VerbsError};
use super::ffi::*;
use super::library::Owned;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

/// Messages in flight. At 800 Gb/s, this many of 64 KiB last a third of a millisecond.
const SEND_DEPTH: u32 = 512;

/// The depth of the queues that carry no data.
pub const CONTROL_DEPTH: u32 = 16;

/// Messages up to this size are copied into the request, which saves the adapter a read.
const INLINE_BYTES: u32 = 64;

/// 4.096 µs times two to this power is 1.07 s. Less would resend what only waits on a slow link.
const ACK_TIMEOUT: u8 = 18;

/// The most that the fields for retries hold.
const MAX_RETRIES: u8 = 7;

/// The code for 0.08 ms, after which a sender tries again if the receiver had no buffer.
const RNR_TIMER: u8 = 6;

/// What a queue pair is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    /// One message that says "I am connected". The earlier end's is lost and waits to be sent again,
    /// so it has a queue pair where it holds nothing up.
    Greeting,
    /// Keeping the ends in step.
    Control,
    /// What is measured.
    Data,
}

/// The fields are dropped in this order, which the library needs.
pub struct Queues {
    pairs: Vec<Owned<ibv_qp>>,
    completions: Owned<ibv_cq>,
    channel: Owned<ibv_comp_channel>,
    pub device: Arc<Device>,
    pub send_depth: u32,
    pub receive_depth: u32,
    pub max_inline: u32,
    poll_cq: PollCq,
    req_notify_cq: NotifyCq,
    post_send: Post<ibv_send_wr>,
    post_recv: Post<ibv_recv_wr>,
}

impl Queues {
    pub fn new(device: Arc<Device>) -> Result<Queues, VerbsError> {
        let library = device.library;
        let context = device.context.pointer();
        let failed = |action| VerbsError::last(&device.port.device, action);

        let ops = device.context.fields().ops;
        let (Some(poll_cq), Some(req_notify_cq), Some(post_send), Some(post_recv)) =
            (ops.poll_cq, ops.req_notify_cq, ops.post_send, ops.post_recv)
        else {
            return Err(VerbsError::NoProvider);
        };

        let send_depth = SEND_DEPTH.min(device.limits.max_qp_wr as u32 / 2);
        let receive_depth = 2 * send_depth;
        let entries = (send_depth + receive_depth + 4 * CONTROL_DEPTH) as i32;

        // SAFETY: The context is dropped after the channel.
        let channel = unsafe {
            Owned::new(
                (library.ibv_create_comp_channel)(context),
                library.ibv_destroy_comp_channel,
            )
        };
        let channel = channel.ok_or_else(|| failed("make a completion channel"))?;

        // SAFETY: The channel is dropped after the queue.
        let completions = unsafe {
            let queue = (library.ibv_create_cq)(context, entries, null_mut(), channel.pointer(), 0);
            Owned::new(queue, library.ibv_destroy_cq)
        };
        let completions = completions.ok_or_else(|| failed("make a completion queue"))?;

        let mut queues = Queues {
            pairs: Vec::new(),
            completions,
            channel,
            device,
            send_depth,
            receive_depth,
            max_inline: INLINE_BYTES,
            poll_cq,
            req_notify_cq,
            post_send,
            post_recv,
        };
        queues.add_pair(CONTROL_DEPTH, CONTROL_DEPTH, 0)?;
        queues.add_pair(CONTROL_DEPTH, CONTROL_DEPTH, 0)?;

        // No call tells how much an adapter can inline.
        if queues
            .add_pair(send_depth, receive_depth, INLINE_BYTES)
            .is_err()
        {
            queues.max_inline = 0;
            queues.add_pair(send_depth, receive_depth, 0)?;
        }
        Ok(queues)
    }

    fn add_pair(
        &mut self,
        max_send_wr: u32,
        max_recv_wr: u32,
        max_inline_data: u32,
    ) -> Result<(), VerbsError> {
        let library = self.device.library;
        let mut attributes = ibv_qp_init_attr {
            send_cq: self.completions.pointer(),
            recv_cq: self.completions.pointer(),
            cap: ibv_qp_cap {
                max_send_wr,
                max_recv_wr,
                max_send_sge: 1,
                max_recv_sge: 1,
                max_inline_data,
            },
            qp_type: IBV_QPT_RC,
            ..Default::default()
        };

        // SAFETY: The domain and the completion queue are dropped after the pair.
        let pair = unsafe {
            let pair = (library.ibv_create_qp)(self.device.domain.pointer(), &mut attributes);
            Owned::new(pair, library.ibv_destroy_qp)
        };
        let name = &self.device.port.device;
        self.pairs
            .push(pair.ok_or_else(|| VerbsError::last(name, "make a reliable connection"))?);
        Ok(())
    }

    pub fn numbers(&self) -> [u32; 3] {
        std::array::from_fn(|lane| self.pairs[lane].fields().qp_num)
    }

    /// After this, buffers can be posted for receiving.
    pub fn initialize(&self, lane: Lane, route: &Route) -> Result<(), Halt> {
        let attributes = ibv_qp_attr {
            qp_state: IBV_QPS_INIT,
            pkey_index: route.pkey_index,
            port_num: self.device.port.port,
            qp_access_flags: IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
            ..Default::default()
        };
        self.modify(
            lane,
            attributes,
            IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        )
    }

    /// On RoCE this resolves the peer's MAC address, and may fail as unreachable after a second.
    pub fn connect(
        &self,
        lane: Lane,
        route: &Route,
        own: &Address,
        peer: &Address,
    ) -> Result<(), Halt> {
        let workload = &self.device.workload;
        let gid = route.peer_gid.value.to_bits();
        let grh = ibv_global_route {
            dgid: [((gid >> 64) as u64).to_be(), (gid as u64).to_be()],
            sgid_index: route.own_gid.index,
            hop_limit: u8::MAX,
            traffic_class: workload.traffic_class,
            ..Default::default()
        };
        let receiving = ibv_qp_attr {
            qp_state: IBV_QPS_RTR,
            path_mtu: route.mtu.ilog2() - 7,
            dest_qp_num: peer.queue_pairs[lane as usize],
            rq_psn: peer.first_psn(),
            max_dest_rd_atomic: own.max_reads,
            min_rnr_timer: RNR_TIMER,
            ah_attr: ibv_ah_attr {
                grh,
                dlid: peer.lid,
                sl: workload.service_level,
                is_global: route.is_global.into(),
                port_num: self.device.port.port,
                ..Default::default()
            },
            ..Default::default()
        };
        let path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
        self.modify(
            lane,
            receiving,
            path | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
        )?;

        let own_reads = self.device.limits.max_qp_init_rd_atom.clamp(0, 128) as u8;
        let sending = ibv_qp_attr {
            qp_state: IBV_QPS_RTS,
            sq_psn: own.first_psn(),
            timeout: match lane {
                Lane::Greeting => timeout_that_outlasts(workload.deadline),
                Lane::Control | Lane::Data => ACK_TIMEOUT,
            },
            retry_cnt: MAX_RETRIES,
            rnr_retry: MAX_RETRIES,
            max_rd_atomic: own_reads.min(peer.max_reads),
            ..Default::default()
        };
        let retries = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
        self.modify(
            lane,
            sending,
            retries | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC,
        )
    }

    fn modify(&self, lane: Lane, mut attributes: ibv_qp_attr, mask: u32) -> Result<(), Halt> {
        let pair = self.pairs[lane as usize].pointer();
        // SAFETY: The pair is alive, and the structure is whole.
        let status = unsafe {
            (self.device.library.ibv_modify_qp)(pair, &mut attributes, mask | IBV_QP_STATE)
        };
        Halt::check(status, "connect")
    }

    /// # Safety
    /// The list and its scatter entries must be valid, and name only the device's memory.
    #[inline]
    pub unsafe fn send(&self, lane: Lane, list: *mut ibv_send_wr) -> Result<(), Halt> {
        // SAFETY: The caller promises it.
        let status =
            unsafe { (self.post_send)(self.pairs[lane as usize].pointer(), list, &mut null_mut()) };
        Halt::check(status, "send")
    }

    /// # Safety
    /// As for `send`.
    #[inline]
    pub unsafe fn receive(&self, lane: Lane, list: *mut ibv_recv_wr) -> Result<(), Halt> {
        // SAFETY: The caller promises it.
        let status =
            unsafe { (self.post_recv)(self.pairs[lane as usize].pointer(), list, &mut null_mut()) };
        Halt::check(status, "post a buffer")
    }

    /// Takes the completions that are there, and returns their number.
    #[inline]
    pub fn poll(&self, into: &mut [ibv_wc]) -> Result<usize, Halt> {
        // SAFETY: The library is told the length of the slice.
        let count = unsafe {
            (self.poll_cq)(
                self.completions.pointer(),
                into.len() as i32,
                into.as_mut_ptr(),
            )
        };
        usize::try_from(count).map_err(|_| Halt::refused("cannot poll the completion queue"))
    }

    /// Asks that the next completion end a `sleep`. Those that are there already will not.
    pub fn arm(&self) -> Result<(), Halt> {
        // SAFETY: The queue is alive.
        let status = unsafe { (self.req_notify_cq)(self.completions.pointer(), 0) };
        Halt::check(status, "ask for a notification")
    }

    pub fn sleep(&self, longest: Duration) {
        let library = self.device.library;
        let mut waiting = libc::pollfd {
            fd: self.channel.fields().fd,
            events: libc::POLLIN,
            revents: 0,
        };
        let mut queue = null_mut();

        // SAFETY: The channel is alive. An event is read only if one waits, and is acknowledged at once.
        unsafe {
            let is_ready = libc::poll(&mut waiting, 1, longest.as_millis() as i32) > 0;
            if is_ready
                && (library.ibv_get_cq_event)(self.channel.pointer(), &mut queue, &mut null_mut())
                    == 0
            {
                (library.ibv_ack_cq_events)(queue, 1);
            }
        }
    }
}

/// The code of the least timeout whose retries go on for this long.
fn timeout_that_outlasts(time: Duration) -> u8 {
    let retrying = |code: u8| Duration::from_nanos(4096 << code) * u32::from(MAX_RETRIES);
    (ACK_TIMEOUT..31)
        .find(|&code| retrying(code) >= time)
        .unwrap_or(31)
}
