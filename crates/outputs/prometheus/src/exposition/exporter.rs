//! What is kept from one scrape to the next.

use super::inventory::Inventory;
use super::plan::Plan;
use super::scrape::Scrape;
use fabtop_model::{Frame, Layout};
use std::sync::Arc;

/// Turns readings into scrapes, and plans anew only when the layout changes.
pub struct Exporter {
    max_app_series: usize,
    inventory: Inventory,
    plan: Option<Arc<Plan>>,
}

impl Exporter {
    /// An exporter that gives applications, all together, at most this many series.
    pub fn new(max_app_series: usize) -> Exporter {
        Exporter {
            max_app_series,
            inventory: Inventory::default(),
            plan: None,
        }
    }

    /// The metrics of one reading.
    pub fn scrape(&mut self, frame: Arc<Frame>) -> Scrape {
        let plan = self.plan_for(&frame.layout);
        Scrape::new(plan, frame)
    }

    fn plan_for(&mut self, layout: &Arc<Layout>) -> Arc<Plan> {
        if let Some(plan) = &self.plan
            && Arc::ptr_eq(&plan.layout, layout)
        {
            return plan.clone();
        }

        // The old plan goes first, so that two are not held at once.
        self.plan = None;

        let inventory = self.inventory.describe(&layout.topology);
        let plan = Arc::new(Plan::new(layout, inventory, self.max_app_series));
        tracing::debug!(series = layout.series(), "planned the metrics anew");

        self.plan = Some(plan.clone());
        plan
    }
}
