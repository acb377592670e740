//! Decides when flushes run: sync points that skip themselves, the plugin, and its countdowns.

#[cfg(feature = "time")]
pub(crate) mod countdown;
mod ext;
mod feeds;
mod gate;
#[cfg(feature = "app")]
mod leaks;
#[cfg(feature = "app")]
mod plugin;
mod sync_points;

pub use ext::ScheduleExt;
#[cfg(feature = "app")]
pub use plugin::{LifecycleFlush, LifecyclePlugin, LifecycleSystems};
