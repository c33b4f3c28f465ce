//! Small dumps of a subnet, and a way to read them, for the tests of this crate.

use crate::{Files, parse};
use fabtop_model::{Collector, Frame, Problem, Topology, Window};
use std::sync::Arc;

/// All that some files gave.
pub struct Loaded {
    /// Their merged topology.
    pub topology: Arc<Topology>,
    /// Their readings.
    pub frames: Vec<Frame>,
    /// The window of their differences.
    pub differences: Option<Window>,
    /// What was wrong with them.
    pub problems: Vec<String>,
}

/// Reads and merges files, each given by its name and its text.
pub fn load(files: &[(&str, &str)]) -> Loaded {
    let mut contents = Vec::new();
    for (name, text) in files {
        let content = parse(name, text.as_bytes()).unwrap();
        contents.push(content.expect("the file has a known format"));
    }

    let mut problems = Vec::new();
    let mut files = Files::merge(contents, 0, &mut problems);

    let mut frames = Vec::new();
    let mut frame = Frame::default();
    while files.read(&mut frame, &mut problems) {
        frames.push(frame.clone());
    }

    Loaded {
        topology: files.topology(),
        frames,
        differences: files.differences(),
        problems: problems.iter().map(Problem::to_string).collect(),
    }
}

/// Reads one file.
pub fn load_one(text: &str) -> Loaded {
    load(&[("file", text)])
}

impl Loaded {
    /// The label of each link, in order.
    pub fn links(&self) -> Vec<String> {
        let mut links = Vec::new();
        for (near, far) in self.topology.links() {
            let mut ends = [self.topology.label(near), self.topology.label(far)];
            ends.sort();
            links.push(ends.join(" - "));
        }

        links.sort();
        links
    }

    /// Every value as `port counter=value`, frame by frame.
    pub fn values(&self) -> Vec<String> {
        let mut values = Vec::new();

        for frame in &self.frames {
            for owner in &frame.layout.owners {
                let port = frame.layout.label(owner);
                for (slot, counter) in owner.series() {
                    if let Some(raw) = frame.get(slot) {
                        values.push(format!("{port} {}={:?}", counter.name, counter.value(raw)));
                    }
                }
            }
        }

        values
    }
}

/// A switch with LID 1 and a host with LID 2. Only the names and GUIDs differ between subnets.
pub struct Subnet {
    /// A hexadecimal letter, which is in each GUID and name.
    letter: char,
}

/// The subnet of `leaf-a` and `host-a`.
pub const A: Subnet = Subnet { letter: 'a' };

/// The subnet of `leaf-b` and `host-b`.
pub const B: Subnet = Subnet { letter: 'b' };

impl Subnet {
    /// Writes the subnet's GUIDs for `<SWITCH>`, `<HOST>` and `<PORT>`, and its letter for `?`.
    pub fn fill(&self, template: &str) -> String {
        template
            .replace("<SWITCH>", "0002c90300000?00")
            .replace("<HOST>", "0002c90300000?10")
            .replace("<PORT>", "0002c90300000?11")
            .replace('?', &self.letter.to_string())
    }

    /// The output of `ibnetdiscover`.
    pub fn ibnetdiscover(&self) -> String {
        self.fill(
            "switchguid=0x<SWITCH>(<SWITCH>)\n\
             Switch 8 \"S-<SWITCH>\" # \"leaf-?\" base port 0 lid 1 lmc 0\n\
             [3] \"H-<HOST>\"[1](<PORT>) # \"host-?\" lid 2 4xHDR\n\
             caguid=0x<HOST>\n\
             Ca 1 \"H-<HOST>\" # \"host-?\"\n\
             [1](<PORT>) \"S-<SWITCH>\"[3] # lid 2 lmc 0 \"leaf-?\" lid 1 4xHDR\n",
        )
    }

    /// The output of `iblinkinfo` for the switch alone.
    pub fn iblinkinfo_of_switch(&self) -> String {
        self.fill(
            "Switch: 0x<SWITCH> leaf-?:\n\
             1 3[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==> 2 1[  ] \"host-?\" ( )\n",
        )
    }

    /// The output of `iblinkinfo`.
    pub fn iblinkinfo(&self) -> String {
        let host = self.fill(
            "CA: host-?:\n\
             0x<PORT> 2 1[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==> 1 3[  ] \"leaf-?\" ( )\n",
        );

        host + &self.iblinkinfo_of_switch()
    }

    /// The output of `ibroute`.
    pub fn ibroute(&self) -> String {
        self.fill(
            "Unicast lids [0x0-0x2] of switch Lid 1 guid 0x<SWITCH> (leaf-?):\n\
             0x0001 000\n\
             0x0002 003\n\
             2 valid lids dumped\n",
        )
    }

    /// A database of ibdiagnet2, in which the switch's port waited for this many ticks.
    pub fn database(&self, clock: &str, pause_seconds: u8, wait: u32) -> String {
        self.fill(&format!(
            "START_RUN_INFO\n\
             Date,Args\n\
             2026-12-21 {clock},--pm_pause_time {pause_seconds}\n\
             END_RUN_INFO\n\
             START_PM_INFO\n\
             NodeGUID,PortNumber,PortXmitWait\n\
             0x<SWITCH>,3,{wait}\n\
             END_PM_INFO\n\
             START_PM_DELTA\n\
             NodeGUID,PortNumber,PortXmitWait\n\
             0x<SWITCH>,3,{wait}\n\
             END_PM_DELTA\n"
        ))
    }
}

/// The output of `perfquery` for port 3 of a LID.
pub fn perfquery(lid: u16, symbol_errors: u16) -> String {
    format!("# Port counters: Lid {lid} port 3\nSymbolErrorCounter:.....{symbol_errors}\n")
}
