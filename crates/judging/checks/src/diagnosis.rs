//! The fold, and the report that it ends in.

use crate::congestion::Congestion;
use crate::errors::Errors;
use crate::job::{self, SlowHosts};
use crate::slowdown::Pace;
use crate::{Options, audit};
use fabtop_model::text::count;
use fabtop_model::{
    Check, Coverage, Finding, Frame, Nanos, Report, Skipped, Span, Topology, Window, Windower,
};
use fabtop_topology::shape;

/// Its memory grows with the fabric and with the number of findings, and not with time.
#[derive(Default)]
pub struct Diagnosis {
    options: Options,
    windower: Windower,
    baseline: Option<Frame>,
    /// The topology of the baseline, for what it says of subnet managers.
    earlier: Option<std::sync::Arc<Topology>>,
    readings: usize,
    folds: Folds,
}

#[derive(Default)]
struct Folds {
    span: Option<Span>,
    congestion: Congestion,
    errors: Errors,
    slow_hosts: SlowHosts,
    pace: Pace,
}

impl Folds {
    fn push(&mut self, window: &Window, options: &Options) {
        self.span = Some(Span {
            start: self.span.map_or(window.start, |span| span.start),
            end: window.end,
        });
        self.errors.push(window, &options.config.thresholds);
        self.pace.push(window);
        if [Check::CongestionRoot, Check::CreditLoop]
            .into_iter()
            .any(|check| options.wants(check))
        {
            self.congestion.push(window, options, &self.pace);
        }
        self.slow_hosts.push(window, options);
    }
}

impl Diagnosis {
    pub fn new(options: Options) -> Diagnosis {
        Diagnosis {
            options,
            ..Diagnosis::default()
        }
    }

    /// An earlier snapshot, against which errors are judged. Give it before any frame.
    pub fn set_baseline(&mut self, frame: Frame) {
        (self.earlier, self.baseline) = (Some(frame.layout.topology.clone()), Some(frame));
    }

    /// Returns the window that the frame ends.
    pub fn push(&mut self, frame: &Frame) -> Option<&Window> {
        self.readings += 1;
        if let Some(baseline) = self.baseline.take() {
            self.folds
                .errors
                .push_baseline(baseline, frame, &self.options.config.thresholds);
        }
        let window = self.windower.push(frame)?;
        self.folds.push(window, &self.options);
        Some(window)
    }

    pub fn push_window(&mut self, window: &Window) {
        self.folds.push(window, &self.options);
    }

    pub fn has_window(&self) -> bool {
        self.folds.span.is_some()
    }

    /// Lets findings that have not recurred since `time` clear.
    pub fn forget_before(&mut self, time: Nanos) {
        self.folds
            .span
            .iter_mut()
            .for_each(|span| span.start = span.start.max(time));
        self.folds.congestion.forget_before(time);
        self.folds
            .errors
            .forget_before(time, &self.options.config.thresholds);
        self.folds.slow_hosts.fade();
        self.folds.pace.forget_before(time);
    }

    pub fn report(&self, topology: &Topology) -> Report {
        self.report_with(topology, self.audit(topology))
    }

    /// The checks that need no counters. Their part of a report holds until the topology changes.
    pub fn audit(&self, topology: &Topology) -> Report {
        let (switches, links) = (topology.switches().count(), topology.links().count());
        let adapters = topology
            .nodes()
            .iter()
            .filter(|node| node.is_host_adapter())
            .count();
        let mut report = Report {
            coverage: Coverage {
                switches,
                adapters,
                links,
                shape: shape::recognise(topology),
                ..Coverage::default()
            },
            ..Report::default()
        };
        audit::run(
            topology,
            self.earlier.as_deref(),
            &self.options,
            &mut report,
        );
        report
    }

