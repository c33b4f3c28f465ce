//! A manager's passes over a fake subnet, for what ibsim cannot do.

mod fabric;
mod tests;

pub use fabric::Fabric;

use crate::lids::{self, LidStore};
use crate::routes::{self, Drained, Policy, Present};
use crate::sweep::{self, Access, SweepError, Swept};
use crate::{Changes, PortAt, Programmer, Settings, Subnet};
use fabric::Wire;
use fabtop_infiniband::client::{self, Client};
use fabtop_model::Problem;
use fabtop_opensm::{Options, Partitions};
use fabtop_routing::engine::Engine;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

/// A manager on the first node of a fake subnet.
pub struct Bench {
    fabric: Arc<Mutex<Fabric>>,
    client: Client,
    pub subnet: Subnet,
    pub store: LidStore,
    pub options: Options,
    /// The keys that it tries after the configured one.
    pub earlier_m_keys: Vec<u64>,
    pub drained: BTreeSet<Drained>,
}

impl Bench {
    /// A manager that has swept the subnet, and set nothing.
    pub fn new(fabric: Fabric) -> Bench {
        let fabric = Arc::new(Mutex::new(fabric));

        // The fake reports each loss itself, so no time limit ever decides a test.
        let settings = client::Settings {
            timeout: Duration::from_secs(3600),
            ..client::Settings::default()
        };

        let mut bench = Bench {
            client: Client::new(Box::new(Wire::to(fabric.clone())), settings),
            fabric,
            subnet: Subnet::default(),
            store: LidStore::default(),
            options: Options::default(),
            earlier_m_keys: Vec::new(),
            drained: BTreeSet::new(),
        };

        bench.sweep().unwrap();
        bench
    }

    pub fn fabric(&self) -> MutexGuard<'_, Fabric> {
        self.fabric.lock().unwrap()
    }

    /// The first end port of the node with this description.
    pub fn port(&self, name: &str) -> PortAt {
        let is_named = |port: &PortAt| {
            self.subnet[port.node]
                .name()
                .starts_with(&format!("{name} ("))
        };
        self.subnet.end_ports().find(is_named).unwrap()
    }

    pub fn sweep(&mut self) -> Result<Swept, SweepError> {
        let m_keys = [&[self.options.m_key.0], &self.earlier_m_keys[..]].concat();
        let access = Access {
            m_keys: &m_keys,
            is_master: true,
        };

        sweep::heavy(&mut self.subnet, &mut self.client, access)
    }

    /// Sweeps, addresses, routes and programs the subnet once.
    pub fn pass(&mut self) -> Result<(Changes, Vec<Problem>), SweepError> {
        let swept = self.sweep()?;

        let partitions = Partitions::default();
        let settings = Settings {
            options: &self.options,
            partitions: &partitions,
            is_new_master: false,
            is_last_sweep: false,
            is_dry_run: false,
        };
        let policy = Policy {
            engines: vec![Engine::FatTree],
            falls_back: true,
            roots: Vec::new(),
            force: false,
        };

        let subnet = &mut self.subnet;
        let mut programmer = Programmer::new(&mut self.client, settings);
        programmer.read_forwarding_tables(subnet);

        lids::assign(subnet, &mut self.store, self.options.lmc, false).unwrap();
        routes::plan(subnet, &policy, &self.options, &self.drained, Present::Kept).unwrap();
        programmer.configure(subnet);
        programmer.activate(subnet);

        let (changes, problems) = programmer.finish();
        Ok((changes, [swept.problems, problems].concat()))
    }

    /// Makes one pass, which must leave the subnet up.
    #[track_caller]
    pub fn bring_up(&mut self) -> Changes {
        let (changes, problems) = self.pass().unwrap();

        assert!(problems.is_empty(), "{problems:?}");
        self.fabric().assert_up();
        changes
    }

    /// Makes passes until one has no problem, which must leave the subnet up.
    #[track_caller]
    pub fn converge(&mut self) {
        let is_clean = |_| self.pass().is_ok_and(|(_, problems)| problems.is_empty());

        assert!((0..50).any(is_clean), "the subnet does not converge");
        self.fabric().assert_up();
    }
}
