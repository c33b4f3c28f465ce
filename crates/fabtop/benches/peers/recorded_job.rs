//! The recording that `srun fabtop record -- CMD` leaves of a job, made without running one.

use fabtop_model::catalogue::{self, mpi};
use fabtop_model::time::SECOND;
use fabtop_model::{
    CounterSet, Frame, Guid, Layout, LinkLayer, LocalDevice, Nanos, NodeKind, PortState, Process,
    Rate, Subject, Topology,
};
use fabtop_store::{Bounds, Manifest, Recorder};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

const BUSY_COUNTERS: &str = "PortXmitData PortRcvData PortXmitPkts PortRcvPkts PortXmitWait \
    PortUnicastXmitPkts PortUnicastRcvPkts rx_write_requests";

/// The rest of what mlx5 has for a port, which stays at zero.
const QUIET_COUNTERS: &str = "SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter \
    PortRcvErrors PortRcvRemotePhysicalErrors PortRcvSwitchRelayErrors PortXmitDiscards \
    PortXmitConstraintErrors PortRcvConstraintErrors LocalLinkIntegrityErrors \
    ExcessiveBufferOverrunErrors VL15Dropped PortMulticastXmitPkts PortMulticastRcvPkts \
    duplicate_request implied_nak_seq_err local_ack_timeout_err out_of_buffer out_of_sequence \
    packet_seq_err req_cqe_error req_cqe_flush_error req_remote_access_errors \
    req_remote_invalid_request resp_cqe_error resp_cqe_flush_error resp_local_length_error \
    resp_remote_access_errors rnr_nak_retry_err rx_atomic_requests rx_read_requests";

/// The calls of each step. The ranks wait for each other in the first.
const CALLS: [&str; 6] = ["allreduce", "isend", "irecv", "waitall", "bcast", "barrier"];
const STEPS_IN_SECOND: u64 = 10;

/// The shares of its time that a rank spends in the first call, and in each other.
const IN_ALLREDUCE: f64 = 0.05;
const IN_OTHER_CALL: f64 = 0.002;

/// The share of the time for which all ranks wait for a slow one.
pub const STRAGGLING: f64 = 0.3;

/// The shares of the time for which a link sends, and for which a congested one waits.
const USED: f64 = 0.3;
const STALL: f64 = 0.4;

/// Every figure varies by up to this share from second to second.
const NOISE: f64 = 0.02;

/// The recorders start up to this long after each other, and each reading is a little late.
const MAX_LAUNCH_DELAY: Nanos = SECOND * 3 / 10;
const MAX_LATENESS: Nanos = SECOND / 1000;

/// A job with one rank for each rail of each host, which is read every second.
#[derive(Clone)]
pub struct RecordedJob {
    pub id: String,
    /// The numbers in its hosts' names, as in `gpu001`.
    pub hosts: Range<u32>,
    pub rails: u32,
    pub start: Nanos,
    pub seconds: i64,
    pub slow_rank: Option<u32>,
    /// The seconds in which the first rail of every eighth host waits.
    pub congested: Range<i64>,
    /// Another job whose ranks share the hosts, and of which rank 0 is slow.
    pub neighbour: Option<String>,
}

impl RecordedJob {
    /// Writes each host's part of the recording, on two threads.
    pub fn record(&self, folder: &Path) {
        std::thread::scope(|scope| {
            for first in 0..2 {
                let hosts = self.hosts.clone().skip(first).step_by(2);
                scope.spawn(|| {
                    for host in hosts {
                        self.record_host(folder, host);
                    }
                });
            }
        });
    }

