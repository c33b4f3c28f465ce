//! One rank's adapters, and what it does with them on each order.

use super::args::{self, Args};
use super::follow::follow;
use super::offers;
use super::orders::{Answer, Greeting, Order, Task};
use super::sampler::Sampler;
use crate::input::Input;
use anyhow::Result;
use fabtop_model::{Nanos, Pair, PairFailure, Problem, time};
use fabtop_probe::meeting::{Member, Terms};
use fabtop_probe::{
    Adapter, Address, Direction, Endpoint, Outcome, SkipReason, Turn, UsablePort, Workload,
};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

/// The time between readings of a host's own counters, so that one lies within each measurement.
pub const SAMPLING_INTERVAL: Duration = Duration::from_millis(500);

/// A clock that is behind rank 0's delays a start by at most this many looks at the folder.
const MAX_POLLS_BEFORE_A_START: u32 = 2;

struct Station<'a> {
    args: &'a Args,
    workload: Workload,
    max_start_delay: Duration,
    host: String,
    /// The host's counters, until a sampler takes them.
    input: Option<Input>,
    sampler: Option<Sampler>,
    ports: Vec<UsablePort>,
    endpoints: BTreeMap<usize, Endpoint>,
    adapters: BTreeMap<usize, Adapter>,
}

/// What a rank has found on its host.
pub struct Equipment {
    input: Input,
    greeting: Greeting,
    ports: Vec<UsablePort>,
}

/// Looks at this host's devices.
pub fn equip(args: &Args) -> Result<Equipment> {
    let host_input = args.host_input();
    let input = host_input.open(args::open_options())?;

    let mut greeting = Greeting {
        host: host_input.selection().host,
        inventory: input.topology().as_ref().clone(),
        ..Greeting::default()
    };
    let ports = offer_ports(args, &mut greeting);

    Ok(Equipment {
        input,
        greeting,
        ports,
    })
}

/// Joins the meeting as this rank, and follows orders until it ends.
pub fn serve(args: &Args, equipment: Equipment, terms: &Terms, rank: u32) -> Result<()> {
    let Equipment {
        input,
        greeting,
        ports,
    } = equipment;
    let member = Member::join(terms, rank, &greeting)?;

    let mut station = Station {
        args,
        workload: args.workload(),
        max_start_delay: terms.poll_interval() * MAX_POLLS_BEFORE_A_START,
        host: greeting.host,
        input: Some(input),
        sampler: None,
        ports,
        endpoints: BTreeMap::new(),
        adapters: BTreeMap::new(),
    };
    let followed = follow(member, terms.poll_interval(), |order, stop| {
        station.carry_out(order, stop)
    });

    // The recording is closed even if rank 0 has died.
    station.finish();
    Ok(followed?)
}

fn offer_ports(args: &Args, greeting: &mut Greeting) -> Vec<UsablePort> {
    let ports = match offers::chosen_ports(args) {
        Ok(ports) => ports,
        Err(error) => {
            greeting.refusal = Some(error.to_string());
            return Vec::new();
        }
    };

    for skipped in ports.skipped {
        // The inventory shows these, and the report names them.
        let is_evident = matches!(
            skipped.reason,
            SkipReason::Down | SkipReason::NotActive | SkipReason::Management
        );
        if !is_evident {
            let problem = Problem::new(&greeting.host, skipped);
            greeting.problems.push(problem);
        }
    }

    greeting.offers = offers::offers(&ports.usable);
    ports.usable
}

