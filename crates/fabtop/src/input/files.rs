//! Files and folders.

use crate::output::Problems;
use anyhow::{Context, Result, anyhow, bail};
use fabtop_formats::{Content, Files};
use fabtop_model::text::listed;
use fabtop_model::{Cable, Collector, Guid, Nanos, Problem, time};
use std::io::Read;
use std::path::{Path, PathBuf};

const SYSTEM_NAME_MAPS: [&str; 3] = [
    "/etc/infiniband-diags/ib-node-name-map",
    "/etc/rdma/ib-node-name-map",
    "/etc/opensm/ib-node-name-map",
];
const DEEPEST_FOLDER: usize = 4;
const MOST_TOML_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Stored {
    pub sources: Vec<Box<dyn Collector>>,
    pub names: Vec<(Guid, String)>,
    pub cables: Vec<Cable>,
}

/// `Ok(None)` if its format is not known.
pub fn parse(path: &Path) -> Result<Option<Content>, Problem> {
    let name = if path == Path::new("-") {
        "standard input".into()
    } else {
        path.display().to_string()
    };
    fabtop_formats::parse(
        &name,
        fabtop_formats::open(path)
            .map_err(|error| Problem::new(&name, format!("cannot be read: {error}")))?,
    )
}

/// A TOML file, in whatever encoding its editor gave it.
pub fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    let read = fabtop_formats::open(path).and_then(|file| {
        encoding_rs_io::DecodeReaderBytes::new(file)
            .take(MOST_TOML_BYTES)
            .read_to_string(&mut text)
    });
    if read.with_context(|| format!("cannot read {}", path.display()))? as u64 == MOST_TOML_BYTES {
        bail!(
            "{} is larger than 16 MiB, so it is not the file that was meant",
            path.display()
        );
    }
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// A recording is listed as one item.
fn list(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    if fabtop_store::is_recording(folder) {
        files.push(folder.into());
        return Ok(());
    }
    let mut entries: Vec<PathBuf> = folder
        .read_dir()
        .with_context(|| format!("cannot list {}", folder.display()))?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    entries.sort();
    for path in entries {
        if path.is_dir() && depth < DEEPEST_FOLDER {
            list(&path, depth + 1, files)?;
        } else if path.is_file() {
            files.push(path);
        }
    }
    Ok(())
}

pub fn stored(
    paths: &[PathBuf],
    since: Option<Nanos>,
    until: Option<Nanos>,
    problems: &mut Problems,
) -> Result<Stored> {
    let (mut stored, mut contents, mut newest) = (Stored::default(), Vec::new(), None);
    for path in paths {
        let (mut files, mut passed, in_folder, before) = (
            Vec::new(),
            Vec::new(),
            path.is_dir(),
            contents.len() + stored.sources.len(),
        );
        if in_folder {
            list(path, 0, &mut files)?
        } else {
            files.push(path.clone())
        }
        for file in files {
            if file.is_dir() {
                let mut found = Vec::new();
                stored
                    .sources
                    .extend(fabtop_store::open(&file, since, until, &mut found)?);
                problems.extend(found);
                continue;
            }
            newest = newest.max(file.metadata().and_then(|about| about.modified()).ok());
            match parse(&file) {
                Ok(Some(content)) => contents.push(content),
                Ok(None) => passed.push(file.file_name().unwrap_or_default().display().to_string()),
                Err(problem) if in_folder => problems.extend([problem]),
                Err(problem) => bail!(problem),
            }
        }
        if contents.len() + stored.sources.len() == before {
            bail!(
                "{} holds nothing in a known format. The formats are: {}; recordings. Captures go to `fabtop decode`",
                path.display(),
                fabtop_formats::known_formats()
            );
        }
        problems.extend((!passed.is_empty()).then(|| {
            Problem::new(
                path.display(),
                format!("passed over what is not input: {}", listed(passed, 5)),
            )
        }));
    }
    for content in &mut contents {
        stored.cables.append(&mut content.cables);
        // Names must also reach the nodes of live sources.
        stored.names.extend(content.names.iter().cloned());
    }
    if !contents.is_empty() {
        let undated = newest
            .and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok())
            .map_or_else(time::now, |age| age.as_nanos() as Nanos);
        let mut found = Vec::new();
        stored
            .sources
            .insert(0, Box::new(Files::merge(contents, undated, &mut found)));
        problems.extend(found);
    }
    Ok(stored)
}

pub fn name_map(given: Option<&Path>, problems: &mut Problems) -> Result<Vec<(Guid, String)>> {
    let Some(path) = given else {
        return Ok(SYSTEM_NAME_MAPS
            .iter()
            .find_map(|path| parse(Path::new(path)).ok()?)
            .map(|content| content.names)
            .unwrap_or_default());
    };
    let content = parse(path)?.filter(|content| !content.names.is_empty());
    let content = content.ok_or_else(|| {
        anyhow!(
            "{} names no node; each line should be like 0x0002c90300434800 \"leaf01\"",
            path.display()
        )
    })?;
    problems.extend(content.problems);
    Ok(content.names)
}
