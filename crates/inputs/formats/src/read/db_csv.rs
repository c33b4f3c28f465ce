//! ibdiagnet2's database: sections of CSV, whose columns are found by name. Its keys are never read.

use super::values::{cells, key, number, parse_time};
use super::{Line, Reader};
use crate::Content;
use fabtop_model::{Guid, Manager, NodeKind, PortId, PortState, Rate, Speed, catalogue};
use std::borrow::Cow;

/// What stands in `PM_DELTA` where there is no count.
const NO_COUNT: u64 = u64::MAX - 1;

#[derive(Default)]
pub struct Database {
    section: Option<String>,
    header: Vec<String>,
    columns: Vec<(usize, u32)>,
}

pub fn opens(line: &str) -> bool {
    line.strip_prefix("START_").is_some_and(|name| {
        name.trim_end_matches(',')
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    })
}

struct Row<'a>(&'a [String], Vec<Cow<'a, str>>);

impl Row<'_> {
    fn text(&self, column: &str) -> Option<&str> {
        Some(self.1.get(self.0.iter().position(|name| name == column)?)?)
    }

    fn get<T: TryFrom<u64>>(&self, column: &str) -> Option<T> {
        number(self.text(column)?)
    }

    fn port(&self, node: &str, number: &str, content: &mut Content) -> Option<PortId> {
        let number = self.get(number)?;
        let node = content
            .topology
            .node(Guid(self.get(node)?), NodeKind::Adapter);
        Some(content.topology.port(node, number))
    }

    /// Extended speeds are shifted left by 8, Mellanox's own by 16, and the second extended ones by 24.
    fn rate(width: u64, speeds: u64) -> Option<Rate> {
        let speed = Speed::from_masks(speeds & 0xff, speeds >> 8 & 0xff, speeds >> 24);
        Some(Rate {
            width: Rate::width_from_mask(width)?,
            speed: if speeds >> 16 & 1 == 1 {
                speed.max(Speed::Fdr10)
            } else {
                speed
            },
        })
    }
}

fn read_port(row: &Row, content: &mut Content) -> Option<()> {
    let id = row.port("nodeguid", "portnum", content)?;
    let topology = &mut content.topology;
    if !topology.node_of(id).is_switch() || topology[id].number == 0 {
        topology.set_port_guid(id, Guid(row.get("portguid")?));
        topology[id].lmc = row.get("lmc").unwrap_or(0);
        content.set_lid(id, row.get("lid").unwrap_or(0));
    }
    let port = &mut content.topology[id];
    (port.state, port.physical_state) = (
        row.get("portstate").and_then(PortState::from_code),
        row.get("portphystate"),
    );
    if port.number > 0 && port.state > Some(PortState::Down) {
        port.rate = Row::rate(row.get("linkwidthactv")?, row.get("linkspeedactv")?);
        port.max_enabled_rate = row
            .get::<u64>("linkwidthen")
            .zip(row.get("linkspeeden"))
            .and_then(|(widths, speeds)| Row::rate(widths & 0x13, speeds));
        port.mtu = row
            .get::<u8>("nmtu")
            .filter(|code| (1..=5).contains(code))
            .map(|code| 128 << code);
    }
    Some(())
}

