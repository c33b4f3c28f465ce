//! The few ports whose error counters rose in a window, which two checks need.

use fabtop_engine::View;
use fabtop_model::{PortId, Span, Window};

#[derive(Default)]
struct ErringPorts {
    window: Option<Span>,
    ports: Vec<(usize, PortId)>,
}

/// The index among the window's owners, and the id, of each port at which an error counter rose.
pub fn of(view: &View, window: &Window) -> Vec<(usize, PortId)> {
    view.with_shared(|erring: &mut ErringPorts| {
        if erring.window != Some(window.span()) {
            let has_errors = |&(owner, _): &(usize, PortId)| window.errors(owner).next().is_some();

            erring.window = Some(window.span());
            erring.ports = window.layout.ports().filter(has_errors).collect();
        }

        erring.ports.clone()
    })
}
