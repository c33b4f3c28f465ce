//! `/sys/class/infiniband`: each port's attributes, `counters`, `counters_ext` and `hw_counters`.

use crate::Selection;
use crate::files::{self, Value, Watch};
use crate::local::Filler;
use fabtop_infiniband::OwnPort;
use fabtop_model::{
    Counter, CounterSet, Guid, Identity, Lid, LinkLayer, NodeKind, Pcie, PortId, PortState,
    Problem, Role, Subject, Topology, catalogue,
};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A table has up to 256 entries, and most are empty.
const GIDS_READ: usize = 8;

enum Reading {
    File(Value),
    /// The 64-bit PortXmitWait, which sysfs lacks.
    Wait(Box<OwnPort>),
}

#[derive(Default)]
pub struct Rdma(Vec<(Subject, Arc<CounterSet>, Vec<Reading>)>);

fn guid(path: PathBuf) -> Option<Guid> {
    Guid::parse(&files::text(path)?).filter(|guid| guid.0 != 0)
}

fn pcie(device: &Path) -> Option<Pcie> {
    let read = |name: &str| {
        files::text(device.join(name))?
            .split(' ')
            .next()?
            .parse::<f64>()
            .ok()
            .filter(|&figure| figure > 0.0 && figure < 255.0)
    };
    Some(Pcie {
        width: read("current_link_width")? as u8,
        max_width: read("max_link_width")? as u8,
        speed: read("current_link_speed")?,
        max_speed: read("max_link_speed")?,
    })
}

fn describe_port(folder: &Path, id: PortId, topology: &mut Topology, problems: &mut Vec<Problem>) {
    let text = |name: &str| files::text(folder.join(name));
    let number = |name: &str| files::number(text(name)?.split(':').next()?.as_bytes());
    let gids: Vec<String> = (0..GIDS_READ)
        .filter_map(|at| text(&format!("gids/{at}")))
        .filter(|gid| {
            gid.get(20..)
                .and_then(Guid::parse)
                .is_some_and(|guid| guid.0 != 0)
        })
        .collect();
    let port = &mut topology[id];
    (port.state, port.physical_state) = (
        number("state").and_then(PortState::from_code),
        number("phys_state").map(|code| code as u8),
    );
    problems.extend(port.state.is_none().then(|| {
        Problem::new(
            folder.join("state").display(),
            "is missing or odd, so the port's state is unknown",
        )
    }));
    port.link_layer =
        text("link_layer").map_or(LinkLayer::Infiniband, |name| LinkLayer::named(&name));
    (port.lid, port.sm_lid, port.lmc) = (
        number("lid").and_then(Lid::assigned),
        number("sm_lid").and_then(Lid::assigned),
        number("lid_mask_count").unwrap_or(0) as u8,
    );
    port.capability_mask = number("cap_mask").map(|mask| mask as u32);
    port.set_rate_from(&text("rate").unwrap_or_default());
    let own = gids
        .first()
        .filter(|_| port.link_layer == LinkLayer::Infiniband)
        .and_then(|gid| Guid::parse(&gid[20..]));
    port.gids = gids.into();
    own.into_iter()
        .for_each(|guid| topology.set_port_guid(id, guid));
}

/// A counter of `counters_ext` replaces its narrow form.
fn list_counters(folder: &Path, selection: &Selection) -> Vec<(Counter, PathBuf)> {
    let mut counters: Vec<(Counter, PathBuf)> = Vec::new();
    for group in ["counters", "counters_ext", "hw_counters"] {
        let names = files::names(folder.join(group));
        let extended = names.iter().any(|name| name.contains("unicast"));
        for name in names
            .iter()
            .filter(|name| *name != "lifespan" && selection.wants_counter(name))
        {
            let counter = Counter {
                help: format!("{group}/{name}"),
                ..catalogue::counter(name)
            };
            let counter = match (group, counter.role) {
                (
                    "counters",
                    Role::SentBytes
                    | Role::ReceivedBytes
                    | Role::SentPackets
                    | Role::ReceivedPackets,
                ) if extended => counter.wide(),
                (
                    "counters",
                    Role::SentBytes
                    | Role::ReceivedBytes
                    | Role::SentPackets
                    | Role::ReceivedPackets,
                ) => counter.of_unknown_width(),
                _ => counter,
            };
            let path = folder.join(group).join(name);
            match counters
                .iter_mut()
                .find(|(known, _)| known.name == counter.name)
            {
                Some(known) if group == "counters_ext" => *known = (counter.wide(), path),
                Some(_) => counters.push((
                    Counter {
                        role: Role::Other,
                        name: format!("hw_{name}"),
                        ..counter
                    },
                    path,
                )),
                None => counters.push((counter, path)),
            }
        }
    }
    counters
}

