//! Telling which series have ended since the last push.

use super::protocol::{self, Line, STALE_MARKER};
use crate::Scrape;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

/// The series that the receiver takes to be alive.
///
/// Their names would take as much memory as the whole text, so only their hashes are kept. When
/// one ends, its name is found by going through the last scrape again.
#[derive(Default)]
pub struct LiveSeries {
    hasher: RandomState,
    hashes: HashSet<u64>,
    last_scrape: Option<Scrape>,
}

impl LiveSeries {
    /// Gives `send` each sample of the scrape, and a stale marker for each series that it lacks.
    pub fn advance(&mut self, scrape: Scrape, mut send: impl FnMut(Line)) {
        let mut hashes = HashSet::with_capacity(self.hashes.len());

        for chunk in scrape.chunks() {
            for line in protocol::lines(&chunk) {
                hashes.insert(self.hasher.hash_one(line.series));
                send(line);
            }
        }

        if !self.hashes.is_subset(&hashes) {
            self.end_all_but(&hashes, send);
        }

        self.hashes = hashes;
        self.last_scrape = Some(scrape);
    }

    /// Gives `send` a stale marker for every series.
    pub fn end_all(&mut self, send: impl FnMut(Line)) {
        self.end_all_but(&HashSet::new(), send);
        *self = LiveSeries::default();
    }

    fn end_all_but(&self, survivors: &HashSet<u64>, mut send: impl FnMut(Line)) {
        let Some(scrape) = &self.last_scrape else {
            return;
        };

        for chunk in scrape.chunks() {
            for mut line in protocol::lines(&chunk) {
                if !survivors.contains(&self.hasher.hash_one(line.series)) {
                    line.value = STALE_MARKER;
                    send(line);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Exporter;
    use crate::fixtures::port_reading;
    use std::sync::Arc;

    /// Pushes a reading of these counters, and returns the series that it marks as stale.
    fn push(live: &mut LiveSeries, values: &[(&str, u64)]) -> Vec<String> {
        let scrape = Exporter::new(0).scrape(Arc::new(port_reading(values)));
        let mut ended = Vec::new();

        live.advance(scrape, |line| {
            if line.value.to_bits() == STALE_MARKER.to_bits() {
                ended.push(line.series.to_owned());
            }
        });

        ended
    }

    #[test]
    fn a_series_that_goes_is_marked_once() {
        let mut live = LiveSeries::default();

        let first = push(&mut live, &[("PortXmitData", 1), ("PortXmitWait", 1)]);
        let second = push(&mut live, &[("PortXmitData", 2)]);
        let third = push(&mut live, &[("PortXmitData", 3)]);

        assert_eq!(first, [""; 0]);
        assert_eq!(
            second,
            [r#"fabtop_port_wait_ticks_total{node="0x0000000000000001",port="3""#]
        );
        assert_eq!(third, [""; 0]);
    }

    #[test]
    fn at_the_end_every_series_is_marked_once() {
        let mut live = LiveSeries::default();
        push(&mut live, &[("PortXmitData", 1)]);
        let series = live.hashes.len();
        let mut markers = Vec::new();

        live.end_all(|line| markers.push(line.value.to_bits()));
        live.end_all(|line| markers.push(line.value.to_bits()));

        assert!(series > 0);
        assert_eq!(markers, vec![STALE_MARKER.to_bits(); series]);
    }
}
