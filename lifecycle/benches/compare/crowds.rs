//! Work beside something large: many observers, systems or sources, or a huge world.

use std::time::Instant;

use bevy_app::{App, Update};
use bevy_ecs::{prelude::*, schedule::SingleThreadedExecutor, system::RunSystemOnce};
use lifecycle::prelude::*;

use crate::{
    awkward::ten,
    changes::bodies,
    components::*,
    harness::{Contender, Contenders, Row, clear, expect},
};

pub fn rows() -> Vec<Row> {
    vec![
        Row::new("First firing of 20,000 observers", first_firings),
        Row::new(
            "A staged observer that fires 100,000 times",
            staged_observer,
        ),
        Row::new("An observer whose chain repeats a type", repeating_observer),
        Row::new(
            "Twenty spawns now and then, in a world of a million",
            rare_spawns,
        ),
        Row::new(
            "Despawn 256 children, in a world of a million",
            few_children,
        ),
        Row::new(
            "Clear 80,000 sources of a relationship, against `despawn_all`",
            many_sources,
        ),
        Row::new(
            "A budget of 100 while 400,000 despawns wait, against none waiting",
            waiting_despawns,
        ),
        Row::new(
            "An idle frame of 1,000 systems in ten layers, on one thread",
            idle_layers,
        ),
        Row::new("An empty app's frame, against no plugin", |_| plugin(true)),
        Row::new("The same with `flush_between_stages(false)`", |_| {
            plugin(false)
        }),
    ]
}

/// Times `work`, which makes so many `changes`, between `set_up` and `check`.
fn contender<S: 'static>(
    mut world: World,
    changes: usize,
    mut set_up: impl FnMut(&mut World) -> S + 'static,
    mut work: impl FnMut(&mut World, &S) + 'static,
    check: fn(&mut World, usize),
) -> Contender {
    Box::new(move || {
        let state = set_up(&mut world);
        let start = Instant::now();
        work(&mut world, &state);
        let time = start.elapsed();
        check(&mut world, changes);
        clear(&mut world);
        world.clear_trackers();
        (time, changes)
    })
}

/// Gives `$make` one function with and without the attribute, as the peer and as ours.
macro_rules! both {
    (#[$attr:meta] fn ($($params:tt)*) $body:block $make:expr) => {{
        fn peer($($params)*) $body
        #[$attr]
        fn ours($($params)*) $body
        Contenders::pair($make(peer), $make(ours))
    }};
}

#[derive(EntityEvent)]
struct Hit(Entity);

fn hit_all(world: &mut World, targets: &impl AsRef<[Entity]>) {
    for &entity in targets.as_ref() {
        world.commands().trigger(Hit(entity));
    }
    world.flush();
    flush_entity_queues(world);
}

#[rustfmt::skip]
fn first_firings(_: usize) -> Contenders {
    both!(#[deferred] fn (hit: On<Hit>, mut commands: Commands) {
        commands.entity(hit.0).insert(Tag);
    } |observer| {
        let set_up = move |world: &mut World| {
            let all = bodies(world, 20_000);
            all.iter().for_each(|&it| _ = world.entity_mut(it).observe(observer));
            all
        };
        contender(World::new(), 20_000, set_up, hit_all, expect::<With<Tag>>)
    })
}

#[rustfmt::skip]
fn staged_observer(_: usize) -> Contenders {
    both!(#[deferred(staged)] fn (hit: On<Hit>, mut commands: Commands) {
        commands.entity(hit.0).insert(Tag);
    } |observer| {
        let mut world = World::new();
        world.add_observer(observer);
        contender(world, 100_000, |world| bodies(world, 100_000), hit_all, expect::<With<Tag>>)
    })
}

#[rustfmt::skip]
fn repeating_observer(_: usize) -> Contenders {
    both!(#[deferred] fn (_: On<Hit>, mut commands: Commands) {
        commands.spawn(ten(0)).insert(Kind::<3>(1));
    } |observer| {
        let mut world = World::new();
        world.add_observer(observer);
        contender(world, 1_000, |world| bodies(world, 1_000), hit_all, expect::<With<Kind<3>>>)
    })
}

fn huge_world() -> World {
    let mut world = World::new();
    world.spawn_batch((0..1_000_000).map(health));
    world
}

fn one_thread() -> Schedule {
    let mut schedule = Schedule::default();
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule
}

