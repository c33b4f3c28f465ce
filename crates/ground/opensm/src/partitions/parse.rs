//! Reading the definitions of `partitions.conf`.
//!
//! A definition is a header, a colon, a list and a semicolon. The header must be on one line. In
//! the list, the end of a line parts entries as a comma does, and ends the flags of a group.

use super::groups::{Group, GroupFlags, names_other_partition};
use super::{DEFAULT_PKEY, EndPortKind, FULL_MEMBER, Membership, Partition, Partitions, Ports};
use crate::mistake::{Mistake, Parsed, content_lines};
use crate::number;
use std::collections::{HashMap, HashSet};
use std::net::Ipv6Addr;

/// The definition whose list is being read.
struct Definition {
    /// The partition's index, unless the header could not be read.
    partition: Option<usize>,
    line: usize,
    membership: Membership,
    flags: GroupFlags,
}

struct Parser {
    partitions: Partitions,
    index_by_pkey: HashMap<u16, usize>,
    index_by_name: HashMap<String, usize>,
    mgids: HashSet<Ipv6Addr>,
    last_generated_pkey: u16,
    mistakes: Vec<Mistake>,
    line: usize,
}

impl Partitions {
    /// Reads the text of `partitions.conf`.
    pub fn parse(text: &str) -> Parsed<Partitions> {
        let mut parser = Parser {
            partitions: Partitions::implied(Membership::Limited),
            index_by_pkey: HashMap::from([(DEFAULT_PKEY, 0)]),
            index_by_name: HashMap::from([("Default".to_owned(), 0)]),
            mgids: HashSet::new(),
            last_generated_pkey: 0,
            mistakes: Vec::new(),
            line: 0,
        };

        let mut open = None;
        for (line, content) in content_lines(text) {
            parser.line = line;

            for piece in content.split_inclusive(';') {
                parser.read_piece(piece.trim_end_matches(';').trim(), &mut open);
                if piece.ends_with(';') {
                    open = None;
                }
            }
        }

        if open.is_some() {
            let message = "the last definition has no end; add a semicolon".to_owned();
            parser
                .mistakes
                .push(Mistake::harmless(parser.line, message));
        }

        Parsed {
            value: parser.partitions,
            mistakes: parser.mistakes,
        }
    }
}

impl Parser {
    fn refuse(&mut self, message: String) {
        self.mistakes.push(Mistake::fatal(self.line, message));
    }

    fn doubt(&mut self, message: String) {
        self.mistakes.push(Mistake::doubtful(self.line, message));
    }

    /// Reads text that lies on one line and within one definition.
    fn read_piece(&mut self, piece: &str, open: &mut Option<Definition>) {
        if piece.is_empty() {
            return;
        }

        if let Some(definition) = open {
            let before_groups = piece.split("mgid").next().unwrap_or_default();
            if !before_groups.contains(':') {
                self.read_list(piece, definition);
                return;
            }

            let line = definition.line;
            self.refuse(format!(
                "the definition on line {line} has no end; add a semicolon"
            ));
        }

        let Some((header, list)) = piece.split_once(':') else {
            self.refuse("a definition starts with NAME=PKEY and a colon, on one line".to_owned());
            return;
        };

        let definition = self.read_header(header);
        self.read_list(list, &definition);
        *open = Some(definition);
    }

    fn read_header(&mut self, header: &str) -> Definition {
        let mut items = header.split(',').map(name_and_value);
        let (name, pkey) = items.next().unwrap_or_default();

        let mut definition = Definition {
            partition: self.partition_index(name, pkey),
            line: self.line,
            membership: Membership::Limited,
            flags: GroupFlags::default(),
        };
        let mut has_ipoib = false;
        let mut is_first_in_tables = false;

        for (flag, value) in items {
            match flag {
                "ipoib" => has_ipoib = true,
                "indx0" => is_first_in_tables = true,
                "defmember" => definition.membership = self.membership(value.unwrap_or_default()),
                _ => self.read_group_flag(flag, value, &mut definition.flags),
            }
        }

        if let Some(index) = definition.partition {
            let partition = &mut self.partitions.0[index];
            partition.sl = definition.flags.sl;
            partition.is_first_in_tables |= is_first_in_tables;
            if partition.line == 0 {
                partition.line = self.line;
            }

            if has_ipoib {
                let groups = definition.flags.broadcast_groups(partition.pkey, self.line);
                self.add_groups(index, groups);
            }
        }

        definition
    }

