//! The same work through hecs's `CommandBuffer`, which is kept between frames like ours.

use std::time::Instant;

use hecs::{CommandBuffer, Entity, World};

use crate::{
    components::*,
    harness::{Contender, changes_per_sample, shuffled},
};

fn contender(
    size: usize,
    set_up: impl Fn(&mut World, usize) -> Vec<Entity> + 'static,
    record: impl Fn(&mut CommandBuffer, usize, Entity) + 'static,
    count: fn(&mut World) -> usize,
    expected: usize,
) -> Contender {
    let (mut world, mut buffer) = (World::new(), CommandBuffer::new());
    let changes = changes_per_sample(size);
    Box::new(move || {
        let targets = set_up(&mut world, changes);
        let start = Instant::now();
        for frame in targets.chunks(size) {
            for (i, &entity) in frame.iter().enumerate() {
                record(&mut buffer, i, entity);
            }
            buffer.run_on(&mut world);
        }
        let time = start.elapsed();
        assert_eq!(count(&mut world), expected * changes);
        world.clear();
        (time, changes)
    })
}

fn bodies(world: &mut World, count: usize) -> Vec<Entity> {
    world.spawn_batch((0..count).map(body)).collect()
}

fn with<T: hecs::Component>(world: &mut World) -> usize {
    world.query_mut::<&T>().into_iter().count()
}

pub fn spawn(size: usize) -> Contender {
    let set_up = |_: &mut World, count| vec![Entity::DANGLING; count];
    contender(
        size,
        set_up,
        |buffer, i, _| buffer.spawn(body(i)),
        with::<Health>,
        1,
    )
}

pub fn insert(size: usize) -> Contender {
    contender(
        size,
        bodies,
        |buffer, _, entity| buffer.insert_one(entity, Kind::<0>(1)),
        with::<Kind<0>>,
        1,
    )
}

pub fn remove(size: usize) -> Contender {
    contender(
        size,
        bodies,
        |buffer, _, entity| buffer.remove_one::<Health>(entity),
        with::<Health>,
        0,
    )
}

pub fn despawn(size: usize, at_random: bool) -> Contender {
    let set_up = move |world: &mut World, count| match bodies(world, count) {
        entities if at_random => shuffled(entities),
        entities => entities,
    };
    contender(
        size,
        set_up,
        |buffer, _, entity| buffer.despawn(entity),
        with::<Health>,
        0,
    )
}
