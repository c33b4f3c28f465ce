//! What a command wants of its input.

use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::Needs;
use std::time::Duration;

/// How to open the input that the flags name.
#[derive(Clone, Copy, Default)]
pub struct OpenOptions {
    /// With no input named, read the fabric, where otherwise this node is read.
    pub fabric_by_default: bool,
    /// Read this node after all, if it has RDMA ports and none is on InfiniBand.
    pub falls_back_to_node: bool,
    /// What to collect from a live fabric.
    pub survey: DiscoveryOptions,
    /// Run the simulator in real time and without end.
    pub endless: bool,
    /// Print no problems, since a terminal view owns the screen.
    pub quiet: bool,
    /// Leave the problems of live collectors to their readings, which also tell when they end.
    pub defer_live_problems: bool,
    /// Go on if this node has nothing to read yet.
    pub patient: bool,
    /// Go on if this node has no device but shows a card, since that is a finding.
    pub judges_absence: bool,
    /// The word under which a wrapped job's processes keep their segments when they end.
    pub keeper: Option<&'static str>,
    /// How long the simulator runs for, in place of its scenario's own length.
    pub duration: Option<Duration>,
}

impl OpenOptions {
    /// The options of a command that runs for long, and so must follow a fabric's changes.
    pub fn following() -> OpenOptions {
        let needs = Needs {
            managers: true,
            ..Needs::TOPOLOGY
        };

        OpenOptions {
            survey: DiscoveryOptions {
                needs,
                follow: true,
            },
            ..OpenOptions::default()
        }
    }

    /// The options of a command that reads the fabric unless it is given another input.
    pub fn of_fabric(survey: DiscoveryOptions) -> OpenOptions {
        OpenOptions {
            fabric_by_default: true,
            survey,
            ..OpenOptions::default()
        }
    }
}
