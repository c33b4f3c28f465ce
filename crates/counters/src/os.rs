//! Calls to the C library that allocate nothing, and so may be made in a signal handler.

use std::ffi::{CStr, c_int};
use std::fs::File;
use std::os::fd::FromRawFd;

/// The mode of a new file, which only its owner may read.
const PRIVATE_MODE: libc::mode_t = 0o600;

/// Runs `work` and puts `errno` back, since an add must not disturb the code around it.
pub fn preserving_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the call has no preconditions.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: it points to this thread's own `errno`.
    let before = unsafe { errno.read() };

    let result = work();

    // SAFETY: it still does.
    unsafe { errno.write(before) };
    result
}

/// Lends an environment variable to `read`, if it is set to some UTF-8 text.
///
/// The text is only lent, because a later `setenv` may free it.
pub fn with_variable<T>(name: &CStr, read: impl FnOnce(&str) -> T) -> Option<T> {
    // SAFETY: the name ends with a NUL.
    let value = unsafe { libc::getenv(name.as_ptr()) };
    if value.is_null() {
        return None;
    }

    // SAFETY: `getenv` gave a string. Whoever changes the environment must rule out readers.
    let value = unsafe { CStr::from_ptr(value) }.to_str().ok()?;
    if value.is_empty() {
        return None;
    }

    Some(read(value))
}

/// Whether an environment variable is set to something other than `0`.
pub fn is_switched_on(name: &CStr) -> bool {
    with_variable(name, |value| value != "0").unwrap_or(false)
}

/// Opens a file, but never through a symbolic link.
pub fn open(path: &CStr, flags: c_int) -> Option<File> {
    let flags = flags | libc::O_CLOEXEC | libc::O_NOFOLLOW;

    // SAFETY: the path ends with a NUL.
    let descriptor = unsafe { libc::open(path.as_ptr(), flags, PRIVATE_MODE) };
    if descriptor < 0 {
        return None;
    }

    // SAFETY: the descriptor is new, and has no other owner.
    Some(unsafe { File::from_raw_fd(descriptor) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::CString;
    use std::io::Error;

    #[test]
    fn a_failed_call_leaves_errno_as_it_was() {
        assert!(open(c"/", libc::O_WRONLY).is_none());

        preserving_errno(|| open(c"/no/such/file", libc::O_RDONLY));

        assert_eq!(Error::last_os_error().raw_os_error(), Some(libc::EISDIR));
    }

    #[test]
    fn a_symbolic_link_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        std::os::unix::fs::symlink(folder.path(), &link).unwrap();

        let link = CString::new(link.to_str().unwrap()).unwrap();

        assert!(open(&link, libc::O_RDONLY).is_none());
    }

    #[test]
    fn a_variable_is_lent_only_if_it_is_set() {
        let path = std::env::var("PATH").ok();

        assert_eq!(with_variable(c"PATH", str::to_owned), path);
        assert_eq!(with_variable(c"FABTOP_NO_SUCH_VARIABLE", str::len), None);
    }
}
