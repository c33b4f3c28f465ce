//! Which of applications' counters fit within the limit on their series.

use fabtop_model::catalogue::mpi;
use fabtop_model::{CounterSet, Layout, Owner, Subject};
use std::collections::{BTreeMap, HashMap};

/// What each process may export.
///
/// The counters of MPI come first, and a process gives all of those or none. A rank that
/// gave only a part of its time in MPI would pass for the one that waits least.
#[derive(Default)]
pub struct Allowance<'a> {
    /// Whether each counter is exported, by the index of its owner.
    exported: HashMap<usize, Vec<bool>>,
    /// How many counters are left out.
    pub dropped_series: usize,
    /// How many processes of each host cannot be judged for that.
    pub dropped_ranks: BTreeMap<&'a str, usize>,
}

impl<'a> Allowance<'a> {
    /// Shares `room` series out among the processes that are among these owners.
    pub fn new(
        layout: &'a Layout,
        owners: impl Iterator<Item = usize>,
        mut room: usize,
    ) -> Allowance<'a> {
        let mut allowance = Allowance::default();
        let mut admitted = Vec::new();

        for index in owners {
            let owner = &layout.owners[index];
            let Subject::Process(process) = &owner.subject else {
                continue;
            };

            let of_mpi = are_of_mpi(&owner.set);
            let needed = of_mpi.iter().filter(|&&is_of_mpi| is_of_mpi).count();
            if needed <= room {
                room -= needed;
                admitted.push((index, of_mpi));
            } else {
                allowance.dropped_series += of_mpi.len();
                *allowance.dropped_ranks.entry(&process.host).or_default() += 1;
            }
        }

        for (index, mut exported) in admitted {
            for is_exported in exported.iter_mut().filter(|is_exported| !**is_exported) {
                if room > 0 {
                    room -= 1;
                    *is_exported = true;
                } else {
                    allowance.dropped_series += 1;
                }
            }
            allowance.exported.insert(index, exported);
        }

        allowance
    }

    /// Whether each counter of the owner with this index is exported.
    pub fn exported(&self, index: usize, owner: &Owner) -> Vec<bool> {
        let has_no_limit = !matches!(owner.subject, Subject::Process(_));

        match self.exported.get(&index) {
            Some(exported) => exported.clone(),
            None => vec![has_no_limit; owner.set.counters.len()],
        }
    }
}

/// Whether each counter is one by which ranks are judged.
fn are_of_mpi(set: &CounterSet) -> Vec<bool> {
    let mut of_mpi = vec![false; set.counters.len()];

    for call in mpi::calls(set) {
        for counter in [call.calls, call.time].into_iter().chain(call.sent) {
            of_mpi[counter] = true;
        }
    }

    of_mpi
}
