//! Telling a slow adapter from the low end of uneven traffic.

use fabtop_model::amounts::median;
use fabtop_model::text::listed;
use std::fmt::{self, Display};

/// A shortfall stands out if it is this many times what the peers usually differ by,
const OVER_SPREAD: f64 = 4.0;

/// or if no adapter's pace lies in a range of this share of the usual one.
const MIN_GAP: f64 = 1.0 / 3.0;

const MAX_NAMED: usize = 4;

/// The highest pace that stands apart below a rail's others.
///
/// The paces are shares of the usual one, and those under `limit` lag.
pub fn highest_outlier(mut paces: Vec<f64>, limit: f64) -> f64 {
    let keeping_up = paces.iter().filter(|&&pace| pace >= limit);
    let spread = median(keeping_up.map(|pace| (pace - 1.0).abs())).unwrap_or(0.0);
    let mut highest = 1.0 - OVER_SPREAD * spread;

    // Hosts of two kinds have a wide spread, but a slow one is still far below both.
    paces.sort_by(f64::total_cmp);
    for pair in paces.windows(2) {
        let lower = pair[0];
        if lower < limit && pair[1] - lower >= MIN_GAP {
            highest = highest.max(lower);
        }
    }

    highest
}

/// The labels of adapters that lag and do not stand apart, so that nothing is known of them.
pub struct AmidUnevenTraffic(pub Vec<String>);

impl Display for AmidUnevenTraffic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "The hosts' traffic is too uneven to tell whether those that sent least are slow: {}.",
            listed(&self.0, MAX_NAMED)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outliers(paces: &[f64]) -> usize {
        let highest = highest_outlier(paces.to_vec(), 0.5);
        let lagging = paces.iter().filter(|&&pace| pace < 0.5);

        lagging.filter(|&&pace| pace <= highest).count()
    }

    #[test]
    fn a_pace_stands_apart_from_peers_that_agree_or_across_a_gap() {
        assert_eq!(outliers(&[0.45, 0.7, 0.99, 1.0, 1.0, 1.0, 1.02]), 1);
        assert_eq!(outliers(&[0.0, 1.0, 1.0, 2.0, 2.0]), 1);
        assert_eq!(outliers(&[0.17, 1.0, 1.5]), 1);
    }

    #[test]
    fn the_low_end_of_a_slope_does_not() {
        assert_eq!(outliers(&[0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.4, 1.6]), 0);
    }
}