#[rustfmt::skip]
fn rare_spawns(_: usize) -> Contenders {
    both!(#[deferred] fn (mut commands: Commands, mut frame: Local<usize>) {
        *frame += 1;
        for i in 0..if frame.is_multiple_of(100) { 20 } else { 0 } {
            std::hint::black_box(commands.spawn(body(i)).id());
        }
    } |system| {
        let mut schedule = one_thread();
        schedule.add_systems(system);
        let frames = move |world: &mut World, (): &()| (0..5_000).for_each(|_| schedule.run(world));
        contender(huge_world(), 1_000, |_| (), frames, expect::<With<Position>>)
    })
}

#[rustfmt::skip]
fn few_children(_: usize) -> Contenders {
    both!(#[deferred] fn (In(parent): In<Entity>, mut commands: Commands) {
        commands.entity(parent).despawn_children();
    } |system| {
        let set_up = |world: &mut World| {
            let children = bodies(world, 256);
            world.spawn(position(0)).add_children(&children).id()
        };
        let work = move |world: &mut World, &parent: &Entity| {
            world.run_system_once_with(system, parent).expect("the system is valid");
        };
        contender(huge_world(), 256, set_up, work, |world, _| expect::<With<ChildOf>>(world, 0))
    })
}

fn many_sources(_: usize) -> Contenders {
    #[derive(Component)]
    #[relationship(relationship_target = Members)]
    struct MemberOf(Entity);

    #[derive(Component)]
    #[relationship_target(relationship = MemberOf)]
    struct Members(Vec<Entity>);

    let make = |work: fn(&mut World, &())| {
        let set_up = |world: &mut World| {
            let team = world.spawn(position(0)).id();
            world.spawn_batch((0..80_000).map(|i| (position(i), MemberOf(team))));
        };
        let check = |world: &mut World, _| expect::<With<Position>>(world, 0);
        contender(World::new(), 80_000, set_up, work, check)
    };
    Contenders::pair(
        make(|world, ()| world.despawn_all::<With<Position>>()),
        make(|world, ()| _ = despawn_all_entities(world)),
    )
}

/// The despawns are for the end of the queue, which the timed flushes do not reach.
fn waiting_despawns(_: usize) -> Contenders {
    let make = |waiting: usize| {
        let mut world = World::new();
        let queue = world.get_resource_or_init::<EntityQueue>();
        queue.set_budget(Some(100));
        let handle = queue.handle();
        let ids: Vec<_> = (0..800_000).map(|i| handle.spawn(body(i))).collect();
        let mut despawns = DespawnQueue::default();
        despawns.extend(ids.into_iter().rev().take(waiting));
        despawns.flush(&mut world);
        let flushes = |world: &mut World, (): &()| (0..50).for_each(|_| flush_entity_queues(world));
        contender(world, 5_000, |_| (), flushes, expect::<With<Position>>)
    };
    Contenders::pair(make(0), make(400_000))
}

fn idle_layers(_: usize) -> Contenders {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Layer(usize);

    let make = |ours: bool| {
        let mut schedule = one_thread();
        for place in 0..1_000 {
            let system = match ours {
                true => (|_: DeferredCommands| {}).into_configs(),
                false => (|_: Commands| {}).into_configs(),
            };
            schedule.add_systems(system.in_set(Layer(place / 100)));
        }
        (1..10).for_each(|it| _ = schedule.configure_sets(Layer(it).after(Layer(it - 1))));
        if ours {
            schedule.skip_idle_sync_points();
        }
        let frames = move |world: &mut World, (): &()| (0..20).for_each(|_| schedule.run(world));
        contender(World::new(), 20, |_| (), frames, |_, _| {})
    };
    Contenders::pair(make(false), make(true))
}

fn plugin(between_stages: bool) -> Contenders {
    let make = |plugin: Option<LifecyclePlugin>| -> Contender {
        let mut app = App::new();
        plugin.into_iter().for_each(|it| _ = app.add_plugins(it));
        app.add_systems(Update, || {});
        app.edit_schedule(Update, |it| {
            _ = it.set_executor(SingleThreadedExecutor::new())
        });
        Box::new(move || {
            let start = Instant::now();
            (0..200).for_each(|_| app.update());
            (start.elapsed(), 200)
        })
    };
    let plugin = LifecyclePlugin::default().flush_between_stages(between_stages);
    Contenders::pair(make(None), make(Some(plugin)))
}
