//! Keeping the readers of each host of a file apart.

use super::dispatch::OpenPart;
use super::{MAX_HOSTS, Parser, Refusal};
use crate::part::ForeignLine;
use crate::read::comments::Comment;
use crate::read::registry::FORMATS;
use std::collections::BTreeSet;
use std::collections::VecDeque;
use std::mem;

/// The lines of one host, or those that name none.
pub(super) struct Stream {
    pub host: Option<String>,
    pub has_output: bool,
    /// The last lines that were of no format, and no comments.
    pub foreign_lines: VecDeque<ForeignLine>,
    /// Indexed by the format's rank.
    pub open_parts: Vec<Option<Box<OpenPart>>>,
    /// The rank of the format that is being read.
    pub current: usize,
    /// The comments that wait for the output that they speak of.
    pub comments: Vec<Comment>,
}

impl Stream {
    pub(super) fn new(host: Option<String>) -> Stream {
        Stream {
            host,
            has_output: false,
            foreign_lines: VecDeque::new(),
            open_parts: FORMATS.iter().map(|_| None).collect(),
            current: 0,
            comments: Vec::new(),
        }
    }
}

impl Parser {
    /// The hosts in whose lines a format was recognised.
    pub fn hosts_with_output(&self) -> BTreeSet<String> {
        let streams = self.other_streams.values().chain([&self.stream]);
        let with_output = streams.filter(|stream| stream.has_output);

        with_output
            .filter_map(|stream| stream.host.clone())
            .collect()
    }

    /// Reads a line that each of these hosts printed, or that names no host.
    pub fn read_for(&mut self, hosts: &[String], number: usize, text: &str) -> Result<(), Refusal> {
        if hosts.is_empty() {
            self.switch_to(None);
            return self.read_line(number, text);
        }

        for host in hosts {
            self.switch_to(Some(host));
            if self.other_streams.len() > MAX_HOSTS {
                return Err(Refusal::TooManyHosts);
            }
            self.read_line(number, text)?;
        }

        Ok(())
    }

    fn switch_to(&mut self, host: Option<&String>) {
        if self.stream.host.as_ref() == host {
            return;
        }

        let host = host.cloned();
        let known = self.other_streams.remove(&host);
        let next = known.unwrap_or_else(|| Stream::new(host));

        let previous = mem::replace(&mut self.stream, next);
        self.other_streams.insert(previous.host.clone(), previous);
    }

    /// Ends the output of every host. Problems that come later are of the file as a whole.
    pub fn close_streams(&mut self) {
        self.switch_to(None);
        self.close_stream();

        for stream in mem::take(&mut self.other_streams).into_values() {
            self.stream = stream;
            self.close_stream();
        }
        self.stream = Stream::new(None);
    }

    fn close_stream(&mut self) {
        // The banner of a file that is not read says nothing of the output before it.
        if !self.is_after_banner {
            self.apply_comments();
        }
        for rank in 0..FORMATS.len() {
            self.close_part(rank);
        }
    }
}
