//! Plain components: no hook or observer is involved unless a row says so.

use std::hint::black_box;

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

use crate::{
    components::*,
    harness::{Contenders, Row, Scene, Work, both, expect, nothing, shuffled},
    peer,
};

pub const SPAWNED: Scene = Scene {
    set_up: nothing,
    check: expect::<(With<Position>, With<Velocity>, With<Health>)>,
};

pub fn bodies(world: &mut World, count: usize) -> Vec<Entity> {
    world.spawn_batch((0..count).map(body)).collect()
}

fn positions(world: &mut World, count: usize) -> Vec<Entity> {
    world.spawn_batch((0..count).map(position)).collect()
}

pub fn all_gone(world: &mut World, _: usize) {
    expect::<With<Position>>(world, 0);
}

/// The limit for spawns: fill a `Vec` that is kept, and hand it to `World::spawn_batch`.
pub fn spawn_from_vec() -> impl FnMut(&mut World, &[Entity]) {
    let mut bundles = Vec::new();
    move |world, targets| {
        for i in 0..targets.len() {
            bundles.push(black_box(body(i)));
        }
        world.spawn_batch(bundles.drain(..));
    }
}

pub fn despawn_backwards(world: &mut World, targets: &[Entity]) {
    for &entity in targets.iter().rev() {
        world.despawn(entity);
    }
}

pub fn despawn_sorted() -> impl FnMut(&mut World, &[Entity]) {
    let mut rows = Vec::new();
    move |world, targets| {
        rows.extend(
            targets
                .iter()
                .map(|&it| (world.entity(it).location().table_row.index_u32(), it)),
        );
        rows.sort_unstable_by_key(|&(row, _)| row);
        for (_, entity) in rows.drain(..).rev() {
            world.despawn(entity);
        }
    }
}

