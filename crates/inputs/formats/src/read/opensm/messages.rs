//! What the messages of OpenSM's log mean.

use crate::text::numbers::hex;
use crate::text::words::{number_after, word_after};
use fabtop_model::time::SECOND;
use fabtop_model::{Guid, Logged, LoggedPort, Nanos, trap};
use rustc_hash::FxHashMap;

const SYSLOG_LEVEL: u8 = 0x80;

/// A manager of high priority stands by for a moment as it starts, until the master hands over.
const STARTING: Nanos = 60 * SECOND;

const MAX_QUOTED_CHARACTERS: usize = 100;

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Unknown,
    Standby,
    Master,
}

/// Turns messages into entries, and remembers what a later message needs of earlier ones.
#[derive(Default)]
pub struct Messages {
    role: Role,
    started: Option<Nanos>,
    /// An engine that the manager was told to use, and does not have.
    unknown_engine: Option<Box<str>>,
    /// The first engine that has failed in this sweep.
    failed_engine: Option<Box<str>>,
    /// The next line names a duplicated GUID.
    awaits_guid: bool,
    /// A trap's own line has only a LID. `None` is for a LID that several GUIDs have had.
    guids: FxHashMap<u16, Option<Guid>>,
}

impl Messages {
    /// Reads the first line of a message.
    pub fn read(&mut self, message: &str, level: u8, time: Nanos) -> Option<Logged> {
        self.awaits_guid = message.contains("Found duplicated node GUID");
        if self.awaits_guid {
            return None;
        }

        if message.contains("Notice") {
            return self.read_notice(message);
        }
        if message.ends_with("SUBNET UP") {
            return Some(Logged::SubnetUp);
        }
        if level == SYSLOG_LEVEL {
            return self.read_state(message, time);
        }

        read_port(message)
            .or_else(|| self.read_routing(message))
            .or_else(|| read_error(message))
    }

    /// Whether the manager is known to be master.
    pub fn is_master(&self) -> bool {
        self.role == Role::Master
    }

    /// Reads a further line of a message.
    pub fn read_continuation(&mut self, line: &str) -> Option<Logged> {
        if !std::mem::take(&mut self.awaits_guid) {
            return None;
        }

        Some(Logged::DuplicateGuid(Guid(number_after(line, "Node ")?)))
    }

    /// Gives a trap the GUID that the log has for its LID.
    pub fn identify(&self, logged: &mut Logged) {
        if let Logged::Trap { from, .. } = logged {
            from.guid = from.lid.and_then(|lid| *self.guids.get(&lid)?);
        }
    }

    fn read_notice(&mut self, message: &str) -> Option<Logged> {
        if message.contains("Reporting ") {
            let lid = number_after(message, " LID ")?;
            let guid = Guid(number_after(message, ", GUID ")?);

            let known = self.guids.entry(lid).or_insert(Some(guid));
            if *known != Some(guid) {
                *known = None;
            }
            return None;
        }

        if !message.contains("Received Generic Notice") {
            return read_error(message);
        }

        let number = number_after(message, "num:")?;
        trap::meaning(number)?;

        let (_, sender) = message.split_once(" from ")?;
        let from = LoggedPort {
            guid: None,
            lid: number_after(sender, "LID:"),
            number: number_after(sender, " Port "),
        };
        Some(Logged::Trap { number, from })
    }

    fn read_state(&mut self, message: &str, time: Nanos) -> Option<Logged> {
        let is_starting = self.started.is_some_and(|start| time - start < STARTING);
        let version = word_after(message, "OpenSM ");

        if version.is_some_and(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
            self.role = Role::Unknown;
            self.started = Some(time);
            self.unknown_engine = None;
            self.failed_engine = None;
            Some(Logged::Started)
        } else if message.ends_with("Entering MASTER state") {
            match std::mem::replace(&mut self.role, Role::Master) {
                Role::Standby if !is_starting => Some(Logged::TookOver),
                Role::Master => None,
                _ => Some(Logged::BecameMaster),
            }
        } else if message.ends_with("Entering STANDBY state") {
            let earlier = std::mem::replace(&mut self.role, Role::Standby);
            (earlier == Role::Master).then_some(Logged::SteppedDown)
        } else if message.ends_with("Exiting SM") {
            Some(Logged::Stopped)
        } else if message.ends_with("Errors during initialization") {
            Some(Logged::SweepFailed)
        } else if message.ends_with("SM port is down") {
            Some(Logged::OwnPortDown)
        } else if message.ends_with("non-matching sm_key") {
            Some(Logged::ForeignManager)
        } else {
            None
        }
    }

    fn read_routing(&mut self, message: &str) -> Option<Logged> {
        if let Some(before) = message.strip_suffix(" tables configured on all switches") {
            let failed = self.failed_engine.take();
            return Some(Logged::Routed {
                engine: last_word(before),
                failed: self.unknown_engine.clone().or(failed),
            });
        }

        if message.contains("No routing engine able") {
            self.failed_engine = None;
            return Some(Logged::NotRouted);
        }

        if let Some((before, _)) = message.split_once(": cannot build ") {
            self.failed_engine.get_or_insert(last_word(before));
        } else if message.contains("cannot find or setup routing engine") {
            self.unknown_engine.get_or_insert(last_word(message));
        }
        None
    }
}

fn last_word(text: &str) -> Box<str> {
    let word = text.rsplit(' ').next().unwrap_or_default();
    let letters = word.trim_matches('\'').chars();

    letters.take(MAX_QUOTED_CHARACTERS).collect()
}

fn read_port(message: &str) -> Option<Logged> {
    if let Some(guid) = number_after(message, " port with GUID:") {
        let port = LoggedPort {
            guid: Some(Guid(guid)),
            ..LoggedPort::default()
        };

        if message.contains("Removed port") {
            return Some(Logged::PortGone(port));
        }
        if message.contains("Discovered new port") {
            return Some(Logged::PortAdded(port));
        }
    }

    // The switch's description comes first, and may hold any words.
    let (subject, change) = message.rsplit_once(" changed state from ")?;
    let port = LoggedPort {
        guid: Some(Guid(number_after(subject, "Switch ")?)),
        lid: None,
        number: Some(port_number(&subject[subject.rfind(" port ")?..])?),
    };

    if change.ends_with("to DOWN") {
        Some(Logged::LinkDown(port))
    } else {
        change.starts_with("DOWN").then_some(Logged::LinkUp(port))
    }
}

/// Reads ` port 3`, which a label in brackets may follow.
fn port_number(text: &str) -> Option<u8> {
    let word = word_after(text, " port ")?;
    word.split('(').next()?.parse().ok()
}

fn read_error(message: &str) -> Option<Logged> {
    if message.contains("Partition configuration in error") {
        return Some(Logged::PartitionsRefused);
    }

    let duplicate = word_after(message, "Duplicate Port GUID ")
        .or_else(|| word_after(message, "port to itself:node "));
    if let Some(guid) = duplicate.and_then(|word| Guid::parse(word.trim_end_matches(['!', ',']))) {
        return Some(Logged::DuplicateGuid(guid));
    }

    let (_, rest) = message.split_once("ERR ")?;
    let (code, text) = rest.split_once(':')?;

    // A key's value follows its name.
    let mut text: String = text.trim().chars().take(MAX_QUOTED_CHARACTERS).collect();
    if let Some(start) = text.to_ascii_lowercase().find("key") {
        text.truncate(start + "key".len());
    }

    Some(Logged::Error {
        code: hex(code)?,
        text: text.into(),
        times: 1,
    })
}
