//! Who is a little behind its likes, but steadily.
//!
//! Healthy traffic differs by as much, so a small lag counts only where all the others agree.

use super::stretch::Stretch;
use super::{IDLE, MOSTLY, median_of_peers};
use fabtop_model::Nanos;
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// Nothing is steady in fewer windows.
const MIN_WINDOWS: u32 = 3;

/// A lag must be this many times what the others differ by for good,
const OVER_SPREAD: f64 = 3.0;

/// and this many times the median deviation that is left of the windows' noise.
const OVER_NOISE: f64 = 7.5;

/// Of so many two may lag, and of more only one in so many, or else the traffic is simply uneven.
const RARITY: usize = 8;

/// Two whose paces differ by less than this share are taken to work together, on something else.
const SAME_PACE: f64 = 0.04;

/// Two likes cannot show their noise, so it is taken to be this share of their pace.
const NOISE_OF_PAIR: f64 = 0.04;

/// What one of the likes did in one window.
pub struct Pace<K> {
    pub key: K,
    pub used: f64,
    /// Something explains why it may be behind.
    pub is_excused: bool,
}

/// One that is steadily behind.
pub struct Behind<'a, K> {
    pub key: &'a K,
    pub stretch: Stretch,
}

/// Weighted sums over the windows.
#[derive(Default)]
struct Record {
    count: u32,
    windows: f64,
    windows_behind: f64,
    used: f64,
    usual: f64,
    /// The likes' median deviation from the usual.
    noise: f64,
    stretch: Stretch,
    last_busy: Nanos,
}

impl Record {
    /// By what share it is behind.
    fn lag(&self) -> f64 {
        1.0 - self.used / self.usual
    }
}

/// Adapters or rails that should send alike.
pub struct Likes<K>(FxHashMap<K, Record>);

impl<K> Default for Likes<K> {
    fn default() -> Self {
        Likes(FxHashMap::default())
    }
}

/// How a window is added.
#[derive(Clone, Copy)]
pub struct Step {
    /// The share of their weight that earlier windows keep.
    pub fade: f64,
    /// The share of the usual pace below which one is behind.
    pub limit: f64,
    pub start: Nanos,
    pub now: Nanos,
}

impl<K: Eq + Hash> Likes<K> {
    /// Adds a window in which the `usual` pace was not idle.
    pub fn add(&mut self, paces: Vec<Pace<K>>, usual: f64, step: Step) {
        let Step {
            fade,
            limit,
            start,
            now,
        } = step;
        let deviations = paces.iter().map(|pace| (pace.used - usual).abs());
        let noise = median_of_peers(deviations.collect()).unwrap_or(NOISE_OF_PAIR * usual);

        // One window may be off by its noise, so it need only be nearer to the limit than not.
        let halfway = usual * (1.0 + limit) / 2.0;

        for pace in paces {
            let is_behind = pace.used < halfway && !pace.is_excused;

            let record = self.0.entry(pace.key).or_default();
            record.count = record.count.saturating_add(1);
            record.windows = record.windows * fade + 1.0;
            record.windows_behind = record.windows_behind * fade + f64::from(is_behind);
            record.used = record.used * fade + pace.used;
            record.usual = record.usual * fade + usual;
            record.noise = record.noise * fade + noise;
            record.last_busy = now;

            if is_behind {
                record.stretch.add_behind(start, pace.used, usual, fade);
            } else {
                record.stretch.add_level(fade);
            }
        }
    }

    /// Drops those that have been idle for over `max_idle`, and returns whether any are left.
    pub fn forget_idle(&mut self, now: Nanos, max_idle: Nanos) -> bool {
        self.0
            .retain(|_, record| now.saturating_sub(record.last_busy) <= max_idle);
        !self.0.is_empty()
    }

    /// Those that steadily send less than `limit` of what the others agree on.
    pub fn behind(&self, limit: f64) -> Vec<Behind<'_, K>> {
        let min_lag = 1.0 - limit;
        let taking_part = || self.0.iter().filter(|(_, one)| one.lag() < 1.0 - IDLE);

        let lagging = taking_part().filter(|(_, record)| record.lag() > min_lag);
        let lagging: Vec<(&K, &Record)> = lagging.collect();
        let max_lagging = match self.0.len() / RARITY {
            0 => 1,
            share => share.max(2),
        };
        if lagging.is_empty() || lagging.len() > max_lagging {
            return Vec::new();
        }

        let lags: Vec<f64> = taking_part().map(|(_, record)| record.lag()).collect();
        let spread = spread(&lags, min_lag);
        let mut behind = Vec::new();

        for (key, record) in lagging {
            let lag = record.lag();
            let noise = record.noise / record.usual / record.windows.sqrt();
            let is_steady =
                record.count >= MIN_WINDOWS && record.windows_behind >= MOSTLY * record.windows;
            let at_its_pace = lags.iter().filter(|&other| (other - lag).abs() < SAME_PACE);

            if is_steady
                && lag >= OVER_SPREAD * spread
                && lag >= OVER_NOISE * noise
                && at_its_pace.count() == 1
            {
                behind.push(Behind {
                    key,
                    stretch: record.stretch,
                });
            }
        }

        behind
    }
}

/// How far nine in ten of those that do not lag are from the usual.
fn spread(lags: &[f64], min_lag: f64) -> f64 {
    let others = lags.iter().filter(|&&lag| lag <= min_lag);
    let mut deviations: Vec<f64> = others.map(|lag| lag.abs()).collect();
    deviations.sort_by(f64::total_cmp);

    let index = deviations.len() * 9 / 10;
    deviations.get(index).copied().unwrap_or(f64::INFINITY)
}
