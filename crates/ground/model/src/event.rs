//! What changed, and when.

use crate::{Finding, Nanos, PortRef, time};
use serde::{Deserialize, Serialize};

/// What kind of change an event tells of.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum EventKind {
    /// A finding appeared.
    FindingOpened,
    /// A finding's severity changed, or it could no longer be observed, or could again.
    FindingChanged,
    /// A finding is over.
    FindingCleared,
    /// A link is no longer in the topology.
    LinkDown,
    /// A link has entered the topology.
    LinkUp,
    /// A link's counter shows that it dropped and came back between two looks.
    LinkFlap,
    /// A link runs at another width or speed.
    RateChanged,
    /// An adapter or a router has left the fabric, with all its links.
    AdapterGone,
    /// An adapter or a router has joined the fabric.
    AdapterAdded,
    /// A switch has left the fabric, with whatever was reached only through it.
    SwitchGone,
    /// A switch has joined the fabric, with whatever is reached only through it.
    SwitchAdded,
    /// Another subnet manager is master, or none is.
    ManagerChanged,
    /// Switches send traffic out of other ports than before.
    RoutesChanged,
    /// A device runs other firmware.
    FirmwareChanged,
    /// A port has a cable or a module with another serial number.
    ModuleChanged,
    /// A device sent a trap to the subnet manager.
    Trap,
    /// The subnet manager logged an error.
    ManagerError,
}

impl EventKind {
    /// The kind as output spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One change of the fabric or of a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// When the change was seen.
    #[serde(with = "time")]
    pub time: Nanos,
    /// What kind of change it is.
    pub kind: EventKind,
    /// What changed, in words.
    pub location: String,
    /// What happened to it, in one line. It is empty in some older recordings.
    #[serde(default)]
    pub summary: String,
    /// The ports that it concerns.
    pub ports: Vec<PortRef>,
    /// The hosts that it concerns.
    pub hosts: Vec<String>,
    /// For a change of a finding, that finding as it then was.
    pub finding: Option<Box<Finding>>,
}
