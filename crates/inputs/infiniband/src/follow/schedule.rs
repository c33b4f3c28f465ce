//! When to discover the subnet again.
//!
//! A change is looked at at once, unless changes keep coming. The manager may then still be
//! rerouting, so further looks follow at growing intervals, until two agree and nothing is left
//! half done.

use super::reason::Reason;
use std::time::Duration;

/// The tables are read at least this often.
const REFRESH_INTERVAL: Duration = Duration::from_secs(600);

/// The first refresh comes early, since the first discovery may have caught a rerouting.
const FIRST_REFRESH: Duration = Duration::from_secs(60);

/// So many changes in a row are looked at without delay: a link's fall, return and activation.
const PROMPT_LOOKS: u32 = 3;

/// The delay before the next change is looked at. It doubles with each.
const FIRST_HOLD_OFF: Duration = Duration::from_secs(1);
const MAX_HOLD_OFF: Duration = Duration::from_secs(60);

/// Counting more changes than this would not lengthen the delay.
const MAX_RECENT_CHANGES: u32 = PROMPT_LOOKS + 7;

/// Each quiet spell of this length takes one off the count of recent changes.
const QUIET_SPELL: Duration = Duration::from_secs(120);

/// The delay before a look that is to confirm another. It doubles with each.
const FIRST_SETTLING_DELAY: Duration = Duration::from_secs(2);

/// A delay is at least this many times as long as the last look took, to spare large fabrics.
const REST_FACTOR: u32 = 4;

/// What a rediscovery found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// A node, a cable or a port's state is not as it was.
    pub links_changed: bool,
    /// Anything at all is not as it was.
    pub changed: bool,
    /// The tables were read, as far as they are wanted at all.
    pub tables_read: bool,
    /// The manager has work left, or part of the subnet could not be read.
    pub unfinished: bool,
}

/// The state from which the time of the next rediscovery follows.
pub struct Schedule {
    /// A change that has been noticed and not yet looked at.
    pending: Option<Reason>,
    recent_changes: u32,
    /// When a change was last noticed or looked at.
    last_change: Duration,
    /// While the subnet has not settled, the number of looks that failed to confirm it.
    settling: Option<u32>,
    /// When the last look ended.
    last_look: Duration,
    /// How long it took.
    last_cost: Duration,
    next_refresh: Duration,
}

impl Schedule {
    pub fn new() -> Schedule {
        Schedule {
            pending: None,
            recent_changes: 0,
            last_change: Duration::ZERO,
            settling: None,
            last_look: Duration::ZERO,
            last_cost: Duration::ZERO,
            next_refresh: FIRST_REFRESH,
        }
    }

    /// Asks for a rediscovery. Changes that come before it takes place count as one.
    pub fn note_change(&mut self, reason: Reason, now: Duration) {
        if self.pending.is_some() {
            return;
        }

        let quiet = now.saturating_sub(self.last_change);
        let quiet_spells = quiet.div_duration_f64(QUIET_SPELL) as u32;
        let remembered = self.recent_changes.saturating_sub(quiet_spells);

        self.recent_changes = (remembered + 1).min(MAX_RECENT_CHANGES);
        self.last_change = now;

        let delay = (self.last_look + self.hold_off()).saturating_sub(now);
        if !delay.is_zero() {
            let reason = reason.to_string();
            tracing::info!(?reason, ?delay, "changes keep coming, so rediscovery waits");
        }
        self.pending = Some(reason);
    }

    /// Whether a change waits to be looked at.
    pub fn has_pending_change(&self) -> bool {
        self.pending.is_some()
    }

    /// Why what is known of the subnet is in doubt, however soon a look is due.
    pub fn doubt(&self) -> Option<Reason> {
        match &self.pending {
            Some(reason) => Some(reason.clone()),
            None => self.settling.map(|_| Reason::Unsettled),
        }
    }

    /// The reason to look now, if there is one.
    pub fn due(&self, now: Duration) -> Option<Reason> {
        let rested = now.saturating_sub(self.last_look);
        if rested < self.hold_off() {
            return None;
        }

        if self.pending.is_some() {
            return self.pending.clone();
        }
        if let Some(looks) = self.settling
            && rested >= self.delay(FIRST_SETTLING_DELAY, looks, REFRESH_INTERVAL)
        {
            return Some(Reason::Unsettled);
        }

        (now >= self.next_refresh).then_some(Reason::Periodic)
    }

