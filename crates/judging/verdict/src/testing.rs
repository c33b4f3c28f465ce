//! Runs and findings for the tests.

use crate::Usage;
use fabtop_job::Job;
use fabtop_model::catalogue::{self, mpi};
use fabtop_model::time::SECOND;
use fabtop_model::{
    CounterSet, Frame, Guid, Layout, NodeKind, Process, Rate, Span, Subject, Topology, Window,
    hostlist,
};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

const RAILS: [&str; 2] = ["mlx5_0", "mlx5_1"];
const TICK: f64 = 1e-9;

/// What a link does in every second. Traffic is a share of its rate.
#[derive(Clone, Copy)]
pub struct Link {
    pub rate: &'static str,
    pub sent: f64,
    pub received: f64,
    pub stall: f64,
    pub errors: u64,
}

/// Hosts with two rails and one rank each, which do the same in every second.
pub struct Run {
    hosts: Vec<String>,
    /// The links of the first host, then of the second, and so on.
    pub links: Vec<Link>,
    /// Each rank's share of the time in MPI. It may be empty.
    pub in_mpi: Vec<f64>,
}

impl Run {
    pub fn of(hosts: &str) -> Run {
        let hosts = hostlist::expand(hosts).unwrap();
        let link = Link {
            rate: "4xHDR",
            sent: 0.4,
            received: 0.4,
            stall: 0.0,
            errors: 0,
        };

        Run {
            links: vec![link; hosts.len() * RAILS.len()],
            in_mpi: Vec::new(),
            hosts,
        }
    }

    pub fn topology(&self) -> Topology {
        let mut topology = Topology::default();

        for (index, link) in self.links.iter().enumerate() {
            let node = topology.node(Guid(index as u64 + 1), NodeKind::Adapter);
            let host = &self.hosts[index / 2];
            let rail = RAILS[index % 2];
            topology[node].description = format!("{host} {rail}");

            let port = topology.port(node, 1);
            topology[port].rate = Rate::parse(link.rate);
        }
        topology
    }

    /// The totals of the chosen hosts over so many seconds.
    pub fn usage(&self, chosen: &str, length: i64) -> Usage {
        let mut usage = Usage::new(Some(hosts(chosen)), Some(TICK));
        self.add_to(&mut usage, 1..=length);
        usage
    }

    /// Adds the windows that end at these seconds.
    pub fn add_to(&self, usage: &mut Usage, seconds: RangeInclusive<i64>) {
        let mut rises = self.rises();

        for second in seconds {
            rises.time = second * SECOND;
            usage.push(&Window::from_differences(rises.clone(), 1.0));
        }
    }

    fn rises(&self) -> Frame {
        let topology = self.topology();
        let names = [
            "PortXmitData",
            "PortRcvData",
            "PortXmitWait",
            "PortRcvErrors",
        ];
        let of_port = CounterSet::new(names.map(catalogue::counter).into());
        let of_rank = CounterSet::new(mpi::counters("allreduce"));

        let mut subjects = Vec::new();
        let mut values = Vec::new();

        for (port, link) in topology.port_ids().zip(&self.links) {
            let words = topology[port].capacity().unwrap() / 4.0;
            let counts = [link.sent * words, link.received * words, link.stall / TICK];

            subjects.push((Subject::Port(port), of_port.clone()));
            values.extend(counts.map(|count| count.round() as u64));
            values.push(link.errors);
        }

        for (rank, share) in self.in_mpi.iter().enumerate() {
            let process = Process {
                host: self.hosts[rank].clone(),
                rank: Some(rank as u32),
                ..Process::default()
            };

            subjects.push((Subject::Process(process.into()), of_rank.clone()));
            values.extend([1, 8, (share * 1e9) as u64]);
        }

        let mut frame = Frame::empty(Layout::new(topology.into(), subjects), 0);
        frame.values = values;
        frame.present.fill(true);
        frame
    }
}

pub fn hosts(list: &str) -> BTreeSet<String> {
    hostlist::expand(list).unwrap().into_iter().collect()
}

pub fn seconds(start: i64, end: i64) -> Span {
    Span {
        start: start * SECOND,
        end: end * SECOND,
    }
}

/// A job that runs for the first 100 seconds.
pub fn job(id: &str, on: &str) -> Job {
    Job {
        id: id.into(),
        name: "solve".into(),
        user: "ann".into(),
        hosts: hosts(on),
        end: Some(100 * SECOND),
        numbers: [id.into()].into(),
        ..Job::default()
    }
}
