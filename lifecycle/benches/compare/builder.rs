//! The derived builder, against the struct literal that it should compile to.

use std::{hint::black_box, time::Instant};

use lifecycle::prelude::*;

use crate::{
    components::*,
    harness::{Contender, Contenders, Row},
};

const BUNDLES: usize = 10_000;

#[derive(SpawnBundle)]
struct Projectile {
    position: Position,
    velocity: Velocity,
    #[spawn(default = Health(100))]
    health: Health,
    #[spawn(default)]
    kind: Kind<0>,
    tag: Option<Tag>,
}

fn contender(build: impl Fn(usize) -> Projectile + 'static) -> Contender {
    let mut bundles = Vec::with_capacity(BUNDLES);
    Box::new(move || {
        bundles.clear();
        let start = Instant::now();
        bundles.extend((0..BUNDLES).map(|i| build(black_box(i))));
        black_box(&bundles);
        (start.elapsed(), BUNDLES)
    })
}

pub fn rows() -> Vec<Row> {
    vec![Row::new("The builder, against a struct literal", |_| {
        Contenders::pair(
            contender(|i| Projectile {
                position: position(i),
                velocity: velocity(i),
                health: Health(100),
                kind: Kind::default(),
                tag: Some(Tag),
            }),
            contender(|i| {
                Projectile::builder()
                    .velocity(velocity(i))
                    .tag(Tag)
                    .position(position(i))
                    .build()
            }),
        )
    })]
}
