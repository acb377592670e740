//! Changes to entities that are gone, or not there yet.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex},
};

use bevy_ecs::{prelude::*, system::SystemState};
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[deferred]
fn despawn_all(mut commands: Commands, all: Query<Entity, With<A>>) {
    for entity in &all {
        commands.entity(entity).despawn();
    }
}

const INSERT_LINE: u32 = line!() + 4;
#[deferred]
fn insert_on_all(mut commands: Commands, all: Query<Entity, With<A>>, drops: Res<Drops>) {
    for entity in &all {
        commands.entity(entity).insert(drops.value());
    }
}

fn despawn_then_insert() -> (World, Schedule, Drops) {
    let (mut world, drops) = (World::new(), Drops::default());
    world.insert_resource(drops.clone());
    (
        world,
        schedule((despawn_all, insert_on_all).chain_ignore_deferred()),
        drops,
    )
}

#[test]
fn two_bullets_despawn_one_enemy() {
    #[deferred]
    fn hit_twice(mut commands: Commands, enemy: Single<Entity, With<A>>) {
        commands.entity(*enemy).despawn();
        commands.entity(*enemy).despawn();
    }

    let mut world = World::new();
    world.insert_resource(OnDeadTarget::Error);
    world.spawn(A(0));
    quietly(|| run(&mut world, hit_twice));
    assert_eq!(world.removed::<A>().count(), 1);
    assert_counters!(&world, despawned: 1, missed: 0);
}

#[test]
fn a_clean_up_takes_parents_and_children_alike() {
    for size in SIZES {
        let mut world = World::new();
        for i in 0..size {
            world.spawn((A(i), children![A(i), (A(i), children![A(i)])]));
        }
        quietly(|| run(&mut world, despawn_all));
        assert_eq!(count::<()>(&mut world), 0);
    }
}

#[test]
fn two_systems_despawn_overlapping_ranges() {
    #[deferred]
    fn despawn_from<const FIRST: u32>(mut commands: Commands, all: Query<(Entity, &A)>) {
        for (entity, _) in all
            .iter()
            .filter(|(_, a)| (FIRST..FIRST + 100).contains(&a.0))
        {
            commands.entity(entity).despawn();
        }
    }

    let mut world = World::new();
    populate(&mut world, 150);
    quietly(|| schedule((despawn_from::<0>, despawn_from::<50>)).run(&mut world));
    assert_eq!(count::<With<A>>(&mut world), 0);
    assert_counters!(&world, despawned: 150);
}

#[test]
fn an_insert_after_a_despawn_is_dropped_with_one_warning() {
    for size in SIZES {
        let (mut world, mut schedule, drops) = despawn_then_insert();
        let entities = populate(&mut world, size);
        let lines = logged(|| schedule.run(&mut world));

        assert_eq!((drops.dropped(), drops.alive()), (size as usize, 0));
        assert_counters!(&world, missed: size, inserted: 0);
        assert_eq!(lines.len(), 1, "{lines:?}");
        for part in [
            "dead_targets::insert_on_all`",
            &format!("dead_targets.rs:{INSERT_LINE}:"),
            "`insert`",
            &format!("entity {} has been despawned", entities[0]),
        ] {
            assert!(lines[0].contains(part), "no {part} in {lines:?}");
        }
    }
}

#[test]
fn a_thousand_frames_give_one_warning_and_skip_gives_none() {
    for (policy, warnings) in [(OnDeadTarget::Warn, 1), (OnDeadTarget::Skip, 0)] {
        let (mut world, mut schedule, drops) = despawn_then_insert();
        world.insert_resource(policy);
        let lines = logged(|| {
            for _ in 0..1_000 {
                world.spawn(A(0));
                schedule.run(&mut world);
            }
        });
        assert_eq!((lines.len(), drops.dropped()), (warnings, 1_000));
    }
}

