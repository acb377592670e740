//! `despawn_gradually`.

use super::*;

#[derive(Component)]
#[relationship(relationship_target = Inventory)]
struct HeldBy(Entity);

#[derive(Component)]
#[relationship_target(relationship = HeldBy, linked_spawn)]
struct Inventory(Vec<Entity>);

#[derive(Component)]
#[relationship(relationship_target = Admirers)]
struct Admires(Entity);

#[derive(Component)]
#[relationship_target(relationship = Admires)]
struct Admirers(Vec<Entity>);

/// A root with a random tree of so many descendants, along both linked relationships. All have a `Tag`.
fn district(world: &mut World, descendants: usize) -> Vec<Entity> {
    let (mut all, mut rng) = (vec![world.spawn(Tag).id()], fastrand::Rng::with_seed(3));
    for _ in 0..descendants {
        let owner = all[rng.usize(..all.len().div_ceil(4))];
        all.push(match rng.u8(..5) {
            0 => world.spawn((Tag, HeldBy(owner))).id(),
            _ => world.spawn((Tag, ChildOf(owner))).id(),
        });
    }
    all
}

fn left(world: &mut World) -> usize {
    count::<With<Tag>>(world)
}

#[deferred(queue = Level)]
fn unload(In(root): In<Entity>, mut commands: Commands) {
    commands.entity(root).despawn_gradually();
}

#[test]
fn a_district_goes_a_budget_at_a_time_and_each_entity_before_its_owner() {
    let ways: [fn(&mut World, Entity); 2] = [
        |world, root| run_with(world, unload, root),
        |world, root| queue(world).handle().despawn_gradually(root),
    ];
    for start in ways {
        let (mut world, _) = level(Some(100));
        let root = district(&mut world, 5_000)[0];
        let admirer = world.spawn(Admires(root)).id();
        world.add_observer(
            |end: On<Despawn<Tag>>, owners: Query<(), Or<(With<Children>, With<Inventory>)>>| {
                assert!(!owners.contains(end.entity));
            },
        );
        start(&mut world, root);
        for flushes in 1..=50 {
            quietly(|| flush_queue::<Level>(&mut world));
            assert_eq!(left(&mut world), 5_001 - 100 * flushes);
            assert!(world.get_entity(root).is_ok() && queue(&world).len() == 1);
        }
        assert_eq!((drain(&mut world), left(&mut world)), (1, 0));
        assert!(world.get_entity(admirer).is_ok());
        assert_counters!(&world, despawned: 1);
    }
}

#[test]
fn without_a_budget_the_tree_is_gone_after_one_flush() {
    #[deferred]
    fn plain(In(root): In<Entity>, mut commands: Commands) {
        commands.entity(root).despawn_gradually();
        commands.entity(root).despawn_gradually();
    }

    let ways: [fn(&mut World, Entity); 3] = [
        |world, root| run_with(world, plain, root),
        |world, root| world.run_system_cached_with(plain, root).unwrap(),
        |world, root| {
            run_with(world, unload, root);
            flush_queue::<Level>(world);
        },
    ];
    for end in ways {
        for policy in [OnDeadParent::Orphan, OnDeadParent::Despawn] {
            let (mut world, _) = level(None);
            world.insert_resource(policy);
            let root = district(&mut world, 600)[0];
            quietly(|| end(&mut world, root));
            assert_eq!(left(&mut world), 0);
        }
    }
}

#[test]
fn any_depth_and_width_go_without_recursion() {
    const SIZE: usize = 30_000;
    let links: [fn(&mut World, Entity) -> Entity; 2] = [
        |world, owner| world.spawn((Tag, ChildOf(owner))).id(),
        |world, owner| world.spawn((Tag, HeldBy(owner))).id(),
    ];
    for (link, is_deep) in links.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let (mut world, handle) = level(Some(1_000));
        let root = world.spawn(Tag).id();
        (1..SIZE).fold(root, |last, _| {
            link(&mut world, if is_deep { last } else { root })
        });
        handle.despawn_gradually(root);
        assert_eq!((drain(&mut world), left(&mut world)), (SIZE / 1_000, 0));
    }
}

