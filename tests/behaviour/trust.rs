//! Which watchers are trusted, and `ChangeOrder`.

use bevy_app::prelude::*;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use lifecycle::prelude::*;
use lifecycle_tests::*;

/// Whether a watcher of `A` found the `B` that is chained to it.
#[derive(Resource, Default)]
struct Found(Vec<bool>);

fn observer(add: On<Add<A>>, with_b: Query<&B>, mut found: ResMut<Found>) {
    found.0.push(with_b.contains(add.entity));
}

fn hook(mut world: DeferredWorld, context: HookContext) {
    let has_b = world.get::<B>(context.entity).is_some();
    world.resource_mut::<Found>().0.push(has_b);
}

#[deferred]
fn chains(mut commands: Commands) {
    (0..40).for_each(|i| _ = commands.spawn(A(i)).insert(B(i)));
}

#[track_caller]
fn assert_fused(world: &mut World, fused: bool) {
    world.insert_resource(Found::default());
    run(world, chains);
    let found = &world.resource::<Found>().0;
    let expected = fused && !cfg!(feature = "track_location");
    assert!(
        found.len() >= 40 && found.iter().all(|&it| it == expected),
        "{found:?}"
    );
}

#[test]
fn an_observer_that_comes_later_ends_the_trust_until_it_goes() {
    let mut world = World::new();
    world.add_observer(observer);
    assert_fused(&mut world, false);
    trust_watchers(&mut world);
    assert_fused(&mut world, true);
    let later = world.add_observer(observer).id();
    assert_fused(&mut world, false);
    world.despawn(later);
    assert_fused(&mut world, true);
}

#[test]
fn a_hook_is_trusted_at_the_moments_that_it_had() {
    for later in [false, true] {
        let mut world = World::new();
        world.register_component_hooks::<A>().on_add(hook);
        trust_watchers(&mut world);
        if later {
            world.register_component_hooks::<A>().on_insert(hook);
        }
        assert_fused(&mut world, !later);
    }
}

#[test]
fn the_plugin_trusts_those_before_it_and_only_if_asked() {
    let plugin = LifecyclePlugin::default;
    for (plugin, after, fused) in [
        (plugin(), false, false),
        (plugin().trust_earlier_plugins(), false, true),
        (plugin().trust_earlier_plugins(), true, false),
    ] {
        let mut app = App::new();
        app.add_observer(observer).add_plugins(plugin);
        if after {
            app.add_observer(observer);
        }
        assert_fused(app.world_mut(), fused);
    }
}

#[test]
fn an_observer_that_the_same_system_adds_keeps_the_full_rule() {
    #[deferred]
    fn system(mut commands: Commands) {
        (0..20).for_each(|_| _ = commands.spawn(Tag));
        commands.add_observer(observer);
        (0..20).for_each(|i| _ = commands.spawn(A(i)).insert(B(i)));
    }

    let mut world = World::new();
    world.init_resource::<Found>();
    world.add_observer(|_: On<Add<Tag>>| {});
    trust_watchers(&mut world);
    run(&mut world, system);
    assert_eq!(world.resource::<Found>().0, [false; 20]);
}

#[test]
fn a_one_to_one_relationship_keeps_one_source() {
    #[derive(Component)]
    #[relationship(relationship_target = Rider)]
    struct Rides(Entity);

    #[derive(Component)]
    #[relationship_target(relationship = Rides)]
    struct Rider(Entity);

    let mut world = World::new();
    world.register_component::<Rides>();
    trust_watchers(&mut world);
    let horse = world.spawn_empty().id();
    run(&mut world, move |mut commands: DeferredCommands| {
        (0..40).for_each(|i| _ = commands.spawn((A(i), Rides(horse))));
    });
    assert_eq!(count::<With<Rides>>(&mut world), 1);
    assert_eq!(
        world.get(world.get::<Rider>(horse).unwrap().0),
        Some(&A(39))
    );
}

