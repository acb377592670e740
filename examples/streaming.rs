//! Two chunks that load over several frames, the nearer first, and one that unloads.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use lifecycle::{StreamBudget, StreamPriority, StreamedIn, prelude::*};

#[derive(Component, Clone)]
struct Tile;

fn load(mut commands: Commands) {
    for (name, distance) in [("far", 9.0), ("near", 1.0)] {
        let chunk = (Name::new(name), StreamPriority(-distance));
        commands.spawn(chunk).stream_in(vec![Tile; 1_000]);
    }
}

fn leave(chunk: On<StreamedIn>, names: Query<&Name>, mut commands: Commands) -> Result {
    let name = names.get(chunk.entity)?;
    println!("the {name} chunk has landed");
    if name.as_str() == "far" {
        commands.entity(chunk.entity).stream_out();
    }
    Ok(())
}

fn main() {
    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default())
        .insert_resource(StreamBudget::Items(500))
        .add_systems(Startup, load)
        .add_observer(leave);
    for _ in 0..7 {
        app.update();
        let world = app.world_mut();
        println!("{} tiles", world.query::<&Tile>().iter(world).len());
    }
}
