//! `subnet-manager`, for a failover: another manager is master than was before.

use fabtop_engine::changes::{Master, Masters};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, WindowCheck, require,
};
use fabtop_model::time::{self, SECOND};
use fabtop_model::{Nanos, Needs, Place, Repair, Severity, Topology, Window};
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

pub const CHECK: Definition = Definition::of_windows::<Failovers>("subnet-manager", NEEDS);

const NEEDS: Needs = Needs {
    managers: true,
    ..Needs::TOPOLOGY
};

/// A failover is over in seconds. Its finding stays, so that somebody learns of it.
const HOLD: Nanos = 3600 * SECOND;

#[derive(Default)]
struct Failovers {
    topology: Weak<Topology>,
    masters: Masters,
    /// The latest failover of each subnet, by the subnet's name.
    recent: BTreeMap<Option<String>, Failover>,
}

#[derive(Clone)]
pub struct Failover {
    pub from: Master,
    pub to: Master,
    /// When it was seen, or `None` if it took place at some time since the baseline.
    pub time: Option<Nanos>,
}

impl WindowCheck for Failovers {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        require(!view.topology.nodes().is_empty(), "the input has no fabric")?;

        if self.topology.as_ptr() != Arc::as_ptr(view.topology) {
            self.topology = Arc::downgrade(view.topology);
            self.note_handovers(view, window.end);
        }

        let earliest = window.end.saturating_sub(HOLD);
        self.recent
            .retain(|_, failover| failover.time > Some(earliest));

        let mut detections = Vec::new();
        for (subnet, failover) in &self.recent {
            detections.push(failover.clone().detect(view.topology, subnet.as_deref()));
        }

        Ok(detections.into())
    }
}

impl Failovers {
    fn note_handovers(&mut self, view: &View, now: Nanos) {
        for handover in self.masters.update(&view.subnets()) {
            if let Some(from) = handover.from
                && let Some(to) = handover.to
                && from.port_guid != to.port_guid
            {
                let time = Some(now);
                self.recent
                    .insert(handover.subnet, Failover { from, to, time });
            }
        }
    }
}

impl Failover {
    /// The failover that lies between the baseline and one subnet of today, if there was one.
    pub fn since(baseline: &Topology, subnet: &Topology, is_alone: bool) -> Option<Failover> {
        let [to] = &Master::all_in(subnet)[..] else {
            return None;
        };

        let mut earlier = Master::all_in(baseline);
        if earlier.iter().any(|old| old.port_guid == to.port_guid) {
            return None;
        }

        // The old master's node may be gone. Then only a lone subnet is known to have been its.
        if !is_alone || earlier.len() > 1 {
            earlier.retain(|old| subnet.find_port_guid(old.port_guid).is_some());
        }

        Some(Failover {
            from: earlier.pop()?,
            to: to.clone(),
            time: None,
        })
    }

    /// The detection of this failover, in the subnet with this name.
    pub fn detect(self, topology: &Arc<Topology>, subnet: Option<&str>) -> Detection {
        let key = match subnet {
            Some(name) => format!("failover@{name}"),
            None => "failover".into(),
        };

        Detection::new(topology, key, Severity::Warning, self)
    }
}

impl Evidence for Failover {
    fn describe(&self, _: &Context) -> Description {
        let Failover { from, to, time } = self;

        let when = match *time {
            Some(time) => format!("by {}", time::brief(time)),
            None => "since the baseline".into(),
        };
        let summary = format!("It was master, and {} took over {when}.", to.label);
        let advice = "see in its log why it gave way, and make sure that a standby is left.";

        let mut description = Description::new(&from.label, summary, advice)
            .with("kind", "failover")
            .with("from", from.port_guid.to_string())
            .with("to", to.port_guid.to_string());

        description.hosts = Some(Vec::from_iter(from.host.clone()));
        description.repairs = Some(vec![Repair::at([Place::named(&from.label)])]);
        description
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::auditing::healthy;
    use crate::subnet_manager;
    use crate::watching::{Watch, layout};
    use fabtop_engine::{Engine, Options, Outlook};
    use fabtop_model::{Frame, Layout, Manager};

    /// The healthy fabric, with only these of its two managers, as masters.
    fn led_by(indices: &[usize]) -> Topology {
        let mut topology = healthy();
        let known = topology.managers.take().unwrap();

        let as_master = |&index: &usize| Manager {
            state: Manager::MASTER,
            activity: None,
            ..known[index].clone()
        };
        topology.managers = Some(indices.iter().map(as_master).collect());
        topology
    }

    fn watch(steps: &[&[usize]]) -> Watch {
        let engine = Engine::new(&[CHECK], Options::default(), Outlook::Now);
        let mut watch = Watch::of(engine, layout(led_by(&[0]), &["PortXmitData"]));
        watch.idle_for(2);

        for masters in steps {
            watch.frame.layout = layout(led_by(masters), &["PortXmitData"]);
            watch.idle_for(1);
        }
        watch
    }

    #[test]
    fn a_failover_is_a_warning_for_an_hour() {
        let mut watch = watch(&[&[], &[1]]);

        watch.read_after(3500);
        let findings = watch.report().findings;
        watch.idle_for(200);

        assert_eq!(findings[0].id, "subnet-manager:failover");
        assert_eq!(findings[0].hosts, ["node001"]);
        assert!(findings[0].summary.contains("node002"));
        assert_eq!(watch.report().findings, []);
    }

    #[test]
    fn a_master_that_missed_an_answer_or_met_a_rival_has_not_failed_over() {
        let mut watch = watch(&[&[], &[0], &[1, 0], &[0]]);

        assert_eq!(watch.report().findings, []);
    }

    #[test]
    fn a_failover_since_the_baseline_is_found_without_counters() {
        let checks = &[subnet_manager::CHECK];
        let mut engine = Engine::new(checks, Options::default(), Outlook::WholeSpan);

        engine.set_baseline(Frame::empty(Layout::new(led_by(&[0]).into(), []), 0));
        engine.set_topology(&led_by(&[1]).into());

        assert_eq!(engine.report().findings[0].id, "subnet-manager:failover");
    }
}
