//! Several sources as one.

use crate::Combiner;
use fabtop_model::{Collector, Frame, Layout, Nanos, Problem, Topology, Window};
use std::sync::Arc;

struct Part {
    source: Box<dyn Collector>,
    current: Frame,
    /// Of a stored source: the frame that comes next.
    ahead: Option<Frame>,
}

pub struct MergedCollector {
    parts: Vec<Part>,
    combiner: Combiner,
    /// How far stored sources' clocks may differ. `None` for live sources, which are simply read in turn.
    skew: Option<Nanos>,
    started: bool,
}

impl MergedCollector {
    pub fn new(
        sources: Vec<Box<dyn Collector>>,
        combiner: Combiner,
        skew: Option<Nanos>,
    ) -> MergedCollector {
        let part = |source: Box<dyn Collector>| Part {
            current: Frame::empty(Layout::new(source.topology(), []), 0),
            source,
            ahead: None,
        };
        MergedCollector {
            parts: sources.into_iter().map(part).collect(),
            combiner,
            skew,
            started: false,
        }
    }

    /// Moves on every source whose next frame is about as early as the earliest.
    fn advance(&mut self, skew: Nanos, problems: &mut Vec<Problem>) -> bool {
        for part in self.parts.iter_mut().filter(|_| !self.started) {
            let mut first = Frame::default();
            if part.source.read(&mut first, problems) {
                (part.current, part.ahead) = (Frame::empty(first.layout.clone(), 0), Some(first));
            }
        }
        self.started = true;
        let Some((earliest, before)) = self
            .parts
            .iter()
            .filter_map(|part| Some((part.ahead.as_ref()?.time, part.current.time)))
            .min()
        else {
            return false;
        };
        let limit = earliest.saturating_add(if before == 0 {
            skew
        } else {
            skew.max(earliest.saturating_sub(before) / 2)
        });
        for part in &mut self.parts {
            while let Some(mut next) = part.ahead.take_if(|next| next.time <= limit) {
                let first = part.current.time == 0;
                std::mem::swap(&mut part.current, &mut next);
                part.ahead = part.source.read(&mut next, problems).then_some(next);
                if first {
                    break;
                }
            }
        }
        true
    }
}

impl Collector for MergedCollector {
    fn topology(&self) -> Arc<Topology> {
        let parts: Vec<Arc<Topology>> = self
            .parts
            .iter()
            .map(|part| part.source.topology())
            .collect();
        Arc::new(self.combiner.topology(parts.iter().map(|part| &**part)).0)
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        let more = match self.skew {
            Some(skew) => self.advance(skew, problems),
            None => {
                self.parts
                    .iter_mut()
                    .map(|part| part.source.read(&mut part.current, problems))
                    .filter(|&read| read)
                    .count()
                    > 0
            }
        };
        if more {
            self.combiner.combine(
                &self
                    .parts
                    .iter()
                    .map(|part| &part.current)
                    .collect::<Vec<_>>(),
                frame,
            );
        }
        more
    }

    fn differences(&mut self) -> Option<Window> {
        self.parts
            .iter_mut()
            .find_map(|part| part.source.differences())
    }

    fn conclude(&mut self) {
        self.parts
            .iter_mut()
            .for_each(|part| part.source.conclude());
    }
}
