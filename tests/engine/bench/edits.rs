//! Inserts and removes on sprites.

use bevy::prelude::*;
use lifecycle_engine::{Burning, Velocity};

use crate::{
    harness::{Row, Scene, Systems, row, system},
    scenes::{expect, random_tenth, sprites},
};

const MOVED: Transform = Transform::from_xyz(0.0, 0.0, 1.0);

fn tag(name: &'static str, set_up: fn(&mut World, usize) -> Vec<Entity>) -> Row {
    const BATCH: Systems = system!(|commands, work, _| {
        let batch: Vec<_> = work.targets.iter().map(|&it| (it, Burning)).collect();
        commands.insert_batch(batch);
    });
    let scene = Scene {
        set_up,
        check: expect::<With<Burning>>,
    };
    row!(name, scene, |commands, work, _| {
        for &entity in &work.targets {
            commands.entity(entity).insert(Burning);
        }
    })
    .with_best("`insert_batch`", BATCH)
}

pub fn rows() -> Vec<Row> {
    let all_moved = Scene {
        set_up: sprites,
        check: |world, count| {
            let mut all = world.query::<&Transform>();
            assert_eq!(all.iter(world).filter(|&&it| it == MOVED).count(), count);
        },
    };
    let all_stopped = Scene {
        set_up: sprites,
        check: expect::<(With<Sprite>, Without<Velocity>)>,
    };
    vec![
        row!(
            "Replace each `Transform`",
            all_moved,
            |commands, work, _| {
                for &entity in &work.targets {
                    commands.entity(entity).insert(MOVED);
                }
            }
        )
        .with_best(
            "`insert_batch`",
            system!(|commands, work, _| {
                let batch: Vec<_> = work.targets.iter().map(|&it| (it, MOVED)).collect();
                commands.insert_batch(batch);
            }),
        ),
        tag("Tag all", sprites),
        tag("Tag a random tenth", random_tenth),
        row!(
            "Remove a component from all",
            all_stopped,
            |commands, work, _| {
                for &entity in &work.targets {
                    commands.entity(entity).remove::<Velocity>();
                }
            }
        ),
    ]
}
