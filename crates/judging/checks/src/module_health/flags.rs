//! A module that flags a fault of its own.
//!
//! The flags are latched: each tells that something happened since it was last read. So a flag
//! counts only as far as the port's state bears it out.

use super::{key, location, one_repair, serial};
use fabtop_engine::{Context, Description, Detection, Evidence, Verdict, View};
use fabtop_model::text::listed;
use fabtop_model::{Confidence, Medium, Port, PortId, PortState, Severity, Topology};
use serde::Serialize;
use std::collections::BTreeMap;

/// The code of PortPhysicalState for a port that was closed by a command.
const DISABLED: u8 = 3;

/// Lanes are compared in groups of this many, since a twin module has two far ends.
const GROUP_LANES: u8 = 4;
const GROUP: u8 = 0b1111;

/// The lanes of a group that a sound far end lights: none, one, a split's two, or all.
const SOUND_LIGHT: [u8; 8] = [0, 0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b1100, GROUP];

/// A port with a single lane shows this when it has no far end.
const FIRST_LANE: u8 = 1;

/// The gravest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Firmware,
    Transmitter,
    DarkLanes,
    /// The link is up in spite of the flag, or the port is disabled and its lasers are off.
    UnconfirmedTransmitter,
}

#[derive(Serialize)]
struct Flag {
    kind: Kind,
    #[serde(skip)]
    port: PortId,
    lanes: Vec<u8>,
}

/// There is at least one flag.
#[derive(Default)]
struct FlaggedModule {
    ports: Vec<PortId>,
    flags: Vec<Flag>,
}

pub(super) fn judge(view: &View) -> Verdict {
    let topology = view.topology;
    let mut modules: BTreeMap<String, FlaggedModule> = BTreeMap::new();

    for port in topology.port_ids() {
        for flag in flags(topology, port) {
            modules.entry(key(topology, port)).or_default().add(flag);
        }
    }

    let mut detections = Vec::new();
    for (key, mut module) in modules {
        module.flags.sort_by_key(|flag| flag.kind);
        let gravest = module.flags[0].kind;

        let severity = match gravest {
            Kind::UnconfirmedTransmitter => Severity::Info,
            _ => Severity::Warning,
        };

        let has_link_down = module.ports.iter().any(|&port| !is_up(&topology[port]));
        let confidence = match gravest {
            Kind::Firmware | Kind::Transmitter if has_link_down => Confidence::High,
            _ => Confidence::Medium,
        };

        let ports = module.ports.clone();
        let detection = Detection::new(topology, format!("{key}/flags"), severity, module);
        detections.push(detection.blaming(ports).with_confidence(confidence));
    }

    Ok(detections.into())
}

fn is_up(port: &Port) -> bool {
    match port.state {
        Some(state) => state != PortState::Down,
        None => port.peer.is_some(),
    }
}

/// The port's flags that nothing healthy explains.
///
/// A lost signal from the port is never one: a port without a link sends only now and then.
fn flags(topology: &Topology, id: PortId) -> Vec<Flag> {
    let port = &topology[id];
    let module = port.module();
    let Some(module) = module.filter(|module| module.medium != Some(Medium::Passive)) else {
        return Vec::new();
    };

    let flag = |kind, lanes| Flag {
        kind,
        port: id,
        lanes,
    };
    let wants_link = !is_up(port) && port.physical_state != Some(DISABLED);
    let mut flags = Vec::new();

    if module.faults.firmware {
        flags.push(flag(Kind::Firmware, Vec::new()));
    }

    let mut failed = lanes(module.faults.transmitter);
    if is_up(port)
        && let Some(rate) = topology.link_rate(id)
    {
        failed.retain(|&lane| lane < rate.width);
    }
    if !failed.is_empty() {
        let kind = if wants_link {
            Kind::Transmitter
        } else {
            Kind::UnconfirmedTransmitter
        };
        flags.push(flag(kind, failed));
    }

    let dark = unexplained_darkness(module.faults.no_light);
    if wants_link && dark != 0 {
        flags.push(flag(Kind::DarkLanes, lanes(dark)));
    }

    flags
}

/// The dark lanes that no absent, idle or narrower far end accounts for.
fn unexplained_darkness(dark: u8) -> u8 {
    if dark == FIRST_LANE {
        return 0;
    }

    let mut unexplained = 0;
    for first_lane in [0, GROUP_LANES] {
        let lit = (!dark >> first_lane) & GROUP;

        if !SOUND_LIGHT.contains(&lit) {
            unexplained |= dark & (GROUP << first_lane);
        }
    }

    unexplained
}

fn lanes(mask: u8) -> Vec<u8> {
    let all = 0..u8::BITS as u8;
    all.filter(|lane| mask & (1 << lane) != 0).collect()
}

impl Flag {
    fn sentence(&self, topology: &Topology) -> String {
        let port = &topology[self.port];
        let noun = if self.lanes.len() == 1 {
            "lane"
        } else {
            "lanes"
        };
        let numbers = listed(&self.lanes, self.lanes.len());
        let lanes = format!("{noun} {numbers} of {}", topology.label(self.port));

        match self.kind {
            Kind::Firmware => "The module reports that its firmware has failed.".into(),
            Kind::Transmitter => format!("The module reports a failed transmitter on {lanes}."),
            Kind::DarkLanes => format!("No light arrives on {lanes}, though it does on others."),
            Kind::UnconfirmedTransmitter if is_up(port) => {
                format!("A transmitter's fault was flagged on {lanes}, but the link is up.")
            }
            Kind::UnconfirmedTransmitter => {
                format!("A transmitter's fault is flagged on {lanes}, which is disabled.")
            }
        }
    }

