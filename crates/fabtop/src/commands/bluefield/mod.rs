use crate::input::local::folder;
use crate::output::{self, Document, Problems, SCHEMA_VERSION, cell};
use crate::pacing;
use anyhow::{Context, Error, Result, bail};
use fabtop_devices::bluefield::presets::{PRESETS, Preset};
use fabtop_devices::bluefield::{Block, Kind, blocks};
use fabtop_devices::{Local, Selection};
use fabtop_model::text::{duration, listed, percent, scaled};
use fabtop_model::{Collector, Frame, Subject, Window, Windower};
use fabtop_terminal::Table;
use serde_json::{Value, json};
use std::io::Write;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Take over a block that is running
    #[arg(long, global = true)]
    force: bool,
    /// A folder that stands for / before /sys
    #[arg(long, value_name = "DIR", global = true, value_parser = folder)]
    root: Option<std::path::PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the blocks and what they count (the default)
    List,
    /// List a block's events
    Events { block: String },
    /// Count these events, by name or as in 0x4c, from now on
    Program {
        block: String,
        #[arg(required = true, value_delimiter = ',')]
        events: Vec<String>,
    },
    /// Zero a block and start it
    Start { block: String },
    /// Stop a block
    Stop { block: String },
    /// Zero a block's counters
    Clear { block: String },
    /// Make the counters in a decimal bit mask count cycles
    CountClock { block: String, mask: u64 },
    /// Count for a while, then restore the earlier programming
    Measure {
        /// memory-bandwidth, cache-hit-rate, pcie-traffic, or a block
        what: String,
        /// For a block, its events
        #[arg(value_delimiter = ',')]
        events: Vec<String>,
        /// How long to count
        #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
        duration: Duration,
    },
}

fn list(blocks: &[Block]) -> (Value, Vec<Table>) {
    let (mut table, mut rows) = (Table::new("BLOCK|KIND|>COUNTERS|STATE|EVENTS"), Vec::new());
    for block in blocks {
        let (events, running) = (
            block.selected(),
            (block.kind != Kind::Register).then(|| block.is_running()),
        );
        let names = listed(
            events
                .iter()
                .flatten()
                .map(|event| &event.name)
                .filter(|name| *name != "DISABLE"),
            5,
        );
        table.row([
            block.name.clone(),
            format!("{:?}", block.kind).to_lowercase(),
            block.values.len().to_string(),
            cell(running.map(|running| if running { "running" } else { "idle" })),
            names,
        ]);
        rows.push(json!({"name": block.name, "kind": block.kind, "counters": block.values.len(), "running": running, "events": events, "count_clock": block.count_clock()}));
    }
    (json!({"blocks": rows}), vec![table])
}

fn events(block: &Block) -> (Value, Vec<Table>) {
    let ((events, cut), mut table) = (block.events(), Table::new(">NUMBER|EVENT"));
    events
        .iter()
        .for_each(|event| table.row([format!("{:#x}", event.number), event.name.clone()]));
    if cut {
        output::warn(
            "the driver cuts this list at a page; an event that it hides can still be given by number",
        );
    }
    (json!({"events": events, "cut": cut}), vec![table])
}

/// Programs the blocks, counts, and puts back what was there, whatever happens between.
fn count(
    selection: &Selection,
    blocks: &[Block],
    events: &[String],
    force: bool,
    span: Duration,
    problems: &mut Problems,
) -> Result<Window> {
    let programmable = blocks.iter().filter(|block| block.kind != Kind::Register);
    let plans: Vec<_> = programmable
        .map(|block| Ok((block, block.plan(events, force)?, block.programming())))
        .collect::<Result<_, String>>()
        .map_err(Error::msg)?;
    pacing::catch_signals()?;
    let (mut windower, mut frame, mut found) = (Windower::default(), Frame::default(), Vec::new());
    let applied = plans
        .iter()
        .try_for_each(|(block, plan, _)| block.apply(plan));
    if applied.is_ok() {
        let (mut local, end) = (
            Local::open(Selection {
                devices: blocks.iter().map(|block| block.name.clone()).collect(),
                ..selection.clone()
            }),
            Instant::now() + span,
        );
        for deadline in [Instant::now(), end] {
            pacing::sleep_until(deadline);
            local.read(&mut frame, &mut found);
            windower.push(&frame);
        }
    }
    for (block, plan, before) in &plans {
        let restored = if applied.is_ok() && block.programming() != *plan {
            Err("was reprogrammed by another process, and is left as that set it".into())
        } else {
            block.apply(before)
        };
        found.extend(
            restored
                .err()
                .map(|why| fabtop_model::Problem::new(&block.name, why)),
        );
    }
    problems.extend(found);
    applied.map_err(Error::msg)?;
    windower
        .window()
        .cloned()
        .context("the blocks could not be read")
}

