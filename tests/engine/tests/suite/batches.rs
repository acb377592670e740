//! That trust puts the engine's entities in batches, and that nothing else does.

use bevy::{ecs::system::RunSystemOnce, prelude::*};
use lifecycle::prelude::*;
use lifecycle_engine::{Art, Burning, Health, Mode, Setup};

/// Whether an entity has ever been in the world with a `Burning`, and no `Health` yet.
fn stopped_halfway(world: &World, since: usize) -> bool {
    let health = world.component_id::<Health>().unwrap();
    let burning = world.component_id::<Burning>().unwrap();
    let mut new = world.archetypes().iter().skip(since);
    new.any(|it| it.contains(burning) && !it.contains(health))
}

#[test]
fn the_engines_watchers_allow_one_move_only_under_trust() {
    #[deferred]
    fn spawn(In(kind): In<u8>, mut commands: Commands, art: Res<Art>) {
        let parent = commands.spawn((Node::default(), Health(0))).id();
        for _ in 0..40 {
            let (mesh, node) = (
                (art.cube(0), Burning),
                (Node::default(), ChildOf(parent), Burning),
            );
            match kind {
                0 => _ = commands.spawn((art.sprite(), Burning)).insert(Health(1)),
                1 => _ = commands.spawn(mesh).insert(Health(1)),
                2 => {
                    _ = commands
                        .spawn((Text2d::default(), Burning))
                        .insert(Health(1))
                }
                _ => _ = commands.spawn(node).insert(Health(1)),
            }
        }
    }

    // No plugin registers this one, so its hook would not exist when trust is given.
    let earlier = |app: &mut App| _ = app.world_mut().register_component::<Text2d>();
    for kind in 0..4 {
        for mode in [Mode::Trust, Mode::NoTrust, Mode::Exact] {
            let mut app = Setup {
                earlier,
                ..Setup::new(mode)
            }
            .build();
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
