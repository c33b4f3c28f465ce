//! Which findings can have slowed a job, and whose fault each is.

use crate::loss::{self, Basis, Loss};
use crate::usage::Usage;
use fabtop_model::{Finding, Nanos, Report, Severity, Topology, hostlist, time};
use std::collections::BTreeSet;

/// A link that never carried this share of its rate was of no use to the job.
pub(crate) const USED: f64 = 0.02;

/// A loss below this share is no answer to why a job was slow.
pub(crate) const NOTICEABLE: f64 = 0.01;

/// A critical fault whose cost is unknown ranks like a loss of this share.
const WEIGHT_OF_CRITICAL: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blame {
    Network,
    Host,
    /// The job sends more to one host than a link carries.
    OwnTraffic,
}

pub(crate) struct Suspect<'a> {
    pub finding: &'a Finding,
    pub blame: Blame,
    /// The job's hosts that are at fault.
    pub hosts: Vec<String>,
    /// The host for which a root's traffic is bound.
    pub receiver: Option<String>,
    pub loss: Option<Loss>,
}

impl Suspect<'_> {
    /// What ranks it among the others.
    pub fn weight(&self) -> f64 {
        match self.loss.and_then(|loss| loss.share) {
            Some(share) => share,
            None if self.finding.severity == Severity::Critical => WEIGHT_OF_CRITICAL,
            None => NOTICEABLE,
        }
    }

    pub fn since(&self) -> Option<Nanos> {
        let stated = self.finding.evidence.get("since");

        // NCCL's logs are not placed in time, so their findings seem to hold from the first reading.
        let is_undated = self.finding.check == "slow-rank" && stated.is_some_and(|it| it.is_null());
        if is_undated || word(self.finding, "kind").starts_with("nccl-") {
            return None;
        }

        let stated = stated.and_then(|text| time::deserialize(text).ok());
        if self.finding.check == "slow-host" {
            // It states only its latest stretch.
            return stated.into_iter().chain(self.finding.first_seen).min();
        }
        stated.or(self.finding.first_seen)
    }

    /// Whether it is a whole rail that is slow, of whose hosts most are healthy.
    pub fn is_rail(&self) -> bool {
        self.finding.check == "slow-host" && !word(self.finding, "rail").is_empty()
    }

    pub fn is_congestion(&self) -> bool {
        self.loss.is_some_and(|loss| loss.basis == Basis::HeldUp)
    }
}

/// What is needed to weigh a finding.
pub(crate) struct Scales<'a> {
    pub report: &'a Report,
    pub topology: &'a Topology,
    pub usage: &'a Usage,
    pub hosts: &'a BTreeSet<String>,
}

/// The findings that can have slowed the job, the gravest first.
#[derive(Default)]
pub(crate) struct Suspects<'a> {
    pub noticeable: Vec<Suspect<'a>>,
    /// Those that cost it next to nothing.
    pub slight: Vec<Suspect<'a>>,
    /// Links between switches that lost packets, which may or may not have been the job's.
    pub possible: Vec<&'a Finding>,
}

impl<'a> Scales<'a> {
    pub fn suspects(&self) -> Suspects<'a> {
        let findings = self.report.findings.iter();
        let mut all: Vec<Suspect> = findings.filter_map(|found| self.weigh(found)).collect();
        explain_slow_adapters(&mut all);
        all.sort_by(|a, b| b.weight().total_cmp(&a.weight()));

        // Many roots that each cost little may add up.
        let network = all.iter().filter(|suspect| suspect.blame == Blame::Network);
        let together = self.held_up_by(network).and_then(|loss| loss.share);

        let mut suspects = Suspects::default();
        for suspect in all {
            let adds_up = suspect.blame == Blame::Network
                && suspect.is_congestion()
                && suspect.weight() > 0.0
                && together >= Some(NOTICEABLE);

            if suspect.weight() >= NOTICEABLE || adds_up {
                suspects.noticeable.push(suspect);
            } else {
                suspects.slight.push(suspect);
            }
        }

        for finding in &self.report.findings {
            let loses_packets = ["link-errors", "link-flapping"].contains(&finding.check.as_str());
            if loses_packets && finding.hosts.is_empty() && self.is_current(finding) {
                suspects.possible.push(finding);
            }
        }

