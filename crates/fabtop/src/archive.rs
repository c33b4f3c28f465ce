//! Reading the input of `serve` again, or its recording, to show an earlier time.

use crate::commands::diagnose::add_recorded_findings;
use crate::held;
use crate::input::{Input, InputArgs, OpenOptions};
use fabtop_checks::REGISTRY;
use fabtop_engine::past::overlaps;
use fabtop_engine::{Engine, Options, Outlook, RecentHistory};
use fabtop_model::{Event, Finding, Frame, Nanos, PortRef, Span, Topology, Windower};
use fabtop_server::{Archive, Excerpt, Replay, ReplayError};
use fabtop_store::is_recording;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Input that can be opened again for any span.
pub struct Reopener {
    flags: InputArgs,
    options: Options,
    title: String,
    /// The folder that live input is being recorded in.
    recording: Option<PathBuf>,
}

impl Reopener {
    /// Returns `None` if some of the input is a pipe, which can be read only once.
    pub fn of_stored(flags: &InputArgs, options: Options, title: String) -> Option<Reopener> {
        let can_be_reopened = |path: &PathBuf| {
            let is_stream = path == Path::new("-") || path.starts_with("/dev/stdin");
            !is_stream && (path.is_file() || path.is_dir())
        };

        flags.files.iter().all(can_be_reopened).then(|| Reopener {
            // The options have the job's hosts, which the scheduler may forget.
            flags: InputArgs {
                job: None,
                ..flags.clone()
            },
            options,
            title,
            recording: None,
        })
    }

    /// For the folder that live input is being recorded in.
    pub fn of_recording(folder: &Path, flags: &InputArgs, options: Options, title: String) -> Self {
        Reopener {
            flags: InputArgs {
                files: vec![folder.into()],
                node_name_map: flags.node_name_map.clone(),
                routing: flags.routing.clone(),
                tofu_extent: flags.tofu_extent,
                skew: flags.skew,
                ..InputArgs::default()
            },
            options: Options {
                is_stored: true,
                ..options
            },
            title,
            recording: Some(folder.into()),
        }
    }

    fn open(&self, span: Span, ports: Option<Vec<PortRef>>) -> Result<Input, ReplayError> {
        let flags = InputArgs {
            since: Some(span.start),
            until: Some(span.end),
            ..self.flags.clone()
        };
        let options = OpenOptions {
            quiet: true,
            ..OpenOptions::default()
        };

        let opened = match ports {
            Some(ports) => {
                let choose = move |topology: &Topology| {
                    let found = ports.iter().filter_map(|port| topology.find_port(port));
                    Some(found.collect())
                };
                flags.open_ports(Arc::new(choose), options)
            }
            None => flags.open(options),
        };

        let mut input = opened.map_err(|error| ReplayError::Unreadable(format!("{error:#}")))?;
        input.hosts.clone_from(&self.options.hosts);
        Ok(input)
    }

    fn history(&self) -> RecentHistory {
        RecentHistory {
            title: self.title.clone(),
            whole_past: true,
            ..RecentHistory::default()
        }
    }

    fn begin(&self, input: &mut Input) -> Judging {
        let mut engine = Engine::new(REGISTRY, self.options.clone(), Outlook::WholeSpan);
        engine.queue_differences(input.source());

        Judging {
            engine,
            history: self.history(),
            last: Frame::default(),
            held: Vec::new(),
        }
    }
}

/// A diagnosis under way.
struct Judging {
    engine: Engine,
    history: RecentHistory,
    last: Frame,
    /// What recorders held to be open during it.
    held: Vec<Finding>,
}

impl Judging {
    /// Takes a reading, and leaves an older one in its place to be overwritten.
    fn push(&mut self, frame: &mut Frame) {
        let tick = self.engine.options().tick;
        if let Some(window) = self.engine.push(frame) {
            self.history.push_to_past(window, tick);
        }

        std::mem::swap(&mut self.last, frame);
    }

