//! libibumad, loaded at run time so that the program also starts where there is none.
#![allow(unsafe_code)]

use crate::Error;
use crate::client::{Client, Received, Request, Settings, Transport};
use crate::wire::{self, Mad, attribute, class, sm_info};
use fabtop_model::{Lid, LinkLayer, PortState};
use std::ffi::{CString, c_char, c_int, c_long, c_void};
use std::sync::OnceLock;
use std::time::Duration;

const NAME_BYTES: usize = 20;
const MAX_DEVICES: usize = 64;
const LINK_UP: u32 = 5;

/// `umad_port_t`.
#[repr(C)]
#[derive(Default)]
struct RawPort {
    device: [u8; NAME_BYTES],
    number: c_int,
    lid: u32,
    lmc: u32,
    manager_lid: u32,
    manager_level: u32,
    state: u32,
    physical: u32,
    rate: u32,
    capabilities: u32,
    prefix: u64,
    guid: u64,
    partition_count: u32,
    partitions: usize,
    link_layer: [u8; NAME_BYTES],
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)+) => {
        struct Library {
            $($name: unsafe extern "C" fn($($argument),*) -> $result,)+
            _loaded: libloading::Library,
        }

        impl Library {
            fn load() -> Result<Library, libloading::Error> {
                // SAFETY: the signatures are those of <infiniband/umad.h>, and the library is never unloaded.
                unsafe {
                    let loaded = libloading::Library::new("libibumad.so.3")?;
                    Ok(Library { $($name: *loaded.get(stringify!($name).as_bytes())?,)+ _loaded: loaded })
                }
            }
        }
    };
}

functions! {
    umad_get_cas_names(*mut [u8; NAME_BYTES], c_int) -> c_int;
    umad_get_port(*const c_char, c_int, *mut RawPort) -> c_int;
    umad_release_port(*mut RawPort) -> c_int;
    umad_open_port(*const c_char, c_int) -> c_int;
    umad_close_port(c_int) -> c_int;
    umad_register(c_int, c_int, c_int, u8, *mut c_long) -> c_int;
    umad_get_mad(*mut c_void) -> *mut Mad;
    umad_set_addr(*mut c_void, c_int, c_int, c_int, c_int) -> c_int;
    umad_send(c_int, c_int, *mut c_void, c_int, c_int, c_int) -> c_int;
    umad_recv(c_int, *mut c_void, *mut c_int, c_int) -> c_int;
    umad_status(*mut c_void) -> c_int;
}

fn library() -> Result<&'static Library, Error> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    LIBRARY
        .get_or_init(|| Library::load().ok())
        .as_ref()
        .ok_or(Error::NoLibrary)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into_owned()
}

#[derive(Clone, Debug, PartialEq)]
pub struct LocalPort {
    pub device: String,
    pub number: u8,
    pub link_layer: LinkLayer,
    pub state: Option<PortState>,
    pub link_up: bool,
    pub manager_lid: Option<Lid>,
}

impl std::fmt::Display for LocalPort {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} port {}", self.device, self.number)
    }
}

pub fn local_ports() -> Result<Vec<LocalPort>, Error> {
    let library = library()?;
    let mut names = [[0; NAME_BYTES]; MAX_DEVICES];
    // SAFETY: there is room for as many names as are asked for.
    let count = unsafe { (library.umad_get_cas_names)(names.as_mut_ptr(), MAX_DEVICES as c_int) };
    let mut ports = Vec::new();
    for device in names
        .iter()
        .take(count.max(0) as usize)
        .map(|name| text(name))
    {
        let name = CString::new(device.clone()).unwrap_or_default();
        let read = |number| {
            let mut raw = RawPort::default();
            // SAFETY: `raw` has the layout of umad_port_t, and what the call allocates is released at once.
            let found = unsafe {
                (library.umad_get_port)(name.as_ptr(), number, &mut raw) >= 0
                    && (library.umad_release_port)(&mut raw) >= 0
            };
            found.then(|| LocalPort {
                device: device.clone(),
                number: raw.number as u8,
                link_layer: LinkLayer::named(&text(&raw.link_layer)),
                state: PortState::from_code(raw.state.into()),
                link_up: raw.physical == LINK_UP,
                manager_lid: Lid::assigned(raw.manager_lid.into()),
            })
        };
        let numbered: Vec<LocalPort> = (1..10).map_while(read).collect();
        // A switch has only port 0.
        ports.extend(if numbered.is_empty() {
            read(0).into_iter().collect()
        } else {
            numbered
        });
    }
    if ports.is_empty() {
        Err(Error::NoDevice)
    } else {
        Ok(ports)
    }
}

