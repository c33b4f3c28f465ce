//! The segment's header, which says whose counters these are. Nothing here allocates.

use crate::format::{self, header, put_text};
use crate::os::{self, with_variable};
use std::ffi::CStr;
use std::io::Read;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The variable that asks for the segment to be left at exit.
pub const KEEP_VARIABLE: &CStr = c"FABTOP_COUNTERS_KEEP";

const JOB_VARIABLES: [&CStr; 4] = [c"SLURM_JOB_ID", c"PJM_JOBID", c"PBS_JOBID", c"LSB_JOBID"];

const RANK_VARIABLES: [&CStr; 4] = [
    c"OMPI_COMM_WORLD_RANK",
    c"PMIX_RANK",
    c"PMI_RANK",
    c"SLURM_PROCID",
];

/// The rank that the program has stated, which counts before the environment's.
pub static STATED_RANK: AtomicU32 = AtomicU32::new(header::NO_RANK);

/// The index of `starttime` among the fields of `/proc/PID/stat` that follow the command.
const START_TIME_FIELD: usize = 19;

/// This much of `/proc/PID/stat` always holds the start time.
const STAT_BYTES: usize = 1024;

/// A header that is ready to be written.
pub struct Header {
    pub bytes: [u8; header::BYTES],
    /// The process's start time, which is also part of the file's name.
    pub started: u64,
}

impl Header {
    /// Describes this process, with no counters yet.
    pub fn of_this_process() -> Header {
        let mut buffer = [0; STAT_BYTES];
        let stat = read_stat(&mut buffer).unwrap_or_default();

        let mut bytes = [0; header::BYTES];
        let mut put = |offset: usize, field: &[u8]| {
            bytes[offset..][..field.len()].copy_from_slice(field);
        };
        put(0, &format::MAGIC);
        put(header::VERSION, &format::VERSION.to_ne_bytes());
        put(header::PID, &std::process::id().to_ne_bytes());
        put(header::STARTED, &stat.started.to_ne_bytes());
        put(header::RANK, &rank().to_ne_bytes());

        put_text(&mut bytes[header::COMMAND], stat.command);
        put_first_variable(&mut bytes[header::JOB], &JOB_VARIABLES);
        if os::is_switched_on(KEEP_VARIABLE) {
            put_first_variable(&mut bytes[header::KEEPER], &[KEEP_VARIABLE]);
        }

        Header {
            bytes,
            started: stat.started,
        }
    }
}

/// What `/proc/PID/stat` says about a process.
#[derive(Default)]
struct Stat<'a> {
    command: &'a str,
    started: u64,
}

fn read_stat(buffer: &mut [u8]) -> Option<Stat<'_>> {
    let mut file = os::open(c"/proc/self/stat", libc::O_RDONLY)?;
    let length = file.read(buffer).ok()?;

    parse_stat(str::from_utf8(&buffer[..length]).ok()?)
}

fn parse_stat(text: &str) -> Option<Stat<'_>> {
    // The command may itself hold spaces and brackets.
    let (_pid, rest) = text.split_once('(')?;
    let (command, fields) = rest.rsplit_once(") ")?;
    let started = fields.split(' ').nth(START_TIME_FIELD)?.parse().ok()?;

    Some(Stat { command, started })
}

fn rank() -> u32 {
    let stated = STATED_RANK.load(Relaxed);
    if stated != header::NO_RANK {
        return stated;
    }

    for name in RANK_VARIABLES {
        if let Some(Ok(rank)) = with_variable(name, str::parse) {
            return rank;
        }
    }

    header::NO_RANK
}

/// Fills a field from the first of these environment variables that is set.
fn put_first_variable(field: &mut [u8], names: &[&CStr]) {
    for name in names {
        let copied = with_variable(name, |value| put_text(field, value));
        if copied.is_some() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_may_hold_brackets_and_spaces() {
        let text = "42 (a) (b) S 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 777 20";

        let stat = parse_stat(text).unwrap();

        assert_eq!(stat.command, "a) (b");
        assert_eq!(stat.started, 777);
    }

    #[test]
    fn the_header_names_the_format_and_this_process() {
        let bytes = Header::of_this_process().bytes;

        assert_eq!(&bytes[..8], b"FABTOPCT");
        assert_eq!(bytes[8..12], 1u32.to_ne_bytes());
        assert_eq!(bytes[12..16], std::process::id().to_ne_bytes());
        assert_eq!(bytes[24..28], [0; 4]);
    }
}
