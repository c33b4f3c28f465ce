//! Since when an adapter or a rail has been behind, and by how much.
//!
//! It is named only after many windows, so the moment of naming says neither.

use fabtop_model::Nanos;

/// The latest run of windows in most of which it was behind.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    pub since: Nanos,
    /// By how much the windows behind outweigh the others. At zero the stretch is over.
    lead: f64,
    /// This and the next two are weighted sums over the windows behind.
    windows: f64,
    used: f64,
    usual: f64,
}

impl Stretch {
    pub fn add_behind(&mut self, start: Nanos, used: f64, usual: f64, fade: f64) {
        if self.lead <= 0.0 {
            *self = Stretch {
                since: start,
                ..Stretch::default()
            };
        }

        self.lead = self.lead * fade + 1.0;
        self.windows = self.windows * fade + 1.0;
        self.used = self.used * fade + used;
        self.usual = self.usual * fade + usual;
    }

    pub fn add_level(&mut self, fade: f64) {
        self.lead = (self.lead * fade - 1.0).max(0.0);
    }

    /// The share of its link that it used while it was behind.
    pub fn used(&self) -> f64 {
        self.used / self.windows
    }

    /// The share that its likes used then.
    pub fn usual(&self) -> f64 {
        self.usual / self.windows
    }
}
