use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

struct Gun;

impl Gun {
    #[deferred]
    fn fire(&self, mut commands: Commands) {
        commands.spawn_empty();
    }
}

fn main() {}
