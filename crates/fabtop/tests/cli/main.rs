//! Drives the real binary, against real peers wherever there are any.

mod audit;
mod captures;
mod fabric;
mod files;
mod planning;
mod samples;
mod simulated;
mod support;
