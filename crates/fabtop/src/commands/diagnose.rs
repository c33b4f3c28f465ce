//! `fabtop diagnose`: the engine, run for a few seconds or over stored input.

use super::diagnose_job::{JobAnswer, JobNotes};
use super::diagnose_page::PageNotes;
use super::diagnose_watchers::Watchers;
use super::format::{Format, FormatArgs};
use crate::input::{Baseline, Input, InputArgs, OpenOptions};
use crate::judging::CheckArgs;
use crate::probed::{Pairs, ReportWithPairs};
use crate::{output, pacing};
use anyhow::{Result, bail};
use fabtop_engine::{Options, Outlook};
use fabtop_formats::write::work_order;
use fabtop_infiniband::DiscoveryOptions;
use fabtop_model::{Finding, PortRef, Report, Severity, hostlist};
use fabtop_terminal::report::{self, Style};
use fabtop_verdict::OwnProcesses;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

const DEFAULT_WATCH: Duration = Duration::from_secs(5);

/// The flags of `diagnose`.
#[derive(clap::Args)]
pub struct Args {
    /// How long to watch live input, or 0s for one look [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = pacing::duration_or_zero)]
    duration: Option<Duration>,
    /// The time between live readings
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
    interval: Duration,
    /// An earlier topology or snapshot, since which links and errors are judged, or a good run
    /// to compare with
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    /// The least severity that gives exit status 1
    #[arg(long, value_name = "SEVERITY", default_value = "warning")]
    fail_on: FailOn,
    /// Print every finding in full, with its id
    #[arg(long)]
    all: bool,
    /// Also write the findings, a map and charts as one web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
    /// Print nothing if all is well, and otherwise one line, such as for a drain reason
    #[arg(short, long, conflicts_with_all = ["format", "json", "all"])]
    quiet: bool,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// The least severity that gives exit status 1.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FailOn {
    Info,
    Warning,
    Critical,
    Never,
}

impl FailOn {
    /// Whether a finding of this severity gives exit status 1.
    pub fn includes(self, severity: Severity) -> bool {
        match self {
            FailOn::Info => true,
            FailOn::Warning => severity >= Severity::Warning,
            FailOn::Critical => severity >= Severity::Critical,
            FailOn::Never => false,
        }
    }
}

/// Diagnoses the input, and returns the exit status.
pub fn run(args: Args) -> Result<u8> {
    let mut needs = args.checks.needs();
    needs.routes |= args.input.routing.as_deref() == Some("static");

    let expects_ports = !args.checks.expect_ports.is_empty();
    let (mut input, chosen_job) = args.input.open_at_job(OpenOptions {
        duration: args.duration.filter(|duration| !duration.is_zero()),
        patient: expects_ports,
        judges_absence: true,
        falls_back_to_node: true,
        ..OpenOptions::of_fabric(DiscoveryOptions {
            needs,
            follow: true,
        })
    })?;

    let engine = args.checks.engine(&mut input, Outlook::WholeSpan)?;
    let tick = args.checks.tick;
    let baseline = match args.baseline.as_slice() {
        [] => None,
        paths => Some(Baseline::read(paths, &mut input, tick)?),
    };

    let new_page = || PageNotes::new(&input, engine.options());
    let is_bounded = args.input.bounds_time();
    let mut watchers = Watchers {
        page: args.html.is_some().then(new_page),
        job: JobNotes::new(chosen_job, &input, is_bounded, baseline.as_ref(), tick),
        engine,
        baseline,
        unfit_baseline: None,
    };

    if !input.live || needs.counters || args.duration.is_some() {
        watch(&args, &mut input, &mut watchers)?;
    } else {
        watchers.begin(None, &input);
    }

    input.source().conclude();
    if pacing::stopped() {
        bail!(
            "interrupted before all of {} was judged, so there is no verdict",
            input.name
        );
    }

    let topology = input.topology();
    let has_logs = !topology.manager_files.is_empty() || !topology.nccl.is_empty();
    let is_empty = topology.nodes().is_empty() && !has_logs && !watchers.engine.has_seen_ranks();
    if is_empty && !topology.has_absent_adapters() && !expects_ports {
        bail!(
            "{} has no node or port to judge; add a topology or counters",
            input.name
        );
    }

    watchers.engine.set_topology(&topology);
    let (report, answer) = conclude(&args, &mut input, &mut watchers);
    let report = Arc::new(report);

    if let Some((path, notes)) = args.html.as_ref().zip(watchers.page) {
        let page = notes.into_page(&input, report.clone(), answer.lines());
        output::save(path, |file| file.write_all(page.as_bytes()))?;
    }

    // A reader that stops early must not turn a bad fabric into status 0.
    if let Err(error) = print(&args, &input, &report, &answer)
        && !output::is_closed_pipe(&error)
    {
        return Err(error);
    }

    Ok(exit_status(&args, &input, &report))
}

fn watch(args: &Args, input: &mut Input, watchers: &mut Watchers) -> Result<()> {
    let duration = args.duration.unwrap_or(DEFAULT_WATCH);

    let bar = if input.live {
        ProgressBar::new(duration.as_millis() as u64)
    } else {
        ProgressBar::hidden()
    };
    bar.set_style(ProgressStyle::with_template(
        "watching {wide_bar} {percent}%",
    )?);

    watchers.engine.queue_differences(input.source());
    input.read_ahead();

    let mut own_processes = watchers.job.job().map(OwnProcesses::of);
    let mut has_begun = false;
    let mut was_blind = false;

    let watched = input.watch(args.interval, Some(duration), |frame, input| {
        was_blind = !frame.present.is_empty() && !frame.present.contains(&true);

        if !has_begun {
            watchers.begin(Some(frame), input);
            has_begun = true;
        }
        watchers.push(
            own_processes
                .as_mut()
                .map_or(frame, |own| own.narrow(frame)),
        );

        bar.set_position(bar.elapsed().as_millis() as u64);
        Ok(true)
    });
    bar.finish_and_clear();
    watched?;

    if !has_begun {
        watchers.begin(None, input);
    }
    if input.live && was_blind && watchers.engine.has_judged_counters() {
        bail!(
            "{} stopped giving counters during the watch, so there is no verdict",
            input.name
        );
    }

    watchers.finish();
    Ok(())
}

