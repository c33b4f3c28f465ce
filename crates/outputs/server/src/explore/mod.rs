//! The documents with which the page explores a fabric. Each is a function of a [`Scene`].

mod scene;

pub use scene::{Figures, Scene, When};