#[test]
fn error_goes_to_bevys_handler() {
    let (mut world, mut schedule, _) = despawn_then_insert();
    world.insert_resource(OnDeadTarget::Error);
    world.spawn(A(0));
    let panic = catch_unwind(AssertUnwindSafe(|| schedule.run(&mut world))).unwrap_err();
    assert!(
        panic
            .downcast_ref::<String>()
            .unwrap()
            .contains("insert_on_all")
    );
}

#[test]
fn try_methods_are_quiet_under_any_policy() {
    #[deferred]
    fn quiet(In(dead): In<Entity>, mut commands: Commands) {
        let mut entity = commands.entity(dead);
        entity.try_insert(A(0)).try_insert(B(0));
        entity
            .try_insert_if(A(0), || true)
            .try_insert_if_new(A(0))
            .try_insert_if_new_and(A(0), || true);
        entity.try_remove::<A>().try_remove_if::<A>(|| true);
        entity
            .entry::<A>()
            .or_try_insert(A(0))
            .or_try_insert_with(|| A(0));
        entity.queue_silenced(|_: EntityWorldMut| {});
        entity.try_despawn();
    }

    let mut world = World::new();
    world.insert_resource(OnDeadTarget::Error);
    let dead = dead_entity(&mut world);
    quietly(|| run_with(&mut world, quiet, dead));
    assert_counters!(&world, missed: 9);
}

#[test]
fn every_method_of_the_handle_follows_the_policy() {
    type Call = fn(&mut DeferredEntityCommands, Entity, Counted);
    macro_rules! calls {
        (|$e:ident, $other:ident, $value:ident| $($name:literal: $call:expr;)*) => {
            [$(($name, (|$e, $other, $value| { let _ = (&$other, &$value); $call; }) as Call)),*]
        };
    }
    let calls = calls! { |e, other, value|
        "insert": e.insert_if(value, || true);
        "insert_if_new": e.insert_if_new(value);
        "insert_if_new": e.insert_if_new_and(value, || true);
        "insert_if_neq": e.insert_if_neq(A(1));
        "remove": e.remove::<A>();
        "remove": e.remove_if::<A>(|| true);
        "remove_with_requires": e.remove_with_requires::<A>();
        "remove_by_id": e.remove_by_id(bevy_ecs::component::ComponentId::new(0));
        "retain": e.retain::<A>();
        "clear": e.clear();
        "queue": e.queue(move |mut entity: EntityWorldMut| _ = entity.insert(value));
        "log_components": e.log_components();
        "observe": e.observe(|_: On<Add<A>>| {});
        "clone_with_opt_in": e.clone_with_opt_in(other, |_| {});
        "clone_with_opt_out": e.clone_with_opt_out(other, |_| {});
        "clone_components": e.clone_components::<A>(other);
        "move_components": e.move_components::<A>(other);
        "and_modify": e.entry::<A>().and_modify(|_| {});
        "or_insert": e.entry().or_insert(value);
        "or_insert_with": e.entry().or_insert_with(|| value);
        "or_default": e.entry::<A>().or_default();
        "or_from_world": e.entry::<A>().or_from_world();
        "with_child": e.with_child(value);
        "with_related": e.with_related::<ChildOf>(value);
        "with_children": e.with_children(|_| {});
        "with_related_entities": e.with_related_entities::<ChildOf>(|_| {});
        "add_child": e.add_child(other);
        "add_children": e.add_children(&[other]);
        "add_related": e.add_related::<ChildOf>(&[other]);
        "add_one_related": e.add_one_related::<ChildOf>(other);
        "insert_child": e.insert_child(0, other);
        "insert_children": e.insert_children(0, &[other]);
        "insert_related": e.insert_related::<ChildOf>(0, &[other]);
        "replace_children": e.replace_children(&[other]);
        "replace_related": e.replace_related::<ChildOf>(&[other]);
        "replace_children_with_difference": e.replace_children_with_difference(&[], &[other], &[other]);
        "replace_related_with_difference": e.replace_related_with_difference::<ChildOf>(&[], &[other], &[other]);
        "detach_child": e.detach_child(other);
        "detach_children": e.detach_children(&[other]);
        "detach_all_children": e.detach_all_children();
        "detach_all_related": e.detach_all_related::<ChildOf>();
        "remove_related": e.remove_related::<ChildOf>(&[other]);
        "despawn_children": e.despawn_children();
        "despawn_related": e.despawn_related::<Children>();
        "insert_recursive": e.insert_recursive::<Children>(Tag);
        "remove_recursive": e.remove_recursive::<Children, Tag>();
    };

    #[deferred]
    fn twice(
        In((call, dead, other, drops)): In<(Call, Entity, Entity, Drops)>,
        mut commands: Commands,
    ) {
        for _ in 0..2 {
            call(&mut commands.entity(dead), other, drops.value());
        }
    }

    for (name, call) in calls {
        for (policy, lines) in [
            (OnDeadTarget::Warn, 1),
            (OnDeadTarget::Skip, 0),
            (OnDeadTarget::Error, 2),
        ] {
            let (mut world, drops) = (forgiving_world(), Drops::default());
            world.insert_resource(policy);
            let (dead, other) = (dead_entity(&mut world), world.spawn(A(0)).id());
            let found = logged(|| run_with(&mut world, twice, (call, dead, other, drops.clone())));

            assert_eq!(found.len(), lines, "{name}: {found:?}");
            let expected = format!("`{name}` at {}", file!());
            assert!(
                found
                    .iter()
                    .all(|line| line.contains(&expected) && line.contains("::twice`")),
                "{found:?}"
            );
            assert_eq!((drops.alive(), count::<()>(&mut world)), (0, 1), "{name}");
            assert_counters!(&world, missed: 2);
        }
    }
}

