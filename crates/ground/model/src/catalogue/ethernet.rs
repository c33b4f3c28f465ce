//! The counters of Ethernet interfaces: those that `ethtool -S` prints, and those of switches.
//!
//! A pause that a port receives stops its sending, so the time of it is that port's stall.

use super::{DOWNED, DROPPED, ELSEWHERE, PHYSICAL, entry};
use crate::{Counter, Measure, Role, SeriesKind, Signal, Unit};

/// Ethernet has this many priorities, each of which PFC can pause alone.
pub const PRIORITIES: u8 = 8;

/// This stands for the priority in a name.
const PRIORITY: char = '#';

/// All of these count time in microseconds.
const MICROSECOND: f64 = 1e-6;

const PAUSES_RECEIVED: Role = Role::Flow(Signal::PausesReceived(None));
const PAUSES_SENT: Role = Role::Flow(Signal::PausesSent(None));
const TIME_PAUSING: Role = Role::Flow(Signal::TimePausing(None));
const STORM_WARNINGS: Role = Role::Flow(Signal::StormWarnings);
const STORMS: Role = Role::Flow(Signal::Storms);
const MARKS_SET: Role = Role::Flow(Signal::MarksSet);

const RECEIVED_BITS: Role = Role::Physical(Measure::ReceivedBits);
const CORRECTED_BITS: Role = Role::Physical(Measure::CorrectedBits);
const UNCORRECTED: Role = Role::Physical(Measure::EffectiveErrors);
const SYMBOL_ERRORS: Role = Role::Physical(Measure::SymbolErrors);

