//! The ways in which cables differ from a plan, and their wording.

use fabtop_engine::{Context, Description, Evidence};
use fabtop_model::text::printable;
use fabtop_model::{Cable, CableEnd, Place, PortId, Repair};

/// A cable that is there, and is not as planned.
pub(super) enum WrongCable {
    /// It joins the planned ends at another rate.
    Rate { rate: String, planned: String },
    /// It has only one end of this planned cable.
    Moved(Cable),
    /// It has no end of any planned cable that is absent.
    Extra,
}

/// Two planned cables that have each other's ends.
pub(super) struct Swap {
    pub planned: [Cable; 2],
    /// One end of each cable as it is now.
    pub ports: [PortId; 2],
}

/// A planned cable that is not there.
pub(super) struct MissingCable {
    pub cable: Cable,
    /// The first end whose node is not there either.
    pub unknown_end: Option<CableEnd>,
    /// Where each end belongs.
    pub places: [Place; 2],
    /// The hosts that it should serve.
    pub hosts: Vec<String>,
}

/// Names a cable as the plan does.
pub(super) fn planned_label(cable: &Cable) -> String {
    let [near, far] = &cable.ends;
    format!("{} <-> {}", end_label(near), end_label(far))
}

fn end_label(end: &CableEnd) -> String {
    format!("{}[{}]", printable(end.name()), printable(&end.port))
}

impl Evidence for WrongCable {
    fn describe(&self, context: &Context) -> Description {
        let location = context.cable();

        match self {
            WrongCable::Rate { rate, planned } => {
                let summary = format!("It runs at {rate}, and should run at {planned}.");
                let advice = "reseat the cable, and check its type against the plan.";

                Description::new(location, summary, advice).with("kind", "wrong-rate")
            }
            WrongCable::Moved(cable) => {
                let planned = planned_label(cable);
                let summary = format!("Moved: the plan has {planned}.");
                let advice = "move the cable back, or update the plan.";

                Description::new(location, summary, advice)
                    .with("kind", "moved")
                    .with("expected", planned)
            }
            WrongCable::Extra => {
                let summary = "Extra: the plan has no such cable.";
                let advice = "remove the cable, or add it to the plan.";

                Description::new(location, summary, advice).with("kind", "extra")
            }
        }
    }
}

impl Evidence for Swap {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let location = self
            .ports
            .map(|port| topology.link_label(port, "<->"))
            .join(" and ");
        let planned = self.planned.each_ref().map(planned_label).join(" and ");

        let summary = format!("Swapped: the plan has {planned}.");
        let advice = "exchange the two cables at one end, or update the plan.";

        Description {
            repairs: Some(
                self.ports
                    .map(|port| Repair::of_cable(topology, port))
                    .into(),
            ),
            ..Description::new(location, summary, advice)
                .with("kind", "swapped")
                .with("expected", planned)
        }
    }
}

impl Evidence for MissingCable {
    fn describe(&self, _context: &Context) -> Description {
        let mut summary = String::from("Missing: this cable is not there, or its link is down.");
        if let Some(end) = &self.unknown_end {
            summary += &format!(" The node of {} was not found.", end_label(end));
        }
        let advice = "check the cable and the power of both ends.";

        Description {
            hosts: Some(self.hosts.clone()),
            repairs: Some(vec![Repair::at(self.places.clone())]),
            ..Description::new(planned_label(&self.cable), summary, advice).with("kind", "missing")
        }
    }
}
