//! The share of a stored layout that a query wants.

use crate::format1;
use crate::tables::port_columns::PortColumns;
use fabtop_model::{Layout, Owner, PortId};
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

/// A stored layout, and the layout of the frames that are handed out for it.
pub struct View {
    /// The layout as it was recorded.
    pub stored: Arc<Layout>,
    /// The same, or one with the same topology and fewer owners.
    pub shown: Arc<Layout>,
    /// The columns of the stored layout's table of ports.
    pub port_columns: PortColumns,
    /// The stored number of each shown owner, in ascending order.
    pub stored_owners: Vec<usize>,
}

impl View {
    /// Shows only these ports, or everything if there is no list.
    pub fn new(stored: Arc<Layout>, is_format_1: bool, only_ports: Option<Vec<PortId>>) -> View {
        let port_columns = if is_format_1 {
            format1::port_columns(&stored)
        } else {
            PortColumns::of(&stored)
        };

        let mut view = View {
            shown: stored.clone(),
            stored_owners: (0..stored.owners.len()).collect(),
            port_columns,
            stored,
        };
        if let Some(ports) = only_ports {
            view.narrow(&ports.into_iter().collect());
        }
        view
    }

    fn narrow(&mut self, ports: &HashSet<PortId>) {
        let owners = &self.stored.owners;
        let is_wanted = |owner: &Owner| owner.port().is_some_and(|port| ports.contains(&port));
        self.stored_owners
            .retain(|&owner| is_wanted(&owners[owner]));

        let kept = self.stored_owners.iter().map(|&owner| &owners[owner]);
        let subjects = kept.map(|owner| (owner.subject.clone(), owner.set.clone()));
        self.shown = Layout::new(self.stored.topology.clone(), subjects);
    }

    /// Whether only some ports are shown.
    pub fn is_narrowed(&self) -> bool {
        !Arc::ptr_eq(&self.stored, &self.shown)
    }

    /// The number in the shown layout of a stored owner, if it is shown.
    pub fn shown_owner(&self, stored_owner: usize) -> Option<usize> {
        self.stored_owners.binary_search(&stored_owner).ok()
    }

    /// Whether any of these stored owners is shown.
    pub fn shows_any(&self, first: usize, last: usize) -> bool {
        let index = self.stored_owners.partition_point(|&owner| owner < first);
        let next_shown = self.stored_owners.get(index);
        next_shown.is_some_and(|&owner| owner <= last)
    }

    /// The stored owners from the first that is shown to the last.
    pub fn owner_range(&self) -> Option<Range<usize>> {
        Some(*self.stored_owners.first()?..self.stored_owners.last()? + 1)
    }
}