impl Database {
    fn row(&self, section: &str, row: Row, content: &mut Content) -> Option<()> {
        match section {
            "RUN_INFO" => {
                content.stamp = Some(parse_time(row.text("date")?).ok()?);
                super::note_debris(row.text("args").unwrap_or(""), content);
            }
            "NODES" => {
                let kind = NodeKind::from_code(row.get("nodetype")?)?;
                let id = content.topology.node(Guid(row.get("nodeguid")?), kind);
                let node = &mut content.topology[id];
                (node.kind, node.description, node.port_count) = (
                    kind,
                    row.text("nodedesc")?.into(),
                    node.port_count.max(row.get("numports")?),
                );
                (node.system, node.device_id, node.vendor_id) = (
                    row.get("systemimageguid").map(Guid),
                    row.get("deviceid").unwrap_or(0),
                    row.get("vendorid").unwrap_or(0),
                );
            }
            "PORTS" => read_port(&row, content)?,
            "LINKS" => {
                let (a, b) = (
                    row.port("nodeguid1", "portnum1", content)?,
                    row.port("nodeguid2", "portnum2", content)?,
                );
                content.cable(a, b);
            }
            "PM_INFO" | "PM_DELTA" => {
                let port = row.port("nodeguid", "portnumber", content)?;
                let readings = if section == "PM_INFO" {
                    &mut content.readings
                } else {
                    &mut content.differences
                };
                readings.start_row(port, content.stamp);
                let counts = self.columns.iter().filter_map(|&(at, column)| {
                    Some((
                        column,
                        number(row.1.get(at)?).filter(|&raw| raw != NO_COUNT)?,
                    ))
                });
                counts.for_each(|(column, raw)| readings.add(column, raw));
            }
            "PM_PORT_SAMPLES_CONTROL" => {
                let port = row.port("nodeguid", "portnumber", content)?;
                content.topology[port].tick = row.get("tick");
            }
            "SM_INFO" => {
                let manager = Manager {
                    port_guid: Guid(row.get("portguid")?),
                    priority: row.get("priority")?,
                    state: row.get("smstate")?,
                    activity: row.get("actcount"),
                    stalled: false,
                };
                content
                    .topology
                    .managers
                    .get_or_insert_default()
                    .push(manager);
            }
            "NODES_INFO" => {
                let node = content
                    .topology
                    .node(Guid(row.get("nodeguid")?), NodeKind::Adapter);
                let parts: Option<Vec<String>> = ["major", "minor", "subminor"]
                    .iter()
                    .map(|part| {
                        Some(
                            row.get::<u32>(&format!("fwinfoextended{part}"))?
                                .to_string(),
                        )
                    })
                    .collect();
                content.topology[node].firmware = parts
                    .map(|parts| parts.join("."))
                    .filter(|version| version != "0.0.0");
                content.topology[node].board = row
                    .text("fwinfopsid")
                    .filter(|&board| board != "N/A")
                    .map(Into::into);
            }
            "AR_INFO" => {
                content.topology.adaptive = content
                    .topology
                    .adaptive
                    .max(row.get::<u8>("e").map(|enabled| enabled != 0))
            }
            _ => {}
        }
        Some(())
    }
}

impl Reader for Database {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if opens(line) {
            (self.section, self.header) = (
                Some(line["START_".len()..].trim_end_matches(',').into()),
                Vec::new(),
            );
            return Line::Taken;
        }
        let Some(section) = &self.section else {
            return Line::Foreign;
        };
        if line.starts_with("END_") {
            self.section = None;
        } else if self.header.is_empty() {
            let names = cells(line, b',');
            self.header = names.iter().map(|name| key(name)).collect();
            let readings = if section == "PM_INFO" {
                &mut content.readings
            } else {
                &mut content.differences
            };
            let counters = names.iter().enumerate().filter(|&(at, _)| {
                ["PM_INFO", "PM_DELTA"].contains(&&**section)
                    && !["nodeguid", "portguid", "portnumber"].contains(&&*self.header[at])
            });
            self.columns = counters
                .map(|(at, name)| (at, readings.define(catalogue::counter(name))))
                .collect();
        } else {
            // The line is not quoted back, since it may hold a key.
            let row = Row(&self.header, cells(line, b','));
            let whole = row.1.len() >= self.header.len() || !section.starts_with("PM_");
            return Some(row)
                .filter(|_| whole)
                .and_then(|row| self.row(section, row, content))
                .map_or_else(
                    || Line::Bad(format!("this row of {section} is damaged")),
                    |()| Line::Taken,
                );
        }
        Line::Taken
    }

    fn stray(&mut self, content: &mut Content) {
        content.topology.damaged = true;
    }

    fn finish(&mut self, content: &mut Content) {
        if let Some(section) = self.section.take() {
            content.complain(format!(
                "the dump is cut within {section}; what came before was read"
            ));
            content.topology.damaged = true;
        }
    }
}
