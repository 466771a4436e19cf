//! A store of values that is bounded by memory, and drops the least recently used first.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::identity::{Identity, Keeper, register};
use crate::threads::fork::ForkLock;

type Value = Arc<dyn Any + Send + Sync>;

/// Values by their type and a key. A value that some thread is using is never dropped, so one render's own needs may
/// exceed the budget.
pub struct Cache {
    budget: usize,
    state: ForkLock<State>,
}

#[derive(Default)]
struct State {
    /// By the number of their owner's identity, or by the hash of their key if they have no owner.
    shelves: FxHashMap<u64, Vec<Kept>>,
    bytes: usize,
    /// Counts the uses of all values.
    clock: u64,
    is_registered: bool,
}

struct Kept {
    key: Box<[u64]>,
    value: Value,
    bytes: usize,
    last_use: u64,
}

/// A value in a [`Cache`], which stays there while this exists.
pub struct Entry<T> {
    cache: Arc<Cache>,
    shelf: u64,
    value: Arc<T>,
}

/// The top bit parts hashes from the numbers of identities, which count up from 0.
const UNOWNED: u64 = 1 << 63;

impl Cache {
    /// A cache that keeps about `budget` bytes.
    pub fn new(budget: usize) -> Arc<Self> {
        Arc::new(Self { budget, state: ForkLock::new() })
    }

    /// The value of its type that is kept for `owner` under `key`, or else a new one. It goes when its owner does.
    pub fn owned<T>(self: &Arc<Self>, owner: &Identity, key: &[u64], new: impl FnOnce() -> T) -> Entry<T>
    where
        T: Any + Send + Sync,
    {
        self.find(owner.number(), key).unwrap_or_else(|| {
            owner.watch();
            self.insert(owner.number(), key, new())
        })
    }

    /// The value of its type that is kept under `key`, or else an empty one.
    pub fn unowned<T: Any + Send + Sync + Default>(self: &Arc<Self>, key: &[u64]) -> Entry<T> {
        let shelf = std::hash::BuildHasher::hash_one(&FxBuildHasher, key) | UNOWNED;
        self.find(shelf, key).unwrap_or_else(|| self.insert(shelf, key, T::default()))
    }

    fn find<T: Any + Send + Sync>(self: &Arc<Self>, shelf: u64, key: &[u64]) -> Option<Entry<T>> {
        let value = self.state.with(|state| state.find(shelf, key))?;
        Some(Entry { cache: self.clone(), shelf, value })
    }

    /// Keeps a value, unless another thread has just done so.
    fn insert<T: Any + Send + Sync>(self: &Arc<Self>, shelf: u64, key: &[u64], new: T) -> Entry<T> {
        let new = Arc::new(new);
        let (value, was_registered) = self.state.with(|state| {
            let value = state.find(shelf, key).unwrap_or_else(|| {
                let kept = Kept { key: key.into(), value: new.clone(), bytes: 0, last_use: state.clock };
                state.shelves.entry(shelf).or_default().push(kept);
                new.clone()
            });
            (value, std::mem::replace(&mut state.is_registered, true))
        });
        if !was_registered {
            register(Arc::<Self>::downgrade(self));
        }
        Entry { cache: self.clone(), shelf, value }
    }

    /// The memory that the values hold.
    pub fn bytes(&self) -> usize {
        self.state.with(|state| state.bytes)
    }

    /// Drops every value that is not in use.
    pub fn clear(&self) {
        // A value that is dropped may have been using another.
        while !self.state.with(|state| state.evict(|_| true)).is_empty() {}
    }
}

impl State {
    fn find<T: Any + Send + Sync>(&mut self, shelf: u64, key: &[u64]) -> Option<Arc<T>> {
        self.clock += 1;
        let kept = self.shelves.get_mut(&shelf)?.iter_mut().find(|kept| kept.value.is::<T>() && *kept.key == *key)?;
        kept.last_use = self.clock;
        kept.value.clone().downcast().ok()
    }

