//! The folder in which the manager keeps what must outlive it.
//!
//! Each file is text, and is replaced whole, so that a crash leaves either the old or the new.

use crate::text_file;
use anyhow::{Context, Result, bail, ensure};
use fabtop_opensm::Key;
use fabtop_routing::engine::{Engine, TorusLayout};
use fabtop_subnet::Subnet;
use fabtop_subnet::lids::LidStore;
use fabtop_subnet::routes::Drained;
use std::collections::BTreeSet;
use std::fs::{DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const LIDS: &str = "guid2lid";
const DRAINED: &str = "drained";
const ENGINE: &str = "engine";
const TORUS: &str = "torus";
const M_KEYS: &str = "m_keys";
const OPENSM_M_KEYS: &str = "guid2mkey";
const LOCK: &str = "lock";

/// Each key that is tried on a dead node costs seconds, so only the latest are kept.
const MAX_M_KEYS: usize = 4;

const ONLY_OWNER: u32 = 0o700;

/// What the folder holds.
pub struct State {
    folder: PathBuf,
    /// A dry run has none, and writes nothing.
    lock: Option<File>,
    pub lids: LidStore,
    saved_lids: LidStore,
    pub drained: BTreeSet<Drained>,
    /// The engine that made the present routes.
    pub engine: Option<Engine>,
    /// The coordinates from which hosts have their paths' service levels.
    pub torus: Option<TorusLayout>,
    /// The M_Keys that ports may still have, with the latest first.
    earlier_m_keys: Vec<u64>,
}

impl State {
    /// Reads the folder. Unless it is only read, it is made if need be, and locked.
    pub fn open(folder: &Path, is_read_only: bool) -> Result<State> {
        ensure!(
            folder.is_dir() || !folder.exists(),
            "{} is not a folder; choose one with --state",
            folder.display()
        );

        let mut state = State {
            folder: folder.to_owned(),
            lock: if is_read_only {
                None
            } else {
                Some(lock(folder)?)
            },
            lids: LidStore::default(),
            saved_lids: LidStore::default(),
            drained: BTreeSet::new(),
            engine: None,
            torus: None,
            earlier_m_keys: Vec::new(),
        };

        if let Some(path) = state.existing(LIDS) {
            state.import_lids(&path)?;
            state.saved_lids = state.lids.clone();
        }
        if let Some(path) = state.existing(DRAINED) {
            state.drained = read_drained(&path)?;
        }
        if let Some(path) = state.existing(ENGINE) {
            state.engine = text_file::read(&path)?.trim().parse().ok();
        }
        if let Some(path) = state.existing(TORUS) {
            let layout = TorusLayout::parse(&text_file::read(&path)?);
            let damaged = || {
                format!(
                    "{} is damaged; delete it to have the torus laid out anew",
                    path.display()
                )
            };
            state.torus = Some(layout.with_context(damaged)?);
        }
        if let Some(path) = state.existing(M_KEYS) {
            state.earlier_m_keys = text_file::parse_leniently(&path, fabtop_opensm::guid_list)?;
        }
        if let Some(path) = state.existing(OPENSM_M_KEYS) {
            let keys = text_file::parse_leniently(&path, fabtop_opensm::guid2mkey)?;
            state.earlier_m_keys.extend(keys.iter().map(|key| key.0));

            let different: BTreeSet<u64> = keys.iter().map(|key| key.0).collect();
            if different.len() > MAX_M_KEYS {
                tracing::warn!(
                    "{} has {} different keys, and at most {MAX_M_KEYS} are tried; have OpenSM \
                     give all ports one M_Key first",
                    path.display(),
                    different.len()
                );
            }
        }

        Ok(state)
    }

    fn existing(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.join(name)).filter(|path| path.exists())
    }

    /// Adds the LIDs of a `guid2lid`.
    pub fn import_lids(&mut self, path: &Path) -> Result<()> {
        let ranges = text_file::parse_leniently(path, fabtop_opensm::guid2lid)?;
        self.lids.add(&ranges);
        Ok(())
    }

    /// The M_Keys to try on a port, with the configured one first.
    pub fn m_keys(&self, configured: Key) -> Vec<u64> {
        let mut keys = vec![configured.0];

        for &key in &self.earlier_m_keys {
            // A port without a key takes any.
            if key != 0 && !keys.contains(&key) && keys.len() < MAX_M_KEYS {
                keys.push(key);
            }
        }

        keys
    }

    /// Saves the LIDs and the key that ports are about to get, so that no crash can lose either.
    pub fn save_before_sending(&mut self, m_key: Key, engine: Option<Engine>) -> Result<()> {
        if self.lids != self.saved_lids {
            self.write(LIDS, &self.lids.to_text())?;
            self.saved_lids = self.lids.clone();
        }

        if m_key.0 != 0 && self.earlier_m_keys.first() != Some(&m_key.0) {
            let keys = self.m_keys(m_key);
            let lines: Vec<String> = keys.iter().map(|key| format!("{key:#018x}\n")).collect();

            self.write(M_KEYS, &lines.concat())?;
            self.earlier_m_keys = keys;
        }

        if let Some(engine) = engine.filter(|&engine| self.engine != Some(engine)) {
            self.write(ENGINE, &format!("{}\n", engine.name()))?;
            self.engine = Some(engine);
        }

        Ok(())
    }

    /// Saves the coordinates of a torus, if they are new.
    pub fn save_torus(&mut self, layout: Option<&TorusLayout>) -> Result<()> {
        if let Some(layout) = layout.filter(|&layout| self.torus.as_ref() != Some(layout)) {
            self.write(TORUS, &layout.to_string())?;
            self.torus = Some(layout.clone());
        }
        Ok(())
    }

    /// Saves what is drained, and takes it up only if that worked.
    pub fn set_drained(&mut self, drained: BTreeSet<Drained>) -> Result<()> {
        let lines: Vec<String> = drained.iter().map(|item| format!("{item}\n")).collect();
        self.write(DRAINED, &lines.concat())?;

        self.drained = drained;
        Ok(())
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        if self.lock.is_none() {
            return Ok(());
        }

        let path = self.folder.join(name);
        let replace = || -> std::io::Result<()> {
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            Ok(())
        };

        replace().with_context(|| format!("cannot write {}", path.display()))
    }
}

