//! The count of what a plan changes.

use fabtop_model::text::count;
use std::collections::BTreeMap;

/// What was sent, or in a dry run would be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    /// The ports that get their first LID.
    pub new_lids: usize,
    /// The ports that had another LID, each in words.
    pub moved_lids: Vec<String>,
    /// How many ports change in each of PortInfo's other settings.
    pub port_settings: BTreeMap<&'static str, usize>,
    /// The ports whose partition table changes.
    pub partition_tables: usize,
    /// The blocks of SL2VL and arbitration tables.
    pub lane_blocks: usize,
    /// The blocks of forwarding tables.
    pub forwarding_blocks: usize,
    /// The entries in those that get their first port.
    pub new_routes: usize,
    /// The entries that had another port, or lose theirs.
    pub moved_routes: usize,
    /// The blocks of multicast tables.
    pub multicast_blocks: usize,
    /// The ports that become active.
    pub activated_ports: usize,
}

impl Changes {
    /// One phrase for each kind of change. There is none if nothing changes.
    pub fn phrases(&self) -> Vec<String> {
        let mut phrases = Vec::new();
        let mut add = |number: usize, noun: &str, pattern: &str| {
            if number > 0 {
                phrases.push(pattern.replace("{}", &count(number, noun)));
            }
        };

        add(self.new_lids, "port", "a first LID for {}");
        add(self.moved_lids.len(), "port", "another LID for {}");
        for (setting, &ports) in &self.port_settings {
            add(ports, "port", &format!("{setting} of {{}}"));
        }

        add(self.partition_tables, "port", "the partitions of {}");
        add(
            self.lane_blocks,
            "block",
            "{} of SL2VL and arbitration tables",
        );
        add(self.forwarding_blocks, "block", "{} of forwarding tables");
        add(self.new_routes, "new route", "{}");
        add(self.moved_routes, "moved route", "{}");
        add(self.multicast_blocks, "block", "{} of multicast tables");
        add(self.activated_ports, "port", "the state of {} to Active");

        phrases
    }
}
