//! The engine's events: what has changed in the fabric and among the findings.

use super::Engine;
use fabtop_model::{Event, Finding};

impl Engine {
    /// What has changed since the last call. Call it after each frame, or never.
    pub fn take_events(&mut self) -> Vec<Event> {
        let Some(now) = self.now else {
            return Vec::new();
        };
        self.judge_topology();

        let view = self.panel.setting.view(&self.inventory.topology);
        let mut events = self.changes.update(&view, self.windower.window(), now);

        let runners = self.panel.runners.iter();
        let names: Vec<&str> = runners.map(|runner| runner.definition.name).collect();

        for (index, runner) in self.panel.runners.iter_mut().enumerate() {
            let namesakes = names.iter().filter(|&&name| name == names[index]);
            let has_twin = namesakes.count() > 1;

            for event in runner.tracker.take_events(now) {
                if has_twin {
                    events.extend(self.twins.merge(index, event));
                } else {
                    events.push(event);
                }
            }
        }

        events.retain_mut(|event| match &mut event.finding {
            Some(finding) => self.concerns_job(finding),
            None => true,
        });

        if events.is_empty() && self.withheld.is_empty() {
            return events;
        }

        let mut others = self.panel.explaining_findings();
        others.retain_mut(|finding| self.concerns_job(finding));

        let panel = &self.panel;
        let is_hidden = |finding: &Finding| {
            panel.setting.options.config.silences(finding) || panel.is_redundant(finding, &others)
        };
        self.withheld.filter(events, is_hidden, now)
    }

    /// Does the same when the input has ended, so that no event waits for another frame.
    pub fn take_last_events(&mut self) -> Vec<Event> {
        let mut events = self.take_events();

        if let Some(now) = self.now {
            events.extend(self.changes.flush(&self.inventory.topology, now));
        }
        events
    }
}