#[test]
fn a_trusted_watcher_that_panics_costs_no_other_entity() {
    for size in SIZES {
        let mut world = forgiving_world();
        world.add_observer(|add: On<Insert<A>>, all: Query<&A>| {
            if all.get(add.entity) == Ok(&A(0)) {
                std::panic::resume_unwind(Box::new("planned failure"));
            }
        });
        trust_watchers(&mut world);
        let targets: Vec<_> = world.spawn_batch((0..size).map(B)).collect();
        let lines = logged(|| {
            run(&mut world, move |mut commands: DeferredCommands| {
                (0..size).for_each(|i| _ = commands.spawn(A(i)));
                (0..)
                    .zip(&targets)
                    .for_each(|(i, &it)| _ = commands.entity(it).insert(A(i)));
            });
        });
        assert_eq!(
            (lines.len(), count::<With<A>>(&mut world)),
            (2, 2 * size as usize)
        );
    }
}

#[test]
fn exact_overrides_trust() {
    let mut world = World::new();
    world.add_observer(observer);
    trust_watchers(&mut world);
    world.insert_resource(ChangeOrder::Exact);
    assert_fused(&mut world, false);
}

/// The dice decide who goes and who is tagged, so one change of order changes all that follows.
#[test]
fn a_replay_is_the_same_with_an_observer_and_with_commands() {
    #[derive(Resource)]
    struct Dice(fastrand::Rng);

    macro_rules! tick {
        ($(#[$attr:meta])?) => {{
            $(#[$attr])?
            fn tick(mut commands: Commands, all: Query<Entity, With<A>>, mut dice: ResMut<Dice>) {
                for entity in all.iter().filter(|_| dice.0.u8(..3) == 0) {
                    commands.entity(entity).despawn();
                }
                for entity in all.iter().filter(|_| dice.0.u8(..3) == 0) {
                    commands.entity(entity).try_insert(Tag).try_insert(C(0));
                }
                (0..50).for_each(|_| _ = commands.spawn(A(dice.0.u32(..))).insert(B(0)));
            }
            schedule(tick)
        }};
    }
    let replay = |mut schedule: Schedule, order: ChangeOrder, client: bool| {
        let mut world = World::new();
        world.insert_resource(order);
        world.insert_resource(Dice(fastrand::Rng::with_seed(5)));
        // In Bevy itself, the world's first observer makes an archetype and so changes the order.
        world.add_observer(|_: On<Add<Name>>| {});
        if client {
            world.add_observer(|_: On<Remove<A>>| {});
        }
        (0..30).for_each(|_| schedule.run(&mut world));
        world
            .query::<&A>()
            .iter(&world)
            .copied()
            .collect::<Vec<_>>()
    };

    let bevy = replay(tick!(), ChangeOrder::Exact, false);
    for client in [false, true] {
        assert_eq!(replay(tick!(#[deferred]), ChangeOrder::Exact, client), bevy);
        assert_eq!(
            replay(tick!(#[deferred(relaxed)]), ChangeOrder::Exact, client),
            bevy
        );
    }
    #[cfg(not(feature = "track_location"))]
    assert_ne!(
        replay(tick!(#[deferred]), ChangeOrder::Equivalent, false),
        bevy
    );
}

#[test]
fn exact_has_bevys_order_under_a_budget_too() {
    #[derive(Component)]
    struct Kind<const N: u8>;

    macro_rules! load {
        ($(#[$attr:meta])?) => {{
            $(#[$attr])?
            fn load(mut commands: Commands) {
                for i in 0..20 {
                    commands.spawn(A(i)).with_children(|it| _ = it.spawn((A(100 + i), Tag)));
                    let mut extra = commands.spawn(A(200 + i));
                    extra.insert_if(Kind::<0>, || i & 1 > 0).insert_if(Kind::<1>, || i & 2 > 0);
                    extra.insert_if(Kind::<2>, || i & 4 > 0).insert_if(Kind::<3>, || i & 8 > 0);
                }
            }
            schedule(load)
        }};
    }
    let [bevy, ours] = [load!(), load!(#[deferred(staged)])].map(|mut load| {
        let mut world = World::new();
        world.insert_resource(ChangeOrder::Exact);
        (world.get_resource_or_init::<EntityQueue>()).set_budget(Some(3));
        load.run(&mut world);
        while has_pending_entities(&world) {
            flush_entity_queues(&mut world);
            world.increment_change_tick();
        }
        world
            .query::<&A>()
            .iter(&world)
            .copied()
            .collect::<Vec<_>>()
    });
    assert_eq!(ours, bevy);
}
