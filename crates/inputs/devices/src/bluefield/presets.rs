//! Sets of events, and the figures that follow from them.
//!
//! The formulas rest on the events' names alone.

use super::block::Block;
use crate::files;
use serde::Serialize;

const MEMORY_BANDWIDTH: &str = "memory-bandwidth";
const CACHE_HIT_RATE: &str = "cache-hit-rate";
const PCIE_TRAFFIC: &str = "pcie-traffic";

/// The name of every preset.
pub const PRESETS: [&str; 3] = [MEMORY_BANDWIDTH, CACHE_HIT_RATE, PCIE_TRAFFIC];

/// Each request to memory is taken to move one cache line.
const BYTES_PER_REQUEST: u32 = 64;

/// Events whose counts are added up.
type Events = &'static [&'static str];

#[derive(Clone, Copy)]
enum Formula {
    /// The events count requests to memory.
    Memory { reads: Events, writes: Events },
    /// The events count lookups in a cache.
    Cache { hits: Events, misses: Events },
    /// The events count bytes.
    Pcie { inbound: Events, outbound: Events },
}

/// How one family of blocks serves a preset.
struct Recipe {
    preset: &'static str,
    /// The blocks' name without its number.
    family: &'static str,
    formula: Formula,
}

/// A preset takes its first recipe for which the card has blocks.
const RECIPES: [Recipe; 6] = [
    Recipe {
        preset: MEMORY_BANDWIDTH,
        family: "llt",
        formula: Formula::Memory {
            reads: &["HNF0_MEM_READS", "HNF1_MEM_READS"],
            writes: &["HNF0_MEM_WRITES", "HNF1_MEM_WRITES"],
        },
    },
    Recipe {
        preset: MEMORY_BANDWIDTH,
        family: "l3cachehalf",
        formula: Formula::Memory {
            reads: &["TOTAL_EMEM_RD_REQ_BANK0", "TOTAL_EMEM_RD_REQ_BANK1"],
            writes: &["TOTAL_EMEM_WR_REQ_BANK0", "TOTAL_EMEM_WR_REQ_BANK1"],
        },
    },
    Recipe {
        preset: MEMORY_BANDWIDTH,
        family: "tile",
        formula: Formula::Memory {
            reads: &["MEMORY_READS"],
            writes: &["MEMORY_WRITES"],
        },
    },
    Recipe {
        preset: CACHE_HIT_RATE,
        family: "llt",
        formula: Formula::Cache {
            hits: &["GDC_BANK0_HIT", "GDC_BANK1_HIT"],
            misses: &["GDC_BANK0_MISS", "GDC_BANK1_MISS"],
        },
    },
    Recipe {
        preset: CACHE_HIT_RATE,
        family: "l3cachehalf",
        formula: Formula::Cache {
            hits: &["HITS_BANK0", "HITS_BANK1"],
            misses: &["MISSES_BANK0", "MISSES_BANK1"],
        },
    },
    Recipe {
        preset: PCIE_TRAFFIC,
        family: "pcie",
        formula: Formula::Pcie {
            inbound: &["IN_P_BYTE_CNT", "IN_NP_BYTE_CNT", "IN_C_BYTE_CNT"],
            outbound: &["OUT_P_BYTE_CNT", "OUT_NP_BYTE_CNT", "OUT_C_BYTE_CNT"],
        },
    },
];

/// The card has none of the blocks that could serve the preset of this name.
#[derive(Debug, thiserror::Error)]
#[error("this card has no block for {0}; `fabtop bluefield` lists its blocks")]
pub struct NoBlockForPreset(String);

/// What an estimate measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum EstimateUnit {
    /// It is a bandwidth.
    #[serde(rename = "bytes/s")]
    BytesPerSecond,
    /// It is a share between 0 and 1.
    #[serde(rename = "fraction")]
    Fraction,
}

/// A figure that follows from a preset's events.
#[derive(Serialize)]
pub struct Estimate {
    /// What it is, such as `memory read`.
    pub name: &'static str,
    /// The figure, unless one of its events could not be read.
    pub value: Option<f64>,
    /// What the figure measures.
    pub unit: EstimateUnit,
    /// How it was worked out.
    pub formula: String,
}

/// A preset as this card can serve it.
pub struct Preset {
    formula: Formula,
    /// The blocks that count its events.
    pub blocks: Vec<Block>,
}

