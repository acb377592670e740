//! That each fast path is taken. Its result is the same by design, so a trusted observer tells.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

/// The `A` of each entity that the observer saw, and `None` where one of its commands ran.
#[derive(Resource, Default)]
struct Seen(Vec<Option<u32>>);

/// A world in which a trusted observer logs an event.
macro_rules! watching {
    ($event:ty) => {{
        let mut world = World::new();
        world.init_resource::<Seen>();
        world.add_observer(
            |event: On<$event>, all: Query<&A>, mut seen: ResMut<Seen>, mut commands: Commands| {
                seen.0.push(Some(all.get(event.entity).unwrap().0));
                commands.queue(|world: &mut World| world.resource_mut::<Seen>().0.push(None));
            },
        );
        trust_watchers(&mut world);
        world
    }};
}

fn order(world: &mut World) -> Vec<u32> {
    world.resource_mut::<Seen>().0.drain(..).flatten().collect()
}

/// The most entities that were seen before a command ran.
fn longest_batch(world: &World) -> usize {
    let batches = world.resource::<Seen>().0.split(Option::is_none);
    batches.map(<[_]>::len).max().unwrap()
}

fn shuffled(mut ids: Vec<Entity>) -> Vec<Entity> {
    fastrand::Rng::with_seed(1).shuffle(&mut ids);
    ids
}

/// A run this long is batched, but for its first few changes.
const LONG: u32 = 1_000;
const MOST: usize = 900;

/// Whether each of so many entities was seen once, and most of them in falling order.
fn mostly_descends(mut order: Vec<u32>, size: u32) -> bool {
    let falls = order.windows(2).filter(|it| it[0] > it[1]).count();
    order.sort();
    falls >= MOST && order.into_iter().eq(0..size)
}

#[deferred]
fn despawn(In(ids): In<Vec<Entity>>, mut commands: Commands) {
    ids.into_iter().for_each(|id| commands.entity(id).despawn());
}

#[test]
fn spawns_share_a_batch() {
    #[deferred]
    fn spawn(In((size, shape)): In<(u32, u8)>, mut commands: Commands) {
        let parent = commands.spawn(Tag).id();
        for i in 0..size {
            match shape {
                0 => _ = commands.spawn(A(i)),
                1 => _ = commands.spawn(A(i)).insert(B(i)),
                _ => _ = commands.spawn((A(i), ChildOf(parent))),
            }
        }
    }

    for (size, shape) in [(LONG, 0), (LONG, 1), (LONG, 2)] {
        let mut world = watching!(Add<A>);
        run_with(&mut world, spawn, (size, shape));
        assert!(longest_batch(&world) >= MOST, "shape {shape}");
        assert!(order(&mut world).into_iter().eq(0..size));
        assert_counters!(&world, unbatched: 0);
    }
}

#[test]
fn edits_and_despawns_go_last_row_first() {
    #[deferred]
    fn insert(In(ids): In<Vec<Entity>>, mut commands: Commands) {
        ids.into_iter()
            .for_each(|id| _ = commands.entity(id).insert(B(0)));
    }

    #[deferred]
    fn remove(In(ids): In<Vec<Entity>>, mut commands: Commands) {
        ids.into_iter()
            .for_each(|id| _ = commands.entity(id).remove::<A>());
    }

    for size in [LONG, 2 * LONG] {
        let mut world = watching!(Add<B>);
        let ids = shuffled(populate(&mut world, size));
        run_with(&mut world, insert, ids);
        assert!(longest_batch(&world) >= MOST);
        assert!(mostly_descends(order(&mut world), size));

        let mut world = watching!(Remove<A>);
        let ids = shuffled(populate(&mut world, size));
        run_with(&mut world, remove, ids);
        assert!(mostly_descends(order(&mut world), size));

        let ids = shuffled(populate(&mut world, size));
        run_with(&mut world, despawn, ids);
        assert!(mostly_descends(order(&mut world), size));
        assert_counters!(&world, unbatched: 0);
    }
}

#[test]
fn values_are_overwritten_in_a_batch_without_sorting() {
    #[deferred]
    fn overwrite(In(ids): In<Vec<Entity>>, mut commands: Commands) {
        (0..)
            .zip(ids)
            .for_each(|(i, id)| _ = commands.entity(id).insert(A(i)));
    }

    let mut world = watching!(Insert<A>);
    let ids = shuffled(populate(&mut world, LONG));
    order(&mut world);
    run_with(&mut world, overwrite, ids);
    assert!(longest_batch(&world) >= MOST);
    assert!(order(&mut world).into_iter().eq(0..LONG));
}

