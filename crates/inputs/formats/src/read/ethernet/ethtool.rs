//! `ethtool -S`, whole or as `grep` leaves it.
//!
//! ```text
//! root@gpu01:~# ethtool -S eth2
//! NIC statistics:
//!      rx_prio3_pause: 100
//! ```

use crate::part::{Part, Place};
use crate::read::UNKNOWN_HOST;
use crate::read::debris::is_debris;
use crate::read::reader::{Outcome, Reader};
use crate::readings::Column;
use crate::text::numbers::number;
use fabtop_model::text::printable;
use fabtop_model::{NodeKind, Role, catalogue};
use fabtop_topology::kind_of_interface;
use rustc_hash::{FxHashMap, FxHashSet};

const HEADER: &str = "NIC statistics:";

/// The name of an interface that nothing names. Later ones of the same host get a number.
const UNNAMED: &str = "interface";

/// The kernel has room for 32 bytes in a name.
const MAX_NAME_BYTES: usize = 32;

/// Whether the line is the header, or one of the counters that fabtop judges.
pub fn opens(line: &str) -> bool {
    let is_judged = |(name, _)| catalogue::of_interface(name).role != Role::Other;

    line == HEADER || counter(line).is_some_and(is_judged)
}

/// Broadcom's driver puts the number of a queue before a name, as in `[0]: rx_discards: 5`.
fn counter(line: &str) -> Option<(&str, u64)> {
    let (name, value) = line.rsplit_once(':')?;
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:[]#/() ".contains(&byte);

    let is_name = (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_in_name);
    Some((name, number(value.trim_ascii())?)).filter(|_| is_name)
}

/// The interface in a line that a loop has echoed, such as `eth2` or `== eth2 ==`.
fn heading(line: &str) -> Option<&str> {
    let name = line.trim_matches(['=', '-', '#', '*', ':', ' ']);
    let is_word = !name.contains([' ', ':', '@', '/', '\t']);

    (is_word && kind_of_interface(name) == Some(NodeKind::Adapter)).then_some(name)
}

/// Whether the line names the interface whose counters follow.
pub fn is_interface_heading(line: &str) -> bool {
    heading(line).is_some()
}

/// The counters of one interface.
struct Block {
    first_line: usize,
    /// The line of the command that printed it.
    command: Option<usize>,
    has_header: bool,
    /// Its interface has had a block before, so its values are left out.
    is_repeated: bool,
    columns: FxHashSet<Column>,
}

/// Reads the counters of any number of interfaces.
#[derive(Default)]
pub struct EthtoolReader {
    block: Option<Block>,
    /// How many blocks the latest command printed before the current one.
    earlier_blocks: usize,
    unnamed_blocks: usize,
    heading: Option<String>,
    columns: FxHashMap<String, Column>,
}

impl Reader for EthtoolReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if line == HEADER {
            self.start_block(true, part);
        } else if let Some(name) = heading(line) {
            self.heading = Some(name.into());
        } else if let Some((name, value)) = counter(line).filter(|_| !is_debris(line)) {
            self.add(name, value, part);
        } else {
            return Outcome::Foreign;
        }

        Outcome::Taken
    }

    fn follows_commands(&self) -> bool {
        true
    }

    fn finish(&mut self, part: &mut Part) {
        self.end_block(part);
    }
}

impl EthtoolReader {
    fn add(&mut self, name: &str, value: u64, part: &mut Part) {
        let column = match self.columns.get(name) {
            Some(&column) => column,
            None => {
                let column = part.readings.define(catalogue::of_interface(name));
                self.columns.insert(name.into(), column);
                column
            }
        };

        // Under a header, a name that comes again is that of another queue.
        let goes_on = self.block.as_ref().is_some_and(|block| {
            let is_new = block.has_header || !block.columns.contains(&column);
            is_new && block.command == part.command_line() && self.heading.is_none()
        });
        if !goes_on {
            self.start_block(false, part);
        }

        if let Some(block) = &mut self.block
            && block.columns.insert(column)
            && !block.is_repeated
        {
            part.readings.add(column, value);
        }
    }

    fn start_block(&mut self, has_header: bool, part: &mut Part) {
        let command = part.command_line();
        self.earlier_blocks = match &self.block {
            Some(block) if block.command == command => self.earlier_blocks + 1,
            _ => 0,
        };
        self.end_block(part);

        let interface = self.interface(part);
        let host = part.named_host().unwrap_or(UNKNOWN_HOST).to_owned();

        let known_ports = part.topology.ports().len();
        let port = part.topology.host_interface(&host, &interface);
        let is_repeated = port.index() < known_ports;

        if is_repeated {
            part.report_repeat(&printable(&interface));
        } else {
            part.readings.start_row(Place::Port(port), None);
        }

        self.block = Some(Block {
            first_line: part.line,
            command,
            has_header,
            is_repeated,
            columns: FxHashSet::default(),
        });
    }

    fn end_block(&mut self, part: &mut Part) {
        if let Some(block) = self.block.take().filter(|block| block.columns.is_empty()) {
            let message = "the output of ethtool -S has no counters; run the command again";
            part.report_loss(block.first_line, message);
        }
    }

    fn interface(&mut self, part: &mut Part) -> String {
        let before = std::mem::take(&mut part.lines_before).pop();
        let before = before.filter(|line| Some(line.number) > part.command_line());
        let first_heading = before.and_then(|line| heading(&line.text).map(Into::into));

        let given = part
            .command
            .as_ref()
            .and_then(|command| match &command.interfaces[..] {
                [only] => Some(only.clone()),
                several => several.get(self.earlier_blocks).cloned(),
            });

        if let Some(name) = self.heading.take().or(first_heading).or(given) {
            return name;
        }

        self.unnamed_blocks += 1;
        match self.unnamed_blocks {
            1 => UNNAMED.into(),
            number => format!("{UNNAMED}{number}"),
        }
    }
}
