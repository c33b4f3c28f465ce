//! The frames with which Ethernet stops a sender: PAUSE for a whole link, and PFC for priorities.

use fabtop_model::catalogue::PRIORITIES;
use std::collections::BTreeMap;
use std::fmt;

/// The EtherType of MAC control frames.
pub const MAC_CONTROL: u16 = 0x8808;

// Their opcodes.
const LINK_PAUSE: u16 = 0x0001;
const PRIORITY_PAUSE: u16 = 0x0101;

/// An Ethernet address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mac(pub [u8; 6]);

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let octets = self.0.map(|octet| format!("{octet:02x}"));
        f.write_str(&octets.join(":"))
    }
}

/// What a frame asks of one priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct PauseRequest {
    /// The priority, or `None` for the whole link.
    pub priority: Option<u8>,
    /// How long to stop, in units of 512 bit times. Zero ends a pause.
    pub quanta: u16,
}

/// A PAUSE or PFC frame.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pause {
    /// The port that cannot take in more.
    pub source: Mac,
    /// It is `PAUSE` or `PFC`.
    pub operation: &'static str,
    /// One request for each priority that the frame enables.
    pub requests: Vec<PauseRequest>,
}

impl Pause {
    /// Decodes the body of a MAC control frame. Returns `None` if it is no pause, or is cut.
    pub(crate) fn decode(source: Mac, body: &[u8]) -> Option<Pause> {
        let mut words = body
            .chunks_exact(2)
            .map(|word| u16::from_be_bytes([word[0], word[1]]));

        let mut requests = Vec::new();
        let operation = match words.next()? {
            LINK_PAUSE => {
                requests.push(PauseRequest {
                    priority: None,
                    quanta: words.next()?,
                });
                "PAUSE"
            }
            PRIORITY_PAUSE => {
                let enabled = words.next()?;

                for priority in 0..PRIORITIES {
                    let quanta = words.next()?;
                    if enabled & (1 << priority) != 0 {
                        let priority = Some(priority);
                        requests.push(PauseRequest { priority, quanta });
                    }
                }
                "PFC"
            }
            _ => return None,
        };

        Some(Pause {
            source,
            operation,
            requests,
        })
    }
}

/// What one sender asked of one priority.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct PauseSums {
    /// The sender's address.
    pub source: String,
    /// The priority, or `None` for the whole link.
    pub priority: Option<u8>,
    /// How many frames asked for a pause.
    pub pauses: u64,
    /// How many ended one.
    pub resumes: u64,
    /// The quanta of all pauses. Each frame replaces the last, so less time may have been paused.
    pub quanta: u64,
}

/// The pauses of a capture.
#[derive(Default)]
pub struct Pauses(BTreeMap<(Mac, Option<u8>), PauseSums>);

impl Pauses {
    /// Counts a frame for each priority that it names.
    pub fn add(&mut self, pause: &Pause) {
        for request in &pause.requests {
            let entry = self.0.entry((pause.source, request.priority));
            let sums = entry.or_insert_with(|| PauseSums {
                source: pause.source.to_string(),
                priority: request.priority,
                ..PauseSums::default()
            });

            sums.quanta += u64::from(request.quanta);
            if request.quanta == 0 {
                sums.resumes += 1;
            } else {
                sums.pauses += 1;
            }
        }
    }

    /// The sums, in the order of senders and priorities.
    pub fn by_sender(self) -> Vec<PauseSums> {
        self.0.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(words: &[u16]) -> Option<Pause> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
        Pause::decode(Mac([2, 0, 0, 0, 0, 0xab]), &bytes)
    }

    const PFC: [u16; 10] = [0x0101, 0b1001, 0, 7, 7, 500, 7, 7, 7, 7];

    #[test]
    fn only_enabled_priorities_count_and_zero_quanta_resume() {
        let mut pauses = Pauses::default();
        for words in [&PFC[..], &PFC, &[1, 9]] {
            pauses.add(&decode(words).unwrap());
        }

        let sums = pauses.by_sender();
        let row = |sums: &PauseSums| (sums.priority, sums.pauses, sums.resumes, sums.quanta);
        assert_eq!(
            sums.iter().map(row).collect::<Vec<_>>(),
            [(None, 1, 0, 9), (Some(0), 0, 2, 0), (Some(3), 2, 0, 1000)]
        );
        assert_eq!(sums[0].source, "02:00:00:00:00:ab");
    }

    #[test]
    fn a_cut_frame_and_other_mac_control_are_no_pauses() {
        for length in 0..PFC.len() {
            assert_eq!(decode(&PFC[..length]), None);
        }
        assert_eq!(decode(&[2, 9]), None);
    }
}
