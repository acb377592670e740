use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred]
fn count(all: Query<Entity>) {
    println!("{}", all.iter().count());
}

fn main() {
    Schedule::default().add_systems(count);
}
