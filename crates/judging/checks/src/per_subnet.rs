//! Judging each subnet by itself, for the checks of LIDs, managers, partitions and routes.

use fabtop_engine::{Context, Description, Detection, Evidence, Judgement, Skip, Verdict, View};
use fabtop_topology::Subnet;
use std::fmt::{self, Display};

/// Runs `detect` on each subnet, and gathers the results.
///
/// The check is skipped only if every subnet is. Otherwise each subnet that was skipped is noted
/// in a sentence that begins with `subject`, a plural such as "Routes".
pub fn judge(
    view: &View,
    subject: &'static str,
    mut detect: impl FnMut(&Subnet) -> Result<Vec<Detection>, Skip>,
) -> Verdict {
    let subnets = view.subnets();
    let mut judgement = Judgement::default();
    let mut skipped = Vec::new();

    for subnet in subnets.iter() {
        match detect(subnet) {
            Ok(detections) => {
                let detections = detections.into_iter().map(|found| within(subnet, found));
                judgement.detections.extend(detections);
            }
            Err(reason) => skipped.push(SkippedSubnet {
                subject,
                subnet: SubnetName::of(subnet),
                reason,
            }),
        }
    }

    if skipped.len() == subnets.len() {
        return Err(skipped[0].reason);
    }

    for gap in skipped {
        judgement.gaps.push(Box::new(gap));
    }

    Ok(judgement)
}

/// What tells a subnet from the others in keys and locations. It adds nothing for a lone subnet.
#[derive(Clone)]
pub struct SubnetName(Option<String>);

impl SubnetName {
    /// The name of this subnet.
    pub fn of(subnet: &Subnet) -> SubnetName {
        SubnetName(subnet.name.clone())
    }

    /// Completes a key that is unique only within a subnet, as a LID is.
    pub fn key(&self, key: impl Display) -> String {
        match &self.0 {
            Some(name) => format!("{key}@{name}"),
            None => key.to_string(),
        }
    }

    /// Completes a location that does not itself tell which subnet it is in.
    pub fn locate(&self, location: impl Display) -> String {
        match &self.0 {
            Some(_) => format!("{location} in {self}"),
            None => location.to_string(),
        }
    }
}

impl Display for SubnetName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Some(name) => write!(f, "subnet {name}"),
            None => f.write_str("the subnet"),
        }
    }
}

struct SkippedSubnet {
    subject: &'static str,
    subnet: SubnetName,
    reason: Skip,
}

impl Display for SkippedSubnet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Skip(reason) = self.reason;
        let subject = self.subject;

        write!(f, "{subject} were not judged in {}: {reason}.", self.subnet)
    }
}

/// A check's own evidence, with the subnet in which it was found.
struct InSubnet {
    name: String,
    evidence: Box<dyn Evidence>,
}

impl Evidence for InSubnet {
    fn describe(&self, context: &Context) -> Description {
        self.evidence.describe(context).with("subnet", &self.name)
    }
}

fn within(subnet: &Subnet, mut detection: Detection) -> Detection {
    if let Some(name) = &subnet.name {
        detection.evidence = Box::new(InSubnet {
            name: name.clone(),
            evidence: detection.evidence,
        });
    }

    detection
}