/// A counter's name and its role. With [`PRIORITY`] in the name there is one for each priority.
type Row = (&'static str, Role);

/// A switch's counters have mlx5's names for pauses, and otherwise these, whatever their source.
const SWITCHES: &[Row] = &[
    ("ifHCOutOctets", Role::SentBytes),
    ("ifHCInOctets", Role::ReceivedBytes),
    ("ifHCOutUcastPkts", Role::SentPackets),
    ("ifHCInUcastPkts", Role::ReceivedPackets),
    ("ifInDiscards", DROPPED),
    ("ifOutDiscards", DROPPED),
    ("ifInErrors", PHYSICAL),
    ("ifOutErrors", ELSEWHERE),
    ("tx_ecn_marked_pkts", MARKS_SET),
    ("pfc_watchdog_events", Role::Flow(Signal::WatchdogTrips)),
];

const MLX5: &[Row] = &[
    ("tx_bytes_phy", Role::SentBytes),
    ("rx_bytes_phy", Role::ReceivedBytes),
    ("tx_packets_phy", Role::SentPackets),
    ("rx_packets_phy", Role::ReceivedPackets),
    ("rx_prio#_pause", PAUSES_RECEIVED),
    ("tx_prio#_pause", PAUSES_SENT),
    ("rx_prio#_pause_duration", Role::Stall),
    ("tx_prio#_pause_duration", TIME_PAUSING),
    ("rx_global_pause", PAUSES_RECEIVED),
    ("tx_global_pause", PAUSES_SENT),
    ("rx_global_pause_duration", Role::Stall),
    ("tx_global_pause_duration", TIME_PAUSING),
    ("tx_pause_storm_warning_events", STORM_WARNINGS),
    ("tx_pause_storm_error_events", STORMS),
    ("rx_prio#_marked", MARKS_SET),
    ("rx_discards_phy", DROPPED),
    ("tx_discards_phy", DROPPED),
    ("rx_prio#_discards", DROPPED),
    ("rx_crc_errors_phy", PHYSICAL),
    ("rx_symbol_err_phy", PHYSICAL),
    ("rx_bits_phy", RECEIVED_BITS),
    ("rx_corrected_bits_phy", CORRECTED_BITS),
    ("rx_pcs_symbol_err_phy", SYMBOL_ERRORS),
    ("link_down_events_phy", DOWNED),
];

const BNXT: &[Row] = &[
    ("rx_pfc_ena_frames_pri#", PAUSES_RECEIVED),
    ("tx_pfc_ena_frames_pri#", PAUSES_SENT),
    ("pfc_pri#_rx_duration_us", Role::Stall),
    ("pfc_pri#_tx_duration_us", TIME_PAUSING),
    ("rx_pause_frames", PAUSES_RECEIVED),
    ("tx_pause_frames", PAUSES_SENT),
    ("continuous_pause_events", STORMS),
    ("continuous_roce_pause_events", STORMS),
    ("rx_stat_discard", DROPPED),
    ("rx_discard_packets_cos#", DROPPED),
    ("rx_fcs_err_frames", PHYSICAL),
    ("rx_bits", RECEIVED_BITS),
    ("rx_corrected_bits", CORRECTED_BITS),
    ("rx_fec_uncorrectable_blocks", UNCORRECTED),
    ("rx_pcs_symbol_err", SYMBOL_ERRORS),
    ("link_down_events", DOWNED),
];

const ICE: &[Row] = &[
    ("tx_bytes.nic", Role::SentBytes),
    ("rx_bytes.nic", Role::ReceivedBytes),
    ("tx_unicast.nic", Role::SentPackets),
    ("rx_unicast.nic", Role::ReceivedPackets),
    ("rx_priority_#_xoff.nic", PAUSES_RECEIVED),
    ("tx_priority_#_xoff.nic", PAUSES_SENT),
    ("link_xoff_rx.nic", PAUSES_RECEIVED),
    ("link_xoff_tx.nic", PAUSES_SENT),
    ("rx_dropped.nic", DROPPED),
    ("rx_crc_errors.nic", PHYSICAL),
    ("illegal_bytes.nic", PHYSICAL),
];

const IONIC: &[Row] = &[
    ("octets_tx_ok", Role::SentBytes),
    ("octets_rx_ok", Role::ReceivedBytes),
    ("frames_tx_ok", Role::SentPackets),
    ("frames_rx_ok", Role::ReceivedPackets),
    ("frames_rx_pripause", PAUSES_RECEIVED),
    ("frames_tx_pripause", PAUSES_SENT),
    ("frames_rx_pause", PAUSES_RECEIVED),
    ("frames_tx_pause", PAUSES_SENT),
    ("rx_pripause_#_1us_count", Role::Stall),
    ("tx_pripause_#_1us_count", TIME_PAUSING),
    ("rx_pause_1us_count", Role::Stall),
    ("frames_rx_dropped", DROPPED),
    ("frames_rx_bad_fcs", PHYSICAL),
    ("frames_rx_stomped_crc", ELSEWHERE),
];

/// These show the percentage of the last second.
const GAUGES: [&str; 2] = ["outbound_pci_stalled_rd", "outbound_pci_stalled_wr"];

pub(super) fn counters() -> Vec<Counter> {
    let mut counters = Vec::new();

    for &(name, role) in [SWITCHES, MLX5, BNXT, ICE, IONIC].into_iter().flatten() {
        if !name.contains(PRIORITY) {
            counters.push(describe(name, role));
            continue;
        }

        for priority in 0..PRIORITIES {
            let name = name.replace(PRIORITY, &priority.to_string());
            counters.push(describe(&name, of_priority(role, priority)));
        }
    }

    for name in GAUGES {
        counters.push(Counter {
            kind: SeriesKind::IntegerGauge,
            ..Counter::plain(name)
        });
    }

    counters
}

fn of_priority(role: Role, priority: u8) -> Role {
    match role {
        Role::Stall => Role::LaneStall(priority),
        PAUSES_RECEIVED => Role::Flow(Signal::PausesReceived(Some(priority))),
        PAUSES_SENT => Role::Flow(Signal::PausesSent(Some(priority))),
        TIME_PAUSING => Role::Flow(Signal::TimePausing(Some(priority))),
        other => other,
    }
}

fn describe(name: &str, role: Role) -> Counter {
    let mut counter = entry(name, 64, role);

    if matches!(
        role,
        Role::Stall | Role::LaneStall(_) | Role::Flow(Signal::TimePausing(_))
    ) {
        counter.unit = Unit::Seconds;
        counter.scale = MICROSECOND;
    }

    counter
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::{counter, of_interface};

    #[test]
    fn time_paused_is_a_stall_of_that_priority_on_every_driver() {
        for name in [
            "rx_prio3_pause_duration",
            "pfc_pri3_rx_duration_us",
            "rx_pripause_3_1us_count",
        ] {
            let counter = counter(name);

            assert_eq!(counter.role, Role::LaneStall(3));
            assert_eq!(counter.unit, Unit::Seconds);
            assert_eq!(counter.value(500_000), 0.5);
        }
    }

    #[test]
    fn pauses_that_a_port_sends_are_no_stall_of_its_own() {
        let role = counter("tx_prio3_pause_duration").role;

        assert_eq!(role, Role::Flow(Signal::TimePausing(Some(3))));
    }

    #[test]
    fn an_interfaces_counter_never_passes_for_the_rdma_one_of_its_name() {
        for name in ["tx_bytes", "rx_packets", "rx_out_of_buffer"] {
            let of_interface = of_interface(name);

            assert_eq!(of_interface.name, format!("netdev_{name}"));
            assert_eq!(of_interface.role, Role::Other);
        }
        assert_eq!(of_interface("tx_bytes_phy").role, Role::SentBytes);
    }
}
