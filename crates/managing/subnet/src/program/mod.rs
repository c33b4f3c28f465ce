//! Sending the devices what differs from the plan.
//!
//! Each step can be repeated, and what fails is remembered as unknown. So a manager that was killed
//! at any moment, or lost any MAD, converges with its next sweep.

mod blocks;
mod changes;
mod forwarding;
mod lanes;
mod multicast;
mod partitions;
mod port_settings;
mod ports;

pub use changes::Changes;
pub use multicast::{FIRST_MLID, GroupMember, MulticastGroup};

use crate::model::{Attribute, PortAt, Subnet, attribute_of};
use fabtop_infiniband::client::{Client, Failure, Job};
use fabtop_model::{NodeId, Problem};
use fabtop_opensm::{Options, Partitions};
use std::collections::BTreeMap;

/// What the subnet is to be set to, beside its LIDs and routes.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// The options of `opensm.conf`.
    pub options: &'a Options,
    /// The partitions.
    pub partitions: &'a Partitions,
    /// Whether hosts must register again, since this administrator knows nothing of them.
    pub is_new_master: bool,
    /// Whether no sweep will follow, so that switches need not remember their changes for one.
    pub is_last_sweep: bool,
    /// Whether changes are only counted.
    pub is_dry_run: bool,
}

/// A Get, or with data a Set.
struct Smp {
    port: PortAt,
    attribute: u16,
    modifier: u32,
    data: Option<Attribute>,
}

/// The sending of one plan.
pub struct Programmer<'a> {
    client: &'a mut Client,
    settings: Settings<'a>,
    changes: Changes,
    /// Whether links that are not active yet have been made ready for it.
    has_configured: bool,
    /// The first failure at each port.
    problems: BTreeMap<PortAt, Problem>,
}

impl<'a> Programmer<'a> {
    /// A programmer that has sent nothing yet.
    pub fn new(client: &'a mut Client, settings: Settings<'a>) -> Programmer<'a> {
        Programmer {
            client,
            settings,
            changes: Changes::default(),
            has_configured: false,
            problems: BTreeMap::new(),
        }
    }

    /// Sends all but the multicast tables, and leaves the links of hosts as they are.
    pub fn configure(&mut self, subnet: &mut Subnet) {
        // A port filters by partition only once its table is there, and has lanes before they are used.
        self.write_partitions(subnet);
        self.configure_ports(subnet);
        self.write_lanes(subnet);
        self.write_routes(subnet);
        self.has_configured = true;
    }

    /// Writes the forwarding tables in an order in which new links cost running traffic nothing.
    fn write_routes(&mut self, subnet: &mut Subnet) {
        let (running, idle): (Vec<NodeId>, Vec<NodeId>) = subnet
            .switches()
            .partition(|&switch| subnet[switch].carries_traffic());

        self.write_forwarding_tables(subnet, &idle);
        if running.is_empty() {
            return;
        }

        // Routes move onto a link only once it is active, and its ends know the way on.
        let is_new_trunk =
            |&port: &PortAt| !subnet[port].is_active() && subnet.joins_switches(port);
        let new_trunks: Vec<PortAt> = subnet.ports().filter(is_new_trunk).collect();
        let (ends, others): (Vec<NodeId>, Vec<NodeId>) = running
            .iter()
            .partition(|&&switch| subnet.ports_of(switch).any(|port| is_new_trunk(&port)));

        if !self.settings.is_dry_run {
            self.activate_ports(subnet, new_trunks);
        }
        self.write_forwarding_tables(subnet, &ends);
        self.write_forwarding_tables(subnet, &others);
    }

    /// What was changed, and what could not be.
    pub fn finish(self) -> (Changes, Vec<Problem>) {
        (self.changes, self.problems.into_values().collect())
    }

    /// Sends the SMPs, and returns their replies in the same order.
    ///
    /// In a dry run each Set is taken to have been accepted as it is.
    fn exchange(&mut self, subnet: &Subnet, smps: &[Smp]) -> Vec<Result<Attribute, Failure>> {
        let is_dry_run = self.settings.is_dry_run;

        let unsent = |smp: &Smp| smp.data.filter(|_| is_dry_run).ok_or(Failure::Interrupted);
        let mut replies: Vec<_> = smps.iter().map(unsent).collect();

        let jobs = smps.iter().enumerate().filter_map(|(index, smp)| {
            let request = subnet.request(smp.port, smp.attribute, smp.modifier);
            let request = match &smp.data {
                Some(_) if is_dry_run => return None,
                Some(data) => request.setting(data),
                None => request,
            };

            Some(Job::new(smp.port.node, request, index))
        });

        self.client.run(jobs, |index, reply| {
            replies[index] = reply.map(attribute_of)
        });
        replies
    }

    fn note(&mut self, subnet: &Subnet, port: PortAt, message: impl FnOnce() -> String) {
        let problem = || Problem::new(subnet.port_name(port), message());
        self.problems.entry(port).or_insert_with(problem);
    }

    fn note_failure(&mut self, subnet: &Subnet, port: PortAt, failure: Failure, what: &str) {
        self.note(subnet, port, || format!("{failure}, so {what} is not set"));
    }
}
