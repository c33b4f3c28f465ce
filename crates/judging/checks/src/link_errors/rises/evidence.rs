//! The words for errors that rose.

use crate::advice::{at_both_ends, isolation};
use crate::link_errors::counts::{Count, by_end};
use fabtop_engine::{Context, Description, Evidence};
use fabtop_model::PortId;
use fabtop_model::fabric::PortCommand;
use fabtop_model::text::duration;
use serde::Serialize;

/// What the errors point at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    Cable,
    /// The link went down, and shows no damage. A restart of either end does that too.
    Drop,
    Discards,
    /// The discards are of traffic that the fabric does not promise to deliver.
    LossyTraffic,
    NothingHere,
}

#[derive(Serialize)]
pub(super) struct Rise {
    pub end: String,
    pub counter: String,
    pub rise: u64,
}

pub(super) struct RisenErrors {
    pub port: PortId,
    pub cause: Cause,
    pub rises: Vec<Rise>,
    pub seconds: f64,
    pub bit_error_ratio: Option<f64>,
}

impl RisenErrors {
    fn advice(&self, context: &Context) -> String {
        match self.cause {
            Cause::Cable => {
                let topology = context.topology;
                let mut advice =
                    String::from("reseat the cable at both ends, and replace it if errors return");

                if let Some(queries) = at_both_ends(topology, self.port, PortCommand::ShowCounters)
                {
                    advice += &format!(" in {queries}");
                }
                format!("{advice}.{}", isolation(topology, self.port))
            }
            Cause::Drop => "nothing if either end was restarted; \
                            if neither was, reseat the cable at both ends."
                .into(),
            Cause::Discards => context.topology.fabric(self.port).advice().discards.into(),
            Cause::LossyTraffic => {
                "nothing, unless RDMA uses that priority, which is lossy.".into()
            }
            Cause::NothingHere => {
                "nothing yet: the rate is tolerable, or the cause is on another link.".into()
            }
        }
    }
}

impl Evidence for RisenErrors {
    fn describe(&self, context: &Context) -> Description {
        let mut counts = Vec::new();
        for Rise { end, counter, rise } in &self.rises {
            let amount = format!("+{rise}");
            counts.push(Count {
                end,
                counter,
                amount,
            });
        }

        let summary = format!("In {}: {}.", duration(self.seconds), by_end(&counts));
        let mut description = Description::new(context.cable(), summary, self.advice(context));

        let rate = context.topology.link_rate(self.port);
        let after_fec = rate.is_some_and(|rate| rate.speed.corrects_errors());
        if let Some(ratio) = self.bit_error_ratio {
            let mut detail = format!("Bit error ratio about {ratio:.1e}");
            if after_fec {
                detail += "; with FEC, this counts only what correction missed";
            }
            description.details.push(detail + ".");
        }

        if self.cause == Cause::Cable {
            let terms = context.topology.fabric(self.port).terms();
            description.details.extend(terms.damage.map(String::from));
        }
        if self.cause == Cause::Discards {
            description = description.with("only_discards", true);
        }

        description
            .with("rises", &self.rises)
            .with("seconds", self.seconds)
            .with("bit_error_ratio", self.bit_error_ratio)
            .with("after_fec", after_fec)
    }
}
