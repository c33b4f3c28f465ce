//! The summary that follows a wrapped job, on standard error.

use crate::input::{InputArgs, OpenOptions};
use anyhow::Result;
use fabtop_checks::REGISTRY;
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_job::{PortTotals, Summary, Traffic};
use fabtop_model::text::{bit_rate, count, duration, listed, scaled};
use fabtop_model::{Finding, Frame, Nanos};
use fabtop_terminal::Table;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

const MAX_LISTED_ERRORS: usize = 3;
const MAX_LISTED_STRAGGLERS: usize = 3;

/// Prints what a job of this many seconds adds up to. The folder may hold earlier runs too.
pub fn print(folder: &Path, since: Nanos, seconds: f64) -> Result<()> {
    let args = InputArgs {
        files: vec![folder.into()],
        skew: Some(Duration::ZERO),
        ..InputArgs::default()
    };
    let mut input = args.open(OpenOptions::default())?;

    let mut summary = Summary::default();
    let mut stragglers = straggler_engine();
    let mut frame = Frame::default();
    while input.read(&mut frame) {
        if frame.time >= since {
            summary.push(&frame);
            stragglers.push(&frame);
        }
    }

    let mut text = Vec::new();
    writeln!(
        text,
        "\nfabtop summary of {}, {}, recorded in {}",
        duration(seconds),
        count(frame.layout.ports().count(), "port"),
        input.title()
    )?;

    if frame.layout.owners.is_empty() && summary.counters.is_empty() {
        writeln!(
            text,
            "No device or instrumented process was found; `fabtop ports` says what is looked for."
        )?;
    }
    port_table(&summary).write(&mut text)?;
    counter_table(&summary).write(&mut text)?;
    write_stragglers(&stragglers.report().findings, &mut text)?;

    // It goes out in one write, so that a launcher does not mix it with other output.
    std::io::stderr().write_all(&text)?;
    Ok(())
}

fn straggler_engine() -> Engine {
    let options = Options {
        only: vec!["slow-rank"],
        is_stored: true,
        ..Options::default()
    };
    Engine::new(REGISTRY, options, Outlook::WholeSpan)
}

fn write_stragglers(findings: &[Finding], out: &mut dyn Write) -> std::io::Result<()> {
    for finding in findings.iter().take(MAX_LISTED_STRAGGLERS) {
        writeln!(out, "\nWARNING {}  {}", finding.check, finding.location)?;
        writeln!(out, "  {}", finding.summary)?;
    }

    let more = findings.len().saturating_sub(MAX_LISTED_STRAGGLERS);
    if more > 0 {
        writeln!(out, "`fabtop diagnose --all` lists {more} more.")?;
    }
    Ok(())
}

fn port_table(summary: &Summary) -> Table {
    let mut table = Table::new("PORT|>SENT|>RECEIVED|>PEAK|STALLED (MEAN)|ERRORS");

    for (name, totals) in &summary.ports {
        table.row([
            name.clone(),
            traffic(totals.sent),
            traffic(totals.received),
            totals.peak.map_or("unknown".into(), bit_rate),
            stalls(totals),
            errors(totals),
        ]);
    }
    table
}

fn traffic(traffic: Traffic) -> String {
    match (traffic.bytes, traffic.packets) {
        (Some(bytes), _) => scaled(bytes.round(), "B"),
        (None, Some(packets)) => scaled(packets.round(), "pkt"),
        (None, None) => "unknown".into(),
    }
}

fn stalls(totals: &PortTotals) -> String {
    let mut stalls = Vec::new();

    for (lane, seconds) in totals.mean_stalls() {
        let time = seconds.map_or("unknown".into(), duration);
        match lane {
            Some(lane) => stalls.push(format!("VC{lane} {time}")),
            None => stalls.push(time),
        }
    }
    stalls.join(", ")
}

fn errors(totals: &PortTotals) -> String {
    if !totals.counts_errors {
        return "unknown".into();
    }
    if totals.errors.is_empty() {
        return "none".into();
    }

    let rises = totals.errors.iter();
    let rises = rises.map(|(name, rise)| format!("{name} +{rise}"));
    listed(rises, MAX_LISTED_ERRORS)
}

fn counter_table(summary: &Summary) -> Table {
    let mut table = Table::new("COUNTER|>FINAL VALUE|UNIT|>PROCESSES");

    for (name, total) in &summary.counters {
        let value = match total.exact_sum() {
            Some(sum) => sum.to_string(),
            None => format!("{:.6}", total.sum()),
        };

        table.row([
            name.clone(),
            value,
            total.counter.unit.name().into(),
            total.processes().to_string(),
        ]);
    }
    table
}
