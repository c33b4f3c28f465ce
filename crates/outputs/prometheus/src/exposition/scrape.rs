//! The text of one reading, made a chunk at a time.

use super::plan::Plan;
use crate::text::Text;
use fabtop_model::Frame;
use std::sync::Arc;

/// A chunk ends with the first owner or line that takes it past this size.
const CHUNK_BYTES: usize = 64 << 10;

/// Room for what runs past [`CHUNK_BYTES`], so that a chunk is seldom moved to grow.
const SPARE_BYTES: usize = 8 << 10;

/// The metrics of one moment. A clone shares all that is large.
#[derive(Clone)]
pub struct Scrape {
    plan: Arc<Plan>,
    frame: Arc<Frame>,
    appendix: Arc<str>,
}

impl Scrape {
    pub(super) fn new(plan: Arc<Plan>, frame: Arc<Frame>) -> Scrape {
        Scrape {
            plan,
            frame,
            appendix: Arc::default(),
        }
    }

    /// Ends the scrape with metrics that are not part of the reading, such as findings.
    pub fn with_appendix(mut self, appendix: Text) -> Scrape {
        self.appendix = appendix.into_string().into();
        self
    }

    /// The plan that it keeps alive.
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// The reading that it keeps alive.
    pub fn frame(&self) -> &Arc<Frame> {
        &self.frame
    }

    /// Its text, in chunks of whole lines.
    pub fn chunks(&self) -> Chunks {
        Chunks {
            scrape: self.clone(),
            inventory_offset: 0,
            next_block: 0,
            next_owner: 0,
            is_finished: false,
        }
    }
}

/// One reader's progress through a scrape.
pub struct Chunks {
    scrape: Scrape,
    /// How many bytes of the inventory have been given.
    inventory_offset: usize,
    next_block: usize,
    /// An index into the owners of the next block.
    next_owner: usize,
    is_finished: bool,
}

impl Chunks {
    fn write_inventory(&mut self, chunk: &mut String) {
        let rest = &self.scrape.plan.inventory[self.inventory_offset..];

        let excess = rest.as_bytes().get(CHUNK_BYTES..).unwrap_or_default();
        let length = match excess.iter().position(|&byte| byte == b'\n') {
            Some(line_end) => CHUNK_BYTES + line_end + 1,
            None => rest.len(),
        };

        chunk.push_str(&rest[..length]);
        self.inventory_offset += length;
    }

    fn write_blocks(&mut self, chunk: &mut String) {
        let Scrape { plan, frame, .. } = &self.scrape;

        while chunk.len() < CHUNK_BYTES
            && let Some(block) = plan.blocks.get(self.next_block)
        {
            if self.next_owner == 0 {
                chunk.push_str(&block.heading);
            }

            let owner = block.owners[self.next_owner];
            block.write(frame, owner, &plan.labels[owner], chunk);

            self.next_owner += 1;
            if self.next_owner == block.owners.len() {
                self.next_block += 1;
                self.next_owner = 0;
            }
        }
    }
}

impl Iterator for Chunks {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        if self.is_finished {
            return None;
        }

        let mut chunk = String::with_capacity(CHUNK_BYTES + SPARE_BYTES);
        self.write_inventory(&mut chunk);
        self.write_blocks(&mut chunk);

        // A chunk has room left only when there was no more to write.
        if chunk.len() < CHUNK_BYTES {
            chunk.push_str(&self.scrape.plan.footer);
            chunk.push_str(&self.scrape.appendix);
            self.is_finished = true;
        }

        Some(chunk)
    }
}
