//! Random games that recycle, against the same games with a despawn and a spawn.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::{lifecycle::HookContext, prelude::*, system::RunSystemOnce, world::DeferredWorld};
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use fastrand::Rng;
use lifecycle::prelude::*;
use lifecycle_tests::{A, B, C, Counted, Drops, Tag};

use crate::{assert_same, seeds};

const FRAME: Duration = Duration::from_millis(10);

/// Names a bullet in each game, whatever its id.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[require(A)]
struct Serial(u32);

#[derive(Component, Debug)]
#[component(immutable)]
#[require(Tag)]
struct Team(#[expect(dead_code, reason = "it is printed")] u32);

/// What the engine adds.
#[derive(Component)]
struct Bounds;

#[derive(Component, Debug)]
struct Burning;

#[derive(SpawnBundle)]
struct Archetype {
    serial: Serial,
    counted: Counted,
    a: Option<A>,
    b: Option<B>,
    more: Option<(C, Team)>,
    lifetime: Option<DespawnAfter>,
    parent: Option<ChildOf>,
}

/// Makes a value from its serial, a drop counter and a ship.
type Make<T> = fn(&mut Rng, Serial, Counted, Entity) -> T;

fn lifetime(rng: &mut Rng) -> DespawnAfter {
    DespawnAfter::new(FRAME * rng.u32(1..6))
}

fn archetype(rng: &mut Rng, serial: Serial, counted: Counted, ship: Entity) -> Archetype {
    Archetype {
        serial,
        counted,
        a: rng.bool().then_some(A(serial.0)),
        b: rng.bool().then_some(B(serial.0)),
        more: rng.bool().then_some((C(serial.0), Team(serial.0))),
        lifetime: rng.bool().then(|| lifetime(rng)),
        parent: (rng.u8(..4) == 0).then_some(ChildOf(ship)),
    }
}

/// What the game's own watchers have seen in this frame.
#[derive(Resource, Default)]
struct Seen(Vec<String>);

/// What a frame's `Update` is to do.
#[derive(Resource)]
struct Orders<T> {
    ended: Vec<Entity>,
    values: Vec<T>,
}

fn despawn_and_spawn<T: Bundle>(mut commands: Commands, mut orders: ResMut<Orders<T>>) {
    (orders.ended.drain(..)).for_each(|it| commands.entity(it).try_despawn());
    (orders.values.drain(..)).for_each(|it| _ = commands.spawn(it));
}

fn recycle<T: Bundle>(mut queue: ResMut<RecycleQueue<T>>, mut orders: ResMut<Orders<T>>) {
    orders.ended.drain(..).for_each(|it| queue.retire(it));
    queue.extend(orders.values.drain(..));
}

fn add_observer(world: &mut World, rng: &mut Rng) -> Entity {
    macro_rules! observe {
        ($event:ty) => {
            world.add_observer(
                |on: On<$event>, all: Query<&Serial>, mut seen: ResMut<Seen>| {
                    seen.0.push(format!(
                        "{} {:?}",
                        stringify!($event),
                        all.get(on.entity).ok()
                    ));
                },
            )
        };
    }
    match rng.u8(..7) {
        0 => observe!(Remove<Serial>),
        1 => observe!(Add<B>),
        2 => observe!(Despawn<C>),
        3 => observe!(Insert<Team>),
        4 => observe!(Discard<B>),
        5 => observe!(Add<Tag>),
        _ => observe!(Remove<Bounds>),
    }
    .id()
}

fn bullets(world: &mut World) -> Vec<Entity> {
    let mut all = world.query::<(&Serial, Entity)>();
    let mut all: Vec<_> = all.iter(world).collect();
    all.sort();
    all.into_iter().map(|(_, entity)| entity).collect()
}

/// Gives the bullets what the engine would, and some of them an accident.
fn age(world: &mut World, rng: &mut Rng, bullets: &[Entity]) {
    for &bullet in bullets {
        let mut bullet = world.entity_mut(bullet);
        bullet.insert_if_new(Bounds);
        match rng.u8(..40) {
            0 => _ = bullet.insert(Burning),
            1 => _ = bullet.remove::<A>(),
            2 => _ = bullet.remove::<C>(),
            3 => _ = bullet.insert(B(0)),
            4 => _ = bullet.with_child(Burning),
            5 => bullet.despawn(),
            6 => _ = bullet.insert(lifetime(rng)),
            _ => {}
        }
    }
}

fn picture(world: &mut World) -> Vec<String> {
    let describe = |bullets: Query<(
        &Serial,
        (Option<&A>, Option<&B>, Option<&C>, Option<&Team>),
        (
            Option<&DespawnAfter>,
            Has<Tag>,
            Has<Burning>,
            Has<ChildOf>,
            Has<Children>,
        ),
    )>,
                    ship: Query<&Children, Without<Serial>>,
                    serials: Query<&Serial>,
                    burning: Query<&Burning>| {
        let mut lines: Vec<_> = bullets.iter().map(|it| format!("{it:?}")).collect();
        let crew = ship.iter().flatten().map(|&it| serials.get(it).unwrap());
        lines.push(format!(
            "{:?}, {}",
            crew.collect::<Vec<_>>(),
            burning.count()
        ));
        lines
    };
    let mut lines = world.run_system_once(describe).unwrap();
    lines.append(&mut world.resource_mut::<Seen>().0);
    lines.sort();
    lines
}

/// The lines of each frame's picture, the bullets' ids in query order, and how many were reused.
fn play<T: Bundle>(seed: u64, make: Make<T>, recycles: bool) -> (Vec<String>, Vec<Entity>, u64) {
    let (mut rng, drops) = (Rng::with_seed(seed), Drops::default());
    let mut app = App::new();
    if rng.bool() {
        let hook = |_: DeferredWorld, _: HookContext| {};
        app.world_mut()
            .register_component_hooks::<B>()
            .on_insert(hook);
    }
    let plugin = LifecyclePlugin::default().with_recycling::<T, Bounds>();
    let plugin = if rng.u8(..4) > 0 {
        plugin.trust_earlier_plugins()
    } else {
        plugin
    };
    app.add_plugins((TimePlugin, plugin))
        .init_resource::<Seen>()
        .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
    match recycles {
        true => app.add_systems(Update, recycle::<T>),
        false => app.add_systems(Update, despawn_and_spawn::<T>),
    };

    let ship = app.world_mut().spawn_empty().id();
    let (mut lines, mut ids, mut past) = (Vec::new(), Vec::new(), Vec::new());
    let (mut serial, mut observer) = (0, None);
    let most = [2, 10, 60][rng.usize(..3)];
    for _ in 0..25 {
        let world = app.world_mut();
        if rng.u8(..6) == 0 {
            match observer.take() {
                Some(observer) => _ = world.despawn(observer),
                None => observer = Some(add_observer(world, &mut rng)),
            }
        }
        let mut value = |rng: &mut Rng| {
            serial += 1;
            make(rng, Serial(serial), drops.value(), ship)
        };
        if rng.u8(..4) == 0 {
            world.spawn(value(&mut rng));
        }
        let alive = bullets(world);
        age(world, &mut rng, &alive);

        let picks = if alive.is_empty() {
            0
        } else {
            rng.usize(..=most)
        };
        let mut ended: Vec<_> = (0..picks)
            .map(|_| alive[rng.usize(..alive.len())])
            .collect();
        ended.extend(past.drain(..).filter(|&it| world.get_entity(it).is_err()));
        past.clone_from(&ended);
        let values = (0..rng.usize(..=most)).map(|_| value(&mut rng)).collect();
        world.insert_resource(Orders::<T> { ended, values });
        app.update();

        let world = app.world_mut();
        lines.extend(picture(world));
        ids.extend(world.query_filtered::<Entity, With<Serial>>().iter(world));
        assert_eq!(drops.alive(), bullets(world).len(), "seed {seed}");
    }
    let reused = app.world().resource::<RecycleQueue<T>>().counters().reused;
    drop(app);
    assert_eq!(drops.alive(), 0, "seed {seed}");
    (lines, ids, reused)
}

fn check<T: Bundle>(make: Make<T>) {
    let mut reused = 0;
    for seed in seeds(0..16) {
        let (bevy, ours) = (play(seed, make, false), play(seed, make, true));
        assert_same(&bevy.0, &ours.0, &format!("seed {seed}"));
        assert_same(
            &ours.1,
            &play(seed, make, true).1,
            &format!("seed {seed}, again"),
        );
        reused += ours.2;
    }
    assert!(reused > 0);
}

#[test]
fn a_recycled_tuple_leaves_what_a_despawn_and_a_spawn_would() {
    check(|rng, serial, counted, _| (serial, counted, B(serial.0), C(serial.0), lifetime(rng)));
}

#[test]
fn so_does_a_tuple_with_an_immutable_component_and_a_parent() {
    check(|_, serial, counted, ship| (serial, counted, Team(serial.0), ChildOf(ship)));
}

#[test]
fn so_does_an_archetype_with_optional_fields() {
    check(archetype);
}
