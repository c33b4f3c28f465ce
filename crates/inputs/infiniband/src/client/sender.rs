//! The client itself, which sends single MADs at the pace that its settings allow.

use super::keys::{KeyFiles, Keyring};
use super::request::Request;
use super::retries::RetryTally;
use super::transaction::{MAX_ATTEMPTS, Transaction};
use super::transport::Transport;
use crate::wire::MAD_BYTES;
use fabtop_model::{Guid, Topology};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// No wait goes on for longer than this without a look at the stop flag.
pub(super) const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// Sending may catch up by this much, to make up for sleeps that overran.
const PACING_SLACK: Duration = Duration::from_millis(1);

/// VL15 has no flow control. OpenSM keeps four SMPs on the wire, and libibnetdisc two.
const USUAL_SMPS_IN_FLIGHT: usize = 4;
const SMPS_PER_NODE: usize = 2;

/// A manager is a program that may be busy. By default it is first given libibmad's second.
const MANAGER_PATIENCE: u32 = 10;
const MANAGER_ATTEMPTS: u32 = 3;

/// How hard a client may press the subnet.
#[derive(Clone)]
pub struct Settings {
    /// The most GMPs that await a reply at once. SMPs have a smaller window of their own.
    pub in_flight: usize,
    /// The size of that window, where it is not to follow from `in_flight`.
    pub smps: Option<usize>,
    /// The most requests that go to one node at once.
    pub per_node: usize,
    /// How long the first attempt waits. Later ones wait up to four times as long.
    pub timeout: Duration,
    /// How often a request is sent before it is given up.
    pub attempts: u32,
    /// The most MADs that are sent in a second.
    pub per_second: Option<u32>,
    /// The subnet's M_Key, or 0.
    pub m_key: u64,
    /// The subnet's VS_Key, or 0.
    pub vs_key: u64,
    /// The keys of single ports, which go before those of the subnet.
    pub key_files: Option<Arc<KeyFiles>>,
    /// Once this is set, nothing more is sent or waited for.
    pub stop: Option<Arc<AtomicBool>>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            in_flight: 16,
            smps: None,
            per_node: 4,
            timeout: Duration::from_millis(100),
            attempts: 8,
            per_second: None,
            m_key: 0,
            vs_key: 0,
            key_files: None,
            stop: None,
        }
    }
}

impl Settings {
    /// The window for SMPs, which grows only with a larger one than usual for GMPs.
    pub(super) fn smps_in_flight(&self) -> usize {
        let share = (self.in_flight / 4).max(USUAL_SMPS_IN_FLIGHT);
        self.smps.unwrap_or(share).min(self.in_flight)
    }

    #[inline]
    pub(super) fn per_node_for(&self, request: &Request) -> usize {
        if request.is_smp() {
            return self.per_node.min(SMPS_PER_NODE);
        }
        self.per_node
    }

    pub(super) fn attempts_for(&self, request: &Request) -> u32 {
        if request.is_for_manager() {
            return self.attempts.min(MANAGER_ATTEMPTS);
        }
        self.attempts.min(MAX_ATTEMPTS)
    }
}

/// Sends requests through one local port, and matches the replies to them.
pub struct Client {
    pub(crate) transport: Box<dyn Transport>,
    pub(crate) settings: Settings,
    /// The MADs sent so far, retries included.
    pub(crate) sent: u64,
    pub(super) lost: u64,
    pub(super) tally: RetryTally,
    pub(super) keyring: Option<Keyring>,
    last_transaction: Transaction,
    next_send: Instant,
}

impl Client {
    /// A client that sends through `transport`.
    pub fn new(transport: Box<dyn Transport>, settings: Settings) -> Client {
        Client {
            transport,
            keyring: settings.key_files.as_deref().cloned().map(Keyring::new),
            settings,
            sent: 0,
            lost: 0,
            tally: RetryTally::default(),
            last_transaction: Transaction::default(),
            next_send: Instant::now(),
        }
    }

    /// Tells the local port's GUID, by which its key and those of its neighbours are found.
    pub fn set_own_port(&mut self, guid: Guid) {
        if let Some(keyring) = &mut self.keyring {
            keyring.learn_own_port(guid);
        }
    }

    /// Sets how often each request is sent before it is given up.
    pub fn set_attempts(&mut self, attempts: u32) {
        self.settings.attempts = attempts;
    }

    /// Reads the files of keys again.
    pub(crate) fn reload_keys(&mut self) {
        if let Some(keyring) = &mut self.keyring {
            keyring.reload();
        }
    }

    /// Notes which port has each LID, so that requests by LID carry its keys.
    pub(crate) fn learn_lids(&mut self, topology: &Topology) {
        if let Some(keyring) = &mut self.keyring {
            keyring.learn_lids(topology);
        }
    }

    /// Whether a stop was asked for. If so, the last batch may have been cut short.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        let flag = self.settings.stop.as_ref();
        flag.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// The MADs sent so far, retries included.
    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// How many of those got no reply in time.
    pub fn lost(&self) -> u64 {
        self.lost
    }

    /// Waits up to `wait` for a MAD while no request is under way, for a transport that answers some.
    pub fn listen(&mut self, wait: Duration) {
        self.transport.receive(&mut [0; MAD_BYTES], wait);
    }

    /// Logs the sum of the retries since the last call, with the nodes that caused most.
    pub(crate) fn log_retries(&mut self, during: &str, topology: &Topology) {
        std::mem::take(&mut self.tally).log(during, topology);
    }

    #[inline]
    pub(super) fn new_transaction(&mut self) -> Transaction {
        self.last_transaction = self.last_transaction.next_request();
        self.last_transaction
    }

    /// Sends one attempt, and returns the time at which to take it for lost.
    pub(super) fn send(
        &mut self,
        request: &Request,
        transaction: Transaction,
    ) -> io::Result<Instant> {
        self.pace();
        self.sent += 1;

        let mut timeout = match transaction.earlier_attempts() {
            0 => self.settings.timeout,
            1 => self.settings.timeout * 2,
            _ => self.settings.timeout * 4,
        };

        if request.is_for_manager() {
            timeout *= MANAGER_PATIENCE;
        }

        let mad = request.encode(transaction, self.key_for(request));
        self.transport.send(&mad, request.lid(), timeout)?;

        // The kernel reports a loss itself. This later deadline is for a transport that does not.
        Ok(Instant::now() + timeout + timeout / 2)
    }

    fn key_for(&self, request: &Request) -> u64 {
        if let Some(key) = request.m_key {
            return key;
        }

        if let Some(keyring) = &self.keyring
            && let Some(key) = keyring.key_for(request)
        {
            return key;
        }

        if request.is_vendor() {
            self.settings.vs_key
        } else {
            self.settings.m_key
        }
    }

    /// Sleeps until the cap on MADs a second allows another.
    fn pace(&mut self) {
        let Some(per_second) = self.settings.per_second else {
            return;
        };

        let turn = self.next_send.max(Instant::now() - PACING_SLACK);
        self.next_send = turn + Duration::from_secs(1) / per_second.max(1);

        while let Some(left) = turn.checked_duration_since(Instant::now())
            && !self.is_stopped()
        {
            std::thread::sleep(left.min(STOP_CHECK_INTERVAL));
        }
    }
}
