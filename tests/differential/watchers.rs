//! The hooks and observers of a program, and the record of what they see.

use std::hash::{DefaultHasher, Hash, Hasher};

use bevy_ecs::{change_detection::Tick, lifecycle::HookContext, prelude::*, world::DeferredWorld};
use lifecycle_tests::{A, B, C, Tag};

use crate::{
    components::*,
    picture::{Line, describe},
};

/// What a hook, an observer or a command has seen.
#[derive(Debug, PartialEq)]
pub struct Sighting {
    pub event: &'static str,
    pub entity: Option<u32>,
    world: u64,
}

#[derive(Resource, Default)]
pub struct Record {
    pub sightings: Vec<Sighting>,
    /// What the trusted observers have seen, and on which entity.
    pub trusted: Vec<(Option<u32>, &'static str)>,
    pub watches: Vec<u8>,
    pub watched: Vec<(Entity, u8)>,
    pub meddling: bool,
    /// Whether the trusted observers are there.
    pub echoes: bool,
    pub frame_start: Tick,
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

pub fn added(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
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

pub fn inserted(mut world: DeferredWorld, context: HookContext) {
    look(&mut world, "hook: insert", context.entity);
}

pub fn discarded(mut world: DeferredWorld, context: HookContext) {
    look(&mut world, "hook: discard", context.entity);
}

pub fn removed(mut world: DeferredWorld, context: HookContext) {
    look(&mut world, "hook: remove", context.entity);
}

pub fn strike(mut world: DeferredWorld, context: HookContext) {
    look(&mut world, "hook: strike", context.entity);
    if meddle(&world).is_some()
        && let Some(&Strikes(victim)) = world.get(context.entity)
    {
        world.commands().entity(victim).try_despawn();
    }
}

/// An observer of no component also sees the insert of an `Echo`. That is a trusted observer's
/// command, which may wait until the end of a batch, whoever watches it.
fn awaits_echo(world: &DeferredWorld, entity: Entity) -> bool {
    world.resource::<Record>().echoes
        && (world.get_entity(entity)).is_ok_and(|it| it.contains::<C>() && !it.contains::<Echo>())
}

/// Adds one of the observers, once: several for one event would run in the order of their ids.
pub fn watch(world: &mut World, which: u8) {
    macro_rules! observe {
        ($event:ty $(, unless $skips:ident)?) => {
            _ = world.add_observer(|event: On<$event>, mut world: DeferredWorld| {
                $(if $skips(&world, event.entity) {
                    return;
                })?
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
        13 => observe!(Discard<()>, unless awaits_echo),
        14 => observe!(Add<Children>),
        _ => observe!(Despawn<Children>),
    }
}

/// Adds an observer of one entity, once.
pub fn watch_one(world: &mut World, target: Entity, which: u8) {
    macro_rules! observe {
        ($event:ty) => {
            _ = world
                .entity_mut(target)
                .observe(|event: On<$event>, mut world: DeferredWorld| {
                    look(
                        &mut world,
                        concat!("one: ", stringify!($event)),
                        event.entity,
                    );
                })
        };
    }

    let alive = world.get_entity(target).is_ok();
    let mut record = world.resource_mut::<Record>();
    if !alive || record.watched.contains(&(target, which)) || (which >= 4 && !record.meddling) {
        return;
    }
    record.watched.push((target, which));
    match which {
        0 => observe!(Insert<A>),
        1 => observe!(Add<B>),
        2 => observe!(Remove<A>),
        3 => observe!(Despawn<Label>),
        4 => observe!(Remove<Children>),
        _ => observe!(Add<Children>),
    }
}

/// Stands for an engine's plugins: every spawn, edit and despawn is seen by some of these.
pub fn add_trusted(world: &mut World) {
    macro_rules! observe {
        ($($event:ty),*) => {$(
            world.add_observer(|event: On<$event>, labels: Query<&Label>, mut record: ResMut<Record>| {
                let label = labels.get(event.entity).ok().map(|label| label.0);
                record.trusted.push((label, stringify!($event)));
            });
        )*};
    }
    observe!(
        Add<Label>,
        Despawn<Label>,
        Insert<A>,
        Discard<A>,
        Add<B>,
        Remove<B>,
        Add<Tag>,
        Insert<ChildOf>,
        Remove<ChildOf>
    );
    world.add_observer(|add: On<Add<C>>, mut commands: Commands| {
        commands.entity(add.entity).try_insert(Echo);
    });
    world
        .register_component_hooks::<NeedsOne>()
        .on_add(|mut world, context| {
            let label = world.get::<Label>(context.entity).map(|label| label.0);
            world.resource_mut::<Record>().trusted.push((label, "hook"));
        });
}
