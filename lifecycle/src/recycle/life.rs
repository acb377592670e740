//! Tells the lives of a reused entity apart, and begins new ones.

use bevy_ecs::{component::ComponentId, entity::MapEntities, prelude::*};

use super::{Member, Roster, Sequel};
use crate::{apply::catch, buffer::Peek, compat::relations};

/// One life of an entity from [`spawn_recycled`](crate::RecycleExt::spawn_recycled), which has it as
/// a component.
///
/// Store this where you would store the `Entity`, since that comes to mean the next life.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// use lifecycle::{LifeId, prelude::*};
///
/// #[derive(Component)]
/// struct Chasing(LifeId);
///
/// fn give_up(mut commands: Commands, chasers: Query<(Entity, &Chasing)>, lives: Query<&LifeId>) {
///     for (chaser, Chasing(target)) in chasers {
///         if lives.get(target.entity()) != Ok(target) {
///             commands.entity(chaser).retire();
///         }
///     }
/// }
/// # bevy_ecs::system::assert_is_system(give_up);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, MapEntities)]
// A clone has no life of its own. With `Ignore`, a save would leave it out too.
#[component(clone_behavior = Custom(|_, _| {}), map_entities)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect), reflect(Component))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct LifeId {
    /// How many lives have begun in its world before it.
    pub(super) number: u64,
    #[entities]
    pub(super) entity: Entity,
}

impl LifeId {
    /// The entity that has this life, or has had it.
    pub const fn entity(self) -> Entity {
        self.entity
    }

    /// The present life of an entity. A game may have put a copy of another's on it.
    #[inline]
    pub(super) fn of(world: &World, entity: Entity) -> Option<Self> {
        (world.get(entity).copied()).filter(|it: &Self| it.entity == entity)
    }
}

/// A message for each life that a retire or a `DespawnAfter` ends, whether its entity is reused or
/// not. The lives of that entity's descendants end with it. A plain despawn writes none.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct LifeEnded(pub LifeId);

/// The entities whose lives a flush of `spawn_recycled` has begun, in the order of the values. It
/// stays empty for a `RecycleQueue`.
#[derive(Default)]
pub(super) struct Newborns(pub(super) Vec<Entity>);

impl Newborns {
    /// Tells the next value its entity.
    pub(super) fn name(&mut self, member: &Member, value: Peek, entity: Entity) {
        if member.name_life(value, entity) {
            self.0.push(entity);
        }
    }

    /// Gives what is changed from now on another tick than the lives so far.
    pub(super) fn close_tick(&self, world: &mut World) {
        if !self.0.is_empty() {
            world.increment_change_tick();
        }
    }

    /// Ends their relationships with a retired entity, as its despawn would have. `ChildOf` has been
    /// dealt with before they landed.
    pub(super) fn unlink(
        &self,
        world: &mut World,
        components: impl Iterator<Item = ComponentId>,
        is_retired: impl Fn(&World, Entity) -> bool,
    ) {
        let child_of = world.component_id::<ChildOf>();
        for link in components.take_while(|_| !self.0.is_empty()) {
            if relations::accessor(world, link).is_none() || Some(link) == child_of {
                continue;
            }
            for &id in &self.0 {
                if relations::target(world, id, link).is_some_and(|it| is_retired(world, it)) {
                    catch(world, |world| _ = world.entity_mut(id).remove_by_id(link));
                }
            }
        }
    }

    /// Makes the calls that were chained to the values, for those that have landed.
    pub(super) fn follow(&self, world: &mut World, sequels: Vec<(usize, Sequel)>) {
        let values = sequels.chunk_by(|a, b| a.0 == b.0);
        let parents = values.filter(|it| it.len() > 1).map(|it| self.0[it[0].0]);
        Roster::with(world, |it| it.families.extend(parents));
        for (place, sequel) in sequels {
            catch(world, |it| _ = it.get_entity_mut(self.0[place]).map(sequel));
        }
    }
}
