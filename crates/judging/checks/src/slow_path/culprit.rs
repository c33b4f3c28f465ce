//! Makes one detection of each thing at fault, whichever directions it spoils.

use super::cause::{Cause, Counters, port_of};
use super::whole_host;
use fabtop_engine::{Detection, cable_ends};
use fabtop_model::{Confidence, PortId, Probe, Severity, Topology};
use fabtop_tomography::{Analysis, Fault, Kind, Part, Symptom, leaf};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Where the fault is.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    /// It is in this part, which has no direction.
    Known(Part),
    /// It is in one of these.
    OneOf(Vec<Part>),
    /// It is somewhere on the way between the pairs, of which this is the first.
    Between(PortId, PortId),
}

/// What was measured in one direction.
pub struct Measured {
    /// The part with its direction, if one part is at fault.
    pub part: Option<Part>,
    /// The bandwidth or the latency, and that of like pairs.
    pub value: f64,
    pub usual: f64,
}

pub struct Culprit {
    pub symptom: Symptom,
    pub site: Site,
    pub cause: Cause,
    /// The worst direction comes first.
    pub measured: Vec<Measured>,
    pub kind: Kind,
    /// The senders and receivers that showed it.
    pub pairs: BTreeSet<(PortId, PortId)>,
    pub results: usize,
}

pub fn detect(topology: &Arc<Topology>, probe: &Probe, analysis: &Analysis) -> Vec<Detection> {
    let counters = Counters::new(topology, probe);
    let mut faults = analysis.faults.clone();
    faults.sort_by(|a, b| a.share.total_cmp(&b.share));

    let mut culprits: BTreeMap<(Symptom, Site), Culprit> = BTreeMap::new();
    for mut fault in faults {
        prefer_adapters(&mut fault, topology, analysis);
        narrow_by_errors(&mut fault, &counters);
        let found = Culprit::new(topology, analysis, &fault, &counters);

        match culprits.get_mut(&(found.symptom, found.site.clone())) {
            Some(known) => known.absorb(found),
            None => {
                culprits.insert((found.symptom, found.site.clone()), found);
            }
        }
    }

    whole_host::detect(topology, analysis, culprits.into_values())
}

/// A leaf is not to blame for pairs that all have the same adapter of it at one end.
fn prefer_adapters(fault: &mut Fault, topology: &Topology, analysis: &Analysis) {
    let first = &analysis.samples[fault.samples[0]];
    let is_on_suspect =
        |port| leaf(topology, port).is_some_and(|leaf| fault.parts.contains(&Part::Switch(leaf)));
    let is_in_all = |port| {
        let mut samples = fault.samples.iter().map(|&index| &analysis.samples[index]);
        samples.all(|sample| sample.from == port || sample.to == port)
    };

    let mut common = vec![first.from, first.to];
    common.retain(|&port| is_on_suspect(port) && is_in_all(port));
    if !common.is_empty() {
        fault.parts = common.into_iter().map(Part::Adapter).collect();
    }
}

/// Of links that the pairs cannot tell apart, the only one with errors is the one.
fn narrow_by_errors(fault: &mut Fault, counters: &Counters) {
    let mut erring = fault.parts.clone();
    erring.retain(|&part| counters.errors(part).is_some_and(|errors| errors > 0));

    // An adapter also counts what was lost on the way to it, so its errors single out nothing.
    if let [only] = erring[..]
        && only.adapter().is_none()
    {
        fault.parts = erring;
    }
}

