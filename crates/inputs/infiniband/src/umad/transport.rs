//! Sending and receiving through an open port.
#![allow(unsafe_code)]

use super::library::Library;
use super::local_port::{LocalPort, read_port};
use super::pair::Pair;
use crate::client::{Received, Transport};
use crate::error::Error;
use crate::wire::{MAD_BYTES, Mad, QueuePair, class, header, method};
use std::ffi::{CString, c_int};
use std::io;
use std::time::{Duration, Instant};

/// The library's header comes before the MAD, and has at most 64 bytes.
const HEADER_WORDS: usize = 8;
const BUFFER_WORDS: usize = HEADER_WORDS + MAD_BYTES / 8;

const CLASS_VERSION: c_int = 1;
const NO_RMPP: u8 = 0;
const SERVICE_LEVEL: c_int = 0;

/// The client retries by itself, so that it can slow down as well.
const KERNEL_RETRIES: c_int = 0;

/// A device that has gone fails at once, and must not be spun on.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(1);

/// A port that is closed waits at most this long for the replies that are still to come.
const LAST_REPLIES: Duration = Duration::from_millis(500);

const SMP_CLASSES: [u8; 2] = [class::DIRECTED, class::SUBNET];
const GMP_CLASSES: [u8; 2] = [class::PERFORMANCE, class::VENDOR];

/// Opens a port for subnet management, performance management and the vendor class.
pub fn open(port: &LocalPort) -> Result<Box<dyn Transport>, Error> {
    let Some(gsi) = &port.gsi else {
        let classes = [SMP_CLASSES, GMP_CLASSES].concat();
        return Ok(Box::new(Umad::open_for(
            &port.device,
            port.number,
            &classes,
        )?));
    };

    let smi = Umad::open_for(&port.device, port.number, &SMP_CLASSES)?;
    let gsi = Umad::open_for(&gsi.device, gsi.number, &GMP_CLASSES)?;
    Ok(Box::new(Pair::new(smi, gsi)))
}

/// Our registration for one management class.
struct Agent {
    class: u8,
    id: c_int,
}

/// A local port that is open for MADs.
pub struct Umad {
    library: &'static Library,
    /// Under ibsim this is not a real descriptor, so it stays raw.
    descriptor: c_int,
    agents: Vec<Agent>,
    pkey_index: u16,
    /// The MADs that were sent, and have come back neither as a reply nor as lost.
    outstanding: usize,
    /// It is made of words so that the header is aligned.
    buffer: [u64; BUFFER_WORDS],
}

impl Umad {
    /// Opens a port for these management classes.
    pub(crate) fn open_for(device: &str, number: u8, classes: &[u8]) -> Result<Umad, Error> {
        let library = Library::get()?;
        let port_name = format!("{device} port {number}");
        let pkey_index = read_port(library, device, number).map_or(0, |port| port.pkey_index);
        let device = CString::new(device).unwrap_or_default();

        // SAFETY: the name ends with a NUL.
        let result = unsafe { (library.open_port)(device.as_ptr(), number.into()) };

        let mut umad = Umad {
            library,
            descriptor: check_open(result, &port_name)?,
            agents: Vec::new(),
            pkey_index,
            outstanding: 0,
            buffer: [0; BUFFER_WORDS],
        };

        for &class in classes {
            let id = check_open(umad.register(class), &port_name)?;
            umad.agents.push(Agent { class, id });
        }

        Ok(umad)
    }

    fn register(&self, class: u8) -> c_int {
        // Without a mask of methods, only the replies to our own requests are delivered.
        let methods = std::ptr::null_mut();
        let register = self.library.register;

        // SAFETY: the port is open, and the mask may be null.
        unsafe {
            register(
                self.descriptor,
                class.into(),
                CLASS_VERSION,
                NO_RMPP,
                methods,
            )
        }
    }
}

/// Explains a negative result of the call to the library that was just made.
fn check_open(result: c_int, port_name: &str) -> Result<c_int, Error> {
    if result >= 0 {
        return Ok(result);
    }

    // The library answers EIO when it may not open the device, and leaves the cause in errno.
    if io::Error::last_os_error().kind() == io::ErrorKind::PermissionDenied {
        return Err(Error::Permission(port_name.to_owned()));
    }

    Err(Error::Open {
        port: port_name.to_owned(),
        cause: io::Error::from_raw_os_error(-result),
    })
}

