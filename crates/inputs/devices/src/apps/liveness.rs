//! Telling whether a segment's writer still runs.
#![allow(unsafe_code)]

use crate::files;
use crate::selection::Selection;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;

/// The index of `starttime` among the fields of `/proc/PID/stat` that follow the command.
const START_TIME_FIELD: usize = 19;

/// What `/proc` says about a process that has not ended.
#[derive(Debug, PartialEq)]
pub struct Running {
    /// The clock ticks from boot to its start.
    pub started: u64,
    pub command: String,
}

/// Whether a writer holds its lock on the file. This takes no lock itself.
pub fn is_locked(file: &File) -> bool {
    // SAFETY: all zeroes is a valid `flock`, and covers the whole file.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = libc::F_RDLCK as _;

    // SAFETY: the kernel writes only this structure.
    let result = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &mut lock) };

    result == 0 && i32::from(lock.l_type) != libc::F_UNLCK
}

/// The process with this id, unless it has ended.
pub fn running(selection: &Selection, pid: u32) -> Option<Running> {
    let stat = files::text(selection.path(&format!("/proc/{pid}/stat")))?;
    parse_stat(&stat)
}

fn parse_stat(stat: &str) -> Option<Running> {
    // The command may itself hold spaces and brackets.
    let (_pid, rest) = stat.split_once('(')?;
    let (command, fields) = rest.rsplit_once(") ")?;

    let is_zombie = fields.starts_with('Z');
    if is_zombie {
        return None;
    }

    Some(Running {
        started: fields.split(' ').nth(START_TIME_FIELD)?.parse().ok()?,
        command: command.into(),
    })
}

/// Whether the process has the segment mapped. It is taken to, if its maps may not be seen.
pub fn may_have_mapped(selection: &Selection, pid: u32, segment: &Path) -> bool {
    let Ok(maps) = std::fs::read(selection.path(&format!("/proc/{pid}/maps"))) else {
        return true;
    };

    let name = segment.file_name().unwrap_or_default();
    let line_ending = format!("/{}\n", name.display());
    String::from_utf8_lossy(&maps).contains(&line_ending)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    fn stat(state: char) -> String {
        format!("42 (a) (b) {state} {}777 0", "0 ".repeat(18))
    }

    #[test]
    fn a_command_may_hold_brackets_and_spaces() {
        let expected = Running {
            started: 777,
            command: "a) (b".into(),
        };

        assert_eq!(parse_stat(&stat('S')), Some(expected));
    }

    #[test]
    fn a_zombie_has_ended() {
        assert_eq!(parse_stat(&stat('Z')), None);
    }

    #[test]
    fn only_maps_that_lack_a_segment_rule_it_out() {
        let tree = Tree::new();
        tree.write("proc/42/maps", "0-1 rw-s /dev/shm/fabtop-42-1-0\n");
        let is_mapped = |pid, name: &str| may_have_mapped(&tree.selection(), pid, name.as_ref());

        assert!(is_mapped(42, "fabtop-42-1-0"));
        assert!(!is_mapped(42, "fabtop-42-1-1"));
        assert!(is_mapped(43, "fabtop-43-1-0"));
    }
}
