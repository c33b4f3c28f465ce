//! Many requests at once, gently.
//!
//! Subnet management packets have no flow control, and a switch drops what it cannot hold. So only a few
//! requests are in flight, fewer for any one node, and fewer still after a timeout.

use crate::wire::{self, Mad, class, header, method};
use fabtop_model::{Lid, NodeId};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The ports to leave by, hop by hop.
pub type Route = Arc<[u8]>;
pub const MAX_HOPS: usize = 63;

pub enum Received {
    Reply,
    /// The request itself, given back because no reply came.
    Lost,
    Nothing,
}

pub trait Transport: Send {
    fn send(&mut self, mad: &Mad, lid: u16, timeout: Duration) -> std::io::Result<()>;
    fn receive(&mut self, mad: &mut Mad, wait: Duration) -> Received;
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub in_flight: usize,
    pub per_node: usize,
    /// Of the first attempt. Later ones wait up to four times as long.
    pub timeout: Duration,
    pub attempts: u32,
    pub per_second: Option<u32>,
    pub m_key: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            in_flight: 16,
            per_node: 4,
            timeout: Duration::from_millis(100),
            attempts: 8,
            per_second: None,
            m_key: 0,
        }
    }
}

#[derive(Clone, Debug)]
enum Target {
    Route(Route),
    Lid(Lid),
}

#[derive(Clone, Debug)]
pub struct Request {
    target: Target,
    class: u8,
    method: u8,
    attribute: u16,
    modifier: u32,
    data: [u8; 20],
}

impl Request {
    pub fn directed(route: &Route, attribute: u16, modifier: u32) -> Request {
        Request {
            target: Target::Route(route.clone()),
            class: class::DIRECTED,
            method: method::GET,
            attribute,
            modifier,
            data: [0; 20],
        }
    }

    pub fn routed(lid: Lid, attribute: u16, modifier: u32) -> Request {
        Request {
            target: Target::Lid(lid),
            class: class::SUBNET,
            method: method::GET,
            attribute,
            modifier,
            data: [0; 20],
        }
    }

    pub fn performance(lid: Lid, attribute: u16, port: u8) -> Request {
        let mut request = Request {
            class: class::PERFORMANCE,
            ..Request::routed(lid, attribute, 0)
        };
        request.data[1] = port;
        request
    }

    /// The Set that clears the counters which these fields select.
    pub(crate) fn clearing(mut self, selects: &[(wire::Field, u64)]) -> Request {
        selects
            .iter()
            .for_each(|(field, mask)| field.set(&mut self.data, *mask));
        Request {
            method: method::SET,
            ..self
        }
    }

