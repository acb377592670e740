//! The recorders that stand in for Bevy's `Commands`.

mod chain;
mod commands;
mod commands_forward;
mod entity;
mod entity_forward;
mod entity_related;
mod entry;
mod parallel;
mod param;
mod sink;
mod staged;

pub use commands::DeferredCommands;
pub use entity::DeferredEntityCommands;
pub use entry::DeferredEntryCommands;
pub use parallel::{DeferredParallelCommands, Scoped};
pub use sink::{Replaces, begin};
pub use staged::{StagedCommands, StagedParallelCommands};
