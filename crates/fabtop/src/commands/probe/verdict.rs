//! From a probe's results to its report and its exit status.

use super::args::Args;
use super::roster::Roster;
use crate::input::{self, Input};
use crate::judging::CheckArgs;
use crate::output::{self, Problems};
use crate::probed::{Pairs, ReportWithPairs};
use anyhow::Result;
use fabtop_engine::{Engine, Outlook};
use fabtop_model::text::{listed, printable};
use fabtop_model::{PairFailure, PortRef, PortState, Problem, Purpose, Report, Topology};
use fabtop_terminal::report::{self, Style};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::Arc;

const SLOW_PATH: &str = "slow-path";
const MAX_NAMED_PORTS: usize = 8;

/// How a probe ended.
pub struct Ending {
    /// The hosts and the fabric, with the probe's results.
    pub topology: Arc<Topology>,
    /// Why a port was left out.
    pub excuses: BTreeMap<PortRef, String>,
    pub was_interrupted: bool,
}

/// The checks, ready for the results.
///
/// They judge only the topology, of which the results are part. The counters' own checks would
/// take the probe's load for a fault.
pub struct Judge<'a> {
    args: &'a Args,
    engine: Engine,
    input: Input,
}

impl<'a> Judge<'a> {
    /// Reads the configuration and the baseline, so that a mistake in them costs no traffic.
    pub fn new(
        args: &'a Args,
        name: String,
        roster: &Roster,
        problems: &[Problem],
    ) -> Result<Judge<'a>> {
        let mut input = Input::of_topology(roster.topology.clone(), name, Problems::default());
        // A fault that none of these hosts can meet must not fail their probe.
        input.hosts = roster.job_hosts();
        input.problems.extend(problems.iter().cloned());

        let checks = CheckArgs {
            config: args.config.clone(),
            ..CheckArgs::default()
        };
        let mut engine = checks.engine(&mut input, Outlook::WholeSpan)?;
        if !args.baseline.is_empty() {
            engine.set_baseline(input::baseline(&args.baseline, &mut input)?);
        }

        Ok(Judge {
            args,
            engine,
            input,
        })
    }

    /// What the checks make of the results.
    pub fn judge(&mut self, ending: &Ending) -> Report {
        self.engine.set_topology(&ending.topology);

        let mut report = self.engine.report();
        report.skipped.retain(|skipped| skipped.check == SLOW_PATH);
        report.coverage.notes.extend(unmeasured(ending));
        report
    }

    /// Prints the report, and returns the exit status.
    pub fn report(mut self, ending: &Ending, problems: Vec<Problem>) -> Result<u8> {
        self.input.problems.extend(problems);
        let mut report = self.judge(ending);

        let mut findings = report.findings.iter();
        let has_failed = findings.any(|finding| self.args.fail_on.includes(finding.severity));

        let mut causes = std::mem::take(&mut report.no_verdict);
        causes.extend(lack_of_verdict(ending, has_failed));
        report.no_verdict.extend(self.input.problems.voiding());
        report.no_verdict.extend(causes.iter().cloned());

        // A reader that stops early must not turn a bad fabric into status 0.
        if let Err(error) = self.print(&ending.topology, &report)
            && !output::is_closed_pipe(&error)
        {
            return Err(error);
        }

        for cause in causes {
            output::warn(cause);
        }
        if report.no_verdict.is_empty() {
            Ok(u8::from(has_failed))
        } else {
            Ok(output::STATUS_FAILED)
        }
    }

    fn print(&self, topology: &Topology, report: &Report) -> Result<()> {
        let mut out = output::stdout();
        let pairs = Pairs::of(topology);

        if self.args.json {
            return self.input.json(ReportWithPairs { report, pairs }, &mut out);
        }

        let style = Style {
            colour: output::colour(),
            everything: self.args.all,
        };
        report::write(report, &self.input.title(), style, &mut out)?;
        if let Some(pairs) = pairs {
            pairs.write(self.args.all, &mut out)?;
        }
        Ok(out.flush()?)
    }
}

/// The ports that traffic was tried on. An adapter that refused has tried none.
fn measured_ports(topology: &Topology) -> BTreeSet<&PortRef> {
    let pairs = topology.probe.iter().flat_map(|probe| &probe.pairs);
    let tried = pairs.filter(|pair| pair.failure != Some(PairFailure::Refused));

    tried.flat_map(|pair| [&pair.from, &pair.to]).collect()
}

/// A fault that explains why nothing was measured is a verdict.
fn lack_of_verdict(ending: &Ending, has_failed: bool) -> Option<String> {
    if ending.was_interrupted {
        return Some("the probe was interrupted, so only some rounds are judged".into());
    }
    if has_failed || !measured_ports(&ending.topology).is_empty() {
        return None;
    }

    Some(
        "nothing was measured, which takes two working ports on one network; add hosts, or name \
         ports that can reach each other with --device"
            .into(),
    )
}

/// One sentence for each reason for which hosts' ports were not measured.
fn unmeasured(ending: &Ending) -> Vec<String> {
    let topology = &ending.topology;
    let measured = measured_ports(topology);
    let mut by_reason: BTreeMap<&str, Vec<String>> = BTreeMap::new();

    for port in topology.port_ids() {
        let node = topology.node_of(port);
        let reference = topology.reference(port);
        let is_for_management = node
            .attachment
            .as_ref()
            .is_some_and(|attachment| attachment.purpose == Purpose::Management);
        if node.local.is_none() || is_for_management || measured.contains(&reference) {
            continue;
        }

        let reason = match ending.excuses.get(&reference) {
            Some(excuse) => excuse,
            None if topology[port].state != Some(PortState::Active) => "the link is not active",
            None => "no traffic could be tried",
        };
        let labels = by_reason.entry(reason).or_default();
        labels.push(topology.label(port));
    }

    let mut sentences = Vec::new();
    for (reason, ports) in by_reason {
        let ports = listed(ports, MAX_NAMED_PORTS);
        sentences.push(format!("Not measured: {ports} ({}).", printable(reason)));
    }
    sentences
}
