//! This node's devices of all kinds, as one scan found them.

use crate::bluefield::Meters;
use crate::budget::Budget;
use crate::filler::{Filler, OwnerEntry};
use crate::network::Network;
use crate::rdma::{Rdma, Roster};
use crate::scan::Scan;
use crate::selection::Selection;
use crate::tofu::Router;
use fabtop_model::Topology;
use std::sync::Arc;

/// The RDMA adapters, the TofuD router and the BlueField blocks.
#[derive(Default)]
pub struct Hardware {
    pub topology: Arc<Topology>,
    pub scan: Scan,
    rdma: Rdma,
    router: Option<Router>,
    bluefield: Meters,
}

impl Hardware {
    /// Finds the selected devices, and prepares to read them.
    pub fn scan(
        selection: &Selection,
        budget: &Budget,
        roster: &mut Roster,
        network: &mut Network,
    ) -> Hardware {
        let mut topology = Topology::default();
        let mut scan = Scan::default();

        network.begin_scan(selection);
        let rdma = Rdma::scan(selection, budget, network, &mut topology, &mut scan);
        network.end_scan(&mut topology);

        let router = Router::scan(selection, &mut topology, &mut scan);
        let bluefield = Meters::scan(selection, budget, &mut scan);

        if selection.pids.is_empty() {
            let absent = roster.absent(selection, &topology, &mut scan);
            topology.local_hosts.insert(selection.host.clone(), absent);
        }

        Hardware {
            topology: Arc::new(topology),
            scan,
            rdma,
            router,
            bluefield,
        }
    }

    /// Whether a device has come, gone or changed since the scan.
    pub fn is_outdated(&self) -> bool {
        self.scan.is_outdated() || self.bluefield.were_reprogrammed()
    }

    /// Everything that has counters, in the order in which it is read.
    pub fn owners(&self) -> impl Iterator<Item = OwnerEntry> {
        self.rdma
            .owners()
            .chain(self.router.iter().flat_map(Router::owners))
            .chain(self.bluefield.owners())
    }

    /// Reads every counter once.
    pub fn read(&mut self, network: &mut Network, filler: &mut Filler) {
        self.rdma.read(network, filler);
        if let Some(router) = &self.router {
            router.read(filler);
        }
        self.bluefield.read(filler);
    }
}
