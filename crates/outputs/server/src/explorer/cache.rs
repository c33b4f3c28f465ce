//! The last few results of costly work.

use crate::sync::lock;
use std::collections::VecDeque;
use std::sync::Mutex;

/// Keeps the `SIZE` values that were used last.
pub struct Cache<K, V, const SIZE: usize>(Mutex<VecDeque<(K, V)>>);

impl<K, V, const SIZE: usize> Default for Cache<K, V, SIZE> {
    fn default() -> Self {
        Cache(Mutex::default())
    }
}

impl<K: PartialEq, V: Clone, const SIZE: usize> Cache<K, V, SIZE> {
    pub fn get(&self, key: &K) -> Option<V> {
        let mut entries = lock(&self.0);
        let index = entries.iter().position(|(known, _)| known == key)?;

        let entry = entries.remove(index)?;
        let value = entry.1.clone();
        entries.push_front(entry);
        Some(value)
    }

    pub fn insert(&self, key: K, value: V) {
        let mut entries = lock(&self.0);
        entries.push_front((key, value));
        entries.truncate(SIZE);
    }
}
