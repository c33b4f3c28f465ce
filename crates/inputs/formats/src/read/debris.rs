//! The text that surrounds a tool's output, and is passed over without a word.

use crate::text::words::starts_with_any;

/// How comments, rules, banners and messages on standard error begin.
const BEGINNINGS: &[&str] = &[
    "#",
    "=~",
    "---",
    "```",
    "~~~",
    "ibwarn",
    "ibpanic",
    "iberror",
    "DR path",
    "src/",
    "Last login",
    "Script ",
    "logout",
    "exit",
    "[sudo]",
    "sep=",
];

/// The headings of `ibnetdiscover -g`, which come before the line by which it is recognised.
pub const CHASSIS_HEADINGS: &[&str] = &["Chassis ", "Non-Chassis", "Hostname:"];

/// Whether the line is a shell's prompt, with or without a command.
pub fn is_prompt(line: &str) -> bool {
    match line.split_once(['$', '#', '>', '%']) {
        Some((before, _)) if before.contains('@') || before.starts_with("bash-") => true,
        _ => line.starts_with('$'),
    }
}

/// Whether the line is `pdsh`, `clush` or `srun` saying that a host failed or did not answer.
pub fn is_shell_failure(line: &str) -> bool {
    const SHELLS: &[&str] = &["pdsh@", "clush: ", "srun: error: "];
    const FAILURES: [&str; 5] = ["xited with", "timeout", "timed out", "connect", "Killed"];

    starts_with_any(line, SHELLS) && FAILURES.iter().any(|words| line.contains(words))
}

/// Whether the line is a shell's own, as in `bash: ibstat: command not found`.
pub fn is_missing_command(line: &str) -> bool {
    let shell = line.split_once(": ").map(|(shell, _)| shell);

    shell.is_some_and(|shell| shell.ends_with("sh")) && line.contains("not found")
}

/// Whether the line is `ibstat` or `ibv_devinfo` giving up, before or after the devices it listed.
pub fn is_listing_failure(line: &str) -> bool {
    const BEGINNINGS: &[&str] = &[
        "Failed to open device",
        "Failed to query ",
        "Failed to get IB devices",
        "No IB devices found",
        "Cannot get stats ",
    ];

    line.contains("ibpanic:")
        || line.contains("stat of IB device ")
        || starts_with_any(line, BEGINNINGS)
}

/// Whether the line is a comment, a rule, a prompt, a banner or a message on standard error.
pub fn is_debris(line: &str) -> bool {
    is_prompt(line)
        || line.trim_end().ends_with(['#', '$', '>'])
        || starts_with_any(line, BEGINNINGS)
        || starts_with_any(line, CHASSIS_HEADINGS)
        || line.contains("iberror:")
        || !line.contains(char::is_alphanumeric)
}
