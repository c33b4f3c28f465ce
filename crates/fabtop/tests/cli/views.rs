//! The terminal view in tmux.

use crate::support::*;
use fabtop_lab::{Lab, eventually, net};
use std::fs;

/// A tmux server of its own, which ends with this value.
struct Terminal {
    folder: Folder,
}

impl Terminal {
    fn new() -> Terminal {
        Terminal {
            folder: Folder::new(),
        }
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = self.folder.command("tmux");
        tmux.args(["-u", "-S", "socket", "-f", "/dev/null"]);
        tmux.args(arguments);

        Run::from(tmux.output().unwrap()).out
    }

    /// Runs a shell's command line on a screen of 80 by 24.
    fn start(&self, line: &str) {
        self.tmux(&["new-session", "-d", "-x", "80", "-y", "24", line]);
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    /// Presses the keys, which spaces separate, and waits until the screen shows `expected`.
    fn press(&self, keys: &str, expected: &str) {
        let mut arguments = vec!["send-keys"];
        arguments.extend(keys.split(' '));
        self.tmux(&arguments);

        eventually(&format!("{expected} after {keys}"), || {
            self.screen().contains(expected)
        });
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn top_walks_a_recording_and_restores_the_terminal() {
    let terminal = Terminal::new();
    terminal.folder.fabtop("record --sim burst -o run");
    terminal.start(&format!(
        "{BINARY} top run --interval 1h; echo status $? $(stty -a | grep -o '.icanon'); sleep 600"
    ));

    terminal.press("x", "No findings.");
    terminal.press(
        "Right Right Right Right",
        "worst: congestion-root leaf06[5]",
    );
    terminal.press("Tab", "Incast: more is sent");
    terminal.press("Enter", "leaf06[5] -> node035 HCA-1 (4xHDR)\nSends");
    terminal.press("v", "A victim of leaf06[5]");
    terminal.press("r", "congestion-root: Incast");
    terminal.press("p", "node035 HCA-1 -> leaf06[5]");
    terminal.press("<", "No findings.");
    terminal.press("/ n o d e 0 0 7 Enter", "node007 HCA-1 -> leaf02[1]");
    terminal.press("?", "sixty readings");
    terminal.press("x Tab Tab", "No instrumented process");
    terminal.press("Space", "replay");

    terminal.tmux(&["resize-window", "-x", "3", "-y", "2"]);
    terminal.tmux(&["resize-window", "-x", "120", "-y", "40"]);
    terminal.press("u", "USE OVER TIME");

    terminal.press("q", "status 0 icanon");
    let modes = terminal.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]);
    assert_eq!(modes, "0 1\n");
}

#[test]
fn top_judges_routes_and_keeps_its_log_off_the_screen() {
    let terminal = Terminal::new();
    let top = format!("{BINARY} -v top --sim healthy");

    // The shell starts only once all that it prints is being copied.
    terminal.start(&format!(
        "read go; {top}; echo muted; read go; {top} 2>log; echo logged; sleep 600"
    ));
    let copy = format!("cat >{}", terminal.folder.path("printed").display());
    terminal.tmux(&["pipe-pane", &copy]);

    for ending in ["muted", "logged"] {
        terminal.press("Enter", "live SIMULATED");
        terminal.press("q", ending);
    }

    eventually("the copy", || {
        terminal.folder.read("printed").contains("logged")
    });
    assert!(terminal.folder.read("log").contains("audited the routes"));
    assert!(!terminal.folder.read("printed").contains("audited"));
}

#[test]
fn top_shows_a_pulled_link_among_ports_hosts_rails_and_events() {
    let mut lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    crate::rails_and_removals::name_rails(&lab);

    let mut line = format!("cd {};", lab.path("").display());
    for (name, value) in lab.command(BINARY).get_envs() {
        line += &format!(" {}={}", name.display(), value.unwrap().display());
    }
    let terminal = Terminal::new();
    terminal.start(&format!(
        "{line} {BINARY} top --fabric --interval 100ms --node-name-map names 2>log"
    ));
    let shows_row = |row: &str| {
        eventually(row, || {
            let screen = terminal.screen();
            let words: Vec<&str> = screen.split_whitespace().collect();
            words.join(" ").contains(row)
        });
    };
    terminal.press("g", "RECEIVES");
    shows_row("gpu4 2 0");

    lab.console("Unlink \"host7\"[1]");

    shows_row("gpu4 1 1");
    terminal.press("g", "Down or out of sight: gpu4 mlx5_1");
    shows_row("mlx5_1 3 1");
    terminal.press("Enter", "It led to gpu4 mlx5_1.");
    shows_row("leaf3[2] gpu4 mlx5_1 DOWN");
    terminal.press("Tab Tab Tab", "EVENT");
    shows_row("gpu4 mlx5_1");

    lab.console("ReLink \"host7\"[1]");

    terminal.press("g", "RECEIVES");
    shows_row("gpu4 2 0");
}

#[test]
fn top_refuses_a_pipe() {
    fabtop("top --sim healthy").refuses("needs a terminal");
}

#[test]
fn top_ends_when_its_terminal_goes() {
    let terminal = Terminal::new();
    terminal.start(&format!("exec {BINARY} top --sim healthy"));
    terminal.press("x", "SIMULATED");
    let pid = terminal.tmux(&["display", "-p", "#{pane_pid}"]);

    drop(terminal);

    eventually("its end", || has_ended(pid.trim()));
}

/// Whether the process is gone, or is a zombie that nobody has waited for yet.
fn has_ended(pid: &str) -> bool {
    match fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(status) => status.contains(") Z"),
        Err(_) => true,
    }
}
