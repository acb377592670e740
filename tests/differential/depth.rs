//! No order that we choose for despawns makes Bevy recurse much deeper, or search its lists much
//! longer, than the call order does.

use std::{cell::Cell, iter::Copied, slice, thread};

use bevy_ecs::{entity::MapEntities, prelude::*, relationship::RelationshipSourceCollection};
use fastrand::Rng;
use lifecycle::prelude::*;
use lifecycle_tests::{A, Tag, count, run_with};

thread_local! {
    /// The lowest address of the stack at which an entity has been dropped.
    static DEEPEST: Cell<usize> = const { Cell::new(usize::MAX) };
    static SEARCHED: Cell<usize> = const { Cell::new(0) };
}

fn stack_address() -> usize {
    let local = 0_u8;
    std::hint::black_box(&raw const local).addr()
}

#[derive(Component)]
struct Plumb;

impl Drop for Plumb {
    fn drop(&mut self) {
        DEEPEST.set(DEEPEST.get().min(stack_address()));
    }
}

/// A `Vec` that counts how far it is searched.
#[derive(MapEntities)]
struct List(#[entities] Vec<Entity>);

impl RelationshipSourceCollection for List {
    type SourceIter<'a> = Copied<slice::Iter<'a, Entity>>;

    fn new() -> Self {
        Self(Vec::new())
    }

    fn with_capacity(_: usize) -> Self {
        Self::new()
    }

    fn reserve(&mut self, _: usize) {}

    fn shrink_to_fit(&mut self) {}

    fn add(&mut self, entity: Entity) -> bool {
        self.0.push(entity);
        true
    }

    fn remove(&mut self, entity: Entity) -> bool {
        let place = self.0[..].iter().rposition(|&it| it == entity);
        SEARCHED.set(SEARCHED.get() + self.0.len() - place.unwrap_or(0));
        place.map(|place| self.0.remove(place)).is_some()
    }

    fn iter(&self) -> Self::SourceIter<'_> {
        self.0[..].iter().copied()
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }

    fn extend_from_iter(&mut self, entities: impl IntoIterator<Item = Entity>) {
        self.0.extend(entities);
    }
}

#[derive(Component)]
#[relationship(relationship_target = Crew)]
struct Aboard(Entity);

#[derive(Component)]
#[relationship_target(relationship = Aboard, linked_spawn)]
struct Crew(List);

#[derive(Component)]
#[relationship(relationship_target = Fans)]
struct FanOf(Entity);

#[derive(Component)]
#[relationship_target(relationship = FanOf)]
struct Fans(List);

#[derive(Component)]
#[relationship(relationship_target = Towing)]
struct TowedBy(Entity);

#[derive(Component)]
#[relationship_target(relationship = TowedBy, linked_spawn)]
struct Towing(Entity);

const SIZE: usize = 600;

/// A rope or a wide family, by any mix of relationships, in rows of any order. Oldest first.
fn build(world: &mut World, rng: &mut Rng) -> Vec<Entity> {
    let mut all: Vec<_> = (0..SIZE).map(|_| world.spawn(Plumb).id()).collect();
    let (is_rope, kinds, has_fans) = (rng.u8(..3) > 0, rng.u8(1..8), rng.bool());
    let mut order: Vec<_> = (1..SIZE).collect();
    if is_rope && rng.bool() {
        order.reverse();
    }
    let idol = world.spawn(Permanent).id();
    for place in order {
        let above = all[if is_rope { place - 1 } else { 0 }];
        let mut entity = world.entity_mut(all[place]);
        match (0..)
            .map(|_| rng.u8(..3))
            .find(|kind| kinds >> kind & 1 == 1)
        {
            Some(0) => entity.insert(ChildOf(above)),
            Some(2) if is_rope => entity.insert(TowedBy(above)),
            _ => entity.insert(Aboard(above)),
        };
    }
    if has_fans {
        all.iter()
            .for_each(|id| _ = world.entity_mut(id).insert(FanOf(idol)));
    }
    let oldest_first = all.clone();
    match rng.u8(..3) {
        0 => all.reverse(),
        1 => rng.shuffle(&mut all),
        _ => {}
    }
    all.iter()
        .for_each(|id| _ = world.entity_mut(id).insert(Tag));
    oldest_first
}

macro_rules! despawner {
    ($(#[$attr:meta])? $name:ident) => {
        $(#[$attr])?
        fn $name(In((ids, debris)): In<(Vec<Entity>, bool)>, mut commands: Commands) {
            for id in ids {
                commands.entity(id).try_despawn();
                if debris {
                    commands.spawn(A(0));
                }
            }
        }
    };
}
despawner!(bevy);
despawner!(
    #[deferred]
    plain
);
despawner!(
    #[deferred(relaxed)]
    relaxed
);

type Way = fn(&mut World, Vec<Entity>, bool);

const OUR_WAYS: [Way; 4] = [
    |world, ids, debris| run_with(world, plain, (ids, debris)),
    |world, ids, debris| run_with(world, relaxed, (ids, debris)),
    |world, ids, _| {
        let mut queue = DespawnQueue::default();
        queue.extend(ids);
        queue.flush(world);
    },
    |world, _, _| _ = despawn_all_entities(world),
];

/// The bytes of stack, and the places searched, when all go newest first.
fn cost(seed: u64, way: Way) -> (usize, usize) {
    let rng = &mut Rng::with_seed(seed);
    let mut world = World::new();
    let mut ids = build(&mut world, rng);
    ids.reverse();
    match rng.u8(..4) {
        0 => {}
        // One watched entity among others that are not.
        1 => {
            world.add_observer(|_: On<Despawn<A>>| {});
            ids.insert(rng.usize(..=SIZE), world.spawn(A(0)).id());
        }
        _ => _ = world.add_observer(|_: On<Despawn<Plumb>>| {}),
    }
    if rng.bool() {
        trust_watchers(&mut world);
    }
    DEEPEST.set(usize::MAX);
    SEARCHED.set(0);
    way(&mut world, ids, rng.u8(..4) == 0);
    let cost = (stack_address() - DEEPEST.get(), SEARCHED.get());
    assert_eq!(count::<With<Plumb>>(&mut world), 0);
    cost
}

#[test]
fn what_goes_from_its_end_needs_no_deep_stack_and_no_long_search() {
    let check = || {
        for seed in crate::seeds(0..3_000).step_by(50) {
            let (stack, searched) = cost(seed, |world, ids, debris| {
                run_with(world, bevy, (ids, debris))
            });
            for (place, way) in OUR_WAYS.into_iter().enumerate() {
                let ours = cost(seed, way);
                assert!(
                    ours.0 < 40 * stack && ours.1 <= 20 * SIZE,
                    "seed {seed}, way {place}: {ours:?} against {:?}",
                    (stack, searched),
                );
            }
        }
    };
    let thread = thread::Builder::new().stack_size(64 << 20).spawn(check);
    thread.unwrap().join().unwrap();
}