pub fn rows() -> Vec<Row> {
    vec![
        Row::new("Spawn in a plain loop", |size| Contenders {
            by_hand: Some(SPAWNED.by_hand(size, spawn_from_vec())),
            hecs: Some(peer::spawn(size)),
            ..both!(
                SPAWNED,
                size,
                #[deferred]
                |commands, targets| {
                    for i in 0..targets.len() {
                        commands.spawn(body(i));
                    }
                }
            )
        }),
        Row::new("Spawn, against `Commands::spawn_batch`", |size| {
            fn peer(mut commands: Commands, mut work: ResMut<Work>) {
                commands.spawn_batch((0..work.next_frame().len()).map(body));
            }

            #[deferred]
            fn ours(mut commands: Commands, mut work: ResMut<Work>) {
                for i in 0..work.next_frame().len() {
                    commands.spawn(body(i));
                }
            }

            Contenders {
                by_hand: Some(SPAWNED.by_hand(size, |world, targets| {
                    world.spawn_batch((0..targets.len()).map(body));
                })),
                ..Contenders::pair(SPAWNED.system(size, peer), SPAWNED.system(size, ours))
            }
        }),
        Row::new("Spawn three bundle types, interleaved", |size| {
            let scene = Scene {
                set_up: nothing,
                check: expect::<With<Position>>,
            };
            Contenders {
                by_hand: Some(scene.by_hand(size, |world, targets| {
                    let every_third = |first| (first..targets.len()).step_by(3);
                    world.spawn_batch(every_third(0).map(body));
                    world.spawn_batch(every_third(1).map(|i| (position(i), velocity(i))));
                    world.spawn_batch(every_third(2).map(|i| (position(i), health(i), Tag)));
                })),
                ..both!(
                    scene,
                    size,
                    #[deferred]
                    |commands, targets| {
                        for i in 0..targets.len() {
                            match i % 3 {
                                0 => commands.spawn(body(i)),
                                1 => commands.spawn((position(i), velocity(i))),
                                _ => commands.spawn((position(i), health(i), Tag)),
                            };
                        }
                    }
                )
            }
        }),
        Row::new("Spawn, keeping each id", |size| Contenders {
            by_hand: Some(SPAWNED.by_hand(size, |world, targets| {
                for i in 0..targets.len() {
                    black_box(world.spawn(body(i)).id());
                }
            })),
            ..both!(
                SPAWNED,
                size,
                #[deferred]
                |commands, targets| {
                    for i in 0..targets.len() {
                        black_box(commands.spawn(body(i)).id());
                    }
                }
            )
        }),
        Row::new("Spawn and two chained inserts", |size| Contenders {
            by_hand: Some(SPAWNED.by_hand(size, spawn_from_vec())),
            ..both!(
                SPAWNED,
                size,
                #[deferred]
                |commands, targets| {
                    for i in 0..targets.len() {
                        commands
                            .spawn(position(i))
                            .insert(velocity(i))
                            .insert(health(i));
                    }
                }
            )
        }),
        Row::new("Spawn and two inserts as statements", |size| {
            both!(
                SPAWNED,
                size,
                #[deferred]
                |commands, targets| {
                    for i in 0..targets.len() {
                        let mut entity = commands.spawn(position(i));
                        entity.insert(velocity(i));
                        entity.insert(health(i));
                    }
                }
            )
        }),
        Row::new("Spawn with an optional field, set in every tenth", |size| {
            #[derive(SpawnBundle)]
            struct Unit {
                body: Body,
                tag: Option<Tag>,
            }

            both!(
                SPAWNED,
                size,
                #[deferred]
                |commands, targets| {
                    for i in 0..targets.len() {
                        commands.spawn(Unit {
                            body: body(i),
                            tag: (i % 10 == 9).then_some(Tag),
                        });
                    }
                }
            )
        }),
        Row::new("Three chained inserts", |size| {
            let scene = Scene {
                set_up: positions,
                check: expect::<(With<Velocity>, With<Health>, With<Tag>)>,
            };
            Contenders {
                by_hand: Some(scene.by_hand(size, |world, targets| {
                    let all = targets.iter().enumerate().rev();
                    world.insert_batch(all.map(|(i, &it)| (it, (velocity(i), health(i), Tag))));
                })),
                ..both!(
                    scene,
                    size,
                    #[deferred]
                    |commands, targets| {
                        for (i, &entity) in targets.iter().enumerate() {
                            commands
                                .entity(entity)
                                .insert(velocity(i))
                                .insert(health(i))
                                .insert(Tag);
                        }
                    }
                )
            }
        }),
        Row::new("Insert", |size| {
            let scene = Scene {
                set_up: bodies,
                check: expect::<With<Kind<0>>>,
            };
            Contenders {
                by_hand: Some(scene.by_hand(size, |world, targets| {
                    world.insert_batch(targets.iter().rev().map(|&it| (it, Kind::<0>(1))));
                })),
                hecs: Some(peer::insert(size)),
                ..both!(
                    scene,
                    size,
                    #[deferred]
                    |commands, targets| {
                        for &entity in targets {
                            commands.entity(entity).insert(Kind::<0>(1));
                        }
                    }
                )
            }
        }),
        Row::new("Remove", |size| {
            let scene = Scene {
                set_up: bodies,
                check: expect::<(With<Position>, Without<Health>)>,
            };
            Contenders {
                by_hand: Some(scene.by_hand(size, |world, targets| {
                    for &entity in targets.iter().rev() {
                        world.entity_mut(entity).remove::<Health>();
                    }
                })),
                hecs: Some(peer::remove(size)),
                ..both!(
                    scene,
                    size,
                    #[deferred]
                    |commands, targets| {
                        for &entity in targets {
                            commands.entity(entity).remove::<Health>();
                        }
                    }
                )
            }
        }),
        Row::new("Despawn in query order", |size| {
            let scene = Scene {
                set_up: bodies,
                check: all_gone,
            };
            Contenders {
                by_hand: Some(scene.by_hand(size, despawn_backwards)),
                hecs: Some(peer::despawn(size, false)),
                ..despawn(scene, size)
            }
        }),
        Row::new("Despawn in random order", |size| {
            let scene = Scene {
                set_up: |world, count| shuffled(bodies(world, count)),
                check: all_gone,
            };
            Contenders {
                by_hand: Some(scene.by_hand(size, despawn_sorted())),
                hecs: Some(peer::despawn(size, true)),
                ..despawn(scene, size)
            }
        }),
        Row::new("Despawn a random tenth", |size| {
            let scene = Scene {
                set_up: |world, count| shuffled(bodies(world, 10 * count))[..count].to_vec(),
                check: |world, count| expect::<With<Position>>(world, 9 * count),
            };
            Contenders {
                by_hand: Some(scene.by_hand(size, despawn_sorted())),
                ..despawn(scene, size)
            }
        }),
        Row::new("Mix: despawn one, spawn one, tag one", |size| {
            mix(size, |world, count| {
                let all = bodies(world, 2 * count);
                let (stay, go): (Vec<_>, _) = all.chunks(2).map(|pair| (pair[0], pair[1])).unzip();
                world.insert_resource(Neighbours(stay.into_iter()));
                go
            })
        }),
        Row::new("Mix, tagging in another table", |size| {
            mix(size, |world, count| {
                let stay = positions(world, count);
                world.insert_resource(Neighbours(stay.into_iter()));
                bodies(world, count)
            })
        }),
        Row::new("Parents with two children", |size| {
            let scene = Scene {
                set_up: nothing,
                check: |world, count| expect::<With<ChildOf>>(world, 2 * count),
            };
            both!(
                scene,
                size,
                #[deferred]
                |commands, targets| {
                    for i in 0..targets.len() {
                        commands.spawn(body(i)).with_children(|parent| {
                            parent.spawn(position(i));
                            parent.spawn(position(i));
                        });
                    }
                }
            )
        }),
        Row::new("The attribute on an observer", observer),
        Row::new("A method that is not batched", |size| {
            let scene = Scene {
                set_up: bodies,
                check: expect::<With<Kind<0>>>,
            };
            both!(
                scene,
                size,
                #[deferred]
                |commands, targets| {
                    for &entity in targets {
                        commands.entity(entity).insert_if_new(Kind::<0>(1));
                    }
                }
            )
        }),
    ]
}

