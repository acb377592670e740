//! Chains of inserts: one archetype move when nobody can tell, and Bevy's result in any case.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

/// Whether any entity has ever had `A` without `B`.
fn stopped_halfway(world: &World) -> bool {
    let (a, b) = (
        world.component_id::<A>().unwrap(),
        world.component_id::<B>().unwrap(),
    );
    world
        .archetypes()
        .iter()
        .any(|it| it.contains(a) && !it.contains(b))
}

#[track_caller]
fn assert_one_move<M>(system: impl IntoSystem<In<Entity>, (), M>) {
    let mut world = World::new();
    let target = world.spawn(Tag).id();
    run_with(&mut world, system, target);
    assert_eq!(
        (values(&mut world), values(&mut world)),
        (vec![A(1)], vec![B(2)])
    );
    assert_eq!(stopped_halfway(&world), cfg!(feature = "track_location"));
}

#[test]
fn every_way_to_write_a_chain_makes_one_move() {
    macro_rules! chains {
        (|$commands:ident, $target:ident| $({ $($body:tt)* })*) => {$({
            #[deferred]
            fn system(In($target): In<Entity>, mut $commands: Commands) {
                let _ = $target;
                $($body)*
            }
            assert_one_move(system);
        })*};
    }
    chains! { |commands, target|
        { commands.spawn(A(1)).insert(B(2)); }
        { commands.spawn::<A>(A(1)).insert(B(2)); }
        { commands.spawn_empty().insert(A(1)).insert(B(2)).insert(C(3)); }
        { let _ = commands.spawn(A(1)).try_insert(B(2)).id(); }
        { commands.entity(target).insert(A(1)).insert(B(2)); }
        { commands.entity(target).remove::<Tag>().insert(A(1)).insert(B(2)).with_child(Tag); }
        { let mut entity = commands.entity(target); entity.insert(A(1)).insert(B(2)); }
        { if let Ok(mut entity) = commands.get_entity(target) { entity.insert(A(1)).insert(B(2)); } }
        { commands.get_entity(target).unwrap().insert(A(1)).insert(B(2)); }
        { [1].into_iter().for_each(|a| _ = commands.spawn(A(a)).insert(B(2))); }
        { { let commands = 1; assert_eq!(commands, 1); } commands.spawn(A(1)).insert(B(2)); }
        { assert!(commands.get_entity(target).is_ok()); commands.spawn(A(1)).insert(B(2)); }
        { let commands = &mut commands; commands.spawn(A(1)).insert(B(2)); }
        { commands.entity(target).despawn_children().clear().insert(A(1)).insert(B(2)); }
        { let Some(mut it) = commands.get_entity(target).ok() else { return }; it.insert(A(1)).insert(B(2)); }
        { match commands.get_entity(target) { Ok(mut it) => _ = it.insert(A(1)).insert(B(2)), Err(_) => panic!() } }
        { let mut it = match commands.get_entity(target) { Ok(it) => it, Err(_) => return }; it.insert(A(1)).insert(B(2)); }
        { let mut it = if target == Entity::PLACEHOLDER { commands.spawn(Tag) } else { commands.entity(target) }; it.insert(A(1)).insert(B(2)); }
    }

    #[deferred]
    fn parallel(In(target): In<Entity>, commands: ParallelCommands) {
        let commands = &commands;
        commands.command_scope(|mut commands: Commands| {
            _ = commands.entity(target).insert(A(1)).insert(B(2))
        });
    }
    assert_one_move(parallel);
}

#[test]
fn inserting_one_type_twice_keeps_the_last_value() {
    #[deferred]
    fn twice(In(size): In<u32>, mut commands: Commands, drops: Res<Drops>) {
        for i in 0..size {
            commands
                .spawn((A(0), drops.value()))
                .insert(B(i))
                .insert((A(1), drops.value()))
                .insert(A(2));
        }
    }

    for size in SIZES {
        let (mut world, drops) = (World::new(), Drops::default());
        world.insert_resource(drops.clone());
        run_with(&mut world, twice, size);
        assert_eq!(values::<A>(&mut world), vec![A(2); size as usize]);
        assert_eq!(
            (drops.dropped(), drops.alive()),
            (size as usize, size as usize)
        );
    }
}

#[test]
fn an_observer_sees_each_step_unless_the_system_is_relaxed() {
    #[deferred]
    fn strict(mut commands: Commands) {
        commands.spawn(A(1)).insert(B(2));
    }

    #[deferred(relaxed)]
    fn relaxed(mut commands: Commands) {
        commands.spawn(A(1)).insert(B(2));
    }

    let mut world = World::new();
    world.add_observer(
        |add: On<Add<A>>, with_b: Query<&B>, mut commands: Commands| {
            commands.spawn(C(u32::from(with_b.contains(add.entity))));
        },
    );
    run(&mut world, strict);
    assert_eq!(values::<C>(&mut world), [C(0)]);
    run(&mut world, relaxed);
    assert_eq!(values::<C>(&mut world), [C(0), C(1)]);
}

