//! Sends each change that has a lane to that lane, or to Bevy's own commands.

use core::panic::Location;

use bevy_ecs::{
    bundle::InsertMode, change_detection::MaybeLocation, entity::EntityAllocator,
    error::EntityCommandOutput, prelude::*, ptr::move_as_ptr, system::entity_command,
};

use super::fallback::AnyFallback;
use crate::{
    apply::{Applier, Callers, Delivery, Parts, Site, despawn_missed, report_missed},
    bundle::Effect,
    journal::Journal,
    report::{self, Outcome},
};

/// Whether Bevy's `track_location` is on. Only Bevy's own commands can carry a caller's location
/// into the world, so then every change goes through them.
pub(super) const TRACKING: bool = size_of::<MaybeLocation>() > 0;

/// The way of one change. It is passed by value, which keeps the entity handle in registers.
pub(super) struct Route<'a> {
    pub(super) journal: &'a mut Journal,
    pub(super) fallback: &'a mut dyn AnyFallback,
    /// Whether the change is made through the handle of a spawn, and so counts as part of it.
    pub(super) attached: bool,
}

/// Where a spawn went.
pub(super) enum Spawn {
    InLane(usize),
    WithBevy(Entity),
}

impl<'a> Route<'a> {
    #[inline(always)]
    fn takes_lane(&mut self) -> bool {
        if TRACKING && !self.attached {
            self.journal.seal_stretch();
        }
        !TRACKING && !self.journal.bypasses_lanes()
    }

    /// Without `FUSE` a chain takes the slow way, which needs far less code.
    #[inline(always)]
    #[track_caller]
    pub(super) fn spawn<const FUSE: bool, P: Parts, C: Callers>(
        mut self,
        parts: P,
        callers: C,
        allocator: &EntityAllocator,
    ) -> Spawn {
        self.attached = false;
        if FUSE && self.takes_lane() {
            Spawn::InLane(self.journal.spawn(parts, callers))
        } else if const { P::LEN == 1 } {
            Spawn::WithBevy(self.pass_lone_spawn(Detour::new(parts)))
        } else {
            let (id, parts) = (allocator.alloc(), Detour::new(parts));
            self.journal.note_passed_id(id);
            self.pass_chain::<P>(callers, move |to| {
                let parts = parts.0;
                move_as_ptr!(parts);
                P::spawn::<FUSE>(parts, id, to)
            });
            Spawn::WithBevy(id)
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn insert<const FUSE: bool, P: Parts, C: Callers>(
        mut self,
        target: Entity,
        parts: P,
        callers: C,
    ) {
        if FUSE && self.takes_lane() {
            self.journal.insert(target, parts, callers, self.attached);
        } else if const { P::LEN == 1 } {
            self.pass_insert(target, Detour::new(parts), callers.get(0));
        } else {
            self.pass_chain::<P>(callers, move |to| {
                move_as_ptr!(parts);
                P::insert::<FUSE>(parts, target, to)
            });
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn remove<B: Bundle>(
        mut self,
        target: Entity,
        caller: Option<&'static Location<'static>>,
    ) {
        if self.takes_lane() {
            self.journal.remove::<B>(target, caller, self.attached);
        } else {
            self.pass_remove::<B>(target, caller);
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn despawn(mut self, target: Entity) {
        if self.takes_lane() {
            self.journal.despawn(target);
        } else {
            self.pass_despawn(target);
        }
    }

    /// Bevy's own `Commands`, at this point in the order.
    #[inline]
    pub(super) fn commands(self) -> Commands<'a, 'a> {
        let stretch = self.journal.stretch(self.attached, true);
        self.fallback.commands(stretch)
    }

    /// Queues `command` with Bevy, under [`OnDeadTarget`](crate::OnDeadTarget).
    #[inline]
    pub(super) fn guard(
        self,
        target: Entity,
        site: Option<Site>,
        command: impl EntityCommand,
        landed: impl FnOnce(&mut World) + Send + 'static,
    ) {
        self.commands().queue(move |world: &mut World| {
            let Ok(entity) = world.get_entity_mut(target) else {
                report_missed(world, target, site);
                return Ok(());
            };
            let result = command.apply(entity).into_result().map(drop);
            landed(world);
            result
        });
    }

    /// Spawns through Bevy, and frees the id if that never happens.
    #[inline]
    #[track_caller]
    pub(super) fn pass_spawn(&mut self, bundle: impl Bundle) -> (Entity, Commands<'_, '_>) {
        let stretch = self.journal.stretch(self.attached, true);
        let mut commands = self.fallback.commands(stretch);
        let id = commands.spawn(bundle).id();
        self.journal.note_passed_id(id);
        (id, commands)
    }

    #[inline(never)]
    #[track_caller]
    fn pass_lone_spawn(mut self, parts: Detour<impl Parts>) -> Entity {
        let (id, mut commands) = self.pass_spawn(parts.0);
        report::count_later(&mut commands, Outcome::Spawned);
        id
    }

    #[inline(never)]
    #[track_caller]
    fn pass_insert(
        self,
        target: Entity,
        parts: Detour<impl Parts>,
        caller: Option<&'static Location<'static>>,
    ) {
        let site = caller.map(|at| self.journal.origin.site("insert", at));
        let insert = entity_command::insert(parts.0, InsertMode::Replace);
        self.guard(target, site, insert, |it| {
            report::count(it, Outcome::Inserted)
        });
    }

    #[inline(never)]
    #[track_caller]
    fn pass_remove<B: Bundle>(self, target: Entity, caller: Option<&'static Location<'static>>) {
        let site = caller.map(|at| self.journal.origin.site("remove", at));
        let remove = entity_command::remove::<B>();
        self.guard(target, site, remove, |it| {
            report::count(it, Outcome::Removed)
        });
    }

    #[inline(never)]
    #[track_caller]
    fn pass_despawn(self, target: Entity) {
        let despawn = entity_command::despawn();
        self.commands().queue(
            move |world: &mut World| match world.get_entity_mut(target) {
                Ok(entity) => {
                    despawn.apply(entity);
                    report::count(world, Outcome::Despawned);
                }
                Err(_) => despawn_missed(world, target),
            },
        );
    }

    /// Queues with Bevy a command that applies a chain as its lane would.
    #[inline(never)]
    fn pass_chain<P: Parts>(
        self,
        callers: impl Callers,
        apply: impl FnOnce(&mut Delivery) + Send + 'static,
    ) {
        let origin = self.journal.origin;
        self.commands().queue(move |world: &mut World| {
            let cx = &mut Applier::new(world, origin);
            apply(&mut Delivery::new(cx, &callers, Effect::of::<P>()));
        });
    }
}

/// A bundle on its way to Bevy's commands, through a function that is not inlined.
///
/// Passed bare, it would need an address, so the way to the lane too would build it on the stack and
/// copy it from there, which stalls the processor. The extra byte forces a copy on this path alone.
struct Detour<T>(T, #[expect(dead_code)] u8);

impl<T> Detour<T> {
    #[inline(always)]
    fn new(value: T) -> Self {
        Self(value, 0)
    }
}
