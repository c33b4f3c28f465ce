//! The verdict itself, in words and as JSON. The field names are part of the JSON contract.

#[cfg(test)]
mod tests;

use crate::gaps::named;
use crate::loss::Loss;
use crate::neighbours::{self, OtherJob};
use crate::suspects::{Blame, Scales, Suspect, Suspects, word};
use crate::usage::Usage;
use fabtop_job::{Job, SlurmError};
use fabtop_model::text::{count, duration, listed, percent, printable};
use fabtop_model::{Nanos, Report, Span, Topology, hostlist, time};
use fabtop_topology::short_name;
use serde::Serialize;
use std::collections::BTreeSet;

/// A link that waits for this share of all the time was held up by something.
const HELD_UP: f64 = 0.1;

const MAX_LISTED: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Cause {
    Network,
    Host,
    Neither,
    #[default]
    Unknown,
}

/// All that a verdict is made from.
pub struct Inquiry<'a> {
    /// The job, if Slurm was asked for it.
    pub job: Option<&'a Job>,
    /// The findings that concern its hosts.
    pub report: &'a Report,
    /// The topology at the end.
    pub topology: &'a Topology,
    /// What its links and ranks did.
    pub usage: &'a Usage,
    /// What the input lacks of its hosts and its time, as clauses.
    pub gaps: &'a [String],
    /// Lists the jobs that ran during a span.
    pub jobs_during: &'a dyn Fn(Span) -> Result<Vec<Job>, SlurmError>,
}

/// What slowed a job, since when, and by how much.
#[derive(Debug, Default, Serialize)]
pub struct JobVerdict {
    id: Option<String>,
    name: Option<String>,
    user: Option<String>,
    hosts: String,
    #[serde(with = "time::optional")]
    start: Option<Nanos>,
    #[serde(with = "time::optional")]
    end: Option<Nanos>,
    cause: Cause,
    /// The job's own traffic held it up.
    own_traffic: bool,
    #[serde(with = "time::optional")]
    since: Option<Nanos>,
    lost: Option<Loss>,
    /// The ids of the findings behind the cause.
    findings: Vec<String>,
    /// The job's hosts that are at fault, or whose links are.
    slow_hosts: BTreeSet<String>,
    other_jobs: Vec<OtherJob>,
    summary: String,
    details: Vec<String>,
}

impl JobVerdict {
    /// Its sentences, of which the first is the answer.
    pub fn lines(&self) -> Vec<String> {
        let lines = std::iter::once(&self.summary).chain(&self.details);
        lines.map(|line| printable(line).into_owned()).collect()
    }
}

