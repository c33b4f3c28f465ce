//! A TofuD router's port statistics: one ioctl for each port. Calls go through libc, so that a library can stand in.
#![allow(unsafe_code)]

use crate::local::Filler;
use crate::{Selection, files};
use fabtop_model::{CounterSet, Identity, PortId, PortState, Problem, Subject, Topology, tofu};
use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;

/// `_IOWR('d', 9, long)`: the size is a long's, and not the structure's.
const GET_PORT_STATISTICS: libc::c_ulong = 0xc008_6409;

#[repr(C)]
struct Statistics {
    port: i32,
    /// A set bit skips that slot, which then holds garbage.
    mask: u64,
    slots: [u64; 31],
}

pub struct Router {
    file: File,
    set: Arc<CounterSet>,
    slots: Vec<usize>,
    /// Each with its number, and whether its last reading failed.
    ports: Vec<(PortId, u8, bool)>,
}

impl Router {
    pub fn open(
        selection: &Selection,
        topology: &mut Topology,
        problems: &mut Vec<Problem>,
    ) -> Option<Router> {
        let path = Some(selection.path("/proc/tofu/dev/info"))
            .filter(|_| selection.wants_device("tofu"))?;
        let name = std::ffi::CString::new(path.clone().into_os_string().into_vec()).ok()?;
        // SAFETY: the name ends with a NUL, and the new descriptor has no other owner.
        let file = [libc::O_RDWR, libc::O_RDONLY]
            .into_iter()
            .find_map(|access| unsafe {
                Some(libc::open(name.as_ptr(), access | libc::O_CLOEXEC))
                    .filter(|&fd| fd >= 0)
                    .map(|fd| File::from_raw_fd(fd))
            });
        let Some(file) = file else {
            let error = Some(std::io::Error::last_os_error())
                .filter(|error| error.kind() != ErrorKind::NotFound);
            problems.extend(
                error.map(|error| {
                    Problem::new(path.display(), format!("cannot be opened: {error}"))
                }),
            );
            return None;
        };
        let position = selection.path("/proc/tofu/position");
        let at = selection
            .tofu_position
            .or_else(|| tofu::parse(&files::text(&position)?));
        problems.extend(at.is_none().then(|| {
            Problem::new(
                position.display(),
                "gives no coordinates, so this router cannot be joined to others; give --tofu-position",
            )
        }));
        let (node, ports) = tofu::add_router(
            topology,
            at.map_or_else(
                || Identity::Named(format!("{}/tofu", selection.host)),
                tofu::identity,
            ),
        );
        topology[node].local = Some(fabtop_model::LocalDevice {
            host: selection.host.clone(),
            device: "tofu".into(),
        });
        ports
            .iter()
            .for_each(|&port| topology[port].state = Some(PortState::Active));
        let (counters, slots): (Vec<_>, Vec<_>) = tofu::counters()
            .into_iter()
            .zip(tofu::SLOTS)
            .filter(|(counter, _)| selection.wants_counter(&counter.name))
            .unzip();
        let ports = ports
            .into_iter()
            .zip(1..)
            .filter(|&(_, number)| selection.wants_port(number) && !slots.is_empty())
            .map(|(port, number)| (port, number, false))
            .collect();
        Some(Router {
            file,
            set: CounterSet::new(counters),
            slots,
            ports,
        })
    }

    pub fn owners(&self) -> impl Iterator<Item = (Subject, Arc<CounterSet>)> {
        self.ports
            .iter()
            .map(|&(port, ..)| (Subject::Port(port), self.set.clone()))
    }

    pub fn read(&mut self, filler: &mut Filler) {
        let mask = self
            .slots
            .iter()
            .fold(u64::from(u32::MAX), |mask, slot| mask & !(1 << slot));
        for (_, number, failing) in &mut self.ports {
            let mut statistics = Statistics {
                port: (*number).into(),
                mask,
                slots: [0; 31],
            };
            // SAFETY: the structure is the 264 bytes that the driver reads and writes.
            let failed = unsafe {
                libc::ioctl(
                    self.file.as_raw_fd(),
                    GET_PORT_STATISTICS as _,
                    &raw mut statistics,
                )
            } < 0;
            if !std::mem::replace(failing, failed) && failed {
                filler.problems.push(Problem::new(
                    format!("TofuD port {}", tofu::port_name(*number)),
                    format!("cannot be read: {}", std::io::Error::last_os_error()),
                ));
            }
            filler.owner(|at, _| (!failed).then_some(statistics.slots[self.slots[at]]));
        }
    }
}
