//! The systems that create and destroy entities. They are ordinary Bevy code but for one line each.

use std::collections::HashSet;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

use crate::{
    archetypes::*,
    terrain::{Loader, SIDE, dice},
};

#[derive(Resource)]
pub struct Clock {
    pub seed: u64,
    pub tick: i32,
}

/// Where enemies were hit in this tick.
#[derive(Resource, Default)]
pub struct Hits(Vec<Position>);

/// Compiles the systems as they are written, and for `--compare` without their attribute.
macro_rules! twice {
    ($(#[$attr:meta] $system:item)*) => {
        twice!(@plugin batched $(#[$attr] $system)*);
        twice!(@plugin plain $($system)*);
    };
    (@plugin $name:ident $($system:item)*) => {
        pub fn $name(app: &mut App) {
            $($system)*

            app.init_resource::<Hits>()
                .add_systems(FixedUpdate, (advance, expire, collide, explode, fire, trail).chain())
                .add_systems(Update, (unload, populate).chain());
        }
    };
}

fn advance(mut clock: ResMut<Clock>, mut movers: Query<(&mut Position, &Velocity)>) {
    clock.tick = clock.tick.wrapping_add(1);
    for (mut position, velocity) in &mut movers {
        *position = Position(position.0 + velocity.0, position.1 + velocity.1);
    }
}

twice!(
    #[deferred]
    fn unload(
        mut commands: Commands,
        mut loader: ResMut<Loader>,
        chunks: Query<(Entity, &ChunkAt), With<Complete>>,
        camera: Single<&Position, With<Camera>>,
    ) {
        for (chunk, at) in chunks.iter().filter(|(_, at)| at.is_far_from(**camera)) {
            loader.wanted.remove(at);
            commands.entity(chunk).despawn();
        }
    }

    #[deferred]
    fn populate(
        mut commands: Commands,
        new: Query<(&ChunkAt, &Position), Added<Complete>>,
        clock: Res<Clock>,
    ) {
        for (at, corner) in &new {
            let mut dice = dice(clock.seed.wrapping_add(1), at.0, at.1);
            for _ in 0..dice.u32(2..8) {
                let [x, y] = [corner.0, corner.1].map(|start| start + dice.f32() * SIDE as f32);
                commands.spawn(
                    Enemy::builder()
                        .position(Position(x, y))
                        .velocity(Velocity::towards(dice.f32(), 0.1))
                        .maybe_shield((dice.u8(..4) == 0).then_some(Shield))
                        .build(),
                );
            }
        }
    }

    #[deferred]
    fn fire(mut commands: Commands, camera: Single<&Position, With<Camera>>, clock: Res<Clock>) {
        if clock.tick % 6 != 0 {
            return;
        }
        let aim = dice(clock.seed, clock.tick, 0).f32();
        for barrel in 0..12 {
            let velocity = Velocity::towards(aim + barrel as f32 / 12.0, 0.9);
            commands.spawn(
                Projectile::builder()
                    .position(**camera)
                    .velocity(velocity)
                    .build(),
            );
        }
    }

    #[deferred]
    fn trail(mut commands: Commands, projectiles: Query<&Position, With<Harmful>>) {
        for &position in &projectiles {
            commands.spawn(Spark).insert(position).insert(Lifetime(2));
        }
    }

    #[deferred]
    fn collide(
        mut commands: Commands,
        projectiles: Query<&Position, With<Harmful>>,
        enemies: Query<(Entity, &Position, Has<Shield>), With<Hostile>>,
        mut hits: ResMut<Hits>,
    ) {
        let under_fire: HashSet<_> = projectiles.iter().map(|position| position.cell()).collect();
        for (enemy, &position, shielded) in &enemies {
            if !under_fire.contains(&position.cell()) {
                continue;
            }
            if shielded {
                commands.entity(enemy).remove::<Shield>();
            } else {
                commands.entity(enemy).despawn();
                hits.0.push(position);
            }
        }
    }

    #[deferred(staged)]
    fn explode(mut commands: Commands, mut hits: ResMut<Hits>, clock: Res<Clock>) {
        for position in hits.0.drain(..) {
            let mut dice = dice(clock.seed, position.cell().0, position.cell().1);
            for _ in 0..400 {
                commands
                    .spawn((Spark, position))
                    .insert(Velocity::towards(dice.f32(), dice.f32() * 0.25))
                    .insert(Lifetime(dice.u32(4..16)));
            }
        }
    }

    #[deferred]
    fn expire(mut commands: Commands, mut mortals: Query<(Entity, &mut Lifetime)>) {
        for (entity, mut lifetime) in &mut mortals {
            lifetime.0 -= 1;
            if lifetime.0 == 0 {
                commands.entity(entity).despawn();
            }
        }
    }
);
