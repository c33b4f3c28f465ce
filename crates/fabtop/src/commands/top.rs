use crate::input::{Input, InputArgs, OpenOptions};
use crate::judging::CheckArgs;
use crate::monitor::{Monitor, lock};
use crate::pacing::{self, Clock};
use anyhow::{Result, bail};
use fabtop_engine::Options;
use fabtop_engine::RecentHistory;
use fabtop_model::Frame;
use fabtop_terminal::top::{Request, Top};
use std::io::IsTerminal;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Readings that are replayed before the one that a seek goes back to.
const CONTEXT: i64 = 120;

#[derive(clap::Args)]
pub struct Args {
    /// The time between readings, live or replayed
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
    interval: Duration,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// Reads on a thread of its own, so that a slow sweep never holds up the keys.
struct Player {
    args: InputArgs,
    options: Options,
    input: Input,
    monitor: Monitor,
    frame: Frame,
    /// Readings taken.
    position: i64,
    board: Arc<Mutex<RecentHistory>>,
}

impl Player {
    /// False at the end. Only the last readings before `target` are judged.
    fn advance_to(&mut self, target: i64) -> bool {
        while self.position < target && self.input.read(&mut self.frame) {
            self.position += 1;
            if target - self.position < CONTEXT {
                self.monitor.push(&self.frame, &self.board);
            }
        }
        self.monitor.publish(
            &if self.position > 0 {
                self.frame.layout.topology.clone()
            } else {
                self.input.topology()
            },
            &self.board,
        );
        self.position == target
    }

    fn rewind(&mut self) -> Result<()> {
        self.input = self.args.open(OpenOptions {
            quiet: true,
            ..OpenOptions::default()
        })?;
        (self.monitor, self.position) = (Monitor::new(self.options.clone()), 0);
        *lock(&self.board) = self.input.board();
        Ok(())
    }

    fn play(
        mut self,
        interval: Duration,
        requests: &Receiver<Request>,
        statuses: &Sender<String>,
    ) -> Result<()> {
        let (mut paused, mut clock, mut more) = (
            false,
            Clock::new(interval, None),
            self.advance_to(if self.input.live { 1 } else { 2 }),
        );
        loop {
            let problems = Some(self.input.problems.list.len())
                .filter(|&problems| problems > 0)
                .map(|problems| format!(" [{}]", fabtop_model::text::count(problems, "problem")));
            statuses.send(format!(
                "{}{}",
                if paused {
                    "PAUSED"
                } else if !more {
                    "END"
                } else if self.input.live {
                    "live"
                } else {
                    "replay"
                },
                problems.unwrap_or_default()
            ))?;
            match requests.recv_timeout(clock.until_next()) {
                Err(RecvTimeoutError::Timeout) if !paused && more => {
                    more = self.advance_to(self.position + 1)
                }
                Ok(Request::Pause) => paused = !paused,
                Ok(Request::Seek(by)) if !self.input.live => {
                    let target = (self.position + by).max(2);
                    if target < self.position {
                        self.rewind()?;
                    }
                    (paused, more) = (true, self.advance_to(target));
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                _ => {}
            }
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    if !std::io::stdout().is_terminal() {
        bail!("top needs a terminal; for a pipe, use `fabtop counters --interval 1s`");
    }
    let mut input = args.input.open(OpenOptions {
        endless: true,
        ..OpenOptions::following()
    })?;
    let (options, board) = (
        args.checks.options(&mut input)?,
        Arc::new(Mutex::new(input.board())),
    );
    input.problems.quiet = true;
    let ((requests, heard), (told, statuses)) = (mpsc::channel(), mpsc::channel());
    let player = Player {
        args: args.input,
        monitor: Monitor::new(options.clone()),
        options,
        input,
        frame: Frame::default(),
        position: 0,
        board: board.clone(),
    };
    pacing::catch_signals()?;
    // A terminal that hung up needs no restoring, and waiting for a key on it would spin for ever.
    signal_hook::flag::register_conditional_default(libc::SIGHUP, Arc::new(true.into()))?;
    let (mut top, mut status, mut changed) = (Top::open()?, "starting".to_owned(), true);
    let playing = std::thread::spawn(move || player.play(args.interval, &heard, &told));
    while !pacing::stopped() && !playing.is_finished() {
        changed |= statuses
            .try_iter()
            .last()
            .map(|latest| status = latest)
            .is_some();
        if std::mem::take(&mut changed) {
            top.draw(&lock(&board), &status)?;
        }
        changed = top.wait(Duration::from_millis(50))?;
        match if changed {
            top.handle(&lock(&board))?
        } else {
            None
        } {
            Some(Request::Quit) => break,
            request => request.map_or(Ok(()), |request| requests.send(request))?,
        }
    }
    if playing.is_finished() {
        playing.join().unwrap_or(Ok(()))
    } else {
        Ok(())
    }
}