/// Whether the MAD is more than a Get, or than the Set that clears counters.
fn programs_device(mad: &Mad) -> bool {
    let is_get = header::METHOD.get(mad) == u64::from(method::GET);
    !is_get && header::CLASS.get(mad) != u64::from(class::PERFORMANCE)
}

impl Transport for Umad {
    fn send(&mut self, mad: &Mad, lid: u16, timeout: Duration) -> io::Result<()> {
        let class = header::CLASS.get(mad) as u8;
        let Some(agent) = self.agents.iter().find(|agent| agent.class == class) else {
            return Err(io::ErrorKind::Unsupported.into());
        };

        // Whatever programs a device is in fabtop-sm, which has a transport of its own.
        if programs_device(mad) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }

        let QueuePair { number, q_key } = QueuePair::of_class(class);
        let timeout_ms = timeout.as_millis().clamp(1, c_int::MAX as u128) as c_int;

        // SMPs belong to no partition.
        let pkey_index = if number == 0 { 0 } else { self.pkey_index };

        self.buffer[..HEADER_WORDS].fill(0);
        let buffer = self.buffer.as_mut_ptr().cast();
        let library = self.library;

        // SAFETY: the port is open, and the buffer has room for the header and one MAD.
        let result = unsafe {
            (library.get_mad)(buffer).write(*mad);
            (library.set_addr)(
                buffer,
                lid.into(),
                number.into(),
                SERVICE_LEVEL,
                q_key as c_int,
            );
            (library.set_pkey)(buffer, pkey_index.into());
            (library.send)(
                self.descriptor,
                agent.id,
                buffer,
                MAD_BYTES as c_int,
                timeout_ms,
                KERNEL_RETRIES,
            )
        };

        if result < 0 {
            return Err(io::Error::from_raw_os_error(-result));
        }

        self.outstanding += 1;
        Ok(())
    }

    fn receive(&mut self, mad: &mut Mad, wait: Duration) -> Received {
        let buffer = self.buffer.as_mut_ptr().cast();
        let mut length = MAD_BYTES as c_int;
        let wait_ms = wait.as_millis() as c_int + 1;

        // SAFETY: the port is open, and no more than `length` bytes are written after the header.
        let result = unsafe { (self.library.recv)(self.descriptor, buffer, &mut length, wait_ms) };

        if result < 0 {
            if -result != libc::ETIMEDOUT {
                std::thread::sleep(wait.min(PAUSE_AFTER_ERROR));
            }
            return Received::Nothing;
        }

        self.outstanding = self.outstanding.saturating_sub(1);

        // SAFETY: the buffer now holds a header and a MAD.
        let status = unsafe {
            *mad = (self.library.get_mad)(buffer).read();
            (self.library.status)(buffer)
        };

        if status == 0 {
            Received::Reply
        } else {
            Received::Lost
        }
    }
}

impl Drop for Umad {
    fn drop(&mut self) {
        // A stop leaves MADs in flight, and ibsim's library crashes on a reply to a closed port.
        let deadline = Instant::now() + LAST_REPLIES;
        while self.outstanding > 0
            && let Some(wait) = deadline.checked_duration_since(Instant::now())
        {
            self.receive(&mut [0; MAD_BYTES], wait);
        }

        // SAFETY: the port was opened by `open_for`, and is not used again.
        unsafe { (self.library.close_port)(self.descriptor) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_counters_can_be_set() {
        let is_refused = |class: u8, method: u8| {
            programs_device(&{
                let mut mad = [0; MAD_BYTES];
                header::CLASS.set(&mut mad, class.into());
                header::METHOD.set(&mut mad, method.into());
                mad
            })
        };

        assert!(is_refused(class::DIRECTED, method::SET));
        assert!(is_refused(class::VENDOR, method::SET));
        assert!(!is_refused(class::DIRECTED, method::GET));
        assert!(!is_refused(class::PERFORMANCE, method::SET));
    }
}
