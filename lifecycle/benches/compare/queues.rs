//! `SpawnQueue` and `DespawnQueue`, against the queues that one would write oneself.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

use crate::{
    changes::{SPAWNED, all_gone, bodies, despawn_backwards, spawn_from_vec},
    components::body,
    harness::{Contenders, Row, Scene},
};

pub fn rows() -> Vec<Row> {
    vec![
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
