//! The calls that start a job.

use core::panic::Location;

use bevy_ecs::prelude::*;

use super::{Source, bundles, job, scripted};
use crate::{
    apply::{despawn, report_missed},
    buffer::Origin,
};

/// Loads and unloads the children of an entity over many frames, within the
/// [`StreamBudget`](super::StreamBudget). It needs [`LifecyclePlugin`](crate::LifecyclePlugin).
///
/// The entity is the *root* of a job, and has [`Streaming`](super::Streaming) while that lasts. To
/// cancel a job, despawn its root. Jobs work between `Update` and `SpawnScene`.
///
/// ```
/// # use bevy_app::prelude::*;
/// # use bevy_ecs::prelude::*;
/// use lifecycle::{StreamBudget, prelude::*};
///
/// #[derive(Component)]
/// struct Tile(u32);
///
/// let mut app = App::new();
/// app.add_plugins(LifecyclePlugin::default()).insert_resource(StreamBudget::Items(100));
/// let chunk = app.world_mut().spawn_empty().stream_in((0..1_000).map(Tile)).id();
/// app.update();
/// assert_eq!(app.world().get::<Children>(chunk).unwrap().len(), 100);
/// ```
pub trait StreamExt: Root {
    /// Spawns each bundle as a child, in order.
    ///
    /// An item is taken from the iterator only when its turn has come, so the iterator may be slow,
    /// or endless. A second call waits behind the first. A root that is unloading drops the items.
    #[track_caller]
    fn stream_in<I>(&mut self, items: I) -> &mut Self
    where
        I: IntoIterator<Item: Bundle, IntoIter: Send + 'static>,
    {
        let author = (self.origin(), Some(Location::caller()));
        load(self, bundles(items.into_iter(), author));
        self
    }

    /// Like [`stream_in`](Self::stream_in), with any commands for each item. All of one item's
    /// commands land together, and they are not batched.
    ///
    /// ```
    /// # use bevy_ecs::prelude::*;
    /// # use lifecycle::prelude::*;
    /// fn plant(mut commands: Commands) {
    ///     commands.spawn(Name::new("wood")).stream_in_with(0..500, |wood, number| {
    ///         wood.spawn(Name::new(format!("tree {number}"))).with_child(Name::new("crown"));
    ///     });
    /// }
    /// # bevy_ecs::system::assert_is_system(plant);
    /// ```
    #[track_caller]
    fn stream_in_with<I, F>(&mut self, items: I, spawn: F) -> &mut Self
    where
        I: IntoIterator<IntoIter: Send + 'static>,
        F: FnMut(&mut ChildSpawnerCommands, I::Item) + Send + 'static,
    {
        let author = (self.origin(), Some(Location::caller()));
        load(self, scripted(items.into_iter(), spawn, author));
        self
    }

    /// Drops what the root has yet to load, and despawns its tree from the leaves, in the order of
    /// [`despawn_gradually`](crate::DeferredEntityCommands::despawn_gradually). Each entity is one
    /// item of the budget.
    ///
    /// With the feature `2d`, `3d` or `ui`, it first sets the root's `Visibility` to `Hidden`. It
    /// does nothing to a root that is dead, or unloading already.
    #[track_caller]
    fn stream_out(&mut self) {
        let site = self.origin().site("despawn", Some(Location::caller()));
        self.queue_for_root(move |world, root| match world.get_entity_mut(root) {
            Ok(root) => job::unload(root, site),
            Err(_) => despawn::missed(world, root),
        });
    }
}

#[track_caller]
fn load(root: &mut (impl Root + ?Sized), source: Box<dyn Source>) {
    let site = root.origin().site("stream_in", Some(Location::caller()));
    root.queue_for_root(move |world, root| match world.get_entity_mut(root) {
        Ok(root) => job::load(root, source),
        Err(_) => report_missed(world, root, Some(site)),
    });
}

/// A handle that can start a job. It seals [`StreamExt`].
pub trait Root {
    #[doc(hidden)]
    fn origin(&self) -> &'static Origin {
        Origin::UNKNOWN
    }

    #[doc(hidden)]
    fn queue_for_root(&mut self, command: impl FnOnce(&mut World, Entity) + Send + 'static);
}

impl StreamExt for EntityCommands<'_> {}

impl Root for EntityCommands<'_> {
    fn queue_for_root(&mut self, command: impl FnOnce(&mut World, Entity) + Send + 'static) {
        let root = self.id();
        (self.commands_mut()).queue(move |world: &mut World| command(world, root));
    }
}

impl StreamExt for EntityWorldMut<'_> {}

impl Root for EntityWorldMut<'_> {
    fn queue_for_root(&mut self, command: impl FnOnce(&mut World, Entity) + Send + 'static) {
        let root = self.id();
        self.world_scope(|world| command(world, root));
    }
}
