//! Names for data that never changes, by which caches know it and hear that it is gone.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use crate::threads::fork::ForkLock;

/// Something that keeps values for identities.
pub(super) trait Keeper: Send + Sync {
    /// Drops what it keeps for the identity with this number.
    fn forget(&self, number: u64);
}

static KEEPERS: ForkLock<Vec<Weak<dyn Keeper>>> = ForkLock::new();
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

/// Has a keeper hear of every watched identity that is dropped.
pub(super) fn register(keeper: Weak<dyn Keeper>) {
    KEEPERS.with(|keepers| {
        keepers.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&keeper));
        keepers.push(keeper);
    });
}

/// A name that no other data in the process has or will have. Its clones are the same name. When the last of them is
/// dropped, so is whatever a [`Cache`](super::Cache) keeps for it.
#[derive(Clone, Debug)]
pub struct Identity(Arc<Name>);

/// Tells whether an [`Identity`] still exists, without keeping it.
#[derive(Clone, Debug)]
pub struct WeakIdentity(Weak<Name>);

#[derive(Debug)]
struct Name {
    number: u64,
    is_watched: AtomicBool,
}

impl Default for Identity {
    fn default() -> Self {
        Self(Arc::new(Name { number: NEXT_NUMBER.fetch_add(1, Relaxed), is_watched: false.into() }))
    }
}

impl Identity {
    /// The name as a number.
    pub fn number(&self) -> u64 {
        self.0.number
    }

    /// Takes a new name, since the data is about to change. That is free if no cache knows the old one.
    pub fn renew(&mut self) {
        if self.0.is_watched.load(Relaxed) {
            *self = Self::default();
        }
    }

    /// A way to tell later whether the name still exists.
    pub fn downgrade(&self) -> WeakIdentity {
        WeakIdentity(Arc::downgrade(&self.0))
    }

    /// Has the keepers told when the name is dropped.
    pub(super) fn watch(&self) {
        self.0.is_watched.store(true, Relaxed);
    }
}

impl WeakIdentity {
    /// Whether any clone of the identity is left.
    pub fn exists(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        if *self.is_watched.get_mut() {
            // The values that are dropped may hold other identities, so no lock is held meanwhile.
            for keeper in KEEPERS.with(|keepers| keepers.clone()).iter().filter_map(Weak::upgrade) {
                keeper.forget(self.number);
            }
        }
    }
}
