//! The lines in which `ports` describes the interface below a RoCE port.

use crate::output::cell;
use fabtop_model::Netdev;
use fabtop_model::catalogue::PRIORITIES;

/// Each label with its text, which is empty if there is nothing to say.
pub fn details(netdev: &Netdev) -> Vec<(&'static str, String)> {
    let pfc = netdev.pfc_priorities.as_deref().map(pfc);
    let dscp = netdev.dscp_priorities.as_deref().map(dscp);

    let mut lines = vec![
        ("netdev", netdev.name.clone()),
        ("bond members", netdev.members.join(" ")),
        ("vlans", netdev.vlans.join(" ")),
        ("mac", cell(netdev.mac.as_ref())),
        ("netdev mtu", cell(netdev.mtu)),
        ("addresses", netdev.addresses.join(" ")),
        ("PFC", pfc.unwrap_or("unknown".into())),
        ("DSCP", dscp.unwrap_or("unknown".into())),
    ];

    for far in &netdev.neighbours {
        let text = format!("{}[{}] at {}", far.system, far.port, far.interface);
        lines.push(("neighbour", text));
    }
    lines
}

fn pfc(priorities: &[u8]) -> String {
    match priorities {
        [] => "off".into(),
        [only] => format!("priority {only}"),
        _ => format!("priorities {}", ranges(priorities)),
    }
}

fn dscp(pairs: &[(u8, u8)]) -> String {
    if pairs.is_empty() {
        return "not used, so the VLAN tag gives the priority".into();
    }

    let mut parts = Vec::new();
    for priority in 0..PRIORITIES {
        let of_priority = pairs.iter().filter(|pair| pair.1 == priority);
        let codes: Vec<u8> = of_priority.map(|pair| pair.0).collect();

        if !codes.is_empty() {
            parts.push(format!("{} to priority {priority}", ranges(&codes)));
        }
    }
    parts.join("; ")
}

fn ranges(numbers: &[u8]) -> String {
    let mut parts = Vec::new();

    for run in numbers.chunk_by(|one, next| one.checked_add(1) == Some(*next)) {
        match run {
            [first, _, .., last] => parts.push(format!("{first}-{last}")),
            _ => parts.extend(run.iter().map(u8::to_string)),
        }
    }
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_grouped_by_their_priority() {
        let pairs = [(0, 0), (1, 0), (2, 0), (24, 3), (26, 3), (48, 0)];

        assert_eq!(dscp(&pairs), "0-2, 48 to priority 0; 24, 26 to priority 3");
    }

    #[test]
    fn pfc_that_is_off_is_not_unknown() {
        let line = |pfc_priorities| {
            let netdev = Netdev {
                pfc_priorities,
                ..Netdev::default()
            };
            let mut lines = details(&netdev).into_iter();
            lines.find(|line| line.0 == "PFC").unwrap().1
        };

        assert_eq!(line(Some(Vec::new())), "off");
        assert_eq!(line(None), "unknown");
    }
}
