//! Files, folders and recordings as input.

use super::folder::Listing;
use super::recordings::Recordings;
use super::side_files::SideFiles;
use crate::output::Problems;
use anyhow::{Context, Result, bail};
use fabtop_engine::Viewpoints;
use fabtop_formats::{Content, Entry, Files, Found};
use fabtop_model::text::{listed, printable};
use fabtop_model::{Cable, Collector, Guid, Nanos, Problem, Topology, time};
use fabtop_store::Query;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where infiniband-diags and OpenSM look for their names of nodes.
const SYSTEM_NAME_MAPS: [&str; 3] = [
    "/etc/infiniband-diags/ib-node-name-map",
    "/etc/rdma/ib-node-name-map",
    "/etc/opensm/ib-node-name-map",
];

const MAX_TEXT_BYTES: u64 = 16 * bytesize::MIB;
const MAX_NAMED_UNKNOWN_FILES: usize = 5;

/// The file that `fabtop sim` writes beside its dumps, and that no diagnosis reads.
pub const TRUTH_FILE: &str = "truth.json";

/// What some paths hold.
#[derive(Default)]
pub struct Stored {
    /// One collector for all of other tools' files, and then one for each host of each recording.
    pub sources: Vec<Box<dyn Collector>>,
    /// Whether there were such files, so that the first collector is theirs.
    pub starts_with_files: bool,
    /// The names that node name maps give. They must also reach the nodes of live sources.
    pub names: Vec<(Guid, String)>,
    /// The cables of cabling plans.
    pub cables: Vec<Cable>,
    /// The files that the names and the cables are from.
    pub side_files: SideFiles,
    /// When the newest of other tools' files was written.
    pub written: Option<Nanos>,
    /// The recordings among the paths.
    pub recordings: Recordings,
}

/// Reads files, folders and recordings. Of recordings it reads only what the query asks for.
pub fn stored(paths: &[PathBuf], query: &Query, problems: &mut Problems) -> Result<Stored> {
    let mut loader = load(paths, query, problems)?;

    let has_cables = |topology: Arc<Topology>| topology.links().next().is_some();
    if !loader
        .recordings
        .iter()
        .any(|host| has_cables(host.topology()))
    {
        fabtop_formats::adopt_plans(&mut loader.contents);
    }

    Ok(loader.finish(paths))
}

/// Like [`stored`], for what a fabric is held against. No plan stands for a topology there.
pub fn expected(paths: &[PathBuf], problems: &mut Problems) -> Result<Stored> {
    Ok(load(paths, &Query::default(), problems)?.finish(paths))
}

fn load<'a>(paths: &[PathBuf], query: &'a Query, problems: &'a mut Problems) -> Result<Loader<'a>> {
    let mut loader = Loader {
        query,
        problems,
        contents: Vec::new(),
        recordings: Vec::new(),
        folders: Vec::new(),
        earlier: Vec::new(),
        later: Vec::new(),
        last_modified: None,
    };

    for path in paths {
        loader.load(path)?;
    }

    if let Some(folder) = loader.later.first()
        && loader.loaded() == loader.later.len()
    {
        bail!(
            "{} is a recording with no readings before --until",
            folder.display()
        );
    }

    loader.adopt_earlier();
    Ok(loader)
}

struct Loader<'a> {
    query: &'a Query,
    problems: &'a mut Problems,
    contents: Vec<Content>,
    recordings: Vec<Box<dyn Collector>>,
    /// The recordings that have readings in the query's time.
    folders: Vec<PathBuf>,
    /// The hosts of those that had ended before it.
    earlier: Vec<Box<dyn Collector>>,
    /// Those that began after it.
    later: Vec<PathBuf>,
    /// When the newest file was written, which stands for the time of counters that have none.
    last_modified: Option<Nanos>,
}

