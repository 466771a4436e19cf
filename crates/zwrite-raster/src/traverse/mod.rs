//! Which triangles reach a tile: frustum and occlusion culling down each BVH, or binning in the order given.

pub(crate) mod bounds;
pub(crate) mod micro_cull;
pub(crate) mod ordered;
pub(crate) mod packets;
pub(crate) mod transform;
pub(crate) mod view;
pub(crate) mod walk;