    fn advice(&self) -> &'static str {
        match self.kind {
            Kind::Firmware => {
                "reseat the module to restart it; if the fault returns, update its firmware or replace it."
            }
            Kind::Transmitter => "reseat the module, and replace it if the fault returns.",
            Kind::DarkLanes => {
                "clean the fibre's ends and look for a sharp bend; then replace the fibre or the far module."
            }
            Kind::UnconfirmedTransmitter => {
                "nothing yet; replace the module if the flag returns while its port is enabled."
            }
        }
    }
}

impl FlaggedModule {
    fn add(&mut self, flag: Flag) {
        if !self.ports.contains(&flag.port) {
            self.ports.push(flag.port);
        }

        // The ports of a twin module share its firmware.
        let is_of_firmware = |flag: &Flag| flag.kind == Kind::Firmware;
        if !is_of_firmware(&flag) || !self.flags.iter().any(is_of_firmware) {
            self.flags.push(flag);
        }
    }
}

impl Evidence for FlaggedModule {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let location = location(topology, &self.ports);
        let gravest = &self.flags[0];

        let mut sentences = self.flags.iter().map(|flag| flag.sentence(topology));
        let summary = sentences.next().unwrap_or_default();

        let mut description = Description::new(location, summary, gravest.advice());
        description.details = sentences.collect();

        // Dark lanes tell of each port's own fibre.
        if gravest.kind != Kind::DarkLanes {
            description.repairs = one_repair(topology, &self.ports, &description.summary);
        }

        description
            .with("serial", serial(topology, self.ports[0]))
            .with("flags", &self.flags)
    }
}

#[cfg(test)]
mod tests {
    use super::super::FLAGS;
    use super::*;
    use crate::auditing::report;
    use crate::measured::testing::physical;
    use crate::watching::{port, small_fabric, unplugged};
    use fabtop_model::{Finding, Module, ModuleFaults};

    const PORT: &str = "leaf01[1]";
    const TWIN: &str = "leaf01[2]";

    fn plug(topology: &mut Topology, name: &str, medium: Medium, faults: ModuleFaults) {
        physical(topology, name).module = Some(Module {
            medium: Some(medium),
            serial: Some("X0001".into()),
            faults,
            ..Module::default()
        });
    }

    fn judged(topology: Topology) -> Vec<Finding> {
        report(&[FLAGS], topology).findings
    }

    fn severity(mut topology: Topology, faults: ModuleFaults) -> Option<Severity> {
        plug(&mut topology, PORT, Medium::Transceiver, faults);
        judged(topology).first().map(|finding| finding.severity)
    }

    fn down() -> Topology {
        unplugged(&[PORT])
    }

    fn disabled() -> Topology {
        let mut topology = down();
        let id = port(&topology, PORT);
        topology[id].physical_state = Some(DISABLED);
        topology
    }

    fn crashed() -> ModuleFaults {
        ModuleFaults {
            firmware: true,
            ..ModuleFaults::default()
        }
    }

    fn failed(transmitter: u8) -> ModuleFaults {
        ModuleFaults {
            transmitter,
            ..ModuleFaults::default()
        }
    }

    fn dark(no_light: u8) -> ModuleFaults {
        ModuleFaults {
            no_light,
            no_signal_from_port: GROUP,
            ..ModuleFaults::default()
        }
    }

    #[test]
    fn failed_firmware_warns_whatever_the_ports_state() {
        for topology in [small_fabric(), down(), disabled()] {
            assert_eq!(severity(topology, crashed()), Some(Severity::Warning));
        }
    }

    #[test]
    fn a_failed_transmitter_warns_only_where_it_keeps_a_link_down() {
        assert_eq!(severity(down(), failed(0b0100)), Some(Severity::Warning));
        assert_eq!(severity(disabled(), failed(GROUP)), Some(Severity::Info));
        assert_eq!(
            severity(small_fabric(), failed(0b0100)),
            Some(Severity::Info)
        );
        assert_eq!(severity(small_fabric(), failed(0xf0)), None);
    }

    #[test]
    fn darkness_warns_only_if_no_sound_far_end_explains_it() {
        for sound in [0, 0b0001, 0b0011, 0b1100, 0b1110, 0x0f, 0xf0, 0xfc, 0xff] {
            assert_eq!(severity(down(), dark(sound)), None, "{sound:b}");
        }
        for broken in [0b0100, 0b0101, 0b0110, 0x2f] {
            assert_eq!(severity(down(), dark(broken)), Some(Severity::Warning));
            assert_eq!(severity(disabled(), dark(broken)), None);
            assert_eq!(severity(small_fabric(), dark(broken)), None);
        }
    }

    #[test]
    fn copper_has_no_flags() {
        let mut topology = down();
        plug(&mut topology, PORT, Medium::Passive, failed(GROUP));

        assert_eq!(judged(topology), []);
    }

    #[test]
    fn a_twin_module_is_one_finding_and_one_repair() {
        let mut topology = unplugged(&[PORT, TWIN]);
        for name in [PORT, TWIN] {
            plug(&mut topology, name, Medium::Transceiver, crashed());
        }

        let findings = judged(topology);

        assert_eq!(findings.len(), 1);
        assert_eq!(findings[0].ports.len(), 2);
        assert_eq!(findings[0].repairs.len(), 1);
    }
}
