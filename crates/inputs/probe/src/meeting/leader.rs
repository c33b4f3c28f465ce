//! Rank 0's side of a meeting.

use super::folder::{self, Folder};
use super::{Letter, MeetingError, Pulse, Terms};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const LOCK: &str = "lock";

/// After an interruption, answers are awaited for only this long, and a few looks.
const PARTING_TIME: Duration = Duration::from_secs(5);
const PARTING_POLLS: u32 = 4;

/// Leads a meeting. Dropping it ends the meeting and removes its files.
pub struct Leader {
    heart: Arc<Heart>,
    /// Closing the channel stops the thread.
    beating: Option<(Sender<()>, JoinHandle<()>)>,
    lock: Option<File>,
}

/// What the leader shares with the thread that keeps its pulse.
struct Heart {
    terms: Terms,
    folder: Folder,
    run: String,
    pulse: Mutex<Pulse>,
}

impl Heart {
    fn pulse(&self) -> MutexGuard<'_, Pulse> {
        self.pulse.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn beat(&self) -> Result<(), MeetingError> {
        self.folder.refresh();
        let is_asked_to_stop = self.folder.path.join(folder::stop(&self.run)).exists();

        let mut pulse = self.pulse();
        pulse.beat += 1;
        pulse.is_called_off |= is_asked_to_stop || self.terms.interrupted.load(Ordering::Relaxed);
        self.folder.write(folder::PULSE, &*pulse)
    }
}

impl Leader {
    /// Opens the meeting, in place of whatever a killed run left behind.
    pub fn open(terms: &Terms) -> Result<Leader, MeetingError> {
        let folder = Folder::within(&terms.folder);
        let lock = lock(&folder).map_err(|error| folder.unwritable(error))?;

        // A file system without locks costs only this guard.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(MeetingError::Taken(terms.folder.clone()));
        }
        remove_leftovers(&folder).map_err(|error| folder.unwritable(error))?;

        let run = format!("{:x}-{}", fabtop_model::time::now(), std::process::id());
        let pulse = Pulse {
            run: run.clone(),
            job: terms.job.clone(),
            ranks: terms.ranks,
            beat: 0,
            step: 0,
            is_called_off: false,
        };
        let heart = Arc::new(Heart {
            terms: terms.clone(),
            folder,
            run,
            pulse: Mutex::new(pulse),
        });
        heart.beat()?;

        Ok(Leader {
            beating: Some(keep_beating(heart.clone())),
            heart,
            lock: Some(lock),
        })
    }

    /// Whether any rank was interrupted.
    pub fn is_called_off(&self) -> bool {
        self.heart.terms.interrupted.load(Ordering::Relaxed) || self.heart.pulse().is_called_off
    }

    /// The greeting of each rank that arrives in time.
    pub fn arrivals<A: DeserializeOwned>(&self) -> BTreeMap<u32, A> {
        let ranks = (0..self.heart.terms.ranks).collect();
        self.gather(ranks, 0, Duration::ZERO)
    }

    /// Gives these ranks their orders, and returns the answers of those that live.
    ///
    /// `work` is the longest that carrying out an order can take.
    pub fn ask<O: Serialize, A: DeserializeOwned>(
        &mut self,
        orders: &BTreeMap<u32, O>,
        work: Duration,
    ) -> Result<BTreeMap<u32, A>, MeetingError> {
        let heart = &self.heart;
        let step = heart.pulse().step + 1;

        for (&rank, body) in orders {
            let name = folder::order(&heart.run, rank);
            heart.folder.write(&name, &Letter { step, body })?;
        }
        heart.pulse().step = step;
        heart.beat()?;

        let answers = self.gather(orders.keys().copied().collect(), step, work);

        // An answer may have been cut short by an interruption that no beat has seen yet.
        self.heart.beat()?;
        Ok(answers)
    }

    fn gather<A: DeserializeOwned>(
        &self,
        mut awaited: Vec<u32>,
        step: u32,
        work: Duration,
    ) -> BTreeMap<u32, A> {
        let Heart {
            terms, folder, run, ..
        } = &*self.heart;
        let poll = terms.poll_interval();
        let mut deadline = Instant::now() + work + terms.patience();
        let mut answers = BTreeMap::new();

        loop {
            // A slow pass must not cost a rank its turn, so the last begins after the deadline.
            let is_last_pass = Instant::now() >= deadline;

            folder.refresh();
            for &rank in &awaited {
                if let Ok(letter) = folder.read::<Letter<A>>(&folder::answer(run, rank))
                    && letter.step == step
                {
                    // Each answer is removed, so that waiting for the next never reads it again.
                    let _ = fs::remove_file(folder.path.join(folder::answer(run, rank)));
                    answers.insert(rank, letter.body);
                }
            }
            awaited.retain(|rank| !answers.contains_key(rank));

            let is_called_off = self.is_called_off();
            if awaited.is_empty() || is_last_pass || (is_called_off && step == 0) {
                return answers;
            }
            if is_called_off {
                deadline = deadline.min(Instant::now() + PARTING_TIME + poll * PARTING_POLLS);
            }
            thread::sleep(poll);
        }
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        if let Some((channel, thread)) = self.beating.take() {
            drop(channel);
            let _ = thread.join();
        }

        // NFS cannot remove a folder that holds an open file.
        self.lock = None;

        let path = &self.heart.folder.path;
        let _ = fs::remove_file(path.join(folder::PULSE));
        if let Err(error) = fs::remove_dir_all(path) {
            tracing::warn!(%error, ?path, "the meeting's files stay until the next probe");
        }
    }
}

fn lock(folder: &Folder) -> io::Result<File> {
    fs::create_dir_all(&folder.path)?;
    File::create(folder.path.join(LOCK))
}

fn remove_leftovers(folder: &Folder) -> io::Result<()> {
    for entry in folder.path.read_dir()? {
        let entry = entry?;
        if entry.file_name() != LOCK {
            // Nobody reads another run's file, so one that stays does no harm.
            let _ = fs::remove_file(entry.path());
        }
    }

    Ok(())
}

fn keep_beating(heart: Arc<Heart>) -> (Sender<()>, JoinHandle<()>) {
    let (channel, closed) = mpsc::channel();
    let interval = heart.terms.poll_interval() * 2;

    let thread = thread::spawn(move || {
        while closed.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            if let Err(error) = heart.beat() {
                tracing::warn!(%error, "a beat was missed");
            }
        }
    });

    (channel, thread)
}
