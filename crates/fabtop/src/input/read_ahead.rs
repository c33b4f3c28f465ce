//! Reading stored input on a thread of its own, while earlier readings are judged.

use fabtop_model::{Collector, Frame, Problem, Topology, Window};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread::JoinHandle;

/// All hosts of a job begin new parts at once, and this many values let judging go on meanwhile.
const MAX_VALUES_AHEAD: usize = 24 << 20;
const MAX_FRAMES_AHEAD: usize = 512;

struct Reading {
    /// It is `None` at the end.
    frame: Option<Frame>,
    problems: Vec<Problem>,
}

struct Reader {
    /// It gives the collector back at the end.
    thread: JoinHandle<Box<dyn Collector>>,
    readings: Receiver<Reading>,
    spare_frames: Sender<Frame>,
}

/// A stored collector that is read ahead from its second reading on.
pub struct ReadAhead {
    /// While a reader has the real one, this is the topology of the latest reading.
    collector: Box<dyn Collector>,
    reader: Option<Reader>,
}

impl ReadAhead {
    pub fn new(collector: Box<dyn Collector>) -> ReadAhead {
        ReadAhead {
            collector,
            reader: None,
        }
    }

    fn start(&mut self, first: &Frame) {
        let depth = (MAX_VALUES_AHEAD / first.values.len().max(1)).min(MAX_FRAMES_AHEAD);
        let (sender, readings) = mpsc::sync_channel(depth);
        let (spare_frames, spares) = mpsc::channel();

        let topology = Box::new(first.layout.topology.clone());
        let mut collector = std::mem::replace(&mut self.collector, topology);
        let thread = std::thread::spawn(move || {
            read_all(&mut *collector, &sender, &spares);
            collector
        });

        self.reader = Some(Reader {
            thread,
            readings,
            spare_frames,
        });
    }

    fn finish(&mut self) {
        match self.reader.take().map(|reader| reader.thread.join()) {
            Some(Ok(collector)) => self.collector = collector,
            // A reader that broke off must not pass for the end of the input.
            Some(Err(panic)) => std::panic::resume_unwind(panic),
            None => {}
        }
    }
}

fn read_all(collector: &mut dyn Collector, sender: &SyncSender<Reading>, spares: &Receiver<Frame>) {
    loop {
        let mut frame = spares.try_recv().unwrap_or_default();
        let mut problems = Vec::new();
        let has_more = collector.read(&mut frame, &mut problems);

        let frame = has_more.then_some(frame);
        if sender.send(Reading { frame, problems }).is_err() || !has_more {
            return;
        }
    }
}

impl Collector for ReadAhead {
    fn topology(&self) -> Arc<Topology> {
        self.collector.topology()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        let Some(reader) = &self.reader else {
            let has_more = self.collector.read(frame, problems);
            if has_more {
                self.start(frame);
            }
            return has_more;
        };

        let next = reader.readings.recv().ok().and_then(|reading| {
            problems.extend(reading.problems);
            reading.frame
        });
        let Some(next) = next else {
            self.finish();
            return false;
        };

        // The reader may have reached the end, and need no more memory.
        let _ = reader.spare_frames.send(std::mem::replace(frame, next));
        self.collector = Box::new(frame.layout.topology.clone());
        true
    }

    fn differences(&mut self) -> Option<Window> {
        self.collector.differences()
    }

    fn conclude(&mut self) {
        self.collector.conclude();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Readings at the times 1 to 1,000, and a problem at their end.
    struct Counting(i64);

    impl Collector for Counting {
        fn topology(&self) -> Arc<Topology> {
            Arc::default()
        }

        fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
            self.0 += 1;
            frame.time = self.0;

            if self.0 > 1000 {
                problems.push(Problem::new("the last part", "is damaged"));
            }
            self.0 <= 1000
        }
    }

    #[test]
    fn every_reading_and_problem_comes_once_and_in_order() {
        let mut collector = ReadAhead::new(Box::new(Counting(0)));
        let mut frame = Frame::default();
        let mut problems = Vec::new();

        let mut times = Vec::new();
        while collector.read(&mut frame, &mut problems) {
            times.push(frame.time);
        }

        assert_eq!(times, Vec::from_iter(1..=1000));
        assert_eq!(problems.len(), 1);
    }
}
