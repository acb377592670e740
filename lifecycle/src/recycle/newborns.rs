//! The lives that a flush of `spawn_recycled` has begun, and what must follow for them.

use bevy_ecs::{component::ComponentId, prelude::*};

use super::{Roster, Sequel, member::Member};
use crate::{apply::catch, buffer::Peek, compat::relations};

/// Their entities, in the order of the values. It stays empty for a `RecycleQueue`.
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
