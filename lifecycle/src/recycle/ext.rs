//! The calls that stand in for `spawn` and `despawn`.

use core::panic::Location;

use bevy_ecs::{observer::IntoEntityObserver, prelude::*};
use bevy_platform::cell::SyncCell;

use super::{Endings, LifeId, Roster, Sequel};
use crate::{compat::TRACKING, report::SpawnedAt};

/// Spawns entities by writing them over ones that have ended. It needs `LifecyclePlugin`.
///
/// ```
/// # use bevy_app::prelude::*;
/// # use bevy_ecs::prelude::*;
/// use lifecycle::prelude::*;
///
/// #[derive(Component)]
/// struct Bullet;
///
/// fn shoot(mut commands: Commands, bullets: Query<Entity, With<Bullet>>) {
///     for bullet in bullets {
///         commands.entity(bullet).retire();
///     }
///     commands.spawn_recycled(Bullet).with_child(Name::new("glow"));
/// }
///
/// let mut app = App::new();
/// app.add_plugins(LifecyclePlugin::default()).add_systems(Update, shoot);
/// let mut bullets = app.world_mut().query_filtered::<Entity, With<Bullet>>();
/// app.update();
/// let first = bullets.single(app.world()).unwrap();
/// app.update();
/// assert_eq!(bullets.single(app.world()).unwrap(), first);
/// ```
pub trait RecycleExt: Sink {
    /// Spawns a bundle after the current stage, such as `Update`. It takes over an entity that was
    /// made from the same type and has been [retired](RetireExt::retire) in that stage, if there is
    /// one.
    ///
    /// The entity has a [`LifeId`], and is as good as new: what it had gained is gone, and what its
    /// bundle requires is back at the default. Where that cannot be done, the old entity is
    /// despawned, and a warning tells a game for which that is the rule.
    ///
    /// - Required components are constructed again only if one of them has changed, as change
    ///   detection sees it. So put one in the bundle if its constructor is not constant.
    /// - The bundle's components write no removal message, and those that are constructed again write
    ///   one although the entity has them. Read [`LifeEnded`](super::LifeEnded) instead.
    #[track_caller]
    fn spawn_recycled<B: Bundle>(&mut self, bundle: B) -> RecycledSpawn<'_> {
        let mut commands = self.sink();
        if const { TRACKING } {
            let value = (bundle, SpawnedAt(Location::caller()));
            commands.queue(|world: &mut World| Roster::enqueue::<_, false>(world, value));
        } else {
            commands.queue(|world: &mut World| Roster::enqueue::<B, false>(world, bundle));
        }
        RecycledSpawn(commands)
    }

    /// Like [`RetireExt::retire`], but does nothing once that life is over.
    #[track_caller]
    fn retire(&mut self, life: LifeId) {
        let retire = move |world: &mut World| Endings::retire(world, life.entity, Some(life));
        self.sink().queue(retire);
    }
}

/// Ends an entity in a way that lets it be reused. It needs `LifecyclePlugin`.
pub trait RetireExt: Retiree {
    /// Ends the entity and its descendants after the current stage, such as `Update`.
    ///
    /// It is reused if [`spawn_recycled`](RecycleExt::spawn_recycled) or a
    /// [`RecycleQueue`](crate::RecycleQueue) has made it and has a new value for it. Any other
    /// entity is despawned. Dead entities, and repeats within the stage, do no harm.
    #[track_caller]
    fn retire(&mut self) {
        let mut handle = self.handle();
        let entity = handle.id();
        let retire = move |it: &mut World| Endings::retire(it, entity, LifeId::of(it, entity));
        handle.commands_mut().queue(retire);
    }
}

/// What [`spawn_recycled`](RecycleExt::spawn_recycled) returns. It has no id, since the entity is
/// picked later: query for `Added`.
pub struct RecycledSpawn<'a>(Commands<'a, 'a>);

impl RecycledSpawn<'_> {
    /// Adds a child, which is recycled with its parent.
    pub fn with_child<B: Bundle>(&mut self, bundle: B) -> &mut Self {
        self.then(Box::new(|parent| {
            let child = (bundle, ChildOf(parent.id()));
            Roster::enqueue::<_, true>(parent.into_world_mut(), child);
        }))
    }

    /// Adds components once the entity has landed. They come off again before its next life, so what
    /// each one has is cheaper in the bundle.
    pub fn insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.then(Box::new(|mut entity| _ = entity.insert(bundle)))
    }

    /// Adds an observer for this life.
    pub fn observe<M>(&mut self, observer: impl IntoEntityObserver<M>) -> &mut Self {
        let cell = SyncCell::new(observer);
        self.then(Box::new(|mut it| _ = it.observe(SyncCell::to_inner(cell))))
    }

    fn then(&mut self, sequel: Sequel) -> &mut Self {
        (self.0).queue(|world: &mut World| Roster::with(world, |it| it.add_sequel(sequel)));
        self
    }
}

/// Seals [`RecycleExt`].
pub trait Sink {
    #[doc(hidden)]
    fn sink(&mut self) -> Commands<'_, '_>;
}

/// Seals [`RetireExt`].
pub trait Retiree {
    #[doc(hidden)]
    fn handle(&mut self) -> EntityCommands<'_>;
}

impl RecycleExt for Commands<'_, '_> {}

impl Sink for Commands<'_, '_> {
    fn sink(&mut self) -> Commands<'_, '_> {
        self.reborrow()
    }
}

impl RetireExt for EntityCommands<'_> {}

impl Retiree for EntityCommands<'_> {
    fn handle(&mut self) -> EntityCommands<'_> {
        self.reborrow()
    }
}
