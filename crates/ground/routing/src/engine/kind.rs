//! The engines that there are.

use std::str::FromStr;

/// A routing algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Shortest paths, exactly as OpenSM's `minhop` chooses them. They may form credit loops.
    Minhop,
    /// Paths that never climb after they have descended, on any connected fabric.
    UpDown,
    /// The same on a fat-tree, where all traffic to one LID descends by one path.
    FatTree,
    /// Dimension order on a ring or a torus.
    Torus,
    /// Minimal paths on a Dragonfly+.
    Dragonfly,
}

/// A name that no engine has.
#[derive(Debug, thiserror::Error)]
#[error("the engines are {}", Engine::ALL.map(Engine::name).join(", "))]
pub struct UnknownEngine;

impl Engine {
    /// Every engine.
    pub const ALL: [Engine; 5] = [
        Engine::Minhop,
        Engine::UpDown,
        Engine::FatTree,
        Engine::Torus,
        Engine::Dragonfly,
    ];

    /// The name by which users choose it.
    pub fn name(self) -> &'static str {
        match self {
            Engine::Minhop => "minhop",
            Engine::UpDown => "updn",
            Engine::FatTree => "ftree",
            Engine::Torus => "torus",
            Engine::Dragonfly => "dragonfly+",
        }
    }

    /// For an engine that needs service levels or lanes, the OpenSM engines that set them.
    pub fn needs_opensm_engine(self) -> Option<&'static str> {
        match self {
            Engine::Minhop | Engine::UpDown | Engine::FatTree => None,
            Engine::Torus => Some("torus-2QoS"),
            Engine::Dragonfly => Some("dfsssp or nue (or dfp in NVIDIA's OpenSM)"),
        }
    }
}

impl FromStr for Engine {
    type Err = UnknownEngine;

    fn from_str(name: &str) -> Result<Engine, UnknownEngine> {
        let mut engines = Engine::ALL.into_iter();
        engines
            .find(|engine| engine.name() == name)
            .ok_or(UnknownEngine)
    }
}
