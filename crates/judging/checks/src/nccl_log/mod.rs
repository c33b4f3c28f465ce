//! What a job's NCCL log adds to `rdma-errors`: who timed out on whom, and whose port failed.
//!
//! A log shows only what broke a connection, so it never vouches for the fabric.

mod account;
mod blame;
mod citation;
mod common_end;
mod directory;
mod facts;
mod failure;
mod inference;
#[cfg(test)]
mod tests;
mod wording;

use fabtop_engine::{Definition, Judgement, Verdict, View, require};
use fabtop_model::text::{count, printable};
use fabtop_model::{Needs, Severity, hostlist};
use facts::{Facts, Remark};
use std::collections::BTreeSet;

pub use directory::{Directory, only};

pub const CHECK: Definition =
    Definition::of_topology("rdma-errors", Needs::TOPOLOGY, judge).secondary();

fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    require(!topology.nccl.logs.is_empty(), "the input has no NCCL log")?;

    let directory = Directory::new(topology);
    let facts = Facts::gather(&topology.nccl.logs, &directory);
    let cases = blame::cases(&facts, &directory);

    let mut judgement = Judgement::default();
    for case in &cases {
        judgement
            .detections
            .push(case.detection(topology, &directory));
    }
    judgement
        .detections
        .extend(wording::misuse(topology, &facts.misuses));

    let mut detections = judgement.detections.iter();
    if detections.any(|one| one.severity > Severity::Info) {
        // A finding that is hidden as another job's may yet be of one of the chosen hosts.
        if let Some(chosen) = &view.options.hosts {
            let unnamed_peer = cases.iter().find_map(blame::Case::unnamed_peer);
            let sign = "NCCL's log shows a fault";
            let other_names = other_names(sign, directory.logged_hosts(), chosen, &directory);
            judgement.doubt = unnamed_peer.or(other_names);
        }
        return Ok(judgement);
    }

    let is_explained = !judgement.detections.is_empty();
    let is_alone = topology.nodes().is_empty() && topology.nccl.timings.is_empty();
    judgement.doubt = cases.iter().find_map(blame::Case::doubt);

    if let Some(remark) = &facts.unread {
        let doubt = format!("NCCL warned of something that fabtop cannot place, {remark}");
        judgement.doubt = Some(doubt);
    } else if let Some(Remark { at, .. }) = facts.flushed.as_ref().filter(|_| !is_explained) {
        judgement.doubt = Some(format!(
            "the flush error at {at} follows a first error that is not in the log; add the logs \
             of the other ranks"
        ));
    } else if let Some(doubt) = unseen_trouble(&facts, &directory) {
        judgement.doubt.get_or_insert(doubt);
    } else if is_alone && judgement.doubt.is_none() {
        let doubt = "NCCL's log shows no fault of the fabric, but cannot show that there is none; \
                     add a topology, counters or a recording";
        judgement.doubt = Some(doubt.into());
    }

    if judgement.doubt.is_none() && !is_explained {
        judgement.gaps.push(Box::new(format!(
            "In NCCL's log of {} no RDMA connection broke, which says nothing of their speed.",
            count(directory.logged_hosts().count(), "host")
        )));
    }
    if let Some(remark) = &facts.of_the_host {
        let note = format!("NCCL warned of something other than the network, {remark}.");
        judgement.gaps.push(Box::new(note));
    }
    if let Some(death) = facts.deaths.first().filter(|_| !is_explained) {
        let note = format!("{}.", printable(&death.sentence()));
        judgement.gaps.push(Box::new(note));
    }

    Ok(judgement)
}

/// Why the chosen hosts cannot be cleared, if a log may know them by other names, as pods have.
///
/// `sign` says what the log shows, and `logged` are the hosts that this may be about.
pub fn other_names<'a>(
    sign: &str,
    logged: impl Iterator<Item = &'a str>,
    chosen: &BTreeSet<String>,
    directory: &Directory,
) -> Option<String> {
    let is_stranger =
        |host: &&str| !hostlist::has(chosen, host) && directory.ports_of(host).is_empty();
    let strangers: Vec<&str> = logged.filter(is_stranger).collect();

    (!strangers.is_empty()).then(|| {
        format!(
            "{sign}, and calls hosts {}, which the topology lacks; leave out --nodes and --job \
             to see all of it",
            account::names(strangers.into_iter())
        )
    })
}

/// What went wrong with the job though no RDMA connection broke.
fn unseen_trouble(facts: &Facts, directory: &Directory) -> Option<String> {
    // Within one host, NCCL has no need of the network.
    if let Some(Remark { host, at, .. }) = &facts.over_tcp
        && directory.logged_hosts().count() > 1
    {
        return Some(format!(
            "NCCL on {} uses TCP and not RDMA, at {at}; check NCCL_IB_DISABLE, NCCL_IB_HCA, and \
             that the job sees the adapters",
            account::host_name(host)
        ));
    }

    let mut deaths = facts.deaths.iter();
    if let Some(death) = deaths.find(|death| death.how.eq_ignore_ascii_case("node failure")) {
        return Some(format!(
            "Slurm lost a node of the job, at {}, and the log does not say why; see \
             `sinfo -R` and that host's own log",
            death.at
        ));
    }

    let Remark { at, .. } = facts.hung.as_ref()?;
    Some(format!(
        "a collective hung until PyTorch gave up, at {at}, and NCCL logged no cause; add the logs \
         of all ranks, written with NCCL_DEBUG=WARN"
    ))
}
