//! Reading a file line by line, whatever formats it holds.

mod dispatch;
mod hosts;
mod problems;

use super::Command;
use super::comments::Comment;
use super::debris::{is_prompt, is_shell_failure};
use super::ibdiagnet::banner;
use super::nccl::JobReader;
use super::reader::Outcome;
use super::streams::Sorter;
use crate::content::Content;
use crate::text::lines::{Stop, visit_lines};
use dispatch::{Line, OpenPart};
use fabtop_model::text::count;
use fabtop_model::{Problem, TooLarge, limits};
use hosts::Stream;
use std::collections::BTreeMap;
use std::io::Read;
use std::mem;
use std::sync::Arc;

/// A file in which nothing is recognised within this many lines is refused.
const MAX_LEADING_LINES: usize = 1_000_000;

/// A file with the output of more hosts than this is refused.
pub const MAX_HOSTS: usize = 100_000;

/// Why nothing of a file is used.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("it holds the output of more than {MAX_HOSTS} hosts; split it")]
    TooManyHosts,
    #[error("its first {MAX_LEADING_LINES} lines are in no known format")]
    Unrecognised,
    #[error("it holds more than {} values; split it by time", limits::SERIES)]
    TooManyValues,
    #[error(transparent)]
    TooManyNodes(#[from] TooLarge),
    #[error("line {line}: {reason}")]
    Ambiguous { line: usize, reason: String },
}

/// Reads a file, whose `name` is for messages. Returns `None` if no format is recognised.
pub fn parse(name: &str, input: impl Read) -> Result<Option<Content>, Problem> {
    let mut sorter = Sorter::new(name);
    let mut job = JobReader::new(name);

    // What looks like an ambiguous table may yet turn out to be the output of a job.
    let mut ambiguity = None;
    let result = visit_lines(input, |number, line| {
        if job.takes(number, line) {
            return Ok(());
        }
        if ambiguity.is_some() {
            let gives_up = number > MAX_LEADING_LINES && !job.has_read_any();
            return ambiguity.take_if(|_| gives_up).map_or(Ok(()), Err);
        }

        match sorter.read_line(number, line) {
            Err(refusal @ Refusal::Ambiguous { .. }) => ambiguity = Some(refusal),
            other => return other,
        }
        Ok(())
    });

    if job.has_read_any() {
        return finish_job(name, job, sorter, result, ambiguity).map(Some);
    }

    let result = ambiguity.map_or(result, |refusal| Err(Stop::Refused(refusal)));
    let result = result.and_then(|()| sorter.flush().map_err(Stop::Refused));

    let parser = &mut sorter.parser;
    match result {
        Ok(()) => {}
        Err(Stop::Cut(error)) if parser.has_recognised_any() => {
            parser.complain(format!("cut short ({error}); what came before was read"));
        }
        Err(stop) if parser.has_recognised_any() => return Err(Problem::unusable(name, stop)),
        Err(stop) => return Err(Problem::new(name, stop)),
    }

    if !parser.has_recognised_any() {
        tracing::debug!(file = ?name, "no format was recognised");
        return Ok(None);
    }

    let lines = parser.line;
    let content = sorter.finish();
    tracing::info!(file = ?name, formats = ?content.formats, lines, "read a file");

    match content.total_loss() {
        Some(problem) => Err(problem.clone()),
        None => Ok(Some(content)),
    }
}

/// All that a job's file says. Errors come last in a log, so one that is cut gives no verdict.
fn finish_job(
    name: &str,
    job: JobReader,
    sorter: Sorter,
    result: Result<(), Stop<Refusal>>,
    ambiguity: Option<Refusal>,
) -> Result<Content, Problem> {
    let mut others = sorter.finish();
    if let Some(refusal) = ambiguity {
        others.problems.push(Problem::unusable(name, refusal));
    }

    let mut content = job.finish(others);
    tracing::info!(file = ?name, formats = ?content.formats, "read a file");

    match result {
        Ok(()) => {}
        Err(Stop::Refused(refusal)) => return Err(Problem::unusable(name, refusal)),
        Err(stop) => {
            let message = format!("cut short ({stop}); what came before was read");
            content.problems.push(Problem::unusable(name, message));
        }
    }

    Ok(content)
}

