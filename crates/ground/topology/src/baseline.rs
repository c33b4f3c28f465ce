//! What today's topology may lend to a baseline.

use fabtop_model::{PortState, Topology};

/// A copy without what is to be compared with a baseline, and so must be that baseline's own.
pub fn without_what_changes(today: &Topology) -> Topology {
    let mut lent = today.clone();
    lent.managers = None;
    lent.probe = None;

    // A host's own listing has no cables, so only a port's state shows that its link was up.
    for port in today.port_ids() {
        if today[port].state == Some(PortState::Down) && !today.node_of(port).is_switch() {
            lent[port].state = None;
            lent[port].physical_state = None;
        }
    }

    lent
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(state: PortState) -> Topology {
        let mut topology = Topology::default();
        let port = topology.host_interface("gpu01", "eth2");
        topology[port].state = Some(state);
        topology
    }

    #[test]
    fn a_port_that_is_down_today_keeps_the_state_that_it_had() {
        for earlier in [PortState::Active, PortState::Down] {
            let mut baseline = without_what_changes(&host(PortState::Down));

            crate::merge(&mut baseline, &host(earlier), &mut Vec::new());

            assert_eq!(baseline.ports()[0].state, Some(earlier));
        }
    }
}
