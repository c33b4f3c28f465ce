//! The docs' commands and queries run, help has examples, and the stated limits hold.

use crate::support::*;

/// The lines of the manual's code blocks in this language.
fn blocks(language: &str) -> Vec<String> {
    let root = fixture("../../../..");
    let mut pages: Vec<_> = root
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "md")
        .collect();
    pages.sort();
    let text: String = [root.join("README.md")]
        .into_iter()
        .chain(pages)
        .map(|page| std::fs::read_to_string(page).unwrap())
        .collect();
    text.split("```")
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .map(Into::into)
        .collect()
}

/// A `console` block's commands run anywhere, and print the lines that follow them. An `sh` block's need hardware, so
/// only their flags are checked.
#[test]
fn the_manuals_commands_run() {
    let (folder, mut ran) = (Folder::new(), 0);
    let [config, scenario] = &blocks("toml")[..] else {
        panic!("expected a configuration and a scenario")
    };
    folder
        .write("fabtop.toml", config)
        .write("scenario.toml", scenario);
    for step in blocks("console")
        .iter()
        .flat_map(|block| block.split("$ ").skip(1))
    {
        let (command, shown) = step.split_once('\n').unwrap();
        let command = command
            .replacen("cargo run --release --", "fabtop", 1)
            .replacen("fabtop", BINARY, 1);
        let result = Run::from(
            folder
                .command("sh")
                .args(["-c", &command])
                .output()
                .unwrap(),
        );
        assert!(result.status < 2, "{command}: {}", result.err);
        shown
            .lines()
            .filter(|line| *line != "...")
            .for_each(|line| _ = result.says(line));
        ran += 1;
    }
    blocks("sql")
        .iter()
        .for_each(|query| assert_ne!(crate::recordings::duckdb(&folder, query), ""));
    for line in blocks("sh")
        .iter()
        .flat_map(|block| block.lines())
        .filter_map(|line| Some(line.split_once("fabtop ")?.1))
    {
        let arguments = line
            .split(['#', '>'])
            .next()
            .unwrap()
            .split(" -- ")
            .next()
            .unwrap();
        assert_eq!(
            folder
                .fabtop(&format!("{} --help", arguments.replace('\'', "")))
                .status,
            0,
            "{line}"
        );
    }
    assert!(ran > 8);
}

#[test]
fn every_commands_help_has_an_example_and_a_man_page() {
    let (folder, help) = (Folder::new(), fabtop("--help").out);
    folder.fabtop("manual .");
    let commands: Vec<&str> = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .filter(|&name| name != "help")
        .collect();
    assert_eq!(commands.len(), 15);
    for command in commands {
        fabtop(&format!("{command} --help")).says("Example: ");
        assert!(folder.path(&format!("man1/fabtop-{command}.1")).exists());
    }
}

#[test]
fn input_past_a_limit_is_refused_within_bounded_memory_and_time() {
    let folder = Folder::new();
    let cases = [
        ("cat /dev/zero | gzip -1", "longer than 1 MiB"),
        ("yes", "no known format"),
        ("seq -f 'Ca 1 \"n%.0f\"' 1100000", "more than 1000000 nodes"),
    ];
    for (source, refusal) in cases {
        Run::from(
            folder
                .command("sh")
                .args([
                    "-c",
                    &format!("{source} | (ulimit -v 3000000; ulimit -t 200; {BINARY} discover -)"),
                ])
                .output()
                .unwrap(),
        )
        .refuses(refusal);
    }
    fabtop("diagnose --sim healthy --topology torus:100x100x100").refuses("can be simulated");
    fabtop("diagnose --sim healthy --nodes n[1-999999999]").refuses("more than");
}
