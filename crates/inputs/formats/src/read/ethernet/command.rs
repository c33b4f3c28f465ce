//! What a command line tells of the output below it.

use crate::read::debris::is_prompt;

/// How the commands begin whose lines people keep without a prompt.
const COMMANDS: [&str; 6] = [
    "ethtool -",
    "rdma ",
    "lldpctl",
    "lldpcli ",
    "show pfc counters",
    "pfcstat",
];

/// A line at which a command was run.
#[derive(Debug)]
pub struct Command {
    /// The number of the line, which tells two runs of one command apart.
    pub line: usize,
    /// The host on which it ran, if the line says.
    pub host: Option<String>,
    /// The interfaces that it gave to `ethtool`, in order.
    pub interfaces: Vec<String>,
}

impl Command {
    /// Reads a prompt, or one of these tools' command lines.
    pub fn parse(number: usize, line: &str) -> Option<Command> {
        if !is_prompt(line) && !is_bare_command(line) {
            return None;
        }

        let words = line.split([' ', '\t', '\'', '"', ';', '|']);
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();

        Some(Command {
            line: number,
            host: host(line, &words).map(Into::into),
            interfaces: interfaces(&words),
        })
    }
}

/// A script's trace puts `+` before a command, and notes put `#`.
fn is_bare_command(line: &str) -> bool {
    let line = line.trim_start_matches(['+', '#', ' ']);
    let line = line.strip_prefix("sudo ").unwrap_or(line);

    COMMANDS.iter().any(|command| line.starts_with(command))
}

fn is_name(word: &str) -> bool {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    word.starts_with(|first: char| first.is_ascii_alphanumeric()) && word.chars().all(is_in_name)
}

fn host<'a>(line: &'a str, words: &[&'a str]) -> Option<&'a str> {
    // The prompt is of another host then, and options would hide which word names this one.
    if let Some(at) = words.iter().position(|&word| word == "ssh") {
        let target = words.get(at + 1)?.rsplit('@').next();
        return target.filter(|target| is_name(target));
    }

    let (prompt, _) = line.split_once(['$', '#', '>', '%'])?;
    let (_, rest) = prompt.split_once('@')?;
    let name = rest.split([':', ' ', ']']).next();
    name.filter(|name| is_name(name))
}

fn interfaces(words: &[&str]) -> Vec<String> {
    let is_option = |word: &&str| ["-S", "--statistics"].contains(word);
    let mut names = Vec::new();

    for pair in words.windows(2).filter(|pair| is_option(&pair[0])) {
        if pair[1].starts_with('$') {
            let list = words.iter().skip_while(|&&word| word != "in").skip(1);
            names.extend(list.take_while(|&&word| word != "do").copied());
        } else {
            names.push(pair[1]);
        }
    }

    // What a shell has expanded cannot be told.
    if !names.iter().all(|name| is_name(name)) {
        return Vec::new();
    }
    names.into_iter().map(Into::into).collect()
}