impl Loader<'_> {
    /// Loads one path that the user named, which must hold something.
    fn load(&mut self, path: &Path) -> Result<()> {
        let loaded_before = self.loaded();
        let mut unused = Unused::default();

        if path.is_dir() {
            let failure = || format!("cannot list {}", path.display());
            let listing = Listing::of(path).with_context(failure)?;

            for file in &listing.files {
                self.load_file(file, &mut unused);
            }
            for recording in &listing.recordings {
                self.load_recording(recording)?;
            }
            self.add(listing.lost, &mut unused);
        } else {
            self.load_file(path, &mut unused);
        }

        if self.loaded() == loaded_before {
            let Some(last) = unused.unusable.pop() else {
                bail!(unused.explain(path));
            };
            self.problems.extend(unused.unusable);
            bail!(last);
        }

        self.problems.extend(unused.unusable);
        unused
            .unknown
            .retain(|file| !file.path.ends_with(TRUTH_FILE));
        if !unused.unknown.is_empty() {
            let files = unused.unknown.iter();
            let names = files.map(|file| file.path.file_name().unwrap_or_default().display());
            let names = listed(names, MAX_NAMED_UNKNOWN_FILES);
            let message = format!("passed over what is not input: {names}");
            self.problems.push(Problem::new(path.display(), message));
        }
        Ok(())
    }

    fn load_file(&mut self, path: &Path, unused: &mut Unused) {
        let mut entries = fabtop_formats::read_path(path);

        refuse_recordings(&mut entries);
        self.add(entries, unused);
    }

    fn add(&mut self, entries: Vec<Entry>, unused: &mut Unused) {
        for entry in entries {
            match entry.found {
                Found::Content(content) => {
                    self.last_modified = self.last_modified.max(entry.modified);
                    self.contents.push(*content);
                }
                Found::Unknown(cause) => {
                    let path = entry.path;
                    unused.unknown.push(UnknownFile { path, cause });
                }
                Found::Unusable(problem) => unused.unusable.push(problem),
            }
        }
    }

    fn loaded(&self) -> usize {
        self.contents.len() + self.recordings.len() + self.earlier.len() + self.later.len()
    }

    fn load_recording(&mut self, folder: &Path) -> Result<()> {
        let Query { since, until, .. } = *self.query;
        let is_bounded = since.is_some() || until.is_some();
        let spans = is_bounded.then(|| fabtop_store::spans(folder));
        let spans = spans.unwrap_or_default();

        let start = spans.iter().map(|span| span.start).min();
        let end = spans.iter().map(|span| span.end).max();
        if until.is_some() && start > until {
            self.later.push(folder.into());
            return Ok(());
        }

        let mut problems = Vec::new();
        let hosts = fabtop_store::open_query(folder, self.query, &mut problems)?;
        tracing::info!(?folder, hosts = hosts.len(), "opened a recording");

        if end.is_some() && end < since {
            self.earlier.extend(hosts);
        } else {
            self.recordings.extend(hosts);
            self.folders.push(folder.into());
        }

        self.problems.extend(problems);
        Ok(())
    }

    /// An earlier recording still lends its topology, unless a current one shows the same later.
    fn adopt_earlier(&mut self) {
        if self.earlier.is_empty() {
            return;
        }

        let current: Vec<_> = self.recordings.iter().map(|host| host.topology()).collect();
        let mut watched = Viewpoints::default();
        for topology in &current {
            watched.add(topology);
        }

        let is_alone = |host: &mut Box<dyn Collector>| !watched.include(&host.topology());
        self.recordings
            .extend(self.earlier.extract_if(.., is_alone));
    }

    fn finish(mut self, named: &[PathBuf]) -> Stored {
        let mut stored = Stored {
            written: self.last_modified,
            side_files: SideFiles::among(&self.contents, named),
            recordings: Recordings {
                folders: self.folders,
                hosts: self.recordings.len(),
                superseded: self.earlier.iter().map(|host| host.topology()).collect(),
            },
            ..Stored::default()
        };

        for content in &mut self.contents {
            stored.cables.append(&mut content.cables);
            stored.names.extend_from_slice(&content.names);
        }

        if !self.contents.is_empty() {
            let undated = self.last_modified.unwrap_or_else(time::now);
            let mut problems = Vec::new();
            let files = Files::merge(self.contents, undated, &mut problems);

            self.problems.extend(problems);
            stored.sources.push(Box::new(files));
            stored.starts_with_files = true;
        }

        stored.sources.append(&mut self.recordings);
        stored
    }
}

/// A recording is read in place, which cannot be done in an archive. Its files become one problem.
fn refuse_recordings(entries: &mut Vec<Entry>) {
    let mut recordings = BTreeSet::new();
    for entry in entries.iter() {
        if fabtop_store::is_manifest(&entry.path) {
            recordings.extend(entry.path.parent().map(Path::to_owned));
        }
    }

    entries.retain(|entry| !entry.path.ancestors().any(|path| recordings.contains(path)));
    for recording in recordings {
        let message = "it is a recording, which is read only as a folder; unpack it, and give that";
        entries.push(Entry::unusable(&recording, message));
    }
}

/// The files of one named path that gave nothing.
#[derive(Default)]
struct Unused {
    unknown: Vec<UnknownFile>,
    unusable: Vec<Problem>,
}

struct UnknownFile {
    path: PathBuf,
    cause: String,
}

