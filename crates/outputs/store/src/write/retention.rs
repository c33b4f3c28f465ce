//! Which files are dropped to keep a recording within its bounds.

use crate::files::name::{FileName, Kind, Position};
use crate::read::part::READING_KINDS;
use fabtop_model::{Nanos, time};

/// A journal becomes Parquet, which SQL can read, after this long at the latest.
const MAX_JOURNAL_AGE: Nanos = 600 * time::SECOND;

/// Whole parts are dropped, so one may take only this fraction of a bound.
const PARTS_IN_BOUND: u8 = 4;

/// Each file of these holds until the next of the same list is written.
const STATE_KINDS: [&[Kind]; 4] = [
    &[Kind::Topology],
    &[Kind::Inventory],
    &[Kind::Series],
    &[Kind::EventJournal, Kind::Events],
];

/// How much of a host's recording is kept. What was written first goes when either is passed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    /// The longest time to keep.
    pub keep: Option<Nanos>,
    /// The most bytes to keep.
    pub bytes: Option<u64>,
}

impl Bounds {
    /// The longest time that one journal may cover.
    pub(crate) fn max_journal_age(self) -> Nanos {
        let keep = self.keep.unwrap_or(Nanos::MAX);
        MAX_JOURNAL_AGE.min(keep / Nanos::from(PARTS_IN_BOUND))
    }

    /// The size at which a journal must be closed.
    pub(crate) fn max_journal_bytes(self) -> u64 {
        self.bytes.unwrap_or(u64::MAX) / u64::from(PARTS_IN_BOUND)
    }

    /// The room for closed files. One journal is being filled while another is converted.
    fn max_closed_bytes(self) -> u64 {
        self.bytes.unwrap_or(u64::MAX) - 2 * self.max_journal_bytes()
    }
}

/// The files to drop, out of one host's in order of writing.
///
/// The newest part stays, and as many before it as the bounds allow, with all that explains them.
pub fn expired(
    files: Vec<&FileName>,
    bounds: Bounds,
    size: impl Fn(&FileName) -> u64,
) -> Vec<&FileName> {
    let readings = of_kinds(&files, &READING_KINDS);
    let mut older_readings = readings.as_slice();
    let mut states = STATE_KINDS.map(|kinds| StateFiles::new(of_kinds(&files, kinds)));

    let mut bytes = 0;
    let mut age: Nanos = 0;
    let mut oldest_kept: Option<&FileName> = None;

    for part in readings.chunk_by(|a, b| a.position == b.position).rev() {
        bytes += part.iter().map(|file| size(file)).sum::<u64>();
        for state in &mut states {
            bytes += state.count_back_to(part[0].position, &size);
        }

        if let Some(next) = oldest_kept {
            let is_too_old = bounds.keep.is_some_and(|keep| age > keep);
            if is_too_old || bytes > bounds.max_closed_bytes() {
                break;
            }
            age = age.saturating_add(time_between(part[0], next));
        }

        oldest_kept = Some(part[0]);
        older_readings = &older_readings[..older_readings.len() - part.len()];
    }

    // Readings go first, so that none is ever without its layout.
    let mut expired = older_readings.to_vec();
    if let Some(oldest) = oldest_kept {
        for state in &states {
            expired.extend(state.superseded_at(oldest.position));
        }
    }
    expired
}

fn of_kinds<'a>(files: &[&'a FileName], kinds: &[Kind]) -> Vec<&'a FileName> {
    let files = files.iter().copied();
    files.filter(|file| kinds.contains(&file.kind)).collect()
}

/// The time from one part's start to the next one's. If the clock stepped back, it is the part's
/// own length.
fn time_between(part: &FileName, next: &FileName) -> Nanos {
    let end = part.span.end.max(next.span.start);
    end.saturating_sub(part.span.start)
}

/// The files of one of [`STATE_KINDS`], in order of writing.
struct StateFiles<'a> {
    files: Vec<&'a FileName>,
    /// The index from which their sizes have been counted.
    counted_from: usize,
}

impl<'a> StateFiles<'a> {
    fn new(files: Vec<&'a FileName>) -> StateFiles<'a> {
        StateFiles {
            counted_from: files.len(),
            files,
        }
    }

    /// The files that no part from `position` on needs.
    fn superseded_at(&self, position: Position) -> &[&'a FileName] {
        let written = self.files.partition_point(|file| file.position <= position);
        &self.files[..written.saturating_sub(1)]
    }

    /// The bytes that must be kept for the part at `position`, beyond those for later parts.
    fn count_back_to(&mut self, position: Position, size: impl Fn(&FileName) -> u64) -> u64 {
        let first_needed = self.superseded_at(position).len();
        let newly_needed = &self.files[first_needed..self.counted_from];

        self.counted_from = first_needed;
        newly_needed.iter().map(|file| size(file)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::name::Parent;
    use fabtop_model::Span;

    /// Files of 100 bytes and 9 ns, in order of writing. Returns the numbers of those that expire.
    fn expired_numbers(files: &[(Kind, Nanos)], bounds: Bounds) -> Vec<Position> {
        let mut names = Vec::new();
        for (number, &(kind, start)) in files.iter().enumerate() {
            names.push(FileName {
                kind,
                host: "n1".into(),
                position: Position::Sequence(number as u64),
                parent: Parent::NONE,
                span: Span {
                    start,
                    end: start + 9,
                },
                checksum: 0,
            });
        }

        let expired = expired(names.iter().collect(), bounds, |_| 100);
        expired.iter().map(|file| file.position).collect()
    }

    fn room_for(files: u64) -> Bounds {
        Bounds {
            keep: None,
            bytes: Some(2 * 100 * files),
        }
    }

    #[test]
    fn the_size_bound_drops_what_was_written_first_though_its_time_is_later() {
        let files = [1000, 1010, 0, 10].map(|start| (Kind::Ports, start));

        let expired = expired_numbers(&files, room_for(2));

        assert_eq!(expired, [0, 1].map(Position::Sequence));
    }

    #[test]
    fn age_keeps_adding_up_across_a_step_back_of_the_clock() {
        let files = [1000, 1010, 1020, 0, 10].map(|start| (Kind::Ports, start));
        let bounds = Bounds {
            keep: Some(15),
            bytes: None,
        };

        assert_eq!(
            expired_numbers(&files, bounds),
            [0, 1].map(Position::Sequence)
        );
    }

    #[test]
    fn a_list_of_series_goes_only_with_the_last_part_that_needs_it() {
        let kinds = [
            Kind::Series,
            Kind::Ports,
            Kind::Series,
            Kind::Ports,
            Kind::Ports,
        ];
        let files = kinds.map(|kind| (kind, 0));

        let expired = expired_numbers(&files, room_for(2));

        assert_eq!(expired, [1, 3, 0].map(Position::Sequence));
    }

    #[test]
    fn the_newest_part_stays_whatever_its_size() {
        assert_eq!(expired_numbers(&[(Kind::Ports, 0)], room_for(0)), []);
    }
}
