//! Which of the shared input flags each command's help offers.
//!
//! Every command that reads an input accepts all the input flags, and scripts may rely on that.
//! Those that do not apply are left out of `-h`, and come last in `--help`.

use clap::{Arg, Command};

const COMPATIBILITY_HEADING: &str = "Accepted for compatibility, but of no use to this command";

// The groups of flags, by their long names.
const THIS_NODE: &[&str] = &["local", "root", "device", "exclude-device", "tofu-position"];
const SIMULATOR: &[&str] = &["sim", "topology", "seed"];
const PROMETHEUS: &[&str] = &["prometheus", "mapping"];
const PROMETHEUS_ACCESS: &[&str] = &[
    "prometheus-token-file",
    "prometheus-basic-file",
    "prometheus-ca-file",
];
const TIME_SPAN: &[&str] = &["since", "until"];
const HOSTS: &[&str] = &["nodes", "job"];
const COUNTER: &[&str] = &["counter"];
const PID: &[&str] = &["pid"];
const SKEW: &[&str] = &["skew"];
const ROUTING: &[&str] = &["routing"];
const EXTENT: &[&str] = &["tofu-extent"];

/// What does not apply to a command that reads only forwarding tables and cables.
const NOT_FOR_ROUTES: &[&[&str]] = &[
    THIS_NODE,
    PID,
    PROMETHEUS,
    PROMETHEUS_ACCESS,
    HOSTS,
    COUNTER,
    SKEW,
    EXTENT,
];

/// What does not apply to a command that sends its own datagrams on the live fabric.
const NOT_FOR_DATAGRAMS: &[&[&str]] = &[
    THIS_NODE,
    PID,
    SIMULATOR,
    PROMETHEUS,
    PROMETHEUS_ACCESS,
    TIME_SPAN,
    COUNTER,
    SKEW,
    ROUTING,
    EXTENT,
];

/// The long names of the input flags that do not apply to a command.
fn inapplicable_flags(command: &str) -> Vec<&'static str> {
    match command {
        "counters" => ROUTING.to_vec(),
        "events" => PID.to_vec(),
        "discover" => PID.to_vec(),
        "cables" | "ports" => [PID, COUNTER, SKEW, ROUTING].concat(),
        "trace" => [PID, HOSTS].concat(),
        "routes" => NOT_FOR_ROUTES.concat(),
        "plan" => [&NOT_FOR_ROUTES.concat(), ROUTING].concat(),
        "reset" => NOT_FOR_DATAGRAMS.concat(),
        "ping" => [&NOT_FOR_DATAGRAMS.concat(), HOSTS].concat(),
        _ => Vec::new(),
    }
}

/// What a command reads when no input is named.
fn default_input(command: &str) -> Option<&'static str> {
    match command {
        "diagnose" | "events" | "discover" | "cables" | "routes" | "trace" => {
            Some("the live fabric")
        }
        "ports" | "counters" | "top" | "record" | "serve" => Some("this node"),
        _ => None,
    }
}

/// Sets aside, in the help of a command, the input flags that do not apply to it, and names its
/// default input.
pub fn tidy(mut command: Command) -> Command {
    let inapplicable = inapplicable_flags(command.get_name());

    let mut ids = Vec::new();
    for arg in command.get_arguments() {
        if arg
            .get_long()
            .is_some_and(|long| inapplicable.contains(&long))
        {
            ids.push(arg.get_id().clone());
        }
    }

    // A changed flag moves to the end of the list, and so its heading comes last.
    for id in ids {
        command = command.mut_arg(id, set_aside);
    }

    if matches!(command.get_name(), "ping" | "reset") {
        command = command.mut_arg("files", |files| files.hide(true));
    }

    if let Some(input) = default_input(command.get_name()) {
        let example = command.get_after_help().cloned().unwrap_or_default();
        command = command.after_help(format!(
            "With no input named, it reads {input}.\n\n{example}"
        ));
    }

    command
}

fn set_aside(arg: Arg) -> Arg {
    arg.hide_short_help(true)
        .help_heading(COMPATIBILITY_HEADING)
}
