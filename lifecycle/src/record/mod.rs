//! The recorders that stand in for Bevy's `Commands`.

mod begin;
mod chain;
mod commands;
mod commands_forward;
mod entity;
mod fallback;
mod insert_batch;
mod parallel;
mod param;
mod route;
mod staged;

pub use begin::{Replaces, begin};
pub use commands::DeferredCommands;
pub use entity::{DeferredEntityCommands, DeferredEntryCommands};
pub use parallel::{DeferredParallelCommands, Scoped};
pub use staged::{StagedCommands, StagedParallelCommands};
