//! Loading the layouts that give readings their meaning.

use crate::error::FileError;
use crate::files::listing::HostFiles;
use crate::files::name::{FileName, Kind, Parent};
use crate::format1;
use crate::parquet_file::reader::TableReader;
use crate::schema::inventory::TopologyBuilder;
use crate::schema::series::LayoutBuilder;
use crate::tables::documents;
use fabtop_model::{Layout, Problem, Topology};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One host's layouts. The last one is kept, since neighbouring parts mostly share it.
pub struct Layouts {
    recording: PathBuf,
    files: HostFiles,
    last_layout: Option<(Parent, Arc<Layout>)>,
    last_inventory: Option<(Parent, Arc<Topology>)>,
}

impl Layouts {
    /// Loads nothing yet.
    pub fn new(recording: &Path, files: HostFiles) -> Layouts {
        Layouts {
            recording: recording.into(),
            files,
            last_layout: None,
            last_inventory: None,
        }
    }

    /// The files that each define a layout, in order of writing.
    pub fn defining_files(&self) -> Vec<FileName> {
        let files = self.files.all().iter();
        let defining = files.filter(|file| file.kind == defining_kind(file));
        defining.cloned().collect()
    }

    /// The layout of a file of readings.
    pub fn of_part(&mut self, part: &FileName) -> Result<Arc<Layout>, Problem> {
        match self.files.find(defining_kind(part), part.parent).cloned() {
            Some(file) => self.load(&file),
            None => Err(self.problem(part, FileError::Orphaned("list of series"))),
        }
    }

    /// The layout that one of [`Layouts::defining_files`] defines.
    pub fn load(&mut self, file: &FileName) -> Result<Arc<Layout>, Problem> {
        if let Some((name, layout)) = &self.last_layout
            && *name == file.as_parent()
        {
            return Ok(layout.clone());
        }

        let loaded = if file.is_format_1() {
            self.read_format_1(file)
        } else {
            let topology = self.topology_of(file)?;
            read_series(&self.recording, file, topology)
        };

        let layout = loaded.map_err(|error| self.problem(file, error))?;
        self.last_layout = Some((file.as_parent(), layout.clone()));
        Ok(layout)
    }

    fn read_format_1(&self, file: &FileName) -> Result<Arc<Layout>, FileError> {
        let mut layout = format1::read_layout(&TableReader::open(&self.recording, file)?)?;

        // An unchanged topology keeps its identity, so that what was derived from it stays valid.
        if let Some((_, previous)) = &self.last_layout
            && previous.topology == layout.topology
        {
            Arc::make_mut(&mut layout).topology = previous.topology.clone();
        }
        Ok(layout)
    }

    fn topology_of(&mut self, series: &FileName) -> Result<Arc<Topology>, Problem> {
        if let Some((name, topology)) = &self.last_inventory
            && *name == series.parent
        {
            return Ok(topology.clone());
        }

        let Some(file) = self.files.find(Kind::Inventory, series.parent) else {
            return Err(self.problem(series, FileError::Orphaned("inventory")));
        };

        let loaded = read_inventory(&self.recording, file);
        let topology = loaded.map_err(|error| self.problem(file, error))?;
        self.last_inventory = Some((series.parent, topology.clone()));
        Ok(topology)
    }

    fn problem(&self, file: &FileName, error: FileError) -> Problem {
        Problem::new(file.path(&self.recording).display(), error)
    }
}

/// The kind of file that defines layouts in this file's format.
fn defining_kind(file: &FileName) -> Kind {
    if file.is_format_1() {
        Kind::Topology
    } else {
        Kind::Series
    }
}

/// Reads an inventory.
pub fn read_inventory(recording: &Path, file: &FileName) -> Result<Arc<Topology>, FileError> {
    let mut builder = TopologyBuilder::default();
    documents::read(recording, file, |document| builder.add(document))?;
    Ok(Arc::new(builder.finish()?))
}

fn read_series(
    recording: &Path,
    file: &FileName,
    topology: Arc<Topology>,
) -> Result<Arc<Layout>, FileError> {
    let mut builder = LayoutBuilder::new(topology);
    documents::read(recording, file, |document| builder.add(document))?;
    builder.finish()
}
