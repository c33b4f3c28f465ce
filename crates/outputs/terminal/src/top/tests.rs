use super::*;
use crate::testing::{branch, finding, leaf_port};
use fabtop_model::time::SECOND;
use fabtop_model::{
    CounterSet, Event, EventKind, FindingState, Frame, Layout, NodeKind, Rate, Severity, Subject,
    Topology, Windower, catalogue,
};
use insta::assert_snapshot;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Cell;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use std::sync::Arc;

/// The view over one leaf with three hosts.
///
/// The leaf's port 1 is a root, port 2 waits for it, and port 3 waits for port 2 and has errors.
struct Viewer {
    state: State,
    scene: Scene,
}

impl Viewer {
    fn new() -> Viewer {
        let mut root = finding(Severity::Critical, "congestion-root", "leaf[1]");
        root.ports = vec![leaf_port(1)];
        root.victims = vec![leaf_port(2), leaf_port(3)];
        root.tree = vec![branch(2, None), branch(3, Some(0))];

        let mut history = one_second_of(leaf_with_hosts());
        Arc::make_mut(&mut history.report).findings = vec![root];

        Viewer {
            state: State::default(),
            scene: Scene {
                history,
                ..Scene::default()
            },
        }
    }

    fn screen_of_size(&mut self, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal
            .draw(|frame| screen::draw(frame, &mut self.state, &self.scene, "live"))
            .unwrap();

        let mut lines = Vec::new();
        for cells in terminal.backend().buffer().content.chunks(width.into()) {
            let line: String = cells.iter().map(Cell::symbol).collect();
            lines.push(line.trim_end().to_owned());
        }

        lines.join("\n")
    }

    fn screen(&mut self) -> String {
        self.screen_of_size(80, 15)
    }

    /// Draws before the key, as the program does.
    fn press(&mut self, key: impl Into<KeyEvent>) -> Option<Request> {
        self.screen();
        keys::press(&mut self.state, key.into(), &self.scene)
    }

    fn type_text(&mut self, text: &str) {
        for letter in text.chars() {
            assert_eq!(self.press(KeyCode::Char(letter)), None);
        }
    }

    fn selected(&mut self) -> String {
        self.screen();
        let port = self.state.selected_port(&self.scene.history).unwrap();
        self.scene.history.topology.label(port)
    }
}

fn leaf_with_hosts() -> Topology {
    let mut topology = Topology::default();
    let leaf = topology.node("leaf".to_owned(), NodeKind::Switch);

    for number in 1..=3 {
        let host = topology.node(format!("gpu{number}"), NodeKind::Adapter);
        let near = topology.port(leaf, number);
        let far = topology.port(host, 1);
        topology.connect(near, far);
        topology[near].rate = Rate::parse("4xHDR");
    }

    topology
}

/// The history of one second, in which only the leaf's port 3 is read, and counts seven errors.
fn one_second_of(topology: Topology) -> RecentHistory {
    let port = topology.find_port(&leaf_port(3)).unwrap();
    let counters = CounterSet::new(vec![catalogue::counter("SymbolErrorCounter")]);
    let layout = Layout::new(Arc::new(topology), [(Subject::Port(port), counters)]);

    let mut before = Frame::empty(layout.clone(), 0);
    before.set(0, 0);
    let mut after = Frame::empty(layout, SECOND);
    after.set(0, 7);

    let mut windower = Windower::default();
    windower.push(&before);

    let mut history = RecentHistory::default();
    history.push(windower.push(&after).unwrap(), None);
    history
}

