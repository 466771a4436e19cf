//! A cache for what depends on where everything is, such as shadow maps.

use std::any::Any;
use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;

use crate::{Pose, Shape};

/// Keeps something that was worked out from an arrangement of shapes, for as long as that arrangement stays the same.
/// Its clones share it. It has no lock, so that a `fork` can come at any time.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Memo(Arc<ArcSwapOption<Kept>>);

#[derive(Debug)]
struct Kept {
    /// A weak pointer frees the shape, but keeps its address from being used again.
    arrangement: Vec<(Weak<Shape>, Pose)>,
    value: Arc<dyn Any + Send + Sync>,
}

impl Memo {
    pub fn recall<'a, T: Any + Send + Sync>(
        &self,
        arrangement: impl Iterator<Item = (&'a Arc<Shape>, Pose)>,
    ) -> Option<Arc<T>> {
        let kept = self.0.load_full()?;
        let before = kept.arrangement.iter().map(|(shape, pose)| (shape.as_ptr(), *pose));
        before
            .eq(arrangement.map(|(shape, pose)| (Arc::as_ptr(shape), pose)))
            .then(|| kept.value.clone().downcast().ok())?
    }

    pub fn keep<'a, T: Any + Send + Sync>(
        &self,
        arrangement: impl Iterator<Item = (&'a Arc<Shape>, Pose)>,
        value: Arc<T>,
    ) -> Arc<T> {
        let arrangement = arrangement.map(|(shape, pose)| (Arc::downgrade(shape), pose)).collect();
        self.0.store(Some(Arc::new(Kept { arrangement, value: value.clone() })));
        value
    }
}
