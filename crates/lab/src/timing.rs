//! Measuring the time and the memory of other programs.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

/// The statuses of fabtop's refusal, of a panic, and of a program that is not installed.
///
/// Other statuses only say that there are findings.
const FAILURE_STATUSES: [i32; 3] = [2, 101, 127];

/// What one run of a program cost.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The time that passed.
    pub seconds: f64,
    /// The processor's time, in the program and in the kernel.
    pub cpu_seconds: f64,
    /// The largest resident size, in millions of bytes.
    pub megabytes: f64,
}

/// Runs a command with its output thrown away, and measures it.
///
/// GNU time starts it, since a child's peak size would otherwise begin at that of this process.
pub fn timed(command: &Command) -> Timing {
    let report = tempfile::NamedTempFile::new().unwrap();
    let mut wrapped = under_gnu_time(command, report.path());

    let start = Instant::now();
    let status = wrapped.status().unwrap();
    let seconds = start.elapsed().as_secs_f64();

    if let Some(code) = status.code() {
        assert!(!FAILURE_STATUSES.contains(&code), "{command:?} failed");
    }

    parse_report(&std::fs::read_to_string(report).unwrap(), seconds)
}

fn under_gnu_time(command: &Command, report: &Path) -> Command {
    let mut wrapped = Command::new("/usr/bin/time");
    wrapped.args(["-q", "-f", "%U %S %M", "-o"]).arg(report);

    // `env` sets the variables, so that a preloaded library stays out of `time` itself.
    wrapped.arg("env");
    for (name, value) in command.get_envs() {
        if let Some(value) = value {
            wrapped.arg(format!("{}={}", name.display(), value.display()));
        }
    }

    wrapped.arg(command.get_program()).args(command.get_args());
    if let Some(folder) = command.get_current_dir() {
        wrapped.current_dir(folder);
    }

    wrapped.stdout(Stdio::null()).stderr(Stdio::null());
    wrapped
}

fn parse_report(report: &str, seconds: f64) -> Timing {
    let words = report.split_whitespace();
    let figures: Vec<f64> = words.filter_map(|word| word.parse().ok()).collect();
    let [user_seconds, system_seconds, kibibytes] = figures[..] else {
        panic!("GNU time reported {report:?}");
    };

    Timing {
        seconds,
        cpu_seconds: user_seconds + system_seconds,
        megabytes: kibibytes * 1024.0 / 1e6,
    }
}

/// The middle value, or the higher of the two in the middle.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);

    values[values.len() / 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_gives_both_kinds_of_time_and_the_size() {
        let timing = parse_report("1.50 0.25 1000\n", 2.0);

        assert_eq!(timing.cpu_seconds, 1.75);
        assert_eq!(timing.megabytes, 1.024);
    }

    #[test]
    fn the_median_ignores_an_outlier() {
        assert_eq!(median([3.0, 100.0, 1.0]), 3.0);
    }
}
