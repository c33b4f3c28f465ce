//! Choosing which problems a program that runs for months should print.

use fabtop_model::Problem;
use fabtop_model::text::count;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// A problem that comes back sooner than this is taken to flicker, and is not printed again.
const FLICKER_TIME: Duration = Duration::from_secs(600);

const MINUTE: Duration = Duration::from_secs(60);
const MAX_PRINTED_PER_MINUTE: usize = 25;

/// Prints a line for the user.
pub type Warn = fn(&str);

/// Announces each problem when it appears, and neither floods the log nor falls silent for good.
#[derive(Default)]
pub struct Announcer {
    /// When each problem that was announced was last seen.
    last_seen: HashMap<Problem, Instant>,
    /// When the last update was.
    updated: Option<Instant>,
    minute_began: Option<Instant>,
    printed_this_minute: usize,
    told_of_more: bool,
}

impl Announcer {
    /// Takes all problems that hold now, and returns the lines to print.
    ///
    /// What is over this minute's limit is printed in a later minute, if it still holds.
    pub fn update(&mut self, problems: &[Problem], now: Instant) -> Vec<String> {
        self.forget_what_is_over(now);
        self.renew_allowance(now);

        let mut lines = Vec::new();
        let mut withheld = 0usize;

        for problem in problems {
            if let Some(seen) = self.last_seen.get_mut(problem) {
                *seen = now;
            } else if self.printed_this_minute < MAX_PRINTED_PER_MINUTE {
                self.last_seen.insert(problem.clone(), now);
                self.printed_this_minute += 1;
                lines.push(problem.to_string());
            } else {
                withheld += 1;
            }
        }

        if withheld > 0 && !self.told_of_more {
            self.told_of_more = true;
            let more = count(withheld, "more problem");
            lines.push(format!("and {more}; /api/v1/findings lists all"));
        }

        self.updated = Some(now);
        lines
    }

    /// One that held at the last update is not over, however long ago that was.
    fn forget_what_is_over(&mut self, now: Instant) {
        let updated = self.updated;
        self.last_seen
            .retain(|_, seen| Some(*seen) == updated || now - *seen < FLICKER_TIME);
    }

    fn renew_allowance(&mut self, now: Instant) {
        if self.minute_began.is_none_or(|began| now - began >= MINUTE) {
            self.minute_began = Some(now);
            self.printed_this_minute = 0;
            self.told_of_more = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problems(ports: std::ops::Range<u32>) -> Vec<Problem> {
        ports.map(|port| Problem::new(port, "no answer")).collect()
    }

    #[test]
    fn a_lasting_problem_is_printed_once_even_between_rare_readings() {
        let start = Instant::now();
        let mut announcer = Announcer::default();

        let first = announcer.update(&problems(0..1), start);
        let later = announcer.update(&problems(0..1), start + 60 * MINUTE);

        assert_eq!(first, ["0: no answer"]);
        assert_eq!(later, [""; 0]);
    }

    #[test]
    fn a_problem_is_printed_again_only_after_a_long_absence() {
        let start = Instant::now();
        let mut announcer = Announcer::default();
        announcer.update(&problems(0..1), start);

        announcer.update(&[], start + MINUTE);
        let flicker = announcer.update(&problems(0..1), start + 2 * MINUTE);
        announcer.update(&[], start + 3 * MINUTE);
        let comeback = announcer.update(&problems(0..1), start + 20 * MINUTE);

        assert_eq!(flicker, [""; 0]);
        assert_eq!(comeback, ["0: no answer"]);
    }

    #[test]
    fn a_flood_is_spread_over_minutes_and_never_silenced() {
        let start = Instant::now();
        let mut announcer = Announcer::default();

        let first = announcer.update(&problems(0..30), start);
        let same_minute = announcer.update(&problems(0..30), start + MINUTE / 2);
        let next_minute = announcer.update(&problems(0..30), start + MINUTE);

        assert_eq!(first[25], "and 5 more problems; /api/v1/findings lists all");
        assert_eq!(same_minute, [""; 0]);
        assert_eq!(next_minute.len(), 5);
        assert_eq!(next_minute[4], "29: no answer");
    }
}
