//! Following the packet sequence numbers (PSNs) of one flow.

use crate::opcode::Opcode;
use std::collections::VecDeque;

/// Sequence numbers have 24 bits, and wrap around.
const SEQUENCE_NUMBERS: u32 = 1 << 24;

/// Adapters allow fewer reads than this to be outstanding, so older jumps are never filled.
const MAX_JUMPS: usize = 128;

/// What one packet's number shows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    /// Packets were lost, and no earlier step has said so.
    pub shows_gap: bool,
    /// It does not advance the sequence.
    pub is_resent: bool,
}

/// The packet with the highest sequence number so far.
#[derive(Clone, Copy, Debug)]
struct Latest {
    sequence: u32,
    opcode: Opcode,
}

/// How far `sequence` lies ahead of `base`, if it does.
#[inline]
fn lead(sequence: u32, base: u32) -> Option<u32> {
    let ahead = sequence.wrapping_sub(base) % SEQUENCE_NUMBERS;

    // A number that is more than half the range ahead is really behind.
    (1..SEQUENCE_NUMBERS / 2).contains(&ahead).then_some(ahead)
}

/// The numbers of a flow's requests.
#[derive(Clone, Debug, Default)]
pub struct Requests(Option<Latest>);

impl Requests {
    #[inline]
    pub fn follow(&mut self, opcode: Opcode, sequence: u32) -> Step {
        let mut step = Step::default();

        if let Some(latest) = self.0 {
            let Some(ahead) = lead(sequence, latest.sequence) else {
                step.is_resent = true;
                return step;
            };

            // The responses to a read use up sequence numbers, so a jump after it is no gap.
            step.shows_gap = ahead > 1 && !latest.opcode.is_read_request();
        }

        self.0 = Some(Latest { sequence, opcode });
        step
    }
}

/// The numbers that lie between two whole responses.
#[derive(Clone, Copy, Debug)]
struct Jump {
    from: u32,
    length: u32,
}

/// The numbers of a flow's read responses.
///
/// A jump within a response is a gap. One between two responses may be due to other requests, so
/// it is a gap only once a response with one of its numbers comes after all.
#[derive(Clone, Debug, Default)]
pub struct Responses {
    latest: Option<Latest>,
    jumps: VecDeque<Jump>,
}

impl Responses {
    pub fn follow(&mut self, opcode: Opcode, sequence: u32) -> Step {
        let mut step = Step::default();

        if let Some(latest) = self.latest {
            let Some(ahead) = lead(sequence, latest.sequence) else {
                step.is_resent = true;
                step.shows_gap = self.take_jump_over(sequence);
                return step;
            };

            let is_between = latest.opcode.ends_read_response() && opcode.begins_read_response();
            if ahead > 1 && is_between {
                self.remember_jump(latest.sequence, ahead);
            }
            step.shows_gap = ahead > 1 && !is_between;
        }

        self.latest = Some(Latest { sequence, opcode });
        step
    }

    fn remember_jump(&mut self, from: u32, length: u32) {
        if self.jumps.len() == MAX_JUMPS {
            self.jumps.pop_front();
        }
        self.jumps.push_back(Jump { from, length });
    }

    fn take_jump_over(&mut self, sequence: u32) -> bool {
        let skipped_it =
            |jump: &Jump| lead(sequence, jump.from).is_some_and(|ahead| ahead < jump.length);

        let index = self.jumps.iter().position(skipped_it);
        index.and_then(|index| self.jumps.remove(index)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: u8 = 13;
    const MIDDLE: u8 = 14;
    const LAST: u8 = 15;
    const ONLY: u8 = 16;

    fn gaps_and_resent(packets: &[(u8, u32)]) -> [usize; 2] {
        let mut responses = Responses::default();
        let mut sums = [0, 0];

        for &(opcode, sequence) in packets {
            let step = responses.follow(Opcode(opcode), sequence);
            sums[0] += usize::from(step.shows_gap);
            sums[1] += usize::from(step.is_resent);
        }

        sums
    }

    #[test]
    fn a_lost_first_middle_or_last_response_is_a_gap() {
        assert_eq!(gaps_and_resent(&[(LAST, 1), (MIDDLE, 3)]), [1, 0]);
        assert_eq!(gaps_and_resent(&[(FIRST, 1), (LAST, 3)]), [1, 0]);
        assert_eq!(gaps_and_resent(&[(MIDDLE, 1), (FIRST, 3)]), [1, 0]);
    }

    #[test]
    fn writes_between_two_reads_leave_no_gap_even_if_a_read_is_repeated() {
        let packets = [(ONLY, 1), (ONLY, 9), (ONLY, 1), (ONLY, 9)];

        assert_eq!(gaps_and_resent(&packets), [0, 2]);
    }

    #[test]
    fn whole_responses_that_come_late_were_one_gap() {
        let packets = [
            (ONLY, 0xff_ffff),
            (ONLY, 2),
            (ONLY, 0),
            (ONLY, 1),
            (ONLY, 2),
        ];

        assert_eq!(gaps_and_resent(&packets), [1, 3]);
    }
}
