//! Listing this node's ports.
#![allow(unsafe_code)]

use super::library::{Library, RawName, RawPort};
use crate::error::Error;
use crate::wire;
use fabtop_model::{Lid, LinkLayer, PortState};
use std::ffi::{CString, c_int};
use std::fmt;

const MAX_DEVICES: usize = 64;

/// libibumad knows no higher port number.
const MAX_PORT_NUMBER: u8 = 9;

/// The PortPhysicalState of a link that is up.
const LINK_UP: u32 = 5;

/// A port of this node.
#[derive(Clone, Debug, PartialEq)]
pub struct LocalPort {
    /// The adapter's name, such as `mlx5_0`.
    pub device: String,
    /// The port's number on that adapter.
    pub number: u8,
    /// Whether it is InfiniBand or Ethernet.
    pub link_layer: LinkLayer,
    /// How far its link has come up.
    pub state: Option<PortState>,
    /// Whether its link is physically up.
    pub link_up: bool,
    /// The LID of the subnet manager that it obeys.
    pub manager_lid: Option<Lid>,
}

impl fmt::Display for LocalPort {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} port {}", self.device, self.number)
    }
}

/// Every port of every RDMA device of this node.
pub fn local_ports() -> Result<Vec<LocalPort>, Error> {
    let library = Library::get()?;
    let mut ports = Vec::new();

    for device in device_names(library) {
        let read = |number| read_port(library, &device, number);
        let mut numbered: Vec<LocalPort> = (1..=MAX_PORT_NUMBER).map_while(read).collect();

        // A switch has only port 0.
        if numbered.is_empty() {
            numbered.extend(read(0));
        }
        ports.append(&mut numbered);
    }

    if ports.is_empty() {
        return Err(Error::NoDevice);
    }

    tracing::debug!(?ports, "listed the local ports");
    Ok(ports)
}

fn device_names(library: &Library) -> Vec<String> {
    let mut names = [RawName::default(); MAX_DEVICES];

    // SAFETY: there is room for as many names as are asked for.
    let count = unsafe { (library.get_cas_names)(names.as_mut_ptr(), MAX_DEVICES as c_int) };

    let found = names.iter().take(count.max(0) as usize);
    found.map(|name| wire::text(name)).collect()
}

fn read_port(library: &Library, device: &str, number: u8) -> Option<LocalPort> {
    let name = CString::new(device).ok()?;
    let mut raw = RawPort::default();

    // SAFETY: `raw` has the layout of `umad_port_t`, and the name ends with a NUL.
    let status = unsafe { (library.get_port)(name.as_ptr(), number.into(), &mut raw) };
    if status < 0 {
        return None;
    }

    // SAFETY: `raw` was filled in above, and the list of keys that this frees is never read.
    unsafe { (library.release_port)(&mut raw) };

    Some(LocalPort {
        device: device.to_owned(),
        number: raw.portnum as u8,
        link_layer: LinkLayer::named(&wire::text(&raw.link_layer)),
        state: PortState::from_code(raw.state.into()),
        link_up: raw.phys_state == LINK_UP,
        manager_lid: Lid::assigned(raw.sm_lid.into()),
    })
}
