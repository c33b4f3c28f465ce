//! Telling from names which adapters are one host's, and which hosts are of one series.

use super::family;
use crate::short_name;
use rustc_hash::FxHashMap;

/// The words with which sites name a host once for each of its rails, as in `gpu01-ib0`.
const RAIL_WORDS: [&str; 3] = ["ib", "hca", "rail"];

/// The parts of the name that an adapter gives for its host.
pub(super) struct HostName<'a> {
    /// What all the host's adapters share.
    pub stem: &'a str,
    /// The rail that the name ends in. It is empty if there is none.
    pub rail: &'a str,
}

impl HostName<'_> {
    pub fn of(host: &str) -> HostName<'_> {
        // One host may give its domain for some adapters and not for others.
        let name = short_name(host);

        match name.rsplit_once(['-', '_']) {
            Some((stem, rail)) if is_rail(rail) => HostName { stem, rail },
            _ => HostName {
                stem: name,
                rail: "",
            },
        }
    }
}

fn is_rail(suffix: &str) -> bool {
    let word = suffix.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let has_one_digit = word.len() + 1 == suffix.len();

    has_one_digit
        && RAIL_WORDS
            .iter()
            .any(|rail| word.eq_ignore_ascii_case(rail))
}

/// The family of each name. Where most hosts have a word of their own, they are all one family.
pub(super) fn families(names: &[String]) -> Vec<String> {
    let families: Vec<String> = names
        .iter()
        .map(|name| family(HostName::of(name).stem))
        .collect();

    let mut sizes: FxHashMap<&str, usize> = FxHashMap::default();
    for family in &families {
        *sizes.entry(family).or_default() += 1;
    }

    let alone = sizes.values().filter(|&&size| size == 1).count();
    if 2 * alone > names.len() {
        return vec![String::new(); names.len()];
    }

    families
}
