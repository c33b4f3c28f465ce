//! A straggler in words, whether MPI's counters or NCCL's logs showed it.

use super::cause::{Cause, Explanation, Flaw};
use crate::advice::MAX_NAMED_PORTS;
use fabtop_engine::{Context, Description, Detection, Evidence, View};
use fabtop_model::text::{count, duration, listed, percent, printable};
use fabtop_model::{Place, PortId, Repair, Severity, Span, Topology, time};

/// A location names this many ranks.
const MAX_NAMED_RANKS: usize = 8;

/// A rank for which the others of its collectives waited.
#[derive(Clone, Debug, Default)]
pub struct Straggler {
    /// Its number.
    pub rank: u32,
    /// The other ranks of its host that are slow too.
    pub also_slow: Vec<u32>,
    /// Those ranks take turns at being late, and the times are of whichever came last.
    pub takes_turns: bool,
    /// Its host.
    pub host: String,
    /// Its adapter, where the job itself names that. Otherwise the explanation does.
    pub adapter: Option<String>,
    /// The scheduler's id of its job.
    pub job: Option<String>,
    /// What did the timing, such as `MPI`.
    pub library: &'static str,
    /// How many ranks were compared, with it.
    pub compared: usize,
    /// The seconds for which it waited.
    pub waited: f64,
    /// The seconds for which a usual rank waited meanwhile. The difference is what the job lost.
    pub others_waited: f64,
    /// The seconds of the job's time in which that happened.
    pub seconds: Option<f64>,
    /// From when to when it happened.
    pub span: Option<Span>,
    /// What [`explain`](super::cause::explain) made of its host.
    pub explanation: Explanation,
    /// Further lines.
    pub details: Vec<String>,
}

/// What tells one straggler's finding from the others.
pub fn key(job: Option<&str>, host: &str, rank: u32) -> String {
    let key = match job {
        Some(job) => format!("{job}/{host}/{rank}"),
        None => format!("{host}/{rank}"),
    };
    printable(&key).into_owned()
}

impl Straggler {
    /// The wall time that the job lost.
    pub fn lost_seconds(&self) -> f64 {
        (self.others_waited - self.waited).max(0.0)
    }

    /// A warning of high confidence. It blames a port only if something is wrong with that.
    pub fn into_detection(self, view: &View) -> Detection {
        let key = key(self.job.as_deref(), &self.host, self.rank);
        let lost = self.lost_seconds();
        let at_fault = self.port().filter(|_| self.explanation.flaw.is_some());

        Detection::new(view.topology, key, Severity::Warning, self)
            .blaming(at_fault)
            .weighing(lost)
    }

