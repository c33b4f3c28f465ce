//! Fake devices that keep all that they are set to, check M_Keys, and lose or delay MADs.

use crate::model::{Attribute, attribute_of};
use fabtop_infiniband::client::{Received, Transport};
use fabtop_infiniband::wire::{
    self, DATA, Mad, attribute, header, method, node_info, port_info, switch_info,
};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const DOWN: u64 = 1;
const INIT: u64 = 2;
const ARMED: u64 = 3;
const ACTIVE: u64 = 4;
const INVALID_VALUE: u16 = 0x1c;

/// A device's index, and the number of one of its ports.
type End = (usize, usize);

pub struct Device {
    pub name: String,
    pub is_switch: bool,
    pub port_guid: u64,
    pub lft_capacity: u64,
    /// The PortInfo of each port, from 0 on.
    pub ports: Vec<Attribute>,
    /// All other attributes, by their id and modifier.
    tables: BTreeMap<(u16, u64), Attribute>,
}

impl Device {
    /// The mask of the ports that send the packets of the first multicast LID.
    pub fn multicast_ports(&self) -> u16 {
        let block = self.tables[&(attribute::MULTICAST_TABLE, 0)];
        u16::from_be_bytes([block[0], block[1]])
    }

    /// The PortInfo that holds its LID and its M_Key.
    pub fn end_port(&mut self) -> &mut Attribute {
        &mut self.ports[usize::from(!self.is_switch)]
    }
}

#[derive(Default)]
pub struct Fabric {
    pub devices: Vec<Device>,
    peers: BTreeMap<End, End>,
    /// The percentages of requests and of replies that are lost, and of replies that come late.
    pub lost_requests: u8,
    pub lost_replies: u8,
    pub late_replies: u8,
    /// Whether all hosts must reach each other after each single Set.
    pub is_watched: bool,
}

impl Fabric {
    /// Three leaves with two hosts each on ports 1 and 2, and two spines on ports 3 and 4.
    pub fn tree() -> Fabric {
        let mut fabric = Fabric::default();

        for host in 0..6 {
            fabric.cable(&format!("host{host}"), &format!("leaf{}", host / 2));
        }
        for link in 0..6 {
            fabric.cable(&format!("leaf{}", link / 2), &format!("spine{}", link % 2));
        }
        fabric
    }

    /// Joins two devices, which exist from then on. Those named `leaf` or `spine` are switches.
    pub fn cable(&mut self, near: &str, far: &str) {
        let near = self.add_port(near);
        let far = self.add_port(far);
        self.peers.extend([(near, far), (far, near)]);
    }

    /// Takes the link at a port down, or lets it come up as far as it does by itself.
    pub fn set_link(&mut self, name: &str, port: usize, is_up: bool) {
        let near = (self.index(name).unwrap(), port);

        for (device, port) in [near, self.peers[&near]] {
            let state = if is_up { INIT } else { DOWN };
            port_info::STATE.set(&mut self.devices[device].ports[port], state);
        }
    }

    fn add_port(&mut self, name: &str) -> End {
        let mut info = [0; 64];
        port_info::STATE.set(&mut info, INIT);
        port_info::MTU_CAP.set(&mut info, 5);
        port_info::VL_CAP.set(&mut info, 4);

        let index = self.index(name).unwrap_or(self.devices.len());
        if index == self.devices.len() {
            self.devices.push(Device {
                lft_capacity: 128,
                name: name.to_owned(),
                is_switch: name.starts_with("leaf") || name.starts_with("spine"),
                port_guid: index as u64 + 1,
                ports: vec![info],
                tables: BTreeMap::new(),
            });
        }

        self.devices[index].ports.push(info);
        (index, self.devices[index].ports.len() - 1)
    }

    fn index(&self, name: &str) -> Option<usize> {
        self.devices.iter().position(|device| device.name == name)
    }

    pub fn device(&mut self, name: &str) -> &mut Device {
        let index = self.index(name).unwrap();
        &mut self.devices[index]
    }

    /// The names of the devices that a packet passes, of which the last must have the LID.
    #[track_caller]
    pub fn path(&self, from: &str, to: &str) -> Vec<&str> {
        let to = self.index(to).unwrap();
        let target = &self.devices[to];
        let lid = port_info::LID.get(&target.ports[usize::from(!target.is_switch)]);

        let mut at = self.index(from).unwrap();
        let mut names = Vec::new();

        while at != to {
            let device = &self.devices[at];
            let mut exit = 1;

            if device.is_switch {
                let info = &device.tables[&(attribute::SWITCH_INFO, 0)];
                assert!(lid <= switch_info::LINEAR_FDB_TOP.get(info));
                exit = device.tables[&(attribute::FORWARDING_TABLE, lid / 64)][lid as usize % 64]
                    .into();
            }

            assert_eq!(port_info::STATE.get(&device.ports[exit]), ACTIVE);
            assert!(names.len() < self.devices.len(), "{names:?}");
            at = self.peers[&(at, exit)].0;
            names.push(self.devices[at].name.as_str());
        }

        names
    }

    /// Checks that every link is active, and that every device reaches all others.
    #[track_caller]
    pub fn assert_up(&self) {
        for &(device, port) in self.peers.keys() {
            assert_eq!(
                port_info::STATE.get(&self.devices[device].ports[port]),
                ACTIVE
            );
        }

        self.assert_reached(|_| true);
    }

