//! What the job inherits, and what its limits do to the wrapper.

use super::*;
use fabtop_lab::Daemon;
use std::io::Read;
use std::process::Stdio;

/// Gives a program an unusual state, and ends with the words that run it.
const UNUSUAL_STATE: &str = "umask 027; ulimit -Sn 100; ulimit -St 5000; ulimit -Sf 100000; \
    exec 7</dev/zero <&-; exec nice taskset 1 env --ignore-signal=HUP,PIPE,CHLD,INT,40 \
    --block-signal=USR1,TERM,41";

#[test]
fn the_job_starts_in_the_state_that_the_wrapper_was_given() {
    let folder = Folder::new();

    for probe in [
        "grep -E '^(Umask|Sig(Pnd|Blk|Ign)|ShdPnd|Cpus_allowed):' /proc/self/status",
        "cat /proc/self/limits",
        "cut -d ' ' -f 5-8,19 /proc/self/stat",
        "ls /proc/self/fd",
        "env -u FABTOP_COUNTERS_KEEP sh -c 'env | sort'",
    ] {
        for state in ["exec", UNUSUAL_STATE] {
            let plain = folder.sh(&format!("{state} {probe}"));
            let wrapped = folder.sh(&format!("{state} {} {probe}", record()));

            assert_eq!(plain.status, 0, "{probe}: {}", plain.err);
            assert_eq!(wrapped.says("fabtop summary").status, 0, "{probe}");
            assert_eq!(wrapped.out, plain.out, "{probe}");
        }
    }
}

#[test]
fn the_job_has_no_child_that_it_did_not_start() {
    let folder = Folder::new();

    let result = folder.sh(&format!("{} perl -e 'print wait'", record()));

    assert_eq!(result.out, "-1");
}

#[test]
fn a_descriptor_that_the_job_closes_is_closed() {
    let folder = Folder::new();
    let script = format!(
        "exec {} sh -c 'echo last >&7; exec >&- 7>&-; read line; exit 7' 7>&1",
        record()
    );

    let mut shell = folder.command("sh");
    shell.args(["-c", &script]).stderr(Stdio::null());
    let mut wrapper = Daemon::start(shell.stdin(Stdio::piped()).stdout(Stdio::piped()));

    let mut output = String::new();
    let mut pipe = wrapper.0.stdout.take().unwrap();
    pipe.read_to_string(&mut output).unwrap();

    assert_eq!(output, "last\n");
    assert_eq!(wrapper.0.wait().unwrap().code(), Some(7));
}

#[test]
fn a_recorder_that_passes_the_limit_on_cpu_time_does_not_end_the_job() {
    let folder = Folder::new();
    let job =
        "while pgrep -P $PPID -r D,R,S fabtop-recorder >/dev/null; do sleep 0.2; done; exit 7";
    let script = format!(
        "ulimit -t 1; exec {BINARY} record --sim incast --interval 1ms -o job -- sh -c '{job}'"
    );

    let result = folder.sh(&script);

    assert_eq!(result.says("killed the recorder").status, 7);
}

#[test]
fn limits_that_leave_no_room_for_a_recording_leave_the_job_alone() {
    let folder = Folder::new();

    for limit in ["-f 0", "-n 4", "-n 5", "-n 6", "-n 8", "-n 10"] {
        let result = folder.sh(&format!("ulimit {limit}; exec {} echo ran", record()));

        assert_eq!(
            (result.status, result.out.as_str()),
            (0, "ran\n"),
            "{limit}"
        );
    }
}

#[test]
fn a_command_that_is_no_program_has_a_shells_status() {
    let result = Folder::new().sh(&format!("{} /dev/null", record()));

    assert_eq!(result.says("cannot run /dev/null").status, 126);
}
