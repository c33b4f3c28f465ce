//! A set of requests under way: admitting them, matching their replies, and retrying.

use super::node_queue::NodeQueue;
use super::request::{Failure, Job, Reply, Request};
use super::sender::{Client, STOP_CHECK_INTERVAL};
use super::transaction::Transaction;
use super::transport::Received;
use super::window::Window;
use crate::wire::{self, Mad, header, method};
use fabtop_model::NodeId;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// The bit of a status by which a node asks for the request to be repeated later.
const STATUS_BUSY: u16 = 1;

/// The pause after the first "busy". It doubles with each attempt.
const FIRST_BUSY_PAUSE: Duration = Duration::from_millis(2);
const MAX_BUSY_PAUSE: Duration = Duration::from_millis(256);

impl Client {
    /// Starts a batch, for requests that follow from the replies to others.
    pub fn batch<T>(&mut self) -> Batch<'_, T> {
        let size = self.settings.in_flight;

        Batch {
            smps: Window::new(size, self.settings.smps_in_flight()),
            gmps: Window::new(size, size),
            client: self,
            in_flight: Vec::new(),
            failed: VecDeque::new(),
            nodes: Vec::new(),
            received: [0; wire::MAD_BYTES],
        }
    }

    /// Runs jobs that do not depend on each other, and gives each one's reply to `on_reply`.
    ///
    /// After a stop, the jobs that have not ended are left out.
    pub fn run<T>(
        &mut self,
        jobs: impl IntoIterator<Item = Job<T>>,
        mut on_reply: impl FnMut(T, Reply),
    ) {
        let mut jobs = jobs.into_iter();
        let mut batch = self.batch();

        loop {
            batch.fill_from(&mut jobs);

            match batch.next_reply() {
                Some((tag, reply)) => on_reply(tag, reply),
                None => return,
            }
        }
    }

    /// Runs one request, and returns the attribute in its reply.
    pub fn ask(&mut self, request: Request) -> Result<Vec<u8>, Failure> {
        let mut batch = self.batch();
        batch.submit(Job {
            node: None,
            request,
            tag: (),
        });

        match batch.next_reply() {
            Some(((), reply)) => reply.map(<[u8]>::to_vec),
            None => Err(Failure::Interrupted),
        }
    }
}

/// A request that has been sent and has not ended.
struct Flight<T> {
    job: Job<T>,
    /// The id of its latest attempt.
    transaction: Transaction,
    /// When it is to be sent again.
    deadline: Instant,
    /// The latest attempt was answered with "busy".
    busy: bool,
}

/// Requests that are under way, each with a tag of type `T`.
pub struct Batch<'a, T> {
    client: &'a mut Client,
    smps: Window<T>,
    gmps: Window<T>,
    in_flight: Vec<Flight<T>>,
    /// The failures that the caller has yet to be given.
    failed: VecDeque<(T, Failure)>,
    /// Indexed by [`NodeId`].
    nodes: Vec<NodeQueue<T>>,
    /// The MAD that came in last.
    received: Mad,
}

