//! Changes that go through Bevy's own commands, and still follow `OnDeadTarget`.

use core::panic::Location;

use bevy_ecs::{
    bundle::InsertMode, error::EntityCommandOutput, prelude::*, system::entity_command,
};

use super::DeferredEntityCommands;
use crate::{
    apply::{
        Applier, Delivery, Parts, Site, Sites,
        counters::{self, FlushCounters},
        despawn_missed, report_missed,
    },
    bundle::may_have_effect,
    record::fallback::Detour,
};

impl DeferredEntityCommands<'_> {
    #[inline(never)]
    #[track_caller]
    pub(super) fn pass_despawn(&mut self, target: Entity) {
        let despawn = entity_command::despawn();
        self.commands().queue(
            move |world: &mut World| match world.get_entity_mut(target) {
                Ok(entity) => {
                    despawn.apply(entity);
                    counters::count(world, |counters| counters.despawned += 1);
                }
                Err(_) => despawn_missed(world, target),
            },
        );
    }

    #[inline(never)]
    #[track_caller]
    pub(super) fn pass_insert(
        &mut self,
        bundle: Detour<impl Bundle>,
        sites: impl Sites,
    ) -> &mut Self {
        let site = sites
            .get(0)
            .map(|location| self.journal.origin.site("insert", location));
        let insert = entity_command::insert(bundle.0, InsertMode::Replace);
        self.guard_counted(site, insert, |counters| counters.inserted += 1)
    }

    #[inline(never)]
    #[track_caller]
    pub(super) fn pass_remove<B: Bundle>(
        &mut self,
        location: Option<&'static Location<'static>>,
    ) -> &mut Self {
        let site = location.map(|location| self.journal.origin.site("remove", location));
        self.guard_counted(site, entity_command::remove::<B>(), |counters| {
            counters.removed += 1
        })
    }

    #[track_caller]
    pub(super) fn pass_spawn_empty(&mut self) -> Entity {
        let id = self.commands().spawn_empty().id();
        self.journal.note_passed_id(id);
        id
    }

    #[inline(never)]
    pub(super) fn pass_spawn_parts<const FUSE: bool, P: Parts, S: Sites>(
        &mut self,
        parts: Detour<P>,
        sites: S,
    ) {
        let id = self.allocator.alloc();
        self.entity.set(Some(id));
        self.journal.note_passed_id(id);
        // The spawn begins a change; only what follows is chained to it.
        self.chained = false;
        self.deliver::<P>(sites, move |delivery| parts.0.spawn::<FUSE>(id, delivery));
        self.chained = true;
    }

    /// Queues with Bevy a command that applies a chain as its lane would.
    #[inline(never)]
    pub(super) fn deliver<P: Parts>(
        &mut self,
        sites: impl Sites,
        apply: impl FnOnce(&mut Delivery) + Send + 'static,
    ) {
        let origin = self.journal.origin;
        self.commands().queue(move |world: &mut World| {
            apply(&mut Delivery::new(
                &mut Applier::new(world, origin),
                &sites,
                may_have_effect::<P>(),
            ));
        });
    }

    /// Queues `command` with Bevy, under [`OnDeadTarget`](crate::OnDeadTarget).
    #[inline]
    pub(super) fn guard(&mut self, site: Option<Site>, command: impl EntityCommand) -> &mut Self {
        self.guard_counted(site, command, |_| {})
    }

    #[inline]
    fn guard_counted(
        &mut self,
        site: Option<Site>,
        command: impl EntityCommand,
        count: impl FnOnce(&mut FlushCounters) + Send + 'static,
    ) -> &mut Self {
        let target = self.id();
        self.commands().queue(move |world: &mut World| {
            let Ok(entity) = world.get_entity_mut(target) else {
                report_missed(world, target, site);
                return Ok(());
            };
            let result = command.apply(entity).into_result().map(drop);
            counters::count(world, count);
            result
        });
        self
    }

    /// The caller's line, for a method that is not quiet.
    #[inline]
    #[track_caller]
    pub(super) fn site(&self, operation: &'static str) -> Option<Site> {
        Some(self.journal.origin.site(operation, Location::caller()))
    }
}
