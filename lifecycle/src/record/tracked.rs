//! The batched methods under Bevy's `track_location`. Only Bevy's own commands can carry a caller's
//! location into the world, so then every change goes through them.

use bevy_ecs::{bundle::InsertMode, prelude::*, system::entity_command};

use super::{DeferredEntityCommands, Passing, Route};
use crate::{
    apply::despawn,
    report::{self, FlushCounters},
};

impl<'s> Route<'_, 's> {
    /// Lets a budget stop before the next change.
    fn begin_tracked(&mut self) {
        if let (false, Some(journal)) = (self.is_attached, &mut self.journal) {
            journal.is_sealed = true;
        }
    }

    #[track_caller]
    pub(super) fn spawn_tracked(
        &mut self,
        commands: &mut Commands<'_, 's>,
        bundle: impl Bundle,
    ) -> Entity {
        self.begin_tracked();
        let id = self.spawn_with_bevy(commands, bundle);
        report::count_later(commands, |it| it.spawned += 1);
        id
    }
}

impl DeferredEntityCommands<'_> {
    #[track_caller]
    pub(super) fn insert_tracked(&mut self, bundle: impl Bundle, is_loud: bool) {
        let insert = entity_command::insert(bundle, InsertMode::Replace);
        self.edit_tracked(is_loud.then_some("insert"), insert, |it| it.inserted += 1);
    }

    #[track_caller]
    pub(super) fn remove_tracked<B: Bundle>(&mut self, is_loud: bool) {
        let remove = entity_command::remove::<B>();
        self.edit_tracked(is_loud.then_some("remove"), remove, |it| it.removed += 1);
    }

    #[track_caller]
    fn edit_tracked(
        &mut self,
        name: Option<&'static str>,
        command: impl EntityCommand,
        count: fn(&mut FlushCounters),
    ) {
        self.route.begin_tracked();
        self.guard(name, move |mut entity: EntityWorldMut| {
            entity.world_scope(|world| report::count(world, count));
            command.apply(entity)
        });
    }

    #[track_caller]
    pub(super) fn despawn_tracked(&mut self) {
        self.route.begin_tracked();
        let (target, despawn) = (self.id(), entity_command::despawn());
        let command = move |world: &mut World| match world.get_entity_mut(target) {
            Ok(entity) => {
                despawn.apply(entity);
                report::count(world, |it| it.despawned += 1);
            }
            Err(_) => despawn::missed(world, target),
        };
        self.pass(Passing::Call).commands_mut().queue(command);
    }
}
