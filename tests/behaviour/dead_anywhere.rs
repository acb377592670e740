//! `warn_on_dead_entity`.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use bevy_app::prelude::*;
use bevy_ecs::{
    error::{self, FallbackErrorHandler},
    lifecycle::HookContext,
    prelude::*,
    utils::DebugName,
    world::DeferredWorld,
};
use bevy_time::{DelayedCommandsExt, TimePlugin, TimeUpdateStrategy};
use lifecycle::{prelude::*, warn_on_dead_entity_or};
use lifecycle_tests::*;

#[derive(Component)]
#[component(on_remove = mourn)]
struct Beloved;

fn mourn(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().entity(entity).insert(Tag);
}

trait Ignite {
    fn ignite(&mut self);
}

impl Ignite for EntityCommands<'_> {
    fn ignite(&mut self) {
        self.insert(B(0));
    }
}

/// The handler remembers its warnings for the process, so one test has all that warn.
#[test]
fn each_kind_of_command_that_meets_a_dead_entity_warns_once_and_the_rest_lands() {
    let cases: [fn(&mut Commands, Entity); 7] = [
        |commands, _| commands.spawn(Beloved).despawn(),
        |commands, dead| commands.entity(dead).ignite(),
        |commands, dead| _ = commands.delayed().secs(0.05).entity(dead).insert(C(0)),
        |commands, dead| {
            _ = commands
                .entity(dead)
                .queue(|_: EntityWorldMut| Ok::<_, std::fmt::Error>(()))
        },
        |commands, dead| commands.insert_batch([(dead, Tag)]),
        |commands, dead| _ = commands.spawn_empty().add_child(dead),
        |commands, dead| commands.queue(move |world: &mut World| world.try_despawn(dead)),
    ];
    let mut app = App::new();
    app.set_error_handler(warn_on_dead_entity)
        .add_plugins(TimePlugin)
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
            100,
        )));
    let dead = dead_entity(app.world_mut());
    let mut play = |case: fn(&mut Commands, Entity)| {
        let warnings = logged(|| {
            run(app.world_mut(), move |mut commands: Commands| {
                case(&mut commands, dead);
                commands.spawn(A(0));
            });
            (0..3).for_each(|_| app.update());
        });
        assert!(
            warnings.iter().all(|it| it.contains("met a dead entity")),
            "{warnings:?}"
        );
        warnings.len()
    };
    // Without Bevy's `debug` feature, the first four are of one kind.
    let expected = if size_of::<DebugName>() > 0 {
        [1; 7]
    } else {
        [1, 0, 0, 0, 1, 1, 1]
    };
    assert_eq!(cases.map(&mut play), expected);
    assert_eq!(cases.map(&mut play), [0; 7]);
    assert_eq!(count::<With<A>>(app.world_mut()), 14);
}

#[test]
fn any_other_error_goes_to_bevys_default_or_to_the_games_own_handler() {
    let failures: [fn(&mut World); 3] = [
        |world| {
            run(world, |mut commands: Commands| {
                commands.queue(|_: &mut World| -> Result { Err("out of ink".into()) })
            })
        },
        |world| {
            run(world, |mut commands: Commands| {
                commands.queue(|_: &mut World| -> () { panic!("out of {}", String::from("ink")) })
            })
        },
        |world| {
            let dead = dead_entity(world);
            schedule(move |world: &mut World| -> Result { Ok(world.get_entity(dead).map(drop)?) })
                .run(world);
        },
    ];
    for (case, fail) in failures.into_iter().enumerate() {
        let mut world = World::new();
        world.insert_resource(FallbackErrorHandler(warn_on_dead_entity));
        let panic = catch_unwind(AssertUnwindSafe(|| fail(&mut world))).unwrap_err();
        assert!(
            case == 2
                || panic
                    .downcast_ref::<String>()
                    .unwrap()
                    .contains("out of ink")
        );

        let mut world = World::new();
        world.insert_resource(FallbackErrorHandler(|error, context| {
            warn_on_dead_entity_or(error, context, error::error)
        }));
        let errors = logged(|| fail(&mut world));
        assert!(
            errors.len() == 1 && errors[0].contains("Encountered an error"),
            "{errors:?}"
        );
    }
}

#[test]
fn a_warning_about_a_clone_names_the_method_that_was_called() {
    let mut world = World::new();
    let dead = dead_entity(&mut world);
    let warnings = logged(|| {
        run(&mut world, move |mut commands: DeferredCommands| {
            commands.entity(dead).clone_and_spawn();
            commands.entity(dead).clone_and_spawn_with_opt_in(|_| {});
            commands.entity(dead).clone_and_spawn_with_opt_out(|_| {});
        });
    });
    let methods = warnings.iter().map(|it| it.split('`').nth(1).unwrap());
    assert!(methods.eq([
        "clone_and_spawn",
        "clone_and_spawn_with_opt_in",
        "clone_and_spawn_with_opt_out"
    ]));
}

#[test]
fn a_panic_that_has_left_a_hierarchy_broken_is_not_hidden() {
    let edits: [fn(&mut EntityCommands, [Entity; 2]); 3] = [
        |parent, both| _ = parent.replace_children(&both),
        |parent, both| _ = parent.replace_related::<ChildOf>(&both),
        |parent, both| _ = parent.replace_children_with_difference(&[], &both, &both[1..]),
    ];
    for edit in edits {
        let mut world = World::new();
        world.insert_resource(FallbackErrorHandler(warn_on_dead_entity));
        let (parent, dead) = (world.spawn_empty().id(), dead_entity(&mut world));
        let child = world.spawn(ChildOf(parent)).id();
        edit(&mut world.commands().entity(parent), [child, dead]);
        let panic = catch_unwind(AssertUnwindSafe(|| world.flush())).unwrap_err();
        assert!(
            panic
                .downcast::<String>()
                .unwrap()
                .contains("Entity despawned")
        );
    }
}

#[test]
fn a_copy_to_a_dead_entity_warns_and_leaves_the_original_whole() {
    let copies: [fn(&mut EntityCommands, Entity); 4] = [
        |original, dead| _ = original.clone_components::<A>(dead),
        |original, dead| _ = original.move_components::<A>(dead),
        |original, dead| _ = original.clone_with_opt_out(dead, |_| {}),
        |original, dead| _ = original.clone_with_opt_in(dead, |it| _ = it.allow_if_new::<A>()),
    ];
    for copy in copies {
        let mut world = World::new();
        world.insert_resource(FallbackErrorHandler(warn_on_dead_entity));
        let (original, dead) = (world.spawn(A(1)).id(), dead_entity(&mut world));
        copy(&mut world.commands().entity(original), dead);
        let warnings = logged(|| world.flush());
        assert!(
            warnings.len() == 1 && warnings[0].contains("met a dead entity"),
            "{warnings:?}"
        );
        assert_eq!(values::<A>(&mut world), [A(1)]);
    }
}
