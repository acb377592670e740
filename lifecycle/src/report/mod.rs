//! What a world holds, and what flushes have done. Without `perf-counters`, each call about the
//! second is empty.
//!
//! Counting only looks on: nothing here registers a bundle, or decides how a change is applied.

#![cfg_attr(
    not(feature = "perf-counters"),
    expect(dead_code, reason = "nothing reads the figures")
)]

mod census;
mod columns;
mod counters;
#[cfg(all(feature = "app", feature = "perf-counters"))]
pub(crate) mod diagnostics;
pub(crate) mod reasons;
#[cfg(feature = "perf-counters")]
pub(crate) mod rows;
mod sites;
mod sync_points;

use self::columns::*;
#[cfg(feature = "perf-counters")]
pub use self::rows::*;
pub use self::{census::*, counters::*};
pub(crate) use self::{sites::*, sync_points::*};

pub(crate) const IS_ON: bool = cfg!(feature = "perf-counters");
