//! Reading a recording: its frames in order, its events, and its state at one moment.

pub mod events;
pub mod history;
pub mod layouts;
pub mod moment;
mod packed;
pub mod part;
mod playback;
mod rows;
mod view;
