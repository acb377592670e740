//! Decides when flushes run: sync points that skip themselves, the plugin, and its countdowns.

#[cfg(feature = "time")]
pub(crate) mod countdown;
mod feeds;
mod gates;
#[cfg(feature = "app")]
mod leaks;
#[cfg(feature = "app")]
mod plugin;

pub use gates::ScheduleExt;
#[cfg(feature = "app")]
pub use plugin::{LifecycleFlush, LifecyclePlugin, LifecycleSystems};
