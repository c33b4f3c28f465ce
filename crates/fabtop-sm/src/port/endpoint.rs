//! An open umad device, with agents that also take requests from other nodes.
#![allow(unsafe_code)]

use anyhow::{Result, bail};
use fabtop_administration::Peer;
use fabtop_infiniband::umad::{Library, LocalPort};
use fabtop_infiniband::wire::{GSI_QKEY, MAD_BYTES, class, header};
use std::ffi::{CString, c_char, c_int, c_long, c_void};
use std::io;
use std::time::Duration;

/// The library's header comes before the MAD, and has at most 64 bytes.
const HEADER_WORDS: usize = 8;
const WORD_BYTES: usize = 8;

const METHODS: usize = 128;
const MASK_BITS: usize = c_long::BITS as usize;

/// A device that has gone fails at once, and must not be spun on.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(1);

/// How often the kernel sends part of a long reply again before it gives the whole up.
const RMPP_RETRIES: c_int = 3;

const MAX_PATH_BYTES: usize = 256;

/// The library's `ib_mad_addr_t`: where a MAD came from, or is to go.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Address {
    queue_pair: [u8; 4],
    q_key: [u8; 4],
    lid: [u8; 2],
    sl: u8,
    path_bits: u8,
    has_grh: u8,
    gid_index: u8,
    hop_limit: u8,
    traffic_class: u8,
    gid: [u8; 16],
    flow_label: [u8; 4],
    /// The entry of the local partition table.
    pkey_index: u16,
}

impl Address {
    /// The subnet management interface of the port with this LID.
    pub fn of_smi(lid: u16) -> Address {
        Address {
            lid: lid.to_be_bytes(),
            ..Address::default()
        }
    }

    /// The general services of a port that has asked the administrator.
    pub fn of_peer(peer: Peer) -> Address {
        Address {
            queue_pair: peer.queue_pair.to_be_bytes(),
            q_key: GSI_QKEY.to_be_bytes(),
            lid: peer.lid.to_be_bytes(),
            sl: peer.sl,
            pkey_index: peer.pkey_index,
            ..Address::default()
        }
    }

    /// The sender, as the administrator knows it.
    pub fn peer(&self) -> Peer {
        Peer {
            lid: self.lid(),
            queue_pair: u32::from_be_bytes(self.queue_pair),
            sl: self.sl,
            pkey_index: self.pkey_index,
        }
    }

    /// The way back to the sender. The kernel gives all of it but the Q_Key.
    pub fn for_gsi_reply(&self) -> Address {
        Address {
            q_key: GSI_QKEY.to_be_bytes(),
            ..*self
        }
    }

    /// The LID of the other port.
    pub fn lid(&self) -> u16 {
        u16::from_be_bytes(self.lid)
    }
}

/// What to register for one management class.
pub struct Registration<'a> {
    pub class: u8,
    pub version: u8,
    /// Whether the kernel splits long replies into packets.
    pub has_rmpp: bool,
    /// The methods of the requests to take. Replies come in any case.
    pub methods: &'a [u8],
}

/// A MAD that has come in.
pub struct Arrival<'a> {
    /// It is never shorter than one MAD.
    pub mad: &'a [u8],
    pub from: Address,
    /// Whether it is one of ours, given back because no reply came.
    pub is_lost: bool,
}

/// A local port that is open for MADs.
pub struct Endpoint {
    library: &'static Library,
    /// Under ibsim this is not a real descriptor, so it stays raw.
    descriptor: c_int,
    /// The agent's id for each class.
    agents: Vec<(u8, c_int)>,
    /// It is made of words so that the header is aligned.
    buffer: Vec<u64>,
}

impl Endpoint {
    pub fn open(port: &LocalPort, registrations: &[Registration]) -> Result<Endpoint> {
        let library = Library::get()?;
        let device = CString::new(port.device.as_str())?;

        // SAFETY: the name ends with a NUL.
        let descriptor = unsafe { (library.open_port)(device.as_ptr(), port.number.into()) };
        if descriptor < 0 {
            let cause = io::Error::last_os_error();
            bail!("cannot open {port}: {cause}; run as root, with the module ib_umad loaded");
        }

        let mut endpoint = Endpoint {
            library,
            descriptor,
            agents: Vec::new(),
            buffer: Vec::new(),
        };

        for registration in registrations {
            let id = endpoint.register(registration);
            if id < 0 {
                bail!("cannot take requests on {port}; stop the subnet manager that runs on it");
            }
            endpoint.agents.push((registration.class, id));
        }

        Ok(endpoint)
    }

    fn register(&self, registration: &Registration) -> c_int {
        let mut mask: [c_long; METHODS / MASK_BITS] = Default::default();
        for method in registration
            .methods
            .iter()
            .map(|&method| usize::from(method))
        {
            mask[method / MASK_BITS] |= 1 << (method % MASK_BITS);
        }

        // SAFETY: the port is open, and the mask has a bit for each method.
        unsafe {
            (self.library.register)(
                self.descriptor,
                registration.class.into(),
                registration.version.into(),
                registration.has_rmpp.into(),
                mask.as_mut_ptr(),
            )
        }
    }