impl Inquiry<'_> {
    /// Weighs the findings.
    pub fn verdict(&self) -> JobVerdict {
        let hosts = self.usage.hosts();
        let scales = Scales {
            report: self.report,
            topology: self.topology,
            usage: self.usage,
            hosts: &hosts,
        };
        let suspects = scales.suspects();

        let mut verdict = JobVerdict {
            id: self.job.map(|job| job.id.clone()),
            name: self.job.map(|job| job.name.clone()),
            user: self.job.map(|job| job.user.clone()),
            hosts: hostlist::compress(&hosts),
            start: self.job.map(|job| job.start),
            end: self.job.and_then(|job| job.end),
            ..JobVerdict::default()
        };

        let doubts = self.doubts(&suspects);
        let blame = suspects.noticeable.first().map(|chief| chief.blame);
        let subject = match self.job {
            Some(job) => format!("job {}", job.id),
            None => "the job".into(),
        };

        (verdict.cause, verdict.summary) = match blame {
            Some(Blame::Network) => (Cause::Network, format!("The network slowed {subject}.")),
            Some(Blame::Host) => (Cause::Host, format!("A host slowed {subject}.")),
            _ if !doubts.is_empty() => (
                Cause::Unknown,
                format!("Cannot tell what slowed {subject}: {}.", doubts.join("; ")),
            ),
            Some(Blame::OwnTraffic) => (
                Cause::Neither,
                format!("Neither the network nor a host slowed {subject}: its own traffic did."),
            ),
            None => (
                Cause::Neither,
                format!("Neither the network nor a host slowed {subject} in the time judged."),
            ),
        };

        self.add_cause(&mut verdict, &scales, &suspects.noticeable);
        self.add_other_jobs(&mut verdict, &hosts, &suspects.noticeable);
        self.add_reservations(&mut verdict, &suspects);
        self.add_extent(&mut verdict, &hosts);
        verdict
    }

    /// A clause that tells of a link which waited long, where no finding says for what.
    pub fn unexplained_waiting(&self) -> Option<String> {
        let tells_of_waiting = |check: &str| {
            [
                "congestion-root",
                "fabric-load",
                "pause-storm",
                "credit-loop",
            ]
            .contains(&check)
        };
        let mut findings = self.report.findings.iter();
        if findings.any(|finding| tells_of_waiting(&finding.check)) {
            return None;
        }

        let (link, stall) = self.longest_wait()?;
        Some(format!(
            "{link} waited for {} of the time, and no root was found for that; look at the whole \
             fabric over the same time",
            percent(stall)
        ))
    }

    /// The link that waited longest with its share of the time, if that is much.
    fn longest_wait(&self) -> Option<(String, f64)> {
        let links = self.usage.links.iter();
        let stalls = links.filter_map(|link| Some((link, link.stall.mean()?)));
        let (link, stall) = stalls.max_by(|a, b| a.1.total_cmp(&b.1))?;

        (stall >= HELD_UP).then(|| (format!("{} {}", link.host, link.rail), stall))
    }

    /// Why it would be wrong to say "neither".
    fn doubts(&self, suspects: &Suspects) -> Vec<String> {
        let mut doubts = self.gaps.to_vec();
        for cause in &self.report.no_verdict {
            if !doubts.contains(cause) {
                doubts.push(cause.clone());
            }
        }
        if !doubts.is_empty() || !suspects.noticeable.is_empty() {
            return doubts;
        }

        let mut blind = self.usage.hosts();
        let links = self.usage.links.iter();
        let seeing = links.filter(|link| link.stall.seconds > 0.0);
        let seeing: BTreeSet<&str> = seeing.map(|link| link.host.as_str()).collect();
        blind.retain(|host| !seeing.contains(short_name(host)));

        // The switches' own waits show congestion too, so one of the two is enough.
        let knows_switches = self.report.coverage.switches > 0
            && 2 * self.report.coverage.ports_stall_unknown < self.report.coverage.ports_read;

        if !self.has_judged("congestion-root") {
            doubts.push(format!(
                "congestion was not judged ({})",
                self.why_skipped("congestion-root")
            ));
        } else if !blind.is_empty() && !knows_switches {
            doubts.push(format!(
                "nothing counted how long the links of {} waited",
                named(blind)
            ));
        }
        doubts.extend(self.unexplained_waiting());

        if !suspects.possible.is_empty() {
            let links = suspects.possible.iter().map(|finding| &finding.location);
            doubts.push(format!(
                "its traffic may have crossed {}, where packets were damaged or lost",
                listed(links, MAX_LISTED)
            ));
        }

        if !self.usage.ranks.is_empty() && !self.has_judged("slow-rank") {
            let why = self.why_skipped("slow-rank");
            doubts.push(format!("its ranks were not compared ({why})"));
        }
        doubts
    }

    fn has_judged(&self, check: &str) -> bool {
        self.report.judged.iter().any(|judged| judged == check)
    }

    fn why_skipped(&self, check: &str) -> &str {
        let mut skipped = self.report.skipped.iter();
        let skip = skipped.find(|skip| skip.check == check);

        skip.map_or("the check did not run", |skip| &skip.reason)
    }

    fn add_cause<'a>(&self, verdict: &mut JobVerdict, scales: &Scales<'a>, all: &[Suspect<'a>]) {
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
            if suspect.blame == Blame::Host || !suspect.is_congestion() {
                verdict.slow_hosts.extend(suspect.hosts.iter().cloned());
            }
        }

        let details = &mut verdict.details;
        let causes = alike.iter().map(|found| describe(found));
        details.push(format!("Cause: {}.", listed(causes, MAX_LISTED)));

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

    fn add_other_jobs(&self, verdict: &mut JobVerdict, own: &BTreeSet<String>, all: &[Suspect]) {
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

    fn add_reservations(&self, verdict: &mut JobVerdict, suspects: &Suspects) {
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
        if verdict.cause != Cause::Neither {
            return;
        }

        if let Some((link, stall)) = self.longest_wait() {
            let stall = percent(stall);
            details.push(format!(
                "{link} waited for {stall} of the time, with no one place to blame."
            ));
        }
        if !self.has_judged("slow-rank") {
            let remark = "Without MPI counters or NCCL's timings, a rank that computes slowly \
                          does not show.";
            details.push(remark.into());
        }
    }

    fn add_extent(&self, verdict: &mut JobVerdict, hosts: &BTreeSet<String>) {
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
            details.push(format!(
                "Judged: {} for {} from {}.",
                count(hosts.len(), "host"),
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
        _ if finding.check == "slow-rank" => format!("the slow {location}"),
        _ if finding.check == "slow-host" => format!("{location}, which sends less than its likes"),
        _ => format!("{} at {location}", finding.check),
    }
}
