//! One tool's output within a file, and the steps by which readers fill it.
//!
//! Each part has a topology of its own, so a reader never meets another format's nodes.

use crate::flows::FlowTable;
use crate::read::Command;
use crate::readings::Readings;
use fabtop_model::{
    Cable, Guid, Lid, Manager, Nanos, NodeId, NodeKind, Port, PortId, PortState, Rate, Topology,
};
use fabtop_topology::lldp::Announcement;
use rustc_hash::FxHashSet;
use std::fmt::Display;
use std::sync::Arc;

/// Where nothing says what a node is, a port with a higher number than this shows a switch.
pub const MAX_ADAPTER_PORTS: u8 = 2;

/// A port as a part names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A port of the part's topology.
    Port(PortId),
    /// An index into [`Part::lid_ports`].
    ByLid(u32),
}

/// A port whose node is named only by a LID.
///
/// Subnets reuse LIDs, so which node that is can only be decided once every file has been read.
#[derive(Clone, Debug)]
pub struct LidPort {
    /// The node's LID.
    pub lid: Lid,
    /// The port's number on that node.
    pub number: u8,
    /// The number of the line that names it.
    pub line: usize,
    /// What a listing of links says of it. A table of counters says nothing.
    pub link: Option<LinkEnd>,
}

/// What a listing of links says of one end.
#[derive(Clone, Debug)]
pub struct LinkEnd {
    /// The description of its node, which may be empty.
    pub description: String,
    /// What its faceplate says.
    pub label: Option<Box<str>>,
    /// The link as this end sees it.
    pub status: LinkStatus,
    /// The other end, if that was named first.
    pub peer: Option<Place>,
}

/// How a link runs, as one of its ends sees it.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkStatus {
    /// Its width and speed.
    pub rate: Option<Rate>,
    /// The best rate that the port accepts.
    pub max_enabled_rate: Option<Rate>,
    /// How far it has come up.
    pub state: Option<PortState>,
    /// The code of its physical state.
    pub physical_state: Option<u8>,
}

impl LinkStatus {
    /// Gives the port what is not yet known of it.
    pub fn fill(&self, port: &mut Port) {
        port.rate = port.rate.or(self.rate);
        port.max_enabled_rate = port.max_enabled_rate.or(self.max_enabled_rate);
        port.state = port.state.or(self.state);
        port.physical_state = port.physical_state.or(self.physical_state);
    }
}

/// The files of ibdiagnet2 that hold readings, some of which one run writes twice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IbdiagnetFile {
    /// `ibdiagnet2.db_csv`.
    Database,
    /// `ibdiagnet2.pm`.
    Pm,
    /// `ibdiagnet2.cables`.
    Cables,
    /// `ibdiagnet2.net_dump_ext`.
    NetDumpExt,
}

/// Something wrong with a line, which the parser turns into a problem.
pub struct Complaint {
    /// The number of the line.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

/// A line that no format took.
#[derive(Clone, Debug)]
pub struct ForeignLine {
    pub number: usize,
    pub text: String,
}

/// The neighbours that one system lists.
pub struct LldpTable {
    /// Its name, where the file says.
    pub system: Option<String>,
    pub announcements: Vec<Announcement>,
}

/// What one tool's output says.
#[derive(Default)]
pub struct Part {
    /// The name of the file that holds it.
    pub file: String,
    /// The host that printed it, where a prefix or a heading says so.
    pub host: Option<String>,
    /// Where parts disagree, the one of lower rank wins.
    pub rank: usize,
    /// The nodes that it names by GUID or by name.
    pub topology: Topology,
    /// The ports that it names only by LID.
    pub lid_ports: Vec<LidPort>,
    /// The LID of each port GUID, from `guid2lid`.
    pub assigned_lids: Vec<(Guid, Lid)>,
    /// The counters' totals.
    pub readings: Readings<Place>,
    /// The counters' changes between ibdiagnet2's two readings.
    pub differences: Readings<Place>,
    /// How long ibdiagnet2 waited between its two readings.
    pub pause_seconds: Option<f64>,
    /// How long ibdiagnet2 took for both readings and the pause between them.
    pub counter_stage_seconds: Option<f64>,
    /// When the tool ran.
    pub time: Option<Nanos>,
    /// When the run of ibdiagnet2 that wrote it began.
    pub run_start: Option<Nanos>,
    /// It shows only a part of the fabric.
    pub is_scoped: bool,
    /// The ports that it names only by label, whose numbers are therefore not certain.
    pub ports_by_label: FxHashSet<PortId>,
    /// Which of ibdiagnet2's files of counters it is.
    pub ibdiagnet_file: Option<IbdiagnetFile>,
    /// The nodes on which it says that the tool ran.
    pub origins: Vec<Guid>,
    /// The directed routes that got no answer, where it does not say from which node they lead.
    pub silent_routes: Vec<Vec<u8>>,
    /// The cables of a cabling plan.
    pub planned_cables: Vec<Cable>,
    /// How many lines of a cabling plan could not be read.
    pub lost_plan_lines: usize,
    /// The unrecognised lines before its first, of which the last may be a heading.
    pub lines_before: Vec<ForeignLine>,
    /// The command line of `mlxlink` that printed it, which alone names the port.
    pub mlxlink_command: Option<String>,
    /// Its tool prints no host's name, so its reader follows the command lines.
    pub follows_commands: bool,
    /// For such a reader, the latest command line before the current line.
    pub command: Option<Arc<Command>>,
    /// The tables of neighbours, which become cables once all files are read.
    pub lldp_tables: Vec<LldpTable>,
    /// The entries of a node name map.
    pub names: Vec<(Guid, String)>,
    /// A table of flows.
    pub flows: Option<FlowTable>,
    /// The number of the line that is being read.
    pub line: usize,
    /// Why a table of counters, or a column of one, is of no use.
    pub table_losses: Vec<String>,
    /// What the parser has yet to report.
    pub complaints: Vec<Complaint>,
    /// The same for losses that could hide a fault, and so leave no verdict.
    pub losses: Vec<Complaint>,
}

impl Part {
    /// Takes the unrecognised line before its first.
    pub fn take_heading(&mut self) -> Option<String> {
        let lines = std::mem::take(&mut self.lines_before);
        lines.into_iter().next_back().map(|line| line.text)
    }