impl Station<'_> {
    fn carry_out(&mut self, order: Order, stop: &AtomicBool) -> Answer {
        match order {
            Order::Open { ports, samples } => self.open(&ports, samples),
            Order::Prepare { ports } => self.prepare(&ports),
            Order::Measure {
                round,
                start,
                tasks,
            } => {
                self.await_start(start);
                self.measure(round, &tasks, stop)
            }
            Order::Finish => self.finish(),
        }
    }

    fn open(&mut self, ports: &[usize], samples: bool) -> Answer {
        let mut answer = Answer::default();

        for (index, port) in self.ports.iter().enumerate() {
            if !ports.contains(&index) {
                continue;
            }

            match Adapter::open(port, &self.workload) {
                Ok(adapter) => {
                    self.adapters.insert(index, adapter);
                }
                Err(error) => {
                    answer.refusals.insert(index, error.to_string());
                }
            }
        }

        if let Some(input) = self.input.take().filter(|_| samples) {
            let folder = self.args.output.as_deref();
            match Sampler::start(input, &self.host, folder, SAMPLING_INTERVAL) {
                Ok(sampler) => self.sampler = Some(sampler),
                Err(error) => answer.problems.push(self.problem(format!("{error:#}"))),
            }
        }
        answer
    }

    fn prepare(&mut self, ports: &[usize]) -> Answer {
        let mut answer = Answer::default();
        self.endpoints.clear();

        for (&index, adapter) in &self.adapters {
            if !ports.contains(&index) {
                continue;
            }

            match adapter.endpoint() {
                Ok(endpoint) => {
                    let address = serde_json::json!(endpoint.address());
                    answer.addresses.insert(index, address);
                    self.endpoints.insert(index, endpoint);
                }
                Err(error) => {
                    answer.refusals.insert(index, error.to_string());
                }
            }
        }
        answer
    }

    fn await_start(&self, start: Nanos) {
        let wait = u64::try_from(start - time::now()).unwrap_or(0);
        thread::sleep(Duration::from_nanos(wait).min(self.max_start_delay));
    }

    /// Each port has a thread, since both ends of a match may be this rank's.
    fn measure(&mut self, round: u32, tasks: &[Task], stop: &AtomicBool) -> Answer {
        let mut endpoints = std::mem::take(&mut self.endpoints);
        let mut answer = Answer::default();

        thread::scope(|scope| {
            let mut running = Vec::new();

            for task in tasks {
                let peer = serde_json::from_value::<Address>(task.peer_address.clone());
                let (Some(endpoint), Ok(peer)) = (endpoints.remove(&task.port), peer) else {
                    let reason = "its order made no sense; run the same fabtop on all hosts";
                    answer.refusals.insert(task.port, reason.into());
                    continue;
                };

                let turn = if task.is_first {
                    Turn::First
                } else {
                    Turn::Second
                };
                let thread = scope.spawn(move || endpoint.measure(&peer, turn, stop));
                running.push((task, thread));
            }

            for (task, thread) in running {
                match thread.join() {
                    Ok(outcomes) => self.tell(round, task, outcomes, &mut answer),
                    Err(panic) => std::panic::resume_unwind(panic),
                }
            }
        });

        answer
    }

    /// Both ends learn the same, so each tells only of the data that it sent.
    fn tell(&self, round: u32, task: &Task, outcomes: Vec<Outcome>, answer: &mut Answer) {
        for outcome in outcomes {
            if outcome.direction != Direction::Outgoing {
                continue;
            }

            if outcome.failure == Some(PairFailure::Refused)
                && let Some(reason) = &outcome.reason
            {
                let device = &self.ports[task.port].device;
                let problem = self.problem(format!("{device}: {reason}"));
                answer.problems.push(problem);
            }

            answer.pairs.push(Pair {
                from: task.own.clone(),
                to: task.peer.clone(),
                round,
                half: outcome.half,
                time: outcome.time,
                operation: self.workload.operation,
                both_ways: self.workload.both_ways,
                size: outcome.size,
                bandwidth: outcome.bandwidth,
                latency: outcome.latency,
                failure: outcome.failure,
            });
        }
    }

    fn finish(&mut self) -> Answer {
        self.endpoints.clear();
        self.adapters.clear();

        let mut answer = Answer::default();
        let Some(sampler) = self.sampler.take() else {
            return answer;
        };

        let readings = sampler.stop();
        answer.inventory = readings.inventory();
        answer.problems = readings.problems();

        if let Err(error) = readings.close(None) {
            answer.problems.push(self.problem(format!("{error:#}")));
        }
        answer
    }

    fn problem(&self, message: String) -> Problem {
        Problem::new(&self.host, message)
    }
}