    /// Takes out the values that are not in use and are chosen. The caller drops them, once the lock is free.
    fn evict(&mut self, is_chosen: impl Fn(&Kept) -> bool) -> Vec<Kept> {
        let mut evicted = Vec::new();
        self.shelves.retain(|_, shelf| {
            evicted.extend(shelf.extract_if(.., |kept| kept.is_idle() && is_chosen(kept)));
            !shelf.is_empty()
        });
        self.bytes -= evicted.iter().map(|kept| kept.bytes).sum::<usize>();
        evicted
    }

    /// Takes out the least recently used values, until at most `target` bytes are left or the rest are in use.
    fn shrink_to(&mut self, target: usize) -> Vec<Kept> {
        let idle = self.shelves.values().flatten().filter(|kept| kept.is_idle());
        let mut uses: Vec<_> = idle.map(|kept| (kept.last_use, kept.bytes)).collect();
        uses.sort_unstable();
        let mut left = self.bytes;
        let first_to_stay = uses.iter().find(|(_, bytes)| {
            let fits = left <= target;
            left -= bytes;
            fits
        });
        let threshold = first_to_stay.map_or(u64::MAX, |&(last_use, _)| last_use);
        self.evict(|kept| kept.last_use < threshold)
    }
}

impl Kept {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.value) == 1
    }
}

impl Keeper for Cache {
    fn forget(&self, number: u64) {
        let forgotten = self.state.with(|state| {
            let shelf = state.shelves.remove(&number).unwrap_or_default();
            state.bytes -= shelf.iter().map(|kept| kept.bytes).sum::<usize>();
            shelf
        });
        drop(forgotten);
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Cache").field("bytes", &self.bytes()).field("budget", &self.budget).finish()
    }
}

impl<T> Entry<T> {
    /// Records how much memory the value now holds, and makes room for that.
    pub fn set_bytes(&self, bytes: usize) {
        let budget = self.cache.budget;
        let evicted = self.cache.state.with(|state| {
            let is_own = |kept: &&mut Kept| std::ptr::addr_eq(Arc::as_ptr(&kept.value), Arc::as_ptr(&self.value));
            let kept = state.shelves.get_mut(&self.shelf)?.iter_mut().find(is_own)?;
            let before = std::mem::replace(&mut kept.bytes, bytes);
            state.bytes = state.bytes - before + bytes;
            // Making an eighth more room than is needed keeps the search for old values rare.
            (bytes > before && state.bytes > budget).then(|| state.shrink_to(budget - budget / 8))
        });
        drop(evicted);
    }

    /// The value by itself. It counts as in use while this exists.
    pub fn shared(&self) -> Arc<T> {
        self.value.clone()
    }
}

impl<T> std::ops::Deref for Entry<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_when_its_owner_does() {
        let cache = Cache::new(1000);
        let owner = Identity::default();
        cache.owned(&owner, &[], || 1).set_bytes(10);
        cache.owned(&owner, &[], || "another type").set_bytes(5);
        assert_eq!((*cache.owned(&owner.clone(), &[], || 2), cache.bytes()), (1, 15));
        drop(owner);
        assert_eq!(cache.bytes(), 0);
    }

    #[test]
    fn the_least_recently_used_value_goes_first_unless_it_is_in_use() {
        let cache = Cache::new(350);
        let owner = Identity::default();
        let in_use = cache.owned(&owner, &[0], || 'a');
        in_use.set_bytes(100);
        for key in [1, 2, 1, 3] {
            cache.owned(&owner, &[key], || 'a').set_bytes(100);
        }
        assert_eq!([0, 1, 2, 3].map(|key| *cache.owned(&owner, &[key], || 'b')), ['a', 'a', 'b', 'a']);
        cache.clear();
        assert_eq!(cache.bytes(), 100);
    }
}
