//! Work that is shaped against batching. Each row has a size of its own.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

use crate::{
    changes::{all_gone, bodies, despawn},
    components::*,
    harness::{Row, Scene, both, expect, nothing},
};

const SPAWNS: Scene = Scene {
    set_up: nothing,
    check: expect::<With<Position>>,
};

const EDITS: Scene = Scene {
    set_up: bodies,
    check: expect::<With<Tag>>,
};

macro_rules! kinds {
    ($($n:literal)*) => { ($(Kind::<$n>(0),)*) };
}

pub fn ten(i: usize) -> impl Bundle {
    (position(i), kinds!(0 1 2 3 4 5 6 7 8))
}

/// Calls `$action!(n)` for each `n` below 20.
macro_rules! twenty {
    ($action:ident) => { twenty!($action: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19) };
    ($action:ident: $($n:literal)*) => { $($action!($n);)* };
}

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    vec![
        Row::new("1,000 chains that repeat a type, between other spawns", |_| {
            both!(SPAWNS, 1_000, #[deferred] |commands, targets| {
                for i in 0..targets.len() / 2 {
                    commands.spawn(ten(i)).insert(Kind::<3>(1));
                    commands.spawn(body(i));
                }
            })
        }),
        Row::new("Twenty spawns of twenty types", |_| {
            both!(SPAWNS, 20, #[deferred] |commands, _targets| {
                macro_rules! spawn {
                    ($n:literal) => { commands.spawn((position($n), Kind::<$n>(0))) };
                }
                twenty!(spawn);
            })
        }),
        Row::new("Twenty inserts of twenty types", |_| {
            both!(EDITS, 20, #[deferred] |commands, targets| {
                macro_rules! insert {
                    ($n:literal) => { commands.entity(targets[$n]).insert((Tag, Kind::<$n>(0))) };
                }
                twenty!(insert);
            })
        }),
        Row::new("1,000 spawns, each with one insert as a statement", |_| {
            both!(SPAWNS, 1_000, #[deferred] |commands, targets| {
                for i in 0..targets.len() {
                    let mut entity = commands.spawn(position(i));
                    entity.insert(health(i));
                }
            })
        }),
        Row::new("1,000 inserts, each after a remove of the same component", |_| {
            both!(EDITS, 1_000, #[deferred] |commands, targets| {
                for &entity in targets {
                    commands.entity(entity).remove::<Health>();
                    commands.entity(entity).insert((Tag, Health(1)));
                    commands.entity(entity).remove::<Health>();
                }
            })
        }),
        Row::new("1,000 inserts that overwrite one entity's value", |_| {
            let scene = Scene { check: |world, count| expect::<With<Tag>>(world, count / 1_000), ..EDITS };
            both!(scene, 1_000, #[deferred] |commands, targets| {
                for i in 0..targets.len() {
                    commands.entity(targets[0]).insert((Tag, health(i)));
                }
            })
        }),
        Row::new("1,000 inserts on dead entities", |_| {
            let scene = Scene {
                set_up: |world, count| {
                    let all = bodies(world, count);
                    all.iter().for_each(|&entity| _ = world.despawn(entity));
                    all
                },
                check: all_gone,
            };
            both!(scene, 1_000, #[deferred] |commands, targets| {
                for &entity in targets {
                    commands.entity(entity).try_insert(Tag);
                }
            })
        }),
        Row::new("1,000 inserts, each followed by an event", |_| {
            #[derive(Event)]
            struct Tagged;

            both!(EDITS, 1_000, #[deferred] |commands, targets| {
                for &entity in targets {
                    commands.entity(entity).insert(Tag);
                    commands.trigger(Tagged);
                }
            })
        }),
        Row::new("A spawn with inserts as statements, 10,000 edits, and despawns that repeat", |_| {
            let scene = Scene { check: |world, count| expect::<With<Tag>>(world, count / 10 * 9), ..EDITS };
            both!(scene, 10_000, #[deferred] |commands, targets| {
                let (edited, doomed) = targets.split_at(9_000);
                edited[..4].iter().for_each(|&entity| _ = commands.entity(entity).insert(Tag));
                let mut entity = commands.spawn(position(0));
                entity.insert(health(0));
                for &entity in &edited[4..] {
                    commands.entity(entity).insert(Tag);
                    commands.entity(entity).remove::<Health>();
                }
                for &entity in doomed {
                    commands.entity(entity).try_despawn();
                    commands.entity(entity).try_despawn();
                }
            })
        }),
        Row::new("Despawn the two oldest children of ten families of 2,000", |_| {
            let scene = Scene {
                set_up: |world, count| {
                    let family = |_| {
                        let parent = world.spawn(position(0)).id();
                        let children = (0..2_000).map(|i| (position(i), ChildOf(parent)));
                        world.spawn_batch(children).collect()
                    };
                    let families: Vec<Vec<_>> = (0..10).map(family).collect();
                    (0..count).map(|i| families[i / 2 % 10][i / 20 * 2 + i % 2]).collect()
                },
                check: |world, count| expect::<With<ChildOf>>(world, 20_000 - count),
            };
            despawn(scene, 20)
        }),
        Row::new("Despawn 1,000 links of a rope from its end", |_| {
            let scene = Scene {
                set_up: |world, count| {
                    let mut rope = vec![world.spawn(position(0)).id()];
                    for i in 1..count {
                        rope.push(world.spawn((position(i), ChildOf(rope[i - 1]))).id());
                    }
                    rope.reverse();
                    rope
                },
                check: all_gone,
            };
            despawn(scene, 1_000)
        }),
    ]
}
