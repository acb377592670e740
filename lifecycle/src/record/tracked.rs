//! The batched methods under Bevy's `track_location`. Only Bevy's own commands can carry a caller's
//! location into the world, so then every change goes through them.

use bevy_ecs::{
    bundle::InsertMode, change_detection::MaybeLocation, prelude::*, system::entity_command,
};

use super::route::{Route, origin};
use crate::{
    apply::{Caller, despawn_missed},
    report::{self, Outcome},
};

/// Whether that feature is on.
pub(super) const TRACKING: bool = size_of::<MaybeLocation>() > 0;

impl Route<'_> {
    /// Lets a budget stop before the next change.
    fn begin_tracked(&mut self) {
        if let Some(journal) = self.journal.as_mut().filter(|_| !self.attached) {
            journal.seal_stretch();
        }
    }

    #[track_caller]
    pub(super) fn spawn_tracked(mut self, bundle: impl Bundle) -> Entity {
        self.attached = false;
        self.begin_tracked();
        let (id, mut commands) = self.spawn_with_bevy(bundle);
        report::count_later(&mut commands, Outcome::Spawned);
        id
    }

    #[track_caller]
    pub(super) fn insert_tracked(mut self, target: Entity, bundle: impl Bundle, caller: Caller) {
        self.begin_tracked();
        let site = caller.map(|at| origin(&self.journal).site("insert", at));
        let insert = entity_command::insert(bundle, InsertMode::Replace);
        self.guard(target, site, insert, |it| {
            report::count(it, Outcome::Inserted)
        });
    }

    #[track_caller]
    pub(super) fn remove_tracked<B: Bundle>(mut self, target: Entity, caller: Caller) {
        self.begin_tracked();
        let site = caller.map(|at| origin(&self.journal).site("remove", at));
        let remove = entity_command::remove::<B>();
        self.guard(target, site, remove, |it| {
            report::count(it, Outcome::Removed)
        });
    }

    #[track_caller]
    pub(super) fn despawn_tracked(mut self, target: Entity) {
        self.begin_tracked();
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
}
