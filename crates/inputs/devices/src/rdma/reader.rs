//! Finding the RDMA adapters, and reading their counters.

use super::counters::{self, SysfsCounter};
use super::{attachment, attributes, pkeys, sub_device};
use crate::budget::{Budget, Permit};
use crate::counter_file::CounterFile;
use crate::filler::{Filler, OwnerEntry};
use crate::network::{self, Network, PortFolder, StatisticsId};
use crate::scan::Scan;
use crate::selection::Selection;
use fabtop_infiniband::OwnPort;
use fabtop_model::{
    Counter, CounterSet, LinkLayer, LocalDevice, PortId, PortState, Problem, Role, Subject,
    Topology,
};
use std::path::Path;
use std::sync::Arc;

/// The counters of all selected adapters and their ports.
#[derive(Default)]
pub struct Rdma {
    owners: Vec<RdmaOwner>,
}

/// A port or an adapter that has counters.
struct RdmaOwner {
    subject: Subject,
    set: Arc<CounterSet>,
    /// Where each of the device's own counters is read. They come first in the set.
    sources: Vec<Source>,
    /// The rest are those of the port's interface.
    interface: Option<StatisticsId>,
}

enum Source {
    File(CounterFile),
    Mad(Box<WideWait>),
}

/// The 64-bit PortXmitWait. sysfs lacks it, so it is read by a MAD to the port itself.
struct WideWait {
    port: OwnPort,
    /// The port's name in a problem.
    label: String,
    _permit: Permit,
}

impl WideWait {
    fn read(&mut self, problems: &mut Vec<Problem>) -> Option<u64> {
        match self.port.wait() {
            Ok(ticks) => Some(ticks),
            Err(failure) => {
                let message = format!("{failure}: stall unknown");
                problems.push(Problem::new(&self.label, message));
                None
            }
        }
    }
}

impl Rdma {
    /// Adds the selected adapters to the topology, and prepares to read them.
    pub fn scan(
        selection: &Selection,
        budget: &Budget,
        network: &mut Network,
        topology: &mut Topology,
        scan: &mut Scan,
    ) -> Rdma {
        let class = selection.path("/sys/class/infiniband");
        scan.watch.add(class.clone());
        let devices = scan.names(&class);
        let sub_devices = sub_device::among(&class, &devices);

        let mut scanner = Scanner {
            with_uverbs: attachment::devices_with_uverbs(selection, scan),
            selection,
            budget,
            network,
            topology,
            scan,
            owners: Vec::new(),
        };
        for device in &devices {
            // A sub-device repeats its adapter's traffic, so it is read only if it is named.
            let is_repeat = sub_devices.contains(&device) && !selection.devices.contains(device);

            if selection.wants_device(device) && !is_repeat {
                scanner.add_adapter(&class.join(device), device);
            }
        }

        Rdma {
            owners: scanner.owners,
        }
    }

    /// Everything that has counters, in the order in which it is read.
    pub fn owners(&self) -> impl Iterator<Item = OwnerEntry> {
        let owners = self.owners.iter();
        owners.map(|owner| (owner.subject.clone(), owner.set.clone()))
    }

    /// Reads every counter once.
    pub fn read(&mut self, network: &mut Network, filler: &mut Filler) {
        for owner in &mut self.owners {
            let of_interface = match owner.interface {
                Some(id) => network.read(id, filler.problems),
                None => &[],
            };

            let own = owner.sources.len();
            filler.fill_owner(|index, problems| match owner.sources.get_mut(index) {
                Some(Source::File(file)) => file.read(problems),
                Some(Source::Mad(wait)) => wait.read(problems),
                None => of_interface.get(index - own).copied(),
            });
        }
    }
}

/// A scan that is under way.
struct Scanner<'a> {
    selection: &'a Selection,
    budget: &'a Budget,
    network: &'a mut Network,
    topology: &'a mut Topology,
    scan: &'a mut Scan,
    /// The devices that have a uverbs device, if that is known.
    with_uverbs: Option<Vec<String>>,
    owners: Vec<RdmaOwner>,
}

