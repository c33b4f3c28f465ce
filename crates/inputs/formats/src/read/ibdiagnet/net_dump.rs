//! `ibdiagnet2.net_dump`: a heading for each switch, and a row for each of its ports.
//!
//! ```text
//! "leaf01", Mellanox, 0x0002c90300000a00, LID 1
//!   1/1/1 : 1 : ACT : LINK UP : 5 : 4x : 100 : RS-FEC : NO-RTR : 0xb01 : 1 : 2 : "gpu1 mlx5_0"
//! ```

use crate::part::Part;
use crate::read::link_lists::lane_speed;
use crate::read::reader::{Outcome, Reader};
use crate::text::numbers::number;
use crate::text::words::{number_after, quoted};
use fabtop_model::{Guid, Lid, NodeId, NodeKind, PortId, PortState, Rate, Topology};
use rustc_hash::FxHashMap;

// The indices of a row's cells. The row of a port that is down may end after its speed.
const LABEL: usize = 0;
const NUMBER: usize = 1;
const STATE: usize = 2;
const WIDTH: usize = 5;
const SPEED: usize = 6;
const FAR_GUID: usize = 9;
const FAR_LABEL: usize = 10;
const FAR_LID: usize = 11;
const FAR_DESCRIPTION: usize = 12;

/// Whether the line is the heading of a switch.
pub fn opens(line: &str) -> bool {
    if !line.starts_with('"') {
        return false;
    }

    quoted(line, b'"').is_some_and(|name| name.after.contains(", 0x") && name.after.contains("LID"))
}

/// A cable whose far end is named by its faceplate, which a later row may explain.
struct PendingCable {
    near: PortId,
    far_guid: Guid,
    far_label: String,
    far_lid: Option<Lid>,
    far_description: String,
}

/// Reads the ports of any number of switches.
#[derive(Default)]
pub struct NetDumpReader {
    switch: Option<NodeId>,
    cables: Vec<PendingCable>,
}

impl Reader for NetDumpReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if opens(line) {
            return Outcome::of(self.read_heading(line, part));
        }

        // The description is last, and may hold colons.
        let cells = line.splitn(FAR_DESCRIPTION + 1, ':');
        let cells: Vec<&str> = cells.map(str::trim).collect();
        if cells.len() <= SPEED || line.starts_with('#') {
            return Outcome::Foreign;
        }

        Outcome::of(self.read_row(&cells, part))
    }

    fn note_lost_line(&mut self, part: &mut Part) {
        part.topology.damaged = true;
    }

    fn finish(&mut self, part: &mut Part) {
        let numbers = numbers_by_label(&part.topology);

        for cable in self.cables.drain(..) {
            let far_node = part.topology.find_guid(cable.far_guid);
            let listed = far_node.and_then(|node| numbers.get(&(node, cable.far_label.clone())));
            let far_number = listed.copied().or(number(&cable.far_label)).unwrap_or(1);

            let far = part.port_by_guid(NodeKind::Adapter, cable.far_guid, far_number);
            part.describe(part.topology[far].node, &cable.far_description);
            part.set_lid(far, cable.far_lid);
            part.connect(cable.near, far);
        }
    }
}

impl NetDumpReader {
    fn read_heading(&mut self, line: &str, part: &mut Part) -> Option<()> {
        self.switch = None;

        let description = quoted(line, b'"')?;
        let mut fields = description.after.split(',');
        let guid = Guid(fields.find_map(|field| number(field.trim()))?);
        let lid = number_after(description.after, "LID").and_then(Lid::assigned);

        let management_port = part.port_by_guid(NodeKind::Switch, guid, 0);
        let switch = part.topology[management_port].node;
        part.describe(switch, description.inside);
        part.set_lid(management_port, lid);

        self.switch = Some(switch);
        Some(())
    }

    fn read_row(&mut self, cells: &[&str], part: &mut Part) -> Option<()> {
        let near = part.topology.port(self.switch?, number(cells[NUMBER])?);

        let port = &mut part.topology[near];
        port.state = PortState::named(cells[STATE]);
        if cells[LABEL] != cells[NUMBER] {
            port.label = Some(cells[LABEL].into());
        }

        let is_up = port.state > Some(PortState::Down);
        let far_guid = cells.get(FAR_GUID).and_then(|guid| number(guid));
        let Some(far_guid) = far_guid.filter(|_| is_up) else {
            return Some(());
        };

        let speed = lane_speed(cells[SPEED]);
        port.rate = Rate::parse(cells[WIDTH]).map(|rate| Rate { speed, ..rate });

        let far_description = quoted(cells.get(FAR_DESCRIPTION)?, b'"')?;
        self.cables.push(PendingCable {
            near,
            far_guid: Guid(far_guid),
            far_label: cells[FAR_LABEL].into(),
            far_lid: number(cells[FAR_LID]).and_then(Lid::assigned),
            far_description: far_description.inside.into(),
        });
        Some(())
    }
}

/// The number of each port, by its node and what its faceplate says.
fn numbers_by_label(topology: &Topology) -> FxHashMap<(NodeId, String), u8> {
    let mut numbers = FxHashMap::default();

    for port in topology.ports() {
        let label = match &port.label {
            Some(label) => label.to_string(),
            None => port.number.to_string(),
        };
        numbers.insert((port.node, label), port.number);
    }

    numbers
}
