//! Every kind of system takes the attribute, and gains no warning from it.

#![deny(warnings)]

use bevy_ecs::{prelude::*, system::RunSystemOnce};
use bevy_tasks::{ComputeTaskPool, TaskPool};
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[track_caller]
fn assert_spawns<M>(system: impl IntoSystem<(), (), M>, expected: &[u32]) {
    let mut world = World::new();
    schedule((system, flush_entity_queues).chain()).run(&mut world);
    assert_eq!(
        values::<A>(&mut world)
            .iter()
            .map(|a| a.0)
            .collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn generics_where_clauses_and_lifetimes() {
    #[deferred]
    fn generic<'w, 's, T, const N: u32>(mut commands: Commands<'w, 's>, _: Query<&A>)
    where
        T: Component + Default,
    {
        let bevys: &mut Commands<'w, 's> = &mut commands;
        bevys.spawn(A(0));
        commands.spawn(T::default()).insert(A(N));
    }
    assert_spawns(generic::<Tag, 4>, &[0, 4]);
}

#[test]
fn results_and_pipes() {
    #[deferred]
    fn fallible(mut commands: Commands) -> Result {
        commands.spawn(A("1".parse()?));
        Ok(())
    }

    #[deferred]
    fn first(mut commands: Commands) -> Entity {
        commands.spawn(A(1)).id()
    }

    #[deferred]
    fn second(In(id): In<Entity>, mut commands: Commands) {
        commands.entity(id).insert(A(2));
    }

    assert_spawns(fallible, &[1]);
    assert_spawns(first.pipe(second), &[2]);
}

#[test]
fn associated_functions() {
    struct Spawner;

    impl Spawner {
        const VALUE: u32 = 1;

        #[deferred]
        fn inherent(mut commands: Commands) {
            commands.spawn(A(Self::VALUE));
        }
    }

    assert_spawns(Spawner::inherent, &[1]);
}

#[test]
fn two_parameters_apply_in_the_order_they_are_written() {
    macro_rules! two {
        ($(#[$attr:meta])?) => {{
            $(#[$attr])?
            fn system(mut first: Commands, mut second: Commands) {
                let id = first.spawn(A(0)).id();
                second.entity(id).insert(A(2));
                first.entity(id).insert(A(1));
            }
            assert_spawns(system, &[2]);
        }};
    }
    two!();
    two!(#[deferred]);
    two!(#[deferred(staged)]);
}

#[test]
fn any_name_pattern_or_path() {
    #[deferred]
    fn unused(_: Commands, _commands: Commands, #[allow(unused_variables)] spare: Commands) {}

    #[deferred]
    #[allow(clippy::toplevel_ref_arg)]
    fn by_ref(ref mut r#in: ::bevy_ecs::system::Commands<'_, '_>) {
        r#in.spawn(A(1)).insert(Tag);
    }

    #[deferred(staged)]
    fn in_a_tuple((runs, mut c): (Local<u32>, Commands), #[cfg(any())] missing: Commands) {
        c.spawn(A(*runs + 2)).insert(Tag);
    }

    #[deferred(relaxed)]
    fn already_named(mut commands: DeferredCommands) {
        commands.spawn(A(3)).insert(Tag);
    }

    assert_spawns(unused, &[]);
    assert_spawns(by_ref, &[1]);
    assert_spawns(in_a_tuple, &[2]);
    assert_spawns(already_named, &[3]);
}

mod imports {
    use bevy_ecs::system::Commands;
    use lifecycle as renamed;

    /// Documented, and visible from outside.
    #[inline]
    #[renamed::deferred(staged, crate = renamed)]
    #[must_use]
    pub fn only_use(mut commands: Commands) -> u8 {
        #![allow(unused_parens)]
        const VALUE: u32 = (1);
        commands.spawn(lifecycle_tests::A(VALUE));
        0
    }
}

#[test]
fn imports_visibility_and_attributes_survive() {
    assert_spawns(imports::only_use.map(drop), &[1]);
}

#[test]
fn systems_written_by_macro_rules() {
    macro_rules! spawner {
        ($vis:vis $name:ident, $ty:ty, $pattern:pat, $body:expr) => {
            #[deferred]
            $vis fn $name(mut commands: $ty, $pattern: Local<u32>) {
                commands.spawn(Tag).insert($body);
            }
        };
    }
    // This `commands` is not the macro's.
    spawner!(pub made, Commands, commands, A(*commands + 1));
    assert_spawns(made, &[1]);
}

#[test]
fn the_last_expression_still_has_the_return_type() {
    #[deferred]
    fn inferred(mut commands: Commands) {
        (1..3).map(|i| _ = commands.spawn(A(i))).collect()
    }

    #[deferred]
    fn configured(mut commands: Commands) {
        #[cfg(test)]
        drop(commands.spawn(A(1)).id().to_string())
    }

    assert_spawns(inferred, &[1, 2]);
    assert_spawns(configured, &[1]);
}

#[test]
fn a_macro_defined_in_the_body_sees_the_parameter() {
    #[deferred]
    fn level(mut commands: Commands) {
        macro_rules! tile {
            ($value:expr) => {
                commands.spawn(A($value))
            };
        }
        tile!(1);
    }
    assert_spawns(level, &[1]);
}

#[test]
fn one_deferred_system_can_call_another() {
    #[deferred]
    fn inner(mut commands: Commands) {
        commands.spawn(A(2));
    }

    #[deferred]
    fn outer(mut commands: Commands) {
        let id = commands.spawn(A(0)).insert_if_new(Tag).id();
        for value in 1..=3 {
            set(In((id, value)), (&mut commands).into());
            commands
                .entity(id)
                .entry::<A>()
                .and_modify(|mut a| a.0 *= 2);
        }
        inner(commands);
    }

    #[deferred]
    fn set(In((id, value)): In<(Entity, u32)>, mut commands: Commands) {
        commands
            .entity(id)
            .entry::<A>()
            .and_modify(move |mut a| a.0 += value);
        commands.spawn(Tag);
    }

    assert_spawns(outer, &[2, 22]);
}

#[test]
fn one_shot_systems_keep_their_locals() {
    #[deferred]
    fn grow(In(size): In<u32>, mut commands: Commands, mut runs: Local<u32>) {
        *runs += 1;
        for _ in 0..size {
            commands.spawn(A(*runs)).insert(Tag);
        }
    }

    let mut world = World::new();
    let id = world.register_system(grow);
    for (run, size) in (1..).zip(SIZES.into_iter().chain(SIZES)) {
        world.run_system_with(id, size).unwrap();
        assert_eq!(
            values::<A>(&mut world)
                .iter()
                .filter(|a| a.0 == run)
                .count(),
            size as usize
        );
    }
    world.run_system_once_with(grow, 1).unwrap();
    assert_eq!(count::<With<Tag>>(&mut world), 2 * 641 + 1);
}

#[test]
fn observers_even_when_they_trigger_themselves() {
    #[deferred]
    fn split(add: On<Add<A>>, all: Query<&A>, mut commands: Commands) {
        let A(depth) = *all.get(add.entity).unwrap();
        commands.entity(add.entity).insert(Tag);
        if let Some(depth) = depth.checked_sub(1) {
            for _ in 0..40 {
                commands.spawn(B(depth)).insert(A(depth));
            }
        }
    }

    let mut world = World::new();
    world.add_observer(split);
    world.spawn(A(2));
    assert_eq!(count::<(With<A>, With<Tag>)>(&mut world), 1 + 40 + 1_600);
}

#[test]
fn parallel_commands() {
    macro_rules! parallel {
        (#[$attr:meta]) => {{
            #[$attr]
            fn system(commands: ParallelCommands, all: Query<(Entity, &A)>) {
                all.par_iter().for_each(|(entity, a)| {
                    let child = commands.command_scope(|mut commands| commands.spawn(B(a.0)).id());
                    commands.command_scope(|mut commands| match a.0 % 2 {
                        0 => commands.entity(entity).despawn(),
                        _ => _ = commands.entity(entity).add_child(child).insert(Tag),
                    });
                });
            }

            let mut world = World::new();
            populate(&mut world, 5_000);
            schedule_on(true, (system, flush_entity_queues).chain()).run(&mut world);
            assert_eq!(
                count::<(With<A>, With<Tag>, With<Children>)>(&mut world),
                2_500
            );
            assert_eq!(
                (count::<With<A>>(&mut world), count::<With<B>>(&mut world)),
                (2_500, 5_000)
            );
        }};
    }
    ComputeTaskPool::get_or_init(TaskPool::default);
    parallel!(#[deferred]);
    parallel!(#[deferred(staged)]);
}

#[test]
fn an_expression_from_macro_rules_keeps_its_precedence() {
    macro_rules! spawner {
        ($sum:expr, $negative:expr) => {
            #[deferred]
            fn made(mut commands: Commands) {
                const DOUBLE: u32 = $sum * 2;
                commands.spawn(A(DOUBLE));
                commands.spawn(Tag).insert(A($sum.pow(2)));
                commands.spawn_batch(vec![A($sum * 3), A($negative.unsigned_abs()), A($sum)]);
                commands.spawn(A($negative.pow(2) as u32));
            }
        };
    }
    spawner!(3_u32 + 2, -4_i32);
    assert_spawns(made, &[4, 5, 10, 15, 16, 25]);
}
