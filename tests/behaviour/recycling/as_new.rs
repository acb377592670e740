//! `spawn_recycled` and `retire`.

use bevy_app::prelude::*;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use lifecycle::{LifeEnded, LifeId, prelude::*};
use lifecycle_tests::*;

use super::bullets;

#[derive(Component, Debug, PartialEq)]
struct Health(u32);

#[derive(Component)]
#[require(Health(100))]
struct Bullet;

#[derive(Component)]
struct Burning;

#[derive(EntityEvent)]
struct Hit(Entity);

/// What observers have seen.
#[derive(Resource, Default)]
struct Seen(Vec<u32>);

fn world_after(earlier: impl FnOnce(&mut App)) -> World {
    let mut app = App::new();
    earlier(app.init_resource::<Seen>());
    app.add_plugins(LifecyclePlugin::default().trust_earlier_plugins());
    std::mem::take(app.world_mut())
}

fn world() -> World {
    world_after(|_| {})
}

/// Makes these calls, flushes, and returns [`bullets`].
fn stage(world: &mut World, calls: impl FnOnce(&mut Commands)) -> Vec<Entity> {
    calls(&mut world.commands());
    world.flush();
    flush_entity_queues(world);
    bullets(world)
}

/// Puts a bullet of this number in the place of all others.
fn fire(world: &mut World, number: u32) -> Entity {
    let old = bullets(world);
    stage(world, |commands| {
        old.into_iter().for_each(|it| commands.entity(it).retire());
        commands.spawn_recycled((Bullet, A(number)));
    })[0]
}

/// The warnings of a game that does this to each bullet.
fn warnings(world: &mut World, meddle: impl Fn(EntityWorldMut)) -> Vec<String> {
    logged(|| {
        for number in 0..300 {
            let bullet = fire(world, number);
            meddle(world.entity_mut(bullet));
        }
    })
}

fn life(world: &World, entity: Entity) -> LifeId {
    *world.get(entity).unwrap()
}

fn ended(world: &mut World) -> Vec<LifeId> {
    let mut messages = world.resource_mut::<Messages<LifeEnded>>();
    messages.drain().map(|it| it.0).collect()
}

#[test]
fn what_is_required_is_back_at_its_default_and_what_was_gained_is_gone() {
    let mut world = world();
    let first = fire(&mut world, 0);
    world.get_mut::<Health>(first).unwrap().0 = 0;
    world.entity_mut(first).insert(Burning);

    assert_eq!(fire(&mut world, 1), first);
    assert_eq!(world.get(first), Some(&Health(100)));
    assert_eq!(count::<With<Burning>>(&mut world), 0);
}

#[test]
fn a_change_by_an_observer_in_the_flush_of_its_birth_does_not_last() {
    let mut world = world();
    world.add_observer(|_: On<Add<B>>, all: Query<&mut Health>| {
        all.into_iter().for_each(|mut it| it.0 = 1);
    });
    let first = stage(&mut world, |commands| {
        commands.spawn_recycled((Bullet, A(0)));
        commands.spawn_recycled(B(0));
    })[0];
    assert_eq!(world.get(first), Some(&Health(1)));

    assert_eq!(fire(&mut world, 1), first);
    assert_eq!(world.get(first), Some(&Health(100)));
}

#[test]
fn the_attribute_records_both_calls_in_their_place() {
    macro_rules! shoot {
        ($name:ident, $attribute:meta) => {
            #[$attribute]
            fn $name(mut commands: Commands, old: Query<(Entity, &LifeId, &A)>) {
                for (bullet, &life, a) in old {
                    commands.entity(bullet).insert(Burning);
                    match a.0 % 2 {
                        0 => commands.entity(bullet).retire(),
                        _ => commands.retire(life),
                    }
                }
                for number in 0..100 {
                    commands.spawn_recycled(A(number)).with_child(B(number));
                }
            }
        };
    }
    shoot!(plain, deferred);
    shoot!(staged, deferred(staged));

    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default())
        .add_systems(Update, plain)
        .add_systems(PostUpdate, staged)
        .update();
    let mut first = bullets(app.world_mut());
    quietly(|| app.update());
    let world = app.world_mut();
    let mut second = bullets(world);
    first.sort();
    second.sort();
    assert_eq!((second.len(), &second), (100, &first));
    assert_eq!(count::<With<Burning>>(world), 0);
    let mut children = world.query::<(&B, &ChildOf)>();
    let is_own = |(b, parent): (&B, &ChildOf)| world.get(parent.0) == Some(&A(b.0));
    assert_eq!(children.iter(world).filter(|&it| is_own(it)).count(), 100);
}

