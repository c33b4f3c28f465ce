//! Following a route through the switches' tables, to learn what it can carry.

use crate::view::View;
use fabtop_infiniband::wire::MAX_HOPS;
use fabtop_model::Lid;
use fabtop_subnet::PortAt;

/// What all ports of a route can carry.
#[derive(Clone, Copy)]
pub struct Capacity {
    /// The code of the MTU.
    pub mtu: u8,
    /// The rate of the slowest link whose rate is known.
    pub gbps: Option<f64>,
}

impl Capacity {
    fn of(view: &View, port: PortAt) -> Capacity {
        Capacity {
            mtu: view.mtu(port),
            gbps: view.gbps(port),
        }
    }

    /// What both can carry.
    pub fn and(self, other: Capacity) -> Capacity {
        Capacity {
            mtu: self.mtu.min(other.mtu),
            gbps: self.gbps.into_iter().chain(other.gbps).reduce(f64::min),
        }
    }
}

/// The capacity of the route from an end port to a LID, if that arrives.
pub fn follow(view: &View, source: PortAt, lid: Lid) -> Option<Capacity> {
    let subnet = &view.subnet;
    let destination = subnet.find_lid(lid)?;

    let mut capacity = Capacity::of(view, source).and(Capacity::of(view, destination));
    let mut at = source;

    for _ in 0..=MAX_HOPS {
        if subnet.end_port(at) == destination {
            return Some(capacity);
        }

        let exit = match &subnet[at.node].switch {
            Some(switch) => subnet
                .ports_of(at.node)
                .nth(switch.planned_lft.get(lid).into())?,
            None if at == source => source,
            None => return None,
        };

        at = subnet[exit].peer?;
        capacity = capacity
            .and(Capacity::of(view, exit))
            .and(Capacity::of(view, at));
    }

    None
}

/// The service level that the engine needs between two end ports, if it needs any.
pub fn engine_sl(view: &View, source: (PortAt, Lid), destination: (PortAt, Lid)) -> Option<u8> {
    let towards = |port: PortAt, lid: Lid| {
        let levels = view.subnet[port].path_sls.as_ref()?;
        levels.get(usize::from(lid.0)).copied()
    };

    // A switch has no levels of its own, and answers a host on that host's.
    towards(source.0, destination.1).or_else(|| towards(destination.0, source.1))
}
