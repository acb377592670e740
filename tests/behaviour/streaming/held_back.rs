//! Children whose parent dies while a budget holds them back.

use super::*;

/// Has an ignored field, which Bevy drops when it takes the bundle apart.
#[derive(Bundle)]
struct Tile {
    a: A,
    #[bundle(ignore)]
    _ignored: Option<Counted>,
    counted: Counted,
    parent: ChildOf,
}

#[derive(Component)]
#[repr(align(64))]
struct Wide(#[expect(dead_code, reason = "it only has to be there")] Entity);

#[derive(SpawnBundle)]
struct Prop {
    a: A,
    counted: Counted,
    parent: Option<ChildOf>,
}

/// One way to give a tile with an `A` and a counted value to a chunk.
type Give = fn(&mut DeferredCommands, Entity, u32, &Drops);

/// The ways in which the parent is seen beforehand.
const SEEN: [Give; 10] = [
    |it, chunk, i, drops| _ = it.spawn((A(i), drops.value(), ChildOf(chunk))),
    |it, chunk, i, drops| {
        _ = it
            .spawn((Wide(chunk), ChildOf(chunk), A(i), drops.value()))
            .id()
    },
    |it, chunk, i, drops| {
        it.spawn(Tile {
            a: A(i),
            _ignored: Some(drops.value()),
            counted: drops.value(),
            parent: ChildOf(chunk),
        });
    },
    |it, chunk, i, drops| _ = it.spawn((A(i), drops.value())).insert(ChildOf(chunk)),
    chained,
    |it, chunk, i, drops| _ = it.entity(chunk).with_child((A(i), drops.value())),
    |it, chunk, i, drops| {
        it.spawn(());
        it.entity(chunk)
            .with_children(|it| _ = it.spawn(A(i)).with_child(drops.value()));
    },
    |it, chunk, i, drops| _ = it.spawn((A(i), ChildOf(chunk))).with_child(drops.value()),
    |it, chunk, i, drops| {
        let tile = it.spawn((A(i), ChildOf(chunk))).id();
        it.entity(tile).insert(B(i));
        it.spawn((drops.value(), ChildOf(tile)));
    },
    |it, chunk, i, drops| {
        let mut decoration = Entity::PLACEHOLDER;
        (it.spawn((A(i), ChildOf(chunk)))).with_children(|it| decoration = it.spawn(B(i)).id());
        it.spawn((drops.value(), ChildOf(decoration)));
    },
];

#[deferred]
fn chained_in(In((chunk, i, drops)): In<(Entity, u32, &'static Drops)>, mut commands: Commands) {
    commands
        .spawn(A(i))
        .insert(drops.value())
        .insert(ChildOf(chunk));
}

fn chained(commands: &mut DeferredCommands, chunk: Entity, i: u32, drops: &Drops) {
    chained_in(
        In((chunk, i, Box::leak(Box::new(drops.clone())))),
        commands.into(),
    );
}

/// The ways in which a tile may land, to be despawned within the flush. With whether Bevy warns.
const UNSEEN: [(Give, bool); 7] = [
    (
        |it, chunk, i, drops| {
            let decoration = it.spawn(drops.value()).id();
            it.spawn((A(i), ChildOf(chunk))).add_child(decoration);
        },
        false,
    ),
    (
        |it, chunk, i, drops| _ = it.spawn((A(i), ChildOf(chunk), children![drops.value()])),
        false,
    ),
    (
        |it, chunk, i, drops| _ = it.spawn(drops.value()).insert((A(i), ChildOf(chunk))),
        false,
    ),
    (
        |it, chunk, i, drops| {
            let tile = it.spawn((A(i), drops.value())).id();
            it.entity(tile).insert(ChildOf(chunk));
        },
        false,
    ),
    (
        |it, chunk, i, drops| {
            let tile = it.spawn((A(i), drops.value())).id();
            it.entity(chunk).add_child(tile);
        },
        false,
    ),
    (
        |it, chunk, i, drops| {
            it.spawn(Prop {
                a: A(i),
                counted: drops.value(),
                parent: Some(ChildOf(chunk)),
            });
        },
        true,
    ),
    (
        |it, chunk, i, drops| {
            it.spawn(());
            Commands::spawn(it, (A(i), ChildOf(chunk))).insert(drops.value());
        },
        true,
    ),
];

/// Gives forty tiles to each of the chunks, in turns.
#[deferred(queue = Level)]
fn load(In((give, chunks)): In<(Give, [Entity; 2])>, mut commands: Commands, drops: Res<Drops>) {
    for i in 0..80 {
        give(&mut commands, chunks[i as usize % 2], i, &drops);
    }
}

#[derive(Resource, Default)]
struct Landings(usize);

/// Ends the second chunk after some flushes, and returns the landings and the warnings from then on.
fn unload_while_loading(give: Give, flushes: usize, trusted: bool) -> (usize, Vec<String>) {
    let ((mut world, _), drops) = (
        level(Some(if flushes == 0 { 0 } else { 6 })),
        Drops::default(),
    );
    world.insert_resource(drops.clone());
    world.insert_resource(OnDeadTarget::Error);
    world.init_resource::<Landings>();
    world.add_observer(
        |add: On<Add<A>>, all: Query<&A>, mut landings: ResMut<Landings>| {
            landings.0 += all.get(add.entity).unwrap().0 as usize % 2;
        },
    );
    if trusted {
        trust_watchers(&mut world);
    }
    let chunks = [(); 2].map(|()| world.spawn_empty().id());
    run_with(&mut world, load, (give, chunks));
    (0..flushes).for_each(|_| flush_queue::<Level>(&mut world));

    world.despawn(chunks[1]);
    world.insert_resource(Landings(0));
    queue(&world).set_budget(Some(6));
    let warnings = logged(|| _ = drain(&mut world));
    assert!(
        values::<A>(&mut world)
            .into_iter()
            .eq((0..80).step_by(2).map(A))
    );
    let tiles = world.get::<Children>(chunks[0]).unwrap();
    assert!(
        tiles
            .iter()
            .map(|it| *world.get::<A>(it).unwrap())
            .eq((0..80).step_by(2).map(A))
    );
    assert_eq!(drops.alive(), 40);
    (world.resource::<Landings>().0, warnings)
}

#[test]
fn no_tile_of_an_unloaded_chunk_lands_and_nothing_warns() {
    for (way, give) in SEEN.into_iter().enumerate() {
        for (flushes, trusted) in [(0, false), (1, false), (3, true)] {
            let (landings, warnings) = unload_while_loading(give, flushes, trusted);
            // Under `track_location`, all goes through Bevy's commands, where no child is seen.
            if !cfg!(feature = "track_location") {
                assert_eq!((landings, warnings), (0, vec![]), "way {way}, {flushes}");
            }
        }
    }
}

#[test]
fn a_tile_whose_parent_is_out_of_sight_is_gone_by_the_end_of_the_flush() {
    for (way, (give, warns)) in UNSEEN.into_iter().enumerate() {
        for (flushes, trusted) in [(0, false), (1, true)] {
            let (_, warnings) = unload_while_loading(give, flushes, trusted);
            assert!(
                warnings.is_empty() || warns || cfg!(feature = "track_location"),
                "way {way}"
            );
        }
    }
}

#[test]
fn a_chunk_that_is_despawned_before_it_lands_takes_its_tiles_along_and_frees_their_ids() {
    let (mut world, handle) = level(Some(10));
    (0..15).for_each(|i| _ = handle.spawn(B(i)));
    let chunk = handle.spawn(());
    let tiles: Vec<_> = (0..100)
        .map(|i| handle.spawn((A(i), ChildOf(chunk))))
        .collect();
    handle.insert(chunk, Tag);
    handle.spawn(B(15));
    world.get_resource_or_init::<DespawnQueue>().enqueue(chunk);
    flush_entity_queues(&mut world);

    // What is dropped takes none of the budget.
    quietly(|| assert_eq!(drain(&mut world), 3));
    assert_eq!(count::<()>(&mut world), 16);
    assert!(tiles.iter().all(|&it| !world.entities().contains(it)));
    assert_counters!(&world, missed: 96 + 1);
}

#[test]
fn tiles_that_join_a_backlog_do_not_land_either_wherever_the_despawn_was_recorded() {
    let ends: [fn(&mut World, Entity); 3] = [
        |world, chunk| _ = world.despawn(chunk),
        |world, chunk| queue(world).handle().despawn(chunk),
        |world, chunk| {
            world.despawn(chunk);
            world.spawn_empty();
        },
    ];
    for end in ends {
        for is_first in [true, false] {
            let (mut world, handle) = level(Some(10));
            let chunk = world.spawn_empty().id();
            (0..50).for_each(|i| _ = handle.spawn(B(i)));
            let load = || (0..30).for_each(|i| _ = handle.spawn((A(i), ChildOf(chunk))));
            is_first.then(load);
            flush_queue::<Level>(&mut world);
            end(&mut world, chunk);
            (!is_first).then(load);
            quietly(|| _ = drain(&mut world));
            assert_eq!(values::<A>(&mut world), []);
        }
    }
}

#[test]
fn a_child_of_a_parent_that_was_dead_before_the_wait_is_an_orphan_as_in_bevy() {
    let (mut world, handle) = level(Some(1));
    let [dead, dying] = [(); 2].map(|()| world.spawn(Tag).id());
    world.despawn(dead);
    handle.spawn(());
    handle.spawn((A(0), ChildOf(dead)));
    handle.spawn((A(1), ChildOf(dying)));
    handle.insert(dead, B(0));
    flush_queue::<Level>(&mut world);
    world.despawn(dying);
    assert_eq!(logged(|| _ = drain(&mut world)).len(), 2);
    assert_eq!(values::<A>(&mut world), [A(0)]);
}

#[test]
fn so_is_one_that_never_had_to_wait() {
    for budget in [None, Some(10)] {
        let (mut world, handle) = level(budget);
        let parent = world.spawn(Tag).id();
        handle.spawn((A(0), ChildOf(parent)));
        world.despawn(parent);
        assert_eq!(logged(|| _ = drain(&mut world)).len(), 1);
        assert_eq!(values::<A>(&mut world), [A(0)]);
    }
}

#[test]
fn a_call_that_only_follows_a_dropped_spawn_lands() {
    #[deferred(queue = Level)]
    fn load(In(chunk): In<Entity>, mut commands: Commands) {
        commands.spawn((A(0), ChildOf(chunk))).with_child(A(1));
        commands.insert_resource(Landings(7));
    }

    let (mut world, _) = level(Some(0));
    let chunk = world.spawn_empty().id();
    run_with(&mut world, load, chunk);
    world.despawn(chunk);
    queue(&world).set_budget(None);
    drain(&mut world);
    assert_eq!(
        (count::<()>(&mut world), world.resource::<Landings>().0),
        (0, 7)
    );
}

#[test]
fn a_cleared_world_can_have_children_after_it_has_looked_for_orphans() {
    let (mut world, handle) = level(Some(0));
    handle.despawn_gradually(Entity::PLACEHOLDER);
    queue(&world).set_budget(None);
    drain(&mut world);
    assert_eq!(world.query::<&Observer>().iter(&world).count(), 1);
    world.clear_entities();
    world.spawn(children![Tag]);
    assert_eq!(count::<With<ChildOf>>(&mut world), 1);
}

#[test]
fn spawns_without_a_parent_outlive_the_parent_of_a_later_one() {
    #[deferred(queue = Level)]
    fn load(In(platform): In<Entity>, mut commands: Commands) {
        for i in 0..1_000 {
            let mut enemy = commands.spawn(A(i));
            enemy.insert_if(ChildOf(platform), || i == 999);
        }
    }

    let (mut world, _) = level(Some(10));
    let platform = world.spawn_empty().id();
    run_with(&mut world, load, platform);
    flush_queue::<Level>(&mut world);
    world.despawn(platform);
    drain(&mut world);
    assert!(values::<A>(&mut world).into_iter().eq((0..999).map(A)));
}

#[test]
fn a_tree_that_goes_gradually_takes_along_only_the_children_that_wait_for_it() {
    for (budget, tree_goes_first) in [2, 100]
        .into_iter()
        .flat_map(|it| [(it, true), (it, false)])
    {
        let (mut world, handle) = level(Some(budget));
        let [parent, root] = [(); 2].map(|()| world.spawn(children![(), (), ()]).id());
        let branch = world.get::<Children>(root).unwrap()[2];
        if tree_goes_first {
            handle.despawn_gradually(root);
        }
        handle.despawn(parent);
        handle.despawn_gradually(root);
        handle.spawn((A(0), ChildOf(parent)));
        let leaf = handle.spawn((A(1), ChildOf(branch)));
        handle.spawn((A(2), ChildOf(leaf)));
        drain(&mut world);
        assert_eq!(
            values::<A>(&mut world),
            [A(0)],
            "{budget}, {tree_goes_first}"
        );
    }
}

#[test]
fn a_new_limit_does_not_end_a_pause() {
    let (mut world, handle) = level(Some(0));
    let dead = world.spawn(Tag).id();
    world.despawn(dead);
    handle.spawn((A(0), ChildOf(dead)));
    queue(&world).set_limit(Some(10));
    flush_queue::<Level>(&mut world);
    queue(&world).set_budget(None);
    assert_eq!(logged(|| _ = drain(&mut world)).len(), 1);
    assert_eq!(values::<A>(&mut world), [A(0)]);
}