#[test]
fn a_missile_and_its_glow_are_both_reused_and_other_children_die() {
    let mut world = world();
    let launch =
        |commands: &mut Commands, glow| _ = commands.spawn_recycled(A(0)).with_child(B(glow));
    let missile = stage(&mut world, |it| launch(it, 1))[0];
    let glow = world.get::<Children>(missile).unwrap()[0];
    let lives = [missile, glow].map(|it| life(&world, it));
    let scorch = world.spawn(ChildOf(missile)).id();

    let next = stage(&mut world, |commands| {
        commands.entity(missile).retire();
        launch(commands, 2);
    });
    assert_eq!(next, [missile]);
    assert_eq!(**world.get::<Children>(missile).unwrap(), [glow]);
    assert_eq!(world.get(glow), Some(&B(2)));
    assert!(world.get_entity(scorch).is_err());
    assert_eq!(ended(&mut world), lives);
}

#[test]
fn what_is_chained_to_the_spawn_lasts_for_one_life() {
    let mut world = world();
    let first = stage(&mut world, |commands| {
        let mut bullet = commands.spawn_recycled((Bullet, A(0)));
        bullet
            .insert((Burning, Health(5)))
            .observe(|_: On<Hit>, mut seen: ResMut<Seen>| seen.0.push(0));
    })[0];
    world.trigger(Hit(first));
    assert_eq!(world.get(first), Some(&Health(5)));
    assert_eq!(count::<With<Burning>>(&mut world), 1);

    assert_eq!(fire(&mut world, 1), first);
    world.trigger(Hit(first));
    assert_eq!(world.get(first), Some(&Health(100)));
    assert_eq!(count::<With<Burning>>(&mut world), 0);
    assert_eq!(world.resource::<Seen>().0, [0]);
}

#[test]
fn an_observer_of_a_childs_end_sees_the_parent_that_it_had() {
    let mut world = world();
    world.add_observer(
        |end: On<Despawn<B>>, parents: Query<&ChildOf>, all: Query<&A>, mut seen: ResMut<Seen>| {
            seen.0
                .push(all.get(parents.get(end.entity).unwrap().0).unwrap().0);
        },
    );
    let first = stage(&mut world, |it| {
        _ = it.spawn_recycled(A(1)).with_child(B(0))
    });
    let second = stage(&mut world, |commands| {
        commands.entity(first[0]).retire();
        commands.spawn_recycled(A(2)).with_child(B(0));
    });
    assert_eq!(second, first);
    assert_eq!(world.resource::<Seen>().0, [1]);
}

#[test]
fn a_hit_that_is_read_a_frame_late_does_not_end_the_next_bullet() {
    let mut world = world();
    let bullet = fire(&mut world, 0);
    let old = life(&world, bullet);
    assert_eq!(fire(&mut world, 1), bullet);
    let new = life(&world, bullet);
    assert_ne!(new, old);
    assert_eq!(ended(&mut world), [old]);

    assert_eq!(stage(&mut world, |it| it.retire(old)), [bullet]);
    assert_eq!(ended(&mut world), []);
    assert_eq!(
        stage(&mut world, |it| (0..2).for_each(|_| it.retire(new))),
        []
    );
    assert_eq!(ended(&mut world), [new]);
}

#[test]
fn a_life_is_not_ended_by_a_clone_or_by_an_entity_that_holds_a_copy_of_it() {
    let mut world = world();
    let bullet = fire(&mut world, 0);
    let clone = world.entity_mut(bullet).clone_and_spawn();
    assert_eq!(world.get::<LifeId>(clone), None);
    let chaser = world.spawn(life(&world, bullet)).id();

    let left = stage(&mut world, |it| {
        [clone, chaser].map(|id| it.entity(id).retire())[0]
    });
    assert_eq!((left, ended(&mut world)), (vec![bullet], vec![]));
}

