//! The real program on ibsim, judged by infiniband-diags and beside OpenSM.

mod bring_up;
mod operations;
mod support;
