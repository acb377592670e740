//! Entities with a hook and an observer, as most visible ones in a Bevy game are.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

use crate::{
    changes::{all_gone, despawn_sorted},
    components::*,
    harness::{Contenders, Row, Scene, both, expect, nothing, shuffled},
};

const SPAWNED: Scene = Scene {
    set_up: |world, count| {
        watch_sprites(world);
        nothing(world, count)
    },
    check: |world, count| {
        expect::<(With<Sprite>, With<Health>)>(world, count);
        let calls = world.resource::<SpriteCalls>();
        assert_eq!((calls.hook, calls.observer), (count, count));
    },
};

fn sprites(world: &mut World, count: usize) -> Vec<Entity> {
    watch_sprites(world);
    world
        .spawn_batch((0..count).map(|i| (Sprite::default(), health(i))))
        .collect()
}

fn spawn_tuples(world: &mut World, targets: &[Entity]) {
    world.spawn_batch((0..targets.len()).map(|i| (Sprite::default(), velocity(i), health(i))));
}

pub fn rows() -> Vec<Row> {
    vec![
        Row::new("Sprites: spawn", |size| Contenders {
            by_hand: Some(SPAWNED.by_hand(size, spawn_tuples)),
            ..both!(
                SPAWNED,
                size,
                #[deferred]
                |commands, targets| {
                    for i in 0..targets.len() {
                        commands.spawn((Sprite::default(), velocity(i), health(i)));
                    }
                }
            )
        }),
        Row::new("Sprites: spawn and two chained inserts", |size| {
            Contenders {
                by_hand: Some(SPAWNED.by_hand(size, |world, targets| {
                    for i in 0..targets.len() {
                        world
                            .spawn(Sprite::default())
                            .insert((velocity(i), health(i)));
                    }
                })),
                ..both!(
                    SPAWNED,
                    size,
                    #[deferred]
                    |commands, targets| {
                        for i in 0..targets.len() {
                            commands
                                .spawn(Sprite::default())
                                .insert(velocity(i))
                                .insert(health(i));
                        }
                    }
                )
            }
        }),
        Row::new("Sprites: tag", |size| {
            let scene = Scene {
                set_up: sprites,
                check: expect::<With<Tag>>,
            };
            Contenders {
                by_hand: Some(scene.by_hand(size, |world, targets| {
                    world.insert_batch(targets.iter().rev().map(|&entity| (entity, Tag)));
                })),
                ..both!(
                    scene,
                    size,
                    #[deferred]
                    |commands, targets| {
                        for &entity in targets {
                            commands.entity(entity).insert(Tag);
                        }
                    }
                )
            }
        }),
        Row::new("Sprites, relaxed: spawn and two chained inserts", |size| {
            Contenders {
                by_hand: Some(SPAWNED.by_hand(size, spawn_tuples)),
                ..both!(
                    SPAWNED,
                    size,
                    #[deferred(relaxed)]
                    |commands, targets| {
                        for i in 0..targets.len() {
                            commands
                                .spawn(Sprite::default())
                                .insert(velocity(i))
                                .insert(health(i));
                        }
                    }
                )
            }
        }),
        Row::new("Sprites, relaxed: despawn in random order", |size| {
            let scene = Scene {
                set_up: |world, count| shuffled(sprites(world, count)),
                check: |world, count| {
                    all_gone(world, count);
                    assert_eq!(world.resource::<SpriteCalls>().observer, 2 * count);
                },
            };
            Contenders {
                by_hand: Some(scene.by_hand(size, despawn_sorted())),
                ..both!(
                    scene,
                    size,
                    #[deferred(relaxed)]
                    |commands, targets| {
                        for &entity in targets {
                            commands.entity(entity).despawn();
                        }
                    }
                )
            }
        }),
    ]
}
