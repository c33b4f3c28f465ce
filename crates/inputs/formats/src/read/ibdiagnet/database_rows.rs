//! The sections of `ibdiagnet2.db_csv` that describe the fabric. Columns are found by name.

use super::banner;
use crate::part::Part;
use crate::read::comments::pause_seconds;
use crate::text::numbers::number;
use fabtop_model::{Guid, Lid, Manager, NodeId, NodeKind, PortId, PortState, Rate, Speed};
use std::borrow::Cow;
use std::ops::Range;

/// The bits of a width mask for 1, 2 and 4 lanes. Ports enable 8 and 12 without having them.
const CABLE_WIDTHS: u64 = 0x13;

/// The bit of Mellanox's own speed mask that stands for FDR10.
const FDR10: u8 = 1;

/// The value of LinkSpeedExtEnabled that is no mask, and turns all those speeds off.
const EXTENDED_SPEEDS_DISABLED: u8 = 30;

/// The stage of a run in which the counters are read twice.
const COUNTER_STAGE: &str = "Port Counters";

/// A stage that claims any other length is taken for a mistake.
const STAGE_SECONDS: Range<f64> = 0.0..1e6;

/// One row of a section.
pub struct Row<'a> {
    /// The key of each column's name.
    pub header: &'a [String],
    /// The row's cells, which may be fewer.
    pub cells: Vec<Cow<'a, str>>,
}

impl Row<'_> {
    fn text(&self, column: &str) -> Option<&str> {
        let index = self.header.iter().position(|name| name == column)?;
        Some(self.cells.get(index)?)
    }

    fn number<T: TryFrom<u64>>(&self, column: &str) -> Option<T> {
        number(self.text(column)?)
    }

    fn guid(&self, column: &str) -> Option<Guid> {
        self.number(column).map(Guid)
    }

    fn node(&self, column: &str, part: &mut Part) -> Option<NodeId> {
        Some(part.topology.node(self.guid(column)?, NodeKind::Adapter))
    }

    /// The port whose node GUID and number are in these two columns.
    pub fn port(&self, node_column: &str, number_column: &str, part: &mut Part) -> Option<PortId> {
        let number = self.number(number_column)?;
        let node = self.node(node_column, part)?;

        Some(part.topology.port(node, number))
    }
}

/// Reads a row of the named section. Returns `None` if it is damaged.
pub fn read(section: &str, row: &Row, part: &mut Part) -> Option<()> {
    match section {
        "RUN_INFO" => read_run(row, part),
        "STAGE_PERF_INFO" => read_stage(row, part),
        "NODES" => read_node(row, part),
        "NODES_INFO" => read_firmware(row, part),
        "PORTS" => read_port(row, part),
        "PORT_HIERARCHY_INFO" => read_label(row, part),
        "LINKS" => read_link(row, part),
        "PM_PORT_SAMPLES_CONTROL" => read_tick(row, part),
        "SM_INFO" => read_manager(row, part),
        "AR_INFO" => read_adaptive_routing(row, part),
        _ => Some(()),
    }
}

fn read_run(row: &Row, part: &mut Part) -> Option<()> {
    if let Some(seconds) = row.text("args").and_then(pause_seconds) {
        part.pause_seconds = Some(seconds);
    }

    part.is_scoped |= row.text("args").is_some_and(banner::is_scoped);
    part.time = Some(banner::run_time(row.text("date")?)?);
    part.run_start = part.time;
    Some(())
}

fn read_stage(row: &Row, part: &mut Part) -> Option<()> {
    if row.text("name").map(str::trim) == Some(COUNTER_STAGE) {
        let seconds = row.text("real").and_then(|real| real.trim().parse().ok());
        part.counter_stage_seconds = seconds.filter(|seconds| STAGE_SECONDS.contains(seconds));
    }

    Some(())
}

fn read_node(row: &Row, part: &mut Part) -> Option<()> {
    let kind = NodeKind::from_code(row.number("nodetype")?)?;
    let id = part.topology.node(row.guid("nodeguid")?, kind);

    let node = &mut part.topology[id];
    node.kind = kind;
    node.description = row.text("nodedesc")?.into();
    node.port_count = node.port_count.max(row.number("numports")?);
    node.system = row.guid("systemimageguid");
    node.device_id = row.number("deviceid").unwrap_or(0);
    node.vendor_id = row.number("vendorid").unwrap_or(0);
    Some(())
}

