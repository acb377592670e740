//! The game's rules. They say what should come and go, and leave the doing to either side.

use bevy_ecs::{prelude::*, system::SystemParam};
use bevy_math::prelude::*;
use bevy_transform::prelude::*;
use fastrand::Rng;

use crate::archetypes::*;

const BARRELS: u32 = 10;
const TICKS_TO_RELOAD: i32 = 10;
const HIT_RADIUS: f32 = 3.0;
const SPARKS_IN_A_TRAIL: usize = 40;
const SPARKS_IN_A_BLAST: usize = 300;

#[derive(Resource)]
pub struct Clock {
    pub seed: u64,
    pub tick: i32,
}

/// Dice that depend on nothing but their arguments, so that no order of entities can matter.
pub fn dice(seed: u64, at: IVec2) -> Rng {
    let place = u64::from(at.x as u32) << 32 | u64::from(at.y as u32);
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ place.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

pub fn advance(
    mut clock: ResMut<Clock>,
    mut movers: Query<(&mut Transform, &Velocity, Has<Hostile>)>,
) {
    clock.tick = clock.tick.wrapping_add(1);
    let spin = Quat::from_rotation_z(0.1);
    for (mut transform, velocity, spins) in &mut movers {
        transform.translation += velocity.0.extend(0.0);
        if spins {
            transform.rotate(spin);
        }
    }
}

pub struct Hit {
    pub enemy: Entity,
    pub shielded: bool,
    at: Transform,
}

/// The enemies that were hit in this tick.
#[derive(Resource, Default)]
pub struct Hits(pub Vec<Hit>);

pub fn find_hits(
    mut hits: ResMut<Hits>,
    shots: Query<&Transform, With<Harmful>>,
    enemies: Query<(Entity, &Transform, Has<Shield>), With<Hostile>>,
) {
    hits.0.clear();
    for (enemy, &at, shielded) in &enemies {
        if (shots.iter()).any(|shot| shot.translation.distance(at.translation) < HIT_RADIUS) {
            hits.0.push(Hit {
                enemy,
                shielded,
                at,
            });
        }
    }
}

#[derive(SystemParam)]
pub struct Guns<'w, 's> {
    ship: Single<'w, 's, (&'static Transform, &'static Velocity), With<Ship>>,
    clock: Res<'w, Clock>,
}

impl Guns<'_, '_> {
    /// A ring of shots, or none while the guns reload.
    pub fn shots(&self) -> impl Iterator<Item = Shot> + use<> {
        let (&transform, &Velocity(drift)) = *self.ship;
        let aim = dice(self.clock.seed, IVec2::splat(self.clock.tick)).f32();
        let loaded = self.clock.tick % TICKS_TO_RELOAD == 0;
        (0..if loaded { BARRELS } else { 0 }).map(move |barrel| {
            let Velocity(thrust) = Velocity::towards(aim + barrel as f32 / BARRELS as f32, 2.5);
            Shot::builder()
                .transform(transform)
                .velocity(Velocity(drift + thrust))
                .build()
        })
    }
}

#[derive(SystemParam)]
pub struct Emitters<'w, 's> {
    shots: Query<'w, 's, &'static Transform, With<Harmful>>,
    hits: Res<'w, Hits>,
    clock: Res<'w, Clock>,
}

impl Emitters<'_, '_> {
    /// This tick's sparks, and how many ticks each lasts.
    pub fn sparks(&self) -> impl Iterator<Item = (Particle, u32)> {
        let trails = (self.shots.iter()).map(|&at| (at, SPARKS_IN_A_TRAIL, 0.2, 1..4));
        let kills = self.hits.0.iter().filter(|hit| !hit.shielded);
        let blasts = kills.map(|hit| (hit.at, SPARKS_IN_A_BLAST, 0.8, 4..14));
        trails.chain(blasts).flat_map(|(at, count, speed, ticks)| {
            let mut dice = dice(self.clock.seed, at.translation.xy().as_ivec2());
            (0..count).map(move |_| {
                let velocity = Velocity::towards(dice.f32(), dice.f32() * speed);
                ((Spark, at, velocity), dice.u32(ticks.clone()))
            })
        })
    }
}

/// The enemies that guard a new chunk.
pub fn guards(seed: u64, area: IRect) -> impl Iterator<Item = Enemy> {
    let mut dice = dice(!seed, area.min);
    (0..dice.u32(1..5)).map(move |_| {
        let (x, y) = (
            dice.i32(area.min.x..area.max.x),
            dice.i32(area.min.y..area.max.y),
        );
        Enemy::builder()
            .transform(Transform::from_xyz(x as f32, y as f32, 0.0))
            .velocity(Velocity::towards(dice.f32(), 0.2))
            .maybe_shield((dice.u8(..4) == 0).then_some(Shield))
            .build()
    })
}
