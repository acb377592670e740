//! Sends each change that has a lane to that lane, or to Bevy's own commands.

use bevy_ecs::{entity::EntityAllocator, error::EntityCommandOutput, prelude::*};

use super::fallback::AnyFallback;
use crate::{
    apply::{
        Applier, Callers, Credit, Fusion, Operation, Site, apply_chain, apply_single, report_missed,
    },
    bundle::{Owned, Packet, Shape},
    journal::Journal,
};

/// A larger bundle always takes its lane.
const LARGEST_PACKET: usize = 1024;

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
    #[inline]
    pub(super) fn takes_lane(&mut self, shape: &Shape) -> bool {
        !Packet::<LARGEST_PACKET>::fits(shape) || !self.journal.bypasses_lanes()
    }

    #[inline]
    pub(super) fn spawn(mut self, value: Owned, callers: Callers, ids: &EntityAllocator) -> Spawn {
        if self.takes_lane(value.shape()) {
            Spawn::InLane(self.journal.add_owned(None, value, callers, false))
        } else {
            Spawn::WithBevy(self.pass_spawn(value, callers, ids))
        }
    }

    /// An insert, a remove or a despawn.
    #[inline]
    pub(super) fn change(mut self, target: Entity, value: Owned, callers: Callers) {
        if self.takes_lane(value.shape()) {
            (self.journal).add_owned(Some(target), value, callers, self.attached);
        } else {
            self.pass(target, value, callers);
        }
    }

    #[inline]
    pub(super) fn pass_spawn(
        mut self,
        value: Owned,
        callers: Callers,
        ids: &EntityAllocator,
    ) -> Entity {
        let id = ids.alloc();
        self.journal.note_passed_id(id);
        self.attached = false;
        self.pass(id, value, callers);
        id
    }

    /// Queues with Bevy a command that applies the change as its lane would.
    #[inline(never)]
    pub(super) fn pass(self, target: Entity, value: Owned, callers: Callers) {
        let operation = Operation::new(value.shape(), callers, self.journal.origin);
        let queue = if Packet::<16>::fits(value.shape()) {
            queue::<16>
        } else if Packet::<64>::fits(value.shape()) {
            queue::<64>
        } else if Packet::<256>::fits(value.shape()) {
            queue::<256>
        } else {
            queue::<LARGEST_PACKET>
        };
        queue(self.commands(), operation, target, value);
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

    /// Spawns through Bevy's own call, and frees the id if that never happens.
    #[inline]
    #[track_caller]
    pub(super) fn spawn_with_bevy(&mut self, bundle: impl Bundle) -> (Entity, Commands<'_, '_>) {
        let stretch = self.journal.stretch(self.attached, true);
        let mut commands = self.fallback.commands(stretch);
        let id = commands.spawn(bundle).id();
        self.journal.note_passed_id(id);
        (id, commands)
    }
}

fn queue<const N: usize>(
    mut commands: Commands,
    operation: Operation,
    target: Entity,
    value: Owned,
) {
    let mut packet = Packet::<N>::new(value);
    commands.queue(move |world: &mut World| {
        if let Some(value) = packet.take() {
            apply_passed(world, &operation, target, value);
        }
    });
}

#[inline(never)]
fn apply_passed(world: &mut World, operation: &Operation, target: Entity, value: Owned) {
    let cx = &mut Applier::new(world);
    if value.shape().is_chain() {
        // There is no lane to learn whether merging would pay.
        let (mut fusion, mut credit) = (Fusion::Unknown, Credit::NONE);
        apply_chain(cx, operation, value, target, &mut fusion, &mut credit);
    } else {
        apply_single(cx, operation, value, target, 0);
    }
}
