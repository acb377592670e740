//! Sparks that last three frames, each written over one that has run out.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use lifecycle::{LifeEnded, LifeId, prelude::*};

const FRAME: Duration = Duration::from_millis(16);

fn emit(mut commands: Commands) {
    for _ in 0..100 {
        commands.spawn_recycled((Name::new("spark"), DespawnAfter::new(3 * FRAME)));
    }
}

fn tell(mut ended: MessageReader<LifeEnded>, lives: Query<&LifeId>) {
    let reused = ended.read().filter(|it| lives.contains(it.0.entity()));
    println!("{} alive, {} just reused", lives.count(), reused.count());
}

fn main() {
    let mut app = App::new();
    app.add_plugins((TimePlugin, LifecyclePlugin::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
        .add_systems(Update, emit)
        .add_systems(PostUpdate, tell);
    for _ in 0..6 {
        app.update();
    }
}