fn lock(folder: &Path) -> Result<File> {
    let cannot = || {
        format!(
            "cannot keep state in {}; choose a folder with --state",
            folder.display()
        )
    };

    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(ONLY_OWNER);
    builder.create(folder).with_context(cannot)?;

    let file = File::create(folder.join(LOCK)).with_context(cannot)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(error).with_context(cannot),
        Err(TryLockError::WouldBlock) => bail!(
            "another fabtop-sm keeps its state in {}; stop it, or give this one its own --state",
            folder.display()
        ),
    }
}

fn read_drained(path: &Path) -> Result<BTreeSet<Drained>> {
    let mut drained = BTreeSet::new();

    for (line, number) in text_file::read(path)?.lines().zip(1..) {
        let line = line.split('#').next().unwrap_or_default();
        if line.trim().is_empty() {
            continue;
        }

        let Ok(item) = Drained::named(&Subnet::default(), line.trim()) else {
            bail!(
                "{}:{number}: write a switch's GUID, with [PORT] for one link",
                path.display()
            );
        };
        drained.insert(item);
    }

    Ok(drained)
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::Guid;

    #[test]
    fn what_is_saved_is_there_after_a_restart() {
        let folder = tempfile::tempdir().unwrap();
        let link = Drained {
            switch: Guid(0x2c9),
            port: Some(7),
        };

        let mut state = State::open(folder.path(), false).unwrap();
        state.lids.add(&fabtop_opensm::guid2lid("0x11 4 7").value);
        state.set_drained([link].into()).unwrap();
        state
            .save_before_sending(Key(5), Some(Engine::Torus))
            .unwrap();

        let again = State::open(folder.path(), true).unwrap();
        assert_eq!(again.lids, state.lids);
        assert_eq!(again.drained, [link].into());
        assert_eq!(again.engine, Some(Engine::Torus));
        assert_eq!(again.m_keys(Key(6)), [6, 5]);
    }

    #[test]
    fn what_is_drained_may_have_comments() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(DRAINED), "# May\n0x2c9[7] # cable\n").unwrap();

        let state = State::open(folder.path(), true).unwrap();

        let link = Drained {
            switch: Guid(0x2c9),
            port: Some(7),
        };
        assert_eq!(state.drained, [link].into());
    }

    #[test]
    fn a_dry_run_too_refuses_a_file_as_its_folder() {
        let file = NamedTempFile::new().unwrap();

        let refusal = State::open(file.path(), true).err().unwrap();

        assert!(refusal.to_string().contains("is not a folder"));
    }

    #[test]
    fn two_managers_cannot_share_a_folder() {
        let folder = tempfile::tempdir().unwrap();
        let _first = State::open(folder.path(), false).unwrap();

        let refusal = State::open(folder.path(), false).err().unwrap();

        assert!(refusal.to_string().starts_with("another fabtop-sm"));
    }
}