impl<T> Batch<'_, T> {
    /// Adds a job, which is sent when its turn comes.
    pub fn submit(&mut self, job: Job<T>) {
        let Some(node) = job.node else {
            self.window(&job).ready.push_back(job);
            return;
        };

        if self.nodes.len() <= node.index() {
            self.nodes.resize_with(node.index() + 1, NodeQueue::new);
        }

        let limit = self.client.settings.per_node_for(&job.request);
        let queue = &mut self.nodes[node.index()];
        if queue.given_up {
            self.failed.push_back((job.tag, Failure::Silent));
        } else if let Some(admitted) = queue.admit(job, limit) {
            self.window(&admitted).ready.push_back(admitted);
        }
    }

    /// Draws on `jobs` until a window is full, so that they need not all be held at once.
    pub fn fill_from(&mut self, jobs: &mut impl Iterator<Item = Job<T>>) {
        while !self.smps.is_supplied() && !self.gmps.is_supplied() && self.failed.is_empty() {
            match jobs.next() {
                Some(job) => self.submit(job),
                None => return,
            }
        }
    }

    /// Waits for the next job to end. Returns `None` when all have, or after a stop.
    pub fn next_reply(&mut self) -> Option<(T, Reply<'_>)> {
        while !self.client.is_stopped() {
            if let Some((tag, failure)) = self.failed.pop_front() {
                return Some((tag, Err(failure)));
            }

            if let Some(job) = self.gmps.next_job().or_else(|| self.smps.next_job()) {
                let transaction = self.client.new_transaction();
                self.send(job, transaction);
                continue;
            }

            let first_due = self.first_due()?;
            if let Some(answered) = self.receive(first_due) {
                return Some(self.complete(answered));
            }
        }

        None
    }

    fn window(&mut self, job: &Job<T>) -> &mut Window<T> {
        if job.request.is_smp() {
            &mut self.smps
        } else {
            &mut self.gmps
        }
    }

    fn take_flight(&mut self, index: usize) -> Flight<T> {
        let flight = self.in_flight.swap_remove(index);
        self.window(&flight.job)
            .leave(flight.transaction.earlier_attempts() == 0);
        flight
    }

    fn send(&mut self, job: Job<T>, transaction: Transaction) {
        match self.client.send(&job.request, transaction) {
            Ok(deadline) => {
                self.window(&job).enter(transaction.earlier_attempts() == 0);
                self.in_flight.push(Flight {
                    job,
                    transaction,
                    deadline,
                    busy: false,
                });
            }
            Err(error) => {
                self.client.tally.blame(job.node);
                self.fail(job, Failure::Unsent(error.kind()));
            }
        }
    }

    /// The index of the flight with the earliest deadline.
    fn first_due(&self) -> Option<usize> {
        (0..self.in_flight.len()).min_by_key(|&index| self.in_flight[index].deadline)
    }

    /// Waits for a MAD or a deadline, and returns the index of the flight that was answered.
    fn receive(&mut self, first_due: usize) -> Option<usize> {
        let deadline = self.in_flight[first_due].deadline;
        let time_left = deadline.saturating_duration_since(Instant::now());
        let wait = time_left.min(STOP_CHECK_INTERVAL);

        let received = self.client.transport.receive(&mut self.received, wait);
        let is_response = header::METHOD.get(&self.received) == u64::from(method::RESPONSE);

        match (received, self.matching_flight()) {
            (Received::Reply, Some(index)) if is_response => {
                if self.status() & STATUS_BUSY == 0 {
                    return Some(index);
                }
                self.postpone(index);
            }
            (Received::Lost, Some(index)) if self.is_latest_attempt(index) => self.retry(index),
            _ if Instant::now() >= deadline => self.retry(first_due),
            _ => {}
        }

        None
    }

    /// The index of the flight to which the received MAD belongs, by any of its attempts.
    fn matching_flight(&self) -> Option<usize> {
        let number = Transaction::of(&self.received).request_number();
        let attribute = header::ATTRIBUTE.get(&self.received) as u16;

        self.in_flight.iter().position(|flight| {
            flight.transaction.request_number() == number
                && flight.job.request.attribute == attribute
        })
    }

    fn is_latest_attempt(&self, index: usize) -> bool {
        self.in_flight[index].transaction == Transaction::of(&self.received)
    }

    fn status(&self) -> u16 {
        header::STATUS.get(&self.received) as u16
    }

    /// Ends a flight with the received MAD as its reply.
    fn complete(&mut self, index: usize) -> (T, Reply<'_>) {
        let job = self.take_flight(index).job;
        self.window(&job).grow();

        if let Some(node) = job.node {
            self.nodes[node.index()].answered = true;
            self.release(node);
        }

        if self.status() != 0 {
            return (job.tag, Err(Failure::Refused(self.status())));
        }

        let data = &self.received[job.request.data_start()..];
        if let Some(keyring) = &mut self.client.keyring {
            keyring.learn_reply(&job.request, data);
        }
        (job.tag, Ok(data))
    }

    /// Gives a busy node time before the next attempt.
    fn postpone(&mut self, index: usize) {
        let flight = &mut self.in_flight[index];
        let pause = FIRST_BUSY_PAUSE * 2u32.pow(flight.transaction.earlier_attempts());

        flight.busy = true;
        flight.deadline = Instant::now() + pause.min(MAX_BUSY_PAUSE);
    }

    /// Sends a request again, or gives it up after its last attempt.
    fn retry(&mut self, index: usize) {
        let flight = self.take_flight(index);

        self.client.tally.blame(flight.job.node);
        let failure = if flight.busy {
            self.client.tally.busy += 1;
            Failure::Busy
        } else {
            self.client.tally.timeouts += 1;
            self.client.lost += 1;
            Failure::Silent
        };

        let attempts_made = flight.transaction.earlier_attempts() + 1;
        if attempts_made >= self.client.settings.attempts_for(&flight.job.request) {
            self.fail(flight.job, failure);
            return;
        }

        if failure == Failure::Silent {
            self.slow_down(&flight.job);
        }
        self.client.tally.retries += 1;
        self.send(flight.job, flight.transaction.next_attempt());
    }

    fn slow_down(&mut self, job: &Job<T>) {
        self.window(job).shrink();

        if let Some(node) = job.node {
            self.nodes[node.index()].timed_out = true;
        }
    }

    fn fail(&mut self, job: Job<T>, failure: Failure) {
        if let Some(node) = job.node {
            let queue = &mut self.nodes[node.index()];

            if !queue.answered {
                for waiting in queue.give_up() {
                    self.failed.push_back((waiting.tag, failure));
                }
            }
            self.release(node);
        }

        self.client.tally.failed += 1;
        self.failed.push_back((job.tag, failure));
    }

    /// Lets the node's next request go.
    fn release(&mut self, node: NodeId) {
        if let Some(next) = self.nodes[node.index()].release() {
            self.window(&next).ready.push_front(next);
        }
    }
}
