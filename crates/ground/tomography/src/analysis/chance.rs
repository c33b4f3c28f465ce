//! Whether noise and collisions could account for a run of bad results.

use crate::blame::Observation;

/// No result is taken to be rarer than this, however clean the others are.
const MIN_CHANCE: f64 = 0.01;

/// The share of probes of a sound fabric in which luck may get something blamed.
const MAX_FALSE_ALARMS: f64 = 0.01;

/// Results up to this much better count as equally bad.
const MARGIN: f64 = 1.1;

/// The shares of the usual speed among the results that no suspect explains, in rising order.
pub(super) struct Background {
    lone: Vec<f64>,
    crowded: Vec<f64>,
}

impl Background {
    pub fn new(rest: &[Observation]) -> Background {
        let shares = |is_crowded: bool| {
            let like = rest
                .iter()
                .filter(|seen| seen.sample.is_crowded == is_crowded);
            let mut shares: Vec<f64> = like.map(|seen| seen.share).collect();
            shares.sort_unstable_by(f64::total_cmp);
            shares
        };

        Background {
            lone: shares(false),
            crowded: shares(true),
        }
    }

    /// Whether the evidence is too bad to be luck.
    ///
    /// Crowded results count only where each met other flows than the last, as an adapter's do.
    pub fn rules_out_luck(&self, evidence: &[Observation], counts_crowded: bool) -> bool {
        let mut chance = 1.0;
        let mut counted = 0;

        for seen in evidence {
            if !seen.sample.is_crowded {
                chance *= chance_of(&self.lone, seen.share);
            } else if counts_crowded && !self.crowded.is_empty() {
                chance *= chance_of(&self.crowded, seen.share);
            } else {
                continue;
            }
            counted += 1;
        }

        // The more that was measured, the more chances luck has had.
        let occasions = (self.lone.len() + self.crowded.len()).max(1);
        counted > 1 && chance * (occasions as f64) < MAX_FALSE_ALARMS
    }
}

fn chance_of(shares: &[f64], share: f64) -> f64 {
    let as_bad = shares.partition_point(|&other| other <= share * MARGIN);
    (as_bad as f64 / shares.len().max(1) as f64).max(MIN_CHANCE)
}
