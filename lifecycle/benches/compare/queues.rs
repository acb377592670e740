//! The other ways to record: staged, from several threads, and the two plain queues.

use bevy_ecs::prelude::*;
use bevy_tasks::{ComputeTaskPool, ParallelSlice, TaskPool};
use lifecycle::prelude::*;

use crate::{
    changes::{SPAWNED, all_gone, bodies, despawn_backwards, spawn_from_vec},
    components::{Kind, body},
    harness::{Contenders, Row, Scene, Work, expect},
};

pub fn rows() -> Vec<Row> {
    vec![
        Row::new("Spawn from a staged system", staged),
        Row::new(
            "Insert from all threads, against `ParallelCommands`",
            parallel,
        ),
        Row::new("`SpawnQueue`, against a `Vec` of boxed closures", |size| {
            let mut closures: Vec<Box<dyn FnOnce(&mut World) -> Entity>> = Vec::new();
            let peer = SPAWNED.by_hand(size, move |world, targets| {
                for i in 0..targets.len() {
                    let bundle = body(i);
                    closures.push(Box::new(move |world| world.spawn(bundle).id()));
                }
                let ids: Vec<_> = closures.drain(..).map(|spawn| spawn(world)).collect();
                assert_eq!(ids.len(), targets.len());
            });
            let mut queue = SpawnQueue::default();
            let ours = SPAWNED.by_hand(size, move |world, targets| {
                for i in 0..targets.len() {
                    queue.enqueue(body(i));
                }
                assert_eq!(queue.flush(world).len(), targets.len());
            });
            Contenders {
                by_hand: Some(SPAWNED.by_hand(size, spawn_from_vec())),
                ..Contenders::pair(peer, ours)
            }
        }),
        Row::new("`DespawnQueue`, against a `Vec` and a plain loop", |size| {
            let scene = Scene {
                set_up: bodies,
                check: all_gone,
            };
            let mut entities = Vec::new();
            let peer = scene.by_hand(size, move |world, targets| {
                entities.extend_from_slice(targets);
                let despawned = entities
                    .drain(..)
                    .filter(|&entity| world.try_despawn(entity).is_ok());
                assert_eq!(despawned.count(), targets.len());
            });
            let mut queue = DespawnQueue::default();
            let ours = scene.by_hand(size, move |world, targets| {
                queue.extend(targets.iter().copied());
                assert_eq!(queue.flush(world), targets.len());
            });
            Contenders {
                by_hand: Some(scene.by_hand(size, despawn_backwards)),
                ..Contenders::pair(peer, ours)
            }
        }),
    ]
}

fn staged(size: usize) -> Contenders {
    macro_rules! system {
        ($(#[$attr:meta])? $name:ident) => {
            $(#[$attr])?
            fn $name(mut commands: Commands, mut work: ResMut<Work>) {
                for i in 0..work.next_frame().len() {
                    commands.spawn(body(i));
                }
            }
        };
    }
    system!(peer);
    system!(
        #[deferred(staged)]
        ours
    );
    Contenders::pair(
        SPAWNED.system(size, peer),
        SPAWNED.system(size, (ours, flush_entity_queues).chain()),
    )
}

/// One scope for each entity, as in the body of a `par_iter`.
fn parallel(size: usize) -> Contenders {
    macro_rules! system {
        ($(#[$attr:meta])? $name:ident) => {
            $(#[$attr])?
            fn $name(commands: ParallelCommands, mut work: ResMut<Work>) {
                let pool = ComputeTaskPool::get_or_init(TaskPool::default);
                work.next_frame().par_splat_map(pool, None, |_, share| {
                    for &entity in share {
                        commands.command_scope(|mut commands| {
                            commands.entity(entity).insert(Kind::<0>(1));
                        });
                    }
                });
            }
        };
    }
    system!(peer);
    system!(
        #[deferred]
        ours
    );
    let scene = Scene {
        set_up: bodies,
        check: expect::<With<Kind<0>>>,
    };
    Contenders::pair(scene.system(size, peer), scene.system(size, ours))
}
