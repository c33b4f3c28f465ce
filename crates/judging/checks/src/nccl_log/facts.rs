//! The warnings of all logs, sorted by what they mean.

use super::citation::Citation;
use super::directory::{Directory, End, only};
use super::failure::{Failure, PortHistory};
use fabtop_model::text::printable;
use fabtop_model::{NcclCompletion, NcclEvent, NcclLog, NcclTrouble, NcclWarning};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

const WR_FLUSH_ERR: u32 = 5;
const RETRY_EXC_ERR: u32 = 12;

/// The statuses of a request that the program, or the host's setup, got wrong.
const MISUSES: [(u32, &str); 9] = [
    (1, "local length error"),
    (2, "local QP operation error"),
    (4, "local protection error"),
    (6, "memory window bind error"),
    (8, "local access error"),
    (9, "remote invalid request"),
    (10, "remote access error"),
    (11, "remote operation error"),
    (13, "receiver not ready"),
];

/// How the peer of a timeout came by its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// A log or the topology has its address, or else it has no name.
    Stated,
    /// No other host fits.
    Inferred,
    /// It is one of several that fit.
    Possible,
}

/// Retries that ran out.
#[derive(Clone)]
pub struct Timeout<'a> {
    pub from: End,
    pub peer: End,
    /// The address of the peer's socket.
    pub address: &'a str,
    pub naming: Naming,
    pub at: Citation<'a>,
}

impl Timeout<'_> {
    /// The peer's host, or else its address. It is empty if the log gives neither.
    pub fn peer_name(&self) -> &str {
        if self.peer.host.is_empty() {
            self.address
        } else {
            &self.peer.host
        }
    }

    /// The peer's end. Unless a GID says otherwise, NCCL joins adapters of the same rail.
    pub fn far_end(&self) -> End {
        End {
            host: self.peer_name().into(),
            adapter: self.peer.adapter.clone().or(self.from.adapter.clone()),
        }
    }
}

/// The end of a process, for a reason of its own.
#[derive(Clone)]
pub struct Death<'a> {
    /// Its host, or else its address. It is empty where the whole job was ended.
    pub name: String,
    pub how: &'a str,
    /// It is known only from a closed socket, and the host's own log is not in view.
    pub is_hearsay: bool,
    pub at: Citation<'a>,
}

impl Death<'_> {
    pub fn sentence(&self) -> String {
        match self.name.as_str() {
            "" => format!("The job was ended ({}), at {}", self.how, self.at),
            name => format!("A process on {name} ended ({}), at {}", self.how, self.at),
        }
    }
}

/// A warning that is only quoted.
pub struct Remark<'a> {
    pub host: &'a str,
    pub text: String,
    pub at: Citation<'a>,
}

impl fmt::Display for Remark<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "at {}: \"{}\"", self.at, printable(&self.text))
    }
}

/// All that the logs tell of.
#[derive(Default)]
pub struct Facts<'a> {
    /// The earliest comes first, as far as that is known.
    pub timeouts: Vec<Timeout<'a>>,
    pub failures: Vec<Failure<'a>>,
    pub deaths: Vec<Death<'a>>,
    pub misuses: Vec<Remark<'a>>,
    /// The first flush error. A queue gives those for all its requests once one has failed.
    pub flushed: Option<Remark<'a>>,
    /// PyTorch's word that a collective never ended.
    pub hung: Option<Remark<'a>>,
    /// The first process that does without RDMA.
    pub over_tcp: Option<Remark<'a>>,
    /// The first warning that is not understood, and may be of the network.
    pub unread: Option<Remark<'a>>,
    /// The first that is not of the network.
    pub of_the_host: Option<Remark<'a>>,
}

