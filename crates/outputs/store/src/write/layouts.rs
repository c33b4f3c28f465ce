//! Writing each inventory and each list of series once.

use crate::error::FileError;
use crate::files::name::{FileName, Kind, Parent};
use crate::read::layouts::read_inventory;
use crate::schema::inventory::{self, is_same_fabric};
use crate::schema::series;
use crate::tables;
use crate::write::host_folder::HostFolder;
use fabtop_model::{Frame, Layout, Nanos, Topology};
use std::sync::Arc;

/// A list of series that is on the disk, with the latest layout for which it stood.
struct StoredLayout {
    name: Parent,
    layout: Arc<Layout>,
    inventory: Parent,
}

/// An inventory that is on the disk, with the latest topology for which it stood.
struct StoredInventory {
    name: Parent,
    topology: Arc<Topology>,
}

/// Remembers the last inventory and the last list of series that were written.
pub struct LayoutWriter {
    inventory: Option<StoredInventory>,
    layout: Option<StoredLayout>,
}

impl LayoutWriter {
    /// Takes over the last inventory of an earlier run, if it is sound.
    pub fn resume(folder: &HostFolder) -> LayoutWriter {
        let last = folder.earlier_files.of(&[Kind::Inventory]).next_back();
        let inventory = last.and_then(|file| {
            Some(StoredInventory {
                name: file.as_parent(),
                topology: read_inventory(&folder.path, file).ok()?,
            })
        });

        LayoutWriter {
            inventory,
            layout: None,
        }
    }

    /// Writes whatever is new in the frame's layout, and returns the name of its list of series.
    pub fn store(&mut self, folder: &mut HostFolder, frame: &Frame) -> Result<Parent, FileError> {
        let layout = &frame.layout;
        let inventory = self.store_inventory(folder, &layout.topology, frame.time)?;

        if let Some(stored) = &mut self.layout
            && stored.inventory == inventory
            && (Arc::ptr_eq(&stored.layout, layout) || stored.layout.owners == layout.owners)
        {
            stored.layout = layout.clone();
            return Ok(stored.name);
        }

        let name = folder.next_name(Kind::Series, inventory, frame.time);
        let file = tables::documents::write(&folder.path, name, series::describe(layout))?;

        self.layout = Some(StoredLayout {
            name: file.as_parent(),
            layout: layout.clone(),
            inventory,
        });
        Ok(file.as_parent())
    }

    fn store_inventory(
        &mut self,
        folder: &mut HostFolder,
        topology: &Arc<Topology>,
        time: Nanos,
    ) -> Result<Parent, FileError> {
        if let Some(stored) = &mut self.inventory
            && (Arc::ptr_eq(&stored.topology, topology)
                || is_same_fabric(&stored.topology, topology))
        {
            stored.topology = topology.clone();
            return Ok(stored.name);
        }

        // Retention keeps only the latest of each kind, so the old ones must not be used again.
        self.inventory = None;
        self.layout = None;

        let name = folder.next_name(Kind::Inventory, Parent::NONE, time);
        let file = write_inventory(folder, name, topology)?;

        self.inventory = Some(StoredInventory {
            name: file.as_parent(),
            topology: topology.clone(),
        });
        Ok(file.as_parent())
    }
}

/// Writes the inventory and the table for SQL, or neither.
fn write_inventory(
    folder: &HostFolder,
    name: FileName,
    topology: &Topology,
) -> Result<FileName, FileError> {
    let table = tables::topology::write(&folder.path, name.with_kind(Kind::Topology), topology)?;

    let written = tables::documents::write(&folder.path, name, inventory::describe(topology));
    if written.is_err() {
        // A table that stays only repeats rows of the next one.
        let _ = std::fs::remove_file(table.path(&folder.path));
    }
    written
}
