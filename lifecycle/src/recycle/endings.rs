//! Entities that have been retired, or whose `DespawnAfter` has run out, on their way to the next
//! flush.

use core::mem;

use bevy_ecs::prelude::*;

use super::{LifeEnded, LifeId, Roster};
use crate::{
    apply::Marks,
    buffer::{Call, End, Origin, Retention, Shape},
    compat::relations,
    queues::{DespawnQueue, Registry},
};

/// What the report shows the despawns as.
const RETIRE: Call = despawn(&Origin::named("retire"));
const EXPIRY: Call = despawn(&Origin::named("DespawnAfter"));

const fn despawn(origin: &'static Origin) -> Call {
    let call = Call::new(Shape::DESPAWN, None);
    Call { origin, ..call }
}

/// A world's lists of them.
#[derive(Default)]
pub(crate) struct Endings {
    /// Each with the life that was meant, since a flush under way may give it another.
    pub(super) retired: Vec<(Entity, Option<LifeId>)>,
    pub(super) expired: Vec<Entity>,
    /// The entities that end in this flush, and those whose tree is being walked.
    ending: Vec<Entity>,
    walk: Vec<Entity>,
    seen: Marks,
    messages: Vec<LifeEnded>,
    retention: Retention,
}

impl Endings {
    pub(super) fn retire(world: &mut World, entity: Entity, life: Option<LifeId>) {
        Registry::with(world, |it| {
            it.recyclers.introduce();
            it.endings.retired.push((entity, life));
        });
    }

    /// Whether a flush has work here, or memory to release.
    pub(crate) fn is_due(&self) -> bool {
        !self.retired.is_empty() || !self.expired.is_empty() || self.retention.is_large()
    }

    /// Hands each entity to the recycling queue that made it, or else to the [`DespawnQueue`].
    pub(crate) fn end(world: &mut World) {
        let bytes = Self::lend(world, |world, this| {
            let bytes = size_of_val(&*this.retired) + size_of_val(&*this.expired);
            this.seen.clear();
            this.end_retired(world);
            // What is retired, or goes with what is, does not expire as well.
            this.expired.retain(|&it| !this.seen.contains(it));
            bytes
        });
        #[cfg(feature = "time")]
        super::lifetime::announce_expiry(world);
        Self::lend(world, |world, this| {
            this.end_retired(world);
            this.ending.append(&mut this.expired);
            this.hand_over(world, &EXPIRY);
            if this.retention.releases(bytes) {
                *this = Self::default();
            }
        });
    }

    fn end_retired(&mut self, world: &mut World) {
        let is_meant = |it: &(_, Option<_>)| it.1.is_none() || LifeId::of(world, it.0) == it.1;
        (self.ending).extend(self.retired.drain(..).filter(is_meant).map(|it| it.0));
        self.hand_over(world, &RETIRE);
    }

    fn hand_over(&mut self, world: &mut World, call: &Call) {
        if self.ending.is_empty() {
            return;
        }
        if world.component_id::<LifeId>().is_some() || !self.expired.is_empty() {
            self.walk_trees(world);
        }
        Roster::retire_own(world, &mut self.ending, false);
        let mut queue = world.get_resource_or_init::<DespawnQueue>();
        (self.ending.drain(..)).for_each(|it| queue.0.record(call).push_list(Some(it), End));
    }

    /// Writes a message for each life in the trees of the ending entities, and adds it to those.
    fn walk_trees(&mut self, world: &mut World) {
        self.walk.extend(self.ending.iter().rev());
        let mut roots = self.walk.len();
        while let Some(id) = self.walk.pop() {
            let is_descendant = self.walk.len() >= roots;
            roots = roots.min(self.walk.len());
            if !world.entities().contains_spawned(id) || !self.seen.insert(id) {
                continue;
            }
            if let Some(life) = LifeId::of(world, id) {
                self.messages.push(LifeEnded(life));
                self.ending.extend(is_descendant.then_some(id));
            }
            self.walk.extend(relations::dependants(world, id));
        }
        if let Some(mut all) = world.get_resource_mut::<Messages<LifeEnded>>() {
            all.write_batch(self.messages.drain(..));
        }
        self.messages.clear();
    }

    /// Takes the lists out of the world for an action that runs none of the game's code.
    pub(super) fn lend<R>(world: &mut World, action: impl FnOnce(&mut World, &mut Self) -> R) -> R {
        let mut endings = Registry::with(world, |it| mem::take(&mut it.endings));
        let result = action(world, &mut endings);
        Registry::with(world, |it| it.endings = endings);
        result
    }
}
