//! Reading the physical layer alongside the sweeps, in pretended time.

use super::{DiscoveryOptions, Fabric};
use crate::client::{Client, Received, Transport};
use crate::testing::FakeSubnet;
use crate::wire::{DATA, Mad, attribute, class, header, method, node_info};
use fabtop_model::{Collector, Frame, Measure, Needs, Owner, PortId, PortState, Topology};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

const PPCNT: u64 = 0x5008;
const PDDR: u64 = 0x5031;
const LEAF0: u16 = 3;

/// What NVIDIA's devices add to a [`FakeSubnet`].
#[derive(Default)]
struct Firmware {
    /// Every request in the vendor class, with its LID.
    asked: Vec<(u16, Mad)>,
    refused_register: u64,
    silent_lid: u16,
    lacks_vendor_class: bool,
    adaptive: bool,
    drop_reason: u8,
    failed_transmitters: u8,
}

impl Firmware {
    fn answer(&self, mad: &mut Mad) {
        let register = header::MODIFIER.get(mad);
        header::METHOD.set(mad, method::RESPONSE.into());

        match (header::ATTRIBUTE.get(mad), register) {
            _ if self.lacks_vendor_class => header::STATUS.set(mad, 0x04),
            (0x17, _) => {
                mad[0x41..0x44].copy_from_slice(&[28, 39, 7]);
                mad[0xa1] = 0x11;
            }
            (0x77, _) => mad[47] = 1,
            _ if register == self.refused_register => header::STATUS.set(mad, 0x14),
            (_, PPCNT) => mad[44 + 0x62..][..2].copy_from_slice(&[8, 2]),
            (_, PDDR) if mad[43] == 3 => mad[44 + 0x3c..][..3].copy_from_slice(b"MT1"),
            (_, PDDR) if mad[43] == 6 => mad[44 + 7] = self.drop_reason,
            (_, PDDR) if mad[43] == 9 => mad[44 + 4] = self.failed_transmitters,
            (_, 0x500a | 0x504a) => mad[39] = mad[37],
            (_, 0x900a) => mad[43] = 200,
            _ => {}
        }
    }

    fn times_asked(&self, register: u64) -> usize {
        let asked = self.asked.iter();
        asked
            .filter(|(_, mad)| header::MODIFIER.get(mad) == register)
            .count()
    }
}

struct Layer {
    beneath: Box<dyn Transport>,
    firmware: Arc<Mutex<Firmware>>,
    replies: VecDeque<Mad>,
}

impl Transport for Layer {
    fn send(&mut self, mad: &Mad, lid: u16, timeout: Duration) -> std::io::Result<()> {
        if header::CLASS.get(mad) != u64::from(class::VENDOR) {
            return self.beneath.send(mad, lid, timeout);
        }

        let mut firmware = self.firmware.lock().unwrap();
        let mut reply = *mad;
        firmware.asked.push((lid, reply));
        firmware.answer(&mut reply);

        if lid != firmware.silent_lid {
            self.replies.push_back(reply);
        }
        Ok(())
    }

    fn receive(&mut self, mad: &mut Mad, wait: Duration) -> Received {
        if let Some(reply) = self.replies.pop_front() {
            *mad = reply;
            return Received::Reply;
        }

        let received = self.beneath.receive(mad, wait);
        let asked = header::ATTRIBUTE.get(mad) as u16;

        if asked == attribute::NODE_INFO {
            node_info::VENDOR_ID.set(&mut mad[DATA..], 0x2c9);
            node_info::DEVICE_ID.set(&mut mad[DATA..], 4129);
        } else if asked == 0xff20 {
            mad[DATA + 3] = self.firmware.lock().unwrap().adaptive.into();
        }
        received
    }
}

struct Watch {
    subnet: FakeSubnet,
    firmware: Arc<Mutex<Firmware>>,
    fabric: Fabric,
    frame: Frame,
}

