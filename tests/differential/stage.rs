//! The world that programs run in, and the record of what happens there.

use std::cell::RefCell;

use bevy_ecs::{
    entity::EntityHashMap, error::FallbackErrorHandler, observer::ObservedBy, prelude::*,
};
use lifecycle::prelude::*;
use lifecycle_tests::{A, B, C, Counted, Drops, Tag};

use crate::{
    components::*,
    picture::{Line, describe, labelled},
    program::{Family, Program, Step},
    systems::{self, Route},
    watchers::{Record, Sighting, add_trusted, watch},
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Whether there are trusted watchers, beside those of the program.
    pub trust: bool,
    pub order: ChangeOrder,
}

thread_local! {
    /// The handler lets a flush go on, so a panic would otherwise pass unseen.
    static PANICS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

#[derive(Resource)]
pub struct Script {
    pub steps: Vec<Step>,
    /// The starting entities, and those whose id a program has kept.
    pub known: Vec<(Entity, u32)>,
    pub drops: Drops,
}

pub struct Outcome {
    pub sightings: Vec<Sighting>,
    /// A line for each entity and each removal message, after each frame.
    pub worlds: Vec<Line>,
    /// Sorted, since they may come in any order.
    pub trusted: Vec<(Option<u32>, &'static str)>,
    /// The labels in the order of a query by table, then of one by archetype, after each frame.
    pub query_order: Vec<u32>,
}

fn removals<T: Component>(
    world: &World,
    name: &'static str,
    labels: &EntityHashMap<u32>,
) -> Vec<Line> {
    world
        .removed::<T>()
        .map(|entity| Line::Removed(name, labels.get(&entity).copied()))
        .collect()
}

pub fn play(program: &Program, route: Route, rules: Rules) -> Outcome {
    let mut world = World::new();
    world.insert_resource(rules.order);
    // A query's order depends on the ids of archetypes, so each route gets those that any needs.
    world.init_resource::<EntityQueue>();
    let idle = world.register_system(|| {});
    world.run_system(idle).unwrap();
    world.init_resource::<Schedules>();
    if rules.trust {
        add_trusted(&mut world);
        trust_watchers(&mut world);
    }
    // Bevy runs the hooks of one despawn in the order in which the components were registered.
    world.register_bundle::<(
        (Label, A, B, C, Tag, Required),
        NeedsOne,
        NeedsTwo,
        Hooked,
        Strikes,
        Counted,
        ChildOf,
        Children,
        Echo,
        Aboard,
        Crew,
        Flies,
        Pilot,
        ObservedBy,
    )>();
    world.insert_resource(FallbackErrorHandler(|error, _| {
        let error = error.to_string();
        PANICS.with_borrow_mut(|panics| panics.extend(error.contains("panicked").then_some(error)));
    }));
    world.insert_resource(OnDeadTarget::Skip);
    world.insert_resource(Record {
        meddling: program.meddling,
        echoes: rules.trust,
        ..Record::default()
    });

    let mut known: Vec<(Entity, u32)> = Vec::new();
    for label in 0..program.population {
        let mut entity = world.spawn((Label(label), A(label)));
        match label % 4 {
            1 if program.population.is_multiple_of(2) => _ = entity.insert((B(label), C(label))),
            2 if program.population.is_multiple_of(3) && label > 2 => {
                entity.insert(ChildOf(known[label as usize - 1].0));
            }
            _ => {}
        }
        let parent = match program.family {
            Family::Wide if label > 0 => Some(0),
            Family::Deep(size) if label % size > 0 => Some(label - 1),
            Family::Forest(size) if label % size > 0 => {
                Some(label - label % size + (label % size - 1) / 3)
            }
            _ => None,
        };
        if let Some(parent) = parent {
            entity.insert_if_new(ChildOf(known[parent as usize].0));
        }
        known.push((entity.id(), label));
    }
    let drops = Drops::default();
    world.insert_resource(Script {
        steps: Vec::new(),
        known,
        drops: drops.clone(),
    });
    let mut run_frame = systems::prepare(&mut world, route, program.budget);
    program
        .watches
        .iter()
        .for_each(|&which| watch(&mut world, which));

    let (mut worlds, mut query_order) = (Vec::new(), Vec::new());
    for steps in &program.frames {
        world.clear_trackers();
        world.resource_mut::<Record>().frame_start = world.change_tick();
        world.resource_mut::<Script>().steps.clone_from(steps);
        let mut labels: EntityHashMap<_> = labelled(&world)
            .map(|(it, label)| (it.id(), label))
            .collect();
        run_frame(&mut world);
        labels.extend(world.resource::<Script>().known.iter().copied());

        let mut lines: Vec<_> = describe(&world).collect();
        lines.extend(removals::<Label>(&world, "Label", &labels));
        lines.extend(removals::<A>(&world, "A", &labels));
        lines.extend(removals::<B>(&world, "B", &labels));
        lines.extend(removals::<C>(&world, "C", &labels));
        lines.extend(removals::<ChildOf>(&world, "ChildOf", &labels));
        lines.extend(removals::<Children>(&world, "Children", &labels));
        lines.push(Line::ValuesAlive(drops.alive()));
        lines.sort();
        worlds.extend(lines);

        query_order.extend(world.query::<&Label>().iter(&world).map(|label| label.0));
        query_order.extend(
            world
                .query::<(&Label, Has<C>)>()
                .iter(&world)
                .map(|it| it.0.0),
        );
    }
    assert_eq!(PANICS.take(), [""; 0], "{route:?}");
    let mut record = std::mem::take(&mut *world.resource_mut::<Record>());
    record.trusted.sort_unstable();
    Outcome {
        sightings: record.sightings,
        worlds,
        trusted: record.trusted,
        query_order,
    }
}
