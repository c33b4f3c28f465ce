//! The engine: it feeds windows to checks, and tracks their findings.
