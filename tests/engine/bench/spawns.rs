//! Spawns. In a tree, each entity counts as a change.

use bevy::prelude::*;
use lifecycle::SpawnBundle;
use lifecycle_engine::{Burning, Health, Velocity};

use crate::{
    harness::{Row, Scene, Systems, row, system},
    scenes::{expect, nothing, place, root, velocity},
};

const MOVING: Scene = Scene {
    set_up: nothing,
    check: expect::<(With<GlobalTransform>, With<Velocity>)>,
};

const HALF_BURNING: Scene = Scene {
    set_up: nothing,
    check: |world, count| {
        expect::<(With<Sprite>, With<Velocity>, With<Health>)>(world, count);
        expect::<With<Burning>>(world, count / 2);
    },
};

const UNDER_A_ROOT: Scene = Scene {
    set_up: |world, _| vec![root(world)],
    check: expect::<(With<Sprite>, With<ChildOf>)>,
};

const TREES: Scene = Scene {
    set_up: nothing,
    check: |world, count| expect::<With<ChildOf>>(world, count / 4 * 3),
};

#[derive(SpawnBundle)]
struct Enemy {
    sprite: Sprite,
    transform: Transform,
    velocity: Option<Velocity>,
    health: Option<Health>,
    burning: Option<Burning>,
}

const TWO_TUPLES: Systems = system!(|commands, work, art| {
    for i in 0..work.size {
        if i % 2 == 1 {
            commands.spawn((art.sprite(), place(i), velocity(i), Health(9), Burning));
        } else {
            commands.spawn((art.sprite(), place(i), velocity(i), Health(9)));
        }
    }
});

fn panel() -> Node {
    Node {
        width: px(40),
        height: px(10),
        ..default()
    }
}

pub fn rows() -> Vec<Row> {
    vec![
        row!(
            "Spawn `(Transform, Velocity)`",
            MOVING,
            |commands, work, _| {
                for i in 0..work.size {
                    commands.spawn((place(i), velocity(i)));
                }
            }
        )
        .with_best(
            "`spawn_batch`",
            system!(|commands, work, _| {
                commands.spawn_batch((0..work.size).map(|i| (place(i), velocity(i))));
            }),
        ),
        row!("Spawn a sprite", MOVING, |commands, work, art| {
            for i in 0..work.size {
                commands.spawn((art.sprite(), place(i), velocity(i)));
            }
        })
        .with_best(
            "`spawn_batch`",
            system!(|commands, work, art| {
                let art = art.clone();
                commands.spawn_batch(
                    (0..work.size).map(move |i| (art.sprite(), place(i), velocity(i))),
                );
            }),
        ),
        row!(
            "Spawn tiles with `ChildOf`",
            UNDER_A_ROOT,
            |commands, work, art| {
                for i in 0..work.size {
                    commands.spawn((art.sprite(), place(i), ChildOf(work.targets[0])));
                }
            }
        )
        .with_best(
            "`spawn_batch`",
            system!(|commands, work, art| {
                let (art, map) = (art.clone(), work.targets[0]);
                commands.spawn_batch(
                    (0..work.size).map(move |i| (art.sprite(), place(i), ChildOf(map))),
                );
            }),
        ),
        row!(
            "A sprite and two chained inserts",
            MOVING,
            |commands, work, art| {
                for i in 0..work.size {
                    commands
                        .spawn((art.sprite(), place(i)))
                        .insert(velocity(i))
                        .insert(Health(9));
                }
            }
        )
        .with_best(
            "A tuple",
            system!(|commands, work, art| {
                for i in 0..work.size {
                    commands.spawn((art.sprite(), place(i), velocity(i), Health(9)));
                }
            }),
        ),
        row!(
            "A mesh and two chained inserts",
            MOVING,
            |commands, work, art| {
                for i in 0..work.size {
                    commands
                        .spawn((art.mesh(), place(i)))
                        .insert(velocity(i))
                        .insert(Health(9));
                }
            }
        )
        .with_best(
            "A tuple",
            system!(|commands, work, art| {
                for i in 0..work.size {
                    commands.spawn((art.mesh(), place(i), velocity(i), Health(9)));
                }
            }),
        ),
        row!(
            "A sprite and inserts as statements",
            HALF_BURNING,
            |commands, work, art| {
                for i in 0..work.size {
                    let mut enemy = commands.spawn((art.sprite(), place(i)));
                    enemy.insert(velocity(i));
                    enemy.insert(Health(9));
                    if i % 2 == 1 {
                        enemy.insert(Burning);
                    }
                }
            }
        )
        .with_best("Two tuples", TWO_TUPLES),
        row!(
            "A sprite with optional fields",
            HALF_BURNING,
            |commands, work, art| {
                for i in 0..work.size {
                    let enemy = Enemy::builder().sprite(art.sprite()).transform(place(i));
                    let burning = (i % 2 == 1).then_some(Burning);
                    commands.spawn(
                        enemy
                            .velocity(velocity(i))
                            .health(Health(9))
                            .maybe_burning(burning)
                            .build(),
                    );
                }
            }
        )
        .with_best("Two tuples", TWO_TUPLES),
        row!(
            "Sprites by `with_children`",
            TREES,
            |commands, work, art| {
                for i in 0..work.size / 4 {
                    commands
                        .spawn((art.sprite(), place(i)))
                        .with_children(|parent| {
                            for i in 0..3 {
                                parent.spawn((art.sprite(), place(i)));
                            }
                        });
                }
            }
        ),
        row!("Sprites by `children![]`", TREES, |commands, work, art| {
            for i in 0..work.size / 4 {
                let part = |i| (art.sprite(), place(i));
                commands.spawn((part(i), children![part(0), part(1), part(2)]));
            }
        }),
        row!("UI nodes by `with_children`", TREES, |commands, work, _| {
            for _ in 0..work.size / 4 {
                commands.spawn(panel()).with_children(|parent| {
                    for _ in 0..3 {
                        parent.spawn(panel());
                    }
                });
            }
        }),
        row!("UI nodes by `children![]`", TREES, |commands, work, _| {
            for _ in 0..work.size / 4 {
                commands.spawn((panel(), children![panel(), panel(), panel()]));
            }
        }),
    ]
}
