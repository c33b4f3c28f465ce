//! `fabtop bluefield` lists, programs and measures the counter blocks of a BlueField.

mod measure;
mod views;

use crate::input::local::folder;
use crate::output::{self, Document, Problems, SCHEMA_VERSION};
use crate::pacing;
use anyhow::{Context, Result, bail};
use fabtop_devices::Selection;
use fabtop_devices::bluefield::presets::{PRESETS, Preset};
use fabtop_devices::bluefield::{Block, ControlError, Kind, blocks};
use fabtop_model::text::listed;
use measure::Measurement;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;
use views::View;

/// How many blocks are named when one that was asked for does not exist.
const MAX_BLOCKS_LISTED: usize = 40;

// clap would show a doc comment here in place of the command's own summary.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Take over a block that is running
    #[arg(long, global = true)]
    force: bool,
    /// A folder that stands for / before /sys
    #[arg(long, value_name = "DIR", global = true, value_parser = folder)]
    root: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the blocks and what they count (the default)
    List,
    /// List a block's events
    Events { block: String },
    /// Count these events, by name or as in 0x4c, from now on
    Program {
        block: String,
        #[arg(required = true, value_delimiter = ',')]
        events: Vec<String>,
    },
    /// Zero a block and start it
    Start { block: String },
    /// Stop a block
    Stop { block: String },
    /// Zero a block's counters
    Clear { block: String },
    /// Make the counters in a decimal bit mask count cycles
    CountClock { block: String, mask: u64 },
    /// Count for a while, then restore the earlier programming
    Measure {
        /// memory-bandwidth, cache-hit-rate, pcie-traffic, or a block
        what: String,
        /// For a block, its events
        #[arg(value_delimiter = ',')]
        events: Vec<String>,
        /// How long to count
        #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
        duration: Duration,
    },
}

/// Carries out the action, and prints its result.
pub fn run(args: Args) -> Result<()> {
    let card = Card::find(args.root, args.force)?;
    let mut problems = Problems::default();

    let view = card.perform(args.action.unwrap_or(Action::List), &mut problems)?;

    let mut out = output::stdout();
    if args.json {
        let document = Document {
            schema_version: SCHEMA_VERSION,
            simulated: false,
            input: "this BlueField",
            body: view.json,
            problems: &problems.list,
        };
        return output::json(&document, &mut out);
    }

    for table in &view.tables {
        table.write(&mut out)?;
    }
    Ok(out.flush()?)
}

/// The BlueField on which this runs.
struct Card {
    selection: Selection,
    blocks: Vec<Block>,
    /// Blocks that are running may be taken over.
    force: bool,
}

impl Card {
    fn find(root: Option<PathBuf>, force: bool) -> Result<Card> {
        let selection = Selection {
            root,
            ..Selection::default()
        };

        let blocks = blocks(&selection);
        if blocks.is_empty() {
            bail!(
                "no BlueField counters: nothing in /sys/class/hwmon is named bfperf; \
                 run on the card's Arm cores, with mlxbf-pmc loaded"
            );
        }

        Ok(Card {
            selection,
            blocks,
            force,
        })
    }

    fn perform(&self, action: Action, problems: &mut Problems) -> Result<View> {
        match action {
            Action::List => Ok(views::blocks(&self.blocks)),
            Action::Events { block } => Ok(views::events(self.block(&block)?)),
            Action::Program { block, events } => self.change(&block, |block| {
                let plan = block.plan(&events, self.force)?;
                block.apply(&plan)
            }),
            Action::Start { block } => self.change(&block, |block| block.start(self.force)),
            Action::Stop { block } => self.change(&block, Block::stop),
            Action::Clear { block } => self.change(&block, Block::clear),
            Action::CountClock { block, mask } => {
                self.change(&block, |block| block.set_count_clock(mask, self.force))
            }
            Action::Measure {
                what,
                events,
                duration,
            } => {
                if PRESETS.contains(&what.as_str()) {
                    self.measure_preset(&what, duration, problems)
                } else {
                    self.measure_block(&what, &events, duration, problems)
                }
            }
        }
    }

    fn block(&self, name: &str) -> Result<&Block> {
        let found = self.blocks.iter().find(|block| block.name == name);

        found.with_context(|| {
            let names = self.blocks.iter().map(|block| &block.name);
            let blocks = listed(names, MAX_BLOCKS_LISTED);
            let presets = PRESETS.join(", ");
            format!("there is no block {name}; the blocks are {blocks}, and the presets {presets}")
        })
    }

    /// Changes a block, and shows it as it then is.
    fn change(
        &self,
        name: &str,
        change: impl FnOnce(&Block) -> Result<(), ControlError>,
    ) -> Result<View> {
        let block = self.block(name)?;
        change(block)?;

        Ok(views::blocks(std::slice::from_ref(block)))
    }

    fn measure_preset(
        &self,
        name: &str,
        duration: Duration,
        problems: &mut Problems,
    ) -> Result<View> {
        let preset = Preset::find(name, &self.blocks)?;
        let measurement = Measurement {
            blocks: &preset.blocks,
            events: &preset.events(),
            duration,
            force: self.force,
        };

        let window = measurement.run(&self.selection, problems)?;
        Ok(views::measured(&window, Some(&preset)))
    }

    fn measure_block(
        &self,
        name: &str,
        events: &[String],
        duration: Duration,
        problems: &mut Problems,
    ) -> Result<View> {
        let block = self.block(name)?;
        if events.is_empty() && block.kind != Kind::Register {
            bail!("name the events to count; `fabtop bluefield events {name}` lists them");
        }

        let measurement = Measurement {
            blocks: std::slice::from_ref(block),
            events,
            duration,
            force: self.force,
        };

        let window = measurement.run(&self.selection, problems)?;
        Ok(views::measured(&window, None))
    }
}
