//! Random waves of spawns and inserts in which a trusted observer panics, in a world with free ids,
//! each followed by clones. The handler lets the game go on, and Bevy's ends the same.

use std::panic::resume_unwind;

use bevy_ecs::{
    entity::EntityHashSet,
    error::{FallbackErrorHandler, ignore},
    prelude::*,
};
use fastrand::Rng;
use lifecycle::prelude::*;
use lifecycle_tests::{A, B, C, Tag, schedule};

use crate::{assert_same, seeds};

/// Owns memory, so that a copy which is not initialised shows.
#[derive(Component, Clone, Debug)]
struct Loot(#[expect(dead_code, reason = "it is printed")] Vec<u32>);

#[derive(SpawnBundle)]
struct Chest {
    label: A,
    loot: Option<Loot>,
    b: Option<B>,
}

#[derive(Resource)]
struct Dice(Rng, u32);

macro_rules! waves {
    ($(#[$attr:meta])?) => {{
        $(#[$attr])?
        fn wave(mut commands: Commands, mut dice: ResMut<Dice>, old: Query<(Entity, &A)>) {
            let Dice(rng, next) = &mut *dice;
            let mut old: Vec<_> = old.iter().collect();
            old.sort_by_key(|it| it.1);
            let (way, share) = (rng.u8(..7), rng.usize(1..4));
            for (entity, &A(label)) in old.into_iter().step_by(share) {
                match way {
                    0 => commands.entity(entity).despawn(),
                    1 => _ = commands.entity(entity).insert(Loot(vec![label])),
                    2 => _ = commands.entity(entity).insert(C(label)).insert(Loot(vec![label])),
                    _ => {}
                }
            }
            let way = rng.u8(..5);
            for _ in 0..rng.u32(..200) {
                *next += 1;
                let (label, loot) = (A(*next), Loot(vec![*next; 3]));
                match way {
                    0 => _ = commands.spawn((label, loot)),
                    1 => _ = commands.spawn(label).insert(loot).insert(Tag),
                    2 => _ = commands.spawn((label, loot)).id(),
                    3 => _ = commands.spawn(Chest { label, loot: Some(loot), b: rng.bool().then_some(B(0)) }),
                    _ => {
                        let mut chest = commands.spawn(label);
                        chest.insert(loot);
                    }
                }
            }
        }
        schedule((wave, flush_entity_queues).chain())
    }};
}

fn play(seed: u64, mut wave: Schedule) -> Vec<String> {
    let (mut world, mut rng) = (World::new(), Rng::with_seed(seed));
    world.insert_resource(FallbackErrorHandler(ignore));
    let period = rng.u32(2..150);
    world.add_observer(move |add: On<Add<Loot>>, labels: Query<&A>| {
        if labels.get(add.entity).is_ok_and(|it| it.0 % period == 1) {
            resume_unwind(Box::new("planned failure"));
        }
    });
    trust_watchers(&mut world);
    let free: Vec<_> = world.spawn_batch(vec![(); rng.usize(..600)]).collect();
    free.into_iter().for_each(|it| _ = world.despawn(it));
    world.insert_resource(Dice(rng.fork(), 0));

    let mut all = world.query::<(Entity, &A, Option<&Loot>, Option<&B>, Option<&C>, Has<Tag>)>();
    let mut lines = Vec::new();
    for _ in 0..3 {
        wave.run(&mut world);
        // A panic in the cloner is Bevy's own fault.
        let sound = all.iter(&world).filter(|it| it.1.0 % period != 1);
        let original = sound.max_by_key(|it| it.1).map(|it| it.0);
        let copy = original.map(|it| world.entity_mut(it).clone_and_spawn());

        let start = lines.len();
        lines.extend(
            all.iter(&world)
                .map(|(_, a, loot, b, c, tag)| format!("{:?}", (a, loot, b, c, tag))),
        );
        lines[start..].sort();
        let ids: EntityHashSet = all.iter(&world).map(|it| it.0).collect();
        lines.push(format!("{} ids", ids.len()));
        copy.into_iter().for_each(|it| _ = world.despawn(it));
    }
    lines
}

#[test]
fn a_world_stays_sound_after_panics_in_batches() {
    for seed in seeds(0..100) {
        let ours = match seed % 2 {
            0 => waves!(#[deferred]),
            _ => waves!(#[deferred(staged)]),
        };
        assert_same(
            &play(seed, waves!()),
            &play(seed, ours),
            &format!("seed {seed}"),
        );
    }
}
