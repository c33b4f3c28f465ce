//! The docs' commands and queries run, the help fits each command, and the stated limits hold.

use crate::recordings::duckdb;
use crate::support::*;
use std::path::PathBuf;

/// The README, and then the pages under `docs` in the order of their names.
fn pages() -> Vec<PathBuf> {
    let root = fixture("../../../..");

    let mut pages = Vec::new();
    for entry in root.join("docs").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }

    pages.sort();
    pages.insert(0, root.join("README.md"));
    pages
}

/// The manual's code blocks in this language.
fn blocks(language: &str) -> Vec<String> {
    let opening = format!("{language}\n");
    let mut blocks = Vec::new();

    for page in pages() {
        for piece in std::fs::read_to_string(page).unwrap().split("```") {
            if let Some(block) = piece.strip_prefix(&opening) {
                blocks.push(block.to_owned());
            }
        }
    }
    blocks
}

/// Runs a command of a `console` block, which must print the lines that follow it there.
fn run_example(folder: &Folder, example: &str) {
    let (command, shown) = example.split_once('\n').unwrap();
    let command = command
        .replacen("cargo run --release --", "fabtop", 1)
        .replacen("fabtop", BINARY, 1);

    let result = folder.sh(&command);

    assert!(result.status < 2, "{command}: {}", result.err);
    for line in shown.lines().filter(|&line| line != "...") {
        result.says(line);
    }
}

#[test]
fn the_manuals_examples_print_what_it_shows() {
    let folder = Folder::new();
    let [config, scenario] = &blocks("toml")[..] else {
        panic!("expected a configuration and a scenario")
    };
    folder.write("fabtop.toml", config);
    folder.write("scenario.toml", scenario);

    let mut examples = 0;
    for block in blocks("console") {
        for example in block.split("$ ").skip(1) {
            run_example(&folder, example);
            examples += 1;
        }
    }
    assert!(examples > 8);

    // The queries read the recordings that the examples have made.
    for query in blocks("sql") {
        assert_ne!(duckdb(&folder, &query), "");
    }
}

/// The commands of `sh` blocks need hardware, so they cannot be run.
#[test]
fn the_manuals_other_commands_use_real_flags() {
    for line in blocks("sh").concat().lines() {
        let Some((_, rest)) = line.split_once("fabtop ") else {
            continue;
        };
        let command = rest.split(['#', '>']).next().unwrap();
        let arguments = command.split(" -- ").next().unwrap().replace('\'', "");

        let result = fabtop(&format!("{arguments} --help"));

        assert_eq!(result.status, 0, "{line}");
    }
}

#[test]
fn every_commands_help_has_an_example_and_a_man_page() {
    let folder = Folder::new();
    folder.fabtop("manual .");

    let commands = commands();

    assert_eq!(commands.len(), 20);
    for command in commands {
        fabtop(&format!("{command} --help")).says("Example: ");
        assert!(folder.path(&format!("man1/fabtop-{command}.1")).exists());
    }
}

#[test]
fn the_short_help_offers_only_the_flags_that_apply() {
    let ping = fabtop("ping -h").out;

    assert!(ping.contains("--mad-rate"), "{ping}");
    for flag in ["--pid", "--sim", "--since", "--prometheus", "[FILE]"] {
        assert!(!ping.contains(flag), "{flag} is in {ping}");
    }
}

#[test]
fn the_other_flags_come_last_in_the_long_help_and_are_accepted() {
    let help = fabtop("plan --help").out;

    let (useful, others) = help.split_once("Accepted for compatibility").unwrap();

    assert!(useful.contains("--seed <N>"), "{useful}");
    assert!(!useful.contains("--pid"), "{useful}");
    assert!(others.contains("--pid <PID>"), "{others}");
    assert_eq!(fabtop("plan --sim healthy --pid 3").status, 0);
}

#[test]
fn input_past_a_limit_is_refused_within_bounded_memory_and_time() {
    let folder = Folder::new();
    let discover = |source: &str| {
        let limits = "ulimit -v 3000000; ulimit -t 200";
        folder.sh(&format!("{source} | ({limits}; {BINARY} discover -)"))
    };

    discover("cat /dev/zero | gzip -1").refuses("longer than 1 MiB");
    discover("yes").refuses("no known format");
    discover("seq -f 'Ca 1 \"n%.0f\"' 1100000").refuses("more than 1000000 nodes");

    fabtop("diagnose --sim healthy --topology torus:100x100x100").refuses("can be simulated");
    fabtop("diagnose --sim healthy --nodes n[1-999999999]").refuses("more than");
}