    /// Finds the partition that a header names, or adds it.
    fn partition_index(&mut self, name: &str, pkey: Option<&str>) -> Option<usize> {
        let starts_with_digit = name.starts_with(|letter: char| letter.is_ascii_digit());
        if pkey.is_none() && starts_with_digit {
            return self.partition_index("", Some(name));
        }

        let Ok(pkey) = number::within::<u16>(pkey.unwrap_or("0"), 0..=0xffff) else {
            self.refuse("a P_Key is a number up to 0xffff, with 0x if hexadecimal".to_owned());
            return None;
        };

        let mut pkey = pkey & !FULL_MEMBER;
        if pkey == 0 {
            if let Some(&index) = self.index_by_name.get(name) {
                return Some(index);
            }
            pkey = self.generate_pkey()?;
        }

        if let Some(&index) = self.index_by_pkey.get(&pkey) {
            let first = &self.partitions.0[index];
            if first.name != name && !name.is_empty() && pkey != DEFAULT_PKEY {
                self.doubt(format!(
                    "{name} has the key {pkey:#06x} of {} on line {}, so they are one partition; \
                     give it a key of its own",
                    first.name, first.line
                ));
            }
            return Some(index);
        }

        let index = self.partitions.0.len();
        self.partitions
            .0
            .push(Partition::new(name, pkey, self.line));
        self.index_by_pkey.insert(pkey, index);
        if !name.is_empty() {
            self.index_by_name.entry(name.to_owned()).or_insert(index);
        }

        Some(index)
    }

    fn generate_pkey(&mut self) -> Option<u16> {
        while self.last_generated_pkey < DEFAULT_PKEY {
            self.last_generated_pkey += 1;

            if !self.index_by_pkey.contains_key(&self.last_generated_pkey) {
                return Some(self.last_generated_pkey);
            }
        }

        self.refuse("no P_Key is left for this partition".to_owned());
        None
    }

    fn read_list(&mut self, list: &str, definition: &Definition) {
        let Some(index) = definition.partition else {
            return;
        };

        let mut items = list.split(',').map(name_and_value);
        while let Some((name, value)) = items.next() {
            if name == "mgid" {
                let mut flags = definition.flags.clone();
                for (flag, value) in items.by_ref() {
                    self.read_group_flag(flag, value, &mut flags);
                }

                self.read_group(index, value.unwrap_or_default(), &flags);
            } else if let Some(ports) = self.ports(name) {
                let membership = match value {
                    Some(word) => self.membership(word),
                    None => definition.membership,
                };

                self.partitions.0[index].add_member(ports, membership, self.line);
            }
        }
    }

    fn ports(&mut self, name: &str) -> Option<Ports> {
        match name {
            "" | "NONE" => None,
            "ALL" => Some(Ports::All),
            "ALL_CAS" => Some(Ports::OfKind(EndPortKind::Adapter)),
            "ALL_SWITCHES" => Some(Ports::OfKind(EndPortKind::Switch)),
            "ALL_ROUTERS" => Some(Ports::OfKind(EndPortKind::Router)),
            "SELF" => Some(Ports::Manager),
            _ => {
                let guid = number::parse(name).filter(|&guid| guid != 0);
                if guid.is_none() {
                    self.refuse(format!(
                        "\"{name}\" is no member; write a port's GUID with 0x, ALL, ALL_CAS, \
                         ALL_SWITCHES, ALL_ROUTERS or SELF"
                    ));
                }
                guid.map(Ports::Guid)
            }
        }
    }

    /// OpenSM takes any beginning of these words, such as `limi`.
    fn membership(&mut self, word: &str) -> Membership {
        let words = [
            ("full", Membership::Full),
            ("limited", Membership::Limited),
            ("both", Membership::Both),
        ];

        for (whole, membership) in words {
            if !word.is_empty() && whole.starts_with(word) {
                return membership;
            }
        }

        self.doubt(format!(
            "\"{word}\" is taken for limited; write full, limited or both"
        ));
        Membership::Limited
    }

