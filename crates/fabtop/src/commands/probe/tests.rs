//! Whole launches without RDMA. Each rank is a thread, whose traffic is made up.

use super::follow::follow;
use super::orders::{Answer, Greeting, Offer, Order, Task};
use super::roster::Roster;
use super::rounds::Rounds;
use super::{Args, lead};
use clap::Parser;
use fabtop_model::{
    Guid, LocalDevice, NodeKind, Operation, Pair, PairFailure, PortRef, Probe, Topology,
};
use fabtop_probe::meeting::{Leader, Member, Terms};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

#[derive(Parser)]
pub(super) struct Line {
    #[command(flatten)]
    pub args: Args,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Works,
    NeverComes,
    HasNoDevice,
    CannotLockMemory,
    /// It takes this many orders, and answers no more.
    DiesAfter(usize),
    IsInterruptedInRound(u32),
}

struct Launch {
    ranks: u32,
    ranks_on_each_host: u32,
    devices: u32,
    /// What becomes of rank 1.
    fate: Fate,
}

impl Launch {
    fn of(ranks: u32, fate: Fate) -> Launch {
        Launch {
            ranks,
            ranks_on_each_host: 1,
            devices: 1,
            fate,
        }
    }

    fn greeting(&self, rank: u32) -> Greeting {
        let host = rank / self.ranks_on_each_host;
        let mut greeting = Greeting {
            host: format!("n{host}"),
            ..Greeting::default()
        };
        if rank == 1 && self.fate == Fate::HasNoDevice {
            greeting.refusal = Some("no device".into());
            return greeting;
        }

        for index in 0..self.devices {
            let device = format!("mlx5_{index}");
            let guid = Guid(u64::from(1 + host * 100 + index));

            let node = greeting.inventory.node(guid, NodeKind::Adapter);
            greeting.inventory.port(node, 1);
            greeting.inventory[node].local = Some(LocalDevice {
                host: greeting.host.clone(),
                device: device.clone(),
            });
            greeting.offers.push(Offer {
                device,
                number: 1,
                network: None,
            });
        }
        greeting
    }

    fn take_part(&self, terms: &Terms, rank: u32) {
        let fate = if rank == 1 { self.fate } else { Fate::Works };
        if fate == Fate::NeverComes {
            return;
        }

        let terms = Terms {
            interrupted: Arc::default(),
            ..terms.clone()
        };
        let mut member = Member::join(&terms, rank, &self.greeting(rank)).unwrap();

        if let Fate::DiesAfter(orders) = fate {
            for _ in 0..orders {
                let order = member.next_order().unwrap().unwrap();
                member.answer(&self.answer(order, fate)).unwrap();
            }
            return;
        }

        let followed = follow(member, terms.poll_interval(), |order, stop| {
            if let Order::Measure { round, .. } = order
                && fate == Fate::IsInterruptedInRound(round)
            {
                terms.interrupted.store(true, Ordering::Relaxed);
                while !stop.load(Ordering::Relaxed) {
                    thread::yield_now();
                }
                return Answer::default();
            }
            self.answer(order, fate)
        });
        followed.unwrap();
    }

    fn answer(&self, order: Order, fate: Fate) -> Answer {
        let mut answer = Answer::default();

        match order {
            Order::Open { ports, .. } if fate == Fate::CannotLockMemory => {
                answer.refusals = ports.iter().map(|&port| (port, "memlock".into())).collect();
            }
            Order::Prepare { ports } => {
                answer.addresses = ports.iter().map(|&port| (port, json!(port))).collect();
            }
            Order::Measure { round, tasks, .. } => {
                answer.pairs = tasks.iter().map(|task| self.pair(round, task)).collect();
            }
            Order::Open { .. } | Order::Finish => {}
        }
        answer
    }

    /// The partner of a rank that dies or is interrupted sees a dead path.
    fn pair(&self, round: u32, task: &Task) -> Pair {
        let is_silent = match self.fate {
            Fate::DiesAfter(_) => true,
            Fate::IsInterruptedInRound(last) => round >= last,
            _ => false,
        };
        let has_failed = is_silent && task.peer.node == Guid(101).into();

        Pair {
            from: task.own.clone(),
            to: task.peer.clone(),
            round,
            half: u8::from(!task.is_first),
            time: 0,
            operation: Operation::Write,
            both_ways: false,
            size: 65_536,
            bandwidth: (!has_failed).then_some(1e9),
            latency: None,
            failure: has_failed.then_some(PairFailure::Unreachable),
        }
    }

