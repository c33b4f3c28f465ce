//! Borrowing blocks to count some events for a while.

use crate::output::Problems;
use crate::pacing;
use anyhow::{Context, Result};
use fabtop_devices::bluefield::{Block, ControlError, Kind, Programming};
use fabtop_devices::{Local, Selection};
use fabtop_model::{Collector, Frame, Problem, Window, Windower};
use std::time::{Duration, Instant};

/// What to count, and for how long.
pub struct Measurement<'a> {
    /// The blocks that count.
    pub blocks: &'a [Block],
    /// What each of them counts, unless it has fixed registers.
    pub events: &'a [String],
    /// The time between the two readings.
    pub duration: Duration,
    /// Blocks that are running may be taken over.
    pub force: bool,
}

/// A block's programming for the measurement, and the one to put back afterwards.
struct Takeover<'a> {
    block: &'a Block,
    planned: Programming,
    earlier: Programming,
}

impl Measurement<'_> {
    /// Programs the blocks, counts, and puts back what was there, whatever happens between.
    pub fn run(&self, selection: &Selection, problems: &mut Problems) -> Result<Window> {
        let takeovers = self.plan()?;

        // From the first write on, Ctrl-C must only cut the wait short.
        pacing::catch_signals()?;

        for takeover in &takeovers {
            if let Err(error) = takeover.block.apply(&takeover.planned) {
                problems.extend(takeovers.iter().filter_map(Takeover::restore));
                return Err(error.into());
            }
        }

        // Nothing is printed before the blocks are restored, since printing can block.
        let mut found = Vec::new();
        let window = self.count(selection, &mut found);
        found.extend(takeovers.iter().filter_map(Takeover::restore_if_still_ours));
        problems.extend(found);

        window.context("the blocks could not be read")
    }

    /// Checks every block before any is written to.
    fn plan(&self) -> Result<Vec<Takeover<'_>>, ControlError> {
        let mut takeovers = Vec::new();

        for block in self.blocks {
            if block.kind != Kind::Register {
                takeovers.push(Takeover {
                    block,
                    planned: block.plan(self.events, self.force)?,
                    earlier: block.programming(),
                });
            }
        }

        Ok(takeovers)
    }

    fn count(&self, selection: &Selection, problems: &mut Vec<Problem>) -> Option<Window> {
        let mut local = Local::open(Selection {
            devices: self.blocks.iter().map(|block| block.name.clone()).collect(),
            ..selection.clone()
        });
        let mut windower = Windower::default();
        let mut frame = Frame::default();

        let start = Instant::now();
        for deadline in [start, start + self.duration] {
            pacing::sleep_until(deadline);
            local.read(&mut frame, problems);
            windower.push(&frame);
        }

        windower.window().cloned()
    }
}

impl Takeover<'_> {
    /// Puts the earlier programming back, and returns the problem if that fails.
    fn restore(&self) -> Option<Problem> {
        let error = self.block.apply(&self.earlier).err()?;
        Some(Problem::new(&self.block.name, error))
    }

    fn restore_if_still_ours(&self) -> Option<Problem> {
        if self.block.programming() != self.planned {
            let message = "was reprogrammed by another process, and is left as that set it";
            return Some(Problem::new(&self.block.name, message));
        }

        self.restore()
    }
}
