//! The world that programs run in, and the record of what happens there.

use std::hash::{DefaultHasher, Hash, Hasher};

use bevy_ecs::{
    change_detection::Tick,
    entity::EntityHashMap,
    error::{FallbackErrorHandler, ignore},
    lifecycle::HookContext,
    prelude::*,
    world::DeferredWorld,
};
use lifecycle::prelude::*;
use lifecycle_tests::{A, B, C, Counted, Drops, Tag};

use crate::{
    program::{Program, Step},
    systems::{self, Route},
};

/// Names an entity in both runs, whatever its id.
#[derive(Component, Clone, Copy)]
pub struct Label(pub u32);

#[derive(Component, Clone, Copy)]
pub struct Required(pub u32);

#[derive(Component)]
#[require(Required(1))]
pub struct NeedsOne;

/// Competes with `NeedsOne`, both directly and through it.
#[derive(Component)]
#[require(Required(2), B(2))]
pub struct NeedsTwo;

#[derive(Component)]
#[component(on_add = added, on_insert = inserted, on_discard = discarded, on_remove = removed)]
pub struct Hooked(pub u32);

/// Its hook despawns the entity that it names.
#[derive(Component)]
#[component(on_insert = strike)]
pub struct Strikes(pub Entity);

#[derive(Resource)]
pub struct Script {
    pub steps: Vec<Step>,
    /// The starting entities, and those whose id a program has kept.
    pub known: Vec<(Entity, u32)>,
    pub drops: Drops,
}

/// What a hook, an observer or a command has seen.
#[derive(Debug, PartialEq)]
pub struct Sighting {
    pub event: &'static str,
    pub entity: Option<u32>,
    world: u64,
}

#[derive(Resource, Default)]
struct Record {
    sightings: Vec<Sighting>,
    watches: Vec<u8>,
    meddling: bool,
    frame_start: Tick,
}

pub struct Outcome {
    pub sightings: Vec<Sighting>,
    /// A line for each entity and each removal message, after each frame.
    pub worlds: Vec<Line>,
}

#[derive(Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Line {
    Entity {
        label: u32,
        /// The value, and whether it was added or changed in this frame.
        components: [Option<(u32, bool, bool)>; 9],
        parent: Option<Option<u32>>,
        children: Option<(Vec<Option<u32>>, bool)>,
    },
    Removed(&'static str, Option<u32>),
    ValuesAlive(usize),
}

fn describe(world: &World) -> impl Iterator<Item = Line> {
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
        ],
        parent: entity.get::<ChildOf>().map(|child| label(child.parent())),
        children: entity.get::<Children>().map(|children| {
            let changed = state(entity, since, |_: &Children| 0).is_some_and(|state| state.2);
            (children.iter().map(label).collect(), changed)
        }),
    })
}

fn labelled(world: &World) -> impl Iterator<Item = (EntityRef<'_>, u32)> {
    let entities = world
        .archetypes()
        .iter()
        .flat_map(|archetype| archetype.entities());
    entities.filter_map(|entity| {
        let entity = world.entity(entity.id());
        Some((entity, entity.get::<Label>()?.0))
    })
}

/// Records an event, with a digest of the whole world at that moment.
pub fn look(world: &mut DeferredWorld, event: &'static str, entity: Entity) {
    let digest = |line: Line| {
        let mut hasher = DefaultHasher::new();
        line.hash(&mut hasher);
        hasher.finish()
    };
    // In a large world a sample has to do, or the run would be quadratic.
    let seen = world.resource::<Record>().sightings.len();
    let in_full = seen < 24 || seen.is_multiple_of(37);
    let sighting = Sighting {
        event,
        entity: world.get::<Label>(entity).map(|label| label.0),
        world: match in_full {
            true => describe(world).map(digest).fold(0, u64::wrapping_add),
            false => world
                .get_entity(entity)
                .map_or(0, |it| it.archetype().component_count() as u64),
        },
    };
    world.resource_mut::<Record>().sightings.push(sighting);
}

/// A label for an entity that a watcher spawns, if watchers may.
fn meddle(world: &DeferredWorld) -> Option<u32> {
    let record = world.resource::<Record>();
    record
        .meddling
        .then_some(1_000_000 + record.sightings.len() as u32)
}

fn added(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    look(&mut world, "hook: add", entity);
    let Some(label) = meddle(&world) else { return };
    match world.get::<Hooked>(entity).map_or(0, |hooked| hooked.0 % 8) {
        0 => _ = world.commands().spawn((Label(label), Tag)),
        1 => world.commands().entity(entity).try_despawn(),
        2 => _ = world.commands().entity(entity).try_insert(A(label)),
        3 if label % 5 == 0 => world.commands().queue(|world: &mut World| watch(world, 2)),
        _ => {}
    }
}

fn inserted(mut world: DeferredWorld, context: HookContext) {
    look(&mut world, "hook: insert", context.entity);
}

fn discarded(mut world: DeferredWorld, context: HookContext) {
    look(&mut world, "hook: discard", context.entity);
}

fn removed(mut world: DeferredWorld, context: HookContext) {
    look(&mut world, "hook: remove", context.entity);
}

fn strike(mut world: DeferredWorld, context: HookContext) {
    look(&mut world, "hook: strike", context.entity);
    if meddle(&world).is_some()
        && let Some(&Strikes(victim)) = world.get(context.entity)
    {
        world.commands().entity(victim).try_despawn();
    }
}

/// Adds one of the observers, once: several for one event would run in the order of their ids.
pub fn watch(world: &mut World, which: u8) {
    macro_rules! observe {
        ($event:ty) => {
            _ = world.add_observer(|event: On<$event>, mut world: DeferredWorld| {
                look(&mut world, stringify!($event), event.entity);
                if let Some(label) = meddle(&world).filter(|label| label % 7 == 0) {
                    world.commands().spawn(Label(label));
                }
            })
        };
    }

    let mut record = world.resource_mut::<Record>();
    // Whether a parent loses `Children` or dies with them is one of the things that `relaxed` frees.
    if record.watches.contains(&which) || (which >= 11 && !record.meddling) {
        return;
    }
    record.watches.push(which);
    match which {
        0 => observe!(Add<A>),
        1 => observe!(Insert<A>),
        2 => observe!(Add<B>),
        3 => observe!(Discard<B>),
        4 => observe!(Remove<A>),
        5 => observe!(Despawn<B>),
        6 => observe!(Add<C>),
        7 => observe!(Remove<C>),
        8 => observe!(Insert<Required>),
        9 => observe!(Discard<Required>),
        10 => observe!(Add<Tag>),
        11 => observe!(Remove<Children>),
        12 => observe!(Discard<ChildOf>),
        _ => observe!(Discard<()>),
    }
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

pub fn play(program: &Program, route: Route) -> Outcome {
    let mut world = World::new();
    // Bevy runs the hooks of one despawn in the order in which the components were registered.
    world.register_bundle::<(
        Label,
        A,
        B,
        C,
        Tag,
        Required,
        NeedsOne,
        NeedsTwo,
        Hooked,
        Strikes,
        Counted,
        ChildOf,
        Children,
    )>();
    world.insert_resource(FallbackErrorHandler(ignore));
    world.insert_resource(OnDeadTarget::Skip);
    world.insert_resource(Record {
        meddling: program.meddling,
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
        if program.one_family && label > 0 && !entity.contains::<ChildOf>() {
            entity.insert(ChildOf(known[0].0));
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

    let mut worlds = Vec::new();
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
    }
    Outcome {
        sightings: std::mem::take(&mut world.resource_mut::<Record>().sightings),
        worlds,
    }
}
