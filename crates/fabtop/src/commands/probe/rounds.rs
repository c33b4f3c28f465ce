//! The steps through which rank 0 takes the ranks.

use super::orders::{Answer, Order, Task};
use super::roster::Roster;
use anyhow::{Result, bail};
use fabtop_model::{
    AbsentRank, Nanos, Pair, PairFailure, PortId, PortRef, Problem, Topology, time,
};
use fabtop_probe::meeting::Leader;
use fabtop_tomography::Match;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A probe that is under way.
pub struct Rounds<'a> {
    leader: &'a mut Leader,
    pub roster: Roster,
    /// All that has been measured.
    pub pairs: Vec<Pair>,
    /// What the ranks could not read or store.
    pub problems: Vec<Problem>,
    /// The round that is running or ran last, or `None` before the first.
    round: Option<u32>,
}

impl<'a> Rounds<'a> {
    pub fn new(leader: &'a mut Leader, roster: Roster) -> Rounds<'a> {
        Rounds {
            leader,
            roster,
            pairs: Vec::new(),
            problems: Vec::new(),
            round: None,
        }
    }

    pub fn is_called_off(&self) -> bool {
        self.leader.is_called_off()
    }

    /// Has the ranks open their ports. It fails if no port at all can send.
    pub fn open(&mut self) -> Result<()> {
        let ports: Vec<PortId> = self.roster.drivers.keys().copied().collect();
        let samplers = self.roster.samplers();

        let mut shares = self.shares(&ports);
        for &rank in &samplers {
            shares.entry(rank).or_default();
        }

        let mut orders = BTreeMap::new();
        for (rank, ports) in shares {
            let samples = samplers.contains(&rank);
            orders.insert(rank, Order::Open { ports, samples });
        }
        let answers = self.ask(&orders, Duration::ZERO)?;
        self.note_refusals(&ports, &answers);

        if self.roster.drivers.is_empty() && !self.is_called_off() {
            let mut reasons = self.roster.absent.iter().flat_map(|rank| &rank.reason);
            match reasons.next() {
                Some(reason) => bail!("{reason}"),
                None => bail!("no rank with an RDMA port came in time; raise --timeout"),
            }
        }
        Ok(())
    }

    /// Measures the matches at once. That takes at most `limit`, after a start within `lead`.
    pub fn run(&mut self, matches: &[Match], limit: Duration, lead: Duration) -> Result<()> {
        let round = self.round.map_or(0, |last| last + 1);
        self.round = Some(round);

        let addresses = self.prepare(matches)?;
        if self.is_called_off() {
            return Ok(());
        }

        let start = time::now() + lead.as_nanos() as Nanos;
        let mut orders = BTreeMap::new();
        for (rank, tasks) in self.tasks(matches, &addresses) {
            let order = Order::Measure {
                round,
                start,
                tasks,
            };
            orders.insert(rank, order);
        }

        let answers = self.ask(&orders, limit + lead)?;
        let prepared: Vec<PortId> = addresses.into_keys().collect();
        self.note_refusals(&prepared, &answers);

        self.keep(answers.into_values().flat_map(|answer| answer.pairs));
        Ok(())
    }

    /// Has the ranks free everything, and returns the inventories of those that read counters.
    pub fn finish(&mut self) -> Result<Vec<Topology>> {
        let mut orders = BTreeMap::new();
        for &rank in self.roster.hosts.keys() {
            orders.insert(rank, Order::Finish);
        }

        let answers = self.ask(&orders, Duration::ZERO)?.into_values();
        Ok(answers.map(|answer| answer.inventory).collect())
    }

    fn ask(
        &mut self,
        orders: &BTreeMap<u32, Order>,
        work: Duration,
    ) -> Result<BTreeMap<u32, Answer>> {
        let mut answers: BTreeMap<u32, Answer> = self.leader.ask(orders, work)?;
        for answer in answers.values_mut() {
            self.problems.append(&mut answer.problems);
        }

        // After an interruption the launcher kills ranks, which is no fault of their hosts.
        if !self.is_called_off() {
            let silent = orders.keys().filter(|rank| !answers.contains_key(rank));
            self.roster.lose(&silent.copied().collect(), self.round);
        }
        Ok(answers)
    }

    /// The ports by their ranks, as each rank numbers them.
    fn shares(&self, ports: &[PortId]) -> BTreeMap<u32, Vec<usize>> {
        let mut shares: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        for port in ports {
            let driver = &self.roster.drivers[port];
            shares.entry(driver.rank).or_default().push(driver.index);
        }

        shares
    }

    /// A rank whose port refuses has not taken its part, so it is listed, once, with the reason.
    fn note_refusals(&mut self, ports: &[PortId], answers: &BTreeMap<u32, Answer>) {
        let roster = &mut self.roster;
        let mut listed: BTreeSet<u32> = roster.absent.iter().map(|absent| absent.rank).collect();

        for &port in ports {
            let Some(driver) = roster.drivers.get(&port) else {
                continue;
            };
            let rank = driver.rank;
            let answer = answers.get(&rank);
            let Some(reason) = answer.and_then(|answer| answer.refusals.get(&driver.index)) else {
                continue;
            };

            roster.give_up(port, reason.clone());
            if listed.insert(rank) {
                roster.absent.push(AbsentRank {
                    rank,
                    host: roster.hosts.get(&rank).cloned(),
                    left_in_round: self.round,
                    reason: Some(reason.clone()),
                });
            }
        }
    }

    /// The address of a new endpoint on each port of the matches.
    fn prepare(&mut self, matches: &[Match]) -> Result<BTreeMap<PortId, Value>> {
        let mut ports = Vec::new();
        for ends in matches.iter().map(|ends| [ends.first, ends.second]) {
            if ends.iter().all(|end| self.roster.drivers.contains_key(end)) {
                ports.extend(ends);
            }
        }

        let mut orders = BTreeMap::new();
        for (rank, ports) in self.shares(&ports) {
            orders.insert(rank, Order::Prepare { ports });
        }
        let mut answers = self.ask(&orders, Duration::ZERO)?;
        self.note_refusals(&ports, &answers);

        let mut addresses = BTreeMap::new();
        for port in ports {
            if let Some(driver) = self.roster.drivers.get(&port)
                && let Some(answer) = answers.get_mut(&driver.rank)
                && let Some(address) = answer.addresses.remove(&driver.index)
            {
                addresses.insert(port, address);
            }
        }
        Ok(addresses)
    }

    fn tasks(
        &self,
        matches: &[Match],
        addresses: &BTreeMap<PortId, Value>,
    ) -> BTreeMap<u32, Vec<Task>> {
        let topology = &self.roster.topology;
        let mut tasks: BTreeMap<u32, Vec<Task>> = BTreeMap::new();

        for &Match { first, second } in matches {
            if !addresses.contains_key(&first) || !addresses.contains_key(&second) {
                continue;
            }

            for (own, peer) in [(first, second), (second, first)] {
                let driver = &self.roster.drivers[&own];
                tasks.entry(driver.rank).or_default().push(Task {
                    port: driver.index,
                    own: topology.reference(own),
                    peer: topology.reference(peer),
                    peer_address: addresses[&peer].clone(),
                    is_first: own == first,
                });
            }
        }

        tasks
    }

    /// A partner that died or was interrupted looks like a dead path, and says nothing of one.
    fn keep(&mut self, pairs: impl Iterator<Item = Pair>) {
        let is_called_off = self.is_called_off();
        let roster = &self.roster;
        let is_driven = |port: &PortRef| {
            let port = roster.topology.find_port(port);
            port.is_some_and(|port| roster.drivers.contains_key(&port))
        };

        for pair in pairs {
            let is_whole = !is_called_off && is_driven(&pair.from) && is_driven(&pair.to);
            if is_whole || pair.failure != Some(PairFailure::Unreachable) {
                self.pairs.push(pair);
            }
        }
    }
}
