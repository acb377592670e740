//! The ways that people write `Commands` code. Each body is compiled with and without the
//! attribute, and both must leave the same world.

use bevy_ecs::{prelude::*, system::SystemParam};
use lifecycle::prelude::*;
use lifecycle_tests::*;

/// Defines tests that run a body both ways, on a world with `A(0)` to `A(3)` as `$ids`.
macro_rules! same {
    (|$commands:ident, $ids:ident| $($name:ident $body:block)*) => {$(
        #[test]
        fn $name() {
            fn bevy(In($ids): In<[Entity; 4]>, mut $commands: Commands) {
                let _ = $ids;
                $body
            }

            #[deferred]
            fn ours(In($ids): In<[Entity; 4]>, mut $commands: Commands) {
                let _ = $ids;
                $body
            }

            let expected = $crate::call_shapes::outcome(bevy);
            assert_ne!(expected, $crate::call_shapes::outcome(|_: In<[Entity; 4]>| {}), "the body does nothing");
            assert_eq!($crate::call_shapes::outcome(ours), expected);
        }
    )*};
}
pub(crate) use same;

#[derive(Resource, Default, PartialEq)]
pub struct Score(pub u32);

#[derive(Message)]
pub struct Note;

/// The world after `system`, with each entity named by its `A`.
pub fn outcome<M>(system: impl IntoSystem<In<[Entity; 4]>, (), M>) -> Vec<String> {
    let mut world = World::new();
    world.init_resource::<Messages<Note>>();
    let ids = [0, 1, 2, 3].map(|i| world.spawn(A(i)).id());
    quietly(|| run_with(&mut world, system, ids));

    let mut query = world.query_filtered::<EntityRef, Without<bevy_ecs::resource::IsResource>>();
    let describe = |entity: EntityRef| {
        let names = |children: &Children| {
            children
                .iter()
                .map(|it| world.get::<A>(it))
                .collect::<Vec<_>>()
        };
        let components = (
            entity.get::<A>(),
            entity.get::<B>(),
            entity.get::<C>(),
            entity.get::<Tag>(),
        );
        format!(
            "{components:?} {:?} {}",
            entity.get().map(names),
            entity.archetype().component_count()
        )
    };
    let mut lines: Vec<_> = query.iter(&world).map(describe).collect();
    lines.sort();
    let (score, notes) = (
        world.get_resource::<Score>(),
        world.resource::<Messages<Note>>(),
    );
    lines.push(format!("{:?} {}", score.map(|score| score.0), notes.len()));
    lines
}

fn helper(commands: &mut Commands, target: Entity) {
    commands.entity(target).insert(B(2));
}

fn entity_helper(entity: &mut EntityCommands) {
    entity.insert(B(2));
}

fn owning_helper(mut commands: Commands) {
    commands.spawn(A(7));
}

fn returns_a_handle<'a>(commands: &'a mut Commands) -> EntityCommands<'a> {
    commands.spawn(A(8))
}

trait CommandsExt {
    fn spawn_player(&mut self) -> EntityCommands<'_>;
}

impl CommandsExt for Commands<'_, '_> {
    fn spawn_player(&mut self) -> EntityCommands<'_> {
        self.spawn(A(9))
    }
}

trait EntityExt {
    fn arm(&mut self) -> &mut Self;
    fn parent_link(&self) -> ChildOf;
}

impl EntityExt for EntityCommands<'_> {
    fn arm(&mut self) -> &mut Self {
        self.insert(B(5))
    }

    fn parent_link(&self) -> ChildOf {
        ChildOf(self.id())
    }
}

same! { |commands, ids|
    a_handle_in_branches_and_loops {
        let mut entity = commands.spawn(A(5));
        for i in 0..4 {
            if i % 2 == 0 {
                entity.insert(B(i));
            } else {
                entity.remove::<B>().insert(C(i));
            }
        }
    }

    a_handle_from_either_branch {
        for spawn in [true, false] {
            let mut entity = if spawn { commands.spawn(A(5)) } else { commands.entity(ids[0]) };
            entity.insert(Tag);
        }
    }

    ids_of_several_spawns_in_one_expression {
        let children = [commands.spawn(A(5)).insert(B(0)).id(), commands.spawn(A(6)).insert(B(1)).id()];
        commands.spawn(A(7)).add_children(&children);
    }

    an_unused_handle_does_not_hold_the_borrow {
        let first = commands.spawn(A(5));
        let id = first.id();
        assert_eq!(first.id(), id);
        commands.spawn((A(6), ChildOf(id)));
    }

    the_id_as_an_argument_of_its_own_handle {
        let mut entity = commands.spawn(A(5));
        let pick = |_: Entity| ids[1];
        entity.add_child(pick(entity.id()));
        entity.insert(B(u32::from(entity.id() != ids[0]))).insert(Tag);
    }

    helpers_stay_in_order {
        commands.entity(ids[0]).insert(B(1));
        helper(&mut commands, ids[0]);
        helper(&mut commands, ids[1]);
        commands.entity(ids[1]).insert(B(3));

        let mut entity = commands.spawn(A(5));
        entity_helper(entity.insert(B(1)));
        let mut entity = commands.spawn(A(6));
        entity_helper(&mut entity);
        entity.insert(B(3));
        entity_helper(&mut entity.reborrow());

        returns_a_handle(&mut commands).insert(Tag);
        owning_helper(commands.reborrow());
    }

    extension_traits {
        commands.spawn_player().insert(Tag);
        commands.spawn(A(5)).insert(B(1)).arm().insert(Tag);
        let link = commands.spawn(A(6)).parent_link();
        commands.spawn((A(7), link));
    }

    bundles_with_effects {
        for i in 10..50 {
            commands.spawn((A(i), children![A(100 + i), (A(200 + i), children![Tag])]));
        }
        commands.entity(ids[0]).insert(Children::spawn_one(A(5)));
        commands.spawn((A(6), Children::spawn(SpawnIter([7, 8].into_iter().map(A)))));
    }

    nested_closures {
        commands.spawn(A(5)).with_children(|parent: &mut ChildSpawnerCommands| {
            parent.spawn(A(6)).with_children(|parent| _ = parent.spawn(A(7)));
            parent.commands().entity(ids[0]).insert(Tag);
        }).with_child(A(8));
        let mut spawn = |value| commands.spawn(A(value)).id();
        let (parent, child) = (spawn(10), spawn(11));
        commands.entity(parent).add_child(child);
    }

    recording_from_a_scoped_thread {
        std::thread::scope(|scope| {
            let mut entity = commands.spawn(A(5));
            scope.spawn(move || _ = entity.insert(Tag));
        });
    }
}

#[test]
fn into_gives_bevys_types() {
    #[deferred]
    fn hand_over(mut commands: Commands) {
        let mut entity: EntityCommands = commands.spawn(A(1)).into();
        entity.insert(B(1));
        commands.spawn(A(2));
        owning_helper(commands.into());
    }

    let mut world = World::new();
    run(&mut world, hand_over);
    assert_eq!(
        (values(&mut world), values(&mut world)),
        (vec![A(1), A(2), A(7)], vec![B(1)])
    );
}

#[test]
fn the_recorder_can_be_named_in_a_system_param() {
    #[derive(SystemParam)]
    struct Spawner<'w, 's> {
        commands: DeferredCommands<'w, 's>,
    }

    let mut world = World::new();
    run(&mut world, |mut spawner: Spawner| {
        _ = spawner.commands.spawn(A(1)).insert(B(1))
    });
    assert_eq!(count::<(With<A>, With<B>)>(&mut world), 1);
}
