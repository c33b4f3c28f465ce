//! Cabling plans: point-to-point sheets, UFM's NDT files and ibdm's `.topo` files.

mod columns;
pub mod rates;
pub mod sheet;
#[cfg(test)]
mod tests;
pub mod topo;
