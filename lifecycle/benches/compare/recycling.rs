//! Recycling that is shaped against reuse, against a despawn and a spawn with `Commands`.

use std::{collections::VecDeque, time::Instant};

use bevy_ecs::{prelude::*, schedule::SingleThreadedExecutor};
use lifecycle::prelude::*;

use crate::{
    components::*,
    harness::{Contender, Contenders, Row, expect},
};

macro_rules! archetype {
    ($($field:ident $n:literal)*) => {
        #[derive(SpawnBundle)]
        struct Wide { position: Position, $($field: Option<Kind<$n>>),* }

        fn wide(fields: u32) -> Wide {
            Wide { position: position(0), $($field: (fields >> $n & 1 == 1).then_some(Kind(0))),* }
        }
    };
}
archetype!(a 0 b 1 c 2 d 3 e 4 f 5 g 6 h 7 i 8 j 9);

pub fn rows() -> Vec<Row> {
    let child = |parent, _| (position(0), ChildOf(parent));
    vec![
        Row::new("Recycle the oldest 1,000 of 10,000 children", move |_| {
            oldest(10_000, 1_000, child)
        }),
        Row::new("Recycle the oldest 10 of 10,000 children", move |_| {
            oldest(10_000, 10, child)
        }),
        Row::new("Recycle 200 with ten optional fields, at random", |_| {
            oldest(2_000, 200, |_, fields| wide(fields))
        }),
    ]
}

/// The living entities, oldest first.
#[derive(Resource, Default)]
struct Living(VecDeque<Entity>);

/// Each frame replaces the oldest few. `value` is given a parent and a random number.
fn oldest<T: Bundle>(alive: usize, few: usize, value: fn(Entity, u32) -> T) -> Contenders {
    let make = |recycles: bool| -> Contender {
        let (mut world, mut rng) = (World::new(), fastrand::Rng::with_seed(1));
        trust_watchers(&mut world);
        enable_recycling::<T, ()>(&mut world);
        world.init_resource::<Living>();
        let parent = world.spawn_empty().id();
        let replace = move |mut commands: Commands,
                            mut queue: ResMut<RecycleQueue<T>>,
                            mut living: ResMut<Living>| {
            let ends = living.0.len().min(few);
            let starts = alive - (living.0.len() - ends);
            for old in living.0.drain(..ends) {
                match recycles {
                    true => queue.retire(old),
                    false => commands.entity(old).despawn(),
                }
            }
            for new in (0..starts).map(|_| value(parent, rng.u32(..))) {
                match recycles {
                    true => queue.enqueue(new),
                    false => _ = commands.spawn(new),
                }
            }
        };
        let mut frame = Schedule::default();
        frame.set_executor(SingleThreadedExecutor::new());
        match recycles {
            true => frame.add_systems((replace, flush_entity_queues).chain()),
            false => frame.add_systems(replace),
        };
        let mut note = Schedule::default();
        note.add_systems(
            |new: Query<Entity, Added<Position>>, mut living: ResMut<Living>| living.0.extend(&new),
        );
        Box::new(move || {
            let timed = |_| {
                let start = Instant::now();
                frame.run(&mut world);
                let time = start.elapsed();
                note.run(&mut world);
                world.clear_trackers();
                time
            };
            let time = (0..20).map(timed).sum();
            expect::<With<Position>>(&mut world, alive);
            (time, 20 * few)
        })
    };
    Contenders::pair(make(false), make(true))
}
