//! The events, paged and filtered.

use super::{EventSummary, Paged, Paging, Scene};
use fabtop_model::{Event, Nanos};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use utoipa::{IntoParams, ToSchema};

/// Which events are wanted.
#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    /// Only those of this kind, such as `link-down`.
    pub kind: Option<String>,
    /// Only those with this text in their location, summary or hosts, in any case.
    pub q: Option<String>,
}

/// What changed.
#[derive(Serialize, ToSchema)]
pub struct Changes {
    /// How many events there are of each kind, before any filter.
    pub kinds: BTreeMap<&'static str, usize>,
    /// The events that pass the filter, newest first.
    pub events: Paged<EventSummary>,
}

/// One page of a scene's events, from `since` on.
pub fn changes(
    scene: &Scene,
    since: Option<Nanos>,
    filter: &EventFilter,
    paging: Paging,
) -> Changes {
    let text = filter.q.as_deref().unwrap_or_default().to_lowercase();
    let mut kinds = BTreeMap::new();
    let mut wanted = Vec::new();

    for event in scene.events.iter().rev() {
        if since.is_some_and(|since| event.time < since) {
            continue;
        }

        let kind = event.kind.name();
        *kinds.entry(kind).or_default() += 1;

        let is_of_kind = filter.kind.as_deref().is_none_or(|wanted| wanted == kind);
        if is_of_kind && mentions(event, &text) {
            wanted.push(event);
        }
    }

    Changes {
        kinds,
        events: paging.page(wanted, EventSummary::new),
    }
}

fn mentions(event: &Event, lowercase_text: &str) -> bool {
    let mut fields = [&event.location, &event.summary]
        .into_iter()
        .chain(&event.hosts);
    fields.any(|field| field.to_lowercase().contains(lowercase_text))
}
