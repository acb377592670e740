//! What a world holds, and what flushes have done. Without `perf-counters`, each call about the
//! second is empty.
//!
//! Counting only looks on: nothing here registers a bundle, or decides how a change is applied.

#![cfg_attr(
    not(feature = "perf-counters"),
    expect(dead_code, reason = "nothing reads the figures")
)]

pub(crate) mod census;
mod columns;
pub(crate) mod counters;
#[cfg(all(feature = "app", feature = "perf-counters"))]
pub(crate) mod diagnostics;
pub(crate) mod reasons;
#[cfg(feature = "perf-counters")]
pub(crate) mod rows;
mod sites;
mod sync_points;
#[cfg(feature = "perf-counters")]
mod table;

pub(crate) use self::{
    counters::{count, count_flush, count_later, spawn_batch},
    sites::{RECYCLE, Sites, begin, book, is_interrupted, mark, scope, scope_commands},
    sync_points::{GateCounts, SyncPoint, forget_sync_points, note_sync_point},
};

pub(crate) const IS_ON: bool = cfg!(feature = "perf-counters");
