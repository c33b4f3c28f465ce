use crate::input::{self, Input, InputArgs, OpenOptions};
use crate::judging::CheckArgs;
use crate::{output, pacing};
use anyhow::{Result, bail};
use fabtop_checks::Diagnosis;
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::{Check, Frame, Severity};
use fabtop_terminal::report::{self, Style};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

const COUNTER_CHECKS: [Check; 5] = [
    Check::CongestionRoot,
    Check::SlowHost,
    Check::LinkErrors,
    Check::LinkFlapping,
    Check::CounterSaturated,
];
const ROUTE_CHECKS: [Check; 3] = [
    Check::CreditLoop,
    Check::RouteUnreachable,
    Check::RouteImbalance,
];

#[derive(clap::Args)]
pub struct Args {
    /// How long to watch live input [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = pacing::duration)]
    duration: Option<Duration>,
    /// The time between live readings
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
    interval: Duration,
    /// An earlier snapshot of the counters, since which errors and link drops are judged
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    /// The least severity that gives exit status 1
    #[arg(long, value_name = "SEVERITY", value_parser = ["info", "warning", "critical", "never"], default_value = "warning")]
    fail_on: String,
    /// Print every finding in full, with its id
    #[arg(long)]
    all: bool,
    /// Also write the findings, a map and charts as one web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// The last reading of the files, on the input's topology, so that ports known only by LID are found.
fn baseline(paths: &[PathBuf], input: &mut Input) -> Result<Frame> {
    let (mut last, mut frame) = (None, Frame::default());
    for mut source in input::stored(paths, None, None, &mut input.problems)?.sources {
        while source.read(&mut frame, &mut Vec::new()) {
            last = Some(frame.clone());
        }
    }
    let Some(last) = last else {
        bail!(
            "{} holds no counters; save a baseline with `fabtop counters --fabric --format csv`",
            paths[0].display()
        )
    };
    let mut now = (*input.topology()).clone();
    now.managers = None;
    let (now, mut combined) = (
        Frame::empty(fabtop_model::Layout::new(now.into(), []), last.time),
        Frame::default(),
    );
    fabtop_model::Combiner::default().combine(&[&now, &last], &mut combined);
    Ok(combined)
}

pub fn run(args: Args) -> Result<u8> {
    let checks = &args.checks;
    let tables = checks.wants(&ROUTE_CHECKS) || args.input.routing.as_deref() == Some("static");
    let survey = DiscoveryOptions {
        managers: checks.wants(&[Check::SubnetManager]),
        tables,
        partitions: checks.wants(&[Check::Partition]),
        lanes: checks.wants(&[Check::CongestionRoot]),
        follow: false,
    };
    let mut input = args.input.open(OpenOptions {
        duration: args.duration,
        ..OpenOptions::of_fabric(survey)
    })?;
    let mut diagnosis = Diagnosis::new(checks.options(&mut input)?);
    let mut board = input.board();
    board.whole_past = true;
    if !args.baseline.is_empty() {
        diagnosis.set_baseline(baseline(&args.baseline, &mut input)?);
    }
    if !input.live || checks.wants(&COUNTER_CHECKS) || args.duration.is_some() {
        let duration = args.duration.unwrap_or(Duration::from_secs(5));
        let bar = if input.live {
            ProgressBar::new(duration.as_millis() as u64)
        } else {
            ProgressBar::hidden()
        };
        bar.set_style(ProgressStyle::with_template(
            "watching {wide_bar} {percent}%",
        )?);
        input.watch(args.interval, Some(duration), |frame, _| {
            diagnosis
                .push(frame)
                .filter(|_| args.html.is_some())
                .into_iter()
                .for_each(|window| board.push(window, checks.tick));
            bar.set_position(bar.elapsed().as_millis() as u64);
            Ok(true)
        })?;
        bar.finish_and_clear();
    }
    if let Some(window) = input
        .source()
        .differences()
        .filter(|_| !diagnosis.has_window())
    {
        diagnosis.push_window(&window);
        board.push(&window, checks.tick);
    }
    input.source().conclude();
    let topology = input.topology();
    if topology.nodes().is_empty() {
        bail!(
            "{} has no node or port to judge; add a topology or counters",
            input.name
        );
    }
    let (report, mut out) = (
        std::sync::Arc::new(diagnosis.report(&topology)),
        output::stdout(),
    );
    if let Some(path) = &args.html {
        board.set_topology(&topology);
        board.report = report.clone();
        output::save(path, |file| {
            file.write_all(fabtop_server::page::standalone(&board).as_bytes())
        })?;
    }
    let printed = match args.json {
        true => input.json(&report, &mut out),
        false => input
            .heading(&mut out)
            .and_then(|()| {
                report::write(
                    &report,
                    Style {
                        colour: output::colour(),
                        everything: args.all,
                    },
                    &mut out,
                )
            })
            .and_then(|()| out.flush())
            .map_err(Into::into),
    };
    // A reader that stops early must not turn a bad fabric into status 0.
    printed.or_else(|error| {
        if output::is_closed_pipe(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })?;
    if let Some(skipped) = report
        .skipped
        .iter()
        .find(|skipped| checks.only.contains(&skipped.check))
    {
        bail!("{} could not run: {}", skipped.check.name(), skipped.reason);
    }
    let least = [Severity::Info, Severity::Warning, Severity::Critical]
        .into_iter()
        .find(|severity| severity.name() == args.fail_on);
    Ok(least
        .is_some_and(|least| {
            report
                .findings
                .iter()
                .any(|finding| finding.severity >= least)
        })
        .into())
}
