//! The counters of the interface below one port, or of all members of its bond.
//!
//! A value's place in the driver's answer holds only while the list of names is the same. That
//! list changes with the settings, as when PFC is switched on for a priority.

use super::ethtool::{Ethtool, NAME_BYTES};
use super::names;
use super::tally::Tally;
use crate::selection::Selection;
use fabtop_model::{Counter, Netdev, Problem};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::io;

/// One port's counters from `ethtool -S`.
pub struct Statistics {
    /// The interface that the port is bound to.
    pub name: String,
    pub counters: Vec<Counter>,
    /// The value of each counter, if the last reading gave any.
    values: Vec<u64>,
    members: Vec<Member>,
    /// One for each counter, if the interface is a bond.
    tallies: Vec<Tally>,
    /// A reading has shown that the names have changed.
    pub has_stale_names: bool,
}

/// An interface that takes a cable.
struct Member {
    name: String,
    /// A hash of its list of names, unless that could not be read.
    fingerprint: Option<u64>,
    /// The length of that list.
    count: usize,
    /// The place of each of the port's counters in it.
    places: Vec<Option<usize>>,
    /// What was last read from those places.
    values: Vec<u64>,
}

impl Statistics {
    /// Lists the selected counters, which will follow those that the RDMA device has.
    pub fn list(
        ethtool: &mut Ethtool,
        netdev: &Netdev,
        of_device: &[Counter],
        selection: &Selection,
        problems: &mut Vec<Problem>,
    ) -> Statistics {
        let mut counters = Vec::new();
        let mut positions = FxHashMap::default();
        let mut members = Vec::new();

        for name in super::cabled_interfaces(netdev) {
            let listed = ethtool.names(name);
            let mut member = Member::new(name, listed.as_deref().ok());

            let listed = listed.unwrap_or_else(|error| {
                problems.push(member.unreadable(&error));
                &[]
            });
            for (place, padded) in listed.iter().enumerate() {
                let Some(counter) = names::counter(&names::text(padded), of_device, selection)
                else {
                    continue;
                };

                let position = *positions.entry(counter.name.clone()).or_insert_with(|| {
                    counters.push(counter);
                    counters.len() - 1
                });
                member.places.resize(counters.len(), None);
                member.places[position].get_or_insert(place);
            }
            members.push(member);
        }

        // Part of a bond's counts would pass for all of them.
        if members.iter().any(|member| member.fingerprint.is_none()) {
            counters.clear();
        }
        for member in &mut members {
            member.places.resize(counters.len(), None);
            member.values.resize(counters.len(), 0);
        }

        let mut tallies = Vec::new();
        if !netdev.members.is_empty() {
            tallies.extend(counters.iter().map(|it| Tally::new(it, members.len())));
        }

        Statistics {
            name: netdev.name.clone(),
            values: Vec::with_capacity(tallies.len()),
            counters,
            members,
            tallies,
            has_stale_names: false,
        }
    }

    /// Lets a bond's counters go on from where an earlier scan's have got to.
    pub fn resume(&mut self, earlier: &Statistics) {
        let place_then = |member: &Member| {
            let mut members = earlier.members.iter();
            members.position(|other| other.name == member.name)
        };
        let places: Vec<Option<usize>> = self.members.iter().map(place_then).collect();

        let names = earlier.counters.iter().map(|counter| &counter.name);
        let tallies: FxHashMap<&String, &Tally> = names.zip(&earlier.tallies).collect();

        for (counter, tally) in self.counters.iter().zip(&mut self.tallies) {
            if let Some(earlier) = tallies.get(&counter.name) {
                tally.resume(earlier, &places);
            }
        }
    }

    /// The value of each counter, or none at all if an interface fails.
    pub fn read(&mut self, ethtool: &mut Ethtool, problems: &mut Vec<Problem>) -> &[u64] {
        if self.counters.is_empty() {
            return &[];
        }

        for member in self.members.iter_mut().filter(|member| member.count > 0) {
            match ethtool.values(&member.name) {
                Ok(answer) if answer.len() == member.count => member.keep(answer),
                Ok(_) => {
                    self.has_stale_names = true;
                    return &[];
                }
                Err(error) => {
                    problems.push(member.unreadable(&error));
                    return &[];
                }
            }
        }

        if self.tallies.is_empty() {
            return &self.members[0].values;
        }

        self.values.clear();
        for (position, tally) in self.tallies.iter_mut().enumerate() {
            let of_members = self.members.iter().map(|member| member.value(position));
            self.values.push(tally.add(of_members));
        }
        &self.values
    }

    /// Whether an interface now has other names, of which there may be just as many.
    pub fn names_changed(&self, ethtool: &mut Ethtool) -> bool {
        self.members.iter().any(|member| {
            let names = ethtool.names(&member.name).ok();
            names.map(fingerprint) != member.fingerprint
        })
    }
}

impl Member {
    fn new(name: &str, names: Option<&[[u8; NAME_BYTES]]>) -> Member {
        Member {
            name: name.to_owned(),
            fingerprint: names.map(fingerprint),
            count: names.unwrap_or_default().len(),
            places: Vec::new(),
            values: Vec::new(),
        }
    }

    fn keep(&mut self, answer: &[[u8; 8]]) {
        for (value, place) in self.values.iter_mut().zip(&self.places) {
            if let Some(place) = *place {
                *value = u64::from_ne_bytes(answer[place]);
            }
        }
    }

    fn value(&self, position: usize) -> Option<u64> {
        self.places[position].map(|_| self.values[position])
    }

    #[cold]
    fn unreadable(&self, error: &io::Error) -> Problem {
        let message = format!("`ethtool -S` cannot be read: {error}; its pauses are unknown");
        Problem::new(&self.name, message)
    }
}

fn fingerprint(names: &[[u8; NAME_BYTES]]) -> u64 {
    FxBuildHasher.hash_one(names.as_flattened())
}
