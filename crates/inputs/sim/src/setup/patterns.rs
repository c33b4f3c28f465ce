//! Turning a pattern of traffic into one flow for each sender.

use super::draft::Draft;
use super::error::SetupError;
use crate::scenario::{Bystanders, Pattern, Traffic};
use crate::traffic::{Flow, Goal};
use std::collections::BTreeMap;

/// A bystander offers between this share of its link and all of it.
const MIN_BYSTANDER_RATE: f64 = 0.92;

impl Draft {
    /// Adds the flows of one `[[traffic]]` table.
    pub fn add_traffic(&mut self, traffic: &Traffic) -> Result<(), SetupError> {
        let mut hosts = match &traffic.hosts {
            Some(list) => self.find_hosts(list)?,
            None => (0..self.host_count()).collect(),
        };

        if traffic.ranks {
            self.jobs += 1;
        }

        match traffic.pattern {
            Pattern::Uniform => self.add_flows(traffic, &hosts, Goal::Any(hosts[..].into())),
            Pattern::AllToAll => self.add_flows(traffic, &hosts, Goal::InTurn(hosts[..].into())),
            Pattern::Shift => self.add_shift(traffic, &hosts, traffic.count),
            Pattern::Permutation => {
                self.rng.shuffle(&mut hosts);
                self.add_shift(traffic, &hosts, 1);
            }
            Pattern::Ring | Pattern::AllReduce => {
                for rail in self.split_by_rail(&hosts) {
                    self.add_shift(traffic, &rail, 1);
                }
            }
            Pattern::Incast => {
                let receiver = self.named_or_random_host(traffic.to.as_deref())?;
                self.rng.shuffle(&mut hosts);
                hosts.retain(|&host| host != receiver);
                hosts.truncate(traffic.count);
                self.add_flows(traffic, &hosts, Goal::One(receiver));
                self.plant_incast(&hosts, receiver, traffic.duty);
            }
        }

        Ok(())
    }

    /// Lets the hosts that take no part in any incast or fault so far stream to each other.
    pub fn add_bystanders(&mut self, bystanders: Bystanders) {
        let mut hosts: Vec<u32> = (0..self.host_count()).collect();
        hosts.retain(|host| !self.involved.contains(host));
        if hosts.len() < 2 {
            return;
        }

        if bystanders == Bystanders::Permutation {
            self.rng.shuffle(&mut hosts);
        }

        for (index, &sender) in hosts.iter().enumerate() {
            let receiver = hosts[(index + 1) % hosts.len()];
            let share = MIN_BYSTANDER_RATE + (1.0 - MIN_BYSTANDER_RATE) * self.rng.f64();

            let flow = Flow::new(sender, Goal::One(receiver), share * self.link_share);
            self.flows.push(flow);
        }
    }

    /// Lets each host stream to the one that is `distance` places after it, in a circle.
    fn add_shift(&mut self, traffic: &Traffic, hosts: &[u32], distance: usize) {
        let mut receivers = hosts.to_vec();
        receivers.rotate_left(distance % hosts.len());

        for (&sender, receiver) in hosts.iter().zip(receivers) {
            self.add_flows(traffic, &[sender], Goal::One(receiver));
        }
    }

    fn add_flows(&mut self, traffic: &Traffic, senders: &[u32], goal: Goal) {
        for &sender in senders {
            self.flows.push(Flow {
                from: sender,
                to: goal.clone(),
                rate: traffic.rate,
                duty: traffic.duty,
                level: traffic.level,
                lock_step: traffic.pattern == Pattern::AllReduce,
                job: traffic.ranks.then_some(self.jobs),
                during: traffic.start..traffic.end,
            });
        }
    }

    fn split_by_rail(&self, hosts: &[u32]) -> Vec<Vec<u32>> {
        let mut hosts_by_rail: BTreeMap<Option<&str>, Vec<u32>> = BTreeMap::new();

        for &host in hosts {
            let rail = self.adapter_of(host).host_and_rail().map(|(_, rail)| rail);
            hosts_by_rail.entry(rail).or_default().push(host);
        }

        hosts_by_rail.into_values().collect()
    }
}
