//! Random loads, unloads, cancels, priorities and panics, against plain Bevy doing each at once.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    time::Duration,
};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use fastrand::Rng;
use lifecycle::{StreamBudget, StreamPriority, StreamedIn, Streaming, prelude::*};
use lifecycle_tests::{A, B, Counted, Drops, Tag, count};

use crate::{assert_same, seeds};

/// Its observer panics.
#[derive(Component)]
struct Cursed;

/// A root's loads that no `StreamedIn` has answered.
#[derive(Component, Default)]
struct Unanswered(bool);

/// What one call loads.
#[derive(Clone, Copy)]
struct Order {
    way: u8,
    /// The label of its first item.
    first: u32,
    len: u32,
    /// The label at which its iterator or its closure panics.
    fault: Option<u32>,
}

impl Order {
    fn random(rng: &mut Rng, first: u32) -> Self {
        let len = [0, 1, rng.u32(..12), rng.u32(..200)][rng.usize(..4)];
        Self {
            way: rng.u8(..5),
            first,
            len,
            fault: (rng.u8(..6) == 0).then(|| first + rng.u32(..=len)),
        }
    }

    fn check(self, label: A) {
        if self.fault == Some(label.0) {
            resume_unwind(Box::new("a fault"));
        }
    }

    fn give(self, world: &mut World, root: Entity, streams: bool) {
        let drops = world.resource::<Drops>().clone();
        let labels = self.first..self.first + self.len;
        let items: Vec<_> = labels.map(|it| (A(it), drops.value())).collect();
        let checked = |items: Vec<(A, _)>| items.into_iter().inspect(move |it| self.check(it.0));
        match self.way {
            0 | 1 => load(world, root, checked(items), streams),
            2 => load(
                world,
                root,
                checked(items).map(|it| (it, children![B(0)])),
                streams,
            ),
            way => {
                let spawn = move |parent: &mut ChildSpawnerCommands, item: (A, Counted)| {
                    let label = item.0;
                    let mut child = parent.spawn(item);
                    child.insert_if(Cursed, || way == 3 && label.0.is_multiple_of(7));
                    self.check(label);
                    let (id, values) = (child.id(), [(); 3].map(|()| drops.value()));
                    if way == 4 {
                        let inner = values.into_iter().zip((0..).map(B));
                        (child.commands())
                            .queue(move |it: &mut World| load(it, id, inner, streams));
                    }
                };
                load_with(world, root, items, spawn, streams);
            }
        }
    }
}

fn load(
    world: &mut World,
    root: Entity,
    items: impl Iterator<Item: Bundle> + Send + 'static,
    streams: bool,
) {
    if streams {
        world.entity_mut(root).stream_in(items);
    } else {
        let spawn = || items.for_each(|it| _ = world.spawn((it, ChildOf(root))));
        _ = catch_unwind(AssertUnwindSafe(spawn));
    }
}

fn load_with<T: Send + 'static>(
    world: &mut World,
    root: Entity,
    items: Vec<T>,
    mut spawn: impl FnMut(&mut ChildSpawnerCommands, T) + Send + 'static,
    streams: bool,
) {
    if streams {
        world.entity_mut(root).stream_in_with(items, spawn);
        return;
    }
    for item in items {
        let mut parent = ChildSpawnerCommands::new(world.commands(), root);
        _ = catch_unwind(AssertUnwindSafe(|| spawn(&mut parent, item)));
        world.flush();
    }
}

fn app(seed: u64) -> App {
    let mut app = App::new();
    app.set_error_handler(|_, _| {})
        .init_resource::<Drops>()
        .add_plugins(LifecyclePlugin::default())
        .add_observer(|_: On<Add<Cursed>>| -> () { resume_unwind(Box::new("a curse")) })
        .add_observer(|end: On<StreamedIn>, mut roots: Query<&mut Unanswered>| {
            if let Ok(mut root) = roots.get_mut(end.entity) {
                root.0 = false;
            }
        });
    // The handler is in force from the first frame on.
    app.update();
    seed.is_multiple_of(2)
        .then(|| trust_watchers(app.world_mut()));
    app
}