impl Unused {
    /// Says why a path gave nothing, when no file of it was in a known format.
    fn explain(&self, named: &Path) -> String {
        let Some(UnknownFile { path, cause }) = self.unknown.first() else {
            return format!("{} holds no files", named.display());
        };

        if let Some(root) = sysfs_root(path) {
            return format!(
                "{} holds a saved sysfs tree; read it with `--local --root {}`",
                named.display(),
                printable(&root.to_string_lossy())
            );
        }

        let name = printable(&path.to_string_lossy()).to_string();
        if self.unknown.len() == 1 {
            return format!("{name} holds nothing in a known format: {cause}");
        }

        format!(
            "{} holds nothing in a known format among its {} files. The first is {name}: {cause}",
            named.display(),
            self.unknown.len()
        )
    }
}

/// The folder that stands for `/`, if the file lies under a copy of `/sys`.
fn sysfs_root(file: &Path) -> Option<&Path> {
    let mut folders = file.ancestors();
    folders.find(|folder| {
        file.starts_with(folder.join("sys")) && folder.join("sys/class/infiniband").is_dir()
    })
}

/// Reads one file, or standard input for `-`. Returns `Ok(None)` if its format is not known.
pub fn parse(path: &Path) -> Result<Option<Content>, Problem> {
    let name = if path == Path::new("-") {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    };

    match fabtop_formats::open(path) {
        Ok(file) => fabtop_formats::parse(&name, file),
        Err(error) => Err(Problem::new(name, format!("cannot be read: {error}"))),
    }
}

/// Reads a small text file, such as a configuration, in whatever encoding its editor gave it.
pub fn read_text(path: &Path) -> Result<String> {
    let failure = || format!("cannot read {}", path.display());
    let file = fabtop_formats::open(path).with_context(failure)?;

    let mut text = String::new();
    let mut decoder = encoding_rs_io::DecodeReaderBytes::new(file).take(MAX_TEXT_BYTES);
    decoder.read_to_string(&mut text).with_context(failure)?;

    if text.len() as u64 == MAX_TEXT_BYTES {
        bail!(
            "{} is larger than 16 MiB, so it is not the file that was meant",
            path.display()
        );
    }

    let byte_order_mark = '\u{feff}';
    Ok(text.trim_start_matches(byte_order_mark).to_owned())
}

/// The names in the node name map that was given, or else in the system's.
pub fn name_map(given: Option<&Path>, problems: &mut Problems) -> Result<Vec<(Guid, String)>> {
    let Some(path) = given else {
        return Ok(system_name_map());
    };

    let Some(content) = parse(path)?.filter(|content| !content.names.is_empty()) else {
        bail!(
            "{} names no node; each line should be like 0x0002c90300434800 \"leaf01\"",
            path.display()
        );
    };

    problems.extend(content.problems);
    Ok(content.names)
}

fn system_name_map() -> Vec<(Guid, String)> {
    for path in SYSTEM_NAME_MAPS {
        if let Ok(Some(content)) = parse(Path::new(path)) {
            tracing::info!(path, "using the system's node name map");
            return content.names;
        }
    }

    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    const NAME_MAP: &str = "0x0002c90300434800 \"leaf01\"\n";

    #[test]
    fn a_file_of_a_folder_that_is_no_input_is_named() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("names"), NAME_MAP).unwrap();
        fs::write(folder.path().join("notes"), "call the vendor\n").unwrap();
        let mut problems = Problems::default();
        problems.quiet = true;

        let stored = stored(&[folder.path().into()], &Query::default(), &mut problems).unwrap();

        assert_eq!(stored.names, [(Guid(0x0002c90300434800), "leaf01".into())]);
        assert_eq!(
            problems.list[0].message,
            "passed over what is not input: notes"
        );
    }

    #[test]
    fn a_saved_sysfs_tree_is_pointed_to_its_flag() {
        let folder = tempfile::tempdir().unwrap();
        let device = folder.path().join("gpu1/sys/class/infiniband/mlx5_0");
        fs::create_dir_all(&device).unwrap();
        fs::write(device.join("board_id"), "MT_0000000838\n").unwrap();

        let outcome = stored(
            &[folder.path().into()],
            &Query::default(),
            &mut Problems::default(),
        );

        let remedy = format!("--local --root {}/gpu1`", folder.path().display());
        assert!(outcome.is_err_and(|error| error.to_string().ends_with(&remedy)));
    }

    #[test]
    fn text_is_read_from_utf16() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, b"\xff\xfea\0=\x001\0").unwrap();

        assert_eq!(read_text(file.path()).unwrap(), "a=1");
    }
}
