//! Forwarding tables, SL2VL tables and the service levels of paths.
//!
//! All name their node by GUID, so they reach the right subnet whatever LIDs it has.

pub mod lfts;
pub mod mfts;
pub mod path_sls;
pub mod sl2vl;
