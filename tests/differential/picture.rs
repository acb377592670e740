//! A world as lines that do not depend on ids.

use bevy_ecs::{change_detection::Tick, prelude::*};
use lifecycle_tests::{A, B, C, Counted, Tag};

use crate::{components::*, watchers::Record};

#[derive(Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Line {
    Entity {
        label: u32,
        /// The value, and whether it was added or changed in this frame.
        components: [Option<(u32, bool, bool)>; 11],
        parent: Option<Option<u32>>,
        children: Option<(Vec<Option<u32>>, bool)>,
        crew: Option<Vec<Option<u32>>>,
        pilot: Option<Vec<Option<u32>>>,
    },
    Removed(&'static str, Option<u32>),
    ValuesAlive(usize),
}

pub fn describe(world: &World) -> impl Iterator<Item = Line> {
    fn state<T: Component>(
        entity: EntityRef,
        since: Tick,
        value: fn(&T) -> u32,
    ) -> Option<(u32, bool, bool)> {
        let ticks = entity.get_change_ticks::<T>()?;
        let is_new = |tick: Tick| tick.get() >= since.get();
        Some((
            value(entity.get()?),
            is_new(ticks.added),
            is_new(ticks.changed),
        ))
    }

    let since = world.resource::<Record>().frame_start;
    let label = |entity| world.get::<Label>(entity).map(|label| label.0);
    labelled(world).map(move |(entity, own)| Line::Entity {
        label: own,
        components: [
            state(entity, since, |it: &A| it.0),
            state(entity, since, |it: &B| it.0),
            state(entity, since, |it: &C| it.0),
            state(entity, since, |_: &Tag| 0),
            state(entity, since, |it: &Required| it.0),
            state(entity, since, |_: &NeedsOne| 0),
            state(entity, since, |_: &NeedsTwo| 0),
            state(entity, since, |it: &Hooked| it.0),
            state(entity, since, |_: &Counted| 0),
            state(entity, since, |_: &Echo| 0),
            state(entity, since, |_: &Late| 0),
        ],
        parent: entity.get::<ChildOf>().map(|child| label(child.parent())),
        children: entity.get::<Children>().map(|children| {
            let changed = state(entity, since, |_: &Children| 0).is_some_and(|state| state.2);
            (children.iter().map(label).collect(), changed)
        }),
        crew: entity
            .get::<Crew>()
            .map(|it| it.iter().map(label).collect()),
        pilot: entity
            .get::<Pilot>()
            .map(|it| it.iter().map(label).collect()),
    })
}

pub fn labelled(world: &World) -> impl Iterator<Item = (EntityRef<'_>, u32)> {
    let entities = world
        .archetypes()
        .iter()
        .flat_map(|archetype| archetype.entities());
    entities.filter_map(|entity| {
        let entity = world.entity(entity.id());
        Some((entity, entity.get::<Label>()?.0))
    })
}
