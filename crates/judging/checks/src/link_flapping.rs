//! `link-flapping`: a link goes down again and again.

use crate::erring_ports;
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Verdict, View, WindowCheck, cable_ends,
    require,
};
use fabtop_model::text::count;
use fabtop_model::{
    Change, Counter, Fault, Nanos, Needs, PortId, PortRef, Role, Severity, Topology, Window, time,
};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const CHECK: Definition = Definition::of_windows::<Flapping>("link-flapping", Needs::COUNTERS);

/// A link has settled once it stays up this many times as long as it ever did between two drops.
const SETTLING_FACTOR: f64 = 3.0;

#[derive(Default)]
struct Flapping {
    /// The cables that have dropped lately, by their first end.
    cables: BTreeMap<PortRef, RecentDrops>,
}

struct RecentDrops {
    /// The topology in which it last dropped. A later one may lack the cable.
    topology: Arc<Topology>,
    port: PortId,
    /// What each end has counted. Both count each drop, but one may be read only much later.
    by_end: BTreeMap<PortRef, u64>,
    last_drop: Nanos,
    /// The most seconds for which it may have been up between two drops.
    longest_up: f64,
}

struct Flaps {
    port: PortId,
    drops: u64,
    last_drop: Nanos,
}

impl RecentDrops {
    fn drops(&self) -> u64 {
        self.by_end.values().copied().max().unwrap_or(0)
    }

    fn add(&mut self, window: &Window, port: PortId, rise: u64) {
        let topology = &window.layout.topology;
        let drops_before = self.drops();

        let counted = self.by_end.entry(topology.reference(port)).or_default();
        *counted = counted.saturating_add(rise);

        if self.drops() > drops_before {
            let up = time::seconds(self.last_drop, window.end);
            self.longest_up = self.longest_up.max(up);
            self.last_drop = window.end;
            self.topology = topology.clone();
            self.port = port;
        }
    }
}

impl WindowCheck for Flapping {
    fn judge(&mut self, view: &View, window: &Window) -> Verdict {
        let thresholds = view.thresholds();
        let seconds_since = |cable: &RecentDrops| time::seconds(cable.last_drop, window.end);

        self.cables
            .retain(|_, cable| seconds_since(cable) <= thresholds.settle_seconds);
        require(
            counts_drops(window),
            "the input has no counter of link drops",
        )?;
        self.add_drops(view, window);

        let mut detections = Vec::new();
        for cable in self.cables.values() {
            let has_settled = seconds_since(cable) > SETTLING_FACTOR * cable.longest_up;
            if cable.drops() < thresholds.flaps || has_settled {
                continue;
            }

            let flaps = Flaps {
                port: cable.port,
                drops: cable.drops(),
                last_drop: cable.last_drop,
            };
            let detection =
                Detection::on_cable(&cable.topology, cable.port, Severity::Critical, flaps);
            detections.push(detection.weighing(cable.drops() as f64));
        }

        Ok(detections.into())
    }

    fn judge_since_baseline(&mut self, view: &View, window: &Window) -> Option<Verdict> {
        Some(self.judge(view, window))
    }
}

impl Flapping {
    fn add_drops(&mut self, view: &View, window: &Window) {
        let topology = &window.layout.topology;

        for (owner, port) in erring_ports::of(view, window) {
            for (counter, rise) in window.errors(owner) {
                if counter.role != Role::Error(Fault::Downed) {
                    continue;
                }

                let key = topology.reference(cable_ends(topology, port)[0]);
                let cable = self.cables.entry(key).or_insert_with(|| RecentDrops {
                    topology: topology.clone(),
                    port,
                    by_end: BTreeMap::new(),
                    last_drop: window.start,
                    longest_up: 0.0,
                });
                cable.add(window, port, rise);
            }
        }
    }
}

/// Whether the drops of any port were read.
fn counts_drops(window: &Window) -> bool {
    let mut set_without_drops = None;

    for owner in &window.layout.owners {
        // Like owners share one set, so an input without the counter is ruled out quickly.
        if set_without_drops == Some(Arc::as_ptr(&owner.set)) {
            continue;
        }

        let is_of_drops = |counter: &Counter| counter.role == Role::Error(Fault::Downed);
        match owner.set.counters.iter().position(is_of_drops) {
            Some(index) if window.changes[owner.first + index] != Change::Missing => return true,
            Some(_) => {}
            None => set_without_drops = Some(Arc::as_ptr(&owner.set)),
        }
    }

    false
}

impl Evidence for Flaps {
    fn describe(&self, context: &Context) -> Description {
        let summary = format!(
            "The link went down {}, last by {}.",
            count(self.drops, "time"),
            time::brief(self.last_drop)
        );
        let advice = context.topology.fabric(self.port).advice().flapping;

        Description::new(context.cable(), summary, advice).with("drops", self.drops)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::watching::{Watch, layout, port, small_fabric};
    use fabtop_engine::Outlook;
    use fabtop_model::FindingState;

    fn watch(outlook: Outlook) -> Watch {
        let mut watch = Watch::new(&[CHECK], outlook, &["LinkDownedCounter"]);
        watch.read_after(1);
        watch
    }

    fn drop_link(watch: &mut Watch, times: u64) {
        for _ in 0..times {
            watch.add("leaf01[1]", 0, 1);
            watch.add("node001", 0, 1);
            watch.idle_for(2);
        }
    }

    #[test]
    fn drops_that_both_ends_count_are_counted_once() {
        let mut watch = watch(Outlook::Now);

        drop_link(&mut watch, 3);

        let findings = watch.report().findings;
        assert_eq!(findings.len(), 1);
        assert_eq!(findings[0].location, "leaf01[1] <-> node001 HCA-1 (4xHDR)");
        assert_eq!(findings[0].evidence["drops"], 3);
    }

    #[test]
    fn one_reboot_is_no_flap_though_its_ends_tell_of_it_minutes_apart() {
        let mut watch = watch(Outlook::WholeSpan);

        watch.add("leaf01[1]", 0, 1);
        watch.idle_for(180);
        watch.add("node001", 0, 1);
        watch.idle_for(1);

        assert_eq!(watch.report().findings, []);
    }

    #[test]
    fn a_link_that_settles_clears_live_and_stays_in_a_report_on_the_past() {
        let mut live = watch(Outlook::Now);
        let mut recorded = watch(Outlook::WholeSpan);

        for watch in [&mut live, &mut recorded] {
            drop_link(watch, 4);
            watch.idle_for(90);
        }

        assert_eq!(live.report().findings, []);
        assert_eq!(recorded.report().findings[0].state, FindingState::Cleared);
    }

    #[test]
    fn drops_while_the_link_was_out_of_the_topology_are_counted() {
        let mut watch = watch(Outlook::Now);
        let mut unplugged = small_fabric();
        unplugged.disconnect(port(&unplugged, "leaf01[1]"));
        let mut meanwhile = watch.frame.clone();
        meanwhile.reset(
            &layout(unplugged, &["LinkDownedCounter"]),
            watch.frame.time + 1,
        );
        meanwhile.present.fill(true);

        watch.engine.push(&meanwhile);
        watch.add("leaf01[1]", 0, 2);
        watch.read_after(10);

        assert_eq!(watch.report().findings[0].evidence["drops"], 2);
    }

    #[test]
    fn without_a_counter_of_drops_it_is_skipped() {
        let mut watch = Watch::new(&[CHECK], Outlook::Now, &["PortXmitData"]);

        watch.idle_for(2);

        assert_eq!(
            watch.report().skipped[0].reason,
            "the input has no counter of link drops"
        );
    }
}
