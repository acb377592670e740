//! Sends each change that has a lane to that lane, or to Bevy's own commands.

use core::alloc::Layout;

use bevy_ecs::{error::EntityCommandOutput, prelude::*};

use super::fallback::AnyFallback;
use crate::{
    apply::{Caller, Callers, Operation, Site, apply_passed, apply_passed_chain, report_missed},
    bundle::{Held, Owned, Packet, Shape},
    journal::Journal,
};

/// A larger change always takes its lane.
const LARGEST_PACKET: usize = 1024;

#[inline]
pub(super) fn takes_lane(journal: &mut Journal, layout: Layout) -> bool {
    !Packet::<LARGEST_PACKET>::fits(layout) || !journal.bypasses_lanes()
}

/// The way of one change. It is passed by value, which keeps the entity handle in registers.
pub(super) struct Route<'a> {
    pub(super) journal: &'a mut Journal,
    pub(super) fallback: &'a mut dyn AnyFallback,
    /// Whether the change is made through the handle of a spawn, and so counts as part of it.
    pub(super) attached: bool,
}

impl<'a> Route<'a> {
    /// Queues with Bevy a command that applies a spawn or an insert as its lane would.
    #[inline(never)]
    pub(super) fn pass_bundle<B: Bundle, const SPAWN: bool>(
        self,
        target: Entity,
        bundle: Held<B>,
        caller: Caller,
    ) {
        let (origin, mut bundle) = (self.journal.origin, bundle);
        self.commands().queue(move |world: &mut World| {
            apply_passed(world, bundle.take::<SPAWN>(), target, caller, origin);
        });
    }

    /// The same for a remove or a despawn.
    #[inline(never)]
    pub(super) fn pass_nothing(self, target: Entity, shape: &'static Shape, caller: Caller) {
        let origin = self.journal.origin;
        self.commands().queue(move |world: &mut World| {
            apply_passed(world, Owned::nothing(shape), target, caller, origin);
        });
    }

    /// The same for a chain, which must fit a packet.
    #[inline(never)]
    pub(super) fn pass_chain(self, target: Entity, chain: Owned, callers: Callers) {
        let operation = Operation::new(chain.shape(), callers, self.journal.origin);
        match chain.shape().layout {
            it if Packet::<64>::fits(it) => self.queue_packet::<64>(target, chain, operation),
            it if Packet::<256>::fits(it) => self.queue_packet::<256>(target, chain, operation),
            _ => self.queue_packet::<LARGEST_PACKET>(target, chain, operation),
        }
    }

    fn queue_packet<const N: usize>(self, target: Entity, chain: Owned, operation: Operation) {
        let mut packet = Packet::<N>::new(chain);
        self.commands().queue(move |world: &mut World| {
            if let Some(chain) = packet.take() {
                apply_passed_chain(world, &operation, chain, target);
            }
        });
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