#[test]
fn an_argument_that_exits_early_keeps_what_came_before() {
    macro_rules! bail {
        () => {
            if true {
                return Err("early".into());
            } else {
                B(0)
            }
        };
    }

    #[deferred]
    fn question_mark(mut commands: Commands) -> Result {
        commands
            .spawn(A(1))
            .insert(C(1))
            .insert(B("x".parse()?))
            .insert(Tag);
        Ok(())
    }

    #[deferred]
    fn hidden_return(mut commands: Commands) -> Result {
        let id = commands.spawn_empty().id();
        commands
            .entity(id)
            .insert(A(2))
            .insert(C(2))
            .insert(bail!());
        Ok(())
    }

    let mut world = World::new();

    schedule((
        question_mark.map(drop::<Result>),
        hidden_return.map(drop::<Result>),
    ))
    .run(&mut world);
    assert_eq!(
        (values(&mut world), values(&mut world)),
        (vec![A(1), A(2)], vec![C(1), C(2)])
    );
    assert_eq!(count::<Or<(With<B>, With<Tag>)>>(&mut world), 0);
}

#[test]
fn an_argument_may_use_the_handle_on_its_way_out() {
    #[deferred]
    fn equip(mut commands: Commands) {
        for (i, given) in [(0, None), (1, Some(C(1)))] {
            let mut entity = commands.spawn(Tag);
            entity
                .insert(A(i))
                .insert(B(i))
                .insert(match given {
                    Some(given) => given,
                    None => {
                        entity.despawn();
                        continue;
                    }
                })
                .insert(Tag);
        }
        commands.spawn(A(2)).insert(match None::<C> {
            Some(given) => given,
            None => {
                commands.spawn(A(3));
                return;
            }
        });
    }

    let mut world = World::new();
    run(&mut world, equip);
    assert_eq!(values::<A>(&mut world), [A(1), A(2), A(3)]);
}

#[test]
fn a_shadowed_name_is_left_alone() {
    macro_rules! rebind {
        ($name:ident) => {
            let mut $name = $name.reborrow();
        };
    }

    #[deferred]
    fn shadows(mut commands: Commands) {
        commands
            .spawn(Tag)
            .with_children(|commands| _ = commands.spawn(A(0)).insert(B(0)));
        for mut commands in [commands.reborrow()].into_iter().take(1) {
            commands.spawn(A(1)).insert(B(1));
        }
        if let Some(mut commands) = Some(commands.reborrow()).filter(|_| true) {
            commands.spawn(A(2)).insert(B(2));
        }
        match (commands.reborrow(), 1) {
            (mut commands, 1) => _ = commands.spawn(A(3)).insert(B(3)),
            _ => unreachable!(),
        }
        {
            rebind!(commands);
            commands.spawn(A(4)).insert(B(4));
        }
        fn inner(commands: &mut Commands) {
            commands.spawn(A(5)).insert(B(5));
        }
        inner(&mut commands);
        let mut commands = commands.spawn(A(6));
        commands.insert(B(6)).insert(Tag);
        let mut commands = commands.reborrow();
        commands.insert(C(0)).insert(C(1));
    }

    let mut world = World::new();
    run(&mut world, shadows);
    assert!(values::<B>(&mut world).into_iter().eq((0..7).map(B)));
    assert_eq!(values::<C>(&mut world), [C(1)]);
}

#[test]
fn a_chain_of_any_length_works() {
    #[derive(Component)]
    struct N<const I: u8>;

    #[deferred]
    #[rustfmt::skip]
    fn long(mut commands: Commands) {
        commands.spawn(N::<0>)
            .insert(N::<1>).insert(N::<2>).insert(N::<3>).insert(N::<4>).insert(N::<5>)
            .insert(N::<6>).insert(N::<7>).insert(N::<8>).insert(N::<9>).insert(N::<10>)
            .insert(N::<11>).insert(N::<12>).insert(N::<13>).insert(N::<14>).insert(N::<15>)
            .insert(N::<16>).insert(Tag);
    }

    let mut world = World::new();
    run(&mut world, long);
    let entity = world
        .query_filtered::<Entity, With<Tag>>()
        .single(&world)
        .unwrap();
    assert_eq!(world.entity(entity).archetype().component_count(), 18);
}