impl<'a> Facts<'a> {
    pub fn gather(logs: &'a [Arc<NcclLog>], directory: &Directory) -> Facts<'a> {
        let mut facts = Facts::default();
        let mut ports: BTreeMap<(End, Option<u8>), PortHistory> = BTreeMap::new();

        let all = logs.iter().flat_map(|log| &log.warnings);
        let with_host = all.filter(|warning| !warning.host.is_empty());
        let signed: BTreeSet<_> = with_host.filter_map(gist).collect();

        for (run, log) in logs.iter().enumerate() {
            let cite = |line| Citation {
                run,
                file: &log.file,
                line,
            };

            for warning in &log.warnings {
                // The program may quote a warning that NCCL has logged too.
                if warning.host.is_empty() && gist(warning).is_some_and(|it| signed.contains(&it)) {
                    continue;
                }

                match &warning.what {
                    NcclTrouble::Event {
                        adapter,
                        port,
                        event:
                            event @ (NcclEvent::PortError
                            | NcclEvent::PortActive
                            | NcclEvent::DeviceFatal),
                    } => {
                        let end = end_of(warning, adapter, None, directory);
                        let history = ports.entry((end, *port)).or_default();
                        history.add(*event, cite(warning.first), cite(warning.last));
                    }
                    _ => facts.add(warning, cite(warning.first), directory),
                }
            }
        }

        for ((end, number), history) in ports {
            let port = directory.port(&end, number);
            facts.failures.extend(history.failure(end, port));
        }
        facts.name_peers_alike();

        if facts.timeouts.iter().all(|one| one.at.line.time.is_some()) {
            facts.timeouts.sort_by_key(|one| one.at.line.time);
        }
        facts
    }

    fn add(&mut self, warning: &'a NcclWarning, at: Citation<'a>, directory: &Directory) {
        let remark = |text: &str| Remark {
            host: &warning.host,
            text: text.into(),
            at,
        };

        match &warning.what {
            NcclTrouble::Completion(completion) => match completion.status {
                RETRY_EXC_ERR => self
                    .timeouts
                    .push(timeout(warning, completion, at, directory)),
                WR_FLUSH_ERR => self.flushed = self.flushed.take().or(Some(remark(""))),
                status => match MISUSES.iter().find(|(code, _)| *code == status) {
                    Some((_, name)) => self.add_misuse(remark(name), name),
                    None => {
                        let text = format!("a completion with status {status}");
                        self.unread.get_or_insert(remark(&text));
                    }
                },
            },
            NcclTrouble::Event { event, .. } => {
                if *event == NcclEvent::QueueError {
                    self.add_misuse(remark("queue error"), "queue error");
                }
            }
            NcclTrouble::PeerClosed { peer } => {
                let name = directory.owner(peer).map_or(peer.clone(), |end| end.host);
                self.deaths.push(Death {
                    is_hearsay: !directory.is_logged(&name),
                    name,
                    how: "it closed its sockets",
                    at,
                });
            }
            NcclTrouble::Died { how } => self.deaths.push(Death {
                name: warning.host.clone(),
                how,
                is_hearsay: false,
                at,
            }),
            NcclTrouble::Other {
                text,
                is_of_network,
            } => {
                if text.starts_with("Watchdog caught") {
                    self.hung.get_or_insert(remark(text));
                } else if text.starts_with("Using network Socket") {
                    self.over_tcp.get_or_insert(remark(text));
                } else if *is_of_network {
                    self.unread.get_or_insert(remark(text));
                } else {
                    self.of_the_host.get_or_insert(remark(text));
                }
            }
        }
    }

    fn add_misuse(&mut self, remark: Remark<'a>, how: &'a str) {
        if !remark.host.is_empty() {
            self.deaths.push(Death {
                name: remark.host.into(),
                how,
                is_hearsay: false,
                at: remark.at,
            });
        }
        self.misuses.push(remark);
    }

    /// A GID that names the peer of one timeout names the owner of its socket's address for all.
    fn name_peers_alike(&mut self) {
        let mut hosts = BTreeMap::new();
        for timeout in &self.timeouts {
            if !timeout.peer.host.is_empty() && !timeout.address.is_empty() {
                hosts.insert(timeout.address, timeout.peer.host.clone());
            }
        }

        for timeout in &mut self.timeouts {
            if timeout.peer.host.is_empty() {
                timeout.peer.host = hosts.get(timeout.address).cloned().unwrap_or_default();
            }
        }
    }
}

/// What a completion has in common with a quotation of it.
fn gist(warning: &NcclWarning) -> Option<(&Option<String>, u32)> {
    match &warning.what {
        NcclTrouble::Completion(completion) => Some((&completion.peer, completion.status)),
        _ => None,
    }
}

/// Older versions do not name the adapter, but the process may have had only one.
fn end_of(
    warning: &NcclWarning,
    adapter: &Option<String>,
    pid: Option<u32>,
    directory: &Directory,
) -> End {
    let only_adapter = || only(directory.adapters(&warning.host, pid)).map(String::from);

    End {
        host: warning.host.clone(),
        adapter: adapter.clone().or_else(only_adapter),
    }
}

fn timeout<'a>(
    warning: &NcclWarning,
    completion: &'a NcclCompletion,
    at: Citation<'a>,
    directory: &Directory,
) -> Timeout<'a> {
    let owner = |address: &Option<String>| directory.owner(address.as_ref()?);

    let mut from = end_of(warning, &completion.adapter, warning.pid, directory);
    if let Some(own) = owner(&completion.local_gid) {
        from.adapter = from.adapter.or(own.adapter);
        if from.host.is_empty() {
            from.host = own.host;
        }
    }

    // The socket may lie on any of the peer's interfaces, so it names only the host.
    let by_socket = owner(&completion.peer).map(|end| End {
        adapter: None,
        ..end
    });

    Timeout {
        from,
        peer: owner(&completion.remote_gid)
            .or(by_socket)
            .unwrap_or_default(),
        address: completion.peer.as_deref().unwrap_or_default(),
        naming: Naming::Stated,
        at,
    }
}
