//! A TofuD router's port statistics, which take one ioctl for each port.
//!
//! The ioctl goes through the C library, so that a preloaded library can stand in for the driver.
#![allow(unsafe_code)]

use crate::files;
use crate::filler::{Filler, OwnerEntry};
use crate::scan::Scan;
use crate::selection::Selection;
use fabtop_model::{
    CounterSet, Identity, LocalDevice, PortId, PortState, Problem, Subject, Topology, tofu,
};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Arc;

/// The name by which the router is selected and shown.
const DEVICE_NAME: &str = "tofu";

/// This is `_IOWR('d', 9, long)`. The size in it is a long's, and not the structure's.
const GET_PORT_STATISTICS: libc::c_ulong = 0xc008_6409;

/// The mask that asks for no slot.
const SKIP_ALL_SLOTS: u64 = 0xffff_ffff;

/// The ioctl's argument.
#[repr(C)]
struct Statistics {
    port: i32,
    /// A set bit skips that slot, which then holds garbage.
    mask: u64,
    slots: [u64; 31],
}

// The driver reads and writes this much.
const _: () = assert!(size_of::<Statistics>() == 264);

struct RouterPort {
    id: PortId,
    number: u8,
}

/// This node's router.
pub struct Router {
    file: File,
    set: Arc<CounterSet>,
    /// The driver's slot for each counter of the set.
    slots: Vec<usize>,
    ports: Vec<RouterPort>,
}

impl Router {
    /// Adds the router to the topology, if this node has one and it is selected.
    pub fn scan(selection: &Selection, topology: &mut Topology, scan: &mut Scan) -> Option<Router> {
        if !selection.wants_device(DEVICE_NAME) {
            return None;
        }
        let file = open_driver(&selection.path("/proc/tofu/dev/info"), scan)?;

        let (node, port_ids) = tofu::add_router(topology, identity(selection, scan));
        topology[node].local = Some(LocalDevice {
            host: selection.host.clone(),
            device: DEVICE_NAME.into(),
        });

        let mut counters = Vec::new();
        let mut slots = Vec::new();
        for (counter, slot) in tofu::counters().into_iter().zip(tofu::SLOTS) {
            if selection.wants_counter(&counter.name) {
                counters.push(counter);
                slots.push(slot);
            }
        }

        let mut ports = Vec::new();
        for id in port_ids {
            topology[id].state = Some(PortState::Active);

            let number = topology[id].number;
            if selection.wants_port(number) && !counters.is_empty() {
                ports.push(RouterPort { id, number });
            }
        }

        Some(Router {
            file,
            set: CounterSet::new(counters),
            slots,
            ports,
        })
    }

    /// The selected ports, in the order in which they are read.
    pub fn owners(&self) -> impl Iterator<Item = OwnerEntry> {
        let ports = self.ports.iter();
        ports.map(|port| (Subject::Port(port.id), self.set.clone()))
    }

    /// Reads every port once.
    pub fn read(&self, filler: &mut Filler) {
        let mask = mask_for(&self.slots);

        for port in &self.ports {
            match self.statistics(port.number, mask) {
                Ok(statistics) => {
                    filler.fill_owner(|index, _| Some(statistics.slots[self.slots[index]]));
                }
                Err(error) => {
                    let subject = format!("TofuD port {}", tofu::port_name(port.number));
                    let message = format!("cannot be read: {error}");
                    filler.problems.push(Problem::new(subject, message));
                    filler.skip_owner();
                }
            }
        }
    }

    fn statistics(&self, port: u8, mask: u64) -> io::Result<Statistics> {
        let descriptor = self.file.as_raw_fd();
        let mut statistics = Statistics {
            port: port.into(),
            mask,
            slots: [0; _],
        };

        // SAFETY: the structure has the size that the driver reads and writes.
        let result =
            unsafe { libc::ioctl(descriptor, GET_PORT_STATISTICS as _, &raw mut statistics) };
        if result < 0 {
            return Err(io::Error::last_os_error());
        }

        Ok(statistics)
    }
}

/// Opens the driver's file, for writing too where that is allowed. Its absence is no problem.
fn open_driver(path: &Path, scan: &mut Scan) -> Option<File> {
    let writable = File::options().read(true).write(true).open(path);
    let error = match writable.or_else(|_| File::open(path)) {
        Ok(file) => return Some(file),
        Err(error) => error,
    };

    if files::is_out_of_descriptors(&error) {
        scan.report_shortage(path, &error);
    } else if error.kind() != ErrorKind::NotFound {
        scan.report(path, format_args!("cannot be opened: {error}"));
    }

    None
}

/// Names the router by its coordinates, or else by its host.
fn identity(selection: &Selection, scan: &mut Scan) -> Identity {
    let path = selection.path("/proc/tofu/position");
    let position = selection
        .tofu_position
        .or_else(|| tofu::parse(&scan.text(&path)?));

    if let Some(position) = position {
        return tofu::identity(position);
    }

    scan.report(
        &path,
        "gives no coordinates, so this router cannot be joined to others; give --tofu-position",
    );
    Identity::Named(format!("{}/{DEVICE_NAME}", selection.host))
}

/// The mask that asks for these slots alone.
fn mask_for(slots: &[usize]) -> u64 {
    let mut mask = SKIP_ALL_SLOTS;
    for slot in slots {
        mask &= !(1 << slot);
    }

    mask
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    #[test]
    fn the_mask_asks_for_the_documented_slots_alone() {
        assert_eq!(mask_for(&tofu::SLOTS), 0xfffc_ff30);
    }

    #[test]
    fn a_router_without_coordinates_is_named_by_its_host() {
        let mut scan = Scan::default();

        let identity = identity(&Tree::new().selection(), &mut scan);

        assert_eq!(identity, Identity::Named("node/tofu".into()));
        assert!(scan.problems[0].message.ends_with("give --tofu-position"));
    }
}
