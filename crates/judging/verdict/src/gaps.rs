//! Whether the input covers enough of the hosts and of the time for "nothing found" to mean much.

use crate::usage::Usage;
use fabtop_model::text::{duration, listed};
use fabtop_model::{Span, hostlist};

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
        return Vec::new();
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

/// Why there is no verdict, if most hosts were not read.
pub fn few_hosts_read(usage: &Usage) -> Option<String> {
    let hosts = usage.hosts().len();
    let read = usage.hosts_read();

    (2 * read < hosts).then(|| {
        format!(
            "only {read} of {hosts} hosts were read twice in this time; widen --since and \
             --until, or name the hosts that matter with --nodes"
        )
    })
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
        assert_eq!(few_hosts_read(&one_unread), None);
        assert!(few_hosts_read(&most_unread).unwrap().contains("4 of 9"));
    }
}
