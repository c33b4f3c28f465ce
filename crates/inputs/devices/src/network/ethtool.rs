//! The ioctls behind `ethtool -S`. Netlink does not carry these values.
//!
//! The kernel writes as many names or values as the driver has at that moment, whatever room the
//! caller has. So the buffer ends at a page that cannot be written, where too long an answer fails.
//!
//! The ioctl goes through the C library, so that a preloaded library can stand in for a driver.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;
use std::ptr;

const GET_NAMES: u32 = 0x1b;
const GET_VALUES: u32 = 0x1d;
const GET_SET_SIZES: u32 = 0x37;

/// The number of the set of names that `ethtool -S` prints.
const STATISTICS_SET: u32 = 1;

/// The room that each name has, with its padding.
pub const NAME_BYTES: usize = 32;

/// This holds 131,071 names. Only the pages that an answer reaches take any memory.
const BUFFER_BYTES: usize = 4 << 20;

/// A socket through which any interface of this network namespace can be asked.
pub struct Ethtool {
    socket: UnixDatagram,
    buffer: GuardedBuffer,
}

impl Ethtool {
    pub fn open() -> io::Result<Ethtool> {
        Ok(Ethtool {
            socket: UnixDatagram::unbound()?,
            buffer: GuardedBuffer::new()?,
        })
    }

    /// The padded names of an interface's counters. A driver may have none.
    pub fn names(&mut self, interface: &str) -> io::Result<&[[u8; NAME_BYTES]]> {
        // The kernel logs a warning when it is asked for an empty list, so the size comes first.
        let mut request = [0; 20];
        request[..4].copy_from_slice(&GET_SET_SIZES.to_ne_bytes());
        request[8..16].copy_from_slice(&(1u64 << STATISTICS_SET).to_ne_bytes());

        match self.ask(interface, &request) {
            Ok(answer) if count_at(answer, 16) == 0 => return Ok(&[]),
            Ok(_) => {}
            Err(error) if error.raw_os_error() == Some(libc::EOPNOTSUPP) => return Ok(&[]),
            Err(error) => return Err(error),
        }

        let request = [GET_NAMES, STATISTICS_SET, 0].map(u32::to_ne_bytes);
        self.ask_for_list(interface, request.as_flattened())
    }

    /// The values of its counters, in the order of their names and in this machine's byte order.
    #[inline]
    pub fn values(&mut self, interface: &str) -> io::Result<&[[u8; 8]]> {
        let request = [GET_VALUES, 0].map(u32::to_ne_bytes);
        self.ask_for_list(interface, request.as_flattened())
    }

    /// The last field of such a request is a count. At 0, every kernel answers with all it has.
    fn ask_for_list<const N: usize>(
        &mut self,
        interface: &str,
        request: &[u8],
    ) -> io::Result<&[[u8; N]]> {
        let answer = self.ask(interface, request)?;
        let count = count_at(answer, request.len() - size_of::<u32>());

        let (items, _) = answer[request.len()..].as_chunks();
        items
            .get(..count)
            .ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    /// The answer begins with the request, whose fields the kernel has filled in.
    fn ask(&mut self, interface: &str, request: &[u8]) -> io::Result<&[u8]> {
        if interface.len() >= libc::IFNAMSIZ {
            return Err(io::Error::from_raw_os_error(libc::ENODEV));
        }

        let buffer = self.buffer.bytes();
        buffer[..request.len()].copy_from_slice(request);

        // SAFETY: an `ifreq` holds only integers and pointers, for which zeros are valid.
        let mut argument: libc::ifreq = unsafe { std::mem::zeroed() };
        for (place, byte) in argument.ifr_name.iter_mut().zip(interface.bytes()) {
            *place = byte as libc::c_char;
        }
        argument.ifr_ifru.ifru_data = buffer.as_mut_ptr().cast();

        let socket = self.socket.as_raw_fd();
        // SAFETY: the kernel writes upwards from the buffer's start, and stops at the guard page.
        let result = unsafe { libc::ioctl(socket, libc::SIOCETHTOOL as _, &raw mut argument) };
        if result < 0 {
            return Err(io::Error::last_os_error());
        }

        Ok(buffer)
    }
}

fn count_at(answer: &[u8], offset: usize) -> usize {
    let bytes = answer[offset..].first_chunk().copied().unwrap_or_default();
    u32::from_ne_bytes(bytes) as usize
}

/// [`BUFFER_BYTES`] of memory, and then a page that nothing may touch.
struct GuardedBuffer {
    start: *mut libc::c_void,
    mapped_bytes: usize,
}

// SAFETY: it owns its mapping, which belongs to no thread.
unsafe impl Send for GuardedBuffer {}

impl GuardedBuffer {
    fn new() -> io::Result<GuardedBuffer> {
        let mapped_bytes = BUFFER_BYTES + rustix::param::page_size();
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

        // SAFETY: a new mapping at an address of the kernel's choice touches nothing that exists.
        let start =
            unsafe { libc::mmap(ptr::null_mut(), mapped_bytes, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let buffer = GuardedBuffer {
            start,
            mapped_bytes,
        };

        // SAFETY: the range lies within the mapping.
        if unsafe { libc::mprotect(start, BUFFER_BYTES, libc::PROT_READ | libc::PROT_WRITE) } < 0 {
            return Err(io::Error::last_os_error());
        }

        Ok(buffer)
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: this much is mapped and writable, and only `self` leads to it.
        unsafe { std::slice::from_raw_parts_mut(self.start.cast(), BUFFER_BYTES) }
    }
}

impl Drop for GuardedBuffer {
    fn drop(&mut self) {
        // SAFETY: the mapping is this buffer's own, and no borrow of it is left.
        unsafe { libc::munmap(self.start, self.mapped_bytes) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loopback_has_no_counters_and_that_is_no_error() {
        assert!(Ethtool::open().unwrap().names("lo").unwrap().is_empty());
    }

    #[test]
    fn an_interface_that_is_not_there_is_an_error() {
        let mut ethtool = Ethtool::open().unwrap();

        for name in ["fabtop-absent", "a-name-that-is-too-long"] {
            let error = ethtool.names(name).unwrap_err();
            assert_eq!(error.raw_os_error(), Some(libc::ENODEV));
        }
    }
}
