//! Which counters had a role in release 0.1.0.
//!
//! That release gave every other count of a port in `port_events_total`, by its name and unscaled.
//! A counter that has got a role since is still given there, as well as under its role. Reading
//! back relies on that too, since the name tells the role and the scale.

use fabtop_model::{Counter, Role, tofu};
use std::collections::HashSet;
use std::sync::LazyLock;

const INFINIBAND: &str = "PortXmitData PortRcvData PortXmitPkts PortRcvPkts PortXmitWait \
    SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors \
    PortRcvRemotePhysicalErrors PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors \
    PortRcvConstraintErrors LocalLinkIntegrityErrors ExcessiveBufferOverrunErrors VL15Dropped \
    QP1Dropped";

const DRIVERS_TRAFFIC: &str = "tx_bytes rx_bytes tx_pkts sent_pkts rx_pkts rcvd_pkts";

const DRIVERS_ERRORS: &str = "rx_drops oos_drop_count rx_icrc_encapsulated to_retransmits \
    tcpRetransSegs RcResend retry_exceeded_err out_of_seq_request rdma_read_wr_err \
    rdma_write_wr_err out_of_buffer out_of_sequence packet_seq_err duplicate_request \
    implied_nak_seq_err local_ack_timeout_err rnr_nak_retry_err req_cqe_error resp_cqe_error \
    req_transport_retries_exceeded roce_adp_retrans";

static HAD_A_ROLE: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let lists = [INFINIBAND, DRIVERS_TRAFFIC, DRIVERS_ERRORS].into_iter();
    let listed = lists.flat_map(str::split_whitespace).map(String::from);
    let lanes = (0..16).map(|lane| format!("PortVLXmitWait{lane}"));
    let of_tofu = tofu::counters().into_iter().map(|counter| counter.name);

    listed.chain(lanes).chain(of_tofu).collect()
});

/// Whether it is a count whose role is newer than the release.
pub fn has_newer_role(counter: &Counter) -> bool {
    // A measure of the physical layer has no metric but that of its name.
    let has_role = !matches!(counter.role, Role::Other | Role::Physical(_));

    has_role && !counter.is_gauge() && !HAD_A_ROLE.contains(&counter.name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{exposition, port_reading, samples};

    fn values(text: &str, family: &str) -> Vec<String> {
        let lines = samples(text, &format!("fabtop_port_{family}{{"));
        let after_port = |line: &str| line.split_once("port=\"3\"").unwrap().1.to_owned();

        lines.into_iter().map(after_port).collect()
    }

    #[test]
    fn the_releases_errors_are_still_errors_and_nothing_else() {
        for name in DRIVERS_ERRORS.split_whitespace() {
            let text = exposition(port_reading(&[(name, 7)]));

            let expected = format!(",counter=\"{name}\"}} 7");
            assert_eq!(values(&text, "errors_total"), [expected]);
            assert_eq!(values(&text, "events_total"), [""; 0]);
        }
    }

    #[test]
    fn a_counter_that_got_a_role_keeps_its_series_and_its_scale() {
        for name in [
            "rcvd_seq_err",
            "np_cnp_sent",
            "tx_rdma_ucast_bytes",
            "rx_prio3_pause_duration",
            "tx_prio3_pause_duration",
        ] {
            let text = exposition(port_reading(&[(name, 7)]));

            let expected = format!(",counter=\"{name}\"}} 7");
            assert_eq!(values(&text, "events_total"), [expected]);
        }
    }

    #[test]
    fn time_paused_is_in_seconds_and_a_role_has_one_series() {
        let text = exposition(port_reading(&[
            ("rx_global_pause_duration", 500_000),
            ("rx_prio3_pause_duration", 2_000_000),
            ("tx_bytes", 10),
            ("tx_bytes_phy", 12),
        ]));

        assert_eq!(values(&text, "wait_ticks_total"), [""; 0]);
        assert_eq!(values(&text, "stall_seconds_total"), ["} 0.5"]);
        assert_eq!(
            values(&text, "lane_stall_seconds_total"),
            [",lane=\"3\"} 2"]
        );
        assert_eq!(values(&text, "transmit_bytes_total"), ["} 10"]);
    }
}
