//! The entity handle's methods for children and other relationships.

use core::any::TypeId;

use bevy_ecs::{
    prelude::*,
    relationship::{OrderedRelationshipSourceCollection, RelatedSpawnerCommands, Relationship},
    world::CommandQueue,
};

use super::{DeferredEntityCommands, forward::mirror};
use crate::{
    apply::{despawn, orphans, report_missed},
    compat::TRACKING,
    record::Passing,
    unwind::{attempt, resume},
};

/// From this many, related entities are despawned as a batch; one by one, Bevy is quadratic.
const MANY: usize = 256;

impl DeferredEntityCommands<'_> {
    mirror! { "EntityCommands", |self, name|
        fn with_child(bundle: impl Bundle) => self.spawn_related::<ChildOf>(name, bundle);
        fn with_related[R: Relationship](bundle: impl Bundle) =>
            self.spawn_related::<R>(name, bundle);
        ///
        /// `func` is given Bevy's own commands, so these children are not batched; to batch them,
        /// spawn them with [`ChildOf`].
        ///
        /// As in Bevy, the children of a despawned entity are spawned without a parent, unless
        /// [`OnDeadParent`](crate::OnDeadParent) says otherwise. Those of an entity that is not
        /// spawned yet cause an error.
        fn with_children(func: impl FnOnce(&mut RelatedSpawnerCommands<ChildOf>)) =>
            self.spawn_many_related(name, func);
        /// See [`with_children`](Self::with_children).
        fn with_related_entities[R: Relationship](
            func: impl FnOnce(&mut RelatedSpawnerCommands<R>)
        ) => self.spawn_many_related(name, func);

        fn add_child(child: Entity) => self.adopt::<ChildOf>(name, [child]);
        fn add_children(children: &[Entity]) => self.adopt::<ChildOf>(name, children.to_vec());
        fn add_one_related[R: Relationship](entity: Entity) => self.adopt::<R>(name, [entity]);
        fn add_related[R: Relationship](related: &[Entity]) =>
            self.adopt::<R>(name, related.to_vec());
        fn insert_child(index: usize, child: Entity) =>
            self.relate::<ChildOf>(name, [child], move |it, all| _ = it.insert_children(index, all));
        fn insert_children(index: usize, children: &[Entity]) =>
            self.relate::<ChildOf>(name, children.to_vec(), move |it, all| {
                it.insert_children(index, all);
            });
        fn insert_related[R: Relationship](index: usize, related: &[Entity]) where [
            <R::RelationshipTarget as RelationshipTarget>::Collection:
                OrderedRelationshipSourceCollection
        ] => self.relate::<R>(name, related.to_vec(), move |it, all| {
            it.insert_related::<R>(index, all);
        });
        fn replace_children(children: &[Entity]) =>
            self.relate::<ChildOf>(name, children.to_vec(), |it, all| _ = it.replace_children(all));
        fn replace_related[R: Relationship](related: &[Entity]) =>
            self.relate::<R>(name, related.to_vec(), |it, all| _ = it.replace_related::<R>(all));
        fn replace_children_with_difference(
            unrelated: &[Entity], related: &[Entity], newly_related: &[Entity]
        ) => self.replace_with_difference::<ChildOf>(name, [unrelated, related, newly_related]);
        fn replace_related_with_difference[R: Relationship](
            unrelated: &[Entity], related: &[Entity], newly_related: &[Entity]
        ) => self.replace_with_difference::<R>(name, [unrelated, related, newly_related]);

        fn detach_all_children() => self.change(name, |it| _ = it.detach_all_children());
        fn detach_all_related[R: Relationship]() =>
            self.change(name, |it| _ = it.detach_all_related::<R>());
        fn detach_child(child: Entity) => self.change(name, move |it| _ = it.detach_child(child));
        fn detach_children(children: &[Entity]) =>
            self.guard(name, detach::<ChildOf>(children.into()));
        fn remove_related[R: Relationship](related: &[Entity]) =>
            self.guard(name, detach::<R>(related.into()));
        fn despawn_children() => self.guard(name, despawn_related::<Children>);
        fn despawn_related[S: RelationshipTarget]() => self.guard(name, despawn_related::<S>);
        fn insert_recursive[S: RelationshipTarget](bundle: impl Bundle + Clone) =>
            self.change(name, move |it| _ = it.insert_recursive::<S>(bundle));
        fn remove_recursive[S: RelationshipTarget, B: Bundle]() =>
            self.change(name, |it| _ = it.remove_recursive::<S, B>());
    }

    #[track_caller]
    fn adopt<R: Relationship>(&mut self, name: &'static str, others: impl Entities) {
        self.relate::<R>(name, others, |it, all| _ = it.add_related::<R>(all));
    }

    #[track_caller]
    fn replace_with_difference<R: Relationship>(
        &mut self,
        name: &'static str,
        lists: [&[Entity]; 3],
    ) {
        let [mut old, all, mut new] = lists.map(<[_]>::to_vec);
        self.relate::<R>(name, all, move |entity, all| {
            let entities = entity.world().entities();
            old.retain(|&other| entities.contains_spawned(other));
            new.retain(|&other| entities.contains_spawned(other));
            entity.replace_related_with_difference::<R>(&old, all, &new);
        })
    }

    #[track_caller]
    fn spawn_related<R: Relationship>(&mut self, name: &'static str, bundle: impl Bundle) {
        self.guard(name, move |parent: EntityWorldMut| {
            let relationship = R::from(parent.id());
            parent.into_world_mut().spawn((bundle, relationship));
        });
    }

    #[track_caller]
    fn spawn_many_related<R: Relationship>(
        &mut self,
        operation: &'static str,
        func: impl FnOnce(&mut RelatedSpawnerCommands<R>),
    ) {
        let parent = self.id();
        if !self.route.is_attached {
            self.change(operation, |_| {});
        }
        if self.route.is_attached || !self.route.is_budgeted() || !is_hierarchy::<R>() {
            return func(&mut RelatedSpawnerCommands::new(self.commands(), parent));
        }
        // The parent may die while these wait, and then they must not land.
        let (mut commands, mut children) = (self.commands(), CommandQueue::silent());
        let mut spawner = RelatedSpawnerCommands::new(commands.rebound_to(&mut children), parent);
        let outcome = attempt(|| func(&mut spawner));
        let spawn = move |world: &mut World| match orphans::excuses(world, parent) {
            true => orphans::note_dropped(world, []),
            false => children.apply(world),
        };
        commands.queue(spawn);
        resume(outcome);
    }

    /// Queues a change that names `others`. Those of them that are dead are reported and left out.
    #[track_caller]
    fn relate<R: Relationship>(
        &mut self,
        operation: &'static str,
        others: impl Entities,
        change: impl FnOnce(&mut EntityWorldMut, &[Entity]) + Send + 'static,
    ) {
        let (target, site) = (self.id(), Some(self.route.site(operation)));
        let (route, bevy) = self.parts();
        route.pass(bevy.commands_mut(), Passing::Call);
        let is_adoption = route.is_attached && is_hierarchy::<R>();
        if let Some(journal) = route.journal.as_mut().filter(|_| is_adoption) {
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
            let is_alive = |it: &Entity| entity.world().entities().contains_spawned(*it);
            if others.iter().all(is_alive) {
                return change(&mut entity, others);
            }
            let (living, dead): (Vec<_>, Vec<_>) = others.iter().copied().partition(is_alive);
            entity.world_scope(|it| dead.iter().for_each(|&id| report_missed(it, id, site)));
            change(&mut entity, &living);
        });
    }
}

/// One entity, or several.
trait Entities: AsRef<[Entity]> + Send + 'static {}
impl<T: AsRef<[Entity]> + Send + 'static> Entities for T {}

fn is_hierarchy<R: Relationship>() -> bool {
    TypeId::of::<R>() == TypeId::of::<ChildOf>()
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
