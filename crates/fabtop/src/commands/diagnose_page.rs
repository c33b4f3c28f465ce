//! What `diagnose --html` gathers beside the report.

use crate::input::Input;
use fabtop_checks::REGISTRY;
use fabtop_engine::{Engine, Options, Outlook, RecentHistory};
use fabtop_model::{Frame, Report, Window};
use std::sync::Arc;

/// The past of an input, for its page.
pub struct PageNotes {
    history: RecentHistory,
    last_reading: Frame,
    tick: Option<f64>,
    /// Asking for events has each topology judged, which must change neither the report nor the
    /// pace of a live watch. So they come from an engine of their own, and only for stored input.
    narrator: Option<Engine>,
}

impl PageNotes {
    /// Notes for an input that is judged with these options.
    pub fn new(input: &Input, options: &Options) -> PageNotes {
        let narrator = || Engine::new(REGISTRY, options.clone(), Outlook::WholeSpan);

        PageNotes {
            history: RecentHistory {
                whole_past: true,
                ..input.board()
            },
            last_reading: Frame::default(),
            tick: options.tick,
            narrator: (!input.live).then(narrator),
        }
    }

    /// Notes a reading, and the changes that it shows.
    pub fn push_reading(&mut self, frame: &Frame) {
        self.last_reading.clone_from(frame);

        if let Some(narrator) = &mut self.narrator {
            narrator.push(frame);
            self.history.push_events(&narrator.take_events());
        }
    }

    /// Notes what the ports did in a window.
    pub fn push_window(&mut self, window: &Window) {
        self.history.push(window, self.tick);
    }

    /// The page as one file.
    pub fn into_page(
        mut self,
        input: &Input,
        report: Arc<Report>,
        job_verdict: Vec<String>,
    ) -> String {
        if let Some(narrator) = &mut self.narrator {
            self.history.push_events(&narrator.take_last_events());
        }
        self.history.set_topology(&input.topology());
        self.history.report = report;

        let last_reading = Arc::new(self.last_reading);
        fabtop_server::page::standalone(
            &self.history,
            last_reading,
            &input.problems.list,
            job_verdict,
        )
    }
}