    fn finish(mut self, input: &mut Input, topology: &Arc<Topology>) -> Replay {
        for window in self.engine.finish_differences() {
            self.history
                .push_to_past(&window, self.engine.options().tick);
        }
        self.engine.set_topology(topology);

        let mut report = self.engine.report();
        let options = self.engine.options();
        input.recorded_findings = held::reconcile(&mut report, self.held, &self.history.past);
        add_recorded_findings(&mut report, input, options);

        let voiding = input.problems.voiding().collect();
        report.no_verdict = fabtop_engine::no_verdict(&report, voiding, &options.only, &input.name);

        self.history.set_topology(topology);
        self.history.report = Arc::new(report);
        Replay {
            history: self.history,
            frame: Arc::new(self.last),
        }
    }
}

impl Archive for Reopener {
    fn judge(&self, span: Span, limit: Duration) -> Result<Replay, ReplayError> {
        let began = Instant::now();
        let mut input = self.open(span, None)?;
        let mut judging = self.begin(&mut input);

        let mut first = None;
        let mut frame = Frame::default();
        while input.read(&mut frame) {
            if began.elapsed() > limit {
                return Err(ReplayError::TooLong(limit));
            }
            first.get_or_insert(frame.time);
            judging.push(&mut frame);
        }

        if let Some(first) = first {
            let files = &self.flags.files;
            let mut problems = Vec::new();

            judging.held = held::open_at(files, judging.last.time, &mut problems);

            // A moment has only what was still open once its window had ended.
            if span.start < span.end {
                held::add_cleared(
                    &mut judging.held,
                    held::open_at(files, first, &mut problems),
                );
            }
            input.problems.extend(problems);
        }

        let topology = input.topology();
        Ok(judging.finish(&mut input, &topology))
    }

    fn judge_moment(&self, time: Nanos, around: Span) -> Result<Replay, ReplayError> {
        // A recording finds the readings itself, and knows which findings were then open.
        if self.flags.files.iter().any(|path| is_recording(path)) {
            let moment = |time| Span {
                start: time,
                end: time,
            };

            // A moment that has a reading belongs to the window that the reading ends.
            return self.judge(moment(time - 1), Duration::MAX);
        }

        let mut input = self.open(around, None)?;
        let mut judging = self.begin(&mut input);

        let mut before = None;
        let mut frame = Frame::default();
        while input.read(&mut frame) {
            if frame.time < time {
                before = Some(frame.clone());
                continue;
            }

            let topology = frame.layout.topology.clone();
            if let Some(before) = &mut before {
                judging.push(before);
            }
            judging.push(&mut frame);
            return Ok(judging.finish(&mut input, &topology));
        }

        let topology = input.topology();
        Ok(judging.finish(&mut input, &topology))
    }

    fn read(&self, request: &Excerpt, limit: Duration) -> Result<RecentHistory, ReplayError> {
        let began = Instant::now();
        let ports = (!request.with_apps).then(|| request.ports.clone());
        let mut input = self.open(request.around, ports)?;

        let mut history = self.history();
        history.past.only_ports = Some(request.ports.clone());

        let mut windower = Windower::default();
        let mut frame = Frame::default();
        while input.read(&mut frame) {
            if began.elapsed() > limit {
                return Err(ReplayError::TooLong(limit));
            }

            if let Some(window) = windower.push(&frame)
                && overlaps(window.span(), request.span)
            {
                history.push_to_past(window, self.options.tick);
            }
        }

        history.set_topology(&input.topology());
        Ok(history)
    }

    fn recorded_spans(&self) -> Vec<Span> {
        let folder = self.recording.as_deref();
        folder.map_or_else(Vec::new, fabtop_store::spans)
    }

    fn recorded_events(&self, until: Nanos) -> Vec<Event> {
        let Some(folder) = &self.recording else {
            return Vec::new();
        };

        let mut problems = Vec::new();
        let events = fabtop_store::events(folder, None, Some(until), &mut problems);
        let events = events.unwrap_or_else(|problem| {
            problems.push(problem);
            Vec::new()
        });
        for problem in problems {
            crate::output::warn(&problem);
        }

        // A history keeps only as many as memory has room for.
        let mut history = RecentHistory::default();
        history.push_events(&events);
        history.events.into()
    }
}
