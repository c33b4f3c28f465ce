//! `opensm.log`.
//!
//! ```text
//! Dec 21 09:00:00 100000 [A0000700] 0x02 -> SUBNET UP
//! ```
//!
//! A message may go on over further lines, and a collector may have put a prefix before each. The
//! times have no year and no zone, so they are taken for UTC, in the latest year that does not put
//! the end of the log in the future.

use super::messages::Messages;
use crate::part::Part;
use crate::read::debris::is_prompt;
use crate::read::reader::{Outcome, Reader};
use crate::text::numbers::hex;
use fabtop_model::time::{self, SECOND};
use fabtop_model::{LogEntry, Logged, ManagerLog, Nanos};
use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;
use std::sync::Arc;

const MONTHS: [&str; 12] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
const DAY: Nanos = 86_400 * SECOND;

/// The levels of errors, of information and of what also goes to syslog.
const WANTED_LEVELS: u8 = 0x01 | 0x02 | 0x80;

/// When this many entries are held, the older half is dropped.
const MAX_ENTRIES: usize = 1_000_000;

/// Errors of one code are one entry for this long.
const ERROR_PERIOD: Nanos = 600 * SECOND;

/// Times are first counted in months of equal length, since the year is known only at the end.
const MONTH: Nanos = 32 * DAY;
const MAX_YEARS: i64 = 60;

/// The count of months starts here, to leave room for older logs that follow.
const FIRST_JANUARY: i64 = 10 * 12;

/// `cat opensm.log*` puts the newest log first, and threads write a little out of order. A step
/// back by this many months is likelier than silence for the rest of a year.
const MAX_MONTHS_BACK: i64 = 2;

/// The start of a message.
struct Heading<'a> {
    month: i64,
    within_month: Nanos,
    level: u8,
    message: &'a str,
}

/// Whether the line begins a message.
pub fn opens(line: &str) -> bool {
    heading(line).is_some()
}

fn heading(line: &str) -> Option<Heading<'_>> {
    let mut marks = memchr::memchr_iter(b'>', line.as_bytes());
    let arrow = marks.find(|&at| line[..at].ends_with(" -"))?;
    if line.starts_with('#') {
        return None;
    }

    // The words are read from the right, since any prefix may come before them.
    let mut words = line[..arrow - 1].split_ascii_whitespace().rev();
    let level = hex(words.next()?.strip_prefix("0x")?)?;
    let is_thread = words.next()?.starts_with('[');
    let microseconds: u32 = words.next()?.parse().ok()?;

    let mut clock = words.next()?.split(':').map(str::parse::<u8>);
    let mut seconds = 0;
    for _ in 0..3 {
        seconds = seconds * 60 + i64::from(clock.next()?.ok().filter(|&part| part <= 60)?);
    }

    let day: u8 = words.next()?.parse().ok()?;
    let name = words.next()?;
    let month = MONTHS.iter().position(|month| name.ends_with(month))?;
    if !is_thread || !(1..=31).contains(&day) {
        return None;
    }

    let within_day = (seconds * SECOND + i64::from(microseconds) * 1000).min(DAY);
    Some(Heading {
        month: month as i64,
        within_month: i64::from(day - 1) * DAY + within_day,
        level,
        message: line[arrow + 1..].trim_ascii(),
    })
}

/// Reads one log.
#[derive(Default)]
pub struct LogReader {
    messages: Messages,
    entries: Vec<LogEntry>,
    file: Option<Arc<str>>,
    /// The month of the last line, counted on from [`FIRST_JANUARY`].
    months: Option<i64>,
    time: Nanos,
    latest: Nanos,
    /// The index of the first entry since the manager last stood by or brought the subnet up.
    unsettled: usize,
    /// The index of the latest entry for each code of error.
    errors: FxHashMap<u16, usize>,
    has_dropped_entries: bool,
}

