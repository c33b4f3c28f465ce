//! A recording that goes on after a failed write.

use fabtop_engine::Warn;
use fabtop_model::{Event, Frame, Problem};
use fabtop_store::Recorder;
use std::io;
use std::path::PathBuf;

/// How a recording is doing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordingStatus {
    /// Why writes fail, if the last one did.
    pub failure: Option<Problem>,
    /// How many writes have failed.
    pub failed_writes: u64,
}

impl RecordingStatus {
    /// Enters the outcome of a write, and returns what to tell the user if that is news.
    fn update(&mut self, outcome: Result<(), Problem>) -> Option<String> {
        match outcome {
            Ok(()) => {
                let failure = self.failure.take()?;
                Some(format!("{}: recording has resumed", failure.subject))
            }
            Err(problem) => {
                self.failed_writes += 1;
                let warning = self.failure.is_none().then(|| problem.to_string());
                self.failure = Some(problem);
                warning
            }
        }
    }
}

/// A recorder that warns once when writes begin to fail, and says when they work again.
pub struct Recording {
    recorder: Recorder,
    folder: PathBuf,
    status: RecordingStatus,
}

impl Recording {
    /// `folder` is where the recorder writes.
    pub fn new(recorder: Recorder, folder: PathBuf) -> Recording {
        Recording {
            recorder,
            folder,
            status: RecordingStatus::default(),
        }
    }

    pub(crate) fn status(&self) -> RecordingStatus {
        self.status.clone()
    }

    /// Writes a reading, if there is one, and events.
    pub(crate) fn write(&mut self, frame: Option<&Frame>, events: &[Event], warn: Warn) {
        let outcome = self.push(frame, events).map_err(|error| {
            let remedy = "free some space or set --max-size, and recording will resume";
            let message = format!("cannot record: {error}; {remedy}");
            Problem::new(self.folder.display(), message)
        });

        // Events are few and small, so only a reading proves that there is room again.
        if frame.is_none() && outcome.is_ok() {
            return;
        }

        if let Some(news) = self.status.update(outcome) {
            warn(&news);
        }
    }

    fn push(&mut self, frame: Option<&Frame>, events: &[Event]) -> io::Result<()> {
        let frame_outcome = match frame {
            Some(frame) => self.recorder.push(frame),
            None => Ok(()),
        };
        let events_outcome = self.recorder.push_events(events);

        frame_outcome.and(events_outcome)
    }

    pub(crate) fn finish(self, missed_deadlines: u64) -> io::Result<()> {
        let readings = self.recorder.finish(missed_deadlines).map_err(|error| {
            io::Error::other(format!(
                "cannot close the recording in {}: {error}; what was written can be read",
                self.folder.display()
            ))
        })?;
        tracing::info!(readings, folder = ?self.folder, "closed the recording");

        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_failures_gives_one_warning_and_one_word_of_its_end() {
        let full = Err(Problem::new("run", "the disk is full"));
        let outcomes = [Ok(()), full.clone(), full, Ok(()), Ok(())];
        let mut status = RecordingStatus::default();

        let mut news = Vec::new();
        for outcome in outcomes {
            news.extend(status.update(outcome));
        }

        assert_eq!(
            news,
            ["run: the disk is full", "run: recording has resumed"]
        );
        assert_eq!(status.failed_writes, 2);
        assert_eq!(status.failure, None);
    }
}
