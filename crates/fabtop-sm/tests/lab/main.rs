//! The real program on ibsim, judged by infiniband-diags and beside OpenSM.

mod administrator;
mod bring_up;
mod changes;
mod election;
mod fabric;
mod faults;
mod lanes;
mod operations;
mod settings;
mod support;
mod topologies;
