//! The terminal view in tmux, and the page in Chromium.

use crate::browser::Browser;
use crate::support::*;
use fabtop_lab::eventually;

/// A tmux server of its own.
struct Terminal(Folder);

impl Terminal {
    fn tmux(&self, arguments: &[&str]) -> String {
        Run::from(
            self.0
                .command("tmux")
                .args(["-u", "-S", "socket", "-f", "/dev/null"])
                .args(arguments)
                .output()
                .unwrap(),
        )
        .out
    }

    fn press(&self, keys: &str, then_shows: &str) {
        self.tmux(&[&["send-keys"], &keys.split(' ').collect::<Vec<_>>()[..]].concat());
        eventually(&format!("{then_shows} after {keys}"), || {
            self.tmux(&["capture-pane", "-p"]).contains(then_shows)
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
    let terminal = Terminal(Folder::new());
    terminal.0.fabtop("record --sim burst -o run");
    terminal.tmux(&[
        "new-session",
        "-d",
        "-x",
        "80",
        "-y",
        "24",
        &format!("{BINARY} top run --interval 1h; echo status $? $(stty -a | grep -o '.icanon'); sleep 600"),
    ]);
    let steps = [
        ("x", "No findings."),
        (
            "Right Right Right Right",
            "worst: congestion-root leaf06[5]",
        ),
        ("Tab", "Incast: more is sent"),
        ("Enter", "leaf06[5] -> node035 HCA-1 (4xHDR)\nSends"),
        ("v", "A victim of leaf06[5]"),
        ("r", "congestion-root: Incast"),
        ("p", "node035 HCA-1 -> leaf06[5]"),
        ("<", "No findings."),
        ("/ n o d e 0 0 7 Enter", "node007 HCA-1 -> leaf02[1]"),
        ("?", "sixty readings"),
        ("x Tab Tab", "No instrumented process"),
        ("Space", "replay"),
    ];
    steps
        .into_iter()
        .for_each(|(keys, shown)| terminal.press(keys, shown));
    [["3", "2"], ["120", "40"]]
        .into_iter()
        .for_each(|[x, y]| drop(terminal.tmux(&["resize-window", "-x", x, "-y", y])));
    terminal.press("u", "USE OVER TIME");
    terminal.press("q", "status 0 icanon");
    assert_eq!(
        terminal.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]),
        "0 1\n"
    );
    fabtop("top --sim healthy").refuses("needs a terminal");
}

#[test]
fn top_ends_when_its_terminal_goes() {
    let terminal = Terminal(Folder::new());
    terminal.tmux(&[
        "new-session",
        "-d",
        &format!("exec {BINARY} top --sim healthy"),
    ]);
    terminal.press("x", "SIMULATED");
    let status = format!(
        "/proc/{}/stat",
        terminal.tmux(&["display", "-p", "#{pane_pid}"]).trim()
    );
    drop(terminal);
    eventually("its end", || {
        !std::fs::read_to_string(&status).is_ok_and(|status| !status.contains(") Z"))
    });
}

#[test]
fn a_click_on_a_finding_shows_its_chart_and_names_stay_text() {
    let (folder, hostile) = (
        Folder::new(),
        "</script><img src=x onerror=document.title='owned'>",
    );
    folder.write(
        "names",
        (1..=62)
            .map(|node| {
                format!(
                    "{:#018x} \"{hostile}{node}\"\n",
                    0x02fa_b700_0000_0000u64 + 16 * node
                )
            })
            .collect::<String>(),
    );
    let found = folder
        .fabtop("diagnose --sim incast+bad-cable --node-name-map names --html page.html --json")
        .warnings();
    let agent = crate::service::Agent::start(
        &mut folder.command(BINARY),
        "--sim incast --node-name-map names",
    );
    let (browser, file) = (
        Browser::start(),
        format!("file://{}", folder.path("page.html").display()),
    );
    for (url, at, chart) in [
        (file, 1, "Errors: peak"),
        (agent.url.clone(), 0, "Use, %: peak 100"),
    ] {
        browser.open(&url);
        browser.click(&format!("#findings button:nth-child({})", at + 1));
        let location = text(&found[at]["location"]).replace("<->", "->");
        eventually(&location, || {
            let heading = browser.texts("#port").concat();
            location.starts_with(&heading)
                && heading.contains(hostile)
                && browser.texts("#charts").concat().contains(chart)
        });
        assert!(!browser.texts("#map .root").is_empty() && browser.texts("img").is_empty());
        assert_eq!(browser.texts("head title"), ["fabtop"]);
    }
}
