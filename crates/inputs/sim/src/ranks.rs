//! The flows of a job as processes, with the counters that the MPI library would keep.
//!
//! A rank works between two packets, and is in a call for as long as it has a packet that it cannot
//! send: it has not yet received enough, or its link has no credit or is busy.

use crate::network::Network;
use crate::traffic::RunningFlow;
use fabtop_model::catalogue::mpi;
use fabtop_model::{CounterSet, Frame, PortId, Process, Subject, Topology};
use std::collections::HashMap;
use std::sync::Arc;

/// What a rank sends in one call.
const CALL_BYTES: f64 = (16 << 20) as f64;

const FIRST_PID: u32 = 1000;

/// Each flow that is a rank, with its host's port and its job.
fn ranks(network: &Network) -> impl Iterator<Item = (PortId, &RunningFlow, u32)> {
    let flows = network.flows();
    flows.filter_map(|(port, running)| Some((port, running, running.flow.job?)))
}

/// A process for each rank. They come last among a layout's owners.
pub fn owners(topology: &Topology, network: &Network) -> Vec<(Subject, Arc<CounterSet>)> {
    let set = CounterSet::new(mpi::counters("allreduce"));
    let mut next_ranks: HashMap<u32, u32> = HashMap::new();
    let mut owners = Vec::new();

    for (pid, (port, _, job)) in (FIRST_PID..).zip(ranks(network)) {
        let rank = next_ranks.entry(job).or_default();

        let process = Process {
            host: topology.node_of(port).host(),
            pid,
            started: 0,
            command: "all-reduce".into(),
            job: Some(job.to_string()),
            rank: Some(*rank),
        };
        owners.push((Subject::Process(Box::new(process)), set.clone()));
        *rank += 1;
    }

    owners
}

/// Enters what the ranks have counted. Each second stands for so many `slots`.
pub fn fill(frame: &mut Frame, network: &Network, slots: u32) {
    let layout = frame.layout.clone();
    let processes = layout.owners.iter().filter(|owner| owner.port().is_none());

    for (owner, (_, running, _)) in processes.zip(ranks(network)) {
        let bytes = running.sent as f64 / f64::from(slots) * network.slot_rate;
        let nanoseconds = running.waited / f64::from(slots) * 1e9;

        for (slot, total) in owner.slots().zip([bytes / CALL_BYTES, bytes, nanoseconds]) {
            frame.set(slot, total as u64);
        }
    }
}
