//! The call that makes a schedule skip its idle sync points.

use bevy_ecs::{
    prelude::*,
    schedule::{NodeId, SystemSetKey},
};

use super::sync_points::GatePass;

/// Adds [`skip_idle_sync_points`](Self::skip_idle_sync_points) to [`Schedule`].
pub trait ScheduleExt: sealed::Sealed {
    /// Skips each sync point that Bevy has inserted, whenever no system ordered before it has
    /// changes to apply.
    ///
    /// Every system still sees the changes of all those ordered before it. A sync point that you
    /// placed yourself always runs. So does one that follows an exclusive system, or a system with
    /// plain `Commands`, a `DeferredWorld` or another `Deferred` buffer.
    ///
    /// Systems that are added later are covered. `LifecyclePlugin` calls this on an app's
    /// schedules.
    ///
    /// ```
    /// # use bevy_ecs::prelude::*;
    /// # use lifecycle::prelude::*;
    /// #[deferred]
    /// fn reap(mut commands: Commands, named: Query<Entity, With<Name>>) {
    ///     for entity in &named {
    ///         commands.entity(entity).despawn();
    ///     }
    /// }
    ///
    /// fn check(named: Query<&Name>) {
    ///     assert!(named.is_empty());
    /// }
    ///
    /// let mut world = World::new();
    /// world.spawn(Name::new("ghost"));
    /// let mut schedule = Schedule::default();
    /// schedule.add_systems((reap, check).chain()).skip_idle_sync_points();
    /// schedule.run(&mut world); // The sync point runs.
    /// schedule.run(&mut world); // It has nothing to apply, and is skipped.
    /// ```
    ///
    /// A skipped sync point still waits for the systems that are running, and those after it still
    /// wait for it. What is saved is the hand-over between threads, so on one thread nothing is.
    ///
    /// What plain `Commands`, another `Deferred` buffer, a `DeferredWorld` or an exclusive system
    /// leave in `world.commands()` lands at the sync point that follows them, which can be one
    /// sooner than in Bevy. What code outside the schedule leaves there without a `world.flush()`
    /// can land later.
    ///
    /// In a schedule with `set_apply_final_deferred(false)` changes could wait for good, so nothing
    /// is skipped there once a run has ended with unapplied systems. To find that out, and to flush
    /// the world's commands, the schedule gains a few small systems, which stepping and tracing
    /// show.
    ///
    /// Call it before the schedule first runs. Later works too, but a pipe that has already run
    /// keeps its sync point.
    fn skip_idle_sync_points(&mut self);
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for bevy_ecs::schedule::Schedule {}
}

/// An empty set, which is added only to have a schedule built again.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct SkipsIdleSyncPoints;

impl ScheduleExt for Schedule {
    fn skip_idle_sync_points(&mut self) {
        // A null key marks a schedule that has the pass. A real set would move the systems whose
        // order is left open, and so change what a physics engine computes.
        let mark = NodeId::Set(SystemSetKey::default());
        if self.graph_mut().ambiguous_with_all.insert(mark) {
            self.add_build_pass(GatePass::new(self.label()));
            if !self.is_changed() && self.systems_len() > 0 {
                self.configure_sets(SkipsIdleSyncPoints);
            }
        }
    }
}
