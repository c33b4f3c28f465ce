//! Tables with a header: counters, TofuD port statistics, cabling plans and flows.

use super::values::{cells, count, is_rounded, key, number, parse_time};
use super::{Line, Reader};
use crate::Content;
use fabtop_model::{
    Cable, CableEnd, Counter, Guid, Identity, Nanos, NodeKind, PortId, Rate, Unit, tofu,
};
use std::borrow::Cow;

const TIME: &str = "timestamp time datetime date ts";
const NODE: &str = "nodeguid guid node nodeid";
const PORT: &str = "portnum port portnumber portname";
const REMARKS: &str = "nodedesc description name nodename host hostname lid portguid comment note notes rank simulated";
const FROM: &str = "from source src a nodea node1 fromnode startdevice switch";
const TO: &str = "to destination dst b nodeb node2 tonode enddevice peer";
const FROM_PORT: &str = "fromport sourceport srcport aport porta port1 startport port switchport";
const TO_PORT: &str = "toport destinationport dstport bport portb port2 endport peerport";

enum Shape {
    Counters {
        time: Option<usize>,
        node: Option<usize>,
        port: usize,
        columns: Vec<(usize, u32)>,
    },
    Plan {
        ends: [(usize, usize); 2],
        rate: Option<usize>,
    },
    Flows,
}

#[derive(Default)]
pub struct Table {
    shape: Option<Shape>,
    separator: u8,
    header: Vec<String>,
    last_time: (String, Nanos),
}

fn find(header: &[String], names: &str) -> Option<usize> {
    names
        .split(' ')
        .find_map(|name| header.iter().position(|column| key(column) == name))
}

/// The separator and the columns, if this line is a header.
fn header(line: &str) -> Option<(u8, Vec<String>)> {
    let lower = line.get(..line.len().min(4096))?.to_ascii_lowercase();
    if !lower.contains("port") && !lower.contains("to") {
        return None;
    }
    b",;\t| ".iter().find_map(|&separator| {
        let header: Vec<String> = cells(line, separator).into_iter().map(Into::into).collect();
        let has = |names| find(&header, names).is_some();
        let counts = header
            .iter()
            .any(|name| name.starts_with("pa[") || fabtop_model::catalogue::find(name).is_some());
        (has(PORT) && (has(NODE) || has("portname")) && counts
            || separator != b' ' && has(FROM) && has(TO))
        .then_some((separator, header))
    })
}

pub fn opens(line: &str) -> bool {
    header(line).is_some()
}

/// `get_port_stat` names slots; the Bine Trees benchmark has names of its own, and bytes already multiplied.
fn tofu_counter(name: &str) -> Option<Counter> {
    let slot = name
        .to_lowercase()
        .strip_prefix("pa[")
        .and_then(|rest| number::<usize>(rest.strip_suffix(']')?));
    let named = ["sentpkts", "sentbytes", "recvdpkts", "recvdbytes"]
        .iter()
        .position(|known| *known == key(name));
    let counter = tofu::counters().swap_remove(
        tofu::SLOTS
            .iter()
            .position(|&known| Some(known) == slot)
            .or(named.map(|at| at + 4))?,
    );
    Some(if named.is_some() && counter.unit == Unit::Bytes {
        Counter {
            name: name.into(),
            scale: 1.0,
            ..counter
        }
    } else {
        counter
    })
}

impl Table {
    fn start(&mut self, separator: u8, header: Vec<String>, content: &mut Content) {
        let at = |names| find(&header, names);
        let ends = [(FROM, FROM_PORT), (TO, TO_PORT)].map(|(node, port)| at(node).zip(at(port)));
        self.shape = Some(match (ends, at(PORT)) {
            ([Some(from), Some(to)], _) => Shape::Plan {
                ends: [from, to],
                rate: at("rate speed"),
            },
            (_, Some(port)) => {
                let (time, node) = (at(TIME), at(NODE).or(at("rank")));
                let is_counter = |(column, name): &(usize, &String)| {
                    ![time, node, Some(port)].contains(&Some(*column))
                        && !key(name).is_empty()
                        && !REMARKS.split(' ').any(|remark| remark == key(name))
                };
                let define = |(column, name): (usize, &String)| match tofu_counter(name) {
                    Some(counter) => (column, content.readings.define(counter)),
                    None => (column, content.readings.column(name)),
                };
                Shape::Counters {
                    time,
                    node,
                    port,
                    columns: header
                        .iter()
                        .enumerate()
                        .filter(is_counter)
                        .map(define)
                        .collect(),
                }
            }
            _ => {
                let usual = |(column, name): (usize, &String)| {
                    [(FROM, "from"), (TO, "to")]
                        .iter()
                        .find(|row| at(row.0) == Some(column))
                        .map_or(key(name), |row| row.1.into())
                };
                content.flows.0 = header.iter().enumerate().map(usual).collect();
                Shape::Flows
            }
        });
        (self.separator, self.header) = (separator, header);
    }

