//! All running checks together, and what they share.

use crate::check::{Definition, Judge, Reach, Skip, Verdict, WindowCheck};
use crate::options::Options;
use crate::runner::Runner;
use crate::slowdown::Progress;
use crate::tracker::{Moment, Outlook};
use crate::view::{SharedState, View};
use fabtop_model::{Finding, Frame, Needs, PortRef, Report, Skipped, Span, Topology, Window};
use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

/// The checks that the user wants, in the registry's order.
pub(crate) struct Panel {
    registry: &'static [Definition],
    pub runners: Vec<Runner>,
    pub setting: Setting,
}

/// What every check is shown, whatever the moment.
pub(crate) struct Setting {
    pub options: Options,
    pub baseline: Option<Arc<Topology>>,
    pub has_past: bool,
    shared: SharedState,
}

impl Setting {
    pub fn view<'a>(&'a self, topology: &'a Arc<Topology>) -> View<'a> {
        View {
            topology,
            baseline: self.baseline.as_deref(),
            has_past: self.has_past,
            options: &self.options,
            shared: &self.shared,
        }
    }
}

impl Panel {
    pub fn new(registry: &'static [Definition], options: Options, outlook: Outlook) -> Panel {
        let mut runners = Vec::new();
        for &check in registry.iter().filter(|check| options.wants(check.name)) {
            let severity = options.config.severity.get(check.name).copied();
            runners.push(Runner::new(check, outlook, severity));
        }

        Panel {
            registry,
            runners,
            setting: Setting {
                options,
                baseline: None,
                has_past: outlook == Outlook::Now,
                shared: SharedState::default(),
            },
        }
    }

    /// Runs the checks of the topology. `span` is the time for which it has held.
    pub fn judge_topology(&mut self, topology: &Arc<Topology>, span: Option<Span>) {
        let view = self.setting.view(topology);

        for runner in &mut self.runners {
            if let Judge::Topology(judge) = runner.definition.judge {
                accept_condition(runner, judge(&view), span);
            }
        }
    }

    /// Notes that the topology that was last judged still held during `span`.
    pub fn topology_still_holds(&mut self, span: Span) {
        for runner in &mut self.runners {
            if let Judge::Topology(_) = runner.definition.judge {
                runner.tracker.still_holds(span);
            }
        }
    }

    /// Runs the checks of the counters' last values.
    pub fn judge_totals(&mut self, last: &Frame) {
        let view = self.setting.view(&last.layout.topology);
        let instant = Span {
            start: last.time,
            end: last.time,
        };

        for runner in &mut self.runners {
            if let Judge::Totals(judge) = runner.definition.judge {
                accept_condition(runner, judge(&view, last), Some(instant));
            }
        }
    }

    /// Shows a reading to each check of windows.
    pub fn note_reading(&mut self, frame: &Frame) {
        for runner in &mut self.runners {
            if let Some(check) = &mut runner.state {
                check.note_reading(frame);
            }
        }
    }

    /// Tells each check of windows that the input, which covered `span`, has ended.
    pub fn conclude(&mut self, topology: &Arc<Topology>, span: Option<Span>) {
        let view = self.setting.view(topology);

        for runner in &mut self.runners {
            if let Some(check) = &mut runner.state
                && let Some(verdict) = check.conclude(&view)
            {
                // It speaks for all of the input, whatever the check made of single windows.
                runner.status = None;
                accept_condition(runner, verdict, span);
            }
        }
    }

    /// Puts `question` to each check of windows.
    pub fn judge_window(
        &mut self,
        window: &Window,
        progress: &Progress,
        question: impl Fn(&mut dyn WindowCheck, &View) -> Option<Verdict>,
    ) {
        let topology = &window.layout.topology;
        let view = self.setting.view(topology);

        // Few windows end a finding, and only those need to know which ports were read.
        let is_read = LazyCell::new(|| ports_read(window));
        let was_read = |port: &PortRef| {
            let port = topology.find_port(port);
            port.is_some_and(|port| is_read[port.index()])
        };
        let moment = Moment {
            span: Some(window.span()),
            progress,
            was_read: &was_read,
        };

        for runner in &mut self.runners {
            if let Some(check) = &mut runner.state
                && let Some(verdict) = question(check.as_mut(), &view)
            {
                runner.accept(verdict, &moment);
            }
        }
    }

    /// Lists each check as judged or as skipped. `no_input` is why one was never asked.
    pub fn add_statuses(&self, report: &mut Report, topology: &Topology, no_input: Skip) {
        for name in names(self.registry) {
            let status = match self.status_of(name, no_input) {
                Some(status) => status,
                None if self.setting.options.skip.contains(&name) => Err(Skip("--skip")),
                None => continue,
            };

            let has_found = report.findings.iter().any(|found| found.check == name);
            if !has_found && !self.is_expected(name, topology, status) {
                continue;
            }

            // A check that has found something was not skipped, though it saw only a part.
            match status {
                Err(Skip(reason)) if !has_found => {
                    report.skipped.push(Skipped {
                        check: name.into(),
                        reason: reason.into(),
                    });
                }
                _ => report.judged.push(name.into()),
            }
        }
    }

