//! Jobs whose counters are made up, on four hosts of a small fabric.

mod causes;
mod healthy;
mod stragglers;

use super::CHECK;
use crate::watching::{layout, port, small_fabric};
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::catalogue::mpi;
use fabtop_model::time::SECOND;
use fabtop_model::{CounterSet, Finding, Frame, Layout, Nanos, Process, Report, Subject, Topology};
use std::collections::BTreeMap;
use std::sync::Arc;

const PORT_COUNTERS: [&str; 3] = ["PortXmitDataExt", "PortXmitWaitExt", "PortRcvErrors"];

/// Four ranks, of which the others wait for rank 2.
const SLOW: [f64; 4] = [0.5, 0.52, 0.02, 0.48];
const EVEN: [f64; 4] = [0.03, 0.02, 0.04, 0.02];

/// A process with the number, the bytes and the nanoseconds of each call that it has made.
struct Running {
    process: Process,
    calls: BTreeMap<&'static str, [u64; 3]>,
}

struct Cluster {
    engine: Engine,
    ports: Frame,
    ranks: Vec<Running>,
    layout: Arc<Layout>,
    now: Nanos,
    next_pid: u32,
    /// How long before each frame the last process is read.
    phase: Nanos,
}

impl Cluster {
    /// It has been read once, and runs nothing yet.
    fn on(topology: Topology, outlook: Outlook) -> Cluster {
        let options = Options {
            tick: Some(1e-9),
            ..Options::default()
        };

        let mut cluster = Cluster {
            engine: Engine::new(&[CHECK], options, outlook),
            ports: Frame::empty(layout(topology, &PORT_COUNTERS), 0),
            ranks: Vec::new(),
            layout: Arc::default(),
            now: 1_800_000_000 * SECOND,
            next_pid: 1,
            phase: 0,
        };
        cluster.read_after(0.0);
        cluster
    }

    /// The small fabric, on which job 7 has just started with one rank on each host.
    fn with_job(ranks: u32) -> Cluster {
        let mut cluster = Cluster::on(small_fabric(), Outlook::WholeSpan);
        cluster.launch("7", ranks, 1);
        cluster
    }

    fn launch(&mut self, job: &str, ranks: u32, per_host: u32) {
        for rank in 0..ranks {
            let process = Process {
                host: format!("node{:03}.example", rank / per_host + 1),
                pid: self.next_pid,
                job: Some(job.into()),
                rank: Some(rank),
                ..Process::default()
            };

            self.next_pid += 1;
            let calls = BTreeMap::new();
            self.ranks.push(Running { process, calls });
        }
    }

    /// Has the process with this index return from a call so many times.
    fn call(&mut self, index: usize, name: &'static str, times: u64, seconds: f64, bytes: u64) {
        let totals = self.ranks[index].calls.entry(name).or_default();

        totals[0] += times;
        totals[1] += bytes;
        totals[2] += (seconds * 1e9) as u64;
    }

    /// Has the processes from `first` on make all-reduces, in which they spend `waits`.
    fn all_reduce(&mut self, first: usize, times: u64, waits: &[f64]) {
        for (index, &seconds) in (first..).zip(waits) {
            self.call(index, "allreduce", times, seconds, 0);
        }
    }

    /// Runs the last processes for some seconds, with ten steps and these waits in each.
    fn run(&mut self, seconds: usize, waits: &[f64]) {
        for _ in 0..seconds {
            self.all_reduce(self.ranks.len() - waits.len(), 10, waits);
            self.read_after(1.0);
        }
    }

    /// Runs a second in which each process blocks to receive so many times, with these waits.
    fn pass_messages(&mut self, receives: &[u64], waits: &[f64]) {
        for (index, (&times, &seconds)) in receives.iter().zip(waits).enumerate() {
            self.call(index, "send", 10, 0.0, 1000);
            self.call(index, "recv", times, seconds, 1000);
        }
        self.read_after(1.0);
    }

    /// Raises one of `PORT_COUNTERS`.
    fn count(&mut self, name: &str, counter: usize, rise: u64) {
        let layout = &self.ports.layout;
        let port = port(&layout.topology, name);

        let owner = layout.owners.iter().find(|one| one.port() == Some(port));
        self.ports.values[owner.unwrap().first + counter] += rise;
    }

    fn read_after(&mut self, seconds: f64) {
        let ports = self.ports.layout.owners.iter();
        let mut subjects: Vec<_> = ports
            .map(|one| (one.subject.clone(), one.set.clone()))
            .collect();
        let mut values = self.ports.values.clone();

        for rank in self.ranks.iter().filter(|rank| !rank.calls.is_empty()) {
            let counters = rank.calls.keys().flat_map(|name| mpi::counters(name));
            let subject = Subject::Process(Box::new(rank.process.clone()));

            subjects.push((subject, CounterSet::new(counters.collect())));
            values.extend(rank.calls.values().flatten());
        }

        let layout = Layout::new(self.ports.layout.topology.clone(), subjects);
        if layout.owners != self.layout.owners || self.layout.owners.is_empty() {
            self.layout = layout;
        }

        self.now += (seconds * 1e9) as Nanos;
        let mut frame = Frame::empty(self.layout.clone(), self.now);
        frame.values = values;
        frame.present.fill(true);
        if let Some(time) = frame.times.last_mut() {
            *time -= self.phase;
        }
        self.engine.push(&frame);
    }

    /// The ranks of each finding.
    fn named(&mut self) -> Vec<Vec<u64>> {
        let ranks_of = |finding: Finding| serde_json::from_value(finding.evidence["ranks"].clone());
        let findings = self.engine.report().findings.into_iter();

        let mut named: Vec<Vec<u64>> = findings.map(|one| ranks_of(one).unwrap()).collect();
        named.sort();
        named
    }

    #[track_caller]
    fn only_finding(&mut self) -> Finding {
        let mut findings = self.engine.report().findings;

        assert_eq!(findings.len(), 1, "{findings:#?}");
        findings.remove(0)
    }

    /// The report, which must have compared the ranks and named none.
    #[track_caller]
    fn assert_fine(&mut self) -> Report {
        let report = self.engine.report();

        assert_eq!(report.findings, []);
        assert_eq!(report.judged, ["slow-rank"]);
        report
    }
}

#[track_caller]
fn assert_lost(finding: &Finding, expected: f64) {
    let lost = finding.evidence["lost_seconds"].as_f64().unwrap();
    assert!((lost - expected).abs() < 0.05 * expected, "{lost}");
}
