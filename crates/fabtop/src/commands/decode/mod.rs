//! `fabtop decode`: the packets of captures, one by one or summed by queue pair.

mod listing;
mod summary;

use crate::output::{self, Document, SCHEMA_VERSION};
use anyhow::{Context, Result};
use fabtop_model::Problem;
use fabtop_model::text::{count, listed};
use fabtop_packets::Record;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use summary::Sums;

const MAX_LISTED_FILES: usize = 3;

/// The arguments of `decode`.
#[derive(clap::Args)]
pub struct Args {
    /// Captures in pcap or pcapng, or -
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Sum the packets by queue pair, and pause frames by sender
    #[arg(long)]
    summary: bool,

    /// Print JSON: one object a packet and a line, or with --summary one document
    #[arg(long)]
    json: bool,
}

/// Decodes the files in turn.
pub fn run(args: Args) -> Result<()> {
    let mut out = output::stdout();
    let mut decoder = Decoder {
        args: &args,
        records: 0,
        sums: Sums::default(),
        problems: Vec::new(),
    };

    for path in &args.files {
        decoder.read_file(path, &mut out)?;
    }
    for problem in &decoder.problems {
        output::warn(problem);
    }

    if args.summary {
        decoder.write_summary(&mut out)?;
    }
    Ok(out.flush()?)
}

struct Decoder<'a> {
    args: &'a Args,
    /// How many records all files have had so far, which is the number of the latest.
    records: u64,
    sums: Sums,
    problems: Vec<Problem>,
}

impl Decoder<'_> {
    fn read_file(&mut self, path: &Path, out: &mut impl Write) -> Result<()> {
        let name = path.display();
        let input = fabtop_formats::open(path).with_context(|| format!("cannot read {name}"))?;

        let mut passed_over = 0u64;
        let mut written = Ok(());

        let outcome = fabtop_packets::read(input, |record| {
            self.records += 1;

            if record.packet.is_some() || record.pause.is_some() {
                written = self.take(&record, out);
            } else {
                passed_over += 1;
            }

            match written {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        });
        written?;

        if let Some(damage) = outcome.with_context(|| name.to_string())? {
            self.problems.push(Problem::new(&name, damage));
        }
        if passed_over > 0 {
            let packets = count(passed_over, "packet");
            let message =
                format!("passed over {packets}: not InfiniBand or RoCE, or cut within the headers");
            self.problems.push(Problem::new(&name, message));
        }

        Ok(())
    }

    fn take(&mut self, record: &Record, out: &mut impl Write) -> io::Result<()> {
        if self.args.summary {
            self.sums.add(record);
            Ok(())
        } else if self.args.json {
            listing::write_object(self.records, record, out)
        } else {
            listing::write_line(self.records, record, out)
        }
    }

    fn write_summary(self, out: &mut impl Write) -> Result<()> {
        let summary = self.sums.into_summary(self.records);
        if !self.args.json {
            return Ok(summary.write(out)?);
        }

        let files = self.args.files.iter().map(|path| path.display());
        let document = Document {
            schema_version: SCHEMA_VERSION,
            simulated: false,
            input: &listed(files, MAX_LISTED_FILES),
            body: summary,
            problems: &self.problems,
        };
        output::json(&document, out)
    }
}
