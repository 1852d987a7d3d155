//! A shared map that forgets its oldest entries, so that no caller can make a target's state grow without end.

use std::{
    hash::Hash,
    sync::{Mutex, MutexGuard, PoisonError},
};

use indexmap::{Equivalent, IndexMap};

const CAPACITY: usize = 4096;

pub struct Recent<K, V>(Mutex<IndexMap<K, V>>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Recent<K, V> {
    pub fn insert(&self, key: K, value: V) {
        let mut entries = self.lock();
        entries.insert(key, value);
        if entries.len() > CAPACITY {
            entries.shift_remove_index(0);
        }
    }

    pub fn get(&self, key: &(impl Hash + Equivalent<K> + ?Sized)) -> Option<V> {
        self.lock().get(key).cloned()
    }

    pub fn update<T>(&self, key: &(impl Hash + Equivalent<K> + ?Sized), change: impl FnOnce(&mut V) -> T) -> Option<T> {
        self.lock().get_mut(key).map(change)
    }

    pub fn remove(&self, key: &(impl Hash + Equivalent<K> + ?Sized)) {
        self.lock().shift_remove(key);
    }

    /// The values that `wanted` picks, oldest first.
    pub fn select(&self, wanted: impl Fn(&V) -> bool) -> Vec<V> {
        self.lock().values().filter(|value| wanted(value)).cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, IndexMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
