//! Despawns of sprites. In a tree, each entity counts as a change.

use bevy::prelude::*;

use crate::{
    harness::{Row, Scene, row, system},
    scenes::{expect, random_tenth, root, sprites, tiles},
};

fn despawn(name: &'static str, scene: Scene) -> Row {
    row!(name, scene, |commands, work, _| {
        for &entity in &work.targets {
            commands.entity(entity).despawn();
        }
    })
}

fn leaving_none(set_up: fn(&mut World, usize) -> Vec<Entity>) -> Scene {
    Scene {
        set_up,
        check: |world, _| expect::<With<Sprite>>(world, 0),
    }
}

pub fn rows() -> Vec<Row> {
    let tenth = Scene {
        set_up: random_tenth,
        check: |world, count| expect::<With<Sprite>>(world, 9 * count),
    };
    let one_tree = leaving_none(|world, count| {
        let root = root(world);
        tiles(world, root, count);
        vec![root]
    });
    let siblings = leaving_none(|world, count| {
        let root = root(world);
        tiles(world, root, count)
    });
    vec![
        despawn("Despawn siblings, oldest first", siblings).with_best(system!(|commands, _, _| {
            commands.despawn_all::<With<Sprite>>()
        })),
        despawn("Despawn all sprites", leaving_none(sprites)).with_best(system!(
            |commands, _, _| { commands.despawn_all::<With<Sprite>>() }
        )),
        despawn("Despawn one large tree", one_tree),
        despawn("Despawn a random tenth", tenth),
    ]
}
