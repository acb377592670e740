//! Applies changes to a world: singly, in a batch, or merged into one archetype move.

mod applier;
mod batch;
mod chain;
mod dead_entity_handler;
mod dead_target;
mod despawn;
mod explain;
mod felling;
mod immediate;
mod merged;
mod operation;
mod origin;
mod passed;
mod probe;
mod reuse;
mod single;

pub(crate) use applier::Applier;
pub(crate) use batch::{insert_batch, spawn_batch};
pub(crate) use chain::{Fusion, apply_change};
pub use dead_entity_handler::{warn_on_dead_entity, warn_on_dead_entity_or};
pub use dead_target::OnDeadTarget;
pub(crate) use dead_target::report_missed;
pub(crate) use despawn::{despawn_batch, despawn_missed, watched_archetype};
pub(crate) use felling::{Felling, fell};
pub use immediate::{despawn_entity, spawn_entity};
pub(crate) use merged::apply_merged;
pub(crate) use operation::Operation;
pub use origin::Origin;
pub(crate) use origin::{Caller, Callers, Site};
pub(crate) use passed::{apply_passed, apply_passed_chain};
pub(crate) use probe::apply_probing;
pub(crate) use reuse::{reinsert, reuse_unpacked, spawn_unpacked, unpack};
pub(crate) use single::{apply_single, try_single};
