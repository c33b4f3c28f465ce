//! Whether the input covers enough of the hosts and of the time for "nothing found" to mean much.

use crate::usage::{LinkUse, Usage};
use fabtop_model::text::{count, duration, listed};
use fabtop_model::{Span, hostlist};
use std::collections::BTreeMap;

/// Each host must have been read for this share of the job's time.
const MIN_SHARE_OF_TIME: f64 = 0.5;

/// Slurm's times are whole seconds, so a job may seem this much longer than it was.
const ROUNDING_SECONDS: f64 = 2.0;

const MAX_NAMED_RANGES: usize = 4;

pub(crate) fn named<T: AsRef<str>>(hosts: impl IntoIterator<Item = T>) -> String {
    listed(hostlist::ranges(hosts), MAX_NAMED_RANGES)
}

/// What the readings lack of a job's hosts and of its `span`, as clauses that name a remedy.
pub fn gaps_of_job(usage: &Usage, span: Option<Span>) -> Vec<String> {
    let seconds_read = usage.seconds_read();
    let longest = seconds_read.values().copied().fold(0.0, f64::max);
    let span = span.or(usage.span);

    let during = match span {
        Some(span) => format!(" {}", span.in_words()),
        None => String::new(),
    };
    if longest == 0.0 {
        return vec![format!(
            "the input has no two readings of the job's hosts{during}; give a recording, a \
             counter table or --prometheus that covers that time"
        )];
    }

    let wanted = span.map_or(0.0, |span| span.seconds());
    let enough = MIN_SHARE_OF_TIME * (wanted - ROUNDING_SECONDS);
    if longest < enough {
        return vec![format!(
            "the input covers only {} of the job's {}{during}; give one that covers more, or \
             choose a part with --since and --until",
            duration(longest),
            duration(wanted)
        )];
    }

    let mut lacking = seconds_read;
    lacking.retain(|_, seconds| *seconds == 0.0 || *seconds < enough);
    if lacking.is_empty() {
        return Vec::from_iter(few_links_read(usage));
    }

    vec![format!(
        "the input has no readings of {} for most of the job's time; add a recording of those \
         hosts or of the fabric, or name the others with --nodes",
        named(lacking.keys())
    )]
}

/// A sentence that names the hosts which the input knows, and never read.
pub fn unread_hosts(usage: &Usage) -> Option<String> {
    let mut unread = usage.seconds_read();
    unread.retain(|_, seconds| *seconds == 0.0);

    let hosts = named(unread.keys());
    (!unread.is_empty()).then(|| format!("No link of {hosts} was read in this time."))
}

/// Why there is no verdict, if most hosts or most of their links were not read.
pub fn little_read(usage: &Usage) -> Option<String> {
    let hosts = usage.hosts().len();
    let read = usage.hosts_read();
    if 2 * read >= hosts {
        return few_links_read(usage);
    }

    Some(format!(
        "{} of {} had no two readings in this time; give input that covers more, or name the \
         hosts that matter with --nodes",
        hosts - read,
        count(hosts, "host")
    ))
}

/// The links that were up and never read, as lists of hosts with their rails.
pub(crate) fn unread_links(usage: &Usage) -> Option<String> {
    let mut hosts_by_rail: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for link in usable_links(usage).filter(|link| link.seconds_read() == 0.0) {
        let hosts = hosts_by_rail.entry(&link.rail).or_default();
        hosts.push(&link.host);
    }
    if hosts_by_rail.is_empty() {
        return None;
    }

    let rails = hosts_by_rail.into_iter();
    let rails = rails.map(|(rail, hosts)| format!("{} {rail}", named(hosts)));
    Some(listed(rails, MAX_NAMED_RANGES))
}

fn usable_links(usage: &Usage) -> impl Iterator<Item = &LinkUse> {
    let links = usage.links.iter();
    links.filter(|link| link.is_up && link.capacity.is_some())
}

/// One rail that was read must not vouch for all the others.
fn few_links_read(usage: &Usage) -> Option<String> {
    let links = usable_links(usage).count();
    let read = usable_links(usage).filter(|link| link.seconds_read() > 0.0);
    let read = read.count();

    // Where no link was read, the verdict is about the ranks alone, and says so.
    if read == 0 || 2 * read >= links {
        return None;
    }

    Some(format!(
        "only {read} of the hosts' {links} links were read; add counters of {}",
        unread_links(usage)?
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Run, seconds};

    #[test]
    fn readings_of_all_hosts_for_most_of_the_time_leave_no_gap() {
        let usage = Run::of("n[1-4]").usage("n[1-4]", 60);

        assert_eq!(gaps_of_job(&usage, Some(seconds(0, 100))), [""; 0]);
        assert_eq!(unread_hosts(&usage), None);
    }

    #[test]
    fn the_time_before_the_first_call_of_mpi_is_no_gap() {
        let mut run = Run::of("n[1-2]");
        run.links.clear();

        let mut usage = run.usage("n[1-2]", 80);
        run.in_mpi = vec![0.1; 2];
        run.add_to(&mut usage, 81..=100);

        assert_eq!(gaps_of_job(&usage, None), [""; 0]);
    }

    #[test]
    fn a_short_part_of_the_job_is_a_gap() {
        let usage = Run::of("n[1-4]").usage("n[1-4]", 10);

        let gaps = gaps_of_job(&usage, Some(seconds(0, 100)));

        assert!(gaps[0].contains("only 10.0 s of the job's 100.0 s"));
    }

    #[test]
    fn one_unread_host_is_a_gap_in_a_job_and_most_are_one_in_any_span() {
        let one_unread = Run::of("n[1-4]").usage("n[1-5]", 10);
        let most_unread = Run::of("n[1-4]").usage("n[1-9]", 10);

        assert!(gaps_of_job(&one_unread, None)[0].contains("no readings of n5 "));
        assert_eq!(little_read(&one_unread), None);
        assert!(little_read(&most_unread).unwrap().contains("5 of 9"));
    }

    #[test]
    fn unread_links_are_named_and_are_a_gap_if_they_are_most() {
        let mut usage = Run::of("n[1-4]").usage("n[1-4]", 10);
        for host in ["n1", "n2", "n3"] {
            for rail in ["mlx5_2", "mlx5_3", "mlx5_4"] {
                assert_eq!(little_read(&usage), None);
                usage.links.push(LinkUse {
                    host: host.into(),
                    rail: rail.into(),
                    is_up: true,
                    capacity: Some(25e9),
                    ..LinkUse::default()
                });
            }
        }

        let gap = little_read(&usage).unwrap();

        assert!(gap.starts_with("only 8 of the hosts' 17 links"), "{gap}");
        assert!(gap.contains("n[1-3] mlx5_3"), "{gap}");
        assert_eq!(gaps_of_job(&usage, None), [gap]);
    }
}
