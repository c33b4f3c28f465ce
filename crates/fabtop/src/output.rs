//! Results go to standard output, and problems to standard error.

use anyhow::{Context, Result};
use fabtop_model::Problem;
use fabtop_model::text::printable;
use std::collections::HashSet;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

pub const SCHEMA_VERSION: u32 = 1;
/// Problems that are printed, and that are kept for JSON.
const PRINTED_PROBLEMS: usize = 25;
const KEPT_PROBLEMS: usize = 10_000;

pub fn stdout() -> BufWriter<io::Stdout> {
    BufWriter::with_capacity(1 << 16, io::stdout())
}

pub fn colour() -> bool {
    io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A closed standard error must not end the run.
pub fn warn(message: impl std::fmt::Display) {
    let lines: Vec<String> = message
        .to_string()
        .lines()
        .map(|line| printable(line).into_owned())
        .collect();
    let _ = writeln!(io::stderr(), "fabtop: {}", lines.join("\n  "));
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = error
        .downcast_ref::<io::Error>()
        .map(io::Error::kind)
        .or(error
            .downcast_ref::<serde_json::Error>()
            .and_then(serde_json::Error::io_error_kind));
    kind == Some(io::ErrorKind::BrokenPipe)
}

pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let saved = std::fs::File::create(path)
        .map(BufWriter::new)
        .and_then(|mut file| write(&mut file).and_then(|()| file.flush()));
    saved.with_context(|| format!("cannot write {}", path.display()))
}

/// Each problem once, printed as it comes.
#[derive(Default)]
pub struct Problems {
    pub list: Vec<Problem>,
    seen: HashSet<Problem>,
    /// While a terminal view owns the screen.
    pub quiet: bool,
}

impl Problems {
    pub fn extend(&mut self, problems: impl IntoIterator<Item = Problem>) {
        for problem in problems {
            if self.list.len() < KEPT_PROBLEMS && self.seen.insert(problem.clone()) {
                match self.list.len() {
                    _ if self.quiet => {}
                    ..PRINTED_PROBLEMS => warn(&problem),
                    PRINTED_PROBLEMS => warn("there are more problems; --json lists them"),
                    _ => {}
                }
                self.list.push(problem);
            }
        }
    }
}

/// What every JSON document holds beside its own fields.
#[derive(serde::Serialize)]
pub struct Document<'a, T> {
    pub schema_version: u32,
    pub simulated: bool,
    pub input: &'a str,
    #[serde(flatten)]
    pub body: T,
    pub problems: &'a [Problem],
}

pub fn json(document: &impl serde::Serialize, out: &mut dyn Write) -> Result<()> {
    serde_json::to_writer(&mut *out, document)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// An absent value as an empty cell.
pub fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
