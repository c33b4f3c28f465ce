//! The tree that all routes to one LID form.
//!
//! A route is followed only until it meets a switch whose fate is known, which it then shares.
//! The vectors are reused for every LID, so that nothing is allocated here.

use super::tables::{Destination, Tables};
use crate::walk::{self, End};
use fabtop_model::PortId;

/// Stands for the next switch of a port that delivers to the destination.
const DELIVERS: usize = usize::MAX;

/// How a switch's route to the destination ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// No route has reached the switch yet.
    Unseen,
    /// The route that is being followed has crossed the switch.
    OnPath,
    /// The route arrives, after crossing this many switches, the first included.
    Arrives { hops: u16 },
    /// The route ends at this switch, for this reason.
    Fails { switch: usize, end: End },
}

/// The port by which a switch sends to the destination.
#[derive(Clone, Copy)]
pub struct Output {
    /// The port.
    pub port: PortId,
    /// Its number.
    pub number: u8,
    far: usize,
}

impl Output {
    /// The switch to which the port leads, or `None` if it leads to the destination.
    #[inline]
    pub fn next_switch(self) -> Option<usize> {
        (self.far != DELIVERS).then_some(self.far)
    }
}

/// The routes to one destination, as far as they have been followed.
pub struct RouteTree {
    /// The fate of each switch.
    pub fates: Vec<Fate>,
    /// The output of each switch whose route arrives.
    pub outputs: Vec<Output>,
    /// How many senders use each switch whose route arrives. The caller adds them up.
    pub senders: Vec<u64>,
    /// The switches whose routes arrive, each after the one to which it sends.
    pub arriving: Vec<usize>,
    /// The switches whose fate is [`Fate::OnPath`], in the order of the route.
    path: Vec<usize>,
}

impl RouteTree {
    /// A tree with room for every switch.
    pub fn new(tables: &Tables) -> RouteTree {
        let switches = tables.graph.len();
        let unset = Output {
            port: PortId(0),
            number: 0,
            far: DELIVERS,
        };

        RouteTree {
            fates: vec![Fate::Unseen; switches],
            outputs: vec![unset; switches],
            senders: vec![0; switches],
            arriving: Vec::new(),
            path: Vec::new(),
        }
    }

    /// Forgets all routes, before the next destination.
    pub fn clear(&mut self) {
        self.fates.fill(Fate::Unseen);
        self.arriving.clear();
    }

    /// Adds the route from the switch `start`, and returns how it ends.
    #[inline]
    pub fn add_route(&mut self, tables: &Tables, start: usize, destination: Destination) -> Fate {
        let mut fate = self.follow(tables, start, destination);

        while let Some(switch) = self.path.pop() {
            if let Fate::Arrives { hops } = &mut fate {
                *hops = hops.saturating_add(1);
                self.arriving.push(switch);
            }

            self.fates[switch] = fate;
            self.senders[switch] = 0;
        }

        fate
    }

    /// Puts the route's new switches on the path, and returns the fate of what lies beyond them.
    #[inline]
    fn follow(&mut self, tables: &Tables, start: usize, destination: Destination) -> Fate {
        let mut switch = start;

        loop {
            match self.fates[switch] {
                Fate::Unseen => self.fates[switch] = Fate::OnPath,
                Fate::OnPath => {
                    let end = End::Loop;
                    return Fate::Fails { switch, end };
                }
                known => return known,
            }
            self.path.push(switch);

            let number = tables.output_number(switch, destination.lid);
            let Some(link) = tables.link(switch, number) else {
                return self.last_hop(tables, switch, destination);
            };

            self.outputs[switch] = Output {
                port: link.port,
                number,
                far: link.far,
            };
            switch = link.far;
        }
    }

    /// Judges an entry that leads to no switch: it either delivers, or is at fault.
    fn last_hop(&mut self, tables: &Tables, switch: usize, destination: Destination) -> Fate {
        let topology = tables.topology;
        let node = tables.graph.switches[switch];

        let port = match walk::output_port(topology, node, destination.lid) {
            Ok(port) => port,
            Err(end) => return Fate::Fails { switch, end },
        };
        if topology[port].peer != Some(destination.port) {
            let end = End::WrongNode;
            return Fate::Fails { switch, end };
        }

        self.outputs[switch] = Output {
            port,
            number: topology[port].number,
            far: DELIVERS,
        };
        Fate::Arrives { hops: 0 }
    }
}
