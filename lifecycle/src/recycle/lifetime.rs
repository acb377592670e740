//! An entity's time to live.

use core::time::Duration;

use bevy_ecs::prelude::*;

/// A component that despawns its entity once a time has passed.
///
/// It needs [`LifecyclePlugin`](crate::LifecyclePlugin) and Bevy's `TimePlugin`. The entity is
/// despawned with its descendants, or [retired](crate::RecycleQueue::retire) if a
/// [`RecycleQueue`](crate::RecycleQueue) made it.
///
/// Removing the component cancels the countdown, and inserting it again restarts it. It stands
/// still while virtual time is paused or the entity is disabled.
///
/// ```
/// # use core::time::Duration;
/// # use bevy_app::prelude::*;
/// # use bevy_ecs::prelude::*;
/// # use bevy_time::{TimePlugin, TimeUpdateStrategy};
/// # use lifecycle::prelude::*;
/// let mut app = App::new();
/// app.add_plugins((TimePlugin, LifecyclePlugin::default()))
///     .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(100)))
///     .update();
/// let spark = app.world_mut().spawn(DespawnAfter::new(Duration::from_millis(200))).id();
///
/// app.update();
/// assert_eq!(app.world().get::<DespawnAfter>(spark).unwrap().fraction(), 0.5);
/// app.update();
/// assert!(app.world().get_entity(spark).is_err());
/// ```
// It has no hook, which would keep its entity out of batches.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct DespawnAfter {
    /// In the clock's unit, as is `total`.
    elapsed: u64,
    total: u64,
    clock: Clock,
}

/// What a lifetime counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Clock {
    /// Counts nanoseconds.
    Virtual,
    /// Counts ticks.
    Fixed,
}

impl DespawnAfter {
    /// Counts down `duration` of virtual time, starting with the next frame. The entity is
    /// despawned right after `Update`.
    pub const fn new(duration: Duration) -> Self {
        Self::start(Clock::Virtual, nanoseconds(duration))
    }

    /// Counts down this many fixed ticks, starting with the next one. The entity is despawned right
    /// after `FixedUpdate`.
    pub const fn ticks(ticks: u32) -> Self {
        Self::start(Clock::Fixed, ticks as u64)
    }

    const fn start(clock: Clock, total: u64) -> Self {
        Self {
            elapsed: 0,
            total,
            clock,
        }
    }

    /// How much of the time has passed, from 0 to 1, as for a fade. It is 1 if the time is zero.
    #[inline]
    pub fn fraction(&self) -> f32 {
        if self.has_run_out() {
            1.0
        } else {
            self.elapsed as f32 / self.total as f32
        }
    }

    pub(crate) fn clock(&self) -> Clock {
        self.clock
    }

    pub(crate) fn advance(&mut self, step: u64) {
        self.elapsed = self.elapsed.saturating_add(step);
    }

    pub(crate) fn restart(&mut self) {
        self.elapsed = 0;
    }

    pub(crate) fn has_run_out(&self) -> bool {
        self.elapsed >= self.total
    }
}

/// Anything over 584 years is cut to that.
pub(crate) const fn nanoseconds(duration: Duration) -> u64 {
    if duration.as_nanos() > u64::MAX as u128 {
        u64::MAX
    } else {
        duration.as_nanos() as u64
    }
}
