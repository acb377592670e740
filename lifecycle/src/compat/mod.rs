//! Each thing that we assume of Bevy, and that Bevy does not promise. A port to a new Bevy starts
//! here. Each file has a test of its assumption, or names the one that covers it.

pub(crate) mod components;
pub(crate) mod despawn_all;
#[cfg(feature = "prefab")]
pub(crate) mod dynamic_insert;
pub(crate) mod engine;
pub(crate) mod errors;
mod features;
pub(crate) mod ids;
pub(crate) mod moments;
pub(crate) mod overwrite;
pub(crate) mod probe;
pub(crate) mod relations;
pub(crate) mod renderer;
pub(crate) mod resident;
pub(crate) mod row;
pub(crate) mod spawn_batch;
#[cfg(feature = "app")]
pub(crate) mod states;

pub(crate) use features::{HAS_NAMES, TRACKING};
pub(crate) use probe::DirtyFlag;
