//! The entity handle's methods for children and other relationships.

use core::any::TypeId;

use bevy_ecs::{
    prelude::*,
    relationship::{OrderedRelationshipSourceCollection, RelatedSpawnerCommands, Relationship},
    world::CommandQueue,
};

use super::{DeferredEntityCommands, forward::guarded};
use crate::{
    apply::{despawn, orphans, report_missed},
    buffer::Site,
    compat::TRACKING,
    record::route::Passing,
    unwind::{attempt, resume},
};

/// From this many, related entities are despawned as a batch; one by one, Bevy is quadratic.
const MANY: usize = 256;

/// Defines methods that name other entities, and call one of `EntityWorldMut` with the living ones.
macro_rules! relating {
    ($(
        fn $name:ident $(<$generic:ident>)? ($($arg:ident: $ty:ty),*):
        $relationship:ty, $others:expr => $method:ident($($index:ident)?);
    )*) => {$(
        #[doc = concat!("Like [`EntityCommands::", stringify!($name), "`].")]
        #[track_caller]
        pub fn $name $(<$generic: Relationship>)? (&mut self, $($arg: $ty),*) -> &mut Self {
            self.relate::<$relationship>(stringify!($name), $others, move |entity, living| {
                entity.$method $(::<$generic>)? ($($index,)? living);
            })
        }
    )*};
}

