//! A game that recycles holds what one that despawns and spawns does, whatever happens to its
//! entities in mid-life.

use std::collections::{BTreeMap, BTreeSet};

use bevy_app::prelude::*;
use bevy_ecs::{
    change_detection::Tick, entity_disabling::Disabled, lifecycle::HookContext, prelude::*,
    world::DeferredWorld,
};
use fastrand::Rng;
use lifecycle::{LifeEnded, LifeId, prelude::*};
use lifecycle_tests::*;

use crate::{assert_same, seeds};

const FRAMES: u32 = 14;

/// Names a life in both games.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Label(u32);

#[derive(Component, Debug)]
#[require(B(100), C(7), Tag)]
struct Shell;

/// Requires the same component with another default.
#[derive(Component, Debug)]
#[require(B(5))]
struct Frail;

#[derive(SpawnBundle)]
struct Varied {
    label: Label,
    a: Option<A>,
    frail: Option<Frail>,
    shell: Option<Shell>,
}

/// Its hook must run once for each that goes, and see the life that had it.
#[derive(Component, Debug)]
#[component(on_remove = note_end)]
struct Burning;

#[derive(Resource, Default)]
struct Extinguished(Vec<Option<Label>>);

fn note_end(mut world: DeferredWorld, context: HookContext) {
    let label = world.get(context.entity).copied();
    world.resource_mut::<Extinguished>().0.push(label);
}

#[derive(Component)]
#[relationship(relationship_target = AimedAtBy)]
struct AimsAt(Entity);

#[derive(Component)]
#[relationship_target(relationship = AimsAt)]
struct AimedAtBy(Vec<Entity>);

#[derive(Component)]
#[relationship(relationship_target = Carries)]
struct CarriedBy(Entity);

#[derive(Component)]
#[relationship_target(relationship = CarriedBy, linked_spawn)]
struct Carries(Vec<Entity>);

fn living(world: &mut World) -> BTreeMap<Label, Entity> {
    let mut all = world.query_filtered::<(&Label, Entity), Allow<Disabled>>();
    all.iter(world).map(|(&label, id)| (label, id)).collect()
}

/// Links point to older lives only, so that there is no cycle.
fn meddle(world: &mut World, dice: &mut Rng, label: Label) {
    let all: Vec<_> = living(world).into_values().collect();
    if all.is_empty() {
        return;
    }
    let place = dice.usize(..all.len());
    let older = (place > 0).then(|| all[dice.usize(..place)]);
    let (mut entity, value) = (world.entity_mut(all[place]), dice.u32(..50));
    match (dice.u32(..17), older) {
        (0 | 1, _) => _ = entity.get_mut::<B>().map(|mut it| it.0 = value),
        (2, _) => _ = entity.insert(C(value)),
        (3, _) => _ = entity.insert(A(value)),
        (4, _) => _ = entity.insert(Burning),
        (5, _) => _ = entity.insert(Shell),
        (6, _) => _ = entity.remove::<A>(),
        (7, _) => _ = entity.remove::<(B, Tag)>(),
        (8, _) => _ = entity.remove::<(Shell, Burning, AimsAt)>(),
        (9, _) => _ = entity.remove::<B>().insert(B(value)),
        (10, _) => _ = entity.with_child((label, Burning)),
        (11, _) => _ = entity.remove::<ChildOf>(),
        (12, Some(other)) => _ = entity.insert(ChildOf(other)),
        (13, Some(other)) => _ = entity.insert(AimsAt(other)),
        (14, Some(other)) => _ = entity.insert(CarriedBy(other)),
        (15, _) => _ = entity.insert(Disabled),
        (16, _) => entity.despawn(),
        _ => {}
    }
}

/// Spawns a bundle with a child for each of `kinds`, either way.
fn spawn(commands: &mut Commands, recycles: bool, bundle: impl Bundle, first: u32, kinds: &[bool]) {
    macro_rules! with_children {
        ($parent:expr) => {{
            let mut parent = $parent;
            for (label, &kind) in (first..).map(Label).zip(kinds) {
                match kind {
                    true => parent.with_child((label, Shell)),
                    false => parent.with_child((label, A(label.0))),
                };
            }
        }};
    }
    match recycles {
        true => with_children!(commands.spawn_recycled(bundle)),
        false => with_children!(commands.spawn(bundle)),
    }
}

