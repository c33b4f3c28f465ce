//! Multicast forwarding tables, as `ibroute -M`, `dump_fts -M` and OpenSM print them.
//!
//! ```text
//! Multicast mlids [0xc000-0xc3ff] of switch Lid 7 guid 0x00000000000000f0 (leaf01):
//!      Ports: 0 1 2 3 4
//!  MLid
//! 0xc000        x   x
//! 1 valid mlids dumped
//!
//! Switch 0x00000000000000f0
//! LID    : Out Port(s)
//! 0xC000 : 0x001  0x003
//! ```

use crate::part::Part;
use crate::read::reader::{Outcome, Reader};
use crate::text::numbers::{hex, number};
use crate::text::words::{number_after, starts_with_any, word_after};
use fabtop_model::text::listed;
use fabtop_model::{Guid, Mft, NodeId, NodeKind};
use std::sync::Arc;

const LID_DIGITS: usize = 4;
const MASK_DIGITS: usize = 4;

/// The spaces between a LID and the column of port 0. Each column is two wide.
const GRID_INDENT: usize = 6;

/// The most damaged tables that a problem names.
const MAX_LISTED: usize = 3;

/// Whether the line is the heading of a switch's table.
pub fn opens(line: &str) -> bool {
    line.starts_with("Multicast mlids [") || opensm_heading(line).is_some()
}

fn opensm_heading(line: &str) -> Option<u64> {
    hex(line
        .strip_prefix("Switch")?
        .trim_start()
        .strip_prefix("0x")?)
}

struct Dump {
    switch: NodeId,
    mft: Mft,
    /// Its closing line is still to come.
    is_open: bool,
    /// Its ports are given as masks, as with `-n`.
    has_masks: bool,
}

/// Reads the multicast tables of any number of switches.
#[derive(Default)]
pub struct MftReader {
    dumps: Vec<Dump>,
    /// Entries under a damaged heading must not go to the table before.
    is_in_table: bool,
}

impl Reader for MftReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if opens(line) {
            return Outcome::of(self.read_heading(line, part));
        }
        let Some(dump) = self.dumps.last_mut().filter(|_| self.is_in_table) else {
            return Outcome::Foreign;
        };

        if let Some(entry) = line.strip_prefix("0x") {
            Outcome::of(read_entry(entry, dump))
        } else if line.ends_with("mlids dumped") {
            let stated = line.split(' ').next().and_then(number);
            dump.mft.damaged |= line.contains("valid") && stated != Some(dump.mft.groups.len());
            dump.is_open = false;
            self.is_in_table = false;
            Outcome::Taken
        } else if is_column_heading(line) {
            dump.has_masks |= line.ends_with("Port Mask");
            Outcome::Taken
        } else {
            Outcome::Foreign
        }
    }

    fn note_lost_line(&mut self, _: &mut Part) {
        if let Some(dump) = self.dumps.last_mut().filter(|_| self.is_in_table) {
            dump.mft.damaged = true;
        }
    }

    fn finish(&mut self, part: &mut Part) {
        // OpenSM lists a switch only if it has an entry.
        for dump in &mut self.dumps {
            let is_cut = dump.mft.is_from_whole_subnet && dump.mft.groups.is_empty();
            dump.mft.damaged |= dump.is_open || is_cut;
        }

        let is_whole = self.dumps.iter().all(|dump| !dump.mft.damaged);
        let mut damaged = Vec::new();

        for mut dump in self.dumps.drain(..) {
            let switch = &mut part.topology[dump.switch];
            if dump.mft.damaged {
                damaged.push(switch.name());
            }

            dump.mft.is_from_whole_subnet &= is_whole;
            switch.mft = Some(Arc::new(dump.mft));
        }

        if !damaged.is_empty() {
            let message = format!(
                "the multicast table of {} is cut, damaged or partial, and is not judged; \
                 dump it again",
                listed(damaged, MAX_LISTED)
            );
            part.report_loss(part.line, message);
        }
    }
}

impl MftReader {
    fn read_heading(&mut self, line: &str, part: &mut Part) -> Option<()> {
        self.is_in_table = false;

        let of_opensm = opensm_heading(line);
        let guid = of_opensm.or_else(|| number_after(line, " guid "))?;
        let switch = part.topology.node(Guid(guid), NodeKind::Switch);

        // A table that was asked for from a later LID lacks those before it.
        let range = word_after(line, "mlids [");
        let mft = Mft {
            damaged: range.is_some_and(|range| !range.starts_with("0xc000")),
            is_from_whole_subnet: of_opensm.is_some(),
            ..Mft::default()
        };

        self.dumps.push(Dump {
            switch,
            mft,
            is_open: of_opensm.is_none(),
            has_masks: false,
        });
        self.is_in_table = true;
        Some(())
    }
}

