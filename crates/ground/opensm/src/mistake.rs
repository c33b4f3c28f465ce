//! What is wrong with a line.

/// A line that does not say what its writer meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// The line's number, from 1.
    pub line: usize,
    /// What is wrong and how to mend it. It may quote the file, so escape it for a terminal.
    pub message: String,
    /// Whether the line's meaning is lost. If not, it has a meaning that was probably not meant.
    pub is_fatal: bool,
    /// Whether it is only untidy, and most likely does what its writer meant.
    pub is_harmless: bool,
}

impl Mistake {
    pub(crate) fn fatal(line: usize, message: String) -> Mistake {
        Mistake {
            line,
            message,
            is_fatal: true,
            is_harmless: false,
        }
    }

    pub(crate) fn doubtful(line: usize, message: String) -> Mistake {
        Mistake {
            line,
            message,
            is_fatal: false,
            is_harmless: false,
        }
    }

    pub(crate) fn harmless(line: usize, message: String) -> Mistake {
        Mistake {
            is_harmless: true,
            ..Mistake::doubtful(line, message)
        }
    }
}

/// What a file says, with its mistakes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parsed<T> {
    /// All that could be understood.
    pub value: T,
    /// The mistakes, in the order of their lines.
    pub mistakes: Vec<Mistake>,
}

/// The lines that say something, with their numbers and without their comments.
pub(crate) fn content_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.lines().enumerate().filter_map(|(index, line)| {
        let content = line.split('#').next().unwrap_or_default().trim();
        (!content.is_empty()).then_some((index + 1, content))
    })
}
