//! The timeline shows when things happened, and picks the time that all views show.

use super::charts::{ROOT, reader};
use super::drawing::{Drawing, chart, picked, seconds};
use crate::browser::{Browser, key};
use crate::service::Agent;
use crate::support::{BINARY, Folder};

const TIMELINE: &str = ".timeline .plot";
const INCAST: &str = "Incast: more is sent";

/// Waits until the view is drawn, and does or does not hold the incast.
fn wait_for_incast(browser: &Browser, is_shown: bool) {
    browser.wait_until(&format!(
        "document.querySelector('main .panel:not([aria-busy]) h1') && \
         document.querySelector('main').textContent.includes('{INCAST}') === {is_shown}"
    ));
}

/// A recording of ten seconds with a burst of two, and its server.
struct Burst {
    agent: Agent,
    start: f64,
    end: f64,
    _folder: Folder,
}

impl Burst {
    fn serve() -> Burst {
        let folder = Folder::new();
        folder.fabtop("record --sim burst -o run");
        let findings = folder.fabtop("diagnose run --json").warnings();
        let episode = &findings[0]["episodes"][0];

        Burst {
            agent: Agent::start(&mut folder.command(BINARY), "run"),
            start: seconds(&episode["start"]),
            end: seconds(&episode["end"]),
            _folder: folder,
        }
    }
}

#[test]
fn a_moment_of_a_recording_changes_the_findings_and_survives_reload_and_back() {
    let Burst {
        agent, start, end, ..
    } = &Burst::serve();
    let browser = reader();

    browser.open(&format!("{}#/finding/congestion-root:{ROOT}", agent.url));
    let used = Drawing::of(&browser, &chart("Utilisation"));
    used.assert_value(start + 0.5, Some(1.0));
    used.assert_value(end - 0.5, Some(1.0));
    assert!(used.value(start - 0.5).unwrap() < 0.5);
    assert!(used.value(end + 0.5).unwrap() < 0.5);

    browser.open(&format!("{}#/overview", agent.url));
    wait_for_incast(&browser, true);
    let timeline = Drawing::of(&browser, TIMELINE);
    assert!(timeline.has(&timeline.episodes, *start, *end));

    browser.move_to(timeline.point(end - 0.5));
    browser.wait_for_text(".timeline .plot-tip", "Worst stall87%");
    browser.wait_for_text(".timeline .plot-tip", "congestion-root at leaf06[5]");

    browser.click_at(timeline.point(start - 1.5));
    browser.wait_for_text(".timeline.is-past .time-shown", "as it was at");
    wait_for_incast(&browser, false);
    assert_eq!(picked(&browser, "to"), Some(start - 1.0));
    assert_eq!(picked(&browser, "from"), None);

    browser.reload();
    browser.wait_for(".timeline.is-past .picked");
    wait_for_incast(&browser, false);

    browser.click_at(Drawing::of(&browser, TIMELINE).point(end - 0.5));
    wait_for_incast(&browser, true);

    browser.back();
    wait_for_incast(&browser, false);
    assert_eq!(picked(&browser, "to"), Some(start - 1.0));

    browser.click(".timeline [data-key=present]");
    browser.wait_for_text(".timeline:not(.is-past) .time-shown", "All");
    wait_for_incast(&browser, true);

    browser.click(".timeline .episode.critical");
    browser.wait_until("location.hash.startsWith('#/finding/congestion-root')");
    wait_for_incast(&browser, true);
    assert_eq!(picked(&browser, "from"), Some(*start));
    assert_eq!(picked(&browser, "to"), Some(*end));
}

#[test]
fn spans_are_picked_by_dragging_and_by_the_keyboard() {
    let Burst {
        agent, start, end, ..
    } = &Burst::serve();
    let browser = reader();
    let length = || picked(&browser, "to").unwrap() - picked(&browser, "from").unwrap();
    let use_control = |name: &str| {
        let before = browser.address();
        browser.wait_for("#time .panel:not([aria-busy])");
        browser.type_into(&format!(".timeline [data-key={name}]"), key::ENTER);
        assert_ne!(browser.address(), before, "{name}");
    };

    browser.open(&agent.url);
    let timeline = Drawing::of(&browser, TIMELINE);
    browser.drag(timeline.point(start - 1.0), timeline.point(start - 3.0));
    browser.wait_for_text(".time-shown", "(2 s)");
    wait_for_incast(&browser, false);
    assert!((picked(&browser, "from").unwrap() - (start - 3.0)).abs() < 0.05);

    use_control("later");
    assert!((picked(&browser, "from").unwrap() - (start - 2.0)).abs() < 0.05);

    use_control("zoom-out");
    assert!((length() - 4.0).abs() < 0.1);

    // The span now ends within a pixel of the burst's first reading, on either side of it.
    use_control("later");
    wait_for_incast(&browser, true);

    use_control("present");
    browser.wait_for("#time .panel:not([aria-busy]) .timeline:not(.is-past)");

    // The first reading, then the one after it.
    browser.type_into(TIMELINE, &[key::HOME, key::ENTER].concat());
    assert_eq!(picked(&browser, "to"), Some(start - 3.0));
    use_control("later");
    assert_eq!(picked(&browser, "to"), Some(start - 2.0));

    browser.type_into(".time-chooser summary", key::ENTER);
    browser.press(&[key::TAB, key::ENTER].concat());
    browser.wait_for_text(".time-shown", "(5 min)");
    assert_eq!(picked(&browser, "to"), Some(end + 4.0));

    // How a field is typed into depends on the browser's language.
    browser.type_into(".time-chooser summary", key::ENTER);
    browser.script(
        "document.querySelector('[name=from]').value = '2026-03-01T14:30:00'; \
         document.querySelector('[name=to]').value = '2026-03-01T15:00:05';",
    );
    browser.type_into(".time-chooser form > button", key::ENTER);
    let exact = "from=2026-03-01T09%3A00%3A00Z&to=2026-03-01T09%3A30%3A05Z";
    assert!(browser.address().ends_with(exact));

    use_control("present");
    browser.wait_for(".timeline:not(.is-past) .episode");
    browser.type_into(TIMELINE, key::DOWN);
    browser.wait_for_text(".mark-caption", "leaf06[5]");
    browser.press(key::ENTER);
    browser.wait_for(".timeline.is-past");
}

#[test]
fn a_bare_topology_has_one_line_for_a_timeline() {
    let folder = Folder::new();
    let dump = folder.fabtop("discover --sim healthy --format ibnetdiscover");
    folder.write("topology.txt", dump.out);
    let agent = Agent::start(&mut folder.command(BINARY), "topology.txt");
    let browser = reader();

    browser.open(&agent.url);

    browser.wait_for_text(".timeline", "no past");
    assert!(browser.texts(".timeline svg, .timeline button").is_empty());
}
