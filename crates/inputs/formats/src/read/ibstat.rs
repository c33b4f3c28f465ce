//! `ibstat` and `ibstatus`: one host's adapters, as lines of `name: value` under headings.

use super::debris::is_listing_failure;
use super::reader::{Outcome, Reader};
use crate::part::Part;
use crate::text::numbers::number;
use crate::text::words::{number_after, quoted};
use fabtop_model::text::printable;
use fabtop_model::{
    Attachment, Guid, Identity, Lid, LinkLayer, LocalDevice, NodeId, NodeKind, Port, PortState,
    Topology, physical_state,
};
use fabtop_topology::UNKNOWN_HOST;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// The codes of PortPhysicalState that have a name.
pub const PHYSICAL_STATES: RangeInclusive<u8> = 1..=7;

/// The first half of a GID is the subnet's prefix, and the second is the port's GUID.
const GID_PREFIX_LENGTH: usize = "fe80:0000:0000:0000:".len();

const FIELD_NAMES: &[&str] = &[
    "ca type",
    "switch type",
    "number of ports",
    "firmware version",
    "hardware version",
    "node guid",
    "system image guid",
    "state",
    "physical state",
    "phys state",
    "rate",
    "base lid",
    "lmc",
    "sm lid",
    "capability mask",
    "port guid",
    "link layer",
    "default gid",
];

/// Fields that `ibstat` prints after a port's rate. `ibstatus` prints only the first after it.
const AFTER_RATE: [&str; 4] = ["link layer", "base lid", "sm lid", "port guid"];

/// Whether the line is the heading of a device.
pub fn opens(line: &str) -> bool {
    line.starts_with("CA '") || line.starts_with("Infiniband device '")
}

/// The fields of a device or a port, by their names in lower case.
#[derive(Default)]
struct Fields(BTreeMap<String, String>);

impl Fields {
    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The value without the code that `ibstatus` puts before it, as in `4: ACTIVE`.
    fn value(&self, name: &str) -> Option<&str> {
        Some(self.text(name)?.rsplit(": ").next()?.trim())
    }

    fn has_all(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.text(name).is_some())
    }

    fn lid(&self, name: &str) -> Option<Lid> {
        Lid::assigned(number(self.value(name)?)?)
    }

    fn port_guid(&self) -> Option<Guid> {
        let from_gid = || self.text("default gid")?.get(GID_PREFIX_LENGTH..);
        nonzero_guid(self.text("port guid").or_else(from_gid)?)
    }
}

fn nonzero_guid(text: &str) -> Option<Guid> {
    Guid::parse(text).filter(|&guid| guid != Guid(0))
}

/// A device as a listing gives it.
pub struct Device {
    /// Its name on its host.
    pub name: String,
    /// The number of its heading's line.
    line: usize,
    /// The port that the heading names. `ibstatus` has a heading for each, and `ibstat` names none.
    heading_port: Option<u8>,
    fields: Fields,
    ports: Vec<DevicePort>,
}

struct DevicePort {
    number: u8,
    fields: Fields,
}

impl Device {
    /// A device whose heading is on this line.
    pub fn new(name: &str, line: usize) -> Device {
        Device {
            name: name.into(),
            line,
            heading_port: None,
            fields: Fields::default(),
            ports: Vec::new(),
        }
    }

    fn from_heading(line: &str, line_number: usize) -> Option<Device> {
        let name = quoted(line, b'\'')?;
        let mut device = Device::new(name.inside, line_number);
        device.heading_port = number_after(name.after, "port ");

        if let Some(number) = device.heading_port {
            device.start_port(number);
        }
        Some(device)
    }

    /// Begins the port to which the next fields belong.
    pub fn start_port(&mut self, number: u8) {
        let fields = Fields::default();
        self.ports.push(DevicePort { number, fields });
    }

    /// Whether one run of one command could have printed both.
    fn can_precede(&self, other: &Device) -> bool {
        let is_same_tool = self.heading_port.is_some() == other.heading_port.is_some();
        let is_repeated = self.name == other.name && self.heading_port == other.heading_port;

        is_same_tool && !is_repeated
    }

    fn read_field(&mut self, name: &str, value: &str) -> Outcome {
        let name = name.to_lowercase().replace('_', " ");

        if let Some(number) = name.strip_prefix("port ").and_then(number) {
            self.start_port(number);
            return Outcome::Taken;
        }
        if !FIELD_NAMES.contains(&name.as_str()) {
            return Outcome::Foreign;
        }

        self.set(&name, value);
        Outcome::Taken
    }

    /// Sets a field of the current port, or of the device before its first port.
    pub fn set(&mut self, name: &str, value: &str) {
        // Output that went through `grep` may have lost the headings of its ports.
        if name == "state" {
            match self.ports.last() {
                None => self.start_port(1),
                Some(port) if port.fields.text(name).is_some() => {
                    self.start_port(port.number.saturating_add(1));
                }
                Some(_) => {}
            }
        }

        let fields = match self.ports.last_mut() {
            Some(port) => &mut port.fields,
            None => &mut self.fields,
        };
        fields.0.insert(name.into(), value.trim().into());
    }

    fn has_every_state(&self) -> bool {
        let state = |port: &DevicePort| port.fields.value("state").and_then(PortState::named);

        !self.ports.is_empty() && self.ports.iter().all(|port| state(port).is_some())
    }

