//! Each rank's side of a meeting.

use super::folder::{self, Folder};
use super::{Letter, MeetingError, Pulse, Terms};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::ErrorKind;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Instant;

/// On some file systems a file is missing for a moment while it is replaced.
const MISSES_AT_THE_END: u32 = 3;

/// One rank's membership of a meeting.
pub struct Member {
    terms: Terms,
    folder: Folder,
    rank: u32,
    pulse: Pulse,
    last_beat: Instant,
    /// How many looks in a row have found no pulse.
    misses: u32,
    /// The step of the latest order, or 0 before the first.
    step: u32,
    /// The latest step for which an order was looked for.
    seen_step: u32,
    has_asked_to_stop: bool,
}

impl Member {
    /// Waits for a living leader, and greets it. A rank that comes too late gets no orders.
    pub fn join(
        terms: &Terms,
        rank: u32,
        greeting: &impl Serialize,
    ) -> Result<Member, MeetingError> {
        let folder = Folder::within(&terms.folder);
        let pulse = await_leader(terms, &folder)?;

        let mut member = Member {
            terms: terms.clone(),
            folder,
            rank,
            last_beat: Instant::now(),
            misses: 0,
            step: 0,
            seen_step: 0,
            has_asked_to_stop: false,
            pulse,
        };

        if member.pulse.step == 0 {
            member.answer(greeting)?;
        } else {
            member.seen_step = u32::MAX;
        }
        Ok(member)
    }

    /// Waits for this rank's next order. It is `None` when the meeting has ended.
    pub fn next_order<O: DeserializeOwned>(&mut self) -> Result<Option<O>, MeetingError> {
        loop {
            self.look();
            if self.has_ended() {
                return Ok(None);
            }
            if self.has_lost_leader() {
                return Err(MeetingError::LeaderLost);
            }

            if let Some(order) = self.take_order() {
                return Ok(Some(order));
            }
            thread::sleep(self.terms.poll_interval());
        }
    }

    /// Answers the latest order. An answer that comes after the end is no error.
    pub fn answer(&mut self, body: &impl Serialize) -> Result<(), MeetingError> {
        let name = folder::answer(&self.pulse.run, self.rank);
        let letter = Letter {
            step: self.step,
            body,
        };

        match self.folder.write(&name, &letter) {
            Err(_) if !self.folder.path.join(folder::PULSE).exists() => Ok(()),
            written => written,
        }
    }

    /// Whether work should stop, since a rank was interrupted or the leader is gone.
    ///
    /// It reads the folder, so call it once in each poll interval.
    pub fn should_stop(&mut self) -> bool {
        self.look();

        self.has_asked_to_stop
            || self.pulse.is_called_off
            || self.has_ended()
            || self.has_lost_leader()
    }

    fn has_ended(&self) -> bool {
        self.misses >= MISSES_AT_THE_END
    }

    fn has_lost_leader(&self) -> bool {
        self.misses == 0 && self.last_beat.elapsed() > self.terms.patience()
    }

    /// Reads the pulse, and passes on this process's interruption.
    fn look(&mut self) {
        if self.terms.interrupted.load(Ordering::Relaxed) && !self.has_asked_to_stop {
            self.has_asked_to_stop = true;

            // If this fails, the leader learns of it when this rank falls silent.
            let _ = self.folder.write(&folder::stop(&self.pulse.run), &());
        }

        self.folder.refresh();
        match self.folder.read::<Pulse>(folder::PULSE) {
            Ok(pulse) if pulse.run == self.pulse.run && pulse.beat > self.pulse.beat => {
                self.pulse = pulse;
                self.last_beat = Instant::now();
                self.misses = 0;
            }
            // The next command of the job has already begun its own meeting.
            Ok(pulse) if pulse.run != self.pulse.run => self.misses += 1,
            Err(error) if error.kind() == ErrorKind::NotFound => self.misses += 1,
            _ => self.misses = 0,
        }
    }

    fn take_order<O: DeserializeOwned>(&mut self) -> Option<O> {
        if self.pulse.step <= self.seen_step {
            return None;
        }

        self.folder.refresh();
        let name = folder::order(&self.pulse.run, self.rank);
        let letter = match self.folder.read::<Letter<O>>(&name) {
            Ok(letter) => Some(letter),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            // The next look tries again, as it must after a stale handle.
            Err(_) => return None,
        };
        self.seen_step = self.pulse.step;

        let letter = letter.filter(|letter| letter.step > self.step)?;
        self.step = letter.step;
        Some(letter.body)
    }
}

/// The pulse of this launch's leader, once it has been seen to change.
fn await_leader(terms: &Terms, folder: &Folder) -> Result<Pulse, MeetingError> {
    let deadline = Instant::now() + terms.patience();
    let mut earlier: Option<Pulse> = None;

    while Instant::now() < deadline {
        if terms.interrupted.load(Ordering::Relaxed) {
            return Err(MeetingError::Interrupted);
        }

        folder.refresh();
        if let Ok(pulse) = folder.read::<Pulse>(folder::PULSE)
            && pulse.job == terms.job
            && pulse.ranks == terms.ranks
        {
            if earlier.is_some_and(|earlier| earlier != pulse) {
                return Ok(pulse);
            }
            earlier = Some(pulse);
        }
        thread::sleep(terms.poll_interval());
    }

    Err(MeetingError::NoLeader(terms.folder.clone()))
}