#[test]
fn an_observer_of_the_spawn_finds_the_life() {
    let mut world = world();
    world.add_observer(
        |add: On<Add<A>>, lives: Query<&LifeId>, mut seen: ResMut<Seen>| {
            assert_eq!(lives.get(add.entity).unwrap().entity(), add.entity);
            seen.0.push(0);
        },
    );
    stage(&mut world, |it| {
        (0..600).for_each(|i| _ = it.spawn_recycled(A(i)))
    });
    assert_eq!(world.resource::<Seen>().0.len(), 600);
}

#[test]
fn one_cull_ends_entities_from_anywhere() {
    let mut world = world();
    enable_recycling::<(A, Tag), ()>(&mut world);
    let mut shoot = |retired: &[Entity]| {
        world
            .resource_mut::<RecycleQueue<(A, Tag)>>()
            .enqueue((A(0), Tag));
        stage(&mut world, |commands| {
            retired.iter().for_each(|&it| commands.entity(it).retire());
            commands.spawn_recycled(A(1));
            commands.spawn(A(2));
        })
    };
    let first = shoot(&[]);
    let second = shoot(&[&first[..], &[Entity::PLACEHOLDER]].concat());
    assert_eq!((second.len(), &second[..2]), (3, &first[..2]));
    assert_ne!(second[2], first[2]);
}

#[test]
fn a_retire_from_the_hook_of_what_was_gained_spares_the_next_life() {
    #[derive(Component)]
    #[component(on_remove = burn_out)]
    struct Fuse;

    fn burn_out(mut world: DeferredWorld, it: HookContext) {
        world.commands().entity(it.entity).retire();
    }

    let mut world = world();
    let first = fire(&mut world, 0);
    world.entity_mut(first).insert(Fuse);
    assert_eq!(fire(&mut world, 1), first);
    assert_eq!(stage(&mut world, |_| {}), [first]);
}

#[test]
fn what_the_hook_of_a_removal_adds_does_not_reach_the_next_life() {
    #[derive(Component)]
    #[component(on_remove = burn_out)]
    struct Fuse;

    fn burn_out(mut world: DeferredWorld, it: HookContext) {
        world.commands().entity(it.entity).try_insert(Burning);
    }

    let mut world = world();
    let first = fire(&mut world, 0);
    world.entity_mut(first).insert(Fuse);
    assert_ne!(fire(&mut world, 1), first);
    assert_eq!(count::<With<Burning>>(&mut world), 0);
}

#[test]
fn nor_does_a_child_that_an_observer_of_the_removal_gives_it() {
    let mut world = world();
    world.add_observer(|end: On<Remove<Burning>>, mut commands: Commands| {
        commands.spawn((Tag, ChildOf(end.entity)));
    });
    let first = fire(&mut world, 0);
    world.entity_mut(first).insert(Burning);
    fire(&mut world, 1);
    assert_eq!(count::<With<Tag>>(&mut world), 0);
}

#[test]
fn lives_that_go_with_a_retired_parent_end_and_are_no_loss() {
    let mut world = world();
    quietly(|| {
        for number in 0..300 {
            let enemy = world.spawn_empty().id();
            let spark = stage(&mut world, |it| {
                _ = it.spawn_recycled((A(number), ChildOf(enemy)))
            })[0];
            let life = life(&world, spark);
            assert_eq!(stage(&mut world, |it| it.entity(enemy).retire()), []);
            assert_eq!(ended(&mut world), [life]);
        }
    });
}

#[test]
fn an_observer_of_its_own_ends_with_its_life() {
    let mut world = world();
    let first = fire(&mut world, 0);
    (world.entity_mut(first)).observe(|_: On<Hit>, mut seen: ResMut<Seen>| seen.0.push(0));
    assert_eq!(fire(&mut world, 1), first);
    world.trigger(Hit(first));
    assert_eq!(world.resource::<Seen>().0, []);

    (world.entity_mut(first)).observe(|_: On<Despawn<A>>, mut seen: ResMut<Seen>| seen.0.push(1));
    let second = fire(&mut world, 2);
    assert_eq!(world.resource::<Seen>().0, [1]);

    let shared = Observer::new(|_: On<Hit>| {});
    let other = world.spawn_empty().id();
    world.spawn(shared.with_entities([second, other]));
    assert_ne!(fire(&mut world, 3), second);
}