    pub fn report_with(&self, topology: &Topology, mut report: Report) -> Report {
        let (options, folds, last) = (&self.options, &self.folds, self.windower.last());
        self.cover(topology, &mut report.coverage);
        report.window = folds.span;
        report.findings.extend(folds.congestion.findings(
            options,
            &folds.pace,
            &mut report.coverage.notes,
        ));
        report
            .findings
            .extend(folds.errors.findings(last, &options.config.thresholds));
        report.findings.extend(folds.slow_hosts.findings(options));
        let no_counters = (report.coverage.ports_read == 0 && folds.span.is_none())
            .then_some("the input has no port counters");
        let no_window = no_counters.or(folds
            .span
            .is_none()
            .then_some("it needs two readings of the counters"));
        let no_stalls = (!folds.congestion.saw_stalls)
            .then_some("stall unknown: no port's wait counter could be used");
        let no_job = options
            .hosts
            .is_none()
            .then_some("it needs --nodes or --job, to know which hosts should be alike");
        let reasons = [
            (Check::CongestionRoot, no_window.or(no_stalls)),
            (Check::SlowHost, no_window.or(no_job)),
            (
                Check::LinkFlapping,
                no_window.filter(|_| self.earlier.is_none()),
            ),
            (
                Check::LinkErrors,
                no_counters
                    .or((!folds.errors.counted(last)).then_some("the input has no error counters")),
            ),
            (Check::CounterSaturated, no_counters),
        ];
        report
            .skipped
            .extend(reasons.into_iter().filter_map(|(check, reason)| {
                Some(Skipped {
                    check,
                    reason: reason?.into(),
                })
            }));
        if no_counters.is_none() && no_window.is_some() && self.earlier.is_none() {
            report.coverage.notes.push(
                "With one reading, errors are lifetime totals and only info; give --baseline or a second reading."
                    .into(),
            );
        }
        self.select(topology, &mut report);
        report
    }

    fn cover(&self, topology: &Topology, coverage: &mut Coverage) {
        coverage.readings = self.readings;
        coverage.ports = topology
            .ports()
            .iter()
            .filter(|port| port.peer.is_some())
            .count();
        let Some(frame) = self.windower.last() else {
            return;
        };
        let mut uncabled = 0;
        for (at, port) in frame.layout.ports().filter(|&(at, _)| frame.was_read(at)) {
            let (owner, set) = (&frame.layout.owners[at], &frame.layout.owners[at].set);
            let usable = |at: usize| {
                frame
                    .get(owner.first + at)
                    .is_some_and(|raw| !set.counters[at].is_saturated(raw))
            };
            coverage.ports_read += 1;
            coverage.ports_stall_unknown += usize::from(
                !set.stall
                    .or(set.lane_stalls.first().map(|lane| lane.1))
                    .is_some_and(usable),
            );
            uncabled += usize::from(frame.layout.topology[port].peer.is_none());
        }
        coverage.ports += uncabled;
        let unread = coverage.ports.saturating_sub(coverage.ports_read);
        coverage
            .notes
            .extend((unread > 0).then(|| format!("No counters for {}.", count(unread, "port"))));
        let unknown = coverage.ports_stall_unknown;
        coverage.notes.extend((unknown > 0).then(|| {
            format!(
                "Stall unknown on {}: the wait counter is saturated or absent.",
                count(unknown, "port")
            )
        }));
    }

    /// Keeps what the user asked for, worst first.
    fn select(&self, topology: &Topology, report: &mut Report) {
        let (
            options,
            Report {
                findings,
                skipped,
                coverage,
                ..
            },
        ) = (&self.options, report);
        findings.retain(|finding| options.wants(finding.check));
        skipped.retain(|skipped| {
            options.wants(skipped.check)
                && findings
                    .iter()
                    .all(|finding| finding.check != skipped.check)
        });
        skipped.extend(options.skip.iter().map(|&check| Skipped {
            check,
            reason: "--skip".into(),
        }));
        skipped.sort_by_key(|skipped| skipped.check);
        if let Some(hosts) = &options.hosts {
            job::narrow(topology, hosts, findings, &mut coverage.notes);
        }
        let before = findings.len();
        findings.retain(|finding| {
            !options
                .config
                .silence
                .iter()
                .any(|silence| silence.covers(finding))
        });
        coverage.silenced = before - findings.len();
        let rank = |a: &Finding, b: &Finding| {
            b.severity
                .cmp(&a.severity)
                .then(a.check.cmp(&b.check))
                .then(b.weight.total_cmp(&a.weight))
                .then(a.id.cmp(&b.id))
        };
        findings.sort_by(rank);
    }
}
