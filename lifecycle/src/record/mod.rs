//! The recorders that stand in for Bevy's `Commands`.

mod begin;
pub(crate) mod by_value;
mod chain;
mod commands;
mod commands_forward;
mod despawn_all;
mod entity;
pub(crate) mod helpers;
mod insert_batch;
mod parallel;
mod param;
mod recording;
mod recycle;
mod route;
mod sealed;
mod staged;
mod streak;
mod tracked;

pub use begin::begin;
pub use commands::DeferredCommands;
pub use entity::{DeferredEntityCommands, DeferredEntryCommands};
pub use parallel::{DeferredParallelCommands, Scoped};
pub use staged::{StagedCommands, StagedParallelCommands};
