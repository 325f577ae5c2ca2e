//! Remembers the answers of a function, so that many contracts can ask the same at the cost of one.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use crate::base::{Result, locked};

#[derive(Debug)]
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V> Memo<K, V> {
    /// `work_out` must give the same for the same key. No lock is held while it runs, so it may ask for other keys.
    pub fn get(&self, key: K, work_out: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        if let Some(known) = locked(&self.0).get(&key) {
            return Ok(known.clone());
        }
        let value = Arc::new(work_out()?);
        Ok(locked(&self.0).entry(key).or_insert(value).clone())
    }
}