    /// Whether the user named the check, or the input may be of something that can have its fault.
    fn is_expected(&self, name: &str, topology: &Topology, status: Result<(), Skip>) -> bool {
        let options = &self.setting.options;
        let is_named = options.only.contains(&name) || options.skip.contains(&name);

        if self.is_of_jobs(name) {
            return is_named || status != Err(Skip::NO_JOB);
        }

        let applies = self.first_definition(name).is_some_and(|definition| {
            let mut ports = topology.port_ids();
            ports.any(|port| (definition.applies_to)(topology.fabric(port)))
        });

        is_named || applies || topology.ports().is_empty()
    }

    /// Whether the check with this name judges a job's own data.
    pub fn is_of_jobs(&self, name: &str) -> bool {
        let definition = self.first_definition(name);
        definition.is_some_and(|definition| definition.is_of_jobs)
    }

    /// A check has judged if one of its main definitions has. Otherwise the first says why not.
    fn status_of(&self, name: &str, no_input: Skip) -> Option<Result<(), Skip>> {
        let mut first_skip = None;

        for runner in &self.runners {
            if runner.definition.name != name || runner.definition.is_secondary {
                continue;
            }

            let unasked = if runner.definition.is_of_jobs {
                Skip::NO_JOB
            } else {
                no_input
            };

            match runner.status.unwrap_or(Err(unasked)) {
                Ok(()) => return Some(Ok(())),
                Err(skip) if matches!(first_skip, None | Some(Skip::NO_JOB)) => {
                    first_skip = Some(skip);
                }
                Err(_) => {}
            }
        }

        first_skip.map(Err)
    }

    /// Takes back what the checks have made of rates that turned out to be wrong.
    pub fn distrust_rates(&mut self) {
        for runner in &mut self.runners {
            if runner.definition.relies_on_rates {
                runner.disqualify(Skip("the traffic exceeds the links' rates"));
            }
        }
    }

    /// Who suffers from the findings of the check with this name.
    pub fn reach_of(&self, name: &str) -> Reach {
        let definition = self.first_definition(name);
        definition.map_or(Reach::Paths, |definition| definition.reach)
    }

    fn first_definition(&self, name: &str) -> Option<&'static Definition> {
        let mut definitions = self.registry.iter();
        definitions.find(|definition| definition.name == name)
    }

    /// Whether `others` already tell all that the finding does.
    pub fn is_redundant(&self, finding: &Finding, others: &[Finding]) -> bool {
        let definition = self.first_definition(&finding.check);

        let gives_way = definition.and_then(|definition| definition.gives_way);
        gives_way.is_some_and(|gives_way| gives_way(finding, others))
    }

    /// The findings to which others may give way, such as those of the topology.
    pub fn explaining_findings(&mut self) -> Vec<Finding> {
        let mut findings = Vec::new();

        for runner in &mut self.runners {
            let definition = runner.definition;
            let is_of_topology = matches!(definition.judge, Judge::Topology(_));
            if is_of_topology || definition.needs.physical || definition.explains_others {
                findings.extend(runner.tracker.findings(&Progress::default()));
            }
        }

        findings
    }

    /// Puts the worst first, and keeps only the worst of findings that share an id.
    ///
    /// Within one severity, the order is the registry's and then that in which they came.
    pub fn rank(&self, findings: &mut Vec<Finding>) {
        let names = names(self.registry);
        findings.sort_by_cached_key(|finding| {
            let position = names.iter().position(|&name| name == finding.check);
            (Reverse(finding.severity), position)
        });

        let mut ids = HashSet::new();
        findings.retain(|finding| ids.insert(finding.id.clone()));
    }
}

/// The name of each check, once.
pub fn names(registry: &[Definition]) -> Vec<&'static str> {
    let mut names = Vec::new();

    for definition in registry {
        if !names.contains(&definition.name) {
            names.push(definition.name);
        }
    }

    names
}

fn accept_condition(runner: &mut Runner, verdict: Verdict, span: Option<Span>) {
    let moment = Moment {
        span,
        progress: &Progress::default(),
        was_read: &|_| true,
    };
    runner.accept(verdict, &moment);
}

/// By port, whether any of its counters has a difference in the window.
fn ports_read(window: &Window) -> Vec<bool> {
    let mut is_read = vec![false; window.layout.topology.ports().len()];

    for (index, port) in window.layout.ports() {
        let mut slots = window.layout.owners[index].slots();
        is_read[port.index()] = slots.any(|slot| window.delta(slot).is_some());
    }

    is_read
}

/// The union of what the wanted checks need.
pub fn needs(registry: &[Definition], options: &Options) -> Needs {
    let wanted = registry.iter().filter(|check| options.wants(check.name));
    wanted
        .map(|check| check.needs)
        .fold(Needs::TOPOLOGY, Needs::union)
}
