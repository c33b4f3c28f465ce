//! A job's log, of which only NCCL's messages and the launcher's are kept.
//!
//! A file may hold several runs, as that of a requeued job does. Each becomes a log of its own, so
//! that the end of one run cannot explain the errors of the next.

use super::heading::{Heading, heading, last_time};
use super::information::{HostReader, is_start};
use super::{launcher, warning};
use fabtop_model::{NcclLine, NcclLog, NcclTrouble, NcclWarning, Problem};
use memchr::memmem::Finder;
use rustc_hash::FxHashMap;
use std::mem;
use std::sync::Arc;

const WARNING: &str = "NCCL WARN";
const INFORMATION: &str = "NCCL INFO ";

/// What PyTorch says of a job that hangs. NCCL itself may say nothing then.
const WATCHDOG: &str = "Watchdog caught collective operation timeout";

/// What a process says if it has found no RDMA adapter, or may use none.
const OVER_TCP: &str = "Using network Socket";

/// The most hosts and different warnings, taken together, that are kept of one file.
const MAX_ENTRIES: usize = 500_000;

/// The most warnings of one run that are kept though they are not understood.
const MAX_OTHERS: usize = 100;

/// Reads one file.
pub struct LogReader {
    file: String,
    mark: Finder<'static>,
    quotation: Finder<'static>,
    watchdog: Finder<'static>,
    launcher_marks: [Finder<'static>; 2],
    has_read_any: bool,
    earlier_runs: Vec<Arc<NcclLog>>,
    run: Run,
    entries: usize,
    /// The first line that there was no room for.
    overflow: Option<usize>,
}

#[derive(Default)]
struct Run {
    hosts: FxHashMap<String, HostReader>,
    warnings: Vec<NcclWarning>,
    /// The index of each warning, by its host, its pid and what it tells of.
    indices: FxHashMap<(String, Option<u32>, NcclTrouble), usize>,
    /// How many of the other warnings are of the host, and how many of the network.
    others: [usize; 2],
    has_failed: bool,
}

/// Where in a line a message begins.
struct Start<'a> {
    is_warning: bool,
    heading: Option<Heading<'a>>,
    /// What stands between the level of the message before and this one's.
    before: &'a str,
    /// The index of the message's first byte.
    text: usize,
}

impl LogReader {
    pub fn new(file: &str) -> LogReader {
        LogReader {
            file: file.into(),
            mark: Finder::new("NCCL "),
            quotation: Finder::new("Got completion from peer "),
            watchdog: Finder::new(WATCHDOG),
            launcher_marks: [Finder::new("error: "), Finder::new(" noticed that ")],
            has_read_any: false,
            earlier_runs: Vec::new(),
            run: Run::default(),
            entries: 0,
            overflow: None,
        }
    }

    pub fn has_read_any(&self) -> bool {
        self.has_read_any
    }

    /// Reads the line, and returns whether NCCL wrote any of it.
    pub fn takes(&mut self, number: usize, line: &str) -> bool {
        // Every line of every file comes here. Each mark has a space and one of these letters, so
        // the rows of counter tables and of forwarding tables pass at once.
        let has_space = memchr::memchr(b' ', line.as_bytes()).is_some();
        if !has_space || memchr::memchr3(b'N', b'r', b't', line.as_bytes()).is_none() {
            return false;
        }

        if self.read_messages(number, line)
            || self.read_quotation(number, line)
            || self.read_watchdog(number, line)
        {
            self.has_read_any = true;
            return true;
        }

        let mut marks = self.launcher_marks.iter();
        if marks.any(|mark| mark.find(line.as_bytes()).is_some())
            && let Some(launcher::Death { host, how }) = launcher::death(line)
        {
            let place = NcclLine { number, time: None };
            self.add(&host, None, place, NcclTrouble::Died { how });
        }
        false
    }

    /// Where ranks write into each other's lines, one line has several messages.
    fn read_messages(&mut self, number: usize, line: &str) -> bool {
        let mut previous: Option<Start> = None;
        let mut is_version = false;
        let mut from = 0;

        while let Some(offset) = self.mark.find(&line.as_bytes()[from..]) {
            let at = from + offset;
            from = at + self.mark.needle().len();
            is_version |= is_version_banner(&line[at..]);

            let since = previous.as_ref().map_or(0, |start| start.text);
            let Some(mut start) = self.start(line, since, at) else {
                continue;
            };
            from = start.text;

            if let Some(previous) = &previous {
                let text = start.heading.map_or(start.before, |heading| heading.before);
                self.read_message(number, previous, text);
                start.heading = start.heading.map(|heading| self.unglued(heading));
            }
            previous = Some(start);
        }

        if is_version {
            self.begin_run();
        }
        if let Some(last) = &previous {
            self.read_message(number, last, &line[last.text..]);
        }
        is_version || previous.is_some()
    }

