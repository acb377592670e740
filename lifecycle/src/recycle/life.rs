//! Tells the lives of a reused entity apart.

use bevy_ecs::{entity::MapEntities, prelude::*};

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