#[test]
fn an_observer_of_the_despawn_of_what_was_gained_misses_nothing() {
    let mut world = world();
    world.add_observer(|_: On<Despawn<Burning>>, mut seen: ResMut<Seen>| seen.0.push(0));
    let lines = warnings(&mut world, |mut it| _ = it.insert(Burning));
    assert_eq!(world.resource::<Seen>().0.len(), 299);
    assert!(
        matches!(&lines[..], [it] if it.contains("(`Burning`)")),
        "{lines:?}"
    );
}

#[test]
fn what_a_trusted_observer_has_set_up_is_never_undone() {
    let adds: fn(&mut App) = |app| {
        app.add_observer(|add: On<Add<Bullet>>, mut commands: Commands| {
            commands.entity(add.entity).insert(B(5));
        });
    };
    let mut world = world_after(adds);
    let lines = warnings(&mut world, |it| assert_eq!(it.get(), Some(&B(5))));
    assert!(
        matches!(&lines[..], [it] if it.contains("(`Bullet`)")),
        "{lines:?}"
    );

    let mut world = world_after(|app| {
        app.add_observer(|add: On<Add<Bullet>>, mut all: Query<&mut Health>| {
            all.get_mut(add.entity).unwrap().0 = 5;
        });
    });
    let first = fire(&mut world, 0);
    assert_eq!(fire(&mut world, 1), first);
    world.get_mut::<Health>(first).unwrap().0 = 0;
    let next = fire(&mut world, 2);
    assert_eq!(world.get(next), Some(&Health(5)));
}

#[test]
fn a_game_that_keeps_despawning_is_told_once_and_one_that_ends_a_level_is_not() {
    let lines = warnings(&mut world(), |it| it.despawn());
    assert!(
        matches!(&lines[..], [it] if it.contains("`commands.entity(..).retire()`")),
        "{lines:?}"
    );

    let mut world = world();
    let level = stage(&mut world, |it| {
        (0..1_000).for_each(|i| _ = it.spawn_recycled((Bullet, A(i))))
    });
    level.into_iter().for_each(|it| _ = world.despawn(it));
    quietly(|| {
        stage(&mut world, |it| {
            (0..5_000).for_each(|i| _ = it.spawn_recycled((Bullet, A(i))))
        });
    });
}

#[test]
fn without_the_plugin_it_says_so_once_and_loses_nothing() {
    let mut world = World::new();
    let lines = warnings(&mut world, |_| {});
    assert!(
        matches!(&lines[..], [it] if it.contains("`LifecyclePlugin`")),
        "{lines:?}"
    );
    assert_eq!(values::<A>(&mut world), [A(299)]);
}

#[test]
fn each_value_is_dropped_once_whatever_becomes_of_it() {
    #[derive(Component)]
    #[component(on_add = curse)]
    struct Cursed;

    fn curse(_: DeferredWorld, _: HookContext) {
        panic!("a hook");
    }

    let drops = Drops::default();
    let mut world = forgiving_world();
    let queue = |world: &mut World| {
        for old in bullets(world) {
            world.commands().entity(old).retire();
        }
        for number in 0..3 {
            let mut commands = world.commands();
            let mut parent = commands.spawn_recycled((A(number), drops.value()));
            parent
                .with_child(drops.value())
                .with_child((Cursed, drops.value()));
        }
        world.flush();
        assert!(has_pending_entities(world));
    };
    logged(|| {
        for _ in 0..3 {
            queue(&mut world);
            flush_entity_queues(&mut world);
            assert!(!has_pending_entities(&world));
            assert_eq!(drops.alive(), count::<With<Counted>>(&mut world));
            assert_eq!(count::<(With<Counted>, Without<Cursed>)>(&mut world), 6);
        }
        queue(&mut world);
        despawn_all_entities(&mut world);
        assert_eq!((drops.alive(), has_pending_entities(&world)), (0, false));
        queue(&mut world);
    });
    drop(world);
    assert_eq!(drops.alive(), 0);
}
