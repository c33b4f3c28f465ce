//! What the reader of each format does.

use crate::part::Part;

/// What a reader made of a line.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// It was read.
    Taken,
    /// It is not of this format.
    Foreign,
    /// It begins another run of the same tool, so it is for a new reader.
    NextRun,
    /// It looks like this format, but cannot be read.
    Damaged,
    /// It cannot be read, for this reason.
    Invalid(String),
    /// The file cannot be read without guessing, for this reason.
    Ambiguous(String),
}

impl Outcome {
    /// The outcome of a function that returns `None` for a damaged line.
    pub fn of(result: Option<()>) -> Outcome {
        match result {
            Some(()) => Outcome::Taken,
            None => Outcome::Damaged,
        }
    }
}

/// Reads one tool's output, line by line.
pub trait Reader {
    /// Adds what the line says to `part`. The line is never empty.
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome;

    /// Whether the reader would take the line even if it were of another format.
    ///
    /// The other formats then see it first. That is slow, so most lines should not need it.
    fn is_unsure_of(&self, _line: &str) -> bool {
        false
    }

    /// Whether tabs at the ends of a line mean something.
    fn keeps_tabs(&self) -> bool {
        false
    }

    /// Whether what follows a shell's prompt needs a new reader.
    fn ends_at_prompt(&self) -> bool {
        false
    }

    /// Whether it needs [`Part::command`] kept up to date.
    fn follows_commands(&self) -> bool {
        false
    }

    /// Takes note that a line among this format's could not be read.
    fn note_lost_line(&mut self, _part: &mut Part) {}

    /// Adds what had to wait for the last line.
    fn finish(&mut self, _part: &mut Part) {}
}

/// The reader of a format in which each line stands alone.
pub struct EachLine {
    matches: fn(&str) -> bool,
    read: fn(&str, &mut Part) -> Option<()>,
}

impl EachLine {
    /// A reader that gives `read` the lines for which `matches` holds.
    pub fn boxed(
        matches: fn(&str) -> bool,
        read: fn(&str, &mut Part) -> Option<()>,
    ) -> Box<dyn Reader> {
        Box::new(EachLine { matches, read })
    }
}

impl Reader for EachLine {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if !(self.matches)(line) {
            return Outcome::Foreign;
        }

        Outcome::of((self.read)(line, part))
    }

    /// In a list of cables, the lost line may have been one.
    fn note_lost_line(&mut self, part: &mut Part) {
        if part.topology.links().next().is_some() {
            part.topology.damaged = true;
        }
    }
}
