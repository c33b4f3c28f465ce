//! Every rank's part: it takes orders until the meeting ends.

use super::orders::{Answer, Order};
use fabtop_probe::meeting::{MeetingError, Member};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// Carries out each order on a thread, and tells it to stop if the probe is called off meanwhile.
pub fn follow(
    mut member: Member,
    poll_interval: Duration,
    mut carry_out: impl FnMut(Order, &AtomicBool) -> Answer + Send,
) -> Result<(), MeetingError> {
    let stop = AtomicBool::new(false);

    while let Some(order) = member.next_order()? {
        let (done, awaited) = mpsc::channel::<()>();

        let outcome = thread::scope(|scope| {
            let work = scope.spawn(|| {
                let _done = done;
                carry_out(order, &stop)
            });

            while awaited.recv_timeout(poll_interval) == Err(RecvTimeoutError::Timeout) {
                if member.should_stop() {
                    stop.store(true, Ordering::Relaxed);
                }
            }
            work.join()
        });

        match outcome {
            Ok(answer) => member.answer(&answer)?,
            Err(panic) => std::panic::resume_unwind(panic),
        }
    }

    Ok(())
}
