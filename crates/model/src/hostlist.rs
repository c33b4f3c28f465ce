//! Slurm's host ranges, as in `gpu[001-040,097]`.

use crate::limits;
use std::collections::{BTreeMap, BTreeSet};

/// Schedulers use short host names, where a description may have the domain too.
pub fn has(hosts: &BTreeSet<String>, host: &str) -> bool {
    hosts.contains(host) || host.split_once('.').is_some_and(|(short, _)| hosts.contains(short))
}

pub fn compress<T: AsRef<str>>(hosts: impl IntoIterator<Item = T>) -> String {
    ranges(hosts).join(",")
}

/// One item for each prefix.
pub fn ranges<T: AsRef<str>>(hosts: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut by_prefix: BTreeMap<String, BTreeSet<(usize, u64)>> = BTreeMap::new();
    let mut items = BTreeSet::new();
    for host in hosts {
        let host = host.as_ref();
        let prefix = host.trim_end_matches(|c: char| c.is_ascii_digit());
        match host[prefix.len()..].parse() {
            Ok(number) if !host.starts_with("0x") => {
                by_prefix.entry(prefix.into()).or_default().insert((host.len() - prefix.len(), number))
            }
            _ => items.insert(host.to_owned()),
        };
    }
    for (prefix, numbers) in by_prefix {
        let mut runs: Vec<(usize, u64, u64)> = Vec::new();
        for &(digits, number) in &numbers {
            match runs.last_mut() {
                Some((width, _, last))
                    if last.checked_add(1) == Some(number) && format!("{number:00$}", *width).len() == digits =>
                {
                    *last = number
                }
                _ => runs.push((digits, number, number)),
            }
        }
        let run = |&(width, first, last): &(usize, u64, u64)| match first == last {
            true => format!("{first:0width$}"),
            false => format!("{first:0width$}-{last:0width$}"),
        };
        let runs = runs.iter().map(run).collect::<Vec<_>>().join(",");
        items.insert(if numbers.len() == 1 { format!("{prefix}{runs}") } else { format!("{prefix}[{runs}]") });
    }
    items.into_iter().collect()
}

pub fn expand(list: &str) -> Result<Vec<String>, String> {
    let malformed = || format!("\"{list}\" is not a host list such as gpu[001-040,097],login1");
    let too_many = || format!("\"{list}\" names more than {} hosts", limits::NODES);
    let (mut hosts, mut stems, mut rest) = (Vec::new(), vec![String::new()], list.trim());
    loop {
        let end = rest.find(['[', ']', ',', ' ', '\n']).unwrap_or(rest.len());
        stems.iter_mut().for_each(|stem| stem.push_str(&rest[..end]));
        match rest[end..].chars().next() {
            Some('[') => {
                let (runs, after) = rest[end + 1..].split_once(']').ok_or_else(malformed)?;
                let mut longer = Vec::new();
                for run in runs.split(',') {
                    let (first, last) = run.split_once('-').unwrap_or((run, run));
                    let bounds = first.parse::<u32>().ok().zip(last.parse::<u32>().ok());
                    let (low, high) =
                        bounds.filter(|(low, high)| low <= high && first.len() < 20).ok_or_else(malformed)?;
                    if hosts.len() + longer.len() + stems.len() * ((high - low) as usize + 1) > limits::NODES {
                        return Err(too_many());
                    }
                    longer.extend(
                        stems
                            .iter()
                            .flat_map(|stem| (low..=high).map(move |n| format!("{stem}{n:00$}", first.len()))),
                    );
                }
                (stems, rest) = (longer, after);
            }
            Some(']') => return Err(malformed()),
            separator => {
                hosts.extend(
                    std::mem::replace(&mut stems, vec![String::new()]).into_iter().filter(|host| !host.is_empty()),
                );
                if separator.is_none() {
                    return if hosts.is_empty() { Err(malformed()) } else { Ok(hosts) };
                }
                rest = &rest[end + 1..];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_go_both_ways() {
        for list in ["gpu[001-040,097],login", "n[8-11]", "a[1,01]", "r1n[1-2],r2n7"] {
            assert_eq!(compress(expand(list).unwrap()), list);
        }
        assert_eq!(expand("r[1-2]n[1-2]").unwrap(), ["r1n1", "r1n2", "r2n1", "r2n2"]);
        assert!(["n[3-1]", "n[1", "n[0-4000000000]", ""].iter().all(|list| expand(list).is_err()));
    }
}
