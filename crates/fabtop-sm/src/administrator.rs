//! The thread on which the subnet administrator answers, whatever the manager is doing.

use crate::port::{Address, Endpoint, Registration};
use crate::status::SharedStatus;
use anyhow::Result;
use fabtop_administration::{
    Administrator, Answer, CLASS_VERSION, REPORT_TIMEOUT, REQUEST_METHODS, Snapshot, TableRead,
};
use fabtop_infiniband::client::Client;
use fabtop_infiniband::umad::LocalPort;
use fabtop_infiniband::wire::class;
use fabtop_subnet::{Attribute, MulticastGroup};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// A request ends the wait at once. This is how long a report may go unsent.
const LISTENING_STEP: Duration = Duration::from_millis(10);

/// How far the totals in the status may be behind.
const STATUS_INTERVAL: Duration = Duration::from_millis(100);

/// Any host can ask for a port's tables, so only this many requests wait for the manager.
const MAX_READS: usize = 16;

/// What the manager's thread and the administrator's both use.
#[derive(Default)]
struct Shared {
    administrator: Administrator,
    /// The requests for which the manager has yet to read a table.
    reads: VecDeque<(Box<TableRead>, Address)>,
    /// The replies that have yet to be sent.
    replies: Vec<(Vec<u8>, Address)>,
    is_stopping: bool,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The running administrator. It stops when this is dropped.
pub struct Service {
    shared: Arc<Mutex<Shared>>,
    thread: Option<JoinHandle<()>>,
}

impl Service {
    /// Starts to take requests on the port. They are answered from the first snapshot on.
    pub fn start(port: &LocalPort, status: SharedStatus) -> Result<Service> {
        let registration = Registration {
            class: class::ADMINISTRATION,
            version: CLASS_VERSION,
            has_rmpp: true,
            methods: &REQUEST_METHODS,
        };
        let endpoint = Endpoint::open(port.gsi.as_deref().unwrap_or(port), &[registration])?;

        let shared = Arc::new(Mutex::default());
        let of_thread = shared.clone();
        let thread = thread::Builder::new()
            .name("administrator".to_owned())
            .spawn(move || serve(endpoint, &of_thread, &status))?;

        Ok(Service {
            shared,
            thread: Some(thread),
        })
    }

    /// Has requests answered from this snapshot. Its groups exist when this returns.
    pub fn publish(&self, snapshot: Snapshot) {
        lock(&self.shared).administrator.publish(snapshot);
    }

    /// Forgets all groups and subscriptions, and answers nothing until the next snapshot.
    pub fn resign(&self) {
        let mut shared = lock(&self.shared);

        shared.administrator.resign();
        shared.reads.clear();
    }

    /// Reports a trap's notice to those who have subscribed to it.
    pub fn forward_trap(&self, notice: &Attribute) {
        lock(&self.shared).administrator.forward_trap(notice);
    }

    /// Whether a join or a leave has changed the groups since [`Service::groups`] gave them.
    pub fn has_new_groups(&self) -> bool {
        lock(&self.shared).administrator.has_new_groups()
    }

    /// The multicast groups as they are now.
    pub fn groups(&self) -> Vec<MulticastGroup> {
        lock(&self.shared).administrator.take_groups()
    }

    /// Reads one table for which a request waits, so that the manager's own work goes on between.
    pub fn read_table(&self, client: &mut Client) {
        let Some((read, to)) = lock(&self.shared).reads.pop_front() else {
            return;
        };

        let data = client.ask(read.smp.clone()).ok();
        let table = data.as_ref().and_then(|data| data.first_chunk());

        let mut shared = lock(&self.shared);
        let reply = shared.administrator.finish(&read, table);
        shared.replies.push((reply, to));
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        lock(&self.shared).is_stopping = true;

        if let Some(thread) = self.thread.take() {
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

fn serve(mut endpoint: Endpoint, shared: &Mutex<Shared>, status: &SharedStatus) {
    let mut last_status = Instant::now();

    loop {
        let arrival = endpoint.receive(LISTENING_STEP);
        let now = Instant::now();

        let mut shared = lock(shared);
        if shared.is_stopping {
            return;
        }
        if let Some(arrival) = arrival.filter(|arrival| !arrival.is_lost) {
            shared.take(arrival.mad, arrival.from, now);
        }

        let replies = std::mem::take(&mut shared.replies);
        let reports = shared.administrator.due_reports(now);
        let is_status_due = now >= last_status + STATUS_INTERVAL;
        let totals = is_status_due.then(|| shared.administrator.totals());
        drop(shared);

        for (reply, to) in replies {
            send(&mut endpoint, &reply, &to, None);
        }
        for report in reports {
            let to = Address::of_peer(report.to);
            send(&mut endpoint, &report.mad, &to, Some(REPORT_TIMEOUT));
        }

        if let Some(totals) = totals {
            status.lock().administrator = totals;
            last_status = now;
        }
    }
}

impl Shared {
    fn take(&mut self, mad: &[u8], from: Address, now: Instant) {
        let to = from.for_gsi_reply();

        match self.administrator.answer(mad, from.peer(), now) {
            None => {}
            Some(Answer::Reply(reply)) => self.replies.push((reply, to)),
            Some(Answer::Read(read)) if self.reads.len() < MAX_READS => {
                self.reads.push_back((read, to));
            }
            Some(Answer::Read(read)) => {
                let reply = self.administrator.finish(&read, None);
                self.replies.push((reply, to));
            }
        }
    }
}

fn send(endpoint: &mut Endpoint, mad: &[u8], to: &Address, timeout: Option<Duration>) {
    if let Err(error) = endpoint.send(mad, to, timeout) {
        tracing::debug!(%error, lid = to.lid(), "the administrator could not send a MAD");
    }
}
