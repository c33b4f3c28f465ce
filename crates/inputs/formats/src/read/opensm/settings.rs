//! `opensm.conf` and `partitions.conf`.
//!
//! These readers only tell where such a file begins and ends. They keep its lines for the checks,
//! and never let a line be quoted as damaged, since it may hold a key.

use crate::part::Part;
use crate::read::debris::is_prompt;
use crate::read::reader::{Outcome, Reader};
use crate::text::words::starts_with_any;
use fabtop_model::SettingsFile;
use fabtop_opensm::Options;

const MAX_BYTES: usize = 16 << 20;

/// Lines keep their numbers unless more than this many others come between them.
const MAX_GAP: usize = 10_000;

/// How the names of common options begin that [`Options`] has no field for.
const OTHER_OPTIONS: &[&str] = &[
    "console_",
    "dump_files_",
    "force_link_",
    "log_f",
    "log_max_",
    "perfmgr_",
    "qos_",
    "reassign_lids",
    "use_ucast_cache",
    "virt_",
];

/// Whether the line sets one of OpenSM's options, or is meant to.
pub fn is_option(line: &str) -> bool {
    let Some(name) = option_name(line) else {
        return false;
    };
    let name = name.to_ascii_lowercase();

    // These are also words, and headings of other tools' columns.
    if !name.contains('_') {
        let mut words = content(line).split_ascii_whitespace().skip(1);
        let value = words.next().unwrap_or_default();
        let is_value = value.starts_with(|c: char| c.is_ascii_digit()) || value == "TRUE";

        return starts_with_any(line, &["guid", "lmc", "qos"])
            && name.len() <= "guid".len()
            && (is_value || value == "FALSE")
            && words.next().is_none();
    }

    is_known(&name) || name.ends_with("_key") || starts_with_any(&name, OTHER_OPTIONS)
}

/// The parser takes note of a known or misspelt name, whatever its value, and of no other.
fn is_known(name: &str) -> bool {
    let alone = Options::parse(&format!("{name} ?"));
    !alone.mistakes.is_empty() || !alone.value.lines.is_empty()
}

fn resembles_option(line: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words
        .next()
        .is_some_and(|name| !name.is_empty() && is_known(name))
}

fn resembles_partition(line: &str) -> bool {
    let signs = ["=0x", "ipoib", "=full", "=limited"];
    signs.iter().any(|sign| content(line).contains(sign))
}

/// The first word, if a space or an equals sign follows it.
fn option_name(line: &str) -> Option<&str> {
    let end = line.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
    let (name, rest) = line.split_at(end);

    let has_value = rest.starts_with([' ', '\t', '=']) && !content(rest).ends_with([';', ':']);
    (has_value && name.starts_with(|c: char| c.is_ascii_alphabetic())).then_some(name)
}

/// Whether the line begins the definition of a partition, as `Default=0x7fff, ipoib :` does.
pub fn is_partition(line: &str) -> bool {
    let line = content(line);
    let Some(end) = line.find([',', ':', ';']) else {
        return false;
    };

    let (name, pkey) = line[..end].split_once('=').unwrap_or((&line[..end], ""));
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    let is_word = |text: &str| text.trim().chars().all(is_in_word);
    if !is_word(name) || !is_word(pkey) {
        return false;
    }

    let has_key = pkey.trim().starts_with(|c: char| c.is_ascii_digit());
    let is_whole = line.ends_with(';');
    let names_members = ["ALL", "SELF", "0x"].iter().any(|name| line.contains(name));

    if has_key {
        is_whole || line.ends_with(':') || (line.contains(':') && names_members)
    } else {
        is_whole && line.contains(':') && names_members
    }
}

fn content(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim_ascii()
}

/// The lines that were taken, each in its own place.
#[derive(Default)]
struct Lines {
    text: String,
    last_number: usize,
}

impl Lines {
    /// A file's first lines may be so wrong that only a later one tells what the file is.
    fn add_lines_before(&mut self, part: &mut Part, belongs: fn(&str) -> bool) {
        for line in std::mem::take(&mut part.lines_before) {
            if belongs(&line.text) {
                self.add(&line.text, line.number);
            }
        }
    }

    fn add(&mut self, line: &str, number: usize) -> Outcome {
        if line.starts_with('#') || is_prompt(line) {
            return Outcome::Foreign;
        }
        if self.text.len() > MAX_BYTES {
            let reason = "OpenSM's settings go on past 16 MiB; give each file by itself";
            return Outcome::Ambiguous(reason.into());
        }

        let gap = number.saturating_sub(self.last_number + 1).min(MAX_GAP);
        self.text.extend(std::iter::repeat_n('\n', gap));
        self.text.push_str(line);
        self.text.push('\n');

        self.last_number = number;
        Outcome::Taken
    }

    fn file(&self, part: &Part) -> SettingsFile {
        let name = match &part.host {
            Some(host) => format!("{} (of {host})", part.file),
            None => part.file.clone(),
        };

        SettingsFile {
            name,
            text: self.text.as_str().into(),
        }
    }
}

/// Reads `opensm.conf`.
#[derive(Default)]
pub struct OptionsReader(Lines);

impl Reader for OptionsReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if self.0.text.is_empty() {
            self.0.add_lines_before(part, resembles_option);
        }
        self.0.add(line, part.line)
    }

    fn is_unsure_of(&self, line: &str) -> bool {
        option_name(line).is_none_or(|name| !name.contains('_')) || is_partition(line)
    }

    fn ends_at_prompt(&self) -> bool {
        true
    }

    fn finish(&mut self, part: &mut Part) {
        let file = self.0.file(part);
        part.topology.manager_files.options.push(file);
    }
}

/// Reads `partitions.conf`.
#[derive(Default)]
pub struct PartitionsReader {
    lines: Lines,
    is_in_definition: bool,
}

impl Reader for PartitionsReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if self.lines.text.is_empty() {
            self.lines.add_lines_before(part, resembles_partition);
        }
        let outcome = self.lines.add(line, part.line);

        if outcome == Outcome::Taken {
            self.is_in_definition = !content(line).ends_with(';');
        }
        outcome
    }

    /// A member with a comment looks like a line of a node name map.
    fn is_unsure_of(&self, line: &str) -> bool {
        !self.is_in_definition || !line.starts_with("0x")
    }

    fn ends_at_prompt(&self) -> bool {
        true
    }

    fn finish(&mut self, part: &mut Part) {
        let file = self.lines.file(part);
        part.topology.manager_files.partitions.push(file);
    }
}
