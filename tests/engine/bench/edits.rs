//! Inserts on sprites.

use bevy::prelude::*;
use lifecycle_engine::Burning;

use crate::{
    harness::{Row, Scene, Systems, row, system},
    scenes::{expect, sprites},
};

const MOVED: Transform = Transform::from_xyz(0.0, 0.0, 1.0);

fn tag() -> Row {
    const BATCH: Systems = system!(|commands, work, _| {
        let batch: Vec<_> = work.targets.iter().map(|&it| (it, Burning)).collect();
        commands.insert_batch(batch);
    });
    let scene = Scene {
        set_up: sprites,
        check: expect::<With<Burning>>,
    };
    row!("Tag all sprites", scene, |commands, work, _| {
        for &entity in &work.targets {
            commands.entity(entity).insert(Burning);
        }
    })
    .with_best(BATCH)
}

pub fn rows() -> Vec<Row> {
    let all_moved = Scene {
        set_up: sprites,
        check: |world, count| {
            let mut all = world.query::<&Transform>();
            assert_eq!(all.iter(world).filter(|&&it| it == MOVED).count(), count);
        },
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
        .with_best(system!(|commands, work, _| {
            let batch: Vec<_> = work.targets.iter().map(|&it| (it, MOVED)).collect();
            commands.insert_batch(batch);
        })),
        tag(),
    ]
}
