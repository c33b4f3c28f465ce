//! Subnet managers.

use crate::Guid;

/// A subnet manager, as SMInfo describes it. It belongs to the subnet of its port.
#[derive(Clone, Debug, PartialEq)]
pub struct Manager {
    /// The port on which it runs.
    pub port_guid: Guid,
    /// The highest priority wins an election, and among equals the lowest GUID.
    pub priority: u8,
    /// SMInfo's SMState, such as [`Manager::MASTER`].
    pub state: u8,
    /// SMInfo's ActCount, which rises while the manager works.
    pub activity: Option<u32>,
    /// The activity count stood still while it was watched.
    pub stalled: bool,
}

impl Manager {
    /// The state of a manager that takes no part in elections.
    pub const NOT_ACTIVE: u8 = 0;
    /// The state of a manager that is still looking for others.
    pub const DISCOVERING: u8 = 1;
    /// The state of a manager that would take over from the master.
    pub const STANDBY: u8 = 2;
    /// The state of the manager that runs the subnet.
    pub const MASTER: u8 = 3;

    /// The state in words.
    pub fn state_name(&self) -> &'static str {
        match self.state {
            Manager::NOT_ACTIVE => "not active",
            Manager::DISCOVERING => "discovering",
            Manager::STANDBY => "standby",
            Manager::MASTER => "master",
            _ => "unknown",
        }
    }
}
