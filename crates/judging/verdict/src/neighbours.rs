//! The other jobs whose traffic is in a root that slowed this one.

use crate::loss;
use crate::suspects::{Suspect, word};
use fabtop_job::Job;
use fabtop_model::{Span, hostlist};
use serde::Serialize;
use std::collections::BTreeSet;

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct OtherJob {
    pub id: String,
    pub name: String,
    pub user: String,
    /// Its hosts that send towards a root, or that a root leads to.
    pub hosts: BTreeSet<String>,
}

/// The hosts beyond the job's own that send towards a root, or that it leads to.
pub(crate) fn foreign_hosts(root: &Suspect, own: &BTreeSet<String>) -> BTreeSet<String> {
    let mut hosts: BTreeSet<String> = root.finding.hosts.iter().cloned().collect();

    // A host that has no route through the root only waits behind those that have.
    if let Ok(routed) = hostlist::expand(word(root.finding, "routed_from")) {
        let routed = BTreeSet::from_iter(routed);
        hosts.retain(|host| routed.contains(host));
    }

    hosts.extend(root.receiver.clone());
    hosts.retain(|host| !hostlist::has(own, host));
    hosts
}

/// The time from the first episode of these roots to the last.
pub(crate) fn span_of(roots: &[&Suspect]) -> Option<Span> {
    let spans = roots.iter().flat_map(|root| loss::spans_of(root.finding));

    spans.reduce(|a, b| Span {
        start: a.start.min(b.start),
        end: a.end.max(b.end),
    })
}

/// Those of `jobs` that had such hosts during a root's episodes, the one with most hosts first.
pub(crate) fn feeding(roots: &[&Suspect], own: &Job, jobs: &[Job]) -> Vec<OtherJob> {
    let mut feeding: Vec<OtherJob> = Vec::new();

    for root in roots {
        let spans = loss::spans_of(root.finding);
        let foreign = foreign_hosts(root, &own.hosts);

        let mut present: Vec<&Job> = jobs.iter().collect();
        present.retain(|job| job.numbers.is_disjoint(&own.numbers));
        present.retain(|job| spans.iter().any(|&span| job.overlaps(span)));

        // Only a job sends to its own hosts. The others that wait there are victims like this one.
        let has_receiver = |job: &&Job| {
            let receiver = root.receiver.as_ref();
            receiver.is_some_and(|host| hostlist::has(&job.hosts, host))
        };
        if present.iter().any(has_receiver) {
            present.retain(has_receiver);
        }

        for job in present {
            let hosts = foreign
                .iter()
                .filter(|host| hostlist::has(&job.hosts, host));
            add(&mut feeding, job, hosts.cloned().collect());
        }
    }

    feeding.sort_by_key(|job| std::cmp::Reverse(job.hosts.len()));
    feeding
}

fn add(feeding: &mut Vec<OtherJob>, job: &Job, hosts: BTreeSet<String>) {
    if hosts.is_empty() {
        return;
    }

    match feeding.iter_mut().find(|known| known.id == job.id) {
        Some(known) => known.hosts.extend(hosts),
        None => feeding.push(OtherJob {
            id: job.id.clone(),
            name: job.name.clone(),
            user: job.user.clone(),
            hosts,
        }),
    }
}
