//! Bundles: what `#[derive(SpawnBundle)]` expands to, and how any bundle gets into a batch.

pub(crate) mod builder;
pub(crate) mod duplicates;
pub(crate) mod effect;
pub(crate) mod field;

pub(crate) use effect::may_have_effect;
pub(crate) use field::Effectless;