/// Reads the lines of one file.
pub struct Parser {
    content: Content,
    /// The stream of the current line.
    stream: Stream,
    other_streams: BTreeMap<Option<String>, Stream>,
    has_plain_output: bool,
    /// The latest command line, which may have run on every host that follows it.
    command: Option<Arc<Command>>,
    line: usize,
    /// A banner of ibdiagnet2 has been read, and nothing known has followed it yet.
    is_after_banner: bool,
    unlisted_problems: usize,
    /// How many values the parts that are already closed hold.
    closed_values: usize,
}

impl Parser {
    /// A parser for the file with this name.
    pub fn new(name: &str) -> Parser {
        Parser {
            content: Content {
                name: name.into(),
                ..Content::default()
            },
            stream: Stream::new(None),
            other_streams: BTreeMap::new(),
            has_plain_output: false,
            command: None,
            line: 0,
            is_after_banner: false,
            unlisted_problems: 0,
            closed_values: 0,
        }
    }

    fn has_recognised_any(&self) -> bool {
        !self.content.formats.is_empty()
    }

    /// Whether any format was recognised in lines that name no host.
    pub fn has_plain_output(&self) -> bool {
        self.has_plain_output
    }

    fn read_line(&mut self, number: usize, text: &str) -> Result<(), Refusal> {
        self.line = number;

        let line = Line {
            with_tabs: text,
            trimmed: text.trim_ascii(),
        };
        if line.trimmed.is_empty() {
            return Ok(());
        }

        // Some readers would take `clush: n2: command timeout` for a field of their own.
        if is_shell_failure(line.trimmed) {
            return self.pass_over_foreign(line.trimmed);
        }

        if self.is_unread_part_of_run(line.trimmed) {
            self.stream.comments.extend(Comment::parse(line.trimmed));
            return Ok(());
        }

        match self.dispatch(line) {
            Outcome::Taken | Outcome::NextRun => return self.accept_line(),
            Outcome::Foreign => return self.pass_over_foreign(line.trimmed),
            Outcome::Damaged => self.pass_over_damaged(line.trimmed),
            Outcome::Invalid(reason) => self.pass_over(&reason),
            Outcome::Ambiguous(reason) => {
                return Err(Refusal::Ambiguous {
                    line: number,
                    reason,
                });
            }
        }

        Ok(())
    }

    /// Whether the line is in a banner of ibdiagnet2, or in one of its files that is not read.
    fn is_unread_part_of_run(&mut self, line: &str) -> bool {
        if banner::opens(line) {
            self.is_after_banner = true;
        } else if self.is_after_banner && (banner::is_followed_by(line) || is_prompt(line)) {
            self.is_after_banner = false;
        }

        self.is_after_banner
    }

    /// Follows a line that the current reader took.
    fn accept_line(&mut self) -> Result<(), Refusal> {
        if !self.stream.comments.is_empty() {
            self.apply_comments();
        }

        if let Some(OpenPart { part, .. }) = self.stream.open_parts[self.stream.current].as_deref()
        {
            if self.closed_values + part.readings.value_count() > limits::SERIES {
                return Err(Refusal::TooManyValues);
            }
            part.topology.check_size()?;
        }

        Ok(())
    }

    fn apply_comments(&mut self) {
        if let Some(open) = &mut self.stream.open_parts[self.stream.current] {
            let comments = mem::take(&mut self.stream.comments);
            open.annotator.apply(comments, &mut open.part);
        }
    }

    /// What a command printed last says nothing of the next command.
    fn end_command(&mut self) {
        self.apply_comments();

        let open = &self.stream.open_parts[self.stream.current];
        if open
            .as_ref()
            .is_some_and(|open| open.reader.ends_at_prompt())
        {
            self.close_part(self.stream.current);
        }
    }

    /// All that the file says, once its streams are closed.
    pub fn finish(mut self) -> Content {
        if self.unlisted_problems > 0 {
            let message = format!("has {}", count(self.unlisted_problems, "more problem"));
            let problem = Problem::new(&self.content.name, message);
            self.content.problems.push(problem);
        }

        self.content
    }
}