impl Rdma {
    pub fn open(
        selection: &Selection,
        topology: &mut Topology,
        watch: &mut Watch,
        problems: &mut Vec<Problem>,
    ) -> Rdma {
        let (class, mut rdma) = (selection.path("/sys/class/infiniband"), Rdma::default());
        watch.add(class.clone());
        for name in files::names(&class)
            .into_iter()
            .filter(|name| selection.wants_device(name))
        {
            let folder = class.join(&name);
            // Virtual functions and bonds can share a GUID, and must still be told apart.
            let own = guid(folder.join("node_guid"))
                .map(Identity::Guid)
                .filter(|id| topology.find(id).is_none());
            let id = topology.add_node(
                own.unwrap_or_else(|| Identity::Named(format!("{}/{name}", selection.host))),
                NodeKind::Adapter,
            );
            let (node, text) = (&mut topology[id], |file: &str| {
                files::text(folder.join(file)).filter(|text| !text.is_empty())
            });
            (node.firmware, node.board, node.model, node.description) = (
                text("fw_ver"),
                text("board_id"),
                text("hca_type"),
                text("node_desc").unwrap_or_default(),
            );
            (node.system, node.pcie, node.local) = (
                guid(folder.join("sys_image_guid")),
                pcie(&folder.join("device")),
                Some(fabtop_model::LocalDevice {
                    host: selection.host.clone(),
                    device: name.clone(),
                }),
            );
            let identifier = |file| {
                text(file)
                    .and_then(|text| files::number(text.as_bytes()))
                    .unwrap_or(0)
            };
            (node.vendor_id, node.device_id) = (
                identifier("device/vendor") as u32,
                identifier("device/device") as u16,
            );
            let numbers: Vec<u8> = files::names(folder.join("ports"))
                .iter()
                .filter_map(|number| number.parse().ok())
                .collect();
            problems.extend(
                numbers
                    .is_empty()
                    .then(|| Problem::new(folder.display(), "has no ports that can be read")),
            );
            node.port_count = numbers.iter().copied().max().unwrap_or(0);
            for number in numbers
                .into_iter()
                .filter(|&number| selection.wants_port(number))
            {
                let (port, folder) = (
                    topology.port(id, number),
                    folder.join(format!("ports/{number}")),
                );
                ["state", "phys_state", "rate", "lid"]
                    .into_iter()
                    .for_each(|file| watch.add(folder.join(file)));
                describe_port(&folder, port, topology, problems);
                let counters = list_counters(&folder, selection);
                problems.extend(
                    (counters.is_empty() && selection.counters.is_empty())
                        .then(|| Problem::new(folder.display(), "has no counters")),
                );
                let lid = topology[port].lid.filter(|_| {
                    selection.root.is_none()
                        && topology[port].state == Some(PortState::Active)
                        && selection.wants_counter("PortXmitWait")
                });
                rdma.add(
                    Subject::Port(port),
                    counters,
                    lid.and_then(|lid| OwnPort::open(&name, number, lid)),
                );
            }
            let counters = list_counters(&folder, selection);
            if !counters.is_empty() {
                rdma.add(
                    Subject::Device {
                        host: selection.host.clone(),
                        name,
                    },
                    counters,
                    None,
                );
            }
        }
        rdma
    }

    fn add(
        &mut self,
        subject: Subject,
        counters: Vec<(Counter, PathBuf)>,
        mut wait: Option<OwnPort>,
    ) {
        let reading = |(counter, path): (Counter, PathBuf)| match wait
            .take_if(|_| counter.role == Role::Stall)
        {
            Some(port) => (
                Counter {
                    help: "PortCountersExtended".into(),
                    ..counter.wide()
                },
                Reading::Wait(port.into()),
            ),
            None => (counter, Reading::File(Value::new(path))),
        };
        let (counters, readings) = counters.into_iter().map(reading).unzip();
        let set = CounterSet::new(counters);
        let shared = self
            .0
            .iter()
            .map(|owner| &owner.1)
            .find(|known| **known == set)
            .cloned();
        self.0.push((subject, shared.unwrap_or(set), readings));
    }

    pub fn owners(&self) -> impl Iterator<Item = (Subject, Arc<CounterSet>)> {
        self.0
            .iter()
            .map(|(subject, set, _)| (subject.clone(), set.clone()))
    }

    pub fn read(&mut self, filler: &mut Filler) {
        for (_, _, readings) in &mut self.0 {
            filler.owner(|at, problems| match &mut readings[at] {
                Reading::File(value) => value.read(problems),
                Reading::Wait(port) => port
                    .wait()
                    .map_err(|failure| {
                        problems.push(Problem::new(
                            "a local port",
                            format!("{failure}: stall unknown"),
                        ))
                    })
                    .ok(),
            });
        }
    }
}
