//! Telling whether the master subnet manager still works.

use fabtop_model::Manager;
use std::time::Duration;

/// An idle OpenSM sweeps every 10 s, so a shorter silence proves nothing.
const MAX_SILENCE: Duration = Duration::from_secs(25);

/// Watches the master's activity count.
pub struct StallDetector {
    activity: Option<u32>,
    last_moved: Duration,
}

impl StallDetector {
    /// Starts from the managers that the first discovery found.
    pub fn new(managers: &[Manager]) -> StallDetector {
        StallDetector {
            activity: master_activity(managers),
            last_moved: Duration::ZERO,
        }
    }

    /// Marks the masters among freshly read `managers`, if the count has stood still for too long.
    pub fn mark_stalled(&mut self, managers: &mut [Manager], now: Duration) {
        let activity = master_activity(managers);
        if activity != self.activity {
            self.activity = activity;
            self.last_moved = now;
        }

        let stands_still = now.saturating_sub(self.last_moved) > MAX_SILENCE;
        for manager in managers {
            manager.stalled = stands_still && manager.state == Manager::MASTER;
        }
    }
}

fn master_activity(managers: &[Manager]) -> Option<u32> {
    let is_master = |manager: &&Manager| manager.state == Manager::MASTER;
    managers.iter().find(is_master)?.activity
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::Guid;

    fn master(activity: u32) -> [Manager; 1] {
        [Manager {
            port_guid: Guid(1),
            priority: 0,
            state: Manager::MASTER,
            activity: Some(activity),
            stalled: false,
        }]
    }

    #[test]
    fn a_master_is_stalled_only_after_a_long_silence() {
        let mut detector = StallDetector::new(&master(7));
        let mut is_stalled = |activity, second| {
            let mut managers = master(activity);
            detector.mark_stalled(&mut managers, Duration::from_secs(second));
            managers[0].stalled
        };

        assert!(!is_stalled(7, 20));
        assert!(is_stalled(7, 30));
        assert!(!is_stalled(8, 31));
    }
}
