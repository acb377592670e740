//! What makes a retired entity be despawned after all.

use bevy_ecs::{entity_disabling::Disabled, lifecycle::HookContext, world::DeferredWorld};

use super::*;

#[derive(Component)]
#[require(B)]
struct Shell;

type Bullet = (A, Shell);

#[derive(Component)]
#[relationship(relationship_target = Chasers)]
struct Chases(Entity);

#[derive(Component)]
#[relationship_target(relationship = Chases)]
struct Chasers(Vec<Entity>);

#[derive(Resource, Default)]
struct Seen(u32);

/// Replaces two bullets of which the first has had an `accident`, and returns the counters.
#[track_caller]
fn after<Keep: Bundle>(accident: fn(&mut EntityWorldMut)) -> RecycleCounters {
    let mut world = world_for::<Bullet>();
    enable_recycling::<Bullet, Keep>(&mut world);
    trust_watchers(&mut world);
    let old = turn(&mut world, &[], [(A(0), Shell), (A(1), Shell)]);
    accident(&mut world.entity_mut(old[0]));

    let new = turn(&mut world, &old, [(A(2), Shell), (A(3), Shell)]);
    assert!(world.get_entity(old[0]).is_err());
    assert_eq!(new[0], old[1]);
    assert_eq!(values::<A>(&mut world), [A(2), A(3)]);
    assert_eq!(world.entity(new[1]).archetype().component_count(), 3);
    counters::<Bullet>(&world)
}

#[test]
fn a_bullet_that_has_gained_or_lost_a_component_is_despawned() {
    assert_eq!(after::<()>(|it| _ = it.insert(Tag)).gained, 1);
    assert_eq!(after::<()>(|it| _ = it.insert(C(0))).gained, 1);
    assert_eq!(after::<()>(|it| _ = it.insert(Disabled)).gained, 1);
    assert_eq!(after::<()>(|it| _ = it.remove::<Shell>()).lost, 1);
    assert_eq!(after::<B>(|it| _ = it.remove::<B>()).lost, 1);
}

#[test]
fn a_bullet_with_links_is_despawned_even_if_keep_names_them() {
    type Links = (Children, ChildOf, Chasers, bevy_ecs::observer::ObservedBy);
    let accidents: [fn(&mut EntityWorldMut); 4] = [
        |it| _ = it.with_child(Tag),
        |it| _ = it.with_related::<Chases>(Tag),
        |it| _ = it.observe(|_: On<Remove<Tag>>| {}),
        |it| {
            let parent = it.world_scope(|world| world.spawn_empty().id());
            it.insert(ChildOf(parent));
        },
    ];
    for accident in accidents {
        assert_eq!(after::<()>(accident).linked, 1);
        assert_eq!(after::<Links>(accident).linked, 1);
    }
}

#[test]
fn what_a_kept_component_requires_is_kept_too() {
    #[derive(Component)]
    #[require(Tag)]
    struct Twin;

    let mut world = World::new();
    enable_recycling::<A, Twin>(&mut world);
    let old = turn(&mut world, &[], [A(0), A(1)]);
    world.entity_mut(old[0]).insert(Twin);
    world.entity_mut(old[1]).insert(Tag);
    let new = turn(&mut world, &old, [A(2), A(3)]);
    assert!(new[0] == old[0] && new[1] != old[1]);
}

#[test]
fn a_value_with_children_gets_its_own_each_time() {
    fn check<T: Bundle>(value: fn(u32) -> T) {
        let mut world = world_for::<T>();
        let old = turn(&mut world, &[], [value(0)]);
        let new = turn(&mut world, &old, [value(1)]);
        assert_ne!(new, old);
        assert_eq!(values::<B>(&mut world), [B(1)]);
        assert_eq!(world.get::<Children>(new[0]).unwrap().len(), 1);
        assert_eq!(counters::<T>(&world).linked, 1);
    }
    check(|i| (A(i), children![B(i)]));
}