#[test]
fn a_batch_of_inserts_reaches_the_living_and_reports_the_dead() {
    type Call = fn(&mut DeferredCommands, Vec<(Entity, (A, Counted))>);
    let calls: [(Option<&str>, A, Call); 4] = [
        (Some("insert_batch"), A(1), |c, all| c.insert_batch(all)),
        (Some("insert_batch_if_new"), A(0), |c, all| {
            c.insert_batch_if_new(all)
        }),
        (None, A(1), |c, all| c.try_insert_batch(all)),
        (None, A(0), |c, all| c.try_insert_batch_if_new(all)),
    ];

    #[deferred]
    fn arm(In((call, ids, drops)): In<(Call, [Entity; 3], Drops)>, mut commands: Commands) {
        call(
            &mut commands,
            ids.map(|id| (id, (A(1), drops.value()))).into(),
        );
    }

    for (name, value, call) in calls {
        let (mut world, drops) = (World::new(), Drops::default());
        let alive = world.spawn(A(0)).id();
        let ids = [dead_entity(&mut world), alive, dead_entity(&mut world)];
        let lines = logged(|| run_with(&mut world, arm, (call, ids, drops.clone())));

        assert_eq!((world.get(alive), drops.alive()), (Some(&value), 1));
        assert_counters!(&world, missed: 2);
        assert_eq!(lines.len(), usize::from(name.is_some()), "{lines:?}");
        if let Some(name) = name {
            let call = format!("`{name}` at {}", file!());
            assert!(
                lines[0].contains(&call) && lines[0].contains("::arm`"),
                "{lines:?}"
            );
        }
    }
}

#[test]
fn a_dead_child_is_left_out_and_the_living_are_added() {
    #[deferred]
    fn adopt(In([parent, dead, alive]): In<[Entity; 3]>, mut commands: Commands) {
        commands
            .entity(parent)
            .add_children(&[dead, alive])
            .clone_components::<A>(dead);
    }

    let mut world = World::new();
    let ids = [
        world.spawn(A(0)).id(),
        dead_entity(&mut world),
        world.spawn(Tag).id(),
    ];
    let lines = logged(|| run_with(&mut world, adopt, ids));
    assert_eq!(world.get::<Children>(ids[0]).unwrap()[..], [ids[2]]);
    assert_eq!(lines.len(), 2);
    assert!(
        lines
            .iter()
            .all(|line| line.contains(&format!("entity {} has", ids[1])))
    );
}