#[test]
fn all_is_gone_in_the_end_whatever_happens_meanwhile() {
    let meanwhile: [fn(&mut World, &[Entity]); 4] = [
        |world, alive| _ = world.despawn(alive[0]),
        |world, alive| _ = world.try_despawn(alive[alive.len() / 2]),
        |world, alive| {
            for &owner in alive.iter().step_by(100) {
                world.spawn((Tag, ChildOf(owner), children![Tag]));
            }
        },
        |world, alive| _ = queue(world).handle().spawn((Tag, ChildOf(alive[0]))),
    ];
    for (case, change) in meanwhile.into_iter().enumerate() {
        let (mut world, handle) = level(Some(100));
        let mut alive = district(&mut world, 1_000);
        handle.despawn_gradually(alive[0]);
        for _ in 0..30 {
            let before = left(&mut world);
            let warnings = logged(|| flush_queue::<Level>(&mut world));
            // Under `track_location`, a child is not seen before it lands.
            assert!(
                warnings.is_empty() || cfg!(feature = "track_location"),
                "{warnings:?}"
            );
            assert!(left(&mut world) + 100 >= before, "case {case}");
            alive.retain(|&it| world.get_entity(it).is_ok());
            if !alive.is_empty() {
                change(&mut world, &alive);
            }
        }
        assert_eq!((drain(&mut world), left(&mut world)), (0, 0), "case {case}");
    }
}

#[test]
fn what_is_moved_out_of_the_tree_is_spared() {
    let (mut world, handle) = level(Some(1));
    let root = world.spawn_empty().id();
    let [waiting, begun] = [(); 2].map(|()| world.spawn((ChildOf(root), children![Tag, Tag])).id());
    handle.despawn_gradually(root);
    flush_queue::<Level>(&mut world);
    let elsewhere = world.spawn_empty().add_child(waiting).id();
    world.entity_mut(begun).remove::<ChildOf>();

    drain(&mut world);
    assert!(world.get_entity(root).is_err() && world.get_entity(begun).is_ok());
    assert_eq!(world.get::<Children>(elsewhere).unwrap()[..], [waiting]);
    assert_eq!(left(&mut world), 3);
}

#[test]
fn a_cycle_ends_and_so_does_an_entity_with_two_owners() {
    let (mut world, handle) = level(Some(1));
    let root = world.spawn(Tag).id();
    let child = world.spawn((Tag, ChildOf(root), HeldBy(root))).id();
    let grandchild = world.spawn((Tag, ChildOf(child))).id();
    world.entity_mut(root).insert(HeldBy(grandchild));
    handle.despawn_gradually(root);
    for gone in [grandchild, child, root] {
        assert!(world.get_entity(gone).is_ok());
        flush_queue::<Level>(&mut world);
        assert!(world.get_entity(gone).is_err());
    }
    assert!(!has_pending_entities(&world));
}

#[test]
fn observers_that_regrow_the_tree_or_panic_do_not_keep_it_alive() {
    let (mut world, handle) = level(None);
    let root = world.spawn(children![Tag, Tag]).id();
    world.add_observer(
        move |_: On<Despawn<Tag>>, all: Query<()>, mut commands: Commands| {
            if all.contains(root) {
                commands.spawn((Tag, ChildOf(root)));
            }
        },
    );
    handle.despawn_gradually(root);
    assert_eq!((drain(&mut world), left(&mut world)), (1, 0));

    let mut world = forgiving_world();
    let root = world
        .spawn(children![(Tag, children![Tag, A(0)]), A(1)])
        .id();
    world.add_observer(|_: On<Despawn<Tag>>| -> () { std::panic::resume_unwind(Box::new("no")) });
    run_with(&mut world, unload, root);
    assert_eq!(logged(|| _ = drain(&mut world)).len(), 2);
    assert!(world.get_entity(root).is_err());
    assert_eq!(values::<A>(&mut world), []);
}

#[test]
fn trees_keep_their_place_among_other_changes_also_in_a_shared_buffer() {
    #[deferred(queue = Level)]
    fn replace(In((root, i)): In<(Entity, u32)>, mut commands: Commands) {
        commands.queue(move |world: &mut World| assert_eq!(left(world), 2 * (20 - i as usize)));
        commands.entity(root).despawn_gradually();
        commands.queue(move |world: &mut World| assert!(world.get_entity(root).is_err()));
        commands.spawn(A(i));
    }

    let (mut world, _) = level(Some(1));
    for i in 0..20 {
        let root = world.spawn((Tag, children![Tag])).id();
        world.run_system_cached_with(replace, (root, i)).unwrap();
    }
    assert_eq!(drain(&mut world), 20 * 5);
    assert!(values::<A>(&mut world).into_iter().eq((0..20).map(A)));
}