/// How often `watch` has seen something while ten bullets were replaced, and the counters.
fn watched(trusted: bool, watch: fn(&mut World)) -> (u32, RecycleCounters) {
    let mut world = world_for::<Bullet>();
    world.init_resource::<Seen>();
    trust_watchers(&mut world);
    watch(&mut world);
    if trusted {
        trust_watchers(&mut world);
    }
    let old = turn(&mut world, &[], (0..10).map(|i| (A(i), Shell)));
    (old.iter()).for_each(|&it| _ = world.entity_mut(it).insert(Bounds(0)));
    world.resource_mut::<Seen>().0 = 0;
    turn(&mut world, &old, (10..20).map(|i| (A(i), Shell)));
    assert!(values::<A>(&mut world).into_iter().eq((10..20).map(A)));
    (world.resource::<Seen>().0, counters::<Bullet>(&world))
}

fn hook(mut world: DeferredWorld, _: HookContext) {
    world.resource_mut::<Seen>().0 += 1;
}

macro_rules! observer {
    ($event:ty) => {
        |world| _ = world.add_observer(|_: On<$event>, mut seen: ResMut<Seen>| seen.0 += 1)
    };
}

#[test]
fn a_watcher_of_arrival_or_removal_sees_each_bullet_unless_it_is_trusted() {
    let watchers: [fn(&mut World); 8] = [
        observer!(Remove<Shell>),
        observer!(Add<A>),
        observer!(Despawn<A>),
        observer!(Insert<B>),
        observer!(Discard<B>),
        observer!(Remove<Bounds>),
        |world| _ = world.register_component_hooks::<A>().on_add(hook),
        |world| _ = world.register_component_hooks::<B>().on_despawn(hook),
    ];
    for (place, watch) in watchers.into_iter().enumerate() {
        let (seen, counters) = watched(false, watch);
        assert_eq!(
            (seen, counters.watched, counters.reused),
            (10, 10, 0),
            "{place}"
        );
        let (seen, counters) = watched(true, watch);
        assert_eq!(
            (seen, counters.watched, counters.reused),
            (0, 0, 10),
            "{place}"
        );
    }
}

#[test]
fn a_watcher_of_the_values_insert_or_discard_sees_each_even_if_it_is_trusted() {
    let watchers: [fn(&mut World); 3] =
        [observer!(Insert<A>), observer!(Discard<Shell>), |world| {
            _ = world.register_component_hooks::<A>().on_insert(hook)
        }];
    for watch in watchers {
        for (trusted, reused) in [(false, 0), (true, 10)] {
            let (seen, counters) = watched(trusted, watch);
            assert_eq!((seen, counters.reused), (10, reused));
        }
    }
}

#[test]
fn an_observer_counts_from_the_next_flush_and_no_longer_once_it_is_gone() {
    let mut world = world_for::<A>();
    let first = turn(&mut world, &[], [A(0)]);
    assert_eq!(turn(&mut world, &first, [A(1)]), first);
    let observer = world.add_observer(|_: On<Remove<A>>| {}).id();
    let second = turn(&mut world, &first, [A(2)]);
    assert_ne!(second, first);
    world.despawn(observer);
    assert_eq!(turn(&mut world, &second, [A(3)]), second);
}

#[test]
fn naming_a_bundle_does_not_make_its_hooks_trusted() {
    #[derive(Component)]
    #[component(on_remove = hook)]
    struct Explosive;

    let mut world = World::new();
    world.init_resource::<Seen>();
    enable_recycling::<(A, Explosive), Explosive>(&mut world);
    trust_watchers(&mut world);
    let old = turn(&mut world, &[], [(A(0), Explosive)]);
    turn(&mut world, &old, [(A(1), Explosive)]);
    assert_eq!(world.resource::<Seen>().0, 1);
}

#[test]
fn under_exact_order_queries_go_as_after_a_despawn_and_a_spawn() {
    let order = |world: &mut World| world.query::<&A>().iter(world).copied().collect::<Vec<_>>();
    let mut bevy = World::new();
    let ids = populate(&mut bevy, 60);
    ids[..30].iter().for_each(|&it| _ = bevy.despawn(it));
    (60..90).for_each(|i| _ = bevy.spawn(A(i)));

    let mut world = world_for::<A>();
    world.insert_resource(ChangeOrder::Exact);
    let ids = turn(&mut world, &[], (0..60).map(A));
    quietly(|| _ = turn(&mut world, &ids[..30], (60..90).map(A)));
    assert_eq!(order(&mut world), order(&mut bevy));
    assert_eq!(counters::<A>(&world).unsuited, 30);
}
