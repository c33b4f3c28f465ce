//! `rdma link` and `rdma statistic`, as text and as JSON. Both list names and values for each port.
//!
//! ```text
//! link mlx5_0/1 state ACTIVE physical_state LINK_UP netdev eth2
//! link mlx5_0/1 out_of_buffer 200 out_of_sequence 5000
//! ```

use super::json::{Documents, first_key};
use crate::part::{Part, Place};
use crate::read::ibstat::{name_device, unknown_identity};
use crate::read::metrics::is_ethernet_device;
use crate::read::reader::{Outcome, Reader};
use crate::readings::Column;
use crate::text::numbers::number;
use fabtop_model::text::printable;
use fabtop_model::{
    Lid, LinkLayer, LocalDevice, NodeId, NodeKind, Port, PortId, PortState, catalogue,
    physical_state,
};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

/// The fields that say which port a record is of.
const NAMING_FIELDS: [&str; 3] = ["ifindex", "ifname", "port"];

/// The fields of records that count only some queue pairs, or list the optional counters.
const PARTIAL_FIELDS: [&str; 5] = ["cntn", "lqpn", "mode", "optional-counters", "supported"];

/// Whether the line begins a port's record.
pub fn opens(line: &str) -> bool {
    Record::parse(line).is_some() || opens_json(line)
}

/// The JSON of `ip` begins alike, and can be told apart only where it is on one line.
fn opens_json(line: &str) -> bool {
    let is_whole = line.ends_with(']');

    matches!(first_key(line), Some("ifindex" | "ifname"))
        && (!is_whole || line.contains("\"port\""))
}

/// What is said of one port.
struct Record {
    device: String,
    port: u8,
    fields: Vec<(String, String)>,
}

impl Record {
    /// Old versions begin with the device's index, as in `0/1: mlx5_0/1: state ACTIVE`.
    fn parse(line: &str) -> Option<Record> {
        let (first, rest) = line.split_once([' ', '\t'])?;
        let is_old = first.ends_with(':') && first.contains('/') && rest.contains(" state ");
        if first != "link" && !is_old {
            return None;
        }

        let rest = rest.trim_ascii_start();
        let (name, rest) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
        let (device, port) = name.trim_end_matches(':').rsplit_once('/')?;

        // The values of a link, and of a count of some queue pairs, may be words.
        let mut fields = pairs(rest);
        let has_words = |name: &str| name == "state" || PARTIAL_FIELDS.contains(&name);
        if !fields.iter().any(|(name, _)| has_words(name)) {
            fields = counts(rest);
        }

        Some(Record {
            device: device.into(),
            port: number(port)?,
            fields,
        })
    }

    fn from_json(entry: &Value) -> Option<Record> {
        let mut fields = Vec::new();
        for (name, value) in entry.as_object()? {
            if !NAMING_FIELDS.contains(&name.as_str()) {
                let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
                fields.push((name.clone(), text));
            }
        }

        Some(Record {
            device: entry["ifname"].as_str()?.into(),
            port: entry["port"].as_u64()?.try_into().ok()?,
            fields,
        })
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        let (_, value) = self.fields.iter().find(|(name, _)| name == wanted)?;
        Some(value)
    }
}

/// A name whose value was cut off has an empty one.
fn pairs(text: &str) -> Vec<(String, String)> {
    let words: Vec<&str> = text.split_ascii_whitespace().collect();
    let pair = |two: &[&str]| (two[0].into(), two.get(1).copied().unwrap_or("").into());

    words.chunks(2).map(pair).collect()
}

/// irdma has names of several words, such as `Nak Sequence Error`.
fn counts(text: &str) -> Vec<(String, String)> {
    let is_word = |word: &&str| word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let words: Vec<&str> = text.split_ascii_whitespace().collect();

    let mut fields = Vec::new();
    let mut rest = &words[..];
    while !rest.is_empty() {
        let length = match rest.iter().position(|word| !is_word(word)) {
            Some(length) if length > 1 && number::<u64>(rest[length]).is_some() => length,
            _ => 1,
        };

        let value = rest.get(length).copied().unwrap_or("");
        fields.push((rest[..length].join(" "), value.into()));
        rest = rest.get(length + 1..).unwrap_or_default();
    }

    fields
}

/// Reads the output of both commands.
pub struct RdmaReader {
    documents: Documents,
    ports: Ports,
}

#[derive(Default)]
struct Ports {
    /// The first device that each host listed.
    first_devices: FxHashMap<Option<String>, NodeId>,
    counted: FxHashSet<PortId>,
    /// The row that was started last takes the counters that `-p` prints on lines of their own.
    has_open_row: bool,
    columns: FxHashMap<String, Column>,
}