    fn record_host(&self, folder: &Path, host: u32) {
        let manifest = Manifest {
            host: name_of(host),
            job: Some(self.id.clone()),
            interval_seconds: 1.0,
            ..Manifest::default()
        };
        let mut recorder = Recorder::create(folder, manifest, Bounds::default()).unwrap();

        let mut random = fastrand::Rng::with_seed(host.into());
        let start = self.start + random.i64(0..MAX_LAUNCH_DELAY);
        let layout = self.layout(host);
        let mut frame = Frame::empty(layout.clone(), start);
        frame.present.fill(true);

        for second in 0..=self.seconds {
            frame.time = start + second * SECOND + random.i64(0..MAX_LATENESS);

            for (index, owner) in layout.owners.iter().enumerate() {
                frame.times[index] = frame.time + random.i64(0..MAX_LATENESS);
                if second == 0 {
                    continue;
                }

                let totals = &mut frame.values[owner.slots()];
                let noise = 1.0 + NOISE * (random.f64() - 0.5);

                if let Subject::Process(process) = &owner.subject {
                    self.advance_rank(process, noise, totals);
                } else if let Some(port) = owner.port() {
                    let waits = index == 0 && host % 8 == 1 && self.congested.contains(&second);
                    let stall = if waits { STALL } else { 0.0 };

                    let bytes = USED * noise * layout.topology[port].capacity().unwrap();
                    let ticks = stall / layout.topology.tick_seconds(port).unwrap();
                    advance_port(bytes as u64, ticks as u64, totals);
                }
            }
            recorder.push(&frame).unwrap();
        }

        recorder.finish(0).unwrap();
    }

    fn advance_rank(&self, process: &Process, noise: f64, totals: &mut [u64]) {
        let is_own = process.job.as_ref() == Some(&self.id);
        let slow_rank = if is_own { self.slow_rank } else { Some(0) };
        let waits = slow_rank.is_some() && slow_rank != process.rank;

        for (call, totals) in totals.chunks_mut(3).enumerate() {
            let share = match call {
                0 if waits => IN_ALLREDUCE + STRAGGLING,
                0 => IN_ALLREDUCE,
                _ => IN_OTHER_CALL,
            };

            totals[0] += STEPS_IN_SECOND;
            totals[1] += STEPS_IN_SECOND << 20;
            totals[2] += (share * noise * 1e9) as u64;
        }
    }

    fn layout(&self, host: u32) -> Arc<Layout> {
        let names = BUSY_COUNTERS.split(' ').chain(QUIET_COUNTERS.split(' '));
        let of_port = CounterSet::new(names.map(|name| catalogue::counter(name).wide()).collect());
        let of_rank = CounterSet::new(CALLS.into_iter().flat_map(mpi::counters).collect());

        let topology = self.topology(host);
        let ports = topology.port_ids().map(Subject::Port);
        let mut subjects: Vec<_> = ports.map(|port| (port, of_port.clone())).collect();

        for job in std::iter::once(&self.id).chain(&self.neighbour) {
            for rail in 0..self.rails {
                let process = Process {
                    host: name_of(host),
                    pid: 1000 + subjects.len() as u32,
                    started: 1,
                    command: "solver".into(),
                    job: Some(job.clone()),
                    rank: Some((host - self.hosts.start) * self.rails + rail),
                };
                subjects.push((Subject::Process(process.into()), of_rank.clone()));
            }
        }

        Layout::new(topology.into(), subjects)
    }

    fn topology(&self, host: u32) -> Topology {
        let mut topology = Topology::default();
        topology.local_hosts.insert(name_of(host), Vec::new());

        for rail in 0..self.rails {
            let guid = Guid(0x02fa_b700_0000_0000 + u64::from(host << 8 | rail));
            let node = topology.node(guid, NodeKind::Adapter);
            topology[node].description = format!("{} mlx5_{rail}", name_of(host));
            topology[node].local = Some(LocalDevice {
                host: name_of(host),
                device: format!("mlx5_{rail}"),
            });

            let port = topology.port(node, 1);
            topology[port].state = Some(PortState::Active);
            topology[port].link_layer = LinkLayer::Infiniband;
            topology[port].rate = Rate::parse("4xNDR");
        }

        topology
    }
}

fn name_of(host: u32) -> String {
    format!("gpu{host:03}")
}

/// Adds to the [`BUSY_COUNTERS`].
fn advance_port(bytes: u64, ticks: u64, totals: &mut [u64]) {
    let words = bytes / 4;
    let packets = bytes / 4096;
    let messages = bytes >> 20;

    let rises = [
        words, words, packets, packets, ticks, packets, packets, messages,
    ];
    for (total, rise) in totals.iter_mut().zip(rises) {
        *total += rise;
    }
}
