//! An entity's time to live.

use core::{mem, time::Duration};

use bevy_ecs::{change_detection::Tick, prelude::*};

use super::Endings;
use crate::apply::catch;

/// A component that despawns its entity once a time has passed.
///
/// It needs [`LifecyclePlugin`](crate::LifecyclePlugin) and Bevy's `TimePlugin`. The entity gets
/// [`LifetimeExpired`], and is then [retired](crate::RetireExt::retire): reused if it was made to be,
/// and otherwise despawned with its descendants.
///
/// Removing the component cancels the countdown, and inserting it again restarts it. It stands
/// still while it or virtual time is paused, the entity is disabled, or a run condition stops
/// [`LifecycleSystems::Countdown`](crate::LifecycleSystems::Countdown).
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
#[derive(Component, Clone, Copy, Debug, Eq)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect), reflect(Component))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct DespawnAfter {
    /// In the clock's unit, as is `total`.
    elapsed: u64,
    total: u64,
    clock: Clock,
    is_paused: bool,
    /// Whether its last change was a pause or the end of one, and so no new start.
    #[cfg_attr(feature = "reflect", reflect(ignore))]
    #[cfg_attr(feature = "serialize", serde(skip))]
    was_switched: bool,
}

impl PartialEq for DespawnAfter {
    fn eq(&self, other: &Self) -> bool {
        let state = |it: &Self| (it.elapsed, it.total, it.clock, it.is_paused);
        state(self) == state(other)
    }
}

/// Triggered when a [`DespawnAfter`] has run out, with its entity still whole.
///
/// Unlike an observer of the despawn, an observer of this prevents no reuse. It can keep the entity
/// alive by inserting a new lifetime, or by removing this one. An entity that has been retired in the
/// same stage gets none.
#[derive(EntityEvent, Clone, Copy, Debug, PartialEq, Eq)]
pub struct LifetimeExpired {
    /// The entity that is about to end.
    pub entity: Entity,
}

/// What a lifetime counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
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
            is_paused: false,
            was_switched: false,
        }
    }

    /// How much of the time has passed, from 0 to 1, as for a fade. It is 1 if the time is zero.
    pub fn fraction(&self) -> f32 {
        // Zero by zero is no number, which `min` passes over.
        (self.elapsed as f32 / self.total as f32).min(1.0)
    }

    /// The time that is left. It is `None` for a lifetime that counts ticks.
    pub fn remaining(&self) -> Option<Duration> {
        self.left(Clock::Virtual).map(Duration::from_nanos)
    }

    /// The ticks that are left. It is `None` for a lifetime that counts time.
    pub fn remaining_ticks(&self) -> Option<u32> {
        Some(self.left(Clock::Fixed)?.try_into().unwrap_or(u32::MAX))
    }

    fn left(&self, clock: Clock) -> Option<u64> {
        (self.clock == clock).then(|| self.total.saturating_sub(self.elapsed))
    }

    /// Stops the countdown until [`unpause`](Self::unpause).
    pub fn pause(&mut self) {
        (self.is_paused, self.was_switched) = (true, true);
    }

    /// Lets the countdown go on.
    pub fn unpause(&mut self) {
        (self.is_paused, self.was_switched) = (false, true);
    }

    /// Whether [`pause`](Self::pause) has stopped it.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    fn has_run_out(&self) -> bool {
        self.elapsed >= self.total
    }

    fn is_over(&self) -> bool {
        self.has_run_out() && !self.is_paused
    }
}

pub(crate) type Lifetimes = QueryState<(Entity, &'static mut DespawnAfter)>;

/// Takes `step` off each lifetime of a clock that `counts`, and returns whether any is over. That is
/// told the ticks of the lifetime's arrival, and of its last start.
pub(crate) fn count_down(
    world: &mut World,
    lifetimes: &mut Lifetimes,
    (clock, step): (Clock, u64),
    counts: impl Fn(Tick, Tick) -> bool,
) -> bool {
    Endings::lend(world, |world, Endings { expired, .. }| {
        // Those that no flush has ended yet are found again.
        let is_others = |it: &DespawnAfter| it.clock != clock;
        expired.retain(|&it| world.get(it).is_some_and(is_others));
        lifetimes.iter_mut(world).for_each(|(entity, mut it)| {
            if it.clock != clock {
                return;
            }
            let was_switched = mem::take(&mut it.bypass_change_detection().was_switched);
            let start = if was_switched {
                it.added()
            } else {
                it.last_changed()
            };
            if counts(it.added(), start) && !it.is_paused {
                if step > 0 {
                    it.elapsed = it.elapsed.saturating_add(step);
                }
                expired.extend(it.has_run_out().then_some(entity));
            }
        });
        !expired.is_empty()
    })
}

/// Tells the game of each expired entity, and keeps those that it does not save. A staged change may
/// have saved one already.
pub(super) fn announce_expiry(world: &mut World) {
    let is_over = |world: &World, entity| world.get(entity).is_some_and(DespawnAfter::is_over);
    let mut expired = Endings::lend(world, |_, endings| mem::take(&mut endings.expired));
    if world.event_key::<LifetimeExpired>().is_some() {
        for &entity in &expired {
            if is_over(world, entity) {
                catch(world, |it| it.trigger(LifetimeExpired { entity }));
            }
        }
    }
    expired.retain(|&it| is_over(world, it));
    Endings::lend(world, |_, endings| endings.expired = expired);
}

/// A lifetime that is only required or kept would end the next value of a retired entity at once.
pub(super) fn restart(world: &mut World, retired: &[Entity]) {
    for &entity in retired {
        if let Some(mut lifetime) = world.get_mut::<DespawnAfter>(entity) {
            *lifetime = DespawnAfter::start(lifetime.clock, lifetime.total);
        }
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
