//! A census of a million entities, against a query that visits each.

use std::{hint::black_box, time::Instant};

use bevy::prelude::*;
use lifecycle::EntityCensus;

use crate::common::{Options, median, rounds};

const ENTITIES: usize = 1_000_000;

fn milliseconds(work: impl FnOnce() -> usize) -> f64 {
    let start = Instant::now();
    assert_eq!(black_box(work()), ENTITIES);
    start.elapsed().as_secs_f64() * 1e3
}

pub fn print(options: &Options) {
    if !options.selects("Census") {
        return;
    }
    println!("\n| A census of a million entities | ms | A query of each, ms |\n|---|--:|--:|");
    // How many parts a root has, and how many leaves each of those.
    for (name, parts, leaves) in [
        ("Without children", 0, 0),
        ("In chunks of 1,000", 999, 0),
        ("In models of 25", 4, 5),
        ("In pairs", 1, 0),
    ] {
        let mut world = World::new();
        for _ in 0..ENTITIES / (1 + parts * (1 + leaves)) {
            let root = world.spawn(Transform::default()).id();
            for _ in 0..parts {
                let part = world.spawn((Transform::default(), ChildOf(root))).id();
                for _ in 0..leaves {
                    world.spawn((Mesh3d::default(), ChildOf(part)));
                }
            }
        }
        let mut all = world.query::<&Transform>();
        let round = |_| {
            let census = milliseconds(|| EntityCensus::take(&world).total());
            let is_placed = |it: &&Transform| it.translation.x == 0.0;
            [
                census,
                milliseconds(|| all.iter(&world).filter(is_placed).count()),
            ]
        };
        let rounds: Vec<_> = rounds(15).map(round).collect();
        let [census, query] = [0, 1].map(|i| median(&rounds, |it| Some(it[i])).unwrap_or_default());
        println!("| {name} | {census:.2} | {query:.2} |");
    }
}
