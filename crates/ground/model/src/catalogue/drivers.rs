//! The counters that RDMA drivers keep in `hw_counters`, and that `rdma statistic` prints.
//!
//! Several of one driver's counters may count the same event, so those of one role are never added.

use super::{DROPPED, ELSEWHERE, entry};
use crate::{Counter, Fault, Role, Signal, Unit};

const OUT_OF_ORDER: Role = Role::Error(Fault::OutOfOrder);
const DUPLICATE: Role = Role::Error(Fault::Duplicate);
const RESENT: Role = Role::Error(Fault::Resent);
const TIMED_OUT: Role = Role::Error(Fault::TimedOut);
const GAVE_UP: Role = Role::Error(Fault::GaveUp);
const NO_RECEIVE: Role = Role::Error(Fault::NoReceive);
const PEER_NOT_READY: Role = Role::Error(Fault::PeerNotReady);

const MARKS_RECEIVED: Role = Role::Flow(Signal::MarksReceived);
const CNPS_SENT: Role = Role::Flow(Signal::CnpsSent);
const CNPS_HANDLED: Role = Role::Flow(Signal::CnpsHandled);
const CNPS_IGNORED: Role = Role::Flow(Signal::CnpsIgnored);

/// A counter's name, its width and its role. Those of 32 bits wrap.
type Row = (&'static str, u8, Role);

const TRAFFIC: &[Row] = &[
    ("tx_bytes", 64, Role::SentBytes),
    ("rx_bytes", 64, Role::ReceivedBytes),
    ("tx_pkts", 64, Role::SentPackets),
    ("rx_pkts", 64, Role::ReceivedPackets),
];

/// Newer versions of bnxt_re have taken over several of these names.
const MLX5: &[Row] = &[
    ("out_of_sequence", 32, OUT_OF_ORDER),
    ("duplicate_request", 32, DUPLICATE),
    ("packet_seq_err", 32, RESENT),
    ("implied_nak_seq_err", 32, RESENT),
    ("roce_adp_retrans", 32, RESENT),
    ("local_ack_timeout_err", 32, TIMED_OUT),
    ("req_transport_retries_exceeded", 32, GAVE_UP),
    ("out_of_buffer", 32, NO_RECEIVE),
    ("rnr_nak_retry_err", 32, PEER_NOT_READY),
    ("req_cqe_error", 32, ELSEWHERE),
    ("resp_cqe_error", 32, ELSEWHERE),
    ("rx_icrc_encapsulated", 64, ELSEWHERE),
    ("np_ecn_marked_roce_packets", 64, MARKS_RECEIVED),
    ("np_cnp_sent", 64, CNPS_SENT),
    ("rp_cnp_handled", 64, CNPS_HANDLED),
    ("rp_cnp_ignored", 64, CNPS_IGNORED),
    ("roce_slow_restart", 32, Role::Other),
    ("rx_write_requests", 32, Role::Other),
    ("rx_read_requests", 32, Role::Other),
    ("rx_atomic_requests", 32, Role::Other),
];

const BNXT_RE: &[Row] = &[
    ("rx_roce_discards", 64, DROPPED),
    ("tx_roce_discards", 64, DROPPED),
    ("rx_roce_errors", 64, ELSEWHERE),
    ("tx_roce_errors", 64, ELSEWHERE),
    ("oos_drop_count", 64, OUT_OF_ORDER),
    ("dup_req", 64, DUPLICATE),
    ("seq_err_naks_rcvd", 64, RESENT),
    ("missing_resp", 64, RESENT),
    ("to_retransmits", 64, TIMED_OUT),
    ("max_retry_exceeded", 64, GAVE_UP),
    ("rx_out_of_buffer", 64, NO_RECEIVE),
    ("rnr_naks_rcvd", 64, PEER_NOT_READY),
    ("rx_ecn_marked_pkts", 64, MARKS_RECEIVED),
    ("tx_cnp_pkts", 64, CNPS_SENT),
    ("rx_cnp_pkts", 64, CNPS_HANDLED),
];

/// It counts traffic apart for IPv4 and IPv6, so its interface's counters give the sum.
const IRDMA: &[Row] = &[
    ("ip4InDiscards", 64, DROPPED),
    ("ip6InDiscards", 64, DROPPED),
    ("tcpRetransSegs", 64, RESENT),
    ("RetransSegs", 64, RESENT),
    ("Nak Sequence Error", 64, RESENT),
    ("Nak Sequence Error Implied", 64, RESENT),
    ("RTO", 64, TIMED_OUT),
    ("Rcvd Out of order packets", 64, OUT_OF_ORDER),
    ("RNR sent", 64, NO_RECEIVE),
    ("RNR received", 64, PEER_NOT_READY),
    ("RxECNMrkd", 64, MARKS_RECEIVED),
    ("cnpSent", 64, CNPS_SENT),
    ("cnpHandled", 64, CNPS_HANDLED),
    ("cnpIgnored", 64, CNPS_IGNORED),
];

/// The driver itself spells `outouf` so.
const IONIC: &[Row] = &[
    ("tx_rdma_ucast_bytes", 64, Role::SentBytes),
    ("rx_rdma_ucast_bytes", 64, Role::ReceivedBytes),
    ("tx_rdma_ucast_pkts", 64, Role::SentPackets),
    ("rx_rdma_ucast_pkts", 64, Role::ReceivedPackets),
    ("resp_rx_outouf_seq", 64, OUT_OF_ORDER),
    ("resp_rx_dup_request", 64, DUPLICATE),
    ("req_rx_pkt_seq_err", 64, RESENT),
    ("req_rx_impl_nak_seq_err", 64, RESENT),
    ("tx_rdma_retx_pkts", 64, RESENT),
    ("tx_rdma_ack_timeout", 64, TIMED_OUT),
    ("req_tx_retry_excd_err", 64, GAVE_UP),
    ("resp_rx_outof_buf", 64, NO_RECEIVE),
    ("req_rx_rnr_retry_err", 64, PEER_NOT_READY),
    ("rx_rdma_mtu_discard_pkts", 64, DROPPED),
    ("rx_rdma_ecn_pkts", 64, MARKS_RECEIVED),
    ("tx_rdma_cnp_pkts", 64, CNPS_SENT),
    ("rx_rdma_cnp_pkts", 64, CNPS_HANDLED),
];

const EFA: &[Row] = &[
    ("rx_drops", 64, DROPPED),
    ("retrans_pkts", 64, RESENT),
    ("retrans_timeout_events", 64, TIMED_OUT),
    ("unresponsive_remote_events", 64, GAVE_UP),
    ("rdma_read_wr_err", 64, ELSEWHERE),
    ("rdma_write_wr_err", 64, ELSEWHERE),
];

const RXE: &[Row] = &[
    ("sent_pkts", 64, Role::SentPackets),
    ("rcvd_pkts", 64, Role::ReceivedPackets),
    ("out_of_seq_request", 64, OUT_OF_ORDER),
    ("rcvd_seq_err", 64, RESENT),
    ("completer_retry_err", 64, TIMED_OUT),
    ("retry_exceeded_err", 64, GAVE_UP),
    ("send_rnr_err", 64, NO_RECEIVE),
    ("rcvd_rnr_err", 64, PEER_NOT_READY),
];

const HFI1: &[Row] = &[("RcResend", 64, RESENT)];

pub(super) fn counters() -> Vec<Counter> {
    let mut counters = Vec::new();

    for rows in [TRAFFIC, MLX5, BNXT_RE, IRDMA, IONIC, EFA, RXE, HFI1] {
        for &(name, bits, role) in rows {
            counters.push(Counter {
                wraps: bits == 32,
                ..entry(name, bits, role)
            });
        }
    }

    // The hfi1 driver repeats the standard counters under these names, so they have no role.
    for name in ["TxWords", "RxWords"] {
        counters.push(Counter {
            unit: Unit::Bytes,
            scale: super::WORD_BYTES,
            ..Counter::plain(name)
        });
    }
    counters.push(Counter {
        unit: Unit::Ticks,
        ..Counter::plain("TxWait")
    });

    counters
}