        suspects
    }

    /// What the roots among these cost together. Times that they share count once.
    pub fn held_up_by<'b>(&self, suspects: impl Iterator<Item = &'b Suspect<'a>>) -> Option<Loss>
    where
        'a: 'b,
    {
        let roots: Vec<&Suspect> = suspects.filter(|found| found.is_congestion()).collect();
        let each = roots.iter().filter_map(|root| root.loss?.seconds);
        let longest = each.clone().reduce(f64::max)?;

        let spans = roots.iter().flat_map(|root| loss::spans_of(root.finding));
        let measured = loss::held_up(&loss::waits_within(self.usage, spans.collect()));

        let seconds = measured.min(each.sum()).max(longest);
        Some(Loss::of_time(Basis::HeldUp, seconds, self.usage))
    }

    /// Whether it is a fault, and of the job's time.
    fn is_current(&self, finding: &Finding) -> bool {
        // What rose between a baseline and the first reading happened before the job.
        let start = self.report.window.map(|window| window.start);
        let is_earlier = start.is_some() && finding.last_seen == start;

        finding.severity > Severity::Info && !is_earlier && !finding.evidence.contains_key("totals")
    }

    fn weigh(&self, finding: &'a Finding) -> Option<Suspect<'a>> {
        if !self.is_current(finding) {
            return None;
        }

        // Without readings of the job's time, only its own logs tell of it.
        let may_be_logged = ["rdma-errors", "slow-rank"].contains(&finding.check.as_str());
        if !self.usage.has_window() && !may_be_logged {
            return None;
        }

        let mut suspect = Suspect {
            finding,
            blame: Blame::Network,
            hosts: self.own(&finding.hosts),
            receiver: None,
            loss: None,
        };

        let number = |key: &str| finding.evidence.get(key)?.as_f64();
        let is_own = !suspect.hosts.is_empty() && self.is_on_used_link(finding);
        let is_critical = finding.severity == Severity::Critical;
        let start = self.report.window.map(|window| window.start);
        let began_in_job = start.is_some() && finding.first_seen > start;

        match (finding.check.as_str(), word(finding, "kind")) {
            ("congestion-root" | "pause-storm" | "fabric-load", _)
            | ("credit-loop", "deadlock") => {
                self.weigh_congestion(&mut suspect);
            }
            ("slow-rank", _) => {
                if word(finding, "cause") != "link" {
                    suspect.blame = Blame::Host;
                }
                let lost = number("lost_seconds");
                suspect.loss = lost.map(|lost| Loss::of_time(Basis::Straggler, lost, self.usage));
            }
            ("slow-host", _) => {
                let uses = number("utilisation").zip(number("peers_utilisation"));

                suspect.blame = Blame::Host;
                suspect.loss = uses.map(|(own, peers)| Loss {
                    basis: Basis::Bandwidth,
                    seconds: None,
                    share: Some(1.0 - own / peers),
                });
            }
            ("rdma-errors", "no-buffers" | "peer-has-no-buffers" | "nccl-silent") => {
                suspect.blame = Blame::Host;
            }
            ("rdma-errors" | "congestion-marks" | "route-unreachable" | "slow-path", _) => {}
            ("link-degraded", _) if is_own && finding.evidence.contains_key("pcie") => {
                suspect.blame = Blame::Host;
            }
            ("adapter-missing", "absent-host") => return None,
            ("adapter-missing" | "unresponsive-node" | "host-setup", _) if is_own => {
                suspect.blame = Blame::Host;
            }
            ("link-degraded" | "link-not-active" | "lid-missing" | "duplicate-lid", _)
                if is_own => {}

            // Between switches, a slow or absent link costs time only through the stalls it causes.
            ("link-down", _) if !suspect.hosts.is_empty() || began_in_job => {}
            ("link-errors" | "link-flapping", _) if is_own => {}
            ("link-errors" | "link-flapping" | "link-ber", _)
                if is_critical && self.is_on_used_link(finding) => {}
            _ => return None,
        }

        Some(suspect)
    }

    fn weigh_congestion(&self, suspect: &mut Suspect) {
        let finding = suspect.finding;
        let kind = word(finding, "kind");
        let has_own_victims = !suspect.hosts.is_empty();
        let are_all_own = suspect.hosts.len() == finding.hosts.len();

        let is_held_by_host = kind == "slow-receiver" || finding.check == "pause-storm";
        if is_held_by_host || kind == "incast" {
            suspect.receiver = self.receiver(finding);
        }
        suspect.hosts = self.own(suspect.receiver.as_slice());
        let has_own_receiver = !suspect.hosts.is_empty();

        let waits = loss::waits_within(self.usage, loss::spans_of(finding));
        let measured = loss::held_up(&waits);

        let is_own_incast = match kind {
            // Other jobs' hosts may wait behind it as well, but they do not send to this job.
            "incast" => has_own_victims && (has_own_receiver || are_all_own),
            "out-of-view" => {
                let own = waits.iter().filter(|wait| wait.is_own_incast);
                own.map(|wait| wait.seconds).sum::<f64>() > measured / 2.0
            }
            _ => false,
        };

        if is_own_incast {
            suspect.blame = Blame::OwnTraffic;
        } else if is_held_by_host && has_own_receiver {
            suspect.blame = Blame::Host;
        }

        let knows_waits = self.usage.links.iter().any(|link| link.stall.seconds > 0.0);
        let is_measured = knows_waits && (has_own_victims || !has_own_receiver);
        let bound = loss::bound_of(finding);

        let seconds = if is_measured {
            let corrected = measured * self.tick_correction(finding);
            Some(corrected.min(bound.unwrap_or(corrected)))
        } else {
            bound
        };
        suspect.loss = seconds.map(|seconds| Loss::of_time(Basis::HeldUp, seconds, self.usage));
    }

    /// The factor by which the search for roots found the estimate of a tick to be too short.
    fn tick_correction(&self, finding: &Finding) -> f64 {
        let factor = || {
            let is_estimated = finding.evidence.get("tick_estimated")?.as_bool()?;
            let fitted = finding.evidence.get("tick_seconds")?.as_f64()?;
            let port = self.topology.find_port(finding.ports.first()?)?;

            is_estimated.then_some(fitted / self.topology.tick_seconds(port)?)
        };

        factor().unwrap_or(1.0).max(1.0)
    }

    fn receiver(&self, finding: &Finding) -> Option<String> {
        let stated = word(finding, "receiver");
        if !stated.is_empty() {
            return Some(stated.into());
        }

        let port = self.topology.find_port(finding.ports.first()?)?;
        let ends = [self.topology[port].peer, Some(port)].into_iter().flatten();
        let mut nodes = ends.map(|end| self.topology.node_of(end));

        let adapter = nodes.find(|node| node.is_host_adapter())?;
        Some(adapter.host())
    }

    fn own(&self, hosts: &[String]) -> Vec<String> {
        let own = hosts.iter().filter(|host| hostlist::has(self.hosts, host));
        own.cloned().collect()
    }

    /// It is false only if all its ports are on links that are up, and that the job left idle.
    fn is_on_used_link(&self, finding: &Finding) -> bool {
        let is_idle = |reference| {
            let port = self.topology.find_port(reference)?;
            let link = self.usage.link_at(self.topology, port)?;

            Some(link.is_up && link.peak? < USED * link.capacity?)
        };

        let mut ports = finding.ports.iter();
        finding.ports.is_empty() || ports.any(|port| is_idle(port) != Some(true))
    }
}

/// A slow adapter is a symptom. A straggler, or a fault of its own link, tells more.
fn explain_slow_adapters(suspects: &mut Vec<Suspect>) {
    let is_symptom = |suspect: &mut Suspect| suspect.finding.check == "slow-host";
    let symptoms: Vec<Suspect> = suspects.extract_if(.., is_symptom).collect();

    for symptom in symptoms {
        let cause = suspects.iter_mut().find(|other| {
            let explains = ["slow-rank", "link-degraded"].contains(&other.finding.check.as_str());
            let shares_host = other.hosts.iter().any(|host| symptom.hosts.contains(host));

            explains && shares_host && other.weight() >= NOTICEABLE
        });

        match cause {
            Some(cause) => cause.loss = cause.loss.or(symptom.loss),
            None => suspects.push(symptom),
        }
    }
}

/// A text of a finding's evidence, or nothing.
pub(crate) fn word<'a>(finding: &'a Finding, key: &str) -> &'a str {
    let value = finding.evidence.get(key);
    value.and_then(|value| value.as_str()).unwrap_or("")
}
