//! A shared map that forgets its oldest entries, so that no caller can make a target's state grow without end.

use std::{
    hash::Hash,
    sync::{Mutex, MutexGuard, PoisonError},
};

use indexmap::{Equivalent, IndexMap};

pub struct Recent<K, V, const CAPACITY: usize = 4096>(Mutex<IndexMap<K, V>>);

impl<K, V, const CAPACITY: usize> Default for Recent<K, V, CAPACITY> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone, const CAPACITY: usize> Recent<K, V, CAPACITY> {
    /// Says whether the key is new.
    pub fn insert(&self, key: K, value: V) -> bool {
        let mut entries = self.lock();
        let is_new = entries.insert(key, value).is_none();
        if entries.len() > CAPACITY {
            entries.shift_remove_index(0);
        }
        is_new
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

    /// Reads and removes in one step, so that only one caller gets the value.
    pub fn take(&self, key: &(impl Hash + Equivalent<K> + ?Sized)) -> Option<V> {
        self.lock().shift_remove(key)
    }

    /// The last value that `wanted` picks.
    pub fn newest(&self, wanted: impl Fn(&V) -> bool) -> Option<V> {
        self.lock().values().rfind(|value| wanted(value)).cloned()
    }

    /// The values that `wanted` picks, oldest first.
    pub fn select(&self, wanted: impl Fn(&V) -> bool) -> Vec<V> {
        self.lock().values().filter(|value| wanted(value)).cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, IndexMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