impl Preset {
    /// Chooses the blocks for one of [`PRESETS`].
    pub fn find(name: &str, blocks: &[Block]) -> Result<Preset, NoBlockForPreset> {
        for recipe in RECIPES.iter().filter(|recipe| recipe.preset == name) {
            let is_of_family = |block: &&Block| files::stem(&block.name) == recipe.family;
            let family: Vec<Block> = blocks.iter().filter(is_of_family).cloned().collect();

            if !family.is_empty() {
                return Ok(Preset {
                    formula: recipe.formula,
                    blocks: family,
                });
            }
        }

        Err(NoBlockForPreset(name.into()))
    }

    /// The events that each of its blocks must count.
    pub fn events(&self) -> Vec<String> {
        let events = match self.formula {
            Formula::Memory { reads, writes } => [reads, writes].concat(),
            Formula::Cache { hits, misses } => [hits, misses].concat(),
            Formula::Pcie { inbound, outbound } => [inbound, outbound].concat(),
        };

        events.into_iter().map(String::from).collect()
    }

    /// Works out the figures. `rate` gives an event's rate over all blocks, if all could be read.
    pub fn estimates(&self, rate: impl Fn(&str) -> Option<f64>) -> Vec<Estimate> {
        let sum = |events: Events| Sum {
            rate: events.iter().map(|event| rate(event)).sum(),
            terms: events.join(" + "),
        };

        match self.formula {
            Formula::Memory { reads, writes } => vec![
                bandwidth("memory read", &sum(reads), BYTES_PER_REQUEST),
                bandwidth("memory written", &sum(writes), BYTES_PER_REQUEST),
            ],
            Formula::Cache { hits, misses } => vec![hit_rate(&sum(hits), &sum(misses))],
            Formula::Pcie { inbound, outbound } => vec![
                bandwidth("PCIe in", &sum(inbound), 1),
                bandwidth("PCIe out", &sum(outbound), 1),
            ],
        }
    }
}

/// The rate of several events together.
struct Sum {
    rate: Option<f64>,
    /// The events as a formula shows them.
    terms: String,
}

fn bandwidth(name: &'static str, events: &Sum, bytes_per_event: u32) -> Estimate {
    let mut formula = format!("({}) / seconds", events.terms);
    if bytes_per_event != 1 {
        formula = format!("{bytes_per_event} x {formula}");
    }

    Estimate {
        name,
        value: events.rate.map(|rate| rate * f64::from(bytes_per_event)),
        unit: EstimateUnit::BytesPerSecond,
        formula,
    }
}

fn hit_rate(hits: &Sum, misses: &Sum) -> Estimate {
    let value = match (hits.rate, misses.rate) {
        (Some(hits), Some(misses)) if hits + misses > 0.0 => Some(hits / (hits + misses)),
        _ => None,
    };

    Estimate {
        name: "cache hit rate",
        value,
        unit: EstimateUnit::Fraction,
        formula: format!("({0}) / ({0} + {1})", hits.terms, misses.terms),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bluefield::block::blocks;
    use crate::testing::Tree;

    fn preset(name: &str, block_names: &[&str]) -> Result<Preset, NoBlockForPreset> {
        let tree = Tree::new();
        for block in block_names {
            tree.block(block);
        }

        Preset::find(name, &blocks(&tree.selection()))
    }

    #[test]
    fn the_first_family_that_the_card_has_is_used() {
        let card = ["tile0", "l3cachehalf0", "l3cachehalf1", "llt_miss0"];

        let preset = preset(MEMORY_BANDWIDTH, &card).unwrap();

        assert_eq!(preset.blocks.len(), 2);
        assert_eq!(preset.events()[0], "TOTAL_EMEM_RD_REQ_BANK0");
    }

    #[test]
    fn a_card_without_the_blocks_is_refused() {
        assert!(preset(PCIE_TRAFFIC, &["tile0"]).is_err());
    }

    #[test]
    fn a_request_to_memory_moves_a_cache_line() {
        let preset = preset(MEMORY_BANDWIDTH, &["tile0"]).unwrap();

        let estimates = preset.estimates(|event| (event == "MEMORY_READS").then_some(10.0));

        assert_eq!(estimates[0].value, Some(640.0));
        assert_eq!(estimates[0].formula, "64 x (MEMORY_READS) / seconds");
        assert_eq!(estimates[1].value, None);
    }

    #[test]
    fn an_idle_cache_has_no_hit_rate() {
        let preset = preset(CACHE_HIT_RATE, &["llt0"]).unwrap();

        assert_eq!(preset.estimates(|_| Some(0.0))[0].value, None);
        assert_eq!(preset.estimates(|_| Some(3.0))[0].value, Some(0.5));
    }
}