impl Reader for LogReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        let logged = match heading(line) {
            Some(heading) => {
                self.advance(&heading);
                if heading.level & WANTED_LEVELS == 0 {
                    return Outcome::Taken;
                }
                if heading.message.ends_with("Entering STANDBY state") {
                    self.forget_own_port();
                }
                self.messages
                    .read(heading.message, heading.level, self.time)
            }
            None if is_prompt(line) || line.starts_with('#') => return Outcome::Foreign,
            None => self.messages.read_continuation(line),
        };

        if let Some(what) = logged {
            self.add(what, part);
        }
        Outcome::Taken
    }

    fn is_unsure_of(&self, line: &str) -> bool {
        let is_dated = line.get(..3).is_some_and(|name| MONTHS.contains(&name));

        // A further line such as `GUID 0x1, LID 3, Index 0` would pass for a table's header.
        !(is_dated || (line.contains(" 0x") && line.contains(", ")))
    }

    fn ends_at_prompt(&self) -> bool {
        true
    }

    fn finish(&mut self, part: &mut Part) {
        if self.has_dropped_entries {
            let line = self.entries.first().map_or(0, |entry| entry.line);
            part.complain(format!(
                "the log has over {MAX_ENTRIES} events, so those before line {line} are left out"
            ));
        }

        let starts = month_starts(self.latest, time::now());
        let dated = |time: Nanos| starts[(time / MONTH) as usize] + time % MONTH;

        let mut entries = std::mem::take(&mut self.entries);
        for entry in &mut entries {
            entry.time = dated(entry.time);
            self.messages.identify(&mut entry.what);
        }
        entries.sort_by_key(|entry| entry.time);

        let end = dated(self.latest).max(entries.last().map_or(0, |entry| entry.time));
        part.topology.manager_files.log = Some(Arc::new(ManagerLog { entries, end }));
    }
}

impl LogReader {
    fn advance(&mut self, heading: &Heading) {
        let before = self.months.unwrap_or(FIRST_JANUARY + heading.month);

        let mut step = (heading.month - before).rem_euclid(12);
        if step >= 12 - MAX_MONTHS_BACK {
            step -= 12;
        }

        let months = (before + step).clamp(0, MAX_YEARS * 12);
        self.months = Some(months);
        self.time = months * MONTH + heading.within_month;
        self.latest = self.latest.max(self.time);
    }

    /// A standby never brings the subnet up, so nothing else would tell that its port is back.
    fn forget_own_port(&mut self) {
        if !self.messages.is_master() {
            let mut unsettled = self.entries.split_off(self.unsettled);
            unsettled.retain(|entry| entry.what != Logged::OwnPortDown);
            self.entries.append(&mut unsettled);
            self.errors.clear();
        }

        self.unsettled = self.entries.len();
    }

    fn add(&mut self, what: Logged, part: &Part) {
        if self.entries.len() >= MAX_ENTRIES {
            self.entries.drain(..MAX_ENTRIES / 2);
            self.errors.clear();
            self.unsettled = self.unsettled.saturating_sub(MAX_ENTRIES / 2);
            self.has_dropped_entries = true;
        }

        if what == Logged::SubnetUp {
            self.unsettled = self.entries.len();
        }

        if let Logged::Error { code, .. } = what {
            if let Some(earlier) = self.errors.get(&code).map(|&at| &mut self.entries[at])
                && (self.time - earlier.time).abs() < ERROR_PERIOD
                && let Logged::Error { times, .. } = &mut earlier.what
            {
                *times += 1;
                return;
            }
            self.errors.insert(code, self.entries.len());
        }

        let file = self.file.get_or_insert_with(|| part.file.as_str().into());
        self.entries.push(LogEntry {
            time: self.time,
            file: file.clone(),
            line: part.line,
            what,
        });
    }
}

/// When each month began, by the reader's count, in a log whose latest line has this time.
fn month_starts(last: Nanos, now: Nanos) -> Vec<Nanos> {
    let start = |year: i64, months: i64| {
        let date = jiff::civil::Date::new((year + months / 12) as i16, (months % 12) as i8 + 1, 1);
        let zoned = date.and_then(|date| date.to_zoned(TimeZone::UTC)).ok();
        zoned.and_then(|zoned| time::from_timestamp(zoned.timestamp()))
    };

    // The manager's zone may be most of a day ahead of UTC.
    let is_future = |year| start(year, last / MONTH).is_none_or(|at| at + last % MONTH > now + DAY);
    let mut year = 1970 + now / (365 * DAY) + 1;
    while is_future(year) && year > 1970 {
        year -= 1;
    }

    let months = 0..=MAX_YEARS * 12;
    months
        .map(|month| start(year, month).unwrap_or(0))
        .collect()
}
