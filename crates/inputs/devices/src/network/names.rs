//! Which of the names that `ethtool -S` prints become counters of a port.

use super::ethtool::NAME_BYTES;
use crate::selection::Selection;
use fabtop_model::{Counter, Role, catalogue};

/// The words that drivers put before the number of a queue or a channel.
const QUEUE_WORDS: [&str; 8] = ["rx", "tx", "rxq", "txq", "q", "queue", "ch", "cpu"];

/// A name without its padding. One that fills its room has no zero at its end.
pub fn text(padded: &[u8; NAME_BYTES]) -> String {
    let name = padded.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(name).trim().to_owned()
}

/// The counter for a name, unless it is left out. `of_device` are the RDMA device's own counters.
pub fn counter(name: &str, of_device: &[Counter], selection: &Selection) -> Option<Counter> {
    if name.is_empty() || (selection.counters.is_empty() && is_of_one_queue(name)) {
        return None;
    }

    let mut counter = catalogue::of_interface(name);
    if of_device.iter().any(|own| own.name == counter.name) {
        counter.name = format!("netdev_{name}");
    }

    // Traffic must not be counted twice, and the device's counter leaves out what is not RDMA.
    if counts_traffic(counter.role) && of_device.iter().any(|own| own.role == counter.role) {
        counter.role = Role::Other;
    }

    counter.help = format!("ethtool -S: {name}");
    selection.wants_counter(&counter.name).then_some(counter)
}

pub fn counts_traffic(role: Role) -> bool {
    matches!(
        role,
        Role::SentBytes | Role::ReceivedBytes | Role::SentPackets | Role::ReceivedPackets
    )
}

fn is_of_one_queue(name: &str) -> bool {
    // The number in mlx5's `rx_64_bytes_phy` is a size.
    if name.ends_with("_phy") {
        return false;
    }

    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let mut previous = None;

    for word in words.filter(|word| !word.is_empty()) {
        let stem = crate::files::stem(word);
        let numbered = if stem.is_empty() {
            previous
        } else {
            Some(stem)
        };

        if stem != word && numbered.is_none_or(|word| QUEUE_WORDS.contains(&word)) {
            return true;
        }
        previous = Some(word);
    }

    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_default(name: &str, of_device: &[Counter]) -> Option<Counter> {
        counter(name, of_device, &Selection::default())
    }

    #[test]
    fn the_counters_of_single_queues_are_left_out() {
        for name in [
            "rx0_packets",
            "ch12_poll",
            "ptp_tx0_bytes",
            "[3]: rx_ucast_packets",
            "tx_queue_7_bytes",
            "tx_0_pkts",
            "tx-1.packets",
            "queue_0_tx_cnt",
        ] {
            assert_eq!(by_default(name, &[]), None, "{name}");
        }
    }

    #[test]
    fn priorities_lanes_and_sizes_are_no_queues() {
        for name in [
            "rx_prio3_pause",
            "rx_priority_3_xoff.nic",
            "rx_pripause_3_1us_count",
            "rx_discard_packets_cos4",
            "rx_err_lane_0_phy",
            "rx_65_to_127_bytes_phy",
            "rx_64b_frames",
        ] {
            assert!(by_default(name, &[]).is_some(), "{name}");
        }
    }

    #[test]
    fn a_pattern_selects_a_queues_counter() {
        let selection = Selection {
            counters: vec!["rx0_*".into()],
            ..Selection::default()
        };

        assert!(counter("rx0_packets", &[], &selection).is_some());
        assert!(counter("rx_prio3_pause", &[], &selection).is_none());
    }

    #[test]
    fn the_interface_counts_traffic_only_where_the_device_does_not() {
        let of_device = [catalogue::counter("port_xmit_data")];
        let role = |name| by_default(name, &of_device).unwrap().role;

        assert_eq!(role("tx_bytes_phy"), Role::Other);
        assert_eq!(role("rx_bytes_phy"), Role::ReceivedBytes);
    }

    #[test]
    fn a_name_that_the_device_has_is_not_taken_again() {
        let counter = by_default("resets", &[Counter::plain("resets")]).unwrap();

        assert_eq!(counter.name, "netdev_resets");
    }

    #[test]
    fn a_name_may_fill_its_room() {
        assert_eq!(text(&[b'a'; NAME_BYTES]).len(), NAME_BYTES);
    }
}
