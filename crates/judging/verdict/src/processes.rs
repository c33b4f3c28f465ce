//! Leaving other jobs' processes out of a job's readings.

use fabtop_job::Job;
use fabtop_model::{Frame, Layout, Owner, Process, Subject, hostlist};
use std::sync::Arc;

/// Narrows frames to the ports, the devices and one job's processes.
pub struct OwnProcesses {
    job: Job,
    /// The last layout as it came.
    whole: Arc<Layout>,
    /// Its owners that stay.
    kept: Vec<usize>,
    narrowed: Frame,
}

impl OwnProcesses {
    /// Keeps the processes of this job.
    pub fn of(job: &Job) -> OwnProcesses {
        OwnProcesses {
            job: job.clone(),
            whole: Arc::default(),
            kept: Vec::new(),
            narrowed: Frame::default(),
        }
    }

    /// The frame without the processes of others.
    pub fn narrow<'a>(&'a mut self, frame: &'a Frame) -> &'a Frame {
        if !Arc::ptr_eq(&self.whole, &frame.layout) {
            self.arrange(&frame.layout);
        }
        if self.kept.len() == frame.layout.owners.len() {
            return frame;
        }

        let narrowed = &mut self.narrowed;
        narrowed.time = frame.time;

        for (index, &owner) in self.kept.iter().enumerate() {
            let from = frame.layout.owners[owner].slots();
            let to = narrowed.layout.owners[index].slots();

            narrowed.times[index] = frame.times[owner];
            narrowed.values[to.clone()].copy_from_slice(&frame.values[from.clone()]);
            narrowed.present[to].copy_from_slice(&frame.present[from]);
        }

        narrowed
    }

    fn arrange(&mut self, layout: &Arc<Layout>) {
        let has_own_id = |process: &Process| {
            let id = process.job.as_ref();
            id.is_some_and(|id| self.job.numbers.contains(id))
        };
        let are_marked = layout.owners.iter().filter_map(process_of).any(has_own_id);

        // A launcher that goes by ssh may not pass the id on, and then only the host tells.
        let is_own = |process: &Process| match process.job {
            Some(_) => has_own_id(process),
            None => !are_marked && hostlist::has(&self.job.hosts, &process.host),
        };

        let owners = &layout.owners;
        let stays = |&owner: &usize| process_of(&owners[owner]).is_none_or(is_own);
        self.kept = (0..owners.len()).filter(stays).collect();
        self.whole = layout.clone();

        let kept = self.kept.iter().map(|&owner| &owners[owner]);
        let subjects = kept.map(|owner| (owner.subject.clone(), owner.set.clone()));
        self.narrowed = Frame::empty(Layout::new(layout.topology.clone(), subjects), 0);
    }
}

fn process_of(owner: &Owner) -> Option<&Process> {
    match &owner.subject {
        Subject::Process(process) => Some(process),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::job;
    use fabtop_model::{Counter, CounterSet};

    /// The values that are left of processes, each of which counts its own place in the list.
    fn left_of(processes: &[(&str, Option<&str>)]) -> Vec<u64> {
        let set = CounterSet::new(vec![Counter::plain("steps")]);
        let subjects = processes.iter().map(|&(host, job)| {
            let process = Process {
                host: host.into(),
                job: job.map(String::from),
                ..Process::default()
            };
            (Subject::Process(process.into()), set.clone())
        });

        let mut frame = Frame::empty(Layout::new(Arc::default(), subjects), 0);
        for slot in 0..processes.len() {
            frame.set(slot, slot as u64);
        }

        let mut own = OwnProcesses::of(&job("7", "n[1-2]"));
        own.narrow(&frame).values.clone()
    }

    #[test]
    fn another_jobs_processes_on_the_same_host_are_left_out() {
        let processes = [("n1", Some("8")), ("n1", Some("7")), ("n1", None)];

        assert_eq!(left_of(&processes), [1]);
    }

    #[test]
    fn processes_without_an_id_count_on_the_jobs_hosts_if_none_has_its_id() {
        assert_eq!(left_of(&[("n3", None), ("n2", None)]), [1]);
    }
}
