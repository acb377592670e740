//! Runs the contenders of a row in turn, each in a world of its own that stays warm.

use std::{
    array,
    cmp::Reverse,
    time::{Duration, Instant},
};

use bevy_ecs::{
    entity::EntityGeneration, prelude::*, query::QueryFilter, schedule::SingleThreadedExecutor,
    system::ScheduleSystem,
};

use crate::{
    common::{median, rounds},
    components::Position,
};

pub const SIZES: [usize; 6] = [1, 10, 50, 1_000, 100_000, 1_000_000];
pub const HEADLINE: usize = 100_000;

/// Small frames are repeated up to this many changes, since one is too short for the clock.
const MIN_CHANGES: usize = 10_000;

/// Takes one sample: a time, and the number of changes in it.
pub type Contender = Box<dyn FnMut() -> (Duration, usize)>;

pub struct Contenders {
    pub peer: Option<Contender>,
    pub ours: Contender,
    pub by_hand: Option<Contender>,
    pub hecs: Option<Contender>,
}

impl Contenders {
    pub fn pair(peer: Contender, ours: Contender) -> Self {
        Self {
            peer: Some(peer),
            ours,
            by_hand: None,
            hecs: None,
        }
    }
}

pub struct Row {
    pub name: &'static str,
    contenders: Box<dyn Fn(usize) -> Contenders>,
}

pub struct Timing {
    /// Nanoseconds for one change: the peer's, ours, by hand, and hecs's.
    pub times: [Option<f64>; 4],
    pub speed_up: Option<f64>,
}

impl Row {
    pub fn new(name: &'static str, contenders: impl Fn(usize) -> Contenders + 'static) -> Self {
        Self {
            name,
            contenders: Box::new(contenders),
        }
    }

    pub fn measure(&self, size: usize, runs: usize) -> Timing {
        let runs: Vec<_> = (0..runs).map(|_| self.run(size)).collect();
        Timing {
            times: array::from_fn(|contender| median(&runs, |run| run[contender])),
            speed_up: median(&runs, |&[peer, ours, ..]| Some(peer? / ours?)),
        }
    }

    fn run(&self, size: usize) -> [Option<f64>; 4] {
        let Contenders {
            peer,
            ours,
            by_hand,
            hecs,
        } = (self.contenders)(size);
        let mut contenders = [peer, Some(ours), by_hand, hecs];
        let mut fastest = [None::<f64>; 4];
        for _ in rounds(5) {
            for (contender, fastest) in contenders.iter_mut().zip(&mut fastest) {
                let Some(sample) = contender else { continue };
                let (time, changes) = sample();
                let time = time.as_secs_f64() * 1e9 / changes as f64;
                *fastest = Some(fastest.map_or(time, |fastest| fastest.min(time)));
            }
        }
        fastest
    }
}

/// The entities to change, handed out one frame at a time. For spawns only their number matters.
#[derive(Resource, Default)]
pub struct Work {
    targets: Vec<Entity>,
    size: usize,
    done: usize,
}

impl Work {
    #[inline]
    pub fn next_frame(&mut self) -> &[Entity] {
        self.done += self.size;
        &self.targets[self.done - self.size..self.done]
    }
}

pub fn changes_per_sample(size: usize) -> usize {
    size * MIN_CHANGES.div_ceil(size)
}

/// A world before the work, and what it must be afterwards. Both take the number of changes.
#[derive(Clone, Copy)]
pub struct Scene {
    pub set_up: fn(&mut World, usize) -> Vec<Entity>,
    pub check: fn(&mut World, usize),
}

impl Scene {
    /// Times `frame`, which takes its share of the [`Work`].
    pub fn contender(self, size: usize, mut frame: impl FnMut(&mut World) + 'static) -> Contender {
        let mut world = World::new();
        let changes = changes_per_sample(size);
        Box::new(move || {
            let targets = (self.set_up)(&mut world, changes);
            world.insert_resource(Work {
                targets,
                size,
                done: 0,
            });
            let start = Instant::now();
            for _ in 0..changes / size {
                frame(&mut world);
            }
            let time = start.elapsed();
            (self.check)(&mut world, changes);
            tear_down(&mut world);
            (time, changes)
        })
    }

    pub fn system<M>(
        self,
        size: usize,
        system: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> Contender {
        let mut schedule = Schedule::default();
        schedule
            .set_executor(SingleThreadedExecutor::new())
            .add_systems(system);
        self.contender(size, move |world| schedule.run(world))
    }

    pub fn by_hand(
        self,
        size: usize,
        mut frame: impl FnMut(&mut World, &[Entity]) + 'static,
    ) -> Contender {
        self.contender(size, move |world| {
            let mut work = std::mem::take(&mut *world.resource_mut::<Work>());
            frame(world, work.next_frame());
            *world.resource_mut() = work;
        })
    }
}

/// Leaves the free ids sorted, so that no contender's next sample depends on its last.
fn tear_down(world: &mut World) {
    clear(world);
    let ids = std::iter::repeat_with(|| world.entity_allocator().alloc());
    let mut ids: Vec<_> = ids
        .take_while(|id| id.generation() != EntityGeneration::FIRST)
        .collect();
    ids.sort_unstable_by_key(|id| Reverse(id.index_u32()));
    world.entity_allocator_mut().free_many(&ids);
    world.clear_trackers();
    world.clear_trackers();
}

/// Bevy's `despawn_all` does not free the ids, so each sample would have to grow the world anew.
pub fn clear(world: &mut World) {
    let mut all = world.query_filtered::<Entity, With<Position>>();
    let all: Vec<_> = all.iter(world).collect();
    // Newest first, which keeps a large family linear.
    for entity in all.into_iter().rev() {
        _ = world.try_despawn(entity);
    }
}

pub fn nothing(_: &mut World, changes: usize) -> Vec<Entity> {
    vec![Entity::PLACEHOLDER; changes]
}

pub fn shuffled<T>(mut items: Vec<T>) -> Vec<T> {
    fastrand::Rng::with_seed(7).shuffle(&mut items);
    items
}

#[track_caller]
pub fn expect<F: QueryFilter>(world: &mut World, count: usize) {
    assert_eq!(world.query_filtered::<(), F>().iter(world).count(), count);
}

/// Compiles one system body with and without the attribute, as the peer and as ours.
macro_rules! both {
    ($scene:expr, $size:expr, #[$attr:meta] $(then $flush:ident,)? |$commands:ident, $targets:ident| $body:block) => {{
        fn peer(mut $commands: Commands, mut work: ResMut<$crate::harness::Work>) {
            let $targets = work.next_frame();
            $body
        }

        #[$attr]
        fn ours(mut $commands: Commands, mut work: ResMut<$crate::harness::Work>) {
            let $targets = work.next_frame();
            $body
        }

        $crate::harness::Contenders::pair($scene.system($size, peer), $scene.system($size, (ours, $($flush)?).chain()))
    }};
}
pub(crate) use both;
