//! A slow adapter or rail in words.

use crate::advice::{about_devices, hosts_of};
use fabtop_engine::{Context, Description, Evidence};
use fabtop_model::text::{count, percent};
use fabtop_model::{Nanos, PortId, time};

pub struct SlowAdapter {
    pub port: PortId,
    pub used: f64,
    pub peers_used: f64,
    pub since: Nanos,
}

pub struct SlowRail {
    pub name: String,
    pub adapters: Vec<PortId>,
    pub used: f64,
    pub others_used: f64,
    pub since: Option<Nanos>,
}

impl Evidence for SlowAdapter {
    fn describe(&self, context: &Context) -> Description {
        let summary = format!(
            "It sends at {} of its link's rate where its peers send at {}, \
             and nothing holds it up.",
            percent(self.used),
            percent(self.peers_used)
        );
        let advice = format!(
            "check {} itself: PCIe width (`fabtop ports`), GPU and CPU clocks, and NUMA placement.",
            context.topology.node_of(self.port).host()
        );

        let description = Description::new(context.topology.label(self.port), summary, advice);
        about_devices(description, context)
            .with("utilisation", self.used)
            .with("peers_utilisation", self.peers_used)
            .with("since", time::rfc3339(self.since))
    }
}

impl Evidence for SlowRail {
    fn describe(&self, context: &Context) -> Description {
        let summary = format!(
            "All {} of this rail send at {}, and other rails at {}. \
             If they form a ring, one of them sets the pace; counters cannot tell which.",
            count(self.adapters.len(), "adapter"),
            percent(self.used),
            percent(self.others_used)
        );

        let hosts = hosts_of(context.topology, &self.adapters);
        let fabric = self
            .adapters
            .first()
            .map(|&port| context.topology.fabric(port));
        let advice = match fabric.and_then(|fabric| fabric.bandwidth_test(&hosts)) {
            Some(line) => format!("find the slow adapter or link with `{line}`."),
            None => "test this rail's adapters in pairs.".to_owned(),
        };

        let mut description = Description::new(format!("rail {}", self.name), summary, advice);
        description.hosts = Some(hosts);

        description
            .with("rail", &self.name)
            .with("utilisation", self.used)
            .with("peers_utilisation", self.others_used)
            .with("since", self.since.map(time::rfc3339))
    }
}
