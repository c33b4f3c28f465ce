//! What follows the answer: its cause, the other jobs, its limits, and what was judged.

use super::{Cause, Inquiry, JobVerdict, MAX_LISTED};
use crate::gaps::{named, unread_links};
use crate::neighbours;
use crate::suspects::{Blame, NOTICEABLE, Scales, Suspect, Suspects, USED, word};
use fabtop_model::amounts::median;
use fabtop_model::text::{bit_rate, count, duration, listed, percent};
use fabtop_model::{hostlist, time};
use std::collections::{BTreeMap, BTreeSet};

/// Rails differ if one sends under this share of what another does.
const UNEVEN: f64 = 0.8;

impl Inquiry<'_> {
    pub(super) fn add_cause<'a>(
        &self,
        verdict: &mut JobVerdict,
        scales: &Scales<'a>,
        all: &[Suspect<'a>],
    ) {
        let Some(chief) = all.first() else {
            return;
        };
        let (alike, others): (Vec<&Suspect>, Vec<&Suspect>) =
            all.iter().partition(|found| found.blame == chief.blame);

        verdict.own_traffic = chief.blame == Blame::OwnTraffic;
        verdict.since = alike.iter().filter_map(|found| found.since()).min();
        verdict.lost = if chief.is_congestion() {
            scales.held_up_by(alike.iter().copied())
        } else {
            chief.loss
        };

        for suspect in &alike {
            verdict.findings.push(suspect.finding.id.clone());
            let blames_hosts = suspect.blame == Blame::Host || !suspect.is_congestion();
            if blames_hosts && !suspect.is_rail() {
                verdict.slow_hosts.extend(suspect.hosts.iter().cloned());
            }
        }

        let details = &mut verdict.details;
        let causes = alike.iter().map(|found| describe(found));
        details.push(format!("Cause: {}.", listed(causes, MAX_LISTED)));

        if chief.is_rail() {
            let remark = "Counters cannot tell which host or link sets that rail's pace.";
            details.push(remark.into());
        }

        if let Some(since) = verdict.since {
            let is_first = self.usage.span.is_some_and(|span| since <= span.start);
            let remark = if is_first { ", the first reading" } else { "" };
            details.push(format!("Since: {}{remark}.", time::brief(since)));
        }

        details.push(match verdict.lost {
            Some(loss) => loss.sentence(),
            None => "Lost: unknown, since no counter tells what this cost the job.".into(),
        });

        if !others.is_empty() {
            let others = others.iter().map(|found| describe(found));
            details.push(format!("Also: {}.", listed(others, MAX_LISTED)));
        }
    }

    pub(super) fn add_other_jobs(
        &self,
        verdict: &mut JobVerdict,
        own: &BTreeSet<String>,
        all: &[Suspect],
    ) {
        let mut roots: Vec<&Suspect> = all.iter().collect();
        roots.retain(|found| found.is_congestion() && found.blame == Blame::Network);

        let hosts = roots
            .iter()
            .map(|root| neighbours::foreign_hosts(root, own));
        let foreign: BTreeSet<String> = hosts.flatten().collect();

        let Some(span) = neighbours::span_of(&roots).filter(|_| !foreign.is_empty()) else {
            if roots.iter().any(|root| is_out_of_view(root)) {
                let advice = "The root lies beyond what was read, and may be a receiver. With a \
                              recording of the fabric, it and its senders can be named.";
                verdict.details.push(advice.into());
            }
            return;
        };

        let mut sentence = format!("Other hosts with traffic there: {}.", named(&foreign));
        if let Some(job) = self.job {
            match (self.jobs_during)(span) {
                Ok(jobs) => verdict.other_jobs = neighbours::feeding(&roots, job, &jobs),
                Err(error) => sentence += &format!(" Slurm did not list their jobs: {error}."),
            }
        }

        if !verdict.other_jobs.is_empty() {
            let jobs = verdict.other_jobs.iter().map(|job| {
                let hosts = named(&job.hosts);
                format!("{} ({}, of {}) on {hosts}", job.id, job.name, job.user)
            });
            sentence = format!("Other jobs that feed it: {}.", listed(jobs, MAX_LISTED));
        }
        verdict.details.push(sentence);
    }

    pub(super) fn add_reservations(&self, verdict: &mut JobVerdict, suspects: &Suspects) {
        let details = &mut verdict.details;

        if matches!(verdict.cause, Cause::Network | Cause::Host) {
            let gaps = self.gaps.iter();
            details.extend(gaps.map(|gap| format!("There may be more: {gap}.")));
        }
        if !suspects.noticeable.is_empty() {
            return;
        }

        if !suspects.slight.is_empty() {
            let slight = listed(suspects.slight.iter().map(describe), MAX_LISTED);
            details.push(format!("Under 1% of its time went to {slight}."));
        }

        let mut findings = self.report.findings.iter();
        let has_straggler = findings.any(|found| found.check == "slow-rank");
        if self.has_judged_ranks() && !has_straggler && self.report.no_verdict.is_empty() {
            details.push("No rank lagged behind the others.".into());
        }
        if verdict.cause != Cause::Neither {
            return;
        }

        if let Some((link, stall)) = self.longest_wait(NOTICEABLE) {
            let stall = percent(stall);
            details.push(format!(
                "{link} waited for {stall} of the time, with no one place to blame."
            ));
        }
        details.extend(self.uneven_rails());
        if let Some(links) = unread_links(self.usage) {
            details.push(format!("These links were not read: {links}."));
        }
        if !self.has_judged("slow-host") {
            let why = self.why_skipped("slow-host");
            details.push(format!("Its adapters were not compared: {why}."));
        }
        if !self.has_judged_ranks() {
            let remark = "Without MPI counters or NCCL's timings, a rank that computes slowly \
                          does not show.";
            details.push(remark.into());
        }
    }

    /// A rail may send less by design, so that only the job's owner can tell whether it is slow.
    fn uneven_rails(&self) -> Option<String> {
        let mut rates_by_rail: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        for link in &self.usage.links {
            if let Some((sent, capacity)) = link.sent.mean().zip(link.capacity)
                && sent >= USED * capacity
            {
                rates_by_rail.entry(&link.rail).or_default().push(sent);
            }
        }

        let mut rails = Vec::new();
        for (rail, rates) in rates_by_rail {
            rails.push((rail, median(rates)?));
        }
        rails.sort_by(|a, b| a.1.total_cmp(&b.1));

        let &(slowest, least) = rails.first()?;
        let &(fastest, most) = rails.last()?;
        (least < UNEVEN * most).then(|| {
            format!(
                "A usual adapter sent {} on {slowest}, and {} on {fastest}. If those rails \
                 should be alike, test the first.",
                bit_rate(least),
                bit_rate(most)
            )
        })
    }

    /// The check may have compared only the ranks of other hosts.
    fn has_judged_ranks(&self) -> bool {
        let hosts = self.usage.hosts();
        let files = self.topology.nccl.timings.iter();
        let mut timings = files.flat_map(|file| file.iter());
        let is_timed = timings.any(|timings| hostlist::has(&hosts, &timings.host));

        let has_ranks = is_timed || !self.usage.ranks.is_empty();
        has_ranks && self.has_judged("slow-rank")
    }

    pub(super) fn add_extent(&self, verdict: &mut JobVerdict, hosts: &BTreeSet<String>) {
        let details = &mut verdict.details;

        if let Some(job) = self.job {
            let end = job.end.map_or("now".into(), time::brief);
            details.push(format!(
                "Job: {}, of {}, on {}, from {} to {end}.",
                job.name,
                job.user,
                named(hosts),
                time::brief(job.start)
            ));

            if !job.other_starts.is_empty() {
                let starts = job.other_starts.iter().copied().map(time::brief);
                details.push(format!(
                    "Other runs with this id began at {}; --since and --until choose one.",
                    listed(starts, MAX_LISTED)
                ));
            }
        }

        if let Some(span) = self.usage.span {
            let read = self.usage.hosts_read();
            let mut judged = count(hosts.len(), "host");
            if read < hosts.len() {
                judged = format!("{read} of {judged}");
            }

            details.push(format!(
                "Judged: {judged} for {} from {}.",
                duration(span.seconds()),
                time::brief(span.start)
            ));
        }
    }
}

fn is_out_of_view(suspect: &Suspect) -> bool {
    word(suspect.finding, "kind") == "out-of-view"
}

fn describe(suspect: &Suspect) -> String {
    let finding = suspect.finding;
    let location = &finding.location;

    match (suspect.blame, &suspect.receiver) {
        (Blame::OwnTraffic, Some(receiver)) => format!("the job's own incast to {receiver}"),
        (Blame::OwnTraffic, None) => format!("the job's own incast, {location}"),
        (Blame::Host, Some(receiver)) => format!("{receiver}, which takes its traffic slowly"),
        _ if is_out_of_view(suspect) => format!("congestion {location}"),
        _ if finding.check == "congestion-root" => format!("congestion at {location}"),
        (Blame::Network, _) if finding.check == "slow-rank" => format!("the link of {location}"),
        _ if finding.check == "slow-rank" || suspect.is_rail() => format!("the slow {location}"),
        _ if finding.check == "slow-host" => format!("the slow sender {location}"),
        _ => format!("{} at {location}", finding.check),
    }
}