    fn counters(&mut self, row: &[Cow<str>], content: &mut Content) -> Result<(), Line> {
        let Some(Shape::Counters {
            time,
            node,
            port,
            columns,
        }) = &self.shape
        else {
            return Ok(());
        };
        if let Some(column) = row
            .iter()
            .position(|cell| cell.contains('+') && is_rounded(cell))
        {
            let name = self.header.get(column).map_or("", String::as_str);
            return Err(Line::Ambiguous(format!(
                "{name} is {}, which a spreadsheet has rounded; save that column as text, or use the original file",
                row[column]
            )));
        }
        if let Some(text) = time
            .map(|time| &row[time])
            .filter(|text| **text != self.last_time.0 || text.is_empty())
        {
            let refuse = |why: String| {
                if why.contains("the month first") {
                    Line::Ambiguous(why)
                } else {
                    Line::Bad(why)
                }
            };
            self.last_time = (text.to_string(), parse_time(text).map_err(refuse)?);
        }
        let port = place(node.map(|node| &*row[node]), &row[*port], content)?;
        content
            .readings
            .start_row(port, time.map(|_| self.last_time.1));
        for &(column, counter) in columns {
            match count(&row[column]) {
                Some(raw) => content.readings.add(counter, raw),
                None if ["", "-", "-1", "na", "n/a", "nan", "null", "none"]
                    .iter()
                    .any(|absent| row[column].eq_ignore_ascii_case(absent)) => {}
                None => content.complain(format!(
                    "{} is \"{}\", which is no count, and was passed over",
                    self.header[column], row[column]
                )),
            }
        }
        Ok(())
    }
}

fn place(node: Option<&str>, port: &str, content: &mut Content) -> Result<PortId, Line> {
    let named = tofu::PORT_NAMES
        .iter()
        .position(|name| name.eq_ignore_ascii_case(&port.replace('\u{2212}', "-")));
    let number = named
        .map(|at| at as u8 + 1)
        .or_else(|| count(port)?.try_into().ok())
        .ok_or_else(|| Line::Bad(format!("\"{port}\" is no port number")))?;
    let id = match node {
        Some(name)
            if name.contains('/') || name.starts_with("tofu:") || name.starts_with("lid:") =>
        {
            Identity::Named(name.into())
        }
        _ if named.is_some() => Identity::Named(format!(
            "{}/tofu",
            node.map_or("node".into(), |rank| format!("rank{rank}"))
        )),
        // Sixteen digits are hexadecimal, but some collectors write a GUID in decimal.
        node => node
            .and_then(|text| Guid::parse(text).or_else(|| text.parse().ok().map(Guid)))
            .ok_or_else(|| Line::Bad(format!("\"{}\" is no GUID", node.unwrap_or(""))))?
            .into(),
    };
    let node = match content.topology.find(&id) {
        None if tofu::is_router(&id) => tofu::add_router(&mut content.topology, id).0,
        known => known.unwrap_or_else(|| content.topology.add_node(id, NodeKind::Adapter)),
    };
    Ok(content.topology.port(node, number))
}

impl Reader for Table {
    fn keeps_tabs(&self) -> bool {
        true
    }

    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        if let Some((separator, header)) =
            header(line).filter(|(_, header)| !header.iter().any(|name| name.starts_with("0x")))
        {
            self.start(separator, header, content);
            return Line::Taken;
        }
        let mut row = cells(line, self.separator);
        if row.len() < 2 || line.starts_with('#') || row.iter().skip(1).all(|cell| cell.is_empty())
        {
            return Line::Foreign;
        }
        while row.len() > self.header.len() && row.last().is_some_and(|cell| cell.is_empty()) {
            row.pop();
        }
        if row.len() < self.header.len() && !matches!(self.shape, Some(Shape::Counters { .. })) {
            row.resize(self.header.len(), "".into());
        }
        if row.len() != self.header.len() {
            return if super::is_debris(line) {
                Line::Foreign
            } else {
                Line::Bad(format!(
                    "the row has {} cells where the header has {}",
                    row.len(),
                    self.header.len()
                ))
            };
        }
        match &self.shape {
            Some(Shape::Plan { ends, rate }) => {
                let rate = rate.map(|rate| &row[rate]).filter(|rate| !rate.is_empty());
                let parsed = rate
                    .and_then(|rate| {
                        Rate::parse(rate).or_else(|| Rate::parse(&format!("4x{rate}")))
                    })
                    .filter(|rate| rate.bytes_per_second().is_some());
                if rate.is_some() && parsed.is_none() {
                    content.complain("the rate is not one such as 4xHDR, and is not checked");
                }
                let end = |(node, port): (usize, usize)| CableEnd {
                    names: vec![row[node].to_string()],
                    port: count(&row[port])
                        .map_or(row[port].to_string(), |number| number.to_string()),
                };
                content.cables.push(Cable {
                    ends: ends.map(end),
                    rate: parsed,
                });
            }
            Some(Shape::Flows) => content
                .flows
                .1
                .push((content.line, row.into_iter().map(Into::into).collect())),
            _ => return self.counters(&row, content).err().unwrap_or(Line::Taken),
        }
        Line::Taken
    }
}