    /// The start of a buffer that has room for the header and a MAD of this length.
    fn buffer_for(&mut self, length: usize) -> *mut c_void {
        self.buffer
            .resize(HEADER_WORDS + length.div_ceil(WORD_BYTES), 0);
        self.buffer.as_mut_ptr().cast()
    }

    /// Sends a MAD. With a `timeout` it awaits a reply, and comes back as lost without one.
    pub fn send(&mut self, mad: &[u8], to: &Address, timeout: Option<Duration>) -> io::Result<()> {
        let class = header::CLASS.get(mad) as u8;
        let Some(&(_, agent)) = self.agents.iter().find(|agent| agent.0 == class) else {
            return Err(io::ErrorKind::Unsupported.into());
        };

        let timeout_ms = timeout.map_or(0, |wait| wait.as_millis().clamp(1, c_int::MAX as u128));
        let length = c_int::try_from(mad.len()).map_err(io::Error::other)?;

        let may_be_long = class == class::ADMINISTRATION && timeout.is_none();
        let retries = if may_be_long { RMPP_RETRIES } else { 0 };

        self.buffer.clear();
        let buffer = self.buffer_for(mad.len());
        let library = self.library;

        // SAFETY: the port is open, and the buffer has room for the header and the MAD.
        let result = unsafe {
            (library.get_mad_addr)(buffer).cast::<Address>().write(*to);
            let data = (library.get_mad)(buffer).cast::<u8>();
            data.copy_from_nonoverlapping(mad.as_ptr(), mad.len());

            (library.send)(
                self.descriptor,
                agent,
                buffer,
                length,
                timeout_ms as c_int,
                retries,
            )
        };

        if result < 0 {
            return Err(io::Error::from_raw_os_error(-result));
        }
        Ok(())
    }

    /// Waits for a MAD. Of one that has several packets, only the first is given.
    pub fn receive(&mut self, wait: Duration) -> Option<Arrival<'_>> {
        let mut length = MAD_BYTES as c_int;
        let mut result = self.read(&mut length, wait);

        // The kernel keeps a longer message at the head of the queue until it is read whole.
        if -result == libc::ENOSPC {
            result = self.read(&mut length, Duration::ZERO);
        }

        if result < 0 {
            if -result != libc::ETIMEDOUT {
                std::thread::sleep(wait.min(PAUSE_AFTER_ERROR));
            }
            return None;
        }

        let buffer = self.buffer_for(MAD_BYTES);
        let library = self.library;

        // SAFETY: the buffer holds a header and a MAD, and stays borrowed while they are read.
        unsafe {
            Some(Arrival {
                mad: &*(library.get_mad)(buffer),
                from: (library.get_mad_addr)(buffer).cast::<Address>().read(),
                is_lost: (library.status)(buffer) != 0,
            })
        }
    }

    fn read(&mut self, length: &mut c_int, wait: Duration) -> c_int {
        self.buffer.clear();
        let buffer = self.buffer_for(*length as usize);
        let wait_ms = wait.as_millis() as c_int + 1;

        // SAFETY: the port is open, and no more than `length` bytes are written after the header.
        unsafe { (self.library.recv)(self.descriptor, buffer, length, wait_ms) }
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        // SAFETY: the port was opened by `open`, and is not used again.
        unsafe { (self.library.close_port)(self.descriptor) };
    }
}

/// The port's issm device. While it is open, the port tells all that a manager runs on it.
pub struct ManagerFlag(c_int);

impl ManagerFlag {
    pub fn raise(port: &LocalPort) -> Result<ManagerFlag> {
        let library = Library::get()?;
        let device = CString::new(port.device.as_str())?;
        let mut path: [c_char; MAX_PATH_BYTES] = [0; MAX_PATH_BYTES];

        // SAFETY: the name ends with a NUL, and so does the path, whose last byte is never written.
        let descriptor = unsafe {
            let room = MAX_PATH_BYTES as c_int - 1;
            (library.get_issm_path)(device.as_ptr(), port.number.into(), path.as_mut_ptr(), room);

            // The simulator catches this call, and not the one that the standard library makes.
            libc::open(
                path.as_ptr(),
                libc::O_RDONLY | libc::O_NONBLOCK | libc::O_CLOEXEC,
            )
        };

        if descriptor < 0 {
            let cause = io::Error::last_os_error();
            bail!(
                "cannot open the issm device of {port}: {cause}; run as root, and as its only manager"
            );
        }
        Ok(ManagerFlag(descriptor))
    }
}

impl Drop for ManagerFlag {
    fn drop(&mut self) {
        // SAFETY: the descriptor was opened by `raise`, and is not used again.
        unsafe { libc::close(self.0) };
    }
}
