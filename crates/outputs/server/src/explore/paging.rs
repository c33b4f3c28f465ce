//! Long lists, a page at a time.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 100_000;

/// The part of a list that a request asks for.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Paging {
    /// How many items to pass over.
    pub offset: usize,
    /// The most items to give. It is 100 by default, and at most 100,000.
    pub limit: usize,
}

impl Default for Paging {
    fn default() -> Paging {
        Paging {
            offset: 0,
            limit: DEFAULT_LIMIT,
        }
    }
}

/// One page of a list.
#[derive(Debug, Serialize, ToSchema)]
pub struct Paged<T> {
    /// How many items come before these.
    pub offset: usize,
    /// The most items that a page has.
    pub limit: usize,
    /// How many items the whole list has.
    pub total: usize,
    /// The items of this page.
    pub items: Vec<T>,
}

impl Paging {
    /// The page of a list. Only the items on it are given to `describe`.
    pub fn page<S, T>(
        self,
        list: impl IntoIterator<Item = S>,
        mut describe: impl FnMut(S) -> T,
    ) -> Paged<T> {
        let mut page = Paged {
            offset: self.offset,
            limit: self.limit.min(MAX_LIMIT),
            total: 0,
            items: Vec::new(),
        };

        for item in list {
            if page.total >= page.offset && page.items.len() < page.limit {
                page.items.push(describe(item));
            }
            page.total += 1;
        }

        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_counts_the_whole_list_wherever_it_begins() {
        let page = |offset| Paging { offset, limit: 2 }.page(0..5, |number| number * 10);

        assert_eq!(page(1).items, [10, 20]);
        assert_eq!(page(4).items, [40]);
        assert_eq!(page(usize::MAX).total, 5);
    }
}
