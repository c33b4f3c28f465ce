//! Several feeds' readings as one frame.

use crate::sync::lock;
use fabtop_engine::{Combiner, Feed};
use fabtop_model::Frame;
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Combination {
    combiner: Combiner,
    /// The readings that `frame` was made of.
    parts: Vec<Arc<Frame>>,
    frame: Arc<Frame>,
}

/// Every feed of a service.
pub struct Feeds {
    feeds: Vec<Feed>,
    last: Mutex<Combination>,
}

impl Feeds {
    /// Where two feeds read the same port, the earlier one's values are kept.
    pub fn new(feeds: Vec<Feed>) -> Feeds {
        let last = Mutex::default();
        Feeds { feeds, last }
    }

    /// Each feed.
    pub fn iter(&self) -> impl Iterator<Item = &Feed> {
        self.feeds.iter()
    }

    /// Their last readings as one. It is the same `Arc` for as long as none has a new one.
    pub fn latest(&self) -> Arc<Frame> {
        if let [only] = &self.feeds[..] {
            return only.latest();
        }

        let mut last = lock(&self.last);
        let parts: Vec<Arc<Frame>> = self.iter().map(Feed::latest).collect();

        if !are_same(&parts, &last.parts) {
            let borrowed: Vec<&Frame> = parts.iter().map(Arc::as_ref).collect();
            let mut frame = Frame::default();
            last.combiner.combine(&borrowed, &mut frame);

            last.frame = Arc::new(frame);
            last.parts = parts;
        }

        last.frame.clone()
    }
}

fn are_same(a: &[Arc<Frame>], b: &[Arc<Frame>]) -> bool {
    a.iter().map(Arc::as_ptr).eq(b.iter().map(Arc::as_ptr))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{leaf_with_hosts, reading};

    #[test]
    fn readings_are_combined_once_until_one_changes() {
        let feed = |hosts| Feed::stored("test", reading(leaf_with_hosts(hosts)), Vec::new());
        let feeds = Feeds::new(vec![feed(1), feed(2)]);

        let first = feeds.latest();

        assert_eq!(first.layout.owners.len(), 4);
        assert!(Arc::ptr_eq(&first, &feeds.latest()));
    }
}
