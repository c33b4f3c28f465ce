//! Gathering a JSON document from its lines.
//!
//! Any JSON may begin with a bracket, so a document on many lines is recognised only at its first
//! telling key, and the brackets before that are supplied.

use crate::part::Part;
use crate::read::reader::Outcome;
use serde_json::Value;

/// The documents of one tool, one after another.
pub struct Documents {
    tool: &'static str,
    /// What precedes the first key.
    opening: &'static str,
    /// Whether a document can be recognised at this line.
    opens: fn(&str) -> bool,
    text: String,
    first_line: usize,
    /// The line of the command that printed the open document.
    command: Option<usize>,
    /// How many objects and lists are open.
    depth: usize,
}

impl Documents {
    pub fn new(tool: &'static str, opening: &'static str, opens: fn(&str) -> bool) -> Documents {
        Documents {
            tool,
            opening,
            opens,
            text: String::new(),
            first_line: 0,
            command: None,
            depth: 0,
        }
    }

    /// Takes a line, and gives `read` the document that it ends.
    pub fn read_line(
        &mut self,
        line: &str,
        part: &mut Part,
        read: impl FnOnce(&Value, &mut Part),
    ) -> Outcome {
        if self.command != part.command_line() {
            self.finish(part);
        }

        if self.text.is_empty() {
            if !(self.opens)(line) {
                return Outcome::Foreign;
            }

            self.first_line = part.line;
            self.command = part.command_line();
            if line.starts_with('"') {
                self.push(self.opening);
                report_keys_before(part);
            }
        } else if !line.starts_with(['"', '{', '}', '[', ']']) || is_bracketed_prompt(line) {
            return Outcome::Foreign;
        }

        self.push(line);
        if self.depth == 0 {
            // A prompt may follow on the last line.
            let mut values = serde_json::Deserializer::from_str(&self.text).into_iter::<Value>();
            if let Some(Ok(document)) = values.next() {
                read(&document, part);
                self.text.clear();
            }
            self.finish(part);
        }

        Outcome::Taken
    }

    /// Reports a document that is still open.
    pub fn finish(&mut self, part: &mut Part) {
        if !self.text.is_empty() {
            let tool = self.tool;
            let message = format!("the JSON of {tool} is cut or damaged; run the command again");
            part.report_loss(self.first_line, message);
        }

        self.text.clear();
        self.depth = 0;
    }

    fn push(&mut self, line: &str) {
        self.text.push_str(line);

        let mut is_in_string = false;
        let mut bytes = line.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => _ = bytes.next(),
                b'"' => is_in_string = !is_in_string,
                b'{' | b'[' if !is_in_string => self.depth += 1,
                b'}' | b']' if !is_in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }
}

/// `jq -S` sorts the keys, and those before the telling one have then been passed over.
fn report_keys_before(part: &mut Part) {
    let Some(before) = std::mem::take(&mut part.lines_before).pop() else {
        return;
    };

    if before.number + 1 == part.line && first_key(&before.text).is_some() {
        let message = "the keys of this JSON were reordered; give it as the tool printed it";
        part.report_loss(before.number, message);
    }
}

/// Whether the line is like `[root@gpu01 ~]#`.
fn is_bracketed_prompt(line: &str) -> bool {
    let rest = line.strip_prefix('[');
    rest.is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}

/// The first key of a line, after any brackets.
pub fn first_key(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(['[', '{', ' ']).strip_prefix('"')?;
    let (key, rest) = rest.split_once('"')?;

    rest.trim_start().starts_with(':').then_some(key)
}
