//! How one rank has fared over many slices, and when that is enough to name it.

use super::activity::HostActivity;
use super::comparison::Standing;
use fabtop_model::Span;

/// A spell is steady once the rank has lagged in this many slices,
const MIN_SLICES: u32 = 3;

/// and in this share of them.
const MOSTLY: f64 = 0.75;

/// A spell is over after this many slices in a row without lag.
const MAX_CALM_SLICES: u32 = 3;

/// A straggler costs at least this share of the time.
const MIN_LOSS: f64 = 0.1;

/// While a job runs, a spell must cost this share of its time so far, within these seconds.
const NOTICEABLE_SHARE: f64 = 0.01;
const MIN_NOTICEABLE_SECONDS: f64 = 3.0;
const MAX_NOTICEABLE_SECONDS: f64 = 30.0;

/// A busy machine may hold up any rank of a short job for this long.
const HICCUP_SECONDS: f64 = 0.2;

/// Sums over the slices in which a rank lagged.
#[derive(Clone, Default)]
pub struct Lag {
    pub span: Option<Span>,
    pub slices: u32,
    pub seconds: f64,
    pub waited: f64,
    pub others_waited: f64,
    pub sent: f64,
    /// How many ranks were compared, at the most.
    pub compared: usize,
    pub activity: HostActivity,
    /// The seconds for which a usual host of the job stalled.
    pub others_stalled: f64,
    /// The most that one slice lost.
    worst_loss: f64,
}

impl Lag {
    /// The lag of one slice.
    pub fn of(standing: &Standing, activity: HostActivity, usual_stall: f64) -> Lag {
        let seconds = standing.seconds;

        Lag {
            span: Some(standing.span),
            slices: 1,
            seconds,
            waited: standing.waited,
            others_waited: standing.usual,
            sent: standing.sent,
            compared: standing.compared,
            activity,
            others_stalled: usual_stall * seconds,
            worst_loss: standing.usual - standing.waited,
        }
    }

    /// The wall time that the job lost.
    pub fn lost(&self) -> f64 {
        self.others_waited - self.waited
    }

    /// Whether there are enough slices to tell it from a late start.
    pub fn is_repeated(&self) -> bool {
        self.slices >= MIN_SLICES
    }

    /// One long wait, as for a late start or a checkpoint, must not decide.
    fn steady_loss(&self) -> f64 {
        self.lost() - self.worst_loss
    }

    /// Adds the lag of a later time.
    pub fn add(&mut self, later: &Lag) {
        self.span = match (self.span, later.span) {
            (Some(Span { start, .. }), Some(Span { end, .. })) => Some(Span { start, end }),
            (earlier, later) => earlier.or(later),
        };

        self.slices += later.slices;
        self.seconds += later.seconds;
        self.waited += later.waited;
        self.others_waited += later.others_waited;
        self.sent += later.sent;
        self.compared = self.compared.max(later.compared);
        self.others_stalled += later.others_stalled;
        self.worst_loss = self.worst_loss.max(later.worst_loss);

        for (port, activity) in &later.activity {
            self.activity.entry(port.clone()).or_default().add(activity);
        }
    }
}

/// A run of slices in most of which a rank lagged.
#[derive(Default)]
struct Spell {
    lag: Lag,
    /// The slices without lag between its first and its last with.
    calm_within: u32,
    /// Those since its last.
    calm_since: u32,
    is_named: bool,
    /// It has grown since it was last told of.
    is_new: bool,
}

impl Spell {
    fn is_steady(&self) -> bool {
        let slices = self.lag.slices + self.calm_within;

        self.lag.is_repeated()
            && f64::from(self.lag.slices) >= MOSTLY * f64::from(slices)
            && self.lag.lost() >= MIN_LOSS * self.lag.seconds
    }
}

/// How one rank has fared.
#[derive(Default)]
pub struct Record {
    /// The slices in which it was compared.
    pub slices: u32,
    /// Their length.
    pub seconds: f64,
    /// The seconds for which the others waited for it as a root.
    pub excused: f64,
    spell: Option<Box<Spell>>,
    /// The spells that are over, and for which it was named.
    named: Option<Box<Lag>>,
    /// The steady spells that are over, and were too short to be named at the time.
    unnamed: Option<Box<Lag>>,
}

impl Record {
    /// Adds a slice, with the lag if it had any.
    pub fn add(&mut self, standing: &Standing, lag: Option<Lag>) {
        self.slices += 1;
        self.seconds += standing.seconds;
        self.excused += standing.excused;

        match lag {
            Some(lag) => self.add_lag(&lag),
            None => self.add_calm(),
        }
    }

    fn add_lag(&mut self, lag: &Lag) {
        let spell = self.spell.get_or_insert_default();
        spell.lag.add(lag);
        spell.calm_within += std::mem::take(&mut spell.calm_since);

        let noticeable =
            (NOTICEABLE_SHARE * self.seconds).clamp(MIN_NOTICEABLE_SECONDS, MAX_NOTICEABLE_SECONDS);
        spell.is_named |= spell.is_steady() && spell.lag.steady_loss() >= noticeable;
        spell.is_new = spell.is_named;
    }

    fn add_calm(&mut self) {
        let is_over = |spell: &mut Box<Spell>| {
            spell.calm_since += 1;

            let calm = spell.calm_within + spell.calm_since;
            spell.calm_since >= MAX_CALM_SLICES || calm > spell.lag.slices
        };
        let Some(spell) = self.spell.take_if(is_over) else {
            return;
        };

        if spell.is_named {
            self.named.get_or_insert_default().add(&spell.lag);
        } else if spell.is_steady() {
            self.unnamed.get_or_insert_default().add(&spell.lag);
        }
    }

    /// All that it has been named for, if the last slice has added to that.
    pub fn take_new_lag(&mut self) -> Option<Lag> {
        let spell = self.spell.as_mut().filter(|spell| spell.is_new)?;
        spell.is_new = false;

        let mut lag = self.named.as_deref().cloned().unwrap_or_default();
        lag.add(&spell.lag);
        Some(lag)
    }

    /// What was too little to name it while more could come, such as all of a short job.
    pub fn final_lag(&self) -> Option<Lag> {
        if self.named.is_some() || self.spell.as_ref().is_some_and(|spell| spell.is_named) {
            return None;
        }

        let mut lag = self.unnamed.as_deref().cloned().unwrap_or_default();
        if let Some(spell) = &self.spell
            && (spell.is_steady() || spell.lag.slices == self.slices)
        {
            lag.add(&spell.lag);
        }

        let lost = if lag.slices == self.slices {
            lag.lost()
        } else {
            lag.steady_loss()
        };
        (lost >= HICCUP_SECONDS && lost >= MIN_LOSS * self.seconds).then_some(lag)
    }
}