fn figures(window: &Window, events: &[String], preset: Option<&Preset>) -> (Value, Vec<Table>) {
    let (mut table, mut rows, mut rates) = (
        Table::new("BLOCK|EVENT|>COUNT|>PER SECOND"),
        Vec::new(),
        Vec::new(),
    );
    for (at, owner) in window.layout.owners.iter().enumerate() {
        let Subject::Block { name, .. } = &owner.subject else {
            continue;
        };
        for (slot, counter) in owner
            .series()
            .filter(|(_, counter)| preset.is_none() || events.contains(&counter.name))
        {
            let (count, rate) = (window.delta(slot), window.rate(at, slot - owner.first));
            table.row([
                name.clone(),
                counter.name.clone(),
                cell(count),
                cell(rate.map(|rate| scaled(rate, ""))),
            ]);
            rows.push(json!({"block": name, "event": counter.name, "count": count, "rate": rate}));
            rates.extend(rate.map(|rate| (&counter.name, rate)));
        }
    }
    let estimates = preset.map_or(Vec::new(), |preset| {
        preset.estimates(|event| {
            Some(
                rates
                    .iter()
                    .filter(|(name, _)| *name == event)
                    .map(|(_, rate)| rate),
            )
            .filter(|rates| rates.clone().count() == preset.blocks.len())
            .map(Iterator::sum)
        })
    });
    let mut derived = Table::new(&format!(
        "ESTIMATE OVER {}|>VALUE|FORMULA",
        duration(window.duration())
    ));
    for estimate in &estimates {
        let value = estimate.value.map_or("unknown".into(), |value| {
            if estimate.unit == "fraction" {
                percent(value)
            } else {
                scaled(value, "B/s")
            }
        });
        derived.row([estimate.name.into(), value, estimate.formula.clone()]);
    }
    (
        json!({"seconds": window.duration(), "counts": rows, "estimates": estimates}),
        vec![table, derived],
    )
}

pub fn run(args: Args) -> Result<()> {
    let (selection, mut problems) = (
        Selection {
            root: args.root,
            ..Selection::default()
        },
        Problems::default(),
    );
    let all = blocks(&selection);
    if all.is_empty() {
        bail!(
            "no BlueField counters: nothing in /sys/class/hwmon is named bfperf; run on the card's Arm cores, with mlxbf-pmc loaded"
        );
    }
    let find = |name: &str| {
        all.iter()
            .find(|block| block.name == name)
            .with_context(|| {
                format!(
                    "there is no block {name}; the blocks are {}, and the presets {}",
                    listed(all.iter().map(|block| &block.name), 40),
                    PRESETS.join(", ")
                )
            })
    };
    let change = |name: &str, change: &dyn Fn(&Block) -> Result<(), String>| {
        find(name).and_then(|block| {
            change(block)
                .map(|()| list(std::slice::from_ref(block)))
                .map_err(Error::msg)
        })
    };
    let (body, tables) = match args.action.unwrap_or(Action::List) {
        Action::List => list(&all),
        Action::Events { block } => events(find(&block)?),
        Action::Program { block, events } => change(&block, &|block| {
            block.apply(&block.plan(&events, args.force)?)
        })?,
        Action::Start { block } => change(&block, &|block| block.start(args.force))?,
        Action::Stop { block } => change(&block, &Block::stop)?,
        Action::Clear { block } => change(&block, &Block::clear)?,
        Action::CountClock { block, mask } => {
            change(&block, &|block| block.set_count_clock(mask, args.force))?
        }
        Action::Measure {
            what,
            events,
            duration,
        } => {
            let preset = PRESETS
                .contains(&&*what)
                .then(|| Preset::find(&what, &all))
                .transpose()
                .map_err(Error::msg)?;
            let (blocks, events) = preset.as_ref().map_or_else(
                || find(&what).map(|block| (vec![block.clone()], events)),
                |preset| Ok((preset.blocks.clone(), preset.events())),
            )?;
            if events.is_empty() && blocks[0].kind != Kind::Register {
                bail!("name the events to count; `fabtop bluefield events {what}` lists them");
            }
            figures(
                &count(
                    &selection,
                    &blocks,
                    &events,
                    args.force,
                    duration,
                    &mut problems,
                )?,
                &events,
                preset.as_ref(),
            )
        }
    };
    let mut out = output::stdout();
    if args.json {
        return output::json(
            &Document {
                schema_version: SCHEMA_VERSION,
                simulated: false,
                input: "this BlueField",
                body,
                problems: &problems.list,
            },
            &mut out,
        );
    }
    Ok(tables
        .iter()
        .try_for_each(|table| table.write(&mut out))
        .and_then(|()| out.flush())?)
}