    fn run(&self, flags: &str) -> Probe {
        let args = Line::parse_from(format!("probe {flags}").split_whitespace()).args;
        let shared = tempfile::tempdir().unwrap();

        // Only a rank that is missing makes anyone wait for the timeout.
        let is_missing = matches!(self.fate, Fate::NeverComes | Fate::DiesAfter(_));
        let terms = Terms {
            folder: shared.path().into(),
            ranks: self.ranks,
            job: None,
            timeout: Duration::from_secs(if is_missing { 5 } else { 120 }),
            interrupted: Arc::default(),
        };

        thread::scope(|scope| {
            let mut leader = Leader::open(&terms).unwrap();
            for rank in 0..self.ranks {
                let terms = &terms;
                scope.spawn(move || self.take_part(terms, rank));
            }

            let host_count = self.ranks / self.ranks_on_each_host;
            let hosts: Vec<String> = (0..host_count).map(|host| format!("n{host}")).collect();
            let roster = Roster::new(&Topology::default(), leader.arrivals(), self.ranks, &hosts);

            let mut rounds = Rounds::new(&mut leader, roster);
            rounds.open().unwrap();
            lead::measure(&args, &terms, &mut rounds).unwrap();
            rounds.finish().unwrap();

            Probe {
                pairs: rounds.pairs,
                activity: Vec::new(),
                absent: rounds.roster.absent,
            }
        })
    }
}

fn senders(probe: &Probe) -> BTreeSet<&PortRef> {
    probe.pairs.iter().map(|pair| &pair.from).collect()
}

fn has_failures(probe: &Probe) -> bool {
    probe.pairs.iter().any(|pair| pair.failure.is_some())
}

#[test]
fn every_port_of_many_hosts_is_measured() {
    let launch = Launch {
        devices: 2,
        ..Launch::of(64, Fate::Works)
    };

    let probe = launch.run("");

    assert_eq!(senders(&probe).len(), 128);
    assert_eq!(probe.absent, []);
}

#[test]
fn all_pairs_has_each_direction_once() {
    let probe = Launch::of(5, Fate::Works).run("--all-pairs");

    let directions = probe.pairs.iter().map(|pair| (&pair.from, &pair.to));
    assert_eq!(directions.collect::<BTreeSet<_>>().len(), 20);
    assert_eq!(probe.pairs.len(), 20);
}

#[test]
fn a_hosts_ranks_share_its_ports_and_a_spare_rank_is_no_fault() {
    let launch = Launch {
        ranks_on_each_host: 3,
        devices: 2,
        ..Launch::of(6, Fate::Works)
    };
    let greetings: BTreeMap<_, _> = (0..6).map(|rank| (rank, launch.greeting(rank))).collect();

    let roster = Roster::new(&Topology::default(), greetings, 6, &[]);
    let drivers: Vec<u32> = roster.drivers.values().map(|driver| driver.rank).collect();
    assert_eq!(drivers, [0, 1, 3, 4]);
    assert_eq!(roster.samplers(), [3].into());

    let probe = launch.run("");
    assert_eq!(senders(&probe).len(), 4);
    assert_eq!(probe.absent, []);
}

#[test]
fn a_rank_that_never_comes_is_named_with_its_host() {
    let probe = Launch::of(5, Fate::NeverComes).run("");

    assert_eq!(senders(&probe).len(), 4);
    assert_eq!(probe.absent.len(), 1);
    assert_eq!(probe.absent[0].host.as_deref(), Some("n1"));
    assert_eq!(probe.absent[0].left_in_round, None);
}

#[test]
fn a_rank_that_cannot_send_says_why_and_the_rest_go_on() {
    for (fate, reason) in [
        (Fate::HasNoDevice, "no device"),
        (Fate::CannotLockMemory, "memlock"),
    ] {
        let probe = Launch::of(3, fate).run("");

        assert_eq!(senders(&probe).len(), 2);
        assert_eq!(probe.absent.len(), 1);
        assert_eq!(probe.absent[0].reason.as_deref(), Some(reason));
    }
}

#[test]
fn a_rank_that_dies_in_a_round_is_not_taken_for_a_dead_path() {
    let probe = Launch::of(4, Fate::DiesAfter(2)).run("--all-pairs --duration 1ms");

    assert_eq!(probe.absent.len(), 1);
    assert_eq!(probe.absent[0].left_in_round, Some(0));
    assert_eq!(senders(&probe).len(), 3);
    assert!(!has_failures(&probe));
}

#[test]
fn one_ranks_interruption_ends_the_rounds_and_keeps_what_was_measured() {
    let probe = Launch::of(8, Fate::IsInterruptedInRound(1)).run("--all-pairs");

    let first_round = probe.pairs.iter().filter(|pair| pair.round == 0);
    assert_eq!(first_round.count(), 8);
    assert!(probe.pairs.iter().all(|pair| pair.round <= 1));
    assert!(!has_failures(&probe));
    assert_eq!(probe.absent, []);
}