impl Watch {
    fn new(firmware: Firmware) -> Watch {
        let subnet = FakeSubnet::new();
        let firmware = Arc::new(Mutex::new(firmware));
        let plain = subnet.client();

        let layer = Layer {
            beneath: plain.transport,
            firmware: firmware.clone(),
            replies: VecDeque::new(),
        };
        let options = DiscoveryOptions {
            needs: Needs {
                physical: true,
                lane_waits: true,
                ..Needs::COUNTERS
            },
            follow: true,
        };

        let client = Client::new(Box::new(layer), plain.settings);
        let mut watch = Watch {
            fabric: Fabric::discover(client, options).unwrap(),
            subnet,
            firmware,
            frame: Frame::default(),
        };
        watch.run(1);
        watch
    }

    /// Takes a reading for each of so many seconds.
    fn run(&mut self, seconds: usize) {
        for _ in 0..seconds {
            self.fabric.skipped_time += Duration::from_secs(1);
            assert!(self.fabric.read(&mut self.frame, &mut Vec::new()));
        }
    }

    fn firmware(&self) -> MutexGuard<'_, Firmware> {
        self.firmware.lock().unwrap()
    }

    fn owner(&self, node: &str, number: u8) -> &Owner {
        let layout = &self.frame.layout;
        let port = Some(port(&layout.topology, node, number));
        layout
            .owners
            .iter()
            .find(|owner| owner.port() == port)
            .unwrap()
    }

    fn level(&self, node: &str, number: u8, measure: Measure) -> Option<f64> {
        let owner = self.owner(node, number);
        let position = owner.set.position(&measure.counter().name)?;
        self.frame.get(owner.first + position).map(f64::from_bits)
    }
}

fn port(topology: &Topology, node: &str, number: u8) -> PortId {
    let mut nodes = topology.nodes().iter();
    let node = nodes.find(|own| own.description == node).unwrap();
    node.port(number).unwrap()
}

#[test]
fn the_first_frame_and_topology_have_the_physical_layer() {
    let watch = Watch::new(Firmware::default());
    let topology = watch.fabric.topology();
    let uplink = port(&topology, "leaf0", 2);

    assert_eq!(watch.level("host0", 1, Measure::RawBer), Some(2e-8));
    assert_eq!(
        watch.level("leaf0", 0, Measure::ChipTemperature),
        Some(25.0)
    );
    assert_eq!(
        topology[uplink].module().unwrap().serial.as_deref(),
        Some("MT1")
    );
    assert_eq!(topology[uplink].label.as_deref(), Some("1/2"));
    assert_eq!(
        topology.node_of(uplink).firmware.as_deref(),
        Some("28.39.0007")
    );
    assert_eq!(topology.adaptive, Some(false));
}

#[test]
fn switches_tell_that_they_route_adaptively_and_give_wide_waits() {
    let watch = Watch::new(Firmware {
        adaptive: true,
        ..Firmware::default()
    });

    let owner = watch.owner("leaf0", 1);
    let (_, position) = owner.set.lane_stalls[1];

    assert_eq!(watch.fabric.topology().adaptive, Some(true));
    assert_eq!(owner.set.counters[position].bits, 64);
    assert_eq!(watch.frame.get(owner.first + position), Some(1 << 32));
}

#[test]
fn every_request_is_a_get_that_holds_nothing_but_an_index() {
    let mut watch = Watch::new(Firmware::default());
    watch.run(100);

    for (_, mad) in &watch.firmware().asked {
        let second_word = &mad[40..44];

        assert_eq!(header::METHOD.get(mad), u64::from(method::GET));
        assert!(header::MODIFIER.get(mad) == PDDR || second_word == [0; 4]);
        assert!(mad[44..].iter().all(|&byte| byte == 0));
    }
}

#[test]
fn a_steady_fabric_is_read_slowly_and_keeps_its_topology() {
    let mut watch = Watch::new(Firmware::default());
    let layout = watch.frame.layout.clone();
    watch.run(200);
    watch.firmware().asked.clear();

    watch.run(60);

    // Each of 16 ports is asked for two groups, twice a minute.
    let asked = watch.firmware().times_asked(PPCNT);
    assert!((48..=64).contains(&asked), "{asked}");
    assert!(Arc::ptr_eq(&layout, &watch.frame.layout));
}

