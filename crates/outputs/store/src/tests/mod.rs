//! Tests that write a recording and read it back.

mod damage;
mod events;
mod probes;
mod queries;
mod quiet;
mod restarts;
mod round_trip;
