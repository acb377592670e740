//! Sends each change that has a lane to that lane, or to Bevy's own commands.

use core::{alloc::Layout, cell::RefCell};

use bevy_ecs::{
    entity::EntityAllocator, error::EntityCommandOutput, prelude::*, world::CommandQueue,
};

use super::fallback::AnyFallback;
use crate::{
    apply::{
        Caller, Callers, Operation, Origin, Site, apply_passed, apply_passed_chain, report_missed,
    },
    bundle::{Held, Owned, Packet, Shape, Values},
    journal::Journal,
};

/// A larger change takes its lane, if there is one.
const LARGEST_PACKET: usize = 1024;

/// The journal, if a change of this size is to take its lane.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn lanes<'a>(
    journal: &'a mut Option<&mut Journal>,
    layout: Layout,
) -> Option<&'a mut Journal> {
    let journal = journal.as_deref_mut()?;
    (!Packet::<LARGEST_PACKET>::fits(layout) || !journal.bypasses_lanes()).then_some(journal)
}

/// Whose changes these are.
#[inline]
pub(super) fn origin(journal: &Option<&mut Journal>) -> &'static Origin {
    journal.as_ref().map_or(Origin::UNKNOWN, |it| it.origin)
}

/// Logs a call that goes to Bevy's commands, and returns the number of its stretch.
#[inline]
#[cfg_attr(feature = "perf-counters", track_caller)]
pub(super) fn stretch(journal: &mut Option<&mut Journal>, attached: bool, unbatched: bool) -> u32 {
    match journal {
        Some(journal) => journal.stretch(attached, unbatched),
        None => 1,
    }
}

/// The way of one change. It is passed by value, which keeps the entity handle in registers.
pub(super) struct Route<'a> {
    /// `None` for a recorder that passes all to Bevy.
    pub(super) journal: Option<&'a mut Journal>,
    pub(super) fallback: &'a mut dyn AnyFallback,
    /// Whether the change is made through the handle of a spawn, and so counts as part of it.
    pub(super) attached: bool,
}

impl<'a> Route<'a> {
    /// Queues with Bevy a command that applies a spawn or an insert as its lane would.
    #[inline(never)]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(super) fn pass_bundle<B: Bundle, const SPAWN: bool>(
        self,
        target: Entity,
        bundle: Held<B>,
        caller: Caller,
    ) {
        let (origin, mut bundle) = (origin(&self.journal), bundle);
        self.commands().queue(move |world: &mut World| {
            apply_passed(world, bundle.take::<SPAWN>(), target, caller, origin);
        });
    }

    /// [`pass_bundle`](Self::pass_bundle), for a remove or a despawn.
    #[inline(never)]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(super) fn pass_nothing(self, target: Entity, shape: &'static Shape, caller: Caller) {
        let origin = origin(&self.journal);
        self.commands().queue(move |world: &mut World| {
            apply_passed(world, Owned::nothing(shape), target, caller, origin);
        });
    }

    /// [`pass_bundle`](Self::pass_bundle), for a chain.
    #[inline(never)]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(super) fn pass_chain(self, target: Entity, chain: Owned, callers: Callers) {
        let operation = Operation::new(chain.shape(), callers, origin(&self.journal));
        match chain.shape().layout {
            it if Packet::<64>::fits(it) => self.queue_packet::<64>(target, chain, operation),
            it if Packet::<256>::fits(it) => self.queue_packet::<256>(target, chain, operation),
            it if Packet::<LARGEST_PACKET>::fits(it) => {
                self.queue_packet::<LARGEST_PACKET>(target, chain, operation)
            }
            _ => {
                let mut values = Values::of(chain);
                self.commands().queue(move |world: &mut World| {
                    apply_passed_chain(world, &operation, values.take(), target);
                });
            }
        }
    }

    #[cfg_attr(feature = "perf-counters", track_caller)]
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
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(super) fn commands(mut self) -> Commands<'a, 'a> {
        let stretch = stretch(&mut self.journal, self.attached, true);
        self.fallback.commands(stretch)
    }

    /// Queues `command` with Bevy, under [`OnDeadTarget`](crate::OnDeadTarget).
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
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

    /// Reserves the id of a spawn that goes to Bevy's commands. Without an allocator, `Commands`
    /// gives one only with a command that spawns it, so that goes to a queue which is never
    /// applied.
    #[inline(never)]
    pub(super) fn reserve_id(mut self, allocator: Option<&EntityAllocator>) -> Entity {
        thread_local! {
            static SCRAP: RefCell<(CommandQueue, u8)> = RefCell::new((CommandQueue::silent(), 0));
        }

        if let Some((journal, allocator)) = self.journal.as_mut().zip(allocator) {
            let id = allocator.alloc();
            journal.note_passed_id(id);
            return id;
        }
        let commands = self.commands();
        SCRAP.with_borrow_mut(|(scrap, uses)| {
            *uses = uses.wrapping_add(1);
            if *uses == 0 {
                *scrap = CommandQueue::silent();
            }
            commands.rebound_to(scrap).spawn_empty().id()
        })
    }

    /// Spawns through Bevy's own call, and frees the id if that never happens.
    #[inline]
    #[track_caller]
    pub(super) fn spawn_with_bevy(&mut self, bundle: impl Bundle) -> (Entity, Commands<'_, '_>) {
        let stretch = stretch(&mut self.journal, self.attached, true);
        let mut commands = self.fallback.commands(stretch);
        let id = commands.spawn(bundle).id();
        if let Some(journal) = &mut self.journal {
            journal.note_passed_id(id);
        }
        (id, commands)
    }
}