#[test]
fn each_insert_of_a_fused_chain_names_its_own_line() {
    const LINE: u32 = line!();
    #[deferred]
    #[rustfmt::skip]
    fn chain(In(dead): In<Entity>, mut commands: Commands) {
        commands.entity(dead)
            .insert(A(0))
            .try_insert(B(0))
            .insert(C(0));
    }

    let mut world = World::new();
    let dead = dead_entity(&mut world);
    let lines = logged(|| run_with(&mut world, chain, dead));
    assert_eq!(lines.len(), 2);
    assert!(
        lines[0].contains(&format!(".rs:{}:", LINE + 5)),
        "{lines:?}"
    );
    assert!(
        lines[1].contains(&format!(".rs:{}:", LINE + 7)),
        "{lines:?}"
    );
    assert_counters!(&world, missed: 3);
}

#[test]
fn an_insert_before_a_staged_spawn_has_landed_says_so() {
    #[deferred]
    fn too_early(In(id): In<Entity>, mut commands: Commands) {
        commands.entity(id).insert(B(1));
    }

    let mut world = World::new();
    let id = world
        .get_resource_or_init::<EntityQueue>()
        .handle()
        .spawn(A(1));
    let lines = logged(|| run_with(&mut world, too_early, id));
    assert!(
        lines.len() == 1 && lines[0].contains("is not spawned yet"),
        "{lines:?}"
    );

    flush_entity_queues(&mut world);
    assert_eq!(
        (world.get::<A>(id), world.get::<B>(id)),
        (Some(&A(1)), None)
    );
}

#[test]
fn a_despawn_of_an_id_that_is_only_reserved_does_what_bevys_does() {
    for despawn_first in [true, false] {
        let mut world = World::new();
        let mut spawner = SystemState::<DeferredCommands>::new(&mut world);
        let mut despawner = SystemState::<DeferredCommands>::new(&mut world);
        let id = spawner.get_mut(&mut world).unwrap().spawn(A(0)).id();
        despawner.get_mut(&mut world).unwrap().entity(id).despawn();

        let mut order = [spawner, despawner];
        order.rotate_left(usize::from(despawn_first));
        quietly(|| order.iter_mut().for_each(|state| state.apply(&mut world)));
        flush_entity_queues(&mut world);
        // The id is alive or freed; a leaked one would be valid without being spawned.
        assert_eq!(world.entities().contains_spawned(id), despawn_first);
        assert_eq!(world.entities().contains(id), despawn_first);
    }
}

#[test]
fn a_handler_of_ones_own_gets_the_error() {
    let (mut world, seen) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let (dead, sink) = (dead_entity(&mut world), seen.clone());
    run(&mut world, move |mut commands: DeferredCommands| {
        let sink = sink.clone();
        commands.entity(dead).queue_handled(
            |_: EntityWorldMut| {},
            move |error, _| sink.lock().unwrap().push(error.to_string()),
        );
    });
    assert_eq!(seen.lock().unwrap().len(), 1);
}

#[test]
fn chains_that_a_macro_puts_on_one_line_are_each_loud_or_quiet() {
    macro_rules! system {
        () => {
            #[deferred(staged)]
            fn system(In([living, dead]): In<[Entity; 2]>, mut commands: Commands) {
                commands.entity(living).insert(A(0)).insert(B(0));
                commands.entity(dead).try_insert(A(0)).try_insert(B(0));
            }
        };
    }
    system!();

    let mut world = World::new();
    let targets = [world.spawn_empty().id(), dead_entity(&mut world)];
    run_with(&mut world, system, targets);
    assert_eq!(logged(|| flush_entity_queues(&mut world)), [""; 0]);
    assert_eq!(count::<With<B>>(&mut world), 1);
}