fn turn(world: &mut World, dice: &mut Rng, next: &mut u32, recycles: bool) {
    let all: Vec<_> = living(world).into_values().collect();
    let mut commands = world.commands();
    for _ in 0..dice.usize(..=all.len()) {
        let mut entity = commands.entity(all[dice.usize(..all.len())]);
        match recycles {
            true => entity.retire(),
            false => entity.try_despawn(),
        }
    }
    for _ in 0..dice.u32(..16) {
        let kinds: Vec<_> = (0..dice.u32(..7).saturating_sub(3))
            .map(|_| dice.bool())
            .collect();
        let (label, first, commands) = (Label(*next), *next + 1, &mut commands);
        *next = first + kinds.len() as u32;
        match (dice.u32(..4), dice.choice(&all)) {
            (0, Some(&it)) => spawn(
                commands,
                recycles,
                (label, Frail, AimsAt(it)),
                first,
                &kinds,
            ),
            (1, _) => {
                let varied = Varied {
                    label,
                    a: dice.bool().then_some(A(first)),
                    frail: dice.bool().then_some(Frail),
                    shell: dice.bool().then_some(Shell),
                };
                spawn(commands, recycles, varied, first, &kinds);
            }
            _ => spawn(commands, recycles, (label, Shell, A(first)), first, &kinds),
        }
    }
    world.flush();
}

/// Each entity's components, and for a new life which of those count as added.
fn picture(world: &mut World, (first_new, since): (Label, Tick)) -> Vec<String> {
    let (all, now) = (living(world), world.change_tick());
    let label = |id| world.get::<Label>(id).copied();
    let describe = |(&own, &id): (&Label, &Entity)| {
        let it = world.entity(id);
        let names = it.archetype().iter_components().filter_map(|id| {
            let name = world.components().get_name(id)?.shortname().to_string();
            let is_added = own >= first_new && it.get_change_ticks_by_id(id)?.is_added(since, now);
            // The second is for the census, under `track_location`.
            (name != "LifeId" && name != "SpawnedAt").then_some((name, is_added))
        });
        let sorted = |list: &Vec<_>| list.iter().map(|&it| label(it)).collect::<BTreeSet<_>>();
        let values = (it.get::<A>(), it.get::<B>(), it.get::<C>());
        let links = (
            it.get().map(|it: &ChildOf| label(it.0)),
            it.get().map(|it: &AimsAt| label(it.0)),
            it.get().map(|it: &CarriedBy| label(it.0)),
            it.get()
                .map(|it: &Children| it.iter().map(label).collect::<Vec<_>>()),
            it.get().map(|it: &AimedAtBy| sorted(&it.0)),
            it.get().map(|it: &Carries| sorted(&it.0)),
        );
        format!(
            "{own:?}: {:?} {values:?} {links:?}",
            names.collect::<BTreeSet<_>>()
        )
    };
    let mut lines: Vec<_> = all.iter().map(describe).collect();
    let mut extinguished = std::mem::take(&mut world.resource_mut::<Extinguished>().0);
    extinguished.sort();
    lines.push(format!("{extinguished:?}"));
    lines
}

fn lives(world: &mut World) -> BTreeSet<LifeId> {
    let mut all = world.query_filtered::<(Entity, &LifeId), Allow<Disabled>>();
    let all = all
        .iter(world)
        .inspect(|(id, life)| assert_eq!(life.entity(), *id));
    all.map(|it| *it.1).collect()
}

/// Returns what each frame has left, and how many lives have taken over an entity.
fn play(seed: u64, recycles: bool) -> (Vec<String>, usize) {
    let mut app = App::new();
    let plugin = LifecyclePlugin::default();
    app.init_resource::<Extinguished>()
        .add_plugins(match seed % 2 {
            0 => plugin,
            _ => plugin.trust_earlier_plugins(),
        });
    let world = app.world_mut();
    let (mut dice, mut next, mut lines, mut reused) = (Rng::with_seed(seed), 0, Vec::new(), 0);
    for _ in 0..FRAMES {
        for _ in 0..dice.u32(..20) {
            meddle(world, &mut dice, Label(next));
            next += 1;
        }
        let (before, start) = (lives(world), (Label(next), world.increment_change_tick()));
        turn(world, &mut dice, &mut next, recycles);
        flush_entity_queues(world);
        lines.extend(picture(world, start));

        let after = lives(world);
        let mut messages = world.resource_mut::<Messages<LifeEnded>>();
        let mut ended: Vec<_> = messages.drain().map(|it| it.0).collect();
        ended.sort();
        assert!(before.difference(&after).eq(&ended), "seed {seed}");
        reused += (ended.iter())
            .filter(|it| world.get_entity(it.entity()).is_ok())
            .count();
    }
    (lines, reused)
}

#[test]
fn a_recycled_entity_cannot_be_told_from_a_fresh_one() {
    let (seeds, mut reused) = (seeds(0..300), 0);
    for seed in seeds.clone() {
        let (bevy, ours) = (play(seed, false), play(seed, true));
        assert_same(&bevy.0, &ours.0, &format!("seed {seed}"));
        reused += ours.1;
    }
    assert!(reused > 30 * seeds.count(), "{reused} were reused");
}