    #[track_caller]
    fn assert_reached(&self, is_meant: fn(&&Device) -> bool) {
        for from in self.devices.iter().filter(is_meant) {
            for to in self.devices.iter().filter(is_meant) {
                self.path(&from.name, &to.name);
            }
        }
    }

    /// The reply to an SMP from the first device, unless that is dropped for its M_Key.
    fn answer(&mut self, request: &Mad) -> Option<Mad> {
        let mut entry = (0, 1);
        for &exit in &request[wire::INITIAL_PATH + 1..][..header::HOP_COUNT.get(request) as usize] {
            entry = *self.peers.get(&(entry.0, exit.into()))?;
        }

        let guard = *self.devices[entry.0].end_port();
        let protection = port_info::M_KEY_PROTECT_BITS.get(&guard);
        let has_key = [0, header::M_KEY.get(request)].contains(&port_info::M_KEY.get(&guard));

        let is_set = header::METHOD.get(request) == u64::from(method::SET);
        if !has_key && (is_set || protection >= 2) {
            return None;
        }

        let mut reply = *request;
        header::METHOD.set(&mut reply, method::RESPONSE.into());

        let id = header::ATTRIBUTE.get(request) as u16;
        let data = is_set.then(|| attribute_of(&request[DATA..]));
        match self.access(entry, id, header::MODIFIER.get(request), data) {
            Ok(data) => reply[DATA..][..data.len()].copy_from_slice(&data),
            Err(status) => header::STATUS.set(&mut reply, status.into()),
        }

        if is_set && self.is_watched {
            self.assert_reached(|device| !device.is_switch);
        }

        if !has_key && protection == 1 && id == attribute::PORT_INFO {
            port_info::M_KEY.set(&mut reply[DATA..], 0);
        }
        Some(reply)
    }

    fn access(
        &mut self,
        (index, entry): End,
        id: u16,
        modifier: u64,
        set: Option<Attribute>,
    ) -> Result<Attribute, u16> {
        if id == attribute::PORT_INFO {
            return self.port_info((index, modifier as usize), set);
        }

        let device = &mut self.devices[index];
        let mut data = [0; 64];

        match id {
            attribute::NODE_INFO => {
                node_info::NODE_TYPE.set(&mut data, 1 + u64::from(device.is_switch));
                node_info::NUM_PORTS.set(&mut data, device.ports.len() as u64 - 1);
                node_info::NODE_GUID.set(&mut data, index as u64 + 1);
                node_info::PORT_GUID.set(&mut data, device.port_guid);
                node_info::PARTITION_CAP.set(&mut data, 8);
                node_info::LOCAL_PORT.set(&mut data, entry as u64);
                return Ok(data);
            }
            attribute::NODE_DESCRIPTION => {
                data[..device.name.len()].copy_from_slice(device.name.as_bytes())
            }
            attribute::SWITCH_INFO => switch_info::MULTICAST_FDB_CAP.set(&mut data, 32),
            _ => {}
        }

        let held = device.tables.entry((id, modifier)).or_insert(data);
        *held = set.unwrap_or(*held);
        if id == attribute::SWITCH_INFO {
            switch_info::LINEAR_FDB_CAP.set(held, device.lft_capacity);
        }
        Ok(*held)
    }

    fn port_info(&mut self, end: End, set: Option<Attribute>) -> Result<Attribute, u16> {
        let state_of =
            |&(device, port): &End| port_info::STATE.get(&self.devices[device].ports[port]);

        if let Some(mut info) = set {
            let state = state_of(&end);
            let far_state = self.peers.get(&end).map_or(ARMED, state_of);

            match port_info::STATE.get(&info) {
                0 => port_info::STATE.set(&mut info, state),
                ARMED if state == INIT => {}
                ACTIVE if state == ARMED && far_state >= ARMED => {}
                _ => return Err(INVALID_VALUE),
            }
            self.devices[end.0].ports[end.1] = info;
        }

        Ok(self.devices[end.0].ports[end.1])
    }
}

/// The manager's port.
pub struct Wire {
    fabric: Arc<Mutex<Fabric>>,
    arrivals: VecDeque<(Received, Mad)>,
    /// The replies that come only after their requests have been reported lost.
    late: Vec<Mad>,
    random: fastrand::Rng,
}

impl Wire {
    pub fn to(fabric: Arc<Mutex<Fabric>>) -> Wire {
        Wire {
            fabric,
            arrivals: VecDeque::new(),
            late: Vec::new(),
            random: fastrand::Rng::with_seed(1),
        }
    }

    fn happens(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }
}

impl Transport for Wire {
    fn send(&mut self, mad: &Mad, _: u16, _: Duration) -> std::io::Result<()> {
        let fabric = self.fabric.clone();
        let mut fabric = fabric.lock().unwrap();

        if self.happens(25)
            && let Some(reply) = self.late.pop()
        {
            self.arrivals.push_back((Received::Reply, reply));
        }

        let mut arrival = (Received::Lost, *mad);
        if !self.happens(fabric.lost_requests)
            && let Some(reply) = fabric.answer(mad)
            && !self.happens(fabric.lost_replies)
        {
            if self.happens(fabric.late_replies) {
                self.late.push(reply);
            } else {
                arrival = (Received::Reply, reply);
            }
        }

        self.arrivals.push_back(arrival);
        Ok(())
    }

    fn receive(&mut self, mad: &mut Mad, _: Duration) -> Received {
        let (received, arrived) = self.arrivals.pop_front().expect("a request is under way");
        *mad = arrived;
        received
    }
}
