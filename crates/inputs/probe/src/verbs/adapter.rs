//! An open port, with its registered memory.

#![allow(unsafe_code)]

use super::endpoint::Endpoint;
use super::error::VerbsError;
use super::ffi::*;
use super::library::{Library, Owned};
use super::memory::{self, Pages};
use super::numa::Pinned;
use super::ports::UsablePort;
use super::workload::Workload;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

const PAGE: usize = 4096;

/// The memory begins with a page for control messages. The source and the landing buffer follow.
pub(super) const SOURCE_OFFSET: usize = PAGE;

/// An open port. It is closed when it and its endpoints have been dropped.
pub struct Adapter {
    device: Arc<Device>,
}

/// What an adapter's endpoints share. The fields are dropped in this order, which the library needs.
pub(super) struct Device {
    pub region: Owned<ibv_mr>,
    /// Held for the length of a measurement.
    pub pages: Mutex<Pages>,
    pub domain: Owned<c_void>,
    pub context: Owned<ibv_context>,
    pub library: &'static Library,
    pub limits: ibv_device_attr,
    pub port: UsablePort,
    pub workload: Workload,
    /// The address of the memory.
    pub base: u64,
    /// The bytes in the largest message.
    pub capacity: u32,
    pub landing_offset: usize,
}

impl Adapter {
    /// Opens a port, and pins the memory that the workload needs on the port's NUMA node.
    pub fn open(port: &UsablePort, workload: &Workload) -> Result<Adapter, VerbsError> {
        let name = &port.device;
        let capacity = workload.sizes.iter().copied().max().unwrap_or(0);
        if capacity == 0 || capacity > port.max_message || workload.sizes.contains(&0) {
            return Err(VerbsError::BadSize {
                device: name.clone(),
                max: port.max_message,
            });
        }

        memory::raise_locked_limit();
        let _pinned = Pinned::to_node(port.numa_node);
        let library = Library::get()?;
        let context = library.open(name)?;
        let limits = library
            .query_device(&context)
            .ok_or_else(|| VerbsError::last(name, "query the device"))?;

        // SAFETY: The context is open, and is dropped after the domain.
        let domain = unsafe {
            Owned::new(
                (library.ibv_alloc_pd)(context.pointer()),
                library.ibv_dealloc_pd,
            )
        };
        let domain = domain.ok_or_else(|| VerbsError::last(name, "make a protection domain"))?;

        let buffer = (capacity as usize).next_multiple_of(PAGE);
        let length = SOURCE_OFFSET + 2 * buffer;
        let pages = Pages::new(length, port.numa_node).map_err(|cause| VerbsError::Call {
            device: name.clone(),
            action: "allocate buffers",
            cause,
        })?;
        let base = pages.address();

        // Without relaxed ordering, some processors cannot take data at an adapter's full rate.
        let access = IBV_ACCESS_LOCAL_WRITE
            | IBV_ACCESS_REMOTE_WRITE
            | IBV_ACCESS_REMOTE_READ
            | IBV_ACCESS_RELAXED_ORDERING;
        // SAFETY: The pages and the domain are dropped after the region.
        let region = unsafe {
            let region = (library.ibv_reg_mr_iova2)(
                domain.pointer(),
                base as *mut c_void,
                length,
                base,
                access,
            );
            Owned::new(region, library.ibv_dereg_mr)
        };
        let region = region.ok_or_else(|| VerbsError::last(name, "register memory"))?;

        let device = Arc::new(Device {
            region,
            pages: Mutex::new(pages),
            domain,
            context,
            library,
            limits,
            port: port.clone(),
            workload: workload.clone(),
            base,
            capacity,
            landing_offset: SOURCE_OFFSET + buffer,
        });

        // A device that cannot make the queues should say so now, and not in the first round.
        let adapter = Adapter { device };
        adapter.endpoint()?;
        Ok(adapter)
    }

    /// The port that was opened.
    pub fn port(&self) -> &UsablePort {
        &self.device.port
    }

    /// Makes the queues for one measurement. An adapter's endpoints measure one at a time.
    pub fn endpoint(&self) -> Result<Endpoint, VerbsError> {
        let _pinned = Pinned::to_node(self.device.port.numa_node);
        Endpoint::new(Arc::clone(&self.device))
    }
}