impl Default for RdmaReader {
    fn default() -> RdmaReader {
        RdmaReader {
            documents: Documents::new("rdma", "[{", opens_json),
            ports: Ports::default(),
        }
    }
}

impl Reader for RdmaReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if let Some(record) = Record::parse(line) {
            self.ports.add(&record, part);
            return Outcome::Taken;
        }

        if self.ports.has_open_row
            && let Some(fields) = counters_alone(line)
        {
            self.ports.add_counters(&fields, part);
            return Outcome::Taken;
        }

        // `rdma link -d` lists a port's capabilities on a line of their own.
        if line.starts_with("caps: <") {
            return Outcome::Taken;
        }

        let ports = &mut self.ports;
        self.documents
            .read_line(line, part, |document, part| ports.add_all(document, part))
    }

    /// A name and a number may as well be a setting of another format.
    fn is_unsure_of(&self, line: &str) -> bool {
        self.ports.has_open_row && counters_alone(line).is_some()
    }

    fn follows_commands(&self) -> bool {
        true
    }

    fn finish(&mut self, part: &mut Part) {
        self.documents.finish(part);
    }
}

fn counters_alone(line: &str) -> Option<Vec<(String, String)>> {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let is_counter = |(name, value): &(String, String)| {
        name.chars().all(is_in_name) && number::<u64>(value).is_some()
    };

    Some(pairs(line)).filter(|fields| fields.iter().all(is_counter))
}

impl Ports {
    fn add_all(&mut self, document: &Value, part: &mut Part) {
        let entries = document.as_array().map_or(&[][..], Vec::as_slice);
        let records: Vec<Record> = entries.iter().filter_map(Record::from_json).collect();

        if records.is_empty() {
            part.complain("JSON that names no RDMA port was passed over");
        } else if records.len() < entries.len() {
            let message = "an entry lacks its ifname or its port; run the command again";
            part.report_loss(part.line, message);
        }
        for record in &records {
            self.add(record, part);
        }

        self.has_open_row = false;
    }

    fn add(&mut self, record: &Record, part: &mut Part) {
        self.has_open_row = false;

        if PARTIAL_FIELDS.iter().any(|name| record.get(name).is_some()) {
            part.complain("only a whole port's counters are read; run rdma statistic show");
            return;
        }

        let host = part.named_host().map(str::to_owned);
        let identity = unknown_identity(host.as_deref(), &record.device);
        let node = part.topology.node(identity, NodeKind::Adapter);
        let port = part.topology.port(node, record.port);

        if is_ethernet_device(&record.device) {
            part.topology[port].link_layer = LinkLayer::Ethernet;
        }

        if record.get("state").is_some() {
            let first = *self.first_devices.entry(host.clone()).or_insert(node);
            let topology = &mut part.topology;
            name_device(topology, node, host.as_deref(), &record.device, first);
            describe_link(record, &mut topology[port]);

            if topology[port].state.is_none() {
                let message = "the state of a port is cut or not known; paste the whole output";
                part.report_loss(part.line, message);
            }
            return;
        }

        part.describe(node, &record.device);
        part.topology[node].local = host.map(|host| LocalDevice {
            host,
            device: record.device.clone(),
        });

        if !self.counted.insert(port) {
            part.report_repeat(&printable(&record.device));
            return;
        }

        part.readings.start_row(Place::Port(port), None);
        self.has_open_row = true;
        self.add_counters(&record.fields, part);
    }

    fn add_counters(&mut self, fields: &[(String, String)], part: &mut Part) {
        for (name, value) in fields {
            let Some(value) = number(value) else {
                let name = printable(name);
                let message = format!("{name} has no count; paste the whole output");
                part.report_loss(part.line, message);
                return;
            };

            let known = self.columns.entry(name.clone());
            let column = *known.or_insert_with(|| part.readings.define(catalogue::counter(name)));
            part.readings.add(column, value);
        }
    }
}

/// A port on InfiniBand has a LID, and may have an IPoIB interface, which takes no cable.
fn describe_link(record: &Record, port: &mut Port) {
    port.state = record.get("state").and_then(PortState::named);

    let spelt = record.get("physical_state").unwrap_or("").replace('_', "");
    port.physical_state = (1..=7).find(|&code| physical_state(code).eq_ignore_ascii_case(&spelt));

    let lid = |name| record.get(name).and_then(number).and_then(Lid::assigned);
    if record.get("lid").is_some() || record.get("subnet_prefix").is_some() {
        port.lid = lid("lid");
        port.lid_unassigned = port.lid.is_none();
        port.sm_lid = lid("sm_lid");
    } else if let Some(name) = record.get("netdev").filter(|name| !name.is_empty()) {
        port.link_layer = LinkLayer::Ethernet;
        port.netdev.get_or_insert_default().name = name.into();
    }
}
