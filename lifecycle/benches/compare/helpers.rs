//! Helpers with the attribute: against the same loop in the system, and against Bevy when given its type.

use std::hint::black_box;

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

use crate::{
    changes::{SPAWNED, all_gone, bodies},
    components::*,
    harness::{Contenders, Row, Scene, Work},
};

/// Compiles a helper with and without the attribute. Neither is inlined, as in a game's other module.
macro_rules! helper {
    ($plain:ident, $attributed:ident, |$commands:ident, $i:pat_param, $target:pat_param| $body:expr) => {
        #[inline(never)]
        fn $plain($commands: &mut Commands, $i: usize, $target: Entity) {
            $body;
        }

        #[deferred]
        #[inline(never)]
        fn $attributed($commands: &mut Commands, $i: usize, $target: Entity) {
            $body;
        }
    };
}
helper!(plain_spawn, spawn, |commands, i, _| commands
    .spawn(black_box(body(i))));
helper!(plain_replace, replace, |commands, i, target| commands
    .entity(target)
    .insert(position(i)));
helper!(plain_despawn, despawn, |commands, _, target| commands
    .entity(target)
    .despawn());

/// A system that calls the helper for each change.
macro_rules! calling {
    ($(#[$attr:meta])? $helper:ident) => {{
        $(#[$attr])?
        fn system(mut commands: Commands, mut work: ResMut<Work>) {
            for (i, &target) in work.next_frame().iter().enumerate() {
                $helper(&mut commands, i, target);
            }
        }
        system
    }};
}

#[deferred]
fn in_the_system(mut commands: Commands, mut work: ResMut<Work>) {
    for i in 0..work.next_frame().len() {
        commands.spawn(black_box(body(i)));
    }
}

#[deferred]
fn in_a_helper(mut commands: Commands, mut work: ResMut<Work>) {
    #[deferred]
    #[inline(never)]
    fn spawn_all(commands: &mut Commands, count: usize) {
        for i in 0..count {
            commands.spawn(black_box(body(i)));
        }
    }

    spawn_all(&mut commands, work.next_frame().len());
}

pub fn rows() -> Vec<Row> {
    macro_rules! row {
        ($name:literal, $scene:expr, $peer:expr, $ours:expr) => {
            Row::new($name, |size| {
                Contenders::pair($scene.system(size, $peer), $scene.system(size, $ours))
            })
        };
    }
    const KEPT: Scene = Scene {
        set_up: bodies,
        ..SPAWNED
    };
    const GONE: Scene = Scene {
        set_up: bodies,
        check: all_gone,
    };
    vec![
        row!(
            "A helper's loop, against the loop in the system",
            SPAWNED,
            in_the_system,
            in_a_helper
        ),
        row!(
            "A helper for each spawn, against the loop in the system",
            SPAWNED,
            in_the_system,
            calling!(
                #[deferred]
                spawn
            )
        ),
        row!(
            "A helper given Bevy's type: spawn",
            SPAWNED,
            calling!(plain_spawn),
            calling!(spawn)
        ),
        row!(
            "A helper given Bevy's type: insert",
            KEPT,
            calling!(plain_replace),
            calling!(replace)
        ),
        row!(
            "A helper given Bevy's type: despawn",
            GONE,
            calling!(plain_despawn),
            calling!(despawn)
        ),
    ]
}