/// An active InfiniBand port, or else one whose link is up, as it is when the subnet has no manager.
///
/// `subnet` tells subnets apart, where it can.
pub fn choose(
    ports: &[LocalPort],
    device: Option<&str>,
    number: Option<u8>,
    subnet: impl Fn(&LocalPort) -> Option<u64>,
) -> Result<LocalPort, Error> {
    let wanted = |port: &&LocalPort| {
        device.is_none_or(|device| device == port.device)
            && number.is_none_or(|number| number == port.number)
    };
    let usable = || {
        ports
            .iter()
            .filter(wanted)
            .filter(|port| port.link_layer == LinkLayer::Infiniband && port.link_up)
    };
    let active: Vec<&LocalPort> = usable()
        .filter(|port| port.state == Some(PortState::Active))
        .collect();
    if active.len() > 1 {
        let subnets: Vec<(&LocalPort, u64)> = active
            .iter()
            .filter_map(|&port| Some((port, subnet(port)?)))
            .collect();
        if subnets.iter().any(|(_, subnet)| *subnet != subnets[0].1) {
            let listed: Vec<String> = subnets
                .iter()
                .map(|(port, manager)| format!("{port} under manager {manager:#018x}"))
                .collect();
            return Err(Error::SeveralSubnets(listed.join(", ")));
        }
    }
    active
        .first()
        .copied()
        .or(usable().next())
        .cloned()
        .ok_or_else(|| {
            let found = ports.iter().map(|port| {
                format!(
                    "{port}: {}, {}",
                    port.link_layer.name(),
                    port.state.map_or("unknown", PortState::name)
                )
            });
            let wanted = if device.is_some() || number.is_some() {
                " among those named"
            } else {
                ""
            };
            Error::NoPort {
                wanted: wanted.into(),
                found: found.collect::<Vec<_>>().join("; "),
            }
        })
}

/// The GUID of the subnet manager that a port obeys. Separate subnets often share a prefix and a manager's LID.
pub fn manager_of(port: &LocalPort, settings: Settings) -> Option<u64> {
    let mut client = Client::new(
        Box::new(Umad::open(port).ok()?),
        Settings {
            attempts: 2,
            ..settings
        },
    );
    Some(
        sm_info::GUID.get(
            &client
                .ask(Request::routed(port.manager_lid?, attribute::SM_INFO, 0))
                .ok()?,
        ),
    )
}

pub struct Umad {
    library: &'static Library,
    /// Not a real descriptor under ibsim, so it stays raw.
    port: c_int,
    agents: Vec<(u8, c_int)>,
    /// Room for libibumad's header and one MAD.
    buffer: [u64; 64],
}

impl Umad {
    pub fn open(port: &LocalPort) -> Result<Umad, Error> {
        Umad::open_for(port, &[class::DIRECTED, class::SUBNET, class::PERFORMANCE])
    }

    pub fn open_for(port: &LocalPort, classes: &[u8]) -> Result<Umad, Error> {
        let library = library()?;
        let checked = |result: c_int| match std::io::Error::last_os_error() {
            _ if result >= 0 => Ok(result),
            // The library answers EIO when it may not open the device, and leaves the cause in errno.
            cause if cause.kind() == std::io::ErrorKind::PermissionDenied => {
                Err(Error::Permission(port.to_string()))
            }
            _ => Err(Error::Open {
                port: port.to_string(),
                cause: std::io::Error::from_raw_os_error(-result),
            }),
        };
        let name = CString::new(port.device.clone()).unwrap_or_default();
        // SAFETY: the name ends with a NUL.
        let opened =
            checked(unsafe { (library.umad_open_port)(name.as_ptr(), port.number.into()) })?;
        let mut umad = Umad {
            library,
            port: opened,
            agents: Vec::new(),
            buffer: [0; 64],
        };
        for &class in classes {
            // SAFETY: the port is open, and no method mask means that only replies are delivered.
            let agent = checked(unsafe {
                (library.umad_register)(opened, class.into(), 1, 0, std::ptr::null_mut())
            })?;
            umad.agents.push((class, agent));
        }
        Ok(umad)
    }
}

impl Transport for Umad {
    fn send(&mut self, mad: &Mad, lid: u16, timeout: Duration) -> std::io::Result<()> {
        let &(class, agent) = self
            .agents
            .iter()
            .find(|(class, _)| *class == mad[1])
            .ok_or(std::io::ErrorKind::Unsupported)?;
        let (queue_pair, key) = if class == class::PERFORMANCE {
            (1, wire::GSI_QKEY as c_int)
        } else {
            (0, 0)
        };
        self.buffer[..8].fill(0);
        let buffer = self.buffer.as_mut_ptr().cast();
        // SAFETY: the buffer holds the header, of at most 64 bytes, and a MAD.
        let result = unsafe {
            (self.library.umad_get_mad)(buffer).write(*mad);
            (self.library.umad_set_addr)(buffer, lid.into(), queue_pair, 0, key);
            (self.library.umad_send)(
                self.port,
                agent,
                buffer,
                wire::MAD_BYTES as c_int,
                timeout.as_millis().max(1) as c_int,
                0,
            )
        };
        if result < 0 {
            Err(std::io::Error::from_raw_os_error(-result))
        } else {
            Ok(())
        }
    }

    fn receive(&mut self, mad: &mut Mad, wait: Duration) -> Received {
        let (buffer, mut length) = (self.buffer.as_mut_ptr().cast(), wire::MAD_BYTES as c_int);
        // SAFETY: as in `send`; the library writes no more than `length` bytes after the header.
        unsafe {
            match -(self.library.umad_recv)(
                self.port,
                buffer,
                &mut length,
                wait.as_millis() as c_int + 1,
            ) {
                ..=0 => *mad = (self.library.umad_get_mad)(buffer).read(),
                libc::ETIMEDOUT => return Received::Nothing,
                _ => {
                    // A device that has gone fails at once, and must not be spun on.
                    std::thread::sleep(wait.min(Duration::from_millis(1)));
                    return Received::Nothing;
                }
            }
            if (self.library.umad_status)(buffer) == 0 {
                Received::Reply
            } else {
                Received::Lost
            }
        }
    }
}

impl Drop for Umad {
    fn drop(&mut self) {
        // SAFETY: the port was opened by `open_for`, and is not used again.
        unsafe { (self.library.umad_close_port)(self.port) };
    }
}
