//! `adapter-missing`: hosts that `--nodes` or `--job` asked for have no adapter on the fabric.

use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Skip, UnknownHosts, Verdict, View,
    require,
};
use fabtop_model::text::{count, listed};
use fabtop_model::{Confidence, Needs, Place, Repair, Severity, Topology, hostlist};
use std::collections::BTreeSet;

pub const CHECK: Definition = Definition::of_topology("adapter-missing", Needs::TOPOLOGY, judge);

const MAX_NAMED_RANGES: usize = 6;

struct AbsentHosts {
    hosts: Vec<String>,
    /// The adapters on the fabric that name no host, and so may be these hosts' own.
    unnamed_adapters: usize,
}

/// The hosts that are cabled to a fabric's switches.
#[derive(Default)]
struct Attendance {
    /// Each host's name, with and without its domain.
    names: BTreeSet<String>,
    named_adapters: usize,
    unnamed_adapters: usize,
}

fn judge(view: &View) -> Verdict {
    let Some(asked_for) = &view.options.hosts else {
        return Err(Skip("it needs --nodes or --job"));
    };
    require(!view.topology.damaged, "the topology is incomplete")?;

    let present = Attendance::of(view.topology);
    let has_names = present.named_adapters > present.unnamed_adapters;
    require(has_names, "the input has no fabric of named hosts")?;

    let mut absent: Vec<String> = asked_for.difference(&present.names).cloned().collect();
    let fits_nothing = absent.len() == asked_for.len();

    let unknown = UnknownHosts::in_topology(asked_for, view.topology);
    absent.retain(|host| !unknown.is_misspelt(host));

    // A list that fits nothing is more likely misspelt, and then there is no verdict at all.
    if fits_nothing {
        let earlier = view.baseline.map(Attendance::of).unwrap_or_default();
        absent.retain(|host| earlier.names.contains(host) || present.has_neighbour_of(host));
    }
    if absent.is_empty() {
        return Ok(Vec::new().into());
    }

    let confidence = match present.unnamed_adapters {
        0 => Confidence::High,
        _ => Confidence::Medium,
    };
    let evidence = AbsentHosts {
        hosts: absent,
        unnamed_adapters: present.unnamed_adapters,
    };

    let detection = Detection::new(view.topology, "asked-for", Severity::Warning, evidence);
    Ok(vec![detection.with_confidence(confidence)].into())
}

impl Attendance {
    fn of(topology: &Topology) -> Attendance {
        let mut attendance = Attendance::default();

        for node in topology.nodes() {
            let is_cabled = node.ports().any(|port| topology.leads_to_switch(port));
            if !is_cabled || !node.is_host_adapter() {
                continue;
            }
            if node.host_and_rail().is_none() {
                attendance.unnamed_adapters += 1;
                continue;
            }

            let host = node.host();
            if let Some((short_name, _)) = host.split_once('.') {
                attendance.names.insert(short_name.into());
            }
            attendance.names.insert(host);
            attendance.named_adapters += 1;
        }

        attendance
    }

    /// Whether the name carries on a series of the fabric's, as `gpu17` does `gpu16`.
    fn has_neighbour_of(&self, host: &str) -> bool {
        let prefix = host.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let digits = &host[prefix.len()..];
        let Ok(number) = digits.parse::<u64>() else {
            return false;
        };

        let neighbours = [number.checked_sub(1), number.checked_add(1)];
        neighbours.into_iter().flatten().any(|neighbour| {
            let name = format!("{prefix}{neighbour:0width$}", width = digits.len());
            self.names.contains(&name)
        })
    }
}

impl Evidence for AbsentHosts {
    fn describe(&self, _context: &Context) -> Description {
        let location = listed(hostlist::ranges(&self.hosts), MAX_NAMED_RANGES);
        let summary = match self.hosts.len() {
            1 => "This host was asked for, and has no adapter on the fabric.".into(),
            hosts => format!("{hosts} hosts were asked for, and have no adapter on the fabric."),
        };
        let advice = "check their power and cables, and run `fabtop diagnose --local` on each.";

        let mut description = Description::new(location, summary, advice)
            .with("kind", "absent-host")
            .with("unnamed_adapters", self.unnamed_adapters);

        if self.unnamed_adapters > 0 {
            description.details.push(format!(
                "The fabric has {} with no host's name, which may be theirs; rdma-ndd names them.",
                count(self.unnamed_adapters, "adapter")
            ));
        }

        let repair = |host| Repair::at([Place::named(host)]).because("It is not on the fabric.");
        description.repairs = Some(self.hosts.iter().map(repair).collect());
        description.hosts = Some(self.hosts.clone());
        description
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auditing::{healthy, node, port, report_with};
    use fabtop_engine::Options;
    use fabtop_model::Report;

    fn ask_for(hosts: &str, topology: Topology) -> Report {
        let options = Options {
            hosts: Some(hostlist::expand(hosts).unwrap().into_iter().collect()),
            ..Options::default()
        };

        report_with(&[CHECK], options, topology)
    }

    #[test]
    fn hosts_that_are_there_give_nothing_with_or_without_their_domain() {
        let mut topology = healthy();
        let adapter = node(&topology, "node002");
        topology[adapter].description = "node002.cluster.example HCA-1".into();

        let report = ask_for("node[001-004]", topology);

        assert_eq!(report.judged, ["adapter-missing"]);
        assert_eq!(report.findings, []);
        assert!(report.no_verdict.is_empty());
    }

    #[test]
    fn the_absent_hosts_of_a_job_are_one_finding() {
        let mut topology = healthy();
        topology.disconnect(port(&topology, "node003"));

        let findings = ask_for("node[001-003],login1", topology).findings;

        assert_eq!(findings.len(), 1);
        assert_eq!(findings[0].hosts, ["login1", "node003"]);
        assert_eq!(findings[0].repairs.len(), 2);
    }

    #[test]
    fn the_next_host_of_a_series_is_absent_and_not_misspelt() {
        let report = ask_for("node005", healthy());

        assert_eq!(report.findings[0].location, "node005");
        assert!(report.no_verdict.is_empty());
    }

    #[test]
    fn names_that_fit_nothing_give_no_verdict() {
        for hosts in ["nodee[001-004]", "node999", "node1"] {
            let report = ask_for(hosts, healthy());

            assert_eq!(report.findings, []);
            assert!(report.no_verdict[0].contains(hosts), "{hosts}");
        }
    }

    #[test]
    fn a_host_in_another_case_or_domain_is_not_absent_and_is_not_cleared() {
        for hosts in ["node001,NODE002", "node001,node002.site", "NODE002"] {
            let report = ask_for(hosts, healthy());

            assert_eq!(report.findings, []);
            assert!(report.no_verdict[0].contains(" as node002;"), "{hosts}");
        }
    }

    #[test]
    fn a_damaged_dump_proves_no_absence() {
        let mut topology = healthy();
        topology.damaged = true;

        assert_eq!(ask_for("node[001-009]", topology).findings, []);
    }
}