    /// Its port, if that can be told.
    fn port(&self) -> Option<PortId> {
        match self.explanation.ports[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    fn ranks(&self) -> Vec<u32> {
        let mut ranks = self.also_slow.clone();
        ranks.push(self.rank);
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }

    /// The names of the adapters that it may have used.
    fn adapters(&self, topology: &Topology) -> Vec<String> {
        if let Some(adapter) = &self.adapter {
            return vec![printable(adapter).into_owned()];
        }

        let mut names = Vec::new();
        for &port in &self.explanation.ports {
            if let Some((_, name)) = topology.node_of(port).host_and_rail()
                && !name.is_empty()
            {
                names.push(printable(name).into_owned());
            }
        }

        names.dedup();
        names
    }

    fn location(&self, adapter: Option<&String>) -> String {
        let mut location = match &self.ranks()[..] {
            [only] => format!("rank {only}"),
            ranks => format!("ranks {}", listed(ranks, MAX_NAMED_RANKS)),
        };

        if let Some(job) = &self.job {
            location += &format!(" of job {job}");
        }
        location += &format!(" on {}", self.host);
        if let Some(adapter) = adapter {
            location += &format!(" {adapter}");
        }

        printable(&location).into_owned()
    }

    fn summary(&self) -> String {
        let mut lost = duration(self.lost_seconds());
        if let Some(seconds) = self.seconds {
            lost += &format!(" of {}", duration(seconds));
        }

        let (awaited, subject) = if self.takes_turns {
            ("these ranks in turn".into(), "whichever came last")
        } else {
            (format!("rank {}", self.rank), "it")
        };

        format!(
            "The job lost {lost} waiting for {awaited}. Among {}, {subject} spent {} in {} where \
             the others spent {}. {}",
            count(self.compared, "rank"),
            duration(self.waited),
            self.library,
            duration(self.others_waited),
            self.cause_in_words()
        )
    }

    fn cause_in_words(&self) -> String {
        let explanation = &self.explanation;

        match explanation.flaw {
            Some(Flaw::WentDown) => "Its link went down meanwhile.".into(),
            Some(Flaw::Degraded) => "Its link runs below its rate.".into(),
            Some(Flaw::Errors { per_second }) => {
                format!("Its link counted {per_second:.0} errors a second meanwhile.")
            }
            Some(Flaw::Pcie) => "Its adapter's PCIe path runs below its width or speed.".into(),
            Some(Flaw::Stalled { share }) => {
                format!("Its link stalled for {} of that time.", percent(share))
            }
            None => match (explanation.has_seen_link, explanation.has_seen_pcie) {
                (true, true) => "Neither its link nor its PCIe path explains that.",
                (true, false) => "Its link does not explain that, and its PCIe path was not seen.",
                (false, true) => {
                    "Its PCIe path does not explain that, and its link's errors were not seen."
                }
                (false, false) => "Its link's errors and its PCIe path were not seen.",
            }
            .into(),
        }
    }

    fn advice(&self, host: &str) -> String {
        let on_the_host = format!(
            "compare this rank's share of the work with the others', and check {host} for other \
             processes, CPU and GPU clocks, and NUMA placement."
        );

        match self.explanation.flaw {
            Some(Flaw::Pcie) => format!(
                "run without {host} until its card is reseated; `fabtop diagnose --local` there \
                 names the PCIe link."
            ),
            Some(Flaw::Stalled { .. }) => {
                "find what its traffic waits for, with `fabtop diagnose` on the fabric.".into()
            }
            Some(_) => format!("run without {host} until its cable is reseated or replaced."),
            None if self.explanation.cause() == Cause::Neither => on_the_host,
            None => format!("{on_the_host} `fabtop diagnose --local` there judges its adapters."),
        }
    }

    fn repair(&self, topology: &Topology, host: &str) -> Repair {
        match (self.explanation.cause(), self.port()) {
            (Cause::Link, Some(port)) => Repair::of_cable(topology, port),
            (Cause::Pcie, Some(port)) => {
                Repair::at([Place::of_node(topology, topology[port].node)])
            }
            _ => Repair::at([Place::named(host)]),
        }
    }
}

impl Evidence for Straggler {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let host = printable(&self.host).into_owned();

        let adapters = self.adapters(topology);
        let adapter = adapters.first().filter(|_| adapters.len() == 1);

        let mut description =
            Description::new(self.location(adapter), self.summary(), self.advice(&host));
        description.hosts = Some(vec![host.clone()]);
        description.repairs = Some(vec![self.repair(topology, &host)]);
        description.details.clone_from(&self.details);

        if adapters.len() > 1 {
            description.details.push(format!(
                "Nothing tells which of its host's adapters it uses, so all were looked at: {}.",
                listed(&adapters, 2 * MAX_NAMED_PORTS)
            ));
        }

        description
            .with("rank", self.rank)
            .with("ranks", self.ranks())
            .with("job", &self.job)
            .with("host", host)
            .with("adapter", adapter)
            .with("port", self.port().map(|port| topology.reference(port)))
            .with("cause", self.explanation.cause())
            .with("lost_seconds", self.lost_seconds())
            .with("waited_seconds", self.waited)
            .with("others_waited_seconds", self.others_waited)
            .with("ranks_compared", self.compared)
            .with("since", self.span.map(|span| time::rfc3339(span.start)))
            .with("until", self.span.map(|span| time::rfc3339(span.end)))
    }
}