#[test]
fn one_large_tree_goes_from_its_newest_leaf_and_the_root_keeps_its_list() {
    let mut world = watching!(Despawn<A>);
    world.add_observer(|gone: On<Despawn<Tag>>, parents: Query<&Children>| {
        assert!(parents.contains(gone.entity));
    });
    trust_watchers(&mut world);
    let root = world.spawn((A(100), Tag)).id();
    world.spawn_batch((0..20).map(|i| (A(i), ChildOf(root))));
    run_with(&mut world, despawn, vec![root]);
    assert!(
        order(&mut world)
            .into_iter()
            .eq((1..20).rev().chain([100, 0]))
    );
}

#[test]
fn watched_siblings_go_newest_first_whatever_their_rows() {
    let mut world = watching!(Despawn<A>);
    let mut children = populate(&mut world, LONG);
    world.spawn_empty().add_children(&children);
    children = shuffled(children);
    world.insert_batch(children.iter().map(|&child| (child, Tag)));
    run_with(&mut world, despawn, children);
    assert!(mostly_descends(order(&mut world), LONG));
}

#[test]
fn under_exact_a_run_of_chained_spawns_is_still_fused() {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    static CONSTRUCTED: AtomicU32 = AtomicU32::new(0);

    #[derive(Component)]
    #[require(B = B(CONSTRUCTED.fetch_add(1, Relaxed)))]
    struct Needy;

    #[deferred]
    fn spawn(mut commands: Commands) {
        (0..LONG).for_each(|i| _ = commands.spawn(Needy).insert(B(i)));
    }

    let mut world = World::new();
    world.insert_resource(ChangeOrder::Exact);
    run(&mut world, spawn);
    assert_eq!(count::<With<B>>(&mut world), LONG as usize);
    assert!(CONSTRUCTED.load(Relaxed) <= LONG - MOST as u32);
}

#[test]
fn an_observer_of_one_entity_leaves_the_others_their_batch() {
    #[deferred]
    fn edit(In(ids): In<Vec<Entity>>, mut commands: Commands) {
        ids.into_iter()
            .for_each(|id| _ = commands.entity(id).insert(B(0)));
    }

    for size in [LONG, 2 * LONG] {
        let mut world = watching!(Add<B>);
        let ids = populate(&mut world, 2 * size + 1);
        let watched = ids[size as usize];
        world
            .entity_mut(watched)
            .observe(move |_: On<Add<B>>, tagged: Query<&B>| {
                assert_eq!(tagged.iter().len(), size as usize + 1);
            });
        run_with(&mut world, edit, ids);
        assert!(longest_batch(&world) >= MOST);
        assert_eq!(order(&mut world)[size as usize], size);
        assert_counters!(&world, unbatched: 1);

        let mut world = watching!(Despawn<A>);
        let bystander = world
            .spawn(A(0))
            .observe(|_: On<Despawn<A>>| panic!("it stays"))
            .id();
        let ids = populate(&mut world, size);
        run_with(&mut world, despawn, shuffled(ids));
        assert!(mostly_descends(order(&mut world), size));
        assert!(world.get_entity(bystander).is_ok());
    }
}

#[test]
fn scattered_rows_of_a_large_table_are_each_changed_once() {
    #[deferred]
    fn tag(In(ids): In<Vec<Entity>>, mut commands: Commands) {
        ids.into_iter()
            .for_each(|id| _ = commands.entity(id).insert(Tag));
    }

    for rule in [ChangeOrder::Equivalent, ChangeOrder::Exact] {
        let mut world = watching!(Add<Tag>);
        world.insert_resource(rule);
        let ids = shuffled(populate(&mut world, 12_000));
        let (tagged, doomed) = (&ids[..1_000], &ids[1_000..2_000]);
        run_with(&mut world, tag, tagged.to_vec());
        assert_eq!(order(&mut world).len(), 1_000);
        run_with(&mut world, despawn, doomed.to_vec());
        assert!(doomed.iter().all(|&id| world.get_entity(id).is_err()));
        assert_eq!(
            (count::<With<A>>(&mut world), count::<With<Tag>>(&mut world)),
            (11_000, 1_000)
        );
    }
}
