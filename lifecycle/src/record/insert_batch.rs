//! Bevy's batches of inserts, under [`OnDeadTarget`](crate::OnDeadTarget).

use bevy_ecs::{
    bundle::{InsertMode, NoBundleEffect},
    error::CommandOutput,
    prelude::*,
    system::command,
    world::error::TryInsertBatchError,
};

use super::DeferredCommands;
use crate::apply::report_missed;

macro_rules! insert_batch {
    ($(fn $name:ident: $mode:ident, quiet: $quiet:literal, $on_dead:literal;)*) => {$(
        #[doc = concat!("Like [`Commands::", stringify!($name), "`], but ", $on_dead, ".")]
        #[track_caller]
        pub fn $name<I, B>(&mut self, batch: I)
        where
            I: IntoIterator<Item = (Entity, B)> + Send + Sync + 'static,
            B: Bundle<Effect: NoBundleEffect>,
        {
            let site = (!$quiet).then_some(self.route.site(stringify!($name)));
            let insert = command::insert_batch(batch, InsertMode::$mode);
            self.queue(move |world: &mut World| {
                let Some(error) = insert.apply(world).to_err() else {
                    return Ok(());
                };
                let Some(missed) = error.downcast_ref::<TryInsertBatchError>() else {
                    return Err(error);
                };
                for &entity in &missed.entities {
                    report_missed(world, entity, site);
                }
                Ok(())
            });
        }
    )*};
}

impl DeferredCommands<'_, '_> {
    insert_batch! {
        fn insert_batch: Replace, quiet: false,
            "dead entities follow [`OnDeadTarget`](crate::OnDeadTarget)";
        fn insert_batch_if_new: Keep, quiet: false,
            "dead entities follow [`OnDeadTarget`](crate::OnDeadTarget)";
        fn try_insert_batch: Replace, quiet: true, "reports nothing for a dead entity";
        fn try_insert_batch_if_new: Keep, quiet: true, "reports nothing for a dead entity";
    }
}