    fn encode(&self, transaction: u32, m_key: u64) -> (Mad, u16) {
        let mut mad = [0; wire::MAD_BYTES];
        mad[..4].copy_from_slice(&[1, self.class, 1, self.method]);
        header::OWN_TRANSACTION.set(&mut mad, transaction.into());
        header::ATTRIBUTE.set(&mut mad, self.attribute.into());
        header::MODIFIER.set(&mut mad, self.modifier.into());
        if self.class != class::PERFORMANCE {
            header::M_KEY.set(&mut mad, m_key);
        }
        mad[wire::DATA..][..self.data.len()].copy_from_slice(&self.data);
        match &self.target {
            Target::Lid(lid) => (mad, lid.0),
            Target::Route(route) => {
                header::HOP_COUNT.set(&mut mad, route.len() as u64);
                header::ROUTE_SOURCE.set(&mut mad, wire::PERMISSIVE_LID.into());
                header::ROUTE_DESTINATION.set(&mut mad, wire::PERMISSIVE_LID.into());
                mad[wire::INITIAL_PATH + 1..][..route.len()].copy_from_slice(route);
                (mad, wire::PERMISSIVE_LID)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("did not answer")]
    Silent,
    #[error("stayed busy")]
    Busy,
    #[error("refused the request with status {0:#06x}")]
    Refused(u16),
    #[error("could not be asked: {0}")]
    Unsent(std::io::ErrorKind),
}

/// The attribute in a reply.
pub type Reply<'a> = Result<&'a [u8], Failure>;

pub struct Client {
    pub(crate) transport: Box<dyn Transport>,
    pub settings: Settings,
    serial: u32,
    next_send: Instant,
    /// MADs sent so far, retries included.
    pub sent: u64,
}

impl Client {
    pub fn new(transport: Box<dyn Transport>, settings: Settings) -> Client {
        Client {
            transport,
            settings,
            serial: 0,
            next_send: Instant::now(),
            sent: 0,
        }
    }

    pub fn batch<T>(&mut self) -> Batch<'_, T> {
        let (ready, flying, failed, nodes) = Default::default();
        Batch {
            window: self.settings.in_flight,
            client: self,
            ready,
            flying,
            failed,
            nodes,
            reply: [0; wire::MAD_BYTES],
        }
    }

    /// Runs requests that do not depend on each other, drawing on them no faster than they can be sent.
    pub fn run<T>(
        &mut self,
        requests: impl IntoIterator<Item = (NodeId, Request, T)>,
        mut each: impl FnMut(T, Reply),
    ) {
        let (mut requests, mut batch) = (requests.into_iter(), self.batch());
        loop {
            while batch.ready.len() + batch.flying.len() < batch.window && batch.failed.is_empty() {
                let Some((node, request, tag)) = requests.next() else {
                    break;
                };
                batch.submit(Some(node), request, tag);
            }
            let Some((tag, reply)) = batch.reply() else {
                break;
            };
            each(tag, reply);
        }
    }

    pub fn ask(&mut self, request: Request) -> Result<Vec<u8>, Failure> {
        let mut answer = Err(Failure::Silent);
        self.run([(NodeId(0), request, ())], |(), reply| {
            answer = reply.map(<[u8]>::to_vec)
        });
        answer
    }

    fn pace(&mut self) {
        if let Some(per_second) = self.settings.per_second {
            let now = Instant::now();
            std::thread::sleep(self.next_send.saturating_duration_since(now));
            // A millisecond of slack makes up for sleeps that overrun.
            self.next_send = self.next_send.max(now - Duration::from_millis(1))
                + Duration::from_secs(1) / per_second.max(1);
        }
    }
}

struct Job<T> {
    node: Option<NodeId>,
    request: Request,
    tag: T,
}

struct Flight<T> {
    job: Job<T>,
    /// The low four bits count attempts, so that a late reply to an earlier one is still known.
    transaction: u32,
    deadline: Instant,
    busy: bool,
}

struct NodeQueue<T> {
    admitted: usize,
    waiting: VecDeque<Job<T>>,
    timed_out: bool,
    answered: bool,
    given_up: bool,
}

pub struct Batch<'a, T> {
    client: &'a mut Client,
    window: usize,
    ready: VecDeque<Job<T>>,
    flying: Vec<Flight<T>>,
    failed: VecDeque<(T, Failure)>,
    nodes: Vec<NodeQueue<T>>,
    reply: Mad,
}

