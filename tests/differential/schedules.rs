//! Random schedules: with the attribute and with gates, each system sees what it does under Bevy.

use bevy_ecs::{
    prelude::*,
    schedule::ScheduleConfigs,
    system::{ScheduleSystem, SystemBuffer, SystemMeta},
    world::DeferredWorld,
};
use fastrand::Rng;
use lifecycle::prelude::*;
use lifecycle_tests::{A, schedule_on};

type Systems = ScheduleConfigs<ScheduleSystem>;

const FRAMES: u32 = 4;
const MOST_SYSTEMS: u32 = 12;

/// For each system, one bit.
#[derive(Resource, Clone, Copy, Default)]
struct Frame {
    number: u32,
    busy: u32,
    runs: u32,
}

/// For each look, a bit for each value.
#[derive(Resource, Default)]
struct Looks(Vec<u64>);

fn look(all: Query<&A>, mut looks: ResMut<Looks>) {
    looks.0.push(all.iter().fold(0, |seen, a| seen | 1 << a.0));
}

/// Its default `apply` leaves a command in the world's own queue.
#[derive(Default)]
struct Leaves(Option<A>);

impl SystemBuffer for Leaves {
    fn queue(&mut self, _: &SystemMeta, mut world: DeferredWorld) {
        self.0
            .take()
            .map(|value| world.commands().spawn(value).id());
    }
}

/// A parameter that fails in the first few frames.
type Sometimes<'w, 's> = Populated<'w, 's, (), With<Late>>;

#[derive(Component)]
struct Late;

/// The systems for one place in the schedule, and whether they use the world's own queue.
fn step(me: u32, ours: bool, rng: &mut Rng) -> (Systems, bool) {
    let value = move |frame: &Frame| {
        (frame.busy >> me & 1 == 1).then_some(A(frame.number * MOST_SYSTEMS + me))
    };
    macro_rules! spawner {
        ($commands:ty $(, $other:ty)?) => {
            (move |$(_: $other,)? mut commands: $commands, frame: Res<Frame>| {
                value(&frame).map(|value| commands.spawn(value).id());
            })
            .into_configs()
        };
    }
    macro_rules! parallel {
        ($commands:ty) => {
            (move |commands: $commands, frame: Res<Frame>| {
                value(&frame).map(|value| commands.command_scope(|mut it| it.spawn(value).id()));
            })
            .into_configs()
        };
    }
    let kind = rng.u8(..14);
    let system = match kind {
        0 => (move |mut world: DeferredWorld| {
            value(world.resource()).map(|value| world.commands().spawn(value).id());
        })
        .into_configs(),
        1 => (move |mut buffer: Deferred<Leaves>, frame: Res<Frame>| {
            buffer.0 = buffer.0.or(value(&frame))
        })
        .into_configs(),
        2 => (move |world: &mut World| {
            value(world.resource()).map(|value| world.commands().spawn(value).id());
        })
        .into_configs(),
        3 => ApplyDeferred.into_configs(),
        4 => spawner!(Commands),
        5 | 6 if ours => spawner!(DeferredCommands, Sometimes),
        5 | 6 => spawner!(Commands, Sometimes),
        7 if ours => parallel!(DeferredParallelCommands),
        7 => parallel!(ParallelCommands),
        _ if ours => spawner!(DeferredCommands),
        _ => spawner!(Commands),
    };
    let system = match rng.u8(..4) {
        0 => system.run_if(move |frame: Res<Frame>| frame.runs >> me & 1 == 1),
        _ => system,
    };
    (system, kind <= 1)
}

/// What each look sees, and whether the world's own queue is in play.
fn play(seed: u64, ours: bool) -> (Vec<u64>, bool) {
    let rng = &mut Rng::with_seed(seed);
    let (mut systems, mut uses_world_queue) = (look.into_configs(), false);
    for me in 0..rng.u32(1..MOST_SYSTEMS) {
        let (step, uses) = step(me, ours, rng);
        uses_world_queue |= uses;
        systems = (systems, step).chain();
        systems = match rng.u8(..4) {
            0 => (systems, look).chain_ignore_deferred(),
            _ => (systems, look).chain(),
        };
    }
    let mut schedule = schedule_on(seed.is_multiple_of(8), systems);
    schedule.set_apply_final_deferred(rng.u8(..4) > 0);
    if ours {
        schedule.skip_idle_sync_points();
    }

    let mut world = World::new();
    world.init_resource::<Looks>();
    let valid_from = rng.u32(..=FRAMES);
    for number in 0..FRAMES {
        let frame = Frame {
            number,
            busy: rng.u32(..) & rng.u32(..),
            runs: rng.u32(..),
        };
        if number == valid_from {
            world.spawn(Late);
        }
        *world.get_resource_or_init() = frame;
        schedule.run(&mut world);
    }
    (
        world.remove_resource::<Looks>().unwrap().0,
        uses_world_queue,
    )
}

#[test]
fn each_system_sees_what_it_would_without_the_library() {
    for seed in crate::seeds(0..600) {
        let ((bevy, uses_world_queue), (ours, _)) = (play(seed, false), play(seed, true));
        // Commands in the world's own queue may land sooner, and never later.
        let sooner = |(bevy, ours): (&u64, &u64)| uses_world_queue && bevy & ours == *bevy;
        let agree = bevy.iter().zip(&ours).all(|it| it.0 == it.1 || sooner(it));
        assert!(
            agree && bevy.len() == ours.len(),
            "seed {seed}\n{bevy:x?}\n{ours:x?}"
        );
    }
}
