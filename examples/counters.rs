//! The counters of `perf-counters`, and how they show that code has left the fast path.

use bevy_ecs::prelude::*;
use lifecycle::{flush_counters, prelude::*, reset_flush_counters};

#[derive(Component)]
struct Particle;

#[deferred]
fn emit(mut commands: Commands) {
    for _ in 0..1_000 {
        commands.spawn(Particle);
    }
}

fn main() {
    let mut world = World::new();
    let mut schedule = Schedule::default();
    schedule.add_systems(emit).run(&mut world);
    println!("unobserved: {:?}", flush_counters(&world));

    reset_flush_counters(&mut world);
    world.add_observer(|_: On<Add<Particle>>| {});
    schedule.run(&mut world);
    println!("observed:   {:?}", flush_counters(&world));
}