#[test]
fn the_first_screen_shows_the_ports_and_what_was_not_read_as_unknown() {
    assert_snapshot!(Viewer::new().screen(), @r"
    fabtop 1970-01-01T00:00:01Z live
    1 finding; worst: congestion-root leaf[1]
    PORT                   PEER                     USE STALL  ERRS STALL OVER TIME
    leaf[1]                gpu1                       -     -     -
    gpu1                   leaf[1]                    -     -     -
    leaf[2]                gpu2                       -     -     -
    gpu2                   leaf[2]                    -     -     -
    leaf[3]                gpu3                       -     -     7
    gpu3                   leaf[3]                    -     -     -
    ────────────────────────────────────────────────────────────────────────────────
    leaf[1] -> gpu1 (4xHDR)
    Sends unknown, receives unknown.
    congestion-root: It is slow. It was fast.

    ? help  Tab view  u s e rank  g group  Enter peer  / search  Space pause  q quit
    ");
}

#[test]
fn ranking_by_errors_brings_the_worst_port_first() {
    let mut viewer = Viewer::new();

    viewer.type_text("jje");

    assert_eq!(viewer.selected(), "leaf[3]");
    assert!(viewer.screen().contains("ERRORS OVER TIME"));
}

#[test]
fn keys_walk_a_congestion_tree_to_its_ends_and_cross_a_cable() {
    let mut viewer = Viewer::new();
    let mut visited = Vec::new();

    for key in "vvvrrrp".chars() {
        viewer.press(KeyCode::Char(key));
        visited.push(viewer.selected());
    }

    assert_eq!(
        visited.join(" "),
        "leaf[2] leaf[3] leaf[3] leaf[2] leaf[1] leaf[1] gpu1"
    );
}

#[test]
fn enter_on_a_finding_goes_to_its_port() {
    let mut viewer = Viewer::new();
    viewer.type_text("e");
    viewer.press(KeyCode::Tab);
    assert!(viewer.screen().contains("CRITICAL   congestion-root"));

    viewer.press(KeyCode::Enter);

    assert_eq!(viewer.selected(), "leaf[1]");
}

#[test]
fn letters_that_are_typed_into_a_search_are_not_commands() {
    let mut viewer = Viewer::new();

    viewer.type_text("/GPU2q");
    assert!(viewer.screen().contains("No port to show."));
    viewer.press(KeyCode::Backspace);

    assert_eq!(viewer.selected(), "gpu2");
    assert!(viewer.screen().ends_with("/GPU2"));
}

#[test]
fn control_c_quits_even_while_typing() {
    let mut viewer = Viewer::new();
    viewer.type_text("/");

    let request = viewer.press(KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL));

    assert_eq!(request, Some(Request::Quit));
}

#[test]
fn the_key_that_closes_the_help_does_nothing_else() {
    let mut viewer = Viewer::new();
    viewer.type_text("?");
    assert!(viewer.screen().contains("Press any key to go back."));

    assert_eq!(viewer.press(KeyCode::Left), None);
    assert_eq!(viewer.press(KeyCode::Left), Some(Request::Seek(-1)));
}

#[test]
fn the_selection_stops_at_the_last_row_and_its_page_is_shown() {
    let mut viewer = Viewer::new();

    viewer.press(KeyCode::PageDown);

    assert_eq!(viewer.selected(), "gpu3");
    let short_screen = viewer.screen_of_size(80, 11);
    assert!(short_screen.contains("\ngpu3  ") && !short_screen.contains("gpu1"));
}

#[test]
fn a_cleared_finding_says_so_wherever_it_appears() {
    let mut viewer = Viewer::new();
    let root = &mut Arc::make_mut(&mut viewer.scene.history.report).findings[0];
    root.state = FindingState::Cleared;
    root.last_seen = Some(0);
    let tag = "[cleared, last seen 1970-01-01T00:00:00Z]";

    assert_eq!(viewer.screen_of_size(100, 15).matches(tag).count(), 2);

    viewer.press(KeyCode::Tab);
    let screen = viewer.screen();
    assert!(screen.contains("\ncleared    congestion-root"));
    assert!(screen.contains("It was last seen at 1970-01-01T00:00:00Z."));
}

#[test]
fn every_pane_is_drawn_on_a_tiny_screen_with_nothing_to_show() {
    let mut viewer = Viewer::new();
    viewer.scene.history = RecentHistory::default();

    for _ in 0..4 {
        viewer.press(KeyCode::Tab);
        assert_eq!(viewer.screen_of_size(3, 2).split('\n').count(), 2);
    }
}

impl Viewer {
    /// Shows another topology from the second second on.
    fn change(&mut self, change: impl FnOnce(&mut Topology)) {
        let Scene { history, changes } = &mut self.scene;
        changes.set_topology(&history.topology, SECOND);

        let mut topology = Topology::clone(&history.topology);
        change(&mut topology);

        history.set_topology(&Arc::new(topology));
        changes.set_topology(&history.topology, 2 * SECOND);
    }
}

