//! Which counter lies in which column of a table of ports.
//!
//! The columns follow from the layout alone, and a reader finds them by their order. So the rule
//! below is part of format 2.

use fabtop_model::{CounterSet, Layout, SeriesKind};
use rustc_hash::FxHashMap;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

/// The columns that come before the counters'.
pub const KEY_COLUMNS: [&str; 6] = ["frame_time", "time", "series", "node", "port", "interface"];

/// The column of one counter.
#[derive(Debug, PartialEq)]
pub struct CounterColumn {
    /// Its name in SQL.
    pub name: String,
    /// What its values are.
    pub kind: SeriesKind,
}

/// For each column of counters, the index of its counter in one set, if the set has it.
type CounterIndices = Arc<[Option<usize>]>;

/// The columns of counters for one layout.
pub struct PortColumns {
    /// The number of the first of them in the table.
    pub first: usize,
    /// The columns, in order.
    pub columns: Vec<CounterColumn>,
    by_owner: Vec<CounterIndices>,
}

/// What makes two counters share a column. Columns are in the order of these keys.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ColumnKey<'a> {
    name: &'a str,
    kind_rank: usize,
    /// How many counters of the same name come before it in its set.
    repeat: usize,
}

const KINDS_IN_ORDER: [SeriesKind; 3] = [
    SeriesKind::Count,
    SeriesKind::IntegerGauge,
    SeriesKind::FloatGauge,
];

impl PortColumns {
    /// The columns of format 2.
    pub fn of(layout: &Layout) -> PortColumns {
        let mut seen_sets = HashSet::new();
        let mut keys = BTreeSet::new();
        for (owner, _) in layout.ports() {
            let set = &layout.owners[owner].set;
            if seen_sets.insert(Arc::as_ptr(set)) {
                keys.extend(column_keys(set));
            }
        }

        PortColumns::new(layout, KEY_COLUMNS.len(), name_columns(&keys), |set| {
            let own_keys = column_keys(set);
            let position = |key| own_keys.iter().position(|own| own == key);
            keys.iter().map(position).collect()
        })
    }

    /// Takes any columns. `locate` is asked once for each set of counters that a port has.
    pub fn new(
        layout: &Layout,
        first: usize,
        columns: Vec<CounterColumn>,
        locate: impl Fn(&CounterSet) -> CounterIndices,
    ) -> PortColumns {
        let mut by_set = FxHashMap::default();
        let mut by_owner = vec![CounterIndices::default(); layout.owners.len()];

        for (owner, _) in layout.ports() {
            let set = &layout.owners[owner].set;
            let known = by_set.entry(Arc::as_ptr(set));
            by_owner[owner] = known.or_insert_with(|| locate(set)).clone();
        }

        PortColumns {
            first,
            columns,
            by_owner,
        }
    }

    /// The index, within the owner's set, of the counter in one of [`PortColumns::columns`].
    #[inline]
    pub fn counter(&self, owner: usize, column: usize) -> Option<usize> {
        *self.by_owner[owner].get(column)?
    }
}

fn column_keys(set: &CounterSet) -> Vec<ColumnKey<'_>> {
    let mut repeats: FxHashMap<&str, usize> = FxHashMap::default();
    let mut keys = Vec::new();

    for counter in &set.counters {
        let repeat = repeats.entry(&counter.name).or_default();
        let kind_rank = KINDS_IN_ORDER.iter().position(|&kind| kind == counter.kind);

        keys.push(ColumnKey {
            name: &counter.name,
            kind_rank: kind_rank.unwrap_or(0),
            repeat: *repeat,
        });
        *repeat += 1;
    }
    keys
}

/// SQL ignores case, so a name that is taken in any case gets `counter_` before it.
fn name_columns(keys: &BTreeSet<ColumnKey>) -> Vec<CounterColumn> {
    let mut taken: HashSet<String> = KEY_COLUMNS.map(String::from).into();
    let mut columns = Vec::new();

    for key in keys {
        let mut name = key.name.to_owned();
        while taken.contains(&name.to_lowercase()) {
            name.insert_str(0, "counter_");
        }

        taken.insert(name.to_lowercase());
        let kind = KINDS_IN_ORDER[key.kind_rank];
        columns.push(CounterColumn { name, kind });
    }
    columns
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::layout_with;
    use fabtop_model::Counter;

    #[test]
    fn every_counter_gets_a_column_and_a_name_of_its_own() {
        let counters = ["b", "Time", "a", "b"].map(Counter::plain);

        let plan = PortColumns::of(&layout_with(1, counters.into()));

        let names: Vec<&str> = plan.columns.iter().map(|column| &*column.name).collect();
        assert_eq!(names, ["counter_Time", "a", "b", "counter_b"]);
        assert_eq!(plan.counter(0, 2), Some(0));
        assert_eq!(plan.counter(0, 3), Some(3));
    }
}
