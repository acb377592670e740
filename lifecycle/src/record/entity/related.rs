//! The entity handle's methods for children and other relationships.

use core::{any::TypeId, mem};

use bevy_ecs::{
    prelude::*,
    relationship::{OrderedRelationshipSourceCollection, RelatedSpawnerCommands, Relationship},
    world::CommandQueue,
};

use super::{DeferredEntityCommands, forward::guarded};
use crate::{
    apply::{Site, report_missed},
    journal::despawn_as_one_command,
    orphans,
    record::tracked::TRACKING,
};

/// From this many, related entities are despawned as a batch; one by one, Bevy is quadratic.
const MANY: usize = 256;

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
    #[inline]
    #[track_caller]
    pub fn with_child(&mut self, bundle: impl Bundle) -> &mut Self {
        self.spawn_related::<ChildOf>("with_child", bundle)
    }

    /// Like [`EntityCommands::with_related`].
    #[inline]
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
    #[inline]
    #[track_caller]
    pub fn with_children(
        &mut self,
        func: impl FnOnce(&mut RelatedSpawnerCommands<ChildOf>),
    ) -> &mut Self {
        self.spawn_many_related("with_children", func)
    }

    /// Like [`EntityCommands::with_related_entities`]; see [`with_children`](Self::with_children).
    #[inline]
    #[track_caller]
    pub fn with_related_entities<R: Relationship>(
        &mut self,
        func: impl FnOnce(&mut RelatedSpawnerCommands<R>),
    ) -> &mut Self {
        self.spawn_many_related("with_related_entities", func)
    }

    /// Like [`EntityCommands::add_child`].
    #[track_caller]
    pub fn add_child(&mut self, child: Entity) -> &mut Self {
        self.relate::<ChildOf>("add_child", [child], |entity, child| {
            _ = entity.add_children(child)
        })
    }

    /// Like [`EntityCommands::add_one_related`].
    #[track_caller]
    pub fn add_one_related<R: Relationship>(&mut self, entity: Entity) -> &mut Self {
        self.relate::<R>("add_one_related", [entity], |entity, one| {
            _ = entity.add_related::<R>(one)
        })
    }

    /// Like [`EntityCommands::add_children`].
    #[track_caller]
    pub fn add_children(&mut self, children: &[Entity]) -> &mut Self {
        self.relate::<ChildOf>("add_children", children.to_vec(), |entity, all| {
            _ = entity.add_children(all)
        })
    }

    /// Like [`EntityCommands::add_related`].
    #[track_caller]
    pub fn add_related<R: Relationship>(&mut self, related: &[Entity]) -> &mut Self {
        self.relate::<R>("add_related", related.to_vec(), |entity, all| {
            _ = entity.add_related::<R>(all)
        })
    }

    /// Like [`EntityCommands::insert_child`].
    #[track_caller]
    pub fn insert_child(&mut self, index: usize, child: Entity) -> &mut Self {
        self.relate::<ChildOf>("insert_child", [child], move |entity, child| {
            entity.insert_children(index, child);
        })
    }

    /// Like [`EntityCommands::insert_children`].
    #[track_caller]
    pub fn insert_children(&mut self, index: usize, children: &[Entity]) -> &mut Self {
        self.relate::<ChildOf>("insert_children", children.to_vec(), move |entity, all| {
            entity.insert_children(index, all);
        })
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

    /// Like [`EntityCommands::replace_children`].
    #[track_caller]
    pub fn replace_children(&mut self, children: &[Entity]) -> &mut Self {
        self.relate::<ChildOf>("replace_children", children.to_vec(), |entity, all| {
            entity.replace_children(all);
        })
    }

    /// Like [`EntityCommands::replace_related`].
    #[track_caller]
    pub fn replace_related<R: Relationship>(&mut self, related: &[Entity]) -> &mut Self {
        self.relate::<R>("replace_related", related.to_vec(), |entity, all| {
            entity.replace_related::<R>(all);
        })
    }

    /// Like [`EntityCommands::replace_children_with_difference`].
    #[track_caller]
    pub fn replace_children_with_difference(
        &mut self,
        entities_to_unrelate: &[Entity],
        entities_to_relate: &[Entity],
        newly_related_entities: &[Entity],
    ) -> &mut Self {
        let lists = [
            entities_to_unrelate,
            entities_to_relate,
            newly_related_entities,
        ];
        self.replace_with_difference::<ChildOf>("replace_children_with_difference", lists)
    }

    /// Like [`EntityCommands::replace_related_with_difference`].
    #[track_caller]
    pub fn replace_related_with_difference<R: Relationship>(
        &mut self,
        entities_to_unrelate: &[Entity],
        entities_to_relate: &[Entity],
        newly_related_entities: &[Entity],
    ) -> &mut Self {
        let lists = [
            entities_to_unrelate,
            entities_to_relate,
            newly_related_entities,
        ];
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

    #[inline]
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

    #[inline]
    #[track_caller]
    fn spawn_many_related<R: Relationship>(
        &mut self,
        operation: &'static str,
        func: impl FnOnce(&mut RelatedSpawnerCommands<R>),
    ) -> &mut Self {
        let parent = self.id();
        if !self.attached {
            self.guard(self.site(operation), |_: EntityWorldMut| {});
        }
        if self.attached
            || self.journal.as_ref().is_none_or(|it| !it.budgeted)
            || !is_hierarchy::<R>()
        {
            func(&mut RelatedSpawnerCommands::new(self.commands(), parent));
            return self;
        }
        // The parent may die while these wait, and then they must not land.
        let mut family = Family {
            commands: self.commands(),
            parent,
            children: CommandQueue::silent(),
        };
        let commands = family.commands.rebound_to(&mut family.children);
        func(&mut RelatedSpawnerCommands::new(commands, parent));
        drop(family);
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
        if let Some(journal) = self
            .journal
            .as_mut()
            .filter(|_| self.attached && is_hierarchy::<R>())
        {
            journal.note_adoption(others.as_ref());
        }
        self.commands().queue(move |world: &mut World| {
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

/// Queues what a closure has recorded for a parent, even if that closure panics.
struct Family<'a> {
    commands: Commands<'a, 'a>,
    parent: Entity,
    children: CommandQueue,
}

impl Drop for Family<'_> {
    fn drop(&mut self) {
        let (parent, mut children) = (
            self.parent,
            mem::replace(&mut self.children, CommandQueue::silent()),
        );
        self.commands.queue(move |world: &mut World| {
            if !orphans::drops_commands_for(world, parent) {
                children.apply(world);
            }
        });
    }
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
    match entity.get::<S>() {
        Some(related) if related.len() >= MANY && !TRACKING => {
            let related = related.iter().collect();
            despawn_as_one_command(entity.into_world_mut(), related);
        }
        _ => _ = entity.despawn_related::<S>(),
    }
}
