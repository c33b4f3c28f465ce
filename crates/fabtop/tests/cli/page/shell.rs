//! The frame, the overview, findings and events.
