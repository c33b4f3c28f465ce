//! Finding the files of a recording.

use crate::files::name::{FileName, Kind, Parent};
use fabtop_model::Problem;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use strum::IntoEnumIterator;

/// One host's files, in order of writing.
#[derive(Clone, Debug, Default)]
pub struct HostFiles(Vec<FileName>);

impl HostFiles {
    /// Lists one host's files, and says nothing of any others.
    pub fn list(recording: &Path, host: &str) -> HostFiles {
        let mut hosts = list_hosts(recording, &mut Vec::new());
        hosts.remove(host).unwrap_or_default()
    }

    /// Every file.
    pub fn all(&self) -> &[FileName] {
        &self.0
    }

    /// The files of these kinds.
    pub fn of(&self, kinds: &[Kind]) -> impl DoubleEndedIterator<Item = &FileName> {
        self.0.iter().filter(|file| kinds.contains(&file.kind))
    }

    /// The file of this kind that others call `parent`.
    pub fn find(&self, kind: Kind, parent: Parent) -> Option<&FileName> {
        let mut files = self.0.iter();
        files.rfind(|file| file.kind == kind && file.as_parent() == parent)
    }

    /// The files of these kinds, with those that share a position together. A journal comes first.
    pub fn grouped(&self, kinds: &[Kind]) -> Vec<Vec<FileName>> {
        let files: Vec<FileName> = self.of(kinds).cloned().collect();
        let groups = files.chunk_by(|a, b| a.position == b.position);
        groups.map(<[FileName]>::to_vec).collect()
    }
}

/// Lists every host's files, and reports whatever else lies among them.
pub fn list_hosts(recording: &Path, problems: &mut Vec<Problem>) -> BTreeMap<String, HostFiles> {
    // Journals are listed first, so one that becomes Parquet meanwhile is seen as either or both.
    let mut folders: Vec<&str> = Kind::iter().map(Kind::folder).collect();
    folders.dedup();

    let mut hosts: BTreeMap<String, HostFiles> = BTreeMap::new();
    for folder in folders {
        for file in list_folder(recording, folder, problems) {
            hosts.entry(file.host.clone()).or_default().0.push(file);
        }
    }

    for files in hosts.values_mut() {
        files.0.sort_by_key(|file| (file.position, file.kind));
    }
    hosts
}

fn list_folder(recording: &Path, folder: &str, problems: &mut Vec<Problem>) -> Vec<FileName> {
    let path = recording.join(folder);
    let names = match entry_names(&path) {
        Ok(names) => names,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(error) => {
            let message = format!("cannot be listed: {error}");
            problems.push(Problem::new(path.display(), message));
            Vec::new()
        }
    };

    let mut files = Vec::new();
    for name in names {
        let mut kinds = Kind::iter().filter(|kind| kind.folder() == folder);

        if let Some(file) = kinds.find_map(|kind| FileName::parse(kind, &name)) {
            files.push(file);
        } else if !is_housekeeping(&name) {
            problems.push(Problem::new(
                path.join(name).display(),
                "is not named as a file of this recording, and was passed over; \
                 give it its name back, or move it away",
            ));
        }
    }
    files
}

/// The names in a folder, in order.
pub fn entry_names(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }

    names.sort();
    Ok(names)
}

/// Locks, unfinished files and the leavings of NFS are hidden, and hold no readings.
fn is_housekeeping(name: &str) -> bool {
    let looks_like_data = Kind::iter().any(|kind| name.ends_with(kind.extension()));
    name.starts_with('.') && !looks_like_data
}