impl Scanner<'_> {
    fn add_adapter(&mut self, folder: &Path, device: &str) {
        let local = LocalDevice {
            host: self.selection.host.clone(),
            device: device.into(),
        };
        let node = attributes::add_adapter(folder, local, self.topology, self.scan);

        let numbers = self.port_numbers(folder);
        self.topology[node].port_count = numbers.iter().copied().max().unwrap_or(0);
        for number in numbers {
            if self.selection.wants_port(number) {
                let port = self.topology.port(node, number);
                self.add_port(&folder.join(format!("ports/{number}")), device, port);
            }
        }

        let mut attachment =
            attachment::describe(folder, &self.topology[node], self.topology, self.scan);
        if let Some(devices) = &self.with_uverbs {
            attachment.has_uverbs = Some(devices.iter().any(|name| name == device));
        }
        self.topology[node].attachment = Some(attachment.into());

        // Some drivers also have counters that belong to no port.
        let counters = counters::list(folder, self.selection, self.scan);
        if !counters.is_empty() {
            let subject = Subject::Device {
                host: self.selection.host.clone(),
                name: device.into(),
            };
            self.add_owner(subject, counters, None);
        }
    }

    fn port_numbers(&mut self, adapter_folder: &Path) -> Vec<u8> {
        let ports_folder = adapter_folder.join("ports");
        let names = self.scan.names(&ports_folder);
        let numbers: Vec<u8> = names.iter().filter_map(|name| name.parse().ok()).collect();

        if numbers.is_empty() {
            self.scan
                .report(adapter_folder, "has no ports that can be read");
            self.scan.causes.add(ports_folder);
        }

        numbers
    }

    fn add_port(&mut self, folder: &Path, device: &str, port: PortId) {
        let gid_indices = attributes::describe_port(folder, port, self.topology, self.scan);
        let mut counters = counters::list(folder, self.selection, self.scan);

        let described = &mut self.topology[port];
        if described.link_layer == LinkLayer::Infiniband
            && described.state == Some(PortState::Active)
        {
            described.pkeys = pkeys::read(&folder.join("pkeys"), self.scan);
        }

        if described.link_layer == LinkLayer::Ethernet {
            let folder = PortFolder {
                device,
                path: folder,
                gid_indices: &gid_indices,
            };
            let interfaces = self.selection.path(network::CLASS);
            network::bind(&folder, &interfaces, described, self.scan);

            // Ethernet has no credits, so a wait for them stays 0 however long the port is paused.
            for found in &mut counters {
                if found.counter.role == Role::Stall {
                    found.counter.role = Role::Other;
                }
            }
        }

        if counters.is_empty() && self.selection.counters.is_empty() {
            self.scan.report(folder, "has no counters");
            for group in counters::GROUPS {
                self.scan.causes.add(folder.join(group));
            }
        }

        let wide_wait = self.open_wide_wait(device, port);
        self.add_owner(Subject::Port(port), counters, wide_wait);
    }

    fn open_wide_wait(&self, device: &str, port: PortId) -> Option<WideWait> {
        let port = &self.topology[port];
        let number = port.number;
        let lid = port.lid?;

        // A tree under another root does not describe the devices that a MAD would reach.
        let is_reachable = self.selection.root.is_none() && port.state == Some(PortState::Active);
        if !is_reachable || !self.selection.wants_counter("PortXmitWait") {
            return None;
        }

        let Some(permit) = self.budget.permit() else {
            tracing::info!(?device, number, "too many open files for the 64-bit wait");
            return None;
        };
        let Some(own_port) = OwnPort::open(device, number, lid) else {
            tracing::debug!(?device, number, "no MAD gives the 64-bit wait");
            return None;
        };

        Some(WideWait {
            port: own_port,
            label: format!("{device} port {number}"),
            _permit: permit,
        })
    }

    fn add_owner(
        &mut self,
        subject: Subject,
        listed: Vec<SysfsCounter>,
        mut wide_wait: Option<WideWait>,
    ) {
        let mut counters = Vec::with_capacity(listed.len());
        let mut sources = Vec::with_capacity(listed.len());

        for SysfsCounter { counter, path } in listed {
            let replacement = wide_wait.take_if(|_| counter.role == Role::Stall);

            if let Some(wait) = replacement {
                counters.push(Counter {
                    help: "PortCountersExtended".into(),
                    ..counter.wide()
                });
                sources.push(Source::Mad(Box::new(wait)));
            } else {
                counters.push(counter);
                sources.push(Source::File(CounterFile::new(path, self.budget)));
            }
        }

        let mut interface = None;
        if let Subject::Port(port) = subject
            && let Some(netdev) = &mut self.topology[port].netdev
        {
            interface = self
                .network
                .add_port(netdev, &mut counters, self.selection, self.scan);
        }

        self.owners.push(RdmaOwner {
            subject,
            set: self.shared_set(counters),
            sources,
            interface,
        });
    }

    /// The set of these counters, which like ports share.
    fn shared_set(&self, counters: Vec<Counter>) -> Arc<CounterSet> {
        let mut sets = self.owners.iter().map(|owner| &owner.set);

        match sets.find(|set| set.counters == counters) {
            Some(set) => set.clone(),
            None => CounterSet::new(counters),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    fn owners(tree: &Tree) -> Vec<RdmaOwner> {
        let mut topology = Topology::default();
        let mut scan = Scan::default();

        Rdma::scan(
            &tree.selection(),
            &Budget::new(0),
            &mut Network::default(),
            &mut topology,
            &mut scan,
        )
        .owners
    }

    #[test]
    fn like_ports_share_one_set_of_counters() {
        let tree = Tree::new();
        tree.adapter("mlx5_0").adapter("mlx5_1");

        let owners = owners(&tree);

        assert!(Arc::ptr_eq(&owners[0].set, &owners[1].set));
    }

    #[test]
    fn only_infiniband_stalls_for_want_of_credit() {
        let tree = Tree::new();
        for (device, layer) in [("mlx5_0", "InfiniBand"), ("mlx5_1", "Ethernet")] {
            tree.adapter(device).port_file(device, "link_layer", layer);
            tree.port_file(device, "counters/port_xmit_wait", "0");
        }

        let owners = owners(&tree);

        assert!(owners[0].set.stall.is_some());
        assert!(owners[1].set.stall.is_none());
    }

    #[test]
    fn counters_of_no_port_belong_to_the_device() {
        let tree = Tree::new();
        tree.adapter("efa_0");
        tree.write("sys/class/infiniband/efa_0/hw_counters/keep_alive", "3");

        let device = Subject::Device {
            host: "node".into(),
            name: "efa_0".into(),
        };
        assert_eq!(owners(&tree)[1].subject, device);
    }

    #[test]
    fn an_smi_sub_device_is_read_only_if_it_is_named() {
        let tree = Tree::new();
        for (device, mask) in [("mlx5_0", "0xa751ec48"), ("planes0", "0xa751e848")] {
            tree.adapter(device).port_file(device, "cap_mask", mask);
            tree.port_file(device, "gids/0", "fe80:0000:0000:0000:0200:aa00:0000:0002");
        }
        let devices_read = |selection: &Selection| {
            let mut topology = Topology::default();
            Rdma::scan(
                selection,
                &Budget::new(0),
                &mut Network::default(),
                &mut topology,
                &mut Scan::default(),
            );
            Vec::from_iter(topology.nodes().iter().map(|node| node.name()))
        };

        let mut selection = tree.selection();
        assert_eq!(devices_read(&selection), ["node mlx5_0"]);

        selection.devices.push("planes0".into());
        assert_eq!(devices_read(&selection), ["node planes0"]);
    }
}
