//! Drives the real binary, against real peers wherever there are any.

mod applications;
mod audit;
mod bluefield;
mod browser;
mod captures;
mod devices;
mod fabric;
mod files;
mod manual;
mod planning;
mod recordings;
mod samples;
mod service;
mod simulated;
mod support;
mod views;