impl<T> Batch<'_, T> {
    /// `node` is `None` for a node that is not known yet.
    pub fn submit(&mut self, node: Option<NodeId>, request: Request, tag: T) {
        let job = Job { node, request, tag };
        let Some(node) = node else {
            return self.ready.push_back(job);
        };
        let empty = || NodeQueue {
            admitted: 0,
            waiting: VecDeque::new(),
            timed_out: false,
            answered: false,
            given_up: false,
        };
        self.nodes
            .resize_with(self.nodes.len().max(node.index() + 1), empty);
        let queue = &mut self.nodes[node.index()];
        if queue.given_up {
            self.failed.push_back((job.tag, Failure::Silent));
        } else if queue.admitted < self.client.settings.per_node {
            queue.admitted += 1;
            self.ready.push_back(job);
        } else {
            queue.waiting.push_back(job);
        }
    }

    /// The next request to end, or `None` when all have.
    pub fn reply(&mut self) -> Option<(T, Reply<'_>)> {
        loop {
            if let Some((tag, failure)) = self.failed.pop_front() {
                return Some((tag, Err(failure)));
            }
            if self.flying.len() < self.window
                && let Some(job) = self.ready.pop_front()
            {
                self.client.serial = self.client.serial.wrapping_add(16);
                self.flying.push(Flight {
                    job,
                    transaction: self.client.serial,
                    deadline: self.client.next_send,
                    busy: false,
                });
                self.send(self.flying.len() - 1);
                continue;
            }
            let (due, deadline) = self
                .flying
                .iter()
                .map(|flight| flight.deadline)
                .enumerate()
                .min_by_key(|&(_, deadline)| deadline)?;
            let received = self.client.transport.receive(
                &mut self.reply,
                deadline.saturating_duration_since(Instant::now()),
            );
            let transaction = header::OWN_TRANSACTION.get(&self.reply) as u32;
            let answers = |flight: &Flight<T>| {
                flight.transaction >> 4 == transaction >> 4
                    && header::ATTRIBUTE.get(&self.reply) == u64::from(flight.job.request.attribute)
            };
            match (received, self.flying.iter().position(answers)) {
                (Received::Reply, Some(at))
                    if header::METHOD.get(&self.reply) == u64::from(method::RESPONSE) =>
                {
                    match header::STATUS.get(&self.reply) as u16 {
                        status if status & 1 == 1 => {
                            let flight = &mut self.flying[at];
                            (flight.busy, flight.deadline) = (
                                true,
                                Instant::now()
                                    + Duration::from_millis(2 << (flight.transaction & 7)),
                            );
                        }
                        status => {
                            self.window = (self.window + 1).min(self.client.settings.in_flight);
                            let tag = self.land(at, true);
                            return Some((
                                tag,
                                if status == 0 {
                                    Ok(&self.reply[wire::DATA..])
                                } else {
                                    Err(Failure::Refused(status))
                                },
                            ));
                        }
                    }
                }
                (Received::Lost, Some(at)) if self.flying[at].transaction == transaction => {
                    self.retry(at)
                }
                _ if Instant::now() >= deadline => self.retry(due),
                _ => {}
            }
        }
    }

    fn send(&mut self, at: usize) {
        self.client.pace();
        self.client.sent += 1;
        let flight = &mut self.flying[at];
        let timeout = self.client.settings.timeout * (1 << (flight.transaction & 15).min(2));
        // The kernel reports a loss itself; our own deadline is for a transport that does not.
        (flight.deadline, flight.busy) = (Instant::now() + timeout + timeout / 2, false);
        let (mad, lid) = flight
            .job
            .request
            .encode(flight.transaction, self.client.settings.m_key);
        if let Err(error) = self.client.transport.send(&mad, lid, timeout) {
            self.fail(at, Failure::Unsent(error.kind()));
        }
    }

    fn retry(&mut self, at: usize) {
        let flight = &mut self.flying[at];
        if (flight.transaction & 15) + 1 >= self.client.settings.attempts.min(16) {
            let failure = if flight.busy {
                Failure::Busy
            } else {
                Failure::Silent
            };
            return self.fail(at, failure);
        }
        flight.transaction += 1;
        if !flight.busy {
            let floor = self.client.settings.in_flight.div_ceil(4);
            self.window = (self.window / 2).max(floor);
            flight
                .job
                .node
                .iter()
                .for_each(|node| self.nodes[node.index()].timed_out = true);
        }
        self.send(at);
    }

    fn fail(&mut self, at: usize, failure: Failure) {
        // A node that has never answered is not asked the rest.
        if let Some(queue) = self.flying[at]
            .job
            .node
            .map(|node| &mut self.nodes[node.index()])
            .filter(|queue| !queue.answered)
        {
            queue.given_up = true;
            self.failed
                .extend(queue.waiting.drain(..).map(|job| (job.tag, failure)));
        }
        let tag = self.land(at, false);
        self.failed.push_back((tag, failure));
    }

    /// Ends a flight, and lets its node's next request go.
    fn land(&mut self, at: usize, answered: bool) -> T {
        let job = self.flying.swap_remove(at).job;
        if let Some(queue) = job.node.map(|node| &mut self.nodes[node.index()]) {
            queue.answered |= answered;
            queue.admitted -= 1;
            if !queue.timed_out || queue.admitted == 0 {
                match queue.waiting.pop_front() {
                    Some(next) => {
                        queue.admitted += 1;
                        self.ready.push_front(next);
                    }
                    None => queue.waiting = VecDeque::new(),
                }
            }
        }
        job.tag
    }
}