impl Culprit {
    fn new(topology: &Topology, analysis: &Analysis, fault: &Fault, counters: &Counters) -> Self {
        let samples = fault.samples.iter().map(|&index| &analysis.samples[index]);
        let pairs: BTreeSet<_> = samples.map(|sample| (sample.from, sample.to)).collect();
        let first = &analysis.samples[fault.samples[0]];

        let site = match fault.parts[..] {
            [] => Site::Between(first.from, first.to),
            [only] => Site::Known(only.undirected(topology)),
            _ => {
                let parts = fault.parts.iter().map(|part| part.undirected(topology));
                Site::OneOf(parts.collect::<BTreeSet<_>>().into_iter().collect())
            }
        };
        let part = (fault.parts.len() == 1).then(|| fault.parts[0]);

        let value = match fault.symptom {
            Symptom::Late => fault.usual / fault.share,
            _ => fault.usual * fault.share,
        };
        let cause = match (fault.symptom, part) {
            (Symptom::Slow, Some(part)) => counters.cause_of_slowness(part, value),
            (Symptom::Late | Symptom::Unreachable, Some(part)) => counters.cause_of_trouble(part),
            _ => Cause::Unknown,
        };

        Culprit {
            symptom: fault.symptom,
            site,
            cause,
            measured: vec![Measured {
                part,
                value,
                usual: fault.usual,
            }],
            kind: first.kind,
            pairs,
            results: fault.samples.len(),
        }
    }

    /// Adds the other direction of the same thing.
    fn absorb(&mut self, other: Culprit) {
        // Other traffic in one direction does not excuse the other.
        if let Cause::OtherTraffic { .. } = self.cause {
            self.cause = other.cause;
        }

        self.measured.extend(other.measured);
        self.pairs.extend(other.pairs);
        self.results += other.results;
    }

    pub fn severity(&self) -> Severity {
        match (self.symptom, self.cause) {
            (Symptom::Corrupt | Symptom::Unreachable, _) => Severity::Critical,
            (_, Cause::OtherTraffic { .. }) => Severity::Info,
            _ => Severity::Warning,
        }
    }

    pub fn into_detection(self, topology: &Arc<Topology>) -> Detection {
        let severity = self.severity();
        let confidence = match self.site {
            Site::Known(part) if part.switch().is_none() => Confidence::High,
            Site::Known(_) => Confidence::Medium,
            Site::OneOf(_) | Site::Between(..) => Confidence::Low,
        };

        let key = format!("{}:{}", self.symptom_name(), self.site_key(topology));
        let ports = self.ports_at_fault(topology);
        let weight = self.results as f64;

        Detection::new(topology, key, severity, self)
            .with_confidence(confidence)
            .weighing(weight)
            .blaming(ports)
    }

    pub fn symptom_name(&self) -> &'static str {
        match self.symptom {
            Symptom::Corrupt => "corrupt",
            Symptom::Unreachable => "unreachable",
            Symptom::Refused => "refused",
            Symptom::Slow => "bandwidth",
            Symptom::Late => "latency",
        }
    }

    fn site_key(&self, topology: &Topology) -> String {
        let key = |part: &Part| match *part {
            Part::Send(port) | Part::Receive(port) | Part::Adapter(port) => {
                topology.reference(port).to_string()
            }
            Part::Trunk(port) | Part::Cable(port) => topology
                .reference(cable_ends(topology, port)[0])
                .to_string(),
            Part::OutOf(node) | Part::Into(node) => format!("{}/uplinks", topology[node].id),
            Part::Switch(node) => topology[node].id.to_string(),
        };

        match &self.site {
            Site::Known(part) => key(part),
            Site::OneOf(parts) => parts.iter().map(key).collect::<Vec<_>>().join("|"),
            Site::Between(from, to) => {
                format!("{}>{}", topology.reference(*from), topology.reference(*to))
            }
        }
    }

    /// A guess blames no port.
    fn ports_at_fault(&self, topology: &Topology) -> Vec<PortId> {
        let Site::Known(part) = self.site else {
            return Vec::new();
        };

        match (part, port_of(part)) {
            (Part::Adapter(port), _) if !matches!(self.cause, Cause::Errors { .. }) => vec![port],
            (_, Some(port)) => cable_ends(topology, port),
            (Part::Switch(node), None) => Vec::from_iter(topology[node].port(0)),
            (_, None) => {
                let ports = part
                    .switch()
                    .into_iter()
                    .flat_map(|leaf| topology[leaf].ports());
                ports
                    .filter(|&port| topology.leads_to_switch(port))
                    .collect()
            }
        }
    }
}
