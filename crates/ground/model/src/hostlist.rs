//! Slurm's host ranges, as in `gpu[001-040,097]`.

use crate::limits;
use std::collections::{BTreeMap, BTreeSet};

/// A number in a range may be padded to at most this many digits.
const MAX_DIGITS: usize = 19;

/// Why a host list could not be expanded.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum HostListError {
    /// Its brackets or ranges are wrong, or it is empty.
    #[error("\"{0}\" is not a host list such as gpu[001-040,097],login1")]
    Malformed(String),
    /// It names more than [`limits::NODES`] hosts.
    #[error("\"{0}\" names more than {max} hosts", max = limits::NODES)]
    TooMany(String),
}

/// Consecutive numbers that are padded with zeros to one width.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    width: usize,
    first: u64,
    last: u64,
}

impl Run {
    /// Reads `007` or `001-040`.
    fn parse(text: &str) -> Option<Run> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));

        let run = Run {
            width: first.len(),
            first: first.parse::<u32>().ok()?.into(),
            last: last.parse::<u32>().ok()?.into(),
        };

        (run.first <= run.last && run.width <= MAX_DIGITS).then_some(run)
    }

    fn padded(&self, number: u64) -> String {
        format!("{number:0width$}", width = self.width)
    }

    /// Whether `next` carries this run on, as 10 does for 9, and 010 does not.
    fn is_followed_by(&self, next: &Run) -> bool {
        self.last.checked_add(1) == Some(next.first) && self.padded(next.first).len() == next.width
    }

    fn text(&self) -> String {
        if self.first == self.last {
            self.padded(self.first)
        } else {
            format!("{}-{}", self.padded(self.first), self.padded(self.last))
        }
    }
}

/// Whether the list has this host. Schedulers use short names, where a host may give its domain.
pub fn has(hosts: &BTreeSet<String>, host: &str) -> bool {
    let short_name = host.split('.').next().unwrap_or(host);
    hosts.contains(host) || hosts.contains(short_name)
}

/// The hosts as one list.
pub fn compress<T: AsRef<str>>(hosts: impl IntoIterator<Item = T>) -> String {
    ranges(hosts).join(",")
}

/// The hosts as one item for each prefix, in order.
pub fn ranges<T: AsRef<str>>(hosts: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut items = BTreeSet::new();
    let mut numbers_by_prefix: BTreeMap<String, BTreeSet<Run>> = BTreeMap::new();

    for host in hosts {
        let host = host.as_ref();

        if let Some((prefix, number)) = split_number(host) {
            let numbers = numbers_by_prefix.entry(prefix.into()).or_default();
            numbers.insert(number);
        } else {
            items.insert(host.to_owned());
        }
    }

    for (prefix, numbers) in numbers_by_prefix {
        let runs = join_runs(&numbers);

        if numbers.len() == 1 {
            items.insert(format!("{prefix}{runs}"));
        } else {
            items.insert(format!("{prefix}[{runs}]"));
        }
    }

    items.into_iter().collect()
}

/// Splits off the number that ends a host's name. The digits of a GUID are no such number.
fn split_number(host: &str) -> Option<(&str, Run)> {
    if host.starts_with("0x") {
        return None;
    }

    let prefix = host.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let digits = &host[prefix.len()..];
    let number = digits.parse().ok()?;

    let run = Run {
        width: digits.len(),
        first: number,
        last: number,
    };
    Some((prefix, run))
}

fn join_runs(numbers: &BTreeSet<Run>) -> String {
    let mut runs: Vec<Run> = Vec::new();

    for number in numbers {
        match runs.last_mut() {
            Some(run) if run.is_followed_by(number) => run.last = number.last,
            _ => runs.push(*number),
        }
    }

    let texts: Vec<String> = runs.iter().map(Run::text).collect();
    texts.join(",")
}

/// Every host that a list names, in the list's order.
pub fn expand(list: &str) -> Result<Vec<String>, HostListError> {
    let malformed = || HostListError::Malformed(list.into());

    let mut hosts = Vec::new();
    for item in items(list.trim()) {
        // Each pair of brackets multiplies the names that have been begun.
        let mut names = vec![String::new()];
        let mut rest = item;

        while let Some((literal, after)) = rest.split_once('[') {
            let (runs, after) = after.split_once(']').ok_or_else(malformed)?;
            let runs: Option<Vec<Run>> = runs.split(',').map(Run::parse).collect();
            let runs = runs.ok_or_else(malformed)?;

            let numbers: u64 = runs.iter().map(|run| run.last - run.first + 1).sum();
            let new_hosts = numbers.saturating_mul(names.len() as u64);
            if new_hosts.saturating_add(hosts.len() as u64) > limits::NODES as u64 {
                return Err(HostListError::TooMany(list.into()));
            }

            names = append_numbers(&names, literal, &runs);
            rest = after;
        }

        for name in names {
            hosts.push(name + rest);
        }
    }

    let has_stray_bracket = hosts.iter().any(|host| host.contains(']'));
    if hosts.is_empty() || has_stray_bracket {
        return Err(malformed());
    }

    Ok(hosts)
}

/// Splits a list at the commas and white space that are outside brackets.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;

    let ends_item = move |letter: char| {
        match letter {
            '[' => in_brackets = true,
            ']' => in_brackets = false,
            _ => {}
        }
        !in_brackets && matches!(letter, ',' | ' ' | '\n')
    };

    list.split(ends_item).filter(|item| !item.is_empty())
}

fn append_numbers(names: &[String], literal: &str, runs: &[Run]) -> Vec<String> {
    let mut longer_names = Vec::new();

    for run in runs {
        for name in names {
            for number in run.first..=run.last {
                longer_names.push(format!("{name}{literal}{}", run.padded(number)));
            }
        }
    }

    longer_names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_go_both_ways() {
        for list in [
            "gpu[001-040,097],login",
            "n[8-11]",
            "a[1,01]",
            "r1n[1-2],r2n7",
        ] {
            assert_eq!(compress(expand(list).unwrap()), list);
        }
    }

    #[test]
    fn several_brackets_multiply() {
        assert_eq!(
            expand("r[1-2]n[1-2]").unwrap(),
            ["r1n1", "r1n2", "r2n1", "r2n2"]
        );
    }

    #[test]
    fn bad_lists_are_refused() {
        for list in ["n[3-1]", "n[1", "n1]", ""] {
            assert_eq!(expand(list), Err(HostListError::Malformed(list.into())));
        }
        assert!(matches!(
            expand("n[0-4000000000]"),
            Err(HostListError::TooMany(_))
        ));
    }

    #[test]
    fn a_host_is_found_by_its_short_name() {
        let hosts = BTreeSet::from(["gpu01".to_owned()]);

        assert!(has(&hosts, "gpu01.example.org"));
        assert!(!has(&hosts, "gpu011"));
    }
}
