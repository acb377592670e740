//! Decides when flushes run: sync points that skip themselves, and the plugin.

#[cfg(all(feature = "app", feature = "perf-counters"))]
mod diagnostics;
#[cfg(feature = "app")]
mod plugin;
mod sync_points;

#[cfg(feature = "app")]
pub use plugin::{LifecycleFlush, LifecyclePlugin, LifecycleSystems};
pub use sync_points::ScheduleExt;