fn pull_second_cable(topology: &mut Topology) {
    topology.disconnect(topology.find_port(&leaf_port(2)).unwrap());
}

#[test]
fn a_pulled_link_comes_first_until_it_is_back() {
    let mut viewer = Viewer::new();

    viewer.change(pull_second_cable);

    assert_eq!(viewer.selected(), "leaf[2]");
    let screen = viewer.screen();
    assert!(screen.contains("leaf[2]                gpu2                    DOWN"));
    assert!(screen.contains("Down since 1970-01-01T00:00:02Z. It led to gpu2."));

    viewer.change(|topology| *topology = leaf_with_hosts());
    assert!(!viewer.screen().contains("DOWN"));
}

#[test]
fn a_cable_that_was_moved_or_not_read_is_not_down() {
    let mut moved = Viewer::new();
    moved.change(|topology| {
        let old = topology.find_port(&leaf_port(2)).unwrap();
        let host = topology[old].peer.unwrap();
        let new = topology.port(topology[old].node, 9);
        topology.disconnect(old);
        topology.connect(new, host);
    });

    let mut unread = Viewer::new();
    unread.change(|topology| {
        pull_second_cable(topology);
        topology.damaged = true;
    });

    assert!(!moved.screen().contains("DOWN"));
    assert!(!unread.screen().contains("DOWN"));
}

#[test]
fn hosts_are_ranked_by_lost_links_and_then_by_either_end_of_their_links() {
    let mut viewer = Viewer::new();
    viewer.change(pull_second_cable);

    viewer.type_text("eg");

    let screen = viewer.screen();
    let rows = screen.lines().skip(3).take(3);
    let rows: Vec<String> = rows.map(|row| row.replace(' ', "")).collect();
    assert_eq!(rows, ["gpu201-----", "gpu310----7", "gpu110-----"]);

    viewer.type_text("j");
    viewer.press(KeyCode::Enter);
    assert_eq!(viewer.selected(), "leaf[3]");
}

#[test]
fn a_selected_event_stays_selected_as_new_ones_come() {
    let flap_at = |number| Event {
        time: SECOND,
        kind: EventKind::LinkFlap,
        location: format!("leaf[{number}]\x1b"),
        summary: String::new(),
        ports: vec![leaf_port(number)],
        hosts: Vec::new(),
        finding: None,
    };
    let mut viewer = Viewer::new();
    viewer.state.pane = state::Pane::Events;
    viewer
        .scene
        .changes
        .add_events(vec![flap_at(2), flap_at(1)]);
    viewer.type_text("j");

    viewer.scene.changes.add_events(vec![flap_at(3)]);

    assert!(viewer.screen().contains("link-flap        leaf[3]\u{fffd}"));
    viewer.press(KeyCode::Enter);
    assert_eq!(viewer.selected(), "leaf[2]");
}

#[test]
fn the_sum_of_a_counter_names_its_lowest_and_highest_rank() {
    let set = CounterSet::new(vec![fabtop_model::Counter::plain("waits")]);
    let owners = (0..3).map(|rank| {
        let process = fabtop_model::Process {
            host: "n1".into(),
            pid: 10 + rank,
            command: "solver".into(),
            rank: Some(rank),
            ..Default::default()
        };
        (Subject::Process(Box::new(process)), set.clone())
    });
    let mut rises = Frame::empty(Layout::new(Arc::default(), owners), SECOND);
    rises.values = vec![50, 10, 90];
    rises.present.fill(true);

    let mut viewer = Viewer::new();
    let window = fabtop_model::Window::from_differences(rises, 1.0);
    viewer.scene.history.push(&window, None);
    viewer.press(KeyCode::Tab);
    viewer.press(KeyCode::Tab);

    let screen = viewer.screen();
    assert!(
        screen.contains("Lowest:  10 in n1 solver(11) rank 1"),
        "{screen}"
    );
    assert!(
        screen.contains("Highest: 90 in n1 solver(12) rank 2"),
        "{screen}"
    );
}
