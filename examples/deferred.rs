//! One attribute on an ordinary system, and a dead target that does no harm.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[derive(Component)]
struct Health(i32);

#[derive(Component)]
struct Burning;

#[deferred]
fn reap(mut commands: Commands, all: Query<(Entity, &Health)>) {
    for (entity, _) in all.iter().filter(|(_, health)| health.0 <= 0) {
        commands.entity(entity).despawn();
    }
}

/// With plain `Commands` this panics, since some of its targets are gone by the time it lands.
#[deferred]
fn ignite(mut commands: Commands, all: Query<Entity, With<Health>>) {
    for entity in &all {
        commands.entity(entity).insert(Burning);
    }
}

fn main() {
    let mut world = World::new();
    world.spawn_batch((-2..8).map(Health));

    let mut schedule = Schedule::default();
    schedule.add_systems((reap, ignite).chain_ignore_deferred());
    schedule.skip_idle_sync_points();
    schedule.run(&mut world);

    let burning = world.query::<&Burning>().iter(&world).count();
    println!(
        "{burning} burning, {} inserts missed",
        lifecycle::flush_counters(&world).missed
    );
}
