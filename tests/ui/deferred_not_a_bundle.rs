use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

struct Speed;

#[deferred]
fn fire(mut commands: Commands) {
    commands.spawn(()).insert(Speed).insert(());
}

struct Range;

#[deferred]
fn aim(mut commands: Commands) {
    commands.spawn(Range).insert(()).insert(()).insert(());
}

struct Armour;

#[deferred]
fn equip(mut commands: Commands, hero: Single<Entity>) {
    commands.entity(*hero).insert(Armour).insert(()).remove::<Name>();
}

fn main() {}
