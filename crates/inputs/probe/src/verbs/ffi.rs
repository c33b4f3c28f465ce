//! The part of libibverbs' binary interface that is used. A test compares it with the header.

#![allow(non_camel_case_types, dead_code)]

use std::ffi::{c_int, c_void};

/// Declares structures whose fields bear the header's names, and lists their layout for the test.
/// Those marked `whole` are as large as the header's. Of the others, the library owns the memory.
macro_rules! structures {
    ($($extent:ident $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name { $(pub $field: $type),* }

            impl Default for $name {
                #[allow(unsafe_code)]
                fn default() -> Self {
                    // SAFETY: Every field is a number, a raw pointer or an optional function.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*

        #[cfg(test)]
        pub fn layout() -> Vec<(String, usize)> {
            let mut facts = Vec::new();
            $(
                let name = stringify!($name);
                if stringify!($extent) == "whole" {
                    facts.push((format!("sizeof(struct {name})"), size_of::<$name>()));
                }
                $(
                    let field = stringify!($field);
                    if !field.starts_with('_') {
                        let offset = std::mem::offset_of!($name, $field);
                        facts.push((format!("offsetof(struct {name}, {field})"), offset));
                        facts.push((format!("sizeof(((struct {name} *)0)->{field})"), size_of::<$type>()));
                    }
                )*
            )*
            facts
        }
    };
}

macro_rules! constants {
    ($($name:ident = $value:expr;)*) => {
        $(pub const $name: u32 = $value;)*

        #[cfg(test)]
        pub const CONSTANTS: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

pub type PollCq = unsafe extern "C" fn(*mut ibv_cq, c_int, *mut ibv_wc) -> c_int;
pub type NotifyCq = unsafe extern "C" fn(*mut ibv_cq, c_int) -> c_int;
pub type Post<Request> =
    unsafe extern "C" fn(*mut ibv_qp, *mut Request, *mut *mut Request) -> c_int;

/// The union `wr` of a send request, as RDMA uses it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Remote {
    pub remote_addr: u64,
    pub rkey: u32,
    pub _rest: [u32; 5],
}

// A field that begins with an underscore stands for those that are not used.
structures! {
    whole ibv_context_ops {
        _before: [usize; 11],
        poll_cq: Option<PollCq>,
        req_notify_cq: Option<NotifyCq>,
        _between: [usize; 12],
        post_send: Option<Post<ibv_send_wr>>,
        post_recv: Option<Post<ibv_recv_wr>>,
        _after: [usize; 5],
    }
    start ibv_context { device: *mut c_void, ops: ibv_context_ops }
    start ibv_comp_channel { context: *mut ibv_context, fd: c_int }
    start ibv_cq { context: *mut ibv_context }
    start ibv_qp { _before: [usize; 6], handle: u32, qp_num: u32 }
    start ibv_mr { _before: [usize; 4], handle: u32, lkey: u32, rkey: u32 }
    whole ibv_device_attr {
        _before: [u64; 12],
        _identity: [u32; 4],
        max_qp_wr: c_int,
        _limits: [u32; 7],
        max_qp_rd_atom: c_int,
        _others: [u32; 2],
        max_qp_init_rd_atom: c_int,
        _after: [u32; 16],
        max_pkeys: u16,
        local_ca_ack_delay: u8,
        phys_port_cnt: u8,
    }
    start ibv_port_attr {
        state: u32,
        max_mtu: u32,
        active_mtu: u32,
        gid_tbl_len: c_int,
        port_cap_flags: u32,
        max_msg_sz: u32,
        _counters: [u32; 2],
        pkey_tbl_len: u16,
        lid: u16,
        _between: [u8; 10],
        link_layer: u8,
        flags: u8,
        _room_for_later_fields: [u32; 8],
    }
    whole ibv_qp_cap {
        max_send_wr: u32,
        max_recv_wr: u32,
        max_send_sge: u32,
        max_recv_sge: u32,
        max_inline_data: u32,
    }
    whole ibv_qp_init_attr {
        qp_context: *mut c_void,
        send_cq: *mut ibv_cq,
        recv_cq: *mut ibv_cq,
        srq: *mut c_void,
        cap: ibv_qp_cap,
        qp_type: u32,
        sq_sig_all: c_int,
    }
    whole ibv_global_route {
        dgid: [u64; 2],
        flow_label: u32,
        sgid_index: u8,
        hop_limit: u8,
        traffic_class: u8,
    }
    whole ibv_ah_attr {
        grh: ibv_global_route,
        dlid: u16,
        sl: u8,
        src_path_bits: u8,
        static_rate: u8,
        is_global: u8,
        port_num: u8,
    }
    whole ibv_qp_attr {
        qp_state: u32,
        cur_qp_state: u32,
        path_mtu: u32,
        path_mig_state: u32,
        qkey: u32,
        rq_psn: u32,
        sq_psn: u32,
        dest_qp_num: u32,
        qp_access_flags: u32,
        cap: ibv_qp_cap,
        ah_attr: ibv_ah_attr,
        alt_ah_attr: ibv_ah_attr,
        pkey_index: u16,
        alt_pkey_index: u16,
        en_sqd_async_notify: u8,
        sq_draining: u8,
        max_rd_atomic: u8,
        max_dest_rd_atomic: u8,
        min_rnr_timer: u8,
        port_num: u8,
        timeout: u8,
        retry_cnt: u8,
        rnr_retry: u8,
        alt_port_num: u8,
        alt_timeout: u8,
        rate_limit: u32,
    }
    whole ibv_sge { addr: u64, length: u32, lkey: u32 }
    whole ibv_send_wr {
        wr_id: u64,
        next: *mut ibv_send_wr,
        sg_list: *mut ibv_sge,
        num_sge: c_int,
        opcode: u32,
        send_flags: u32,
        imm_data: u32,
        wr: Remote,
        _after: [u64; 7],
    }
    whole ibv_recv_wr { wr_id: u64, next: *mut ibv_recv_wr, sg_list: *mut ibv_sge, num_sge: c_int }
    whole ibv_wc {
        wr_id: u64,
        status: u32,
        opcode: u32,
        vendor_err: u32,
        byte_len: u32,
        imm_data: u32,
        qp_num: u32,
        src_qp: u32,
        wc_flags: u32,
        _after: [u32; 2],
    }
}

constants! {
    IBV_PORT_DOWN = 1;
    IBV_PORT_ACTIVE = 4;
    IBV_LINK_LAYER_ETHERNET = 2;
    IBV_QPF_GRH_REQUIRED = 1;
    IBV_QPT_RC = 2;
    IBV_QPS_INIT = 1;
    IBV_QPS_RTR = 2;
    IBV_QPS_RTS = 3;
    IBV_ACCESS_LOCAL_WRITE = 1;
    IBV_ACCESS_REMOTE_WRITE = 1 << 1;
    IBV_ACCESS_REMOTE_READ = 1 << 2;
    IBV_ACCESS_RELAXED_ORDERING = 1 << 20;
    IBV_QP_STATE = 1;
    IBV_QP_ACCESS_FLAGS = 1 << 3;
    IBV_QP_PKEY_INDEX = 1 << 4;
    IBV_QP_PORT = 1 << 5;
    IBV_QP_AV = 1 << 7;
    IBV_QP_PATH_MTU = 1 << 8;
    IBV_QP_TIMEOUT = 1 << 9;
    IBV_QP_RETRY_CNT = 1 << 10;
    IBV_QP_RNR_RETRY = 1 << 11;
    IBV_QP_RQ_PSN = 1 << 12;
    IBV_QP_MAX_QP_RD_ATOMIC = 1 << 13;
    IBV_QP_MIN_RNR_TIMER = 1 << 15;
    IBV_QP_SQ_PSN = 1 << 16;
    IBV_QP_MAX_DEST_RD_ATOMIC = 1 << 17;
    IBV_QP_DEST_QPN = 1 << 20;
    IBV_WR_RDMA_WRITE = 0;
    IBV_WR_RDMA_WRITE_WITH_IMM = 1;
    IBV_WR_SEND = 2;
    IBV_WR_SEND_WITH_IMM = 3;
    IBV_WR_RDMA_READ = 4;
    IBV_SEND_SIGNALED = 1 << 1;
    IBV_SEND_INLINE = 1 << 3;
    IBV_WC_SUCCESS = 0;
    IBV_WC_RETRY_EXC_ERR = 12;
    IBV_WC_WITH_IMM = 1 << 1;
}
