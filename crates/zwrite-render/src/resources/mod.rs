//! What a renderer owns: its threads, and the caches of what it has worked out.

pub(crate) mod bvhs;

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use zwrite_core::cache::Cache;
use zwrite_core::{Pool, memory};

/// By default the caches may take this share of the memory that the process may use.
const SHARE_OF_MEMORY: usize = 4;
/// The memory that is assumed where the system does not say.
const ASSUMED_MEMORY: usize = 8 << 30;
/// Lens maps get this share of the budget, up to [`MOST_LENS_BYTES`]. Nothing tells when a lens will not be used again,
/// so a data set with a lens for each image fills whatever room they have.
const LENS_SHARE: usize = 8;
/// This holds some sixty lenses at 1920×1080.
const MOST_LENS_BYTES: usize = 512 << 20;

static DEFAULT: ArcSwapOption<Resources> = ArcSwapOption::const_empty();

#[derive(Debug)]
pub(crate) struct Resources {
    /// None to use the default pool.
    pool: Option<Pool>,
    /// What belongs to a mesh or a scene, and goes when that does.
    pub cache: Arc<Cache>,
    pub lens_maps: Arc<Cache>,
}

impl Resources {
    pub(crate) fn new(pool: Option<Pool>, cache_bytes: Option<usize>) -> Self {
        let budget = cache_bytes.unwrap_or_else(|| memory::usable_bytes().unwrap_or(ASSUMED_MEMORY) / SHARE_OF_MEMORY);
        let lens_budget = (budget / LENS_SHARE).min(MOST_LENS_BYTES);
        Self { pool, cache: Cache::new(budget - lens_budget), lens_maps: Cache::new(lens_budget) }
    }

    /// The resources of the default renderer.
    pub(crate) fn shared() -> Arc<Self> {
        loop {
            if let Some(resources) = DEFAULT.load_full() {
                return resources;
            }
            DEFAULT.compare_and_swap(&None::<Arc<Self>>, Some(Arc::new(Self::new(None, None))));
        }
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool.as_ref().map_or_else(zwrite_core::threads, Pool::threads)
    }

    /// Runs `work`, and shares its loops among these resources' threads.
    pub(crate) fn install<R>(&self, work: impl FnOnce() -> R) -> R {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
