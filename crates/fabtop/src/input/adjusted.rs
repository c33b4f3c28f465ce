//! A source as the user's flags adjust it: nodes renamed, the kind of routing stated, and time bounded.

use fabtop_formats::Files;
use fabtop_model::{Collector, Frame, Guid, Layout, Nanos, Problem, Topology, Window};
use std::sync::Arc;

struct Adjusted {
    inner: Box<dyn Collector>,
    names: Vec<(Guid, String)>,
    adaptive: Option<bool>,
    span: std::ops::RangeInclusive<Nanos>,
    raw: Frame,
    /// The last layout, as it came and as it goes on.
    layouts: (Arc<Layout>, Arc<Layout>),
}

pub fn source(
    inner: Box<dyn Collector>,
    names: Vec<(Guid, String)>,
    adaptive: Option<bool>,
    since: Option<Nanos>,
    until: Option<Nanos>,
) -> Box<dyn Collector> {
    if names.is_empty() && adaptive.is_none() && since.or(until).is_none() {
        return inner;
    }
    Box::new(Adjusted {
        inner,
        names,
        adaptive,
        span: since.unwrap_or(Nanos::MIN)..=until.unwrap_or(Nanos::MAX),
        raw: Frame::default(),
        layouts: Default::default(),
    })
}

impl Adjusted {
    fn adjust(&self, mut topology: Arc<Topology>) -> Arc<Topology> {
        if !self.names.is_empty() || self.adaptive.is_some() {
            let topology = Arc::make_mut(&mut topology);
            Files::rename(topology, &self.names);
            topology.adaptive = self.adaptive.or(topology.adaptive);
        }
        topology
    }

    fn layout(&mut self, layout: &Arc<Layout>) -> Arc<Layout> {
        if !Arc::ptr_eq(&self.layouts.0, layout) {
            self.layouts = (
                layout.clone(),
                Arc::new(Layout {
                    topology: self.adjust(layout.topology.clone()),
                    owners: layout.owners.clone(),
                }),
            );
        }
        self.layouts.1.clone()
    }
}

impl Collector for Adjusted {
    fn topology(&self) -> Arc<Topology> {
        self.adjust(self.inner.topology())
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        while self.inner.read(&mut self.raw, problems) && self.raw.time <= *self.span.end() {
            if self.span.contains(&self.raw.time) {
                (frame.layout, frame.time) = (self.layout(&self.raw.layout.clone()), self.raw.time);
                frame.times.clone_from(&self.raw.times);
                frame.values.clone_from(&self.raw.values);
                frame.present.clone_from(&self.raw.present);
                return true;
            }
        }
        false
    }

    fn differences(&mut self) -> Option<Window> {
        let window = self
            .inner
            .differences()
            .filter(|window| self.span.contains(&window.end))?;
        Some(Window {
            layout: self.layout(&window.layout),
            ..window
        })
    }

    fn conclude(&mut self) {
        self.inner.conclude();
    }
}
