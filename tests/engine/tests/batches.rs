//! That trust puts the engine's entities in batches, and that nothing else does.

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use lifecycle::prelude::*;
use lifecycle_engine::{Art, Health, Mode};

/// Whether an entity has ever been in the world with a `Visibility`, and no `Health` yet.
fn stopped_halfway(world: &World, since: usize) -> bool {
    let health = world.component_id::<Health>().unwrap();
    let visible = world.component_id::<Visibility>().unwrap();
    let mut new = world.archetypes().iter().skip(since);
    new.any(|it| it.contains(visible) && !it.contains(health))
}

#[test]
fn the_engines_watchers_allow_one_move_only_under_trust() {
    #[deferred]
    fn spawn(In(kind): In<u8>, mut commands: Commands, art: Res<Art>) {
        let parent = commands.spawn((Node::default(), Health(0))).id();
        for _ in 0..40 {
            let mut entity = match kind {
                0 => commands.spawn(art.sprite()),
                1 => commands.spawn((art.mesh(), Visibility::Hidden)),
                2 => commands.spawn(Text2d::default()),
                _ => commands.spawn((Node::default(), ChildOf(parent))),
            };
            entity.insert(Health(1));
        }
    }

    for kind in 0..4 {
        for mode in [Mode::Trust, Mode::NoTrust, Mode::Exact] {
            let mut app = lifecycle_engine::app(mode);
            app.update();
            if kind == 2 && mode == Mode::Trust {
                // No plugin registers this one, so its hook did not exist when trust was given.
                app.world_mut().register_component::<Text2d>();
                trust_watchers(app.world_mut());
            }
            let world = app.world_mut();
            let before = world.archetypes().len();
            world.run_system_once_with(spawn, kind).unwrap();
            assert_eq!(
                stopped_halfway(world, before),
                mode != Mode::Trust,
                "{mode:?}, kind {kind}"
            );
        }
    }
}