fn read_firmware(row: &Row, part: &mut Part) -> Option<()> {
    let id = row.node("nodeguid", part)?;
    let board = row.text("fwinfopsid").filter(|&board| board != "N/A");

    let node = &mut part.topology[id];
    node.firmware = firmware_version(row).filter(|version| version != "0.0.0");
    node.board = board.map(Into::into);
    Some(())
}

fn firmware_version(row: &Row) -> Option<String> {
    let major: u32 = row.number("fwinfoextendedmajor")?;
    let minor: u32 = row.number("fwinfoextendedminor")?;
    let subminor: u32 = row.number("fwinfoextendedsubminor")?;

    Some(format!("{major}.{minor}.{subminor}"))
}

fn read_port(row: &Row, part: &mut Part) -> Option<()> {
    let id = row.port("nodeguid", "portnum", part)?;

    let has_address = !part.topology.node_of(id).is_switch() || part.topology[id].is_management();
    if has_address {
        part.topology.set_port_guid(id, row.guid("portguid")?);
        part.topology[id].lmc = row.number("lmc").unwrap_or(0);
        part.topology[id].gid_prefix = row.number("gidprfx").filter(|&prefix| prefix != 0);
        if let Some(lid) = row.number("lid") {
            part.set_lid(id, Lid::assigned(lid));
        }
    }

    let port = &mut part.topology[id];
    port.state = row.number("portstate").and_then(PortState::from_code);
    port.physical_state = row.number("portphystate");

    let has_link = !port.is_management() && port.state > Some(PortState::Down);
    if has_link {
        port.rate = rate(row.number("linkwidthactv")?, row.number("linkspeedactv")?);
        port.max_enabled_rate = max_enabled_rate(row);
        port.mtu = row.number("nmtu").and_then(mtu_bytes);
    }

    Some(())
}

fn max_enabled_rate(row: &Row) -> Option<Rate> {
    let widths: u64 = row.number("linkwidthen")?;
    rate(widths & CABLE_WIDTHS, row.number("linkspeeden")?)
}

/// The best rate in a mask of widths, and in four masks of speeds that have a byte each.
fn rate(widths: u64, speeds: u64) -> Option<Rate> {
    let [legacy, extended, mellanox, extended_2, ..] = speeds.to_le_bytes();

    let extended = match extended {
        EXTENDED_SPEEDS_DISABLED => 0,
        mask => mask,
    };

    let mut speed = Speed::from_masks(legacy.into(), extended.into(), extended_2.into());
    if mellanox & FDR10 != 0 {
        speed = speed.max(Speed::Fdr10);
    }

    let width = Rate::width_from_mask(widths)?;
    Some(Rate { width, speed })
}

fn mtu_bytes(code: u8) -> Option<u16> {
    match code {
        1 => Some(256),
        2 => Some(512),
        3 => Some(1024),
        4 => Some(2048),
        5 => Some(4096),
        _ => None,
    }
}

fn read_label(row: &Row, part: &mut Part) -> Option<()> {
    let port = row.port("nodeguid", "portnum", part)?;
    let port = &mut part.topology[port];

    // Early versions have no such column, and a port without a label repeats its number.
    if let Some(label) = row.text("label")
        && !["", "N/A", &port.number.to_string()].contains(&label)
    {
        port.label = Some(label.into());
    }

    Some(())
}

fn read_link(row: &Row, part: &mut Part) -> Option<()> {
    let near = row.port("nodeguid1", "portnum1", part)?;
    let far = row.port("nodeguid2", "portnum2", part)?;

    part.connect(near, far);
    Some(())
}

fn read_tick(row: &Row, part: &mut Part) -> Option<()> {
    let port = row.port("nodeguid", "portnumber", part)?;

    part.topology[port].tick = row.number("tick");
    Some(())
}

fn read_manager(row: &Row, part: &mut Part) -> Option<()> {
    part.add_manager(Manager {
        port_guid: row.guid("portguid")?,
        priority: row.number("priority")?,
        state: row.number("smstate")?,
        activity: row.number("actcount"),
        stalled: false,
    });

    Some(())
}

/// Routing is adaptive if any switch has it enabled, which the column `e` tells.
fn read_adaptive_routing(row: &Row, part: &mut Part) -> Option<()> {
    if let Some(enabled) = row.number::<u8>("e") {
        let adaptive = part.topology.adaptive.get_or_insert(false);
        *adaptive |= enabled != 0;
    }

    Some(())
}
