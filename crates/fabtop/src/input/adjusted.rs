//! A collector as the user's flags adjust it.

use fabtop_formats::Files;
use fabtop_model::{Collector, Frame, Guid, Layout, Nanos, Problem, Topology, Window};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// What the flags change in whatever a collector gives.
#[derive(Default)]
pub struct Adjustments {
    /// The names to give to nodes.
    pub names: Vec<(Guid, String)>,
    /// Whether the switches route adaptively, whatever the input says.
    pub adaptive: Option<bool>,
    /// Earlier readings are left out.
    pub since: Option<Nanos>,
    /// Later readings are left out.
    pub until: Option<Nanos>,
}

impl Adjustments {
    /// Wraps the collector, unless there is nothing to adjust.
    pub fn apply(self, inner: Box<dyn Collector>) -> Box<dyn Collector> {
        if !self.changes_topology() && self.since.is_none() && self.until.is_none() {
            return inner;
        }

        Box::new(Adjusted {
            inner,
            adjustments: self,
            original_frame: Frame::default(),
            original_layout: Arc::default(),
            adjusted_layout: Arc::default(),
            last_topology: None,
        })
    }

    fn changes_topology(&self) -> bool {
        !self.names.is_empty() || self.adaptive.is_some()
    }

    fn span(&self) -> RangeInclusive<Nanos> {
        self.since.unwrap_or(Nanos::MIN)..=self.until.unwrap_or(Nanos::MAX)
    }

    fn adjust(&self, mut topology: Arc<Topology>) -> Arc<Topology> {
        if self.changes_topology() {
            let copy = Arc::make_mut(&mut topology);
            Files::rename(copy, &self.names);
            copy.adaptive = self.adaptive.or(copy.adaptive);
        }

        let is_bounded = self.since.is_some() || self.until.is_some();
        if is_bounded && topology.manager_files.log.is_some() {
            let span = self.span();
            let files = &mut Arc::make_mut(&mut topology).manager_files;

            if let Some(log) = files.log.as_mut().map(Arc::make_mut) {
                log.entries.retain(|entry| span.contains(&entry.time));
                log.end = log.end.min(*span.end());
            }
        }

        topology
    }
}

struct Adjusted {
    inner: Box<dyn Collector>,
    adjustments: Adjustments,
    /// The inner collector fills this frame, and may rely on finding its own layout there.
    original_frame: Frame,
    /// The last layout as it came.
    original_layout: Arc<Layout>,
    /// The same layout as it goes on.
    adjusted_layout: Arc<Layout>,
    /// The topology at `until`, once the inner collector has been read past that time.
    last_topology: Option<Arc<Topology>>,
}

impl Adjusted {
    /// The adjusted form of a layout. What has not changed in it keeps its identity.
    fn layout(&mut self, original: Arc<Layout>) -> Arc<Layout> {
        if Arc::ptr_eq(&original, &self.original_layout) {
            return self.adjusted_layout.clone();
        }

        let topology = if Arc::ptr_eq(&original.topology, &self.original_layout.topology) {
            self.adjusted_layout.topology.clone()
        } else {
            self.adjustments.adjust(original.topology.clone())
        };

        let owners = original.owners.clone();
        self.adjusted_layout = Arc::new(Layout { topology, owners });
        self.original_layout = original;
        self.adjusted_layout.clone()
    }

    fn copy_reading(&mut self, frame: &mut Frame) {
        frame.layout = self.layout(self.original_frame.layout.clone());

        let original = &self.original_frame;
        frame.time = original.time;
        frame.times.clone_from(&original.times);
        frame.values.clone_from(&original.values);
        frame.present.clone_from(&original.present);
    }
}

impl Collector for Adjusted {
    fn topology(&self) -> Arc<Topology> {
        if let Some(topology) = &self.last_topology {
            return topology.clone();
        }

        let original = self.inner.topology();
        if Arc::ptr_eq(&original, &self.original_layout.topology) {
            return self.adjusted_layout.topology.clone();
        }
        self.adjustments.adjust(original)
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        let span = self.adjustments.span();

        while self.inner.read(&mut self.original_frame, problems) {
            let time = self.original_frame.time;

            if span.contains(&time) {
                self.copy_reading(frame);
                return true;
            }

            if time > *span.end() {
                let topology = &self.adjusted_layout.topology;
                if !topology.nodes().is_empty() {
                    self.last_topology = Some(topology.clone());
                }
                break;
            }
        }

        false
    }

    fn differences(&mut self) -> Option<Window> {
        let mut window = self.inner.differences()?;
        while !self.adjustments.span().contains(&window.end) {
            window = self.inner.differences()?;
        }

        window.layout = self.layout(window.layout.clone());
        Some(window)
    }

    fn conclude(&mut self) {
        self.inner.conclude();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::NodeKind;

    /// Five readings at the times 1 to 5. Each adds a switch whose GUID is that time.
    #[derive(Default)]
    struct Growing(Topology);

    impl Collector for Growing {
        fn topology(&self) -> Arc<Topology> {
            Arc::new(self.0.clone())
        }

        fn read(&mut self, frame: &mut Frame, _: &mut Vec<Problem>) -> bool {
            let time = self.0.nodes().len() + 1;
            self.0.node(Guid(time as u64), NodeKind::Switch);

            *frame = Frame::empty(Layout::new(self.topology(), []), time as Nanos);
            time <= 5
        }
    }

    #[test]
    fn readings_and_the_topology_end_with_the_span() {
        let adjustments = Adjustments {
            since: Some(2),
            until: Some(3),
            ..Adjustments::default()
        };
        let mut collector = adjustments.apply(Box::<Growing>::default());

        let mut frame = Frame::default();
        let mut times = Vec::new();
        while collector.read(&mut frame, &mut Vec::new()) {
            times.push(frame.time);
        }

        assert_eq!(times, [2, 3]);
        assert_eq!(collector.topology().nodes().len(), 3);
    }

    #[test]
    fn names_and_the_kind_of_routing_reach_each_frame() {
        let adjustments = Adjustments {
            names: vec![(Guid(1), "leaf01".into())],
            adaptive: Some(true),
            ..Adjustments::default()
        };
        let mut collector = adjustments.apply(Box::<Growing>::default());

        let mut frame = Frame::default();
        collector.read(&mut frame, &mut Vec::new());

        assert_eq!(frame.layout.topology.nodes()[0].name(), "leaf01");
        assert_eq!(frame.layout.topology.adaptive, Some(true));
    }
}
