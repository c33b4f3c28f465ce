//! `fabtop probe` sends RDMA traffic between adapters, and names the link that is slow.
//!
//! Every rank runs a [`station`], which carries out orders on its share of its host's ports. Rank 0
//! also leads: it plans the rounds, gives the orders, and reports. `--local` is a launch of one.

mod args;
mod follow;
mod groups;
mod lead;
mod offers;
mod orders;
mod roster;
mod rounds;
mod sampler;
#[cfg(test)]
mod site_tests;
mod station;
#[cfg(test)]
mod tests;
mod verdict;

pub use args::Args;

use crate::{output, pacing};
use anyhow::{Context, Result, bail};
use fabtop_job::{LaunchEnvironment, Rank};
use fabtop_probe::meeting::{Leader, Terms};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;

/// Takes this rank's part in the probe, and returns the exit status.
pub fn run(args: Args) -> Result<u8> {
    let rank = rank(&args)?;
    pacing::catch_signals()?;

    if rank.count == 1 {
        let private = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
        return run_first_rank(&args, &rank, &terms(&args, &rank, private.path().into()));
    }

    let Some(folder) = &args.output else {
        bail!("the ranks need a folder to meet in; add -o DIR, with one that all hosts share");
    };
    let terms = terms(&args, &rank, folder.clone());
    if rank.number == 0 {
        return run_first_rank(&args, &rank, &terms);
    }

    // A launcher ends the job when any rank fails, so what a rank cannot do is left to the report.
    station::serve(&args, station::equip(&args)?, &terms, rank.number)?;
    Ok(if pacing::stopped() {
        output::STATUS_FAILED
    } else {
        0
    })
}

fn rank(args: &Args) -> Result<Rank> {
    if args.local {
        return Ok(Rank::alone());
    }

    Rank::detect().context(
        "this is no rank of a parallel launch; start it with srun or mpirun, or add --local to \
         pair this host's own adapters",
    )
}

fn terms(args: &Args, rank: &Rank, folder: PathBuf) -> Terms {
    Terms {
        folder,
        ranks: rank.count,
        job: LaunchEnvironment::detect().job,
        timeout: args.timeout,
        interrupted: pacing::stop_flag(),
    }
}

fn run_first_rank(args: &Args, rank: &Rank, terms: &Terms) -> Result<u8> {
    // This comes first, so that a slow host does not use up the time for its own arrival.
    let equipment = station::equip(args)?;
    let mut leader = Leader::open(terms)?;

    // The leader passes signals on, so this flag only keeps the station from waiting for it in vain.
    let own_terms = Terms {
        interrupted: Arc::default(),
        ..terms.clone()
    };

    thread::scope(|scope| {
        let station = scope.spawn(|| station::serve(args, equipment, &own_terms, 0));

        // The report is printed before the meeting ends, since the launcher may then end the job.
        let status = lead::run(args, rank, terms, &mut leader);
        drop(leader);
        own_terms.interrupted.store(true, Ordering::Relaxed);

        if let Ok(Err(error)) = station.join() {
            tracing::warn!(%error, "rank 0's own ports took no part");
        }
        status
    })
}
