//! Jobs at a real terminal, which `script` provides.

use super::*;
use fabtop_lab::{Daemon, Slurm};
use std::io::Write;
use std::process::Stdio;

const SHELL: &str = "bash --norc --noprofile +o history -i";

/// A terminal whose screen is the file of that name.
struct Terminal(Daemon);

impl Terminal {
    fn open(folder: &Folder, mut script: Command, line: &str) -> Terminal {
        script.args(["--quiet", "--flush", "--command", line, "screen"]);
        script.current_dir(folder.path("")).env("SHELL", "/bin/sh");
        script.stdin(Stdio::piped()).stdout(Stdio::null());

        Terminal(Daemon::start(&mut script))
    }

    fn press(&mut self, keys: &str) {
        let keyboard = self.0.0.stdin.as_mut().unwrap();
        keyboard.write_all(keys.as_bytes()).unwrap();
    }
}

#[test]
fn a_terminals_signals_arrive_once() {
    let folder = signal_logger();
    let line = format!("echo $$ > wrapper; exec {} ./signals log", record());
    let mut terminal = Terminal::open(&folder, with_default_signals(&folder, "script"), &line);
    let job = pid_in(&folder, "log");
    let wrapper = pid_in(&folder, "wrapper");

    terminal.press("\x03\x1c\x1a");
    folder.tool(&format!("stty --file /proc/{job}/fd/0 cols 77"));
    wait_for_words(&folder, "log", "\n20\n");
    assert_eq!(
        logged_signals(&folder, "log", wrapper),
        ["2", "3", "20", "28"]
    );

    // Only the leader of a session is told that its terminal has gone.
    drop(terminal);
    wait_for_words(&folder, "log", "\n1\n");
    assert_eq!(logged_signals(&folder, "log", wrapper), ["1", "18"]);
}

#[test]
fn a_shell_suspends_resumes_and_interrupts_a_job_that_reads_the_terminal() {
    let folder = Folder::new();
    folder.write("job.sh", "echo $$ > pid; exec cat /dev/tty > typed");
    let mut terminal = Terminal::open(&folder, with_default_signals(&folder, "script"), SHELL);

    terminal.press(&format!("{} sh job.sh\n", record()));
    let job = pid_in(&folder, "pid");
    terminal.press("\x1a");
    wait_for_words(&folder, "screen", "Stopped");

    terminal.press("fg\n");
    wait_for_state(job, 'S');
    terminal.press("a line\n");
    wait_for_words(&folder, "typed", "a line\n");

    terminal.press("\x03");
    wait_for_words(&folder, "screen", "fabtop summary");
    terminal.press("echo status $?\n");
    wait_for_words(&folder, "screen", "status 130");
}

#[test]
fn ctrl_c_ends_the_script_around_a_job() {
    let folder = Folder::new();
    folder.write("job.sh", "echo $$ > pid; exec sleep 1000");
    let line = format!("exec bash -c '{} sh job.sh; touch went-on'", record());
    let mut terminal = Terminal::open(&folder, with_default_signals(&folder, "script"), &line);
    pid_in(&folder, "pid");

    terminal.press("\x03");
    eventually("the end", || terminal.0.0.try_wait().unwrap().is_some());

    assert!(folder.read("screen").contains("fabtop summary"));
    assert!(!folder.path("went-on").exists());
}

#[test]
fn the_task_with_the_terminal_of_a_step_diagnoses_and_gets_its_summary() {
    let slurm = Slurm::up(&["n1"]);
    let folder = Folder::new();
    let refusal = "every rank of this parallel launch";

    let line = format!("srun -n4 --pty {} true; srun -n4 --pty {SHELL}", record());
    let mut terminal = Terminal::open(&folder, slurm.command("script"), &line);
    wait_for_words(&folder, "screen", "bash-");
    assert_eq!(folder.read("screen").matches("fabtop summary").count(), 1);

    terminal.press(&format!(
        "{BINARY} diagnose -C absent 2> alone; {} true 2> summary; \
         srun --overlap -n4 {BINARY} diagnose -C absent 2> ranks; exit\n",
        record()
    ));
    eventually("the end", || terminal.0.0.try_wait().unwrap().is_some());

    assert!(folder.read("summary").contains("fabtop summary"));
    assert!(!folder.read("alone").contains(refusal));
    assert_eq!(folder.read("ranks").matches(refusal).count(), 4);
}