/// Returns a picture of the world at the end.
fn play(seed: u64, streams: bool) -> Vec<String> {
    let (mut app, mut rng) = (app(seed), Rng::with_seed(seed));
    // Those that the game has not ended, each with its ancestors and itself.
    let mut roots: Vec<Vec<Entity>> = Vec::new();
    let mut failed = Vec::new();
    for step in 1..rng.u32(10..70) {
        let world = app.world_mut();
        let line = rng.choice(roots.clone()).unwrap_or_default();
        match (rng.u8(..16), line.last().copied()) {
            (0 | 1, _) | (_, None) => {
                let mut line = if rng.bool() { line } else { Vec::new() };
                let mut root = world.spawn((A(1_000 * step), Tag, Unanswered::default()));
                line.last().map(|&it| root.insert(ChildOf(it)));
                line.push(root.id());
                roots.push(line);
            }
            (2..=6, Some(root)) => {
                let order = Order::random(&mut rng, 1_000 * step);
                world.entity_mut(root).insert(Unanswered(streams));
                failed.extend(order.fault.filter(|_| order.way <= 2).map(|_| root));
                order.give(world, root, streams);
            }
            (way @ (7 | 8), Some(root)) => {
                roots.retain(|it| !it.contains(&root));
                match way == 7 && streams {
                    true => world.entity_mut(root).stream_out(),
                    false => world.entity_mut(root).despawn(),
                }
            }
            (9 | 10, Some(root)) => {
                let priority = StreamPriority(rng.i8(-2..3).into());
                world.entity_mut(root).insert(priority);
            }
            (11, _) => world.insert_resource(match rng.u8(..8) {
                0 => StreamBudget::Time(Duration::ZERO),
                _ => StreamBudget::Items(rng.usize(..150)),
            }),
            _ => (0..rng.u8(1..4)).for_each(|_| app.update()),
        }
        if step == 1 {
            app.insert_resource(StreamBudget::Items(20));
        }
    }

    app.insert_resource(StreamBudget::Items(97));
    for frame in 0.. {
        if count::<With<Streaming>>(app.world_mut()) == 0 {
            break;
        }
        assert!(frame < 1_000, "seed {seed}: a job never ends");
        app.update();
    }
    let world = app.world_mut();
    for (root, unanswered) in world.query::<(Entity, &Unanswered)>().iter(world) {
        assert!(
            !unanswered.0 || failed.contains(&root),
            "seed {seed}: no end is told"
        );
    }
    picture(world)
}

/// A root that the game has put under another is not in order with that one's items.
fn picture(world: &mut World) -> Vec<String> {
    let mut all = world.query::<(Entity, Option<&ChildOf>, Option<&Children>)>();
    let label = |it| (world.get::<A>(it), world.get::<B>(it));
    let describe = |(entity, parent, children): (_, Option<&ChildOf>, Option<&Children>)| {
        let children = children.into_iter().flatten().copied();
        let items = children.filter(|&it| world.get::<Tag>(it).is_none());
        let (parent, items) = (
            parent.map(|it| label(it.0)),
            Vec::from_iter(items.map(label)),
        );
        (label(entity) != (None, None))
            .then(|| format!("{:?} in {parent:?}: {items:?}", label(entity)))
    };
    let mut lines: Vec<_> = all.iter(world).filter_map(describe).collect();
    lines.sort();
    let alive = world.resource::<Drops>().alive();
    assert_eq!(alive, count::<With<Counted>>(world));
    lines.push(format!("{alive} values"));
    lines
}

#[test]
fn jobs_end_with_the_world_that_doing_it_at_once_gives() {
    for seed in seeds(0..100) {
        assert_same(
            &play(seed, false),
            &play(seed, true),
            &format!("seed {seed}"),
        );
    }
}