fn is_column_heading(line: &str) -> bool {
    let is_tens = line.bytes().all(|byte| matches!(byte, b' ' | b'0'..=b'I'));

    starts_with_any(line, &["Ports:", "MLid", "LID"]) || (line.starts_with("0 ") && is_tens)
}

fn read_entry(entry: &str, dump: &mut Dump) -> Option<()> {
    let (lid, rest) = entry.split_at_checked(LID_DIGITS)?;
    let lid: u16 = hex(lid).filter(|&lid| lid >= Mft::FIRST_LID)?;

    let ports = if let Some(list) = rest.trim_start().strip_prefix(':') {
        listed_ports(list)?
    } else if dump.has_masks {
        masked_ports(rest.trim_start())?
    } else {
        marked_ports(rest)?
    };

    // A LID that comes again belongs to a table whose heading was lost.
    let is_new = !dump.mft.groups.contains_key(&lid);
    if is_new && !ports.is_empty() {
        dump.mft.groups.insert(lid, ports);
    }
    is_new.then_some(())
}

fn listed_ports(list: &str) -> Option<Vec<u8>> {
    let mut ports = Vec::new();

    for word in list.split_ascii_whitespace() {
        ports.push(hex(word
            .strip_prefix("0x")
            .filter(|digits| digits.len() == 3)?)?);
    }

    ports.sort_unstable();
    ports.dedup();
    (!ports.is_empty()).then_some(ports)
}

/// Each mask has 16 ports, and that of the lowest ports comes first.
fn masked_ports(masks: &str) -> Option<Vec<u8>> {
    let mut ports = Vec::new();

    for (position, start) in (0..masks.len()).step_by(MASK_DIGITS).enumerate() {
        let mask: u16 = hex(masks.get(start..start + MASK_DIGITS)?)?;

        for bit in (0..16).filter(|bit| mask & (1 << bit) != 0) {
            ports.push(u8::try_from(position * 16 + bit).ok()?);
        }
    }

    Some(ports)
}

/// Only its column tells which port a mark stands for, so one that has moved is damage.
fn marked_ports(row: &str) -> Option<Vec<u8>> {
    let mut ports = Vec::new();

    for (index, mark) in row.bytes().enumerate().filter(|&(_, mark)| mark != b' ') {
        let column = index.checked_sub(GRID_INDENT)?;
        if mark != b'x' || column % 2 != 0 {
            return None;
        }
        ports.push(u8::try_from(column / 2).ok()?);
    }

    Some(ports)
}

#[cfg(test)]
mod tests {
    use crate::testing::load_one;

    const HEADING: &str = "Multicast mlids [0xc000-0xc3ff] of switch Lid 7 guid 0xf0 (leaf01):\n";

    fn ports(text: &str) -> Option<Vec<u8>> {
        let topology = load_one(text).topology;
        let mft = topology.nodes()[0].mft.as_ref().unwrap();

        (!mft.damaged).then(|| mft.groups[&0xc001].clone())
    }

    #[test]
    fn the_three_layouts_give_the_same_ports() {
        let grid = "            0                   1\n     Ports: 0 1 2\n MLid\n\
                    0xc001        x                               x \n1 valid mlids dumped \n";
        let masks = " MLid       Port Mask\n0xc001      00020002\n1 valid mlids dumped \n";
        let list = "\nSwitch 0x00000000000000f0\nLID    : Out Port(s)\n0xC001 : 0x001  0x011 \n";

        assert_eq!(ports(&format!("{HEADING}{grid}")), Some(vec![1, 17]));
        assert_eq!(ports(&format!("{HEADING}{masks}")), Some(vec![1, 17]));
        assert_eq!(ports(list), Some(vec![1, 17]));
    }

    #[test]
    fn the_heading_of_a_unicast_table_is_not_one() {
        let loaded = load_one("dump_ucast_routes: Switch 0xf0\n0x0001 : 001  : 01   : yes\n");

        assert_eq!(loaded.problems, [""; 0]);
        assert!(loaded.topology.has_routes());
    }

    #[test]
    fn a_cut_table_or_one_that_lost_its_spaces_is_damaged() {
        let squeezed = "0xc001 x x\n1 valid mlids dumped\n";

        assert_eq!(ports(&format!("{HEADING}0xc001        x\n")), None);
        assert_eq!(ports(&format!("{HEADING}{squeezed}")), None);
        assert_eq!(ports("Switch 0xf0\n0xC001 : 0x001  0x0"), None);
    }
}