    fn read_group_flag(&mut self, flag: &str, value: Option<&str>, flags: &mut GroupFlags) {
        match flags.set(flag, value.unwrap_or_default()) {
            Ok(false) if !flag.is_empty() => {
                self.doubt(format!("there is no flag \"{flag}\", so it is ignored"));
            }
            Ok(_) => {}
            Err(expected) => self.doubt(format!("{flag} is ignored; it must be {expected}")),
        }
    }

    fn read_group(&mut self, index: usize, address: &str, flags: &GroupFlags) {
        let pkey = self.partitions.0[index].pkey;

        match address.parse::<Ipv6Addr>() {
            Ok(mgid) if names_other_partition(mgid, pkey) => self.doubt(format!(
                "the group {mgid} is ignored, since it has another partition's key in it"
            )),
            Ok(mgid) if mgid.is_multicast() => {
                self.add_groups(index, flags.groups(mgid, pkey, self.line));
            }
            _ => self.doubt(format!(
                "the group \"{address}\" is ignored; an MGID looks like ff12:401b::1"
            )),
        }
    }

    fn add_groups(&mut self, index: usize, groups: Vec<Group>) {
        for group in groups {
            if self.mgids.insert(group.mgid) {
                self.partitions.0[index].groups.push(group);
            }
        }
    }
}

fn name_and_value(item: &str) -> (&str, Option<&str>) {
    match item.split_once('=') {
        Some((name, value)) => (name.trim(), Some(value.trim())),
        None => (item.trim(), None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EndPort;

    fn host(guid: u64) -> EndPort {
        EndPort {
            guid,
            kind: EndPortKind::Adapter,
            is_manager: false,
        }
    }

    fn clean(text: &str) -> Partitions {
        let parsed = Partitions::parse(text);
        assert_eq!(parsed.mistakes, []);
        parsed.value
    }

    #[test]
    fn without_a_rule_for_the_default_partition_only_the_manager_is_a_full_member() {
        let partitions = clean("team=0x12 : 0x5=full, 0x6;");
        let manager = EndPort {
            is_manager: true,
            ..host(7)
        };

        assert_eq!(partitions.pkeys(host(5), false), [0x7fff, 0x8012]);
        assert_eq!(partitions.pkeys(host(6), false), [0x7fff, 0x0012]);
        assert_eq!(partitions.pkeys(manager, false), [0xffff]);
        assert_eq!(Partitions::default().pkeys(host(6), false), [0xffff]);
    }

    #[test]
    fn the_last_entry_that_names_a_port_holds() {
        let partitions = clean("a=1 : 0x5=full, ALL=limited;\nb=2 : ALL_CAS=limi,\n 0x5=both;");

        assert_eq!(partitions.pkeys(host(5), false), [0x7fff, 1, 0x8002]);
        assert_eq!(partitions.pkeys(host(5), true), [0x7fff, 1, 0x8002, 2]);
    }

    #[test]
    fn a_partition_may_come_first_and_be_given_a_key() {
        let partitions = clean("a=1:;b,indx0,defmember=full:ALL;");

        assert_eq!(partitions.pkeys(host(5), false), [0x8002, 0x7fff]);
    }

    #[test]
    fn groups_inherit_the_definitions_flags_and_its_key() {
        let partitions = clean("a=0x12,ipoib,mtu=5:\n mgid=ff12:601b::16,rate=7\n ALL;");

        let groups = &partitions.find(0x8012).unwrap().groups;
        assert_eq!(groups[0].mgid.to_string(), "ff12:401b:8012::ffff:ffff");
        assert_eq!(groups[1].mgid.to_string(), "ff12:601b:8012::16");
        assert_eq!(
            (groups[1].mtu, groups[1].rate, groups[1].q_key),
            (5, 7, 0xb1b)
        );
    }

    #[test]
    fn a_missing_semicolon_costs_no_other_definition() {
        let parsed = Partitions::parse("a=1 : ALL=full\nb=2 : ALL=full;");

        assert_eq!(parsed.mistakes.len(), 1);
        assert!(parsed.mistakes[0].is_fatal && parsed.mistakes[0].message.contains("line 1"));
        assert_eq!(parsed.value.all().len(), 3);
    }

    #[test]
    fn keys_that_differ_only_in_their_top_bit_are_one_partition() {
        let parsed = Partitions::parse("a=0x0001 : 0x5;\nb=0x8001 : 0x6;");

        assert_eq!(parsed.value.all().len(), 2);
        assert!(!parsed.mistakes[0].is_fatal);
    }
}
