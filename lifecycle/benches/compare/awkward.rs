//! Work that is shaped against batching. Each row has a size of its own.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

use crate::{
    changes::{all_gone, bodies, despawn},
    components::*,
    harness::{Contenders, Row, Scene, Work, both, expect, nothing},
};

const SPAWNS: Scene = Scene {
    set_up: nothing,
    check: expect::<With<Position>>,
};

const EDITS: Scene = Scene {
    set_up: bodies,
    check: expect::<With<Tag>>,
};

#[derive(Event)]
struct Tagged;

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

fn gradually(set_up: fn(&mut World, usize) -> Vec<Entity>) -> Contenders {
    #[deferred]
    fn ours(mut commands: Commands, mut work: ResMut<Work>) {
        for &root in work.next_frame() {
            commands.entity(root).despawn_gradually();
        }
    }

    let scene = Scene {
        set_up,
        check: all_gone,
    };
    Contenders {
        ours: scene.system(1_000, ours),
        ..despawn(scene, 1_000)
    }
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
        Row::new("Twenty types inserted in turn on twenty entities", |_| {
            both!(EDITS, 20, #[deferred] |commands, targets| {
                for &entity in targets {
                    macro_rules! insert {
                        ($n:literal) => { commands.entity(entity).insert(Kind::<$n>(0)) };
                    }
                    commands.entity(entity).insert(Tag);
                    twenty!(insert);
                }
            })
        }),
        Row::new("200 spawns, each with ten inserts in a shuffled order", |_| {
            both!(SPAWNS, 200, #[deferred] |commands, targets| {
                let (mut order, mut rng) = ([0, 1, 2, 3, 4, 5, 6, 7, 8, 9], fastrand::Rng::with_seed(1));
                for i in 0..targets.len() {
                    let mut item = commands.spawn(position(i));
                    rng.shuffle(&mut order);
                    for kind in order {
                        macro_rules! insert {
                            ($n:literal) => { if kind == $n { item.insert(Kind::<$n>(0)); } };
                        }
                        twenty!(insert: 0 1 2 3 4 5 6 7 8 9);
                    }
                }
            })
        }),
        Row::new("Despawn and spawn for a third of 3,000, tag another third", |_| {
            let scene = Scene { check: |world, count| expect::<With<Tag>>(world, count / 3), ..EDITS };
            both!(scene, 3_000, #[deferred] |commands, targets| {
                for (i, &entity) in targets.iter().enumerate() {
                    if i % 3 == 0 {
                        commands.entity(entity).despawn();
                        commands.spawn(body(i));
                    } else if i % 3 == 1 {
                        commands.entity(entity).insert(Tag);
                    }
                }
            })
        }),
        Row::new("1,000 chains that end in `ChildOf`, between other spawns", |_| {
            both!(SPAWNS, 2_000, #[deferred] |commands, targets| {
                for i in 0..targets.len() / 2 {
                    let parent = commands.spawn(body(i)).id();
                    commands.spawn(position(i)).insert(health(i)).insert(ChildOf(parent));
                }
            })
        }),
        Row::new("`despawn_gradually` of 1,000 lone entities, against `despawn`", |_| gradually(bodies)),
        Row::new("`despawn_gradually` of 1,000 trees of four, against `despawn`", |_| {
            gradually(|world, count| {
                let tree = |i| world.spawn((body(i), children![body(i), body(i), body(i)])).id();
                (0..count).map(tree).collect()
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
            both!(EDITS, 1_000, #[deferred] |commands, targets| {
                for &entity in targets {
                    commands.entity(entity).insert(Tag);
                    commands.trigger(Tagged);
                }
            })
        }),
        Row::new("1,000 inserts, each followed by an event, from a staged system", |_| {
            both!(EDITS, 1_000, #[deferred(staged)] then flush_entity_queues, |commands, targets| {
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
