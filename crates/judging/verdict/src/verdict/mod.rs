//! The verdict itself, in words and as JSON. The field names are part of the JSON contract.

mod details;
#[cfg(test)]
mod tests;

use crate::gaps::named;
use crate::loss::Loss;
use crate::neighbours::OtherJob;
use crate::suspects::{Blame, Scales, Suspects};
use crate::usage::Usage;
use fabtop_job::{Job, SlurmError};
use fabtop_model::text::{listed, percent, printable};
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

        let (link, stall) = self.longest_wait(HELD_UP)?;
        Some(format!(
            "{link} waited for {} of the time, and no root was found for that; look at the whole \
             fabric over the same time",
            percent(stall)
        ))
    }

    /// The link that waited longest with its share of the time, if that is at least `min_share`.
    fn longest_wait(&self, min_share: f64) -> Option<(String, f64)> {
        let links = self.usage.links.iter();
        let stalls = links.filter_map(|link| Some((link, link.stall.mean()?)));
        let (link, stall) = stalls.max_by(|a, b| a.1.total_cmp(&b.1))?;

        (stall >= min_share).then(|| (format!("{} {}", link.host, link.rail), stall))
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

        if self.usage.links.is_empty() && !self.has_judged("congestion-root") {
            doubts.push(
                "the input has none of its hosts' ports, so the network was not judged".into(),
            );
        } else if !self.has_judged("congestion-root") {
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
}