    /// Whether the listing ends before the rate of a port that is up, within it, or before a port.
    ///
    /// Output that went through `grep` lacks fields too, but not only its last ones.
    fn is_cut(&self, others_have_rates: bool) -> bool {
        let Some(DevicePort { fields, .. }) = self.ports.last() else {
            return false;
        };
        let is_ibstatus = self.heading_port.is_some();

        let is_unfiltered = self
            .fields
            .has_all(&["ca type", "hardware version", "node guid"]);
        let stated_ports = self.fields.value("number of ports").and_then(number::<u8>);
        if is_unfiltered && stated_ports.is_some_and(|count| usize::from(count) > self.ports.len())
        {
            return true;
        }

        let later_fields = if is_ibstatus {
            &AFTER_RATE[..1]
        } else {
            &AFTER_RATE
        };
        let goes_on = later_fields.iter().any(|name| fields.text(name).is_some());
        let state = fields.value("state").and_then(PortState::named);
        if goes_on || state == Some(PortState::Down) {
            return false;
        }

        match fields.text("rate") {
            None | Some("") => {
                others_have_rates
                    || self.fields.has_all(&["firmware version", "node guid"])
                    || fields.has_all(&["default gid", "sm lid"])
            }
            Some(rate) if is_ibstatus => !rate.ends_with(')'),
            Some(_) => is_unfiltered,
        }
    }

    /// Adds the device. `first` is the first device of its run.
    fn add_to(self, topology: &mut Topology, host: Option<&str>, first: &mut Option<NodeId>) {
        let node_guid = self.fields.text("node guid").and_then(nonzero_guid);
        let guid = node_guid.or_else(|| self.ports.first()?.fields.port_guid());
        let identity = match guid {
            Some(guid) => Identity::Guid(guid),
            None => unknown_identity(host, &self.name),
        };

        let id = topology.add_node(identity, NodeKind::Adapter);
        name_device(topology, id, host, &self.name, *first.get_or_insert(id));

        let node = &mut topology[id];
        node.board = self.fields.text("board id").map(Into::into);
        node.system = self.fields.text("system image guid").and_then(nonzero_guid);
        node.known_by_port = guid != node_guid;
        node.firmware = self.fields.text("firmware version").map(Into::into);
        node.model = self.fields.text("ca type").map(Into::into);

        for DevicePort { number, fields } in self.ports {
            let port = topology.port(id, number);
            if let Some(guid) = fields.port_guid() {
                topology.set_port_guid(port, guid);
            }
            fill_port(&mut topology[port], &fields);
        }
    }
}

/// The identity of a device whose GUID is not known.
pub fn unknown_identity(host: Option<&str>, device: &str) -> Identity {
    Identity::Named(format!("{}/{device}", host.unwrap_or(UNKNOWN_HOST)))
}

/// Marks a device as seen on its own host. The `first` of its listing stands for a nameless host.
pub fn name_device(
    topology: &mut Topology,
    id: NodeId,
    host: Option<&str>,
    device: &str,
    first: NodeId,
) {
    let attachment = Attachment {
        listing: Some(topology[first].id.clone()),
        ..Attachment::default()
    };

    let node = &mut topology[id];
    node.description = device.into();
    node.attachment = Some(attachment.into());
    node.local = host.map(|host| LocalDevice {
        host: host.into(),
        device: device.into(),
    });
}

/// Adds the devices of one run of a command.
pub fn add_devices(devices: impl Iterator<Item = Device>, part: &mut Part) {
    let mut first = None;

    for device in devices {
        if !device.has_every_state() {
            let name = printable(&device.name);
            let message =
                format!("the state of a port of {name} is missing; paste the whole output");
            part.report_loss(device.line, message);
        }

        device.add_to(&mut part.topology, part.host.as_deref(), &mut first);
    }
}

fn fill_port(port: &mut Port, fields: &Fields) {
    port.lid = fields.lid("base lid");
    port.sm_lid = fields.lid("sm lid");
    port.lmc = fields.value("lmc").and_then(number).unwrap_or(0);
    port.state = fields.value("state").and_then(PortState::named);

    let physical = fields.value("physical state");
    if let Some(name) = physical.or(fields.value("phys state")) {
        let mut codes = PHYSICAL_STATES;
        port.physical_state = codes.find(|&code| physical_state(code) == name);
    }

    if let Some(name) = fields.value("link layer") {
        port.link_layer = LinkLayer::named(name);
    }
    port.set_rate_from(fields.value("rate").unwrap_or(""));
}

/// Reads one run of `ibstat` or `ibstatus`.
#[derive(Default)]
pub struct IbstatReader {
    devices: Vec<Device>,
}

impl Reader for IbstatReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if is_listing_failure(line) {
            return Outcome::Foreign;
        }

        if opens(line)
            && let Some(device) = Device::from_heading(line, part.line)
        {
            if !self.devices.iter().all(|known| known.can_precede(&device)) {
                return Outcome::NextRun;
            }

            self.devices.push(device);
            return Outcome::Taken;
        }

        if let Some(device) = self.devices.last_mut()
            && let Some((name, value)) = line.split_once(':')
        {
            return device.read_field(name, value);
        }

        Outcome::Foreign
    }

    fn finish(&mut self, part: &mut Part) {
        let mut ports = self.devices.iter().flat_map(|device| &device.ports);
        let has_rates = ports.any(|port| port.fields.text("rate").is_some());

        for device in &self.devices {
            if device.has_every_state() && device.is_cut(has_rates) {
                let name = printable(&device.name);
                let message = format!("the listing of {name} is cut short; paste the whole output");
                part.report_loss(device.line, message);
            }
        }

        add_devices(self.devices.drain(..), part);
    }
}