    /// The number of the latest command's line.
    pub fn command_line(&self) -> Option<usize> {
        self.command.as_ref().map(|command| command.line)
    }

    /// The host that a prefix, a heading or the latest prompt names.
    pub fn named_host(&self) -> Option<&str> {
        let of_prompt = || self.command.as_ref()?.host.as_deref();
        self.host.as_deref().or_else(of_prompt)
    }

    /// Reports a second reading of a port, by a tool that prints no times.
    pub fn report_repeat(&mut self, port: &str) {
        let message = format!(
            "{port} is read twice, with no time; keep the earlier output in a file of its own, \
             and give that as --baseline"
        );
        self.report_loss(self.line, message);
    }

    /// Reports something wrong with the current line.
    pub fn complain(&mut self, message: impl Display) {
        self.complaints.push(Complaint {
            line: self.line,
            message: message.to_string(),
        });
    }

    /// Reports a loss that could hide a fault.
    pub fn report_loss(&mut self, line: usize, message: impl Display) {
        let message = message.to_string();
        self.losses.push(Complaint { line, message });
    }

    /// A port, from an input that gives a switch's own GUID but only the port GUID of an adapter.
    pub fn port_by_guid(&mut self, kind: NodeKind, guid: Guid, number: u8) -> PortId {
        let node = self.topology.find_guid(guid).unwrap_or_else(|| {
            let node = self.topology.add_node(guid.into(), kind);
            self.topology[node].known_by_port = kind != NodeKind::Switch;
            node
        });

        let port = self.topology.port(node, number);
        if self.topology[node].known_by_port {
            self.topology.set_port_guid(port, guid);
        }

        port
    }

    /// A port whose node is named only by a LID.
    pub fn port_by_lid(&mut self, lid: Lid, number: u8, link: Option<LinkEnd>) -> Place {
        let place = Place::ByLid(self.lid_ports.len() as u32);

        self.lid_ports.push(LidPort {
            lid,
            number,
            line: self.line,
            link,
        });

        place
    }

    /// Gives a LID to the port, or to its switch, unless that has one. `None` is for a LID that
    /// the input shows as unassigned.
    pub fn set_lid(&mut self, port: PortId, lid: Option<Lid>) {
        let addressed = addressed_port(&mut self.topology, port);
        let addressed = &mut self.topology[addressed];
        addressed.lid = addressed.lid.or(lid);
        addressed.lid_unassigned = addressed.lid.is_none();
    }

    /// Gives the node a description, unless it has one.
    pub fn describe(&mut self, node: NodeId, description: &str) {
        if self.topology[node].description.is_empty() {
            self.topology[node].description = description.into();
        }
    }

    /// Joins two ports, or complains if either has another cable.
    pub fn connect(&mut self, near: PortId, far: PortId) {
        if !self.topology.connect(near, far) {
            self.complain(format!(
                "{} or {} is already cabled elsewhere; the earlier line was kept",
                self.topology.label(near),
                self.topology.label(far)
            ));
        }
    }

    /// Adds a subnet manager, in place of an earlier report of the same one.
    pub fn add_manager(&mut self, manager: Manager) {
        let managers = self.topology.managers.get_or_insert_default();
        managers.retain(|known| known.port_guid != manager.port_guid);
        managers.push(manager);
    }
}

/// The port that holds the LID and GUID of `port`. A switch's port 0 is added if it is new.
pub fn addressed_port(topology: &mut Topology, port: PortId) -> PortId {
    let node = topology[port].node;

    if topology[node].is_switch() {
        topology.port(node, 0)
    } else {
        port
    }
}