#[test]
fn a_refusal_costs_one_reading_and_is_not_asked_again() {
    let mut watch = Watch::new(Firmware {
        refused_register: PPCNT,
        ..Firmware::default()
    });
    let asked = watch.firmware().times_asked(PPCNT);

    watch
        .subnet
        .state()
        .set_counter("leaf0", 1, "PortRcvErrors", 5);
    watch.run(300);

    let topology = watch.fabric.topology();
    assert_eq!(watch.firmware().times_asked(PPCNT), asked);
    assert_eq!(watch.level("leaf0", 1, Measure::RawBer), None);
    assert!(topology[port(&topology, "leaf0", 1)].module().is_some());
}

#[test]
fn a_model_without_the_vendor_class_is_tried_on_two_devices() {
    let mut watch = Watch::new(Firmware {
        lacks_vendor_class: true,
        ..Firmware::default()
    });
    watch.run(100);

    assert_eq!(watch.firmware().asked.len(), 2);
    assert!(watch.owner("leaf0", 1).set.measures.is_empty());
    assert_eq!(watch.fabric.topology().adaptive, None);
}

#[test]
fn a_drop_has_its_reason_within_seconds() {
    let mut watch = Watch::new(Firmware::default());
    watch.run(10);

    watch.firmware().drop_reason = 2;
    watch
        .subnet
        .state()
        .set_counter("leaf1", 3, "LinkDownedCounter", 1);
    watch.run(1);

    let topology = watch.fabric.topology();
    let last_drop = |node| {
        topology[port(&topology, node, 3)]
            .physical
            .as_ref()?
            .last_drop
    };
    assert_eq!(last_drop("leaf1").unwrap().own_reason, 2);
    assert_eq!(last_drop("leaf0"), None);
}

#[test]
fn a_module_has_flags_only_while_its_port_is_down() {
    let mut watch = Watch::new(Firmware {
        failed_transmitters: 0b0010,
        ..Firmware::default()
    });
    let failed = |watch: &Watch| {
        let topology = watch.fabric.topology();
        let module = topology[port(&topology, "leaf1", 4)].module();
        module.unwrap().faults.transmitter
    };
    assert_eq!(failed(&watch), 0);

    watch.subnet.state().set_link("leaf1", 4, PortState::Down);
    watch.run(10);
    assert_eq!(failed(&watch), 0b0010);

    watch.run(200);
    assert_eq!(failed(&watch), 0b0010);

    watch.subnet.state().set_link("leaf1", 4, PortState::Active);
    watch.run(200);
    assert_eq!(failed(&watch), 0);
}

#[test]
fn what_was_read_survives_a_rediscovery() {
    let mut watch = Watch::new(Firmware::default());

    watch.firmware().refused_register = PDDR;
    watch.subnet.state().set_link("leaf1", 4, PortState::Down);
    watch.run(3);

    let topology = watch.fabric.topology();
    assert_eq!(topology.links().count(), 7);
    assert!(topology[port(&topology, "leaf1", 4)].module().is_some());
    assert_eq!(
        topology[port(&topology, "leaf0", 1)].label.as_deref(),
        Some("1/1")
    );
    assert_eq!(watch.level("leaf0", 1, Measure::RawBer), Some(2e-8));
}

#[test]
fn a_silent_device_is_left_alone_and_its_values_are_not_repeated() {
    let mut watch = Watch::new(Firmware::default());

    watch.firmware().silent_lid = LEAF0;
    watch.firmware().asked.clear();
    watch.run(120);

    let firmware = watch.firmware();
    let asked = firmware.asked.iter().filter(|&&(lid, _)| lid == LEAF0);
    assert!(asked.count() <= 16);
    assert_eq!(watch.level("leaf0", 1, Measure::RawBer), None);
    assert_eq!(watch.level("leaf1", 1, Measure::RawBer), Some(2e-8));
}

#[test]
fn old_values_do_not_make_a_port_without_counters_look_read() {
    let mut watch = Watch::new(Firmware::default());

    watch.subnet.state().withhold_counters("leaf1");
    watch.run(1);

    assert_eq!(watch.level("leaf1", 1, Measure::RawBer), None);
    assert_eq!(watch.level("leaf1", 0, Measure::ChipTemperature), None);
}