pub fn despawn(scene: Scene, size: usize) -> Contenders {
    both!(
        scene,
        size,
        #[deferred]
        |commands, targets| {
            for &entity in targets {
                commands.entity(entity).despawn();
            }
        }
    )
}

/// One entity to tag for each that goes.
#[derive(Resource)]
struct Neighbours(std::vec::IntoIter<Entity>);

/// Each change is the three calls.
fn mix(size: usize, set_up: fn(&mut World, usize) -> Vec<Entity>) -> Contenders {
    macro_rules! system {
        ($(#[$attr:meta])? $name:ident) => {
            $(#[$attr])?
            fn $name(mut commands: Commands, mut work: ResMut<Work>, mut neighbours: ResMut<Neighbours>) {
                for (i, &entity) in work.next_frame().iter().enumerate() {
                    commands.entity(entity).despawn();
                    commands.spawn(body(i));
                    commands.entity(neighbours.0.next().unwrap()).insert(Tag);
                }
            }
        };
    }
    system!(peer);
    system!(
        #[deferred]
        ours
    );

    let scene = Scene {
        set_up,
        check: |world, count| {
            expect::<With<Position>>(world, 2 * count);
            expect::<With<Tag>>(world, count);
        },
    };
    let by_hand = scene.by_hand(size, |world, targets| {
        let neighbours = &mut world.resource_mut::<Neighbours>().0;
        let tags: Vec<_> = neighbours
            .take(targets.len())
            .map(|entity| (entity, Tag))
            .collect();
        despawn_backwards(world, targets);
        world.insert_batch(tags.into_iter().rev());
        world.spawn_batch((0..targets.len()).map(body));
    });
    Contenders {
        by_hand: Some(by_hand),
        ..Contenders::pair(scene.system(size, peer), scene.system(size, ours))
    }
}

/// Each change is one event, whose observer tags the entity and spawns another.
fn observer(size: usize) -> Contenders {
    #[derive(EntityEvent)]
    struct Hit(Entity);

    macro_rules! contender {
        ($(#[$attr:meta])?) => {{
            $(#[$attr])?
            fn react(hit: On<Hit>, mut commands: Commands) {
                commands.entity(hit.0).insert(Tag);
                commands.spawn(body(0));
            }

            let scene = Scene {
                set_up: |world, count| {
                    if world.query::<&Observer>().iter(world).next().is_none() {
                        world.add_observer(react);
                    }
                    bodies(world, count)
                },
                check: |world, count| {
                    expect::<With<Position>>(world, 2 * count);
                    expect::<With<Tag>>(world, count);
                },
            };
            scene.system(size, |mut commands: Commands, mut work: ResMut<Work>| {
                work.next_frame().iter().for_each(|&entity| commands.trigger(Hit(entity)));
            })
        }};
    }
    Contenders::pair(contender!(), contender!(#[deferred]))
}