impl DeferredEntityCommands<'_> {
    guarded! {
        fn detach_all_children() => |mut entity: EntityWorldMut| _ = entity.detach_all_children();
        fn detach_all_related[R: Relationship]() =>
            |mut entity: EntityWorldMut| _ = entity.detach_all_related::<R>();
        fn detach_child(child: Entity) =>
            move |mut entity: EntityWorldMut| _ = entity.detach_child(child);
        fn detach_children(children: &[Entity]) => detach::<ChildOf>(children.into());
        fn remove_related[R: Relationship](related: &[Entity]) => detach::<R>(related.into());
        fn despawn_children() => despawn_related::<Children>;
        fn despawn_related[S: RelationshipTarget]() => despawn_related::<S>;
        fn insert_recursive[S: RelationshipTarget](bundle: impl Bundle + Clone) =>
            move |mut entity: EntityWorldMut| _ = entity.insert_recursive::<S>(bundle);
        fn remove_recursive[S: RelationshipTarget, B: Bundle]() =>
            |mut entity: EntityWorldMut| _ = entity.remove_recursive::<S, B>();
    }

    /// Like [`EntityCommands::with_child`].
    #[track_caller]
    pub fn with_child(&mut self, bundle: impl Bundle) -> &mut Self {
        self.spawn_related::<ChildOf>("with_child", bundle)
    }

    /// Like [`EntityCommands::with_related`].
    #[track_caller]
    pub fn with_related<R: Relationship>(&mut self, bundle: impl Bundle) -> &mut Self {
        self.spawn_related::<R>("with_related", bundle)
    }

    /// Like [`EntityCommands::with_children`].
    ///
    /// `func` is given Bevy's own commands, so these children are not batched; to batch them, spawn
    /// them with [`ChildOf`].
    ///
    /// As in Bevy, the children of a despawned entity are spawned without a parent, unless
    /// [`OnDeadParent`](crate::OnDeadParent) says otherwise. Those of an entity that is not spawned
    /// yet cause an error.
    #[track_caller]
    pub fn with_children(
        &mut self,
        func: impl FnOnce(&mut RelatedSpawnerCommands<ChildOf>),
    ) -> &mut Self {
        self.spawn_many_related("with_children", func)
    }

    /// Like [`EntityCommands::with_related_entities`]; see [`with_children`](Self::with_children).
    #[track_caller]
    pub fn with_related_entities<R: Relationship>(
        &mut self,
        func: impl FnOnce(&mut RelatedSpawnerCommands<R>),
    ) -> &mut Self {
        self.spawn_many_related("with_related_entities", func)
    }

    relating! {
        fn add_child(child: Entity): ChildOf, [child] => add_children();
        fn add_children(children: &[Entity]): ChildOf, children.to_vec() => add_children();
        fn insert_child(index: usize, child: Entity): ChildOf, [child] => insert_children(index);
        fn insert_children(index: usize, children: &[Entity]):
            ChildOf, children.to_vec() => insert_children(index);
        fn replace_children(children: &[Entity]): ChildOf, children.to_vec() => replace_children();

        fn add_one_related<R>(entity: Entity): R, [entity] => add_related();
        fn add_related<R>(related: &[Entity]): R, related.to_vec() => add_related();
        fn replace_related<R>(related: &[Entity]): R, related.to_vec() => replace_related();
    }

    /// Like [`EntityCommands::insert_related`].
    #[track_caller]
    pub fn insert_related<R: Relationship>(&mut self, index: usize, related: &[Entity]) -> &mut Self
    where
        <R::RelationshipTarget as RelationshipTarget>::Collection:
            OrderedRelationshipSourceCollection,
    {
        self.relate::<R>("insert_related", related.to_vec(), move |entity, all| {
            entity.insert_related::<R>(index, all);
        })
    }

    /// Like [`EntityCommands::replace_children_with_difference`].
    #[track_caller]
    pub fn replace_children_with_difference(
        &mut self,
        unrelated: &[Entity],
        related: &[Entity],
        newly_related: &[Entity],
    ) -> &mut Self {
        let lists = [unrelated, related, newly_related];
        self.replace_with_difference::<ChildOf>("replace_children_with_difference", lists)
    }

    /// Like [`EntityCommands::replace_related_with_difference`].
    #[track_caller]
    pub fn replace_related_with_difference<R: Relationship>(
        &mut self,
        unrelated: &[Entity],
        related: &[Entity],
        newly_related: &[Entity],
    ) -> &mut Self {
        let lists = [unrelated, related, newly_related];
        self.replace_with_difference::<R>("replace_related_with_difference", lists)
    }

    #[track_caller]
    fn replace_with_difference<R: Relationship>(
        &mut self,
        operation: &'static str,
        [old, all, new]: [&[Entity]; 3],
    ) -> &mut Self {
        let (mut old, mut new) = (old.to_vec(), new.to_vec());
        self.relate::<R>(operation, all.to_vec(), move |entity, all| {
            let entities = entity.world().entities();
            old.retain(|&other| entities.contains_spawned(other));
            new.retain(|&other| entities.contains_spawned(other));
            entity.replace_related_with_difference::<R>(&old, all, &new);
        })
    }

    #[track_caller]
    fn spawn_related<R: Relationship>(
        &mut self,
        operation: &'static str,
        bundle: impl Bundle,
    ) -> &mut Self {
        self.guard(self.site(operation), move |parent: EntityWorldMut| {
            let relationship = R::from(parent.id());
            parent.into_world_mut().spawn((bundle, relationship));
        })
    }

    #[track_caller]
    fn spawn_many_related<R: Relationship>(
        &mut self,
        operation: &'static str,
        func: impl FnOnce(&mut RelatedSpawnerCommands<R>),
    ) -> &mut Self {
        let parent = self.id();
        if !self.route.is_attached {
            self.guard(self.site(operation), |_: EntityWorldMut| {});
        }
        if self.route.is_attached || !self.route.is_budgeted() || !is_hierarchy::<R>() {
            func(&mut RelatedSpawnerCommands::new(self.commands(), parent));
            return self;
        }
        // The parent may die while these wait, and then they must not land.
        let (mut commands, mut children) = (self.commands(), CommandQueue::silent());
        let mut spawner = RelatedSpawnerCommands::new(commands.rebound_to(&mut children), parent);
        let outcome = attempt(|| func(&mut spawner));
        commands.queue(
            move |world: &mut World| match orphans::excuses(world, parent) {
                true => orphans::note_dropped(world, []),
                false => children.apply(world),
            },
        );
        resume(outcome);
        self
    }

    /// Queues a change that names `others`. Those of them that are dead are reported and left out.
    #[track_caller]
    fn relate<R: Relationship>(
        &mut self,
        operation: &'static str,
        others: impl AsRef<[Entity]> + Send + 'static,
        change: impl FnOnce(&mut EntityWorldMut, &[Entity]) + Send + 'static,
    ) -> &mut Self {
        let (target, site) = (self.id(), self.site(operation));
        let (route, bevy) = self.parts();
        route.pass(bevy.commands_mut(), Passing::Call);
        if let (true, Some(journal)) =
            (route.is_attached && is_hierarchy::<R>(), &mut route.journal)
        {
            journal.note_adoption(others.as_ref());
        }
        bevy.commands_mut().queue(move |world: &mut World| {
            let others = others.as_ref();
            let Ok(mut entity) = world.get_entity_mut(target) else {
                if is_hierarchy::<R>() {
                    orphans::note_refused(world, target, others);
                }
                return report_missed(world, target, site);
            };
            let entities = entity.world().entities();
            if others.iter().all(|&other| entities.contains_spawned(other)) {
                change(&mut entity, others);
            } else {
                let living = entity.world_scope(|world| report_dead(world, others, site));
                change(&mut entity, &living);
            }
        });
        self
    }
}

fn is_hierarchy<R: Relationship>() -> bool {
    TypeId::of::<R>() == TypeId::of::<ChildOf>()
}

/// Reports each of `entities` that is dead, and returns the rest.
#[cold]
fn report_dead(world: &mut World, entities: &[Entity], site: Option<Site>) -> Vec<Entity> {
    let mut living = entities.to_vec();
    living.retain(|&entity| {
        let alive = world.entities().contains_spawned(entity);
        if !alive {
            report_missed(world, entity, site);
        }
        alive
    });
    living
}

fn detach<R: Relationship>(related: Box<[Entity]>) -> impl EntityCommand {
    move |mut entity: EntityWorldMut| _ = entity.remove_related::<R>(&related)
}

fn despawn_related<S: RelationshipTarget>(mut entity: EntityWorldMut) {
    if let Some(related) = entity.get::<S>().filter(|it| it.len() >= MANY && !TRACKING) {
        let mut related: Vec<_> = related.iter().collect();
        entity.world_scope(|world| despawn::batch(world, &mut related, false, drop));
    }
    if !entity.is_despawned() {
        entity.despawn_related::<S>();
    }
}
