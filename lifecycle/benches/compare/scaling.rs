//! Work whose cost could grow faster than its size.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

use crate::{
    changes::{all_gone, despawn, despawn_backwards},
    components::*,
    harness::{Contenders, Row, Scene, Work, both, expect, nothing},
};

/// Bevy needs minutes for more siblings than this.
const MOST_FOR_BEVY: usize = 20_000;

/// Calls `$action!(n)` for each `n` below 200.
macro_rules! two_hundred {
    ($action:ident) => { two_hundred!($action: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19) };
    ($action:ident: $($tens:literal)*) => { $(two_hundred!($action: $tens, 0 1 2 3 4 5 6 7 8 9);)* };
    ($action:ident: $tens:literal, $($ones:literal)*) => { $($action!({ 10 * $tens + $ones });)* };
}

pub fn rows() -> Vec<Row> {
    vec![
        Row::new("Spawn 200 bundle types, interleaved", many_types),
        Row::new("Insert across 1,000 archetypes", many_archetypes),
    ]
}

fn many_types(size: usize) -> Contenders {
    let scene = Scene {
        set_up: nothing,
        check: expect::<With<Position>>,
    };
    let by_hand = scene.by_hand(size, |world, targets| {
        macro_rules! spawn {
            ($n:expr) => {
                if $n < targets.len() {
                    world.spawn_batch(
                        ($n..targets.len())
                            .step_by(200)
                            .map(|i| (position(i), Kind::<$n>(0))),
                    );
                }
            };
        }
        two_hundred!(spawn);
    });
    Contenders {
        by_hand: Some(by_hand),
        ..both!(
            scene,
            size,
            #[deferred]
            |commands, targets| {
                let mut left = 0..targets.len();
                loop {
                    macro_rules! spawn {
                        ($n:expr) => {
                            let Some(i) = left.next() else { return };
                            commands.spawn((position(i), Kind::<$n>(0)));
                        };
                    }
                    two_hundred!(spawn);
                }
            }
        )
    }
}

/// The targets come from each archetype in turn.
fn many_archetypes(size: usize) -> Contenders {
    let scene = Scene {
        set_up: |world, count| {
            let spawn = |i: usize| {
                let mut entity = world.spawn(position(i));
                macro_rules! by_bit {
                    ($($bit:literal)*) => {$(
                        if (i % 1_000) & (1 << $bit) != 0 {
                            entity.insert(Flag::<$bit>::default());
                        }
                    )*};
                }
                by_bit!(0 1 2 3 4 5 6 7 8 9);
                entity.id()
            };
            (0..count).map(spawn).collect()
        },
        check: expect::<With<Health>>,
    };
    Contenders {
        by_hand: Some(scene.by_hand(size, |world, targets| {
            let archetypes = (0..targets.len().min(1_000))
                .map(|first| targets[first..].iter().step_by(1_000).rev());
            world.insert_batch(archetypes.flatten().map(|&entity| (entity, Health(1))));
        })),
        ..both!(
            scene,
            size,
            #[deferred]
            |commands, targets| {
                for &entity in targets {
                    commands.entity(entity).insert(Health(1));
                }
            }
        )
    }
}

/// Rows that are measured at several sizes, to show that the time for a change stays level.
pub fn growth_rows() -> Vec<Row> {
    vec![
        Row::new("Despawn siblings, oldest first", siblings),
        Row::new("Load a map of tiles and drop it", tile_map),
    ]
}

fn siblings(size: usize) -> Contenders {
    let scene = Scene {
        set_up: |world, count| {
            let parent = world.spawn(body(0)).id();
            world
                .spawn_batch((0..count).map(|i| (position(i), ChildOf(parent))))
                .collect()
        },
        check: |world, _| expect::<With<ChildOf>>(world, 0),
    };
    let Contenders { peer, ours, .. } = despawn(scene, size);
    Contenders {
        peer: peer.filter(|_| size <= MOST_FOR_BEVY),
        ours,
        by_hand: Some(scene.by_hand(size, despawn_backwards)),
        hecs: None,
    }
}

fn tile_map(size: usize) -> Contenders {
    macro_rules! contender {
        ($(#[$attr:meta])?) => {{
            $(#[$attr])?
            fn load(mut commands: Commands, mut work: ResMut<Work>) {
                let map = commands.spawn(body(0)).id();
                for i in 0..work.next_frame().len() {
                    commands.spawn((position(i), ChildOf(map)));
                }
            }

            $(#[$attr])?
            fn unload(mut commands: Commands, map: Single<Entity, With<Children>>) {
                commands.entity(*map).despawn();
            }

            Scene { set_up: nothing, check: all_gone }.system(size, (load, unload).chain())
        }};
    }
    Contenders::pair(contender!(), contender!(#[deferred]))
}
