//! Sparks that last three frames, each written over one that has run out.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use lifecycle::prelude::*;

const FRAME: Duration = Duration::from_millis(16);

type Spark = (Name, DespawnAfter);

fn emit(mut sparks: ResMut<RecycleQueue<Spark>>) {
    for _ in 0..100 {
        sparks.enqueue((Name::new("spark"), DespawnAfter::new(3 * FRAME)));
    }
}

fn main() {
    let mut app = App::new();
    app.add_plugins(TimePlugin)
        .add_plugins(LifecyclePlugin::default().with_recycling::<Spark, ()>())
        .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
        .add_systems(Update, emit);

    for frame in 1..=6 {
        app.update();
        let counters = app.world().resource::<RecycleQueue<Spark>>().counters();
        println!(
            "frame {frame}: {} spawned, {} reused",
            counters.spawned, counters.reused
        );
    }
}
