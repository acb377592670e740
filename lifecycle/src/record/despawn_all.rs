//! Bevy's `despawn_all`, with the ids freed.

use std::sync::mpsc;

use bevy_ecs::{
    prelude::*,
    query::{QueryData, QueryFilter},
    system::command,
};

use super::DeferredCommands;
use crate::compat::{despawn_all::free, resident::Lodger};

impl DeferredCommands<'_, '_> {
    /// Like [`Commands::despawn_all`], but frees the ids for new entities, which Bevy 0.20.1 does
    /// not.
    #[track_caller]
    pub fn despawn_all<F: QueryFilter>(&mut self) {
        self.despawn_all_where::<(), F>(|()| true);
    }

    /// Like [`Commands::despawn_all_where`], but frees the ids for new entities, which Bevy 0.20.1
    /// does not.
    #[track_caller]
    pub fn despawn_all_where<D: QueryData, F: QueryFilter>(
        &mut self,
        mut cond: impl FnMut(D::Item<'_, '_>) -> bool + Send + 'static,
    ) {
        let (sender, chosen) = mpsc::channel();
        let despawn = command::despawn_all_where::<(Entity, D), (F, Without<Lodger>)>(
            move |(entity, data)| cond(data) && sender.send(entity).is_ok(),
        );
        self.queue(move |world: &mut World| {
            despawn.apply(world);
            free(world, chosen.try_iter().collect());
        });
    }
}
