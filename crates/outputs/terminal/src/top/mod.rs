//! The terminal view: its state, and what keys do to it.

mod draw;

use crate::RecentHistory;
use fabtop_engine::Figure;
use fabtop_model::{PortId, PortRef};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use std::time::Duration;

/// What the user asks of whoever feeds the board.
pub enum Request {
    Quit,
    Pause,
    /// By this many readings.
    Seek(i64),
}

#[derive(Clone, Copy, PartialEq)]
enum Pane {
    Ports,
    Findings,
    Apps,
}

struct State {
    pane: Pane,
    ranking: Figure,
    search: String,
    typing: bool,
    help: bool,
    /// The selected row of each pane.
    rows: [usize; 3],
    /// A port that stays selected as the ranking changes.
    followed: Option<PortRef>,
    ports: Vec<PortId>,
}

pub struct Top {
    terminal: ratatui::DefaultTerminal,
    state: State,
}

impl Drop for Top {
    fn drop(&mut self) {
        // A terminal that has gone cannot be restored.
        let _ = (self.terminal.show_cursor(), ratatui::try_restore());
    }
}

impl Top {
    /// Takes over the terminal until it is dropped, or a panic happens.
    pub fn open() -> std::io::Result<Top> {
        let state = State {
            pane: Pane::Ports,
            ranking: Figure::Stall,
            search: String::new(),
            typing: false,
            help: false,
            rows: [0; 3],
            followed: None,
            ports: Vec::new(),
        };
        Ok(Top {
            terminal: ratatui::try_init()?,
            state,
        })
    }

    pub fn draw(&mut self, board: &RecentHistory, status: &str) -> std::io::Result<()> {
        self.state.rank(board);
        self.terminal
            .draw(|frame| draw::screen(frame, &mut self.state, board, status))
            .map(drop)
    }

    /// Whether a key or a resize is waiting.
    pub fn wait(&self, longest: Duration) -> std::io::Result<bool> {
        event::poll(longest)
    }

    pub fn handle(&mut self, board: &RecentHistory) -> std::io::Result<Option<Request>> {
        Ok(match event::read()? {
            Event::Key(key) if key.kind == KeyEventKind::Press => self.state.press(key, board),
            _ => None,
        })
    }
}

impl State {
    fn rank(&mut self, board: &RecentHistory) {
        let (topology, search) = (&*board.topology, self.search.to_lowercase());
        let fitting: Vec<bool> = topology
            .nodes()
            .iter()
            .map(|node| {
                search.is_empty()
                    || format!("{} {}", node.name(), node.id)
                        .to_lowercase()
                        .contains(&search)
            })
            .collect();
        self.ports = topology
            .port_ids()
            .filter(|&port| topology[port].number > 0 && fitting[topology[port].node.index()])
            .collect();
        self.ports.sort_by_cached_key(|&port| {
            std::cmp::Reverse((
                board.figure(port, self.ranking),
                board.figure(port, Figure::Use),
            ))
        });
        let followed = self
            .followed
            .as_ref()
            .and_then(|port| topology.find_port(port));
        self.rows[0] = self
            .ports
            .iter()
            .position(|&port| Some(port) == followed)
            .unwrap_or(self.rows[0]);
    }

    fn port(&self, board: &RecentHistory) -> Option<PortId> {
        self.ports
            .get(self.rows[0])
            .copied()
            .filter(|port| port.index() < board.topology.ports().len())
    }

    fn go_to(&mut self, port: Option<PortRef>) {
        if port.is_some() {
            (self.pane, self.followed, self.search) = (Pane::Ports, port, String::new());
        }
    }

    /// The next port along a congestion tree: towards its root, or to the worst victim behind this one.
    fn along_tree(&self, board: &RecentHistory, towards_root: bool) -> Option<PortRef> {
        let here = board.topology.reference(self.port(board)?);
        board.report.findings.iter().find_map(|finding| {
            let at = finding.tree.iter().position(|branch| branch.port == here);
            match towards_root {
                _ if at.is_none() && !finding.ports.contains(&here) => None,
                true => finding.tree[at?]
                    .parent
                    .map_or(finding.ports.first(), |parent| {
                        Some(&finding.tree[parent].port)
                    })
                    .cloned(),
                false => finding
                    .tree
                    .iter()
                    .find(|branch| branch.parent == at)
                    .map(|branch| branch.port.clone()),
            }
        })
    }

    fn press(&mut self, key: KeyEvent, board: &RecentHistory) -> Option<Request> {
        let step = |state: &mut State, by: isize| {
            let row = &mut state.rows[state.pane as usize];
            (*row, state.followed) = (row.saturating_add_signed(by), None);
        };
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => {
                return Some(Request::Quit);
            }
            KeyCode::Char(letter) if self.typing => self.search.push(letter),
            KeyCode::Backspace if self.typing => drop(self.search.pop()),
            KeyCode::Enter if self.typing => self.typing = false,
            KeyCode::Char('q') => return Some(Request::Quit),
            _ if self.help => self.help = false,
            KeyCode::Esc => (self.typing, self.search) = (false, String::new()),
            KeyCode::Char('/') => {
                (
                    self.typing,
                    self.search,
                    self.pane,
                    self.followed,
                    self.rows[0],
                ) = (true, String::new(), Pane::Ports, None, 0)
            }
            KeyCode::Char('?' | 'h') => self.help = true,
            KeyCode::Tab => {
                self.pane = [Pane::Findings, Pane::Apps, Pane::Ports][self.pane as usize]
            }
            KeyCode::Char(letter @ ('u' | 's' | 'e')) => {
                (self.ranking, self.pane, self.followed, self.rows[0]) = (
                    [Figure::Use, Figure::Stall, Figure::Errors]["use".find(letter)?],
                    Pane::Ports,
                    None,
                    0,
                )
            }
            KeyCode::Down | KeyCode::Char('j') => step(self, 1),
            KeyCode::Up | KeyCode::Char('k') => step(self, -1),
            KeyCode::PageDown => step(self, 15),
            KeyCode::PageUp => step(self, -15),
            KeyCode::Enter if self.pane == Pane::Findings => self.go_to(
                board
                    .report
                    .findings
                    .get(self.rows[1])
                    .and_then(|finding| finding.ports.first().or(finding.victims.first()))
                    .cloned(),
            ),
            KeyCode::Enter | KeyCode::Char('p') => self.go_to(
                self.port(board)
                    .and_then(|port| board.topology[port].peer)
                    .map(|peer| board.topology.reference(peer)),
            ),
            KeyCode::Char(letter @ ('r' | 'v')) => {
                self.go_to(self.along_tree(board, letter == 'r'))
            }
            KeyCode::Char(' ') => return Some(Request::Pause),
            KeyCode::Left => return Some(Request::Seek(-1)),
            KeyCode::Right => return Some(Request::Seek(1)),
            KeyCode::Char('<') => return Some(Request::Seek(-60)),
            KeyCode::Char('>') => return Some(Request::Seek(60)),
            _ => {}
        }
        None
    }
}
