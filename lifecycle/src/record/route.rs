//! Sends each change that has a lane to that lane, or to Bevy's own commands.

use core::alloc::Layout;

use bevy_ecs::{error::EntityCommandOutput, prelude::*};

use super::fallback::AnyFallback;
use crate::{
    apply::{Callers, Site, apply_passed, report_missed},
    bundle::{Owned, Packet},
    journal::Journal,
};

/// A larger bundle always takes its lane.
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
    /// Queues with Bevy a command that applies the change as its lane would.
    #[inline(never)]
    pub(super) fn pass(self, target: Entity, value: Owned, callers: Callers) {
        match value.shape().layout {
            it if Packet::<0>::fits(it) => self.queue(target, Packet::<0>::new(value), callers),
            it if Packet::<32>::fits(it) => self.queue(target, Packet::<32>::new(value), callers),
            it if Packet::<96>::fits(it) => self.queue(target, Packet::<96>::new(value), callers),
            it if Packet::<256>::fits(it) => self.queue(target, Packet::<256>::new(value), callers),
            _ => self.queue(target, Packet::<LARGEST_PACKET>::new(value), callers),
        }
    }

    /// [`pass`](Self::pass), for a bundle whose size is known.
    #[inline]
    pub(super) fn pass_bundle<B: Bundle, const SPAWN: bool>(
        self,
        target: Entity,
        bundle: B,
        callers: Callers,
    ) {
        if const { size_of::<B>() == 0 } {
            self.queue(target, Packet::<0>::of::<B, SPAWN>(bundle), callers);
        } else if const { size_of::<B>() <= 32 } {
            self.queue(target, Packet::<32>::of::<B, SPAWN>(bundle), callers);
        } else if const { size_of::<B>() <= 96 } {
            self.queue(target, Packet::<96>::of::<B, SPAWN>(bundle), callers);
        } else if const { size_of::<B>() <= 256 } {
            self.queue(target, Packet::<256>::of::<B, SPAWN>(bundle), callers);
        } else if const { size_of::<B>() <= LARGEST_PACKET } {
            self.queue(
                target,
                Packet::<LARGEST_PACKET>::of::<B, SPAWN>(bundle),
                callers,
            );
        } else {
            unreachable!("it takes its lane");
        }
    }

    #[inline(never)]
    fn queue<const N: usize>(self, target: Entity, mut packet: Packet<N>, callers: Callers) {
        let origin = self.journal.origin;
        self.commands().queue(move |world: &mut World| {
            if let Some(value) = packet.take() {
                apply_passed(world, value, target, callers, origin);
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
