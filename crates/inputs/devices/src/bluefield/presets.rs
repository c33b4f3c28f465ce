//! Sets of events, and the figures that follow from them. The formulas rest on the events' names alone.

use super::Block;
use serde::Serialize;

pub const PRESETS: [&str; 3] = ["memory-bandwidth", "cache-hit-rate", "pcie-traffic"];

/// A preset, the family of blocks that serves it, and two figures with their events. The first family that a card has is used.
type Recipe = (usize, &'static str, [(&'static str, &'static str); 2]);
const RECIPES: [Recipe; 6] = [
    (
        0,
        "llt",
        [
            ("memory read", "HNF0_MEM_READS HNF1_MEM_READS"),
            ("memory written", "HNF0_MEM_WRITES HNF1_MEM_WRITES"),
        ],
    ),
    (
        0,
        "l3cachehalf",
        [
            (
                "memory read",
                "TOTAL_EMEM_RD_REQ_BANK0 TOTAL_EMEM_RD_REQ_BANK1",
            ),
            (
                "memory written",
                "TOTAL_EMEM_WR_REQ_BANK0 TOTAL_EMEM_WR_REQ_BANK1",
            ),
        ],
    ),
    (
        0,
        "tile",
        [
            ("memory read", "MEMORY_READS"),
            ("memory written", "MEMORY_WRITES"),
        ],
    ),
    (
        1,
        "llt",
        [
            ("hits", "GDC_BANK0_HIT GDC_BANK1_HIT"),
            ("misses", "GDC_BANK0_MISS GDC_BANK1_MISS"),
        ],
    ),
    (
        1,
        "l3cachehalf",
        [
            ("hits", "HITS_BANK0 HITS_BANK1"),
            ("misses", "MISSES_BANK0 MISSES_BANK1"),
        ],
    ),
    (
        2,
        "pcie",
        [
            ("PCIe in", "IN_P_BYTE_CNT IN_NP_BYTE_CNT IN_C_BYTE_CNT"),
            ("PCIe out", "OUT_P_BYTE_CNT OUT_NP_BYTE_CNT OUT_C_BYTE_CNT"),
        ],
    ),
];

#[derive(Serialize)]
pub struct Estimate {
    pub name: &'static str,
    pub value: Option<f64>,
    /// `bytes/s` or `fraction`.
    pub unit: &'static str,
    pub formula: String,
}

pub struct Preset {
    recipe: Recipe,
    pub blocks: Vec<Block>,
}

impl Preset {
    pub fn find(name: &str, blocks: &[Block]) -> Result<Preset, String> {
        let of_family = |family: &str| {
            blocks
                .iter()
                .filter(|block| block.name.trim_end_matches(|c: char| c.is_ascii_digit()) == family)
                .cloned()
                .collect::<Vec<_>>()
        };
        let mut presets = RECIPES
            .into_iter()
            .filter(|recipe| PRESETS[recipe.0] == name)
            .map(|recipe| Preset {
                recipe,
                blocks: of_family(recipe.1),
            });
        presets
            .find(|preset| !preset.blocks.is_empty())
            .ok_or_else(|| {
                format!("this card has no block for {name}; `fabtop bluefield` lists its blocks")
            })
    }

    pub fn events(&self) -> Vec<String> {
        self.recipe
            .2
            .iter()
            .flat_map(|(_, events)| events.split(' '))
            .map(Into::into)
            .collect()
    }

    /// `rate` gives an event's rate over all blocks, or `None` if any of them could not be read.
    pub fn estimates(&self, rate: impl Fn(&str) -> Option<f64>) -> Vec<Estimate> {
        let (preset, _, figures) = self.recipe;
        let [first, second] = figures.map(|(_, events)| {
            (
                events.split(' ').map(&rate).sum::<Option<f64>>(),
                events.replace(' ', " + "),
            )
        });
        if preset == 1 {
            let value = first
                .0
                .zip(second.0)
                .map(|(hits, misses)| hits / (hits + misses))
                .filter(|share| share.is_finite());
            return vec![Estimate {
                name: "cache hit rate",
                value,
                unit: "fraction",
                formula: format!("({0}) / ({0} + {1})", first.1, second.1),
            }];
        }
        let (bytes, factor) = if preset == 0 {
            (64.0, "64 x ")
        } else {
            (1.0, "")
        };
        let estimate =
            |((name, _), (sum, terms)): ((&'static str, _), (Option<f64>, String))| Estimate {
                name,
                value: sum.map(|sum| sum * bytes),
                unit: "bytes/s",
                formula: format!("{factor}({terms}) / seconds"),
            };
        figures
            .into_iter()
            .zip([first, second])
            .map(estimate)
            .collect()
    }
}
