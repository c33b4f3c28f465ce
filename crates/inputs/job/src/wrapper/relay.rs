//! Telling to whom a signal that reached the wrapper was sent.
//!
//! A signal does not say whether it was for one process, for a group, or for each process of a
//! step in turn. So the wrapper holds it for a moment, and sees which witnesses have had it too.

use super::signals::{Arrival, Pid};
use std::collections::VecDeque;
use std::ffi::c_int;
use std::time::{Duration, Instant};

/// How long a sender that goes from process to process may take to reach the witnesses.
pub const GRACE: Duration = Duration::from_millis(100);

const STOP_SIGNALS: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

/// Where a witness stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Post {
    /// In the wrapper's process group.
    Inside,
    /// In a group of its own.
    Outside,
}

/// To whom a signal was sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    Wrapper,
    /// The wrapper's group. Without a witness outside, it may also have gone further.
    Group,
    EveryProcess,
}

/// A signal that a witness has had.
#[derive(Clone, Copy, PartialEq)]
pub struct Sighting {
    pub post: Post,
    pub signal: c_int,
    pub sender: Pid,
}

/// The signals that are not yet decided, and the sightings that are not yet accounted for.
///
/// Each is listed with the end of its grace.
#[derive(Default)]
pub struct Relay {
    held: VecDeque<(Instant, Arrival)>,
    sightings: VecDeque<(Instant, Sighting)>,
}

impl Relay {
    pub fn hold(&mut self, arrival: Arrival, now: Instant) {
        // The kernel drops a waiting stop when SIGCONT comes, and the reverse. A witness may thus
        // never see the earlier one, which must not then be passed on late.
        if arrival.signal == libc::SIGCONT {
            self.forget(&STOP_SIGNALS);
        } else if STOP_SIGNALS.contains(&arrival.signal) {
            self.forget(&[libc::SIGCONT]);
        }

        self.held.push_back((now + GRACE, arrival));
    }

    fn forget(&mut self, signals: &[c_int]) {
        self.held.retain(|(_, it)| !signals.contains(&it.signal));
    }

    pub fn note(&mut self, sighting: Sighting, now: Instant) {
        self.sightings.push_back((now + GRACE, sighting));
    }

    /// Whether a signal is still undecided.
    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    /// The oldest signal, if its grace is over.
    pub fn due(&self, now: Instant) -> Option<Arrival> {
        let &(deadline, arrival) = self.held.front()?;
        (deadline <= now).then_some(arrival)
    }

    /// Decides on the oldest signal. Each sighting accounts for only one.
    pub fn decide(&mut self) -> Option<Reach> {
        let (_, arrival) = self.held.pop_front()?;
        let was_seen_inside = self.take_sighting(Post::Inside, &arrival);
        let was_seen_outside = self.take_sighting(Post::Outside, &arrival);

        Some(match (was_seen_inside, was_seen_outside) {
            (_, true) => Reach::EveryProcess,
            (true, false) => Reach::Group,
            (false, false) => Reach::Wrapper,
        })
    }

    fn take_sighting(&mut self, post: Post, arrival: &Arrival) -> bool {
        let wanted = Sighting {
            post,
            signal: arrival.signal,
            sender: arrival.sender,
        };

        let index = self.sightings.iter().position(|(_, it)| *it == wanted);
        index.and_then(|it| self.sightings.remove(it)).is_some()
    }

    /// Drops the sightings of signals that never reached the wrapper.
    pub fn expire(&mut self, now: Instant) {
        if self.held.is_empty() {
            self.sightings.retain(|&(deadline, _)| deadline > now);
        }
    }

    /// When there is next something to decide or to drop.
    pub fn next_deadline(&self) -> Option<Instant> {
        match self.held.front() {
            Some(&(deadline, _)) => Some(deadline),
            None => self.sightings.front().map(|&(deadline, _)| deadline),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use libc::{SIGCONT, SIGTSTP, SIGUSR1};

    const SENDER: Pid = 7;

    fn arrival(signal: c_int) -> Arrival {
        Arrival {
            signal,
            sender: SENDER,
            ..Arrival::default()
        }
    }

    fn seen(post: Post, sender: Pid) -> Sighting {
        Sighting {
            post,
            signal: SIGUSR1,
            sender,
        }
    }

    fn decisions(signals: &[c_int], sightings: &[Sighting]) -> Vec<Reach> {
        let mut relay = Relay::default();
        for &signal in signals {
            relay.hold(arrival(signal), Instant::now());
        }
        for &sighting in sightings {
            relay.note(sighting, Instant::now());
        }

        std::iter::from_fn(|| relay.decide()).collect()
    }

    #[test]
    fn the_witnesses_tell_how_far_a_signal_went() {
        let inside = seen(Post::Inside, SENDER);
        let outside = seen(Post::Outside, SENDER);

        assert_eq!(
            decisions(&[SIGUSR1; 3], &[inside, outside, inside]),
            [Reach::EveryProcess, Reach::Group, Reach::Wrapper]
        );
    }

    #[test]
    fn another_senders_signal_accounts_for_nothing() {
        let sighting = seen(Post::Inside, SENDER + 1);

        assert_eq!(decisions(&[SIGUSR1], &[sighting]), [Reach::Wrapper]);
    }

    #[test]
    fn a_stop_is_not_passed_on_after_its_continuation() {
        let mut relay = Relay::default();
        let now = Instant::now();

        relay.hold(arrival(SIGTSTP), now);
        relay.hold(arrival(SIGCONT), now);

        assert_eq!(relay.due(now), None);
        assert_eq!(relay.due(now + GRACE), Some(arrival(SIGCONT)));
    }

    #[test]
    fn an_old_sighting_does_not_swallow_a_later_signal() {
        let mut relay = Relay::default();
        relay.note(seen(Post::Inside, SENDER), Instant::now());

        let later = relay.next_deadline().unwrap();
        relay.expire(later);
        relay.hold(arrival(SIGUSR1), later);

        assert_eq!(relay.decide(), Some(Reach::Wrapper));
    }
}
