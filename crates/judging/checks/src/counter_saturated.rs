//! `counter-saturated`: a counter is stuck at its top, so that no rise can be seen.

use fabtop_engine::{Context, Definition, Description, Detection, Evidence, Verdict, View};
use fabtop_model::text::{printable, shell_word};
use fabtop_model::{Frame, Needs, PortId, Role, Severity};

pub const CHECK: Definition = Definition::of_totals("counter-saturated", Needs::COUNTERS, judge);

struct StuckCounters {
    port: PortId,
    names: Vec<String>,
    /// Those of them that hold more than anything can have counted.
    impossible: Vec<String>,
    includes_wait: bool,
}

fn judge(view: &View, last: &Frame) -> Verdict {
    let mut detections = Vec::new();

    for (owner, port) in last.layout.ports() {
        let mut stuck = StuckCounters {
            port,
            names: Vec::new(),
            impossible: Vec::new(),
            includes_wait: false,
        };

        for (slot, counter) in last.layout.owners[owner].series() {
            if let Some(raw) = last.get(slot)
                && counter.is_saturated(raw)
            {
                let name = printable(&counter.name).into_owned();
                if counter.is_impossible(raw) {
                    stuck.impossible.push(name.clone());
                }

                stuck.names.push(name);
                stuck.includes_wait |= counter.role == Role::Stall;
            }
        }

        if !stuck.names.is_empty() {
            let key = view.topology.reference(port);
            let detection = Detection::new(view.topology, key, Severity::Info, stuck);
            detections.push(detection.blaming([port]));
        }
    }

    Ok(detections.into())
}

impl Evidence for StuckCounters {
    fn describe(&self, context: &Context) -> Description {
        let names = self.names.join(", ");
        let mut summary = format!("Stuck at the top, so no rise can be seen: {names}.");
        if !self.impossible.is_empty() {
            let impossible = self.impossible.join(", ");
            summary += &format!(" The value of {impossible} is impossible, and is no count.");
        }
        if self.includes_wait {
            summary += " Stall unknown.";
        }

        let port = shell_word(&context.topology.reference(self.port).to_string());
        let fabric = context.topology.fabric(self.port);
        let advice = if fabric.can_reset_counters() {
            format!(
                "clear them with `fabtop reset --fabric --saturated`, \
                 or this port alone with `fabtop reset --fabric --node {port}`."
            )
        } else {
            fabric.advice().stuck_counter.into()
        };

        Description::new(context.topology.label(self.port), summary, advice)
            .with("counters", &self.names)
            .with("stall_unknown", self.includes_wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::watching::Watch;
    use fabtop_engine::Outlook;

    #[test]
    fn only_a_counter_at_its_very_top_is_stuck() {
        let mut watch = Watch::new(&[CHECK], Outlook::WholeSpan, &["PortXmitWait"]);
        watch.add("leaf01[1]", 0, 0xffff_ffff);
        watch.add("leaf01[2]", 0, 0xffff_fffe);
        watch.add("leaf02[1]", 0, 0xffff);

        watch.read_after(1);

        let findings = watch.report().findings;
        assert_eq!(findings.len(), 1);
        assert_eq!(findings[0].location, "leaf01[1]");
        assert_eq!(findings[0].evidence["stall_unknown"], true);
    }
}
