//! One counter of a bond, made from those of its members.
//!
//! It adds up rises and not values, so that a member which joins or leaves with years of errors
//! moves nothing.

use fabtop_model::{Counter, Unit};

#[derive(Clone, Copy)]
enum Rule {
    /// Events and traffic add up.
    Sum,
    /// Members are paused at the same time, so the bond's time rises as its worst member's does.
    WorstRise,
    /// A gauge shows its highest member.
    Highest,
}

/// The bond's value of one counter.
pub struct Tally {
    rule: Rule,
    total: Option<u64>,
    /// Each member's value at the last reading, by the member's place in the bond.
    last: Vec<Option<u64>>,
}

impl Tally {
    pub fn new(counter: &Counter, members: usize) -> Tally {
        let rule = if counter.is_gauge() {
            Rule::Highest
        } else if counter.unit == Unit::Seconds {
            Rule::WorstRise
        } else {
            Rule::Sum
        };

        Tally {
            rule,
            total: None,
            last: vec![None; members],
        }
    }

    /// Goes on from an earlier scan's tally. `places` are those that the members had then.
    pub fn resume(&mut self, earlier: &Tally, places: &[Option<usize>]) {
        self.total = earlier.total;

        for (last, place) in self.last.iter_mut().zip(places) {
            *last = place.and_then(|place| earlier.last[place]);
        }
    }

    /// Takes each member's value, if it has this counter, and gives the bond's.
    pub fn add(&mut self, values: impl Iterator<Item = Option<u64>>) -> u64 {
        let total_before = match self.rule {
            Rule::Highest => None,
            Rule::Sum | Rule::WorstRise => self.total,
        };
        let mut rise = 0u64;

        for (last, value) in self.last.iter_mut().zip(values) {
            let Some(value) = value else {
                continue;
            };

            let own_rise = match total_before {
                Some(_) => value.saturating_sub(last.unwrap_or(value)),
                None => value,
            };
            rise = match self.rule {
                Rule::Sum => rise.saturating_add(own_rise),
                Rule::WorstRise | Rule::Highest => rise.max(own_rise),
            };
            *last = Some(value);
        }

        let total = total_before.unwrap_or(0).saturating_add(rise);
        self.total = Some(total);
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::catalogue;

    fn totals(name: &str, readings: &[[u64; 2]]) -> Vec<u64> {
        let mut tally = Tally::new(&catalogue::of_interface(name), 2);
        let add = |values: &[u64; 2]| tally.add(values.map(Some).into_iter());

        readings.iter().map(add).collect()
    }

    #[test]
    fn counts_add_up() {
        assert_eq!(totals("rx_prio3_pause", &[[5, 1], [7, 4]]), [6, 11]);
    }

    #[test]
    fn time_paused_rises_with_the_worst_member_whichever_has_more_behind_it() {
        for name in ["rx_prio3_pause_duration", "tx_prio3_pause_duration"] {
            assert_eq!(totals(name, &[[900, 0], [910, 70]]), [900, 970]);
        }
    }

    #[test]
    fn a_gauge_shows_the_highest_member() {
        let readings = [[40, 10], [5, 20]];

        assert_eq!(totals("outbound_pci_stalled_rd", &readings), [40, 20]);
    }

    #[test]
    fn a_member_that_is_reset_takes_nothing_away() {
        assert_eq!(totals("rx_prio3_pause", &[[50, 1], [0, 4]]), [51, 54]);
    }

    #[test]
    fn a_member_that_joins_brings_no_past_errors() {
        let counter = catalogue::of_interface("rx_crc_errors_phy");
        let mut alone = Tally::new(&counter, 1);
        alone.add([Some(3)].into_iter());

        let mut joined = Tally::new(&counter, 2);
        joined.resume(&alone, &[None, Some(0)]);

        assert_eq!(joined.add([Some(1_000_000), Some(4)].into_iter()), 4);
    }
}
