//! A job behaves under `record` as it does without it.

mod inheritance;
mod short_processes;
mod signals;
mod terminal;

use crate::support::*;
use fabtop_lab::eventually;
use std::fs;
use std::process::Command;

/// What goes before a command to wrap it.
fn record() -> String {
    format!("{BINARY} record --root . -o job --")
}

/// A program that ignores no signal, even where the tests were started in the background.
fn with_default_signals(folder: &Folder, program: &str) -> Command {
    let mut command = folder.command("env");
    command.args(["--default-signal", program]);
    command
}

/// The text of a file that may not be there yet.
fn so_far(folder: &Folder, name: &str) -> String {
    let bytes = fs::read(folder.path(name)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn wait_for_words(folder: &Folder, name: &str, words: &str) {
    eventually(&format!("\"{words}\" in {name}"), || {
        so_far(folder, name).contains(words)
    });
}

/// The letter that `ps` shows for a process, which is `Z` once it has ended.
fn state(pid: u32) -> char {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = stat.rsplit_once(") ").map_or("Z", |(_, fields)| fields);

    fields.chars().next().unwrap()
}

fn wait_for_state(pid: u32, wanted: char) {
    eventually(&format!("state {wanted} of {pid}"), || state(pid) == wanted);
}

/// Waits for a file whose first line ends with a process's id, and returns that.
fn pid_in(folder: &Folder, name: &str) -> u32 {
    wait_for_words(folder, name, "\n");

    let text = folder.read(name);
    let line = text.lines().next().unwrap();
    line.rsplit(' ').next().unwrap().parse().unwrap()
}

/// A folder in which `signals.c` has been built.
fn signal_logger() -> Folder {
    let folder = Folder::new();
    folder.compile("cc -o signals $P/signals.c");
    folder
}

/// The signals in a log, once all that its wrapper has had are decided. Later calls give the rest.
fn logged_signals(folder: &Folder, log: &str, wrapper: u32) -> Vec<String> {
    let marks = || so_far(folder, log).matches("mark\n").count();
    let marks_before = marks();

    // The wrapper decides in order, so what it passes on comes before the mark.
    assert_eq!(folder.sh(&format!("kill -64 {wrapper}")).status, 0);
    eventually("the mark", || marks() > marks_before);

    let text = folder.read(log);
    let part = text.split("mark\n").nth(marks_before).unwrap();
    let lines = part.lines().filter(|line| !line.starts_with("ready"));

    let mut signals: Vec<String> = lines.map(String::from).collect();
    signals.sort_by_key(|signal| signal.parse::<i32>().ok());
    signals
}