fn conclude(args: &Args, input: &mut Input, watchers: &mut Watchers) -> (Report, JobAnswer) {
    let mut report = watchers.engine.report();

    if watchers.job.is_bounded()
        && let Some(span) = report.window
    {
        let mut losses = input.recordings.earlier_losses(span, &mut input.problems);
        losses.retain(|loss| report.findings.iter().all(|found| found.id != loss.id));
        input.recorded_findings.extend(losses);
    }
    add_recorded_findings(&mut report, input, watchers.engine.options());
    withhold_verdict(args, input, &mut report);

    let baseline = watchers.baseline.as_ref();
    let (answer, mut doubts) = watchers.job.conclude(input, &mut report, baseline);

    // Checks that read no counters have not lacked any.
    if !args.checks.needs().counters {
        doubts.clear();
    }
    doubts.extend(watchers.unfit_baseline.take());

    // A doubt takes away an all-clear. Beside a fault there is none to take, so it is a note.
    if failing(args, &report).is_empty() {
        report.no_verdict.extend(doubts);
    } else {
        let notes = doubts.iter().map(|doubt| format!("Not judged: {doubt}."));
        report.coverage.notes.extend(notes);
    }

    (report, answer)
}

/// Two readings cannot show what took the recorder longer to find, such as a link that flaps.
pub fn add_recorded_findings(report: &mut Report, input: &Input, options: &Options) {
    let topology = input.topology();

    for mut finding in input.recorded_findings.iter().cloned() {
        if let Some(&severity) = options.config.severity.get(&finding.check) {
            finding.severity = severity;
        }

        let references = finding.ports.iter().chain(&finding.victims);
        let mut ports = references.filter_map(|port| topology.find_port(port));
        let is_in_scope = input.hosts.as_ref().is_none_or(|chosen| {
            finding.hosts.iter().any(|host| hostlist::has(chosen, host))
                || ports.any(|port| input.concerns(&topology, port))
        });

        let is_wanted = options.wants(&finding.check) && !options.config.silences(&finding);
        let is_outdone =
            |known: &Finding| known.id == finding.id && known.severity > finding.severity;
        if !is_wanted || !is_in_scope || report.findings.iter().any(is_outdone) {
            continue;
        }

        let findings = &mut report.findings;
        findings.retain(|known| known.id != finding.id);
        let place = findings.partition_point(|known| known.severity >= finding.severity);
        findings.insert(place, finding);
    }
}

/// Adds each cause for which the lack of findings must not be taken for "fine".
fn withhold_verdict(args: &Args, input: &Input, report: &mut Report) {
    let voiding = input.problems.voiding().collect();
    report.no_verdict = fabtop_engine::no_verdict(report, voiding, &args.checks.only, &input.name);
}

/// The body of the JSON document.
#[derive(serde::Serialize)]
struct Diagnosis<'a> {
    #[serde(flatten)]
    answer: &'a JobAnswer,
    #[serde(flatten)]
    report: ReportWithPairs<'a>,
}

fn print(args: &Args, input: &Input, report: &Report, answer: &JobAnswer) -> Result<()> {
    let mut out = output::stdout();

    let topology = input.topology();
    let is_in_scope = |port: &PortRef| {
        let port = topology.find_port(port);
        port.map_or(input.hosts.is_none(), |port| {
            input.concerns(&topology, port)
        })
    };
    let pairs = Pairs::of(&topology).map(|pairs| pairs.touching(is_in_scope));

    let format = args.format.chosen();
    if format == Format::Json {
        let report = ReportWithPairs { report, pairs };
        input.json(Diagnosis { answer, report }, &mut out)?;
    } else if format == Format::Csv {
        let findings = report.findings.iter();
        let to_mend = findings.filter(|finding| args.all || finding.severity > Severity::Info);
        work_order(to_mend, input.simulated, &mut out)?;
    } else if args.quiet {
        if let Some(line) = report::one_line(&failing(args, report), input.simulated) {
            writeln!(out, "{line}")?;
        }
    } else {
        let style = Style {
            colour: output::colour(),
            everything: args.all,
        };
        answer.write(args.all, &mut out)?;
        report::write(report, &input.title(), style, &mut out)?;
        if let Some(pairs) = pairs {
            pairs.write(args.all, &mut out)?;
        }
    }

    Ok(out.flush()?)
}

/// The findings that give exit status 1.
fn failing<'a>(args: &Args, report: &'a Report) -> Vec<&'a Finding> {
    let findings = report.findings.iter();
    findings
        .filter(|finding| args.fail_on.includes(finding.severity))
        .collect()
}

fn exit_status(args: &Args, input: &Input, report: &Report) -> u8 {
    if report.no_verdict.is_empty() {
        return u8::from(!failing(args, report).is_empty());
    }

    // Problems were printed as they came, and are the first of the causes.
    let printed = input.problems.voiding().count();
    for cause in &report.no_verdict[printed..] {
        output::warn(cause);
    }

    output::STATUS_FAILED
}
