//! Ports that went down, from the events that their hosts logged.

use super::citation::Citation;
use super::directory::End;
use fabtop_model::{NcclEvent, PortId};

/// A port that went down, or an adapter that failed.
#[derive(Clone)]
pub struct Failure<'a> {
    pub end: End,
    pub port: Option<PortId>,
    pub is_of_adapter: bool,
    pub first: Citation<'a>,
    /// Where it became active again, if it was so in the end.
    pub recovery: Option<Citation<'a>>,
}

impl Failure<'_> {
    /// Whether the port may have been down at about that time.
    pub fn may_explain(&self, at: Citation) -> bool {
        !at.long_precedes(self.first) && !self.recovery.is_some_and(|end| end.long_precedes(at))
    }
}

/// The events of one port. Each process on the host logs every one of them.
#[derive(Default)]
pub struct PortHistory<'a> {
    first_error: Option<Citation<'a>>,
    last_error: Option<Citation<'a>>,
    last_active: Option<Citation<'a>>,
    is_of_adapter: bool,
}

impl<'a> PortHistory<'a> {
    pub fn add(&mut self, event: NcclEvent, first: Citation<'a>, last: Citation<'a>) {
        let latest = if event == NcclEvent::PortActive {
            &mut self.last_active
        } else {
            self.first_error.get_or_insert(first);
            &mut self.last_error
        };

        if !latest.is_some_and(|known| last.precedes(known)) {
            *latest = Some(last);
        }
        self.is_of_adapter |= event == NcclEvent::DeviceFatal;
    }

    pub fn failure(self, end: End, port: Option<PortId>) -> Option<Failure<'a>> {
        let last_error = self.last_error?;

        Some(Failure {
            end,
            port,
            is_of_adapter: self.is_of_adapter,
            first: self.first_error?,
            recovery: self.last_active.filter(|at| !at.precedes(last_error)),
        })
    }
}
