//! Random trees that lose branches while a budget lets them land, against the same trees landing at once
//! and losing those branches afterwards.

use bevy_ecs::prelude::*;
use fastrand::Rng;
use lifecycle::prelude::*;
use lifecycle_tests::{A, B, Counted, Drops, run_with};

use crate::{assert_same, seeds};

const ROOTS: u32 = 4;

#[derive(SpawnBundle)]
struct Prop {
    label: A,
    counted: Counted,
    parent: Option<ChildOf>,
}

/// The entities that can be parents, in the same order in each world.
#[derive(Resource)]
struct Ids(Vec<Entity>);

#[deferred(staged)]
fn grow(In(seed): In<u64>, mut commands: Commands, mut ids: ResMut<Ids>, drops: Res<Drops>) {
    let mut rng = Rng::with_seed(seed);
    let (mut way, mut parent) = (0, ids.0[0]);
    for i in ROOTS..rng.u32(20..300) {
        // Runs of one kind are what gets batched.
        if rng.u8(..6) == 0 {
            way = rng.u8(..10);
        }
        if rng.bool() {
            parent = ids.0[rng.usize(..ids.0.len())];
        }
        let (label, counted, link) = (A(i), drops.value(), ChildOf(parent));
        let id = match way {
            0 | 1 => commands.spawn((label, counted, link)).id(),
            2 => commands.spawn(label).insert((link, counted)).id(),
            3 => commands.spawn((link, label, children![counted])).id(),
            4 => commands.spawn((label, link)).with_child(counted).id(),
            5 => commands
                .spawn(Prop {
                    label,
                    counted,
                    parent: Some(link),
                })
                .id(),
            6 => {
                let child = commands.spawn((label, counted)).id();
                commands.entity(parent).add_child(child);
                child
            }
            9 => {
                // Most of such a run have no parent, so a budget often ends within it.
                let mut child = commands.spawn((label, counted));
                child.insert_if(link, || rng.u8(..4) == 0);
                continue;
            }
            7 => {
                commands
                    .entity(parent)
                    .with_children(|it| _ = it.spawn((label, counted)));
                continue;
            }
            _ => {
                commands
                    .entity(parent)
                    .insert(B(i))
                    .with_child((label, counted));
                continue;
            }
        };
        ids.0.push(id);
    }
}

fn world(seed: u64, budget: Option<usize>) -> World {
    let mut world = World::new();
    if seed.is_multiple_of(2) {
        trust_watchers(&mut world);
    }
    world.insert_resource(OnDeadTarget::Error);
    world.init_resource::<Drops>();
    let roots = (0..ROOTS).map(|i| world.spawn(A(i)).id()).collect();
    world.insert_resource(Ids(roots));
    world
        .get_resource_or_init::<EntityQueue>()
        .set_budget(budget);
    run_with(&mut world, grow, seed);
    world
}

fn picture(world: &mut World) -> Vec<String> {
    let mut all = world.query::<(&A, Option<&B>, Option<&Children>)>();
    let label = |entity| world.get::<A>(entity);
    let describe = |(a, b, children): (_, _, Option<&Children>)| {
        let children: Vec<_> = children.into_iter().flatten().copied().map(label).collect();
        format!("{a:?}, {b:?}, {children:?}")
    };
    let mut lines: Vec<_> = all.iter(world).map(describe).collect();
    lines.sort();
    lines.push(format!("{} values", world.resource::<Drops>().alive()));
    lines
}

#[test]
fn a_parent_that_dies_during_the_wait_takes_along_what_it_would_have_without_it() {
    for seed in seeds(0..150) {
        let mut rng = Rng::with_seed(seed);
        let (mut ours, mut ended) = (world(seed, Some(rng.usize(1..60))), Vec::new());
        while has_pending_entities(&ours) {
            flush_entity_queues(&mut ours);
            let ids = &ours.resource::<Ids>().0;
            let place = rng.usize(..ids.len().min(30));
            let entity = ids[place];
            if rng.u8(..3) == 0 && (place < ROOTS as usize || ours.get::<ChildOf>(entity).is_some())
            {
                ended.push(place);
                _ = ours.try_despawn(entity);
            }
        }

        let mut at_once = world(seed, None);
        flush_entity_queues(&mut at_once);
        for place in ended {
            _ = at_once.try_despawn(at_once.resource::<Ids>().0[place]);
        }
        assert_same(
            &picture(&mut at_once),
            &picture(&mut ours),
            &format!("seed {seed}"),
        );
        let is_reserved = |&id: &Entity| ours.entities().get(id) == Ok(None);
        assert!(
            !ours.resource::<Ids>().0.iter().any(is_reserved),
            "seed {seed}"
        );
    }
}
