//! Wrapping a command. Whatever goes wrong with the recording, the command runs, and its status is ours.
#![allow(unsafe_code)]

use super::launch::{self, Launch};
use super::summary;
use crate::input::{InputArgs, OpenOptions};
use crate::output::warn;
use crate::pacing::{self, Clock};
use anyhow::{Context, Result};
use fabtop_model::Frame;
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
use signal_hook::low_level::siginfo::Cause;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const PASSED_ON: [i32; 7] = [
    libc::SIGINT,
    libc::SIGTERM,
    libc::SIGHUP,
    libc::SIGQUIT,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGCHLD,
];

fn run_command(words: &[OsString], keeper: Option<&str>) -> Result<u8> {
    let mut signals = SignalsInfo::<WithOrigin>::new(PASSED_ON)?;
    let mut child = match Command::new(&words[0])
        .args(&words[1..])
        .envs(keeper.map(|word| ("FABTOP_COUNTERS_KEEP", word)))
        .spawn()
    {
        Ok(child) => child,
        Err(error) => {
            warn(format_args!("cannot run {}: {error}", words[0].display()));
            return Ok(if error.kind() == std::io::ErrorKind::NotFound {
                127
            } else {
                126
            });
        }
    };
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status
                .code()
                .or(status.signal().map(|signal| 128 + signal))
                .unwrap_or(1) as u8);
        }
        // What the terminal sends has reached the command already.
        for origin in signals
            .wait()
            .filter(|origin| origin.signal != libc::SIGCHLD && origin.cause != Cause::Kernel)
        {
            // SAFETY: the child has not been waited for, so the id is still its own.
            unsafe { libc::kill(child.id() as i32, origin.signal) };
        }
    }
}

/// Takes the first reading, calls `ready`, and goes on until it is stopped.
fn sample(
    folder: &Path,
    args: &InputArgs,
    keeper: &'static str,
    interval: Duration,
    bounds: &super::BoundArgs,
    ready: impl FnOnce(),
) -> Result<()> {
    let mut input = args.open(OpenOptions {
        endless: true,
        patient: true,
        keeper: Some(keeper),
        ..OpenOptions::following()
    })?;
    let (mut recorder, mut clock, mut frame) = (
        super::create(folder, args.selection().host, interval, bounds)?,
        Clock::new(interval, None).aligned(),
        Frame::default(),
    );
    let (mut ready, mut last) = (Some(ready), false);
    while !last {
        last = !clock.tick();
        if last {
            input.source().conclude();
        }
        if input.read(&mut frame) {
            recorder
                .push(&frame)
                .with_context(|| super::cut_short(folder))?;
        }
        ready.take().into_iter().for_each(|ready| ready());
    }
    recorder
        .finish(clock.missed)
        .map(drop)
        .with_context(|| super::cut_short(folder))
}

pub fn wrap(
    words: &[OsString],
    folder: &Path,
    args: &InputArgs,
    interval: Duration,
    bounds: &super::BoundArgs,
) -> Result<u8> {
    let (keeper, selection): (&str, _) = (launch::token().leak(), args.selection());
    let Ok(launch) = Launch::join(folder, keeper, &selection.host).inspect_err(|error| {
        warn(format_args!(
            "cannot record in {}: {error}; the command runs unrecorded",
            folder.display()
        ))
    }) else {
        return run_command(words, None);
    };
    let (status, recorded) = std::thread::scope(|scope| {
        let (ready, first_reading) = std::sync::mpsc::channel::<()>();
        let record = move || {
            sample(folder, args, keeper, interval, bounds, || drop(ready))
                .map_err(|error| warn(format_args!("{error:#}; the command goes on unrecorded")))
                .is_ok()
        };
        let sampler = launch
            .samples
            .then_some(record)
            .map(|record| scope.spawn(record));
        let _ = first_reading.recv();
        let (status, ended) = (run_command(words, Some(keeper)), Instant::now());
        // A rank that failed must not linger, since its launcher ends the job only when it sees that.
        while sampler.is_some() && matches!(status, Ok(0)) && launch.others_are_running(ended) {
            std::thread::sleep(Duration::from_millis(20));
        }
        (
            status,
            sampler.is_none_or(|sampler| {
                (
                    pacing::stop(sampler.thread()),
                    sampler.join().unwrap_or(false),
                )
                    .1
            }),
        )
    });
    let kept = launch
        .samples
        .then(|| fabtop_devices::apps::segments(&selection, &mut Vec::new()))
        .into_iter()
        .flatten();
    kept.filter(|segment| segment.keeper == keeper && !segment.live)
        .for_each(|segment| drop(std::fs::remove_file(segment.path)));
    if launch.leave().unwrap_or(false)
        && recorded
        && let Err(error) = summary::print(folder)
    {
        warn(format_args!("no summary: {error:#}"));
    }
    status
}
