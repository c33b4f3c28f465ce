use crate::input::{InputArgs, OpenOptions, prometheus::secret};
use crate::judging::CheckArgs;
use crate::monitor::Monitor;
use crate::output::warn;
use crate::pacing::{self, Clock};
use crate::recording::{self, BoundArgs};
use crate::service::{Service, feed::Feed, http};
use anyhow::{Context, Result};
use fabtop_model::{Frame, time};
use fabtop_prometheus::RemoteWriter;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9683")]
    listen: String,
    /// The time between sweeps, and between diagnoses
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
    interval: Duration,
    /// A file with the token that clients must give [default: $FABTOP_TOKEN, or none]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The most series that applications may add
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    max_app_series: usize,
    /// Also push the metrics to this URL, as in http://prometheus:9090/api/v1/write
    #[arg(long, value_name = "URL")]
    remote_write: Option<String>,
    /// The time between pushes
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "15s")]
    push_interval: Duration,
    /// How much may wait to be pushed before the oldest is dropped
    #[arg(long, value_name = "SIZE", value_parser = recording::size, default_value = "64M")]
    push_queue: u64,
    /// Also record in this folder
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    #[command(flatten)]
    bounds: BoundArgs,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// This node apart from the rest, since it alone is read afresh for each scrape.
fn separate(args: &InputArgs) -> Vec<(&'static str, InputArgs)> {
    let (mut other, mut local) = (args.clone(), args.clone());
    (other.local, other.node_args.root) = (false, None);
    (local.fabric, local.sim) = (false, None);
    if args.fabric {
        (local.subnet.ca, local.subnet.port) = (None, None);
    }
    let name = if args.fabric {
        "fabric"
    } else if args.sim.is_some() {
        "sim"
    } else {
        "stored"
    };
    let wants_local = args.local || args.node_args.root.is_some() || args.names_nothing();
    (name != "stored" || !wants_local)
        .then_some((name, other))
        .into_iter()
        .chain(wants_local.then_some(("local", local)))
        .collect()
}

fn push_for_ever(service: &Service, remote: &RemoteWriter, interval: Duration) {
    let mut clock = Clock::new(interval, None).aligned();
    while clock.tick() {
        let (now, (counters, rest)) = (time::now(), service.metrics());
        remote.push(
            [&counters, &rest]
                .into_iter()
                .flat_map(|text| str::from_utf8(text).unwrap_or("").lines()),
            now,
        );
    }
    remote.flush(Duration::from_secs(2));
}

pub fn run(args: Args) -> Result<()> {
    let (token, host) = (
        secret(args.token_file.as_ref(), "FABTOP_TOKEN")?,
        args.input.selection().host,
    );
    let tls = args
        .tls_cert
        .as_ref()
        .zip(args.tls_key.as_ref())
        .map(|(certificate, key)| http::tls(certificate, key))
        .transpose()?;
    let listener = std::net::TcpListener::bind(&args.listen).with_context(|| {
        format!(
            "cannot listen on {}; choose another with --listen, as in 127.0.0.1:9684",
            args.listen
        )
    })?;
    let endpoint = args
        .remote_write
        .as_ref()
        .map(|url| args.input.access.endpoint(url))
        .transpose()?;
    let mut inputs = separate(&args.input)
        .into_iter()
        .map(|(name, input)| {
            Ok((
                name,
                input.open(OpenOptions {
                    endless: true,
                    patient: true,
                    ..OpenOptions::following()
                })?,
            ))
        })
        .collect::<Result<Vec<_>>>()?;
    let (mut monitor, mut board) = (
        Monitor::new(args.checks.options(&mut inputs[0].1)?),
        inputs[0].1.board(),
    );
    (board.title, board.whole_past) = (
        inputs
            .iter()
            .map(|(_, input)| input.title())
            .collect::<Vec<_>>()
            .join(" and "),
        !inputs[0].1.live,
    );
    let board = Mutex::new(board);
    let start = |(name, mut input): (_, crate::input::Input)| {
        let (mut frame, mut last) = (Frame::default(), None);
        while !input.live && input.read(&mut frame) {
            monitor.push(&frame, &board);
            last = Some(frame.clone());
        }
        Feed::start(name, input, last, args.interval)
    };
    let feeds = inputs.into_iter().map(start).collect();
    let mut recorder = args
        .record
        .as_ref()
        .map(|folder| recording::create(folder, host.clone(), args.interval, &args.bounds))
        .transpose()?;
    let remote = endpoint
        .map(|endpoint| RemoteWriter::start(endpoint, host, args.push_queue as usize, warn));
    let service = Arc::new(Service::new(
        feeds,
        board.into_inner()?,
        remote,
        args.max_app_series,
    ));
    let (address, scheme, open) = (
        listener.local_addr()?,
        if tls.is_some() { "https" } else { "http" },
        token.is_none(),
    );
    pacing::catch_signals()?;
    let (mut clock, mut judged) = (Clock::new(args.interval, None), service.frame());
    monitor.publish(&judged.layout.topology, &service.board);
    http::start(listener, service.clone(), token.map(Into::into), tls)?;
    warn(format_args!(
        "serving {scheme}://{address}/{}",
        if open && !address.ip().is_loopback() {
            " to anyone who can reach it; --token-file restricts that"
        } else {
            ""
        }
    ));
    std::thread::scope(|scope| {
        service.remote.iter().for_each(|remote| {
            drop(scope.spawn(|| push_for_ever(&service, remote, args.push_interval)))
        });
        while clock.tick() {
            let frame = service.frame();
            if !Arc::ptr_eq(&std::mem::replace(&mut judged, frame.clone()), &frame) {
                monitor.push(&frame, &service.board);
                monitor.publish(&frame.layout.topology, &service.board);
                if let Some((Err(error), folder)) = recorder
                    .as_mut()
                    .map(|recorder| recorder.push(&frame))
                    .zip(args.record.as_ref())
                {
                    warn(format_args!("{}: {error}", recording::cut_short(folder)));
                    recorder = None;
                }
            }
        }
    });
    Ok(recorder
        .map_or(Ok(0), |recorder| recorder.finish(clock.missed))
        .map(drop)?)
}