    /// Whether the next look must read the tables even if it finds the links as they were.
    pub fn wants_tables(&self, now: Duration) -> bool {
        self.settling.is_some()
            || self.pending == Some(Reason::ManagersChanged)
            || now >= self.next_refresh
    }

    /// Notes a look that took `cost` and ended at `now`.
    pub fn note_look(&mut self, outcome: Outcome, cost: Duration, now: Duration) {
        let change = self.pending.take();
        self.last_look = now;
        self.last_cost = cost;

        if change.is_some() {
            self.last_change = now;
        }
        if outcome.tables_read {
            self.next_refresh = now + REFRESH_INTERVAL;
        }

        // A new manager reroutes, even though nothing shows yet.
        let starts_rerouting =
            change == Some(Reason::ManagersChanged) || (change.is_some() && outcome.changed);

        self.settling = if starts_rerouting {
            Some(0)
        } else if outcome.changed || outcome.unfinished {
            Some(self.settling.map_or(0, |looks| looks + 1))
        } else {
            None
        };
    }

    /// Notes a look that failed. It is repeated as if the subnet kept changing.
    pub fn note_failure(&mut self, cost: Duration, now: Duration) {
        self.pending = None;
        self.last_look = now;
        self.last_cost = cost;
        self.last_change = now;

        self.note_change(Reason::Retry, now);
    }

    /// The least time from one look to the next.
    fn hold_off(&self) -> Duration {
        match self.recent_changes.checked_sub(PROMPT_LOOKS + 1) {
            Some(doublings) => self.delay(FIRST_HOLD_OFF, doublings, MAX_HOLD_OFF),
            None => Duration::ZERO,
        }
    }

    fn delay(&self, first: Duration, doublings: u32, max: Duration) -> Duration {
        let doubled = first.saturating_mul(2u32.saturating_pow(doublings));
        doubled.min(max).max(self.last_cost * REST_FACTOR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAME: Outcome = Outcome {
        links_changed: false,
        changed: false,
        tables_read: true,
        unfinished: false,
    };
    const CHANGED: Outcome = Outcome {
        changed: true,
        ..SAME
    };
    const UNFINISHED: Outcome = Outcome {
        unfinished: true,
        ..SAME
    };

    /// The seconds at which looks take place, if a sweep ends each second of the first `length`.
    fn looks(
        length: u64,
        cost: u64,
        changes_at: impl Fn(u64) -> bool,
        outcome_at: impl Fn(u64) -> Outcome,
    ) -> Vec<u64> {
        let mut schedule = Schedule::new();
        let mut looks = Vec::new();

        for second in 0..length {
            let now = Duration::from_secs(second);

            if changes_at(second) {
                schedule.note_change(Reason::LinkDropped("leaf[1]".into()), now);
            }
            if schedule.due(now).is_some() {
                schedule.note_look(outcome_at(second), Duration::from_secs(cost), now);
                looks.push(second);
            }
        }

        looks
    }

    #[test]
    fn a_quiet_subnet_is_seen_after_a_minute_and_then_every_ten() {
        assert_eq!(looks(1300, 0, |_| false, |_| SAME), [60, 660, 1260]);
    }

    #[test]
    fn after_a_change_looks_follow_until_two_agree() {
        let rerouting = |second| if second < 20 { CHANGED } else { SAME };

        let looks = looks(600, 0, |second| second == 10, rerouting);

        assert_eq!(looks, [10, 12, 16, 24]);
    }

    #[test]
    fn a_port_that_never_becomes_active_is_looked_at_ever_less_often() {
        let looks = looks(2500, 0, |second| second == 0, |_| UNFINISHED);

        assert_eq!(looks[..4], [0, 2, 6, 14]);
        assert_eq!(looks[9..], [1022, 1622, 2222]);
    }

    #[test]
    fn a_link_that_flaps_for_ever_costs_one_look_a_minute() {
        let looks = looks(250, 0, |_| true, |_| CHANGED);

        assert_eq!(looks, [0, 1, 2, 3, 5, 9, 17, 33, 65, 125, 185, 245]);
    }

    #[test]
    fn a_fabric_that_takes_long_to_discover_is_given_longer_rests() {
        let looks = looks(300, 30, |_| true, |_| CHANGED);

        assert_eq!(looks, [0, 1, 2, 122, 242]);
    }

    #[test]
    fn a_change_long_after_a_storm_is_seen_at_once() {
        let changes_at = |second| second < 300 || second == 3000 || second == 3001;

        let looks = looks(3002, 0, changes_at, |_| SAME);

        assert!(looks.ends_with(&[3000, 3001]), "{looks:?}");
    }
}