    /// The message whose level stands at `at`, if that is a level.
    fn start<'a>(&self, line: &'a str, since: usize, at: usize) -> Option<Start<'a>> {
        let is_warning = line[at..].starts_with(WARNING);
        let level = if is_warning { WARNING } else { INFORMATION };
        let message = line[at..].strip_prefix(level)?;

        let before = &line[since..at];
        let heading = heading(before);

        // Without a heading, the words could be a note in some other file.
        let is_torn_warning = is_warning && (self.has_read_any || message.starts_with(" NET/"));
        (heading.is_some() || is_torn_warning).then_some(Start {
            is_warning,
            heading,
            before,
            text: at + level.len(),
        })
    }

    /// Takes the end of a torn message off the name of the host that wrote into it.
    fn unglued<'a>(&self, heading: Heading<'a>) -> Heading<'a> {
        let mut endings = (0..heading.host.len()).map(|start| &heading.host[start..]);
        let known = endings.find(|&ending| self.run.hosts.contains_key(ending));

        let host = known.unwrap_or(heading.host);
        Heading { host, ..heading }
    }

    fn read_message(&mut self, number: usize, start: &Start, text: &str) {
        let text = text.trim_ascii();
        if !start.is_warning && is_start(text) {
            self.begin_run();
        }

        if let Some(Heading { host, pid, .. }) = start.heading
            && let Some(reader) = self.host(number, host)
            && !start.is_warning
        {
            reader.read(pid, text);
        }

        if start.is_warning || text.starts_with(OVER_TCP) {
            let time = last_time(start.before);
            let host = start.heading.map_or("", |heading| heading.host);
            let pid = start.heading.map(|heading| heading.pid);
            self.add(host, pid, NcclLine { number, time }, warning::trouble(text));
        }
    }

    /// PyTorch quotes NCCL's last warning without its heading, even where NCCL logs nothing.
    fn read_quotation(&mut self, number: usize, line: &str) -> bool {
        let Some(at) = self.quotation.find(line.as_bytes()) else {
            return false;
        };

        let time = last_time(&line[..at]);
        let what = warning::trouble(&line[at..]);
        self.add("", None, NcclLine { number, time }, what);
        true
    }

    fn read_watchdog(&mut self, number: usize, line: &str) -> bool {
        let is_found = self.watchdog.find(line.as_bytes()).is_some();
        if is_found {
            let place = NcclLine { number, time: None };
            self.add("", None, place, warning::trouble(WATCHDOG));
        }

        is_found
    }

    fn host(&mut self, number: usize, name: &str) -> Option<&mut HostReader> {
        if !self.run.hosts.contains_key(name) && self.make_room(number) {
            self.run.hosts.insert(name.into(), HostReader::default());
        }

        self.run.hosts.get_mut(name)
    }

    fn make_room(&mut self, number: usize) -> bool {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            self.overflow.get_or_insert(number);
        }

        self.overflow.is_none()
    }

    fn add(&mut self, host: &str, pid: Option<u32>, place: NcclLine, what: NcclTrouble) {
        let key = (host.to_owned(), pid, what);
        if let Some(&index) = self.run.indices.get(&key) {
            let earlier = &mut self.run.warnings[index];
            earlier.last = place;
            earlier.times += 1;
            return;
        }

        match key.2 {
            NcclTrouble::Event { .. } => {}
            NcclTrouble::Other { ref text, .. } if text.starts_with(OVER_TCP) => {}
            NcclTrouble::Other { is_of_network, .. } => {
                let kept = &mut self.run.others[usize::from(is_of_network)];
                *kept += 1;
                if *kept > MAX_OTHERS {
                    return;
                }
            }
            _ => self.run.has_failed = true,
        }

        if self.make_room(place.number) {
            self.run.warnings.push(NcclWarning {
                host: host.into(),
                pid,
                first: place,
                last: place,
                times: 1,
                what: key.2.clone(),
            });
            self.run.indices.insert(key, self.run.warnings.len() - 1);
        }
    }

    /// A process that starts after a failure belongs to another run.
    fn begin_run(&mut self) {
        if self.run.has_failed {
            self.end_run();
        }
    }

    fn end_run(&mut self) {
        let run = mem::take(&mut self.run);
        let hosts = run.hosts.into_iter();

        self.earlier_runs.push(Arc::new(NcclLog {
            file: self.file.clone(),
            hosts: hosts.map(|(name, reader)| (name, reader.host)).collect(),
            warnings: run.warnings,
        }));
    }

    /// A log for each run.
    pub fn finish(mut self, problems: &mut Vec<Problem>) -> Vec<Arc<NcclLog>> {
        if let Some(line) = self.overflow {
            let subject = format!("{}:{line}", self.file);
            let message = format!(
                "the log has over {MAX_ENTRIES} hosts and different warnings, so those from here \
                 on are left out; split it"
            );
            problems.push(Problem::unusable(subject, message));
        }

        self.end_run();
        self.earlier_runs
    }
}

/// Whether the text begins like `NCCL version 2.21.5+cuda12.4`.
fn is_version_banner(text: &str) -> bool {
    const MAX_VERSION_BYTES: usize = 32;

    let Some(rest) = text.strip_prefix("NCCL version ") else {
        return false;
    };
    let plus = rest
        .bytes()
        .take(MAX_VERSION_BYTES)
        .position(|byte| byte == b'+');

    plus.is_some_and(|at| rest[at..].starts_with("+cuda"))
}
