//! Hosts, switches, cables and search.
