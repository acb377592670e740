//! Spawns. In a tree, each entity counts as a change.

use bevy::prelude::*;
use lifecycle_engine::{Health, Velocity, View};

use crate::{
    harness::{Row, Scene, row, system},
    scenes::{expect, nothing, place, velocity},
};

const MOVING: Scene = Scene {
    set_up: nothing,
    check: expect::<(With<GlobalTransform>, With<Velocity>)>,
};

const TREES: Scene = Scene {
    set_up: nothing,
    check: |world, count| expect::<With<ChildOf>>(world, count / 4 * 3),
};

pub fn rows() -> Vec<Row> {
    let sprites = system!(|commands, work, art| {
        let art = art.clone();
        let sprite = move |i| (art.sprite(), place(i), velocity(i), Health(9));
        commands.spawn_batch((0..work.size).map(sprite));
    });
    let meshes = system!(|commands, work, art| {
        let art = art.clone();
        let mesh = move |i| (art.cube(0), place(i), velocity(i), Health(9));
        commands.spawn_batch((0..work.size).map(mesh));
    });
    let chained_sprites = row!(
        "Spawn sprites, with two chained inserts",
        MOVING,
        |commands, work, art| {
            for i in 0..work.size {
                let sprite = (art.sprite(), place(i));
                commands.spawn(sprite).insert(velocity(i)).insert(Health(9));
            }
        }
    );
    let chained_meshes = row!(
        "Spawn meshes, with two chained inserts",
        MOVING,
        |commands, work, art| {
            for i in 0..work.size {
                let mesh = (art.cube(0), place(i));
                commands.spawn(mesh).insert(velocity(i)).insert(Health(9));
            }
        }
    );
    let tuples = row!("Spawn sprites as tuples", MOVING, |commands, work, art| {
        for i in 0..work.size {
            commands.spawn((art.sprite(), place(i), velocity(i), Health(9)));
        }
    });
    let statements = row!(
        "Spawn sprites, with two inserts as statements",
        MOVING,
        |commands, work, art| {
            for i in 0..work.size {
                let mut enemy = commands.spawn((art.sprite(), place(i)));
                enemy.insert(velocity(i));
                enemy.insert(Health(9));
            }
        }
    );
    let ui = row!(
        "Spawn UI nodes by `with_children`",
        TREES,
        |commands, work, _| {
            for _ in 0..work.size / 4 {
                commands.spawn(panel()).with_children(|parent| {
                    (0..3).for_each(|_| _ = parent.spawn(panel()));
                });
            }
        }
    );
    vec![
        chained_sprites.with_best(sprites),
        Row {
            view: View::Solid,
            ..chained_meshes.with_best(meshes)
        },
        tuples.with_best(sprites),
        statements.with_best(sprites),
        ui,
    ]
}

fn panel() -> impl Bundle {
    let (width, height) = (px(40), px(10));
    (
        Node {
            width,
            height,
            ..default()
        },
        BackgroundColor(Color::WHITE),
    )
}
