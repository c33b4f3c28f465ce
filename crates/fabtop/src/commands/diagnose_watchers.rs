//! Handing each reading of `diagnose` to the engine, and to what is gathered beside it.

use super::diagnose_job::JobNotes;
use super::diagnose_page::PageNotes;
use crate::input::{Baseline, Input};
use fabtop_engine::Engine;
use fabtop_model::{Frame, Window};

/// All that follows the readings.
pub struct Watchers {
    pub engine: Engine,
    pub page: Option<PageNotes>,
    pub job: JobNotes,
    pub baseline: Option<Baseline>,
    /// Why the baseline could not be used.
    pub unfit_baseline: Option<String>,
}

impl Watchers {
    /// Gives the engine its baseline. Only the first reading tells whether that is the earlier.
    pub fn begin(&mut self, first: Option<&Frame>, input: &Input) {
        let Some(baseline) = &mut self.baseline else {
            if let Some(links) = input.recordings.earlier_links() {
                self.engine.set_baseline(links);
            }
            return;
        };

        let first = first.filter(|_| !input.live);
        self.unfit_baseline = first.and_then(|first| baseline.why_too_new(first, &input.name));

        if let Some(last) = baseline.last.take()
            && self.unfit_baseline.is_none()
        {
            self.engine.set_baseline(last);
        }
    }

    /// Judges and notes a reading.
    pub fn push(&mut self, frame: &Frame) {
        let window = self.engine.push(frame);

        if let Some(page) = &mut self.page {
            page.push_reading(frame);
        }
        if let Some(window) = window {
            note_window(window, &mut self.page, &mut self.job);
        }
    }

    /// Judges and notes the differences that are left after the last reading.
    pub fn finish(&mut self) {
        for window in self.engine.finish_differences() {
            note_window(&window, &mut self.page, &mut self.job);
        }
    }
}

fn note_window(window: &Window, page: &mut Option<PageNotes>, job: &mut JobNotes) {
    job.push_window(window);
    if let Some(page) = page {
        page.push_window(window);
    }
}
