//! `skip_idle_sync_points`: what is skipped, and what never is.

use bevy_ecs::{
    prelude::*,
    schedule::ScheduleConfigs,
    system::{ScheduleSystem, SystemBuffer, SystemMeta, SystemParam},
    world::DeferredWorld,
};
use lifecycle::prelude::*;
use lifecycle_tests::*;

type Systems = ScheduleConfigs<ScheduleSystem>;

#[deferred]
fn idle(_: Commands) {}

#[deferred]
fn busy(mut commands: Commands) {
    commands.spawn(Tag);
}

fn plain_idle(_: Commands) {}

fn plain_busy(mut commands: Commands) {
    commands.spawn(Tag);
}

#[derive(Resource, Default)]
struct Seen(Vec<usize>);

fn look(tagged: Query<&Tag>, mut seen: ResMut<Seen>) {
    seen.0.push(tagged.iter().count());
}

/// Asserts that `look`, after `feeders`, sees one more entity in each frame.
#[track_caller]
fn assert_visible(feeders: impl Fn() -> Systems) {
    for multi_threaded in [false, true] {
        let mut world = World::new();
        world.init_resource::<Seen>();
        let mut schedule = schedule_on(multi_threaded, (feeders(), look).chain());
        schedule.skip_idle_sync_points();
        (0..3).for_each(|_| schedule.run(&mut world));
        assert_eq!(world.resource::<Seen>().0, [1, 2, 3]);
    }
}

/// Has work at every sync point that runs, but asks for none, so it can count them.
pub struct Witness;

#[derive(Resource, Default)]
pub struct Applied(bool);

impl Applied {
    pub fn get(&self) -> bool {
        self.0
    }
}

#[expect(unsafe_code, reason = "`SystemParam` is an unsafe trait")]
// SAFETY: It accesses nothing.
unsafe impl SystemParam for Witness {
    type State = ();
    type Item<'w, 's> = Self;

    fn init_state(_: &mut World) {}

    fn init_access(
        (): &(),
        _: &mut SystemMeta,
        _: &mut bevy_ecs::system::SystemAccess,
        _: &mut World,
    ) {
    }

    fn apply((): &mut (), _: &SystemMeta, world: &mut World) {
        world.resource_mut::<Applied>().0 = true;
    }

    unsafe fn get_param<'w>(
        (): &mut (),
        _: &SystemMeta,
        _: bevy_ecs::world::unsafe_world_cell::UnsafeWorldCell<'w>,
        _: bevy_ecs::change_detection::Tick,
    ) -> Result<Self, bevy_ecs::system::SystemParamValidationError> {
        Ok(Self)
    }
}

/// Which of the sync points after each of `steps` run, in each of three frames.
fn syncs_that_run(steps: impl Fn() -> Vec<Systems>, skip: bool) -> Vec<usize> {
    let [first, second] = [false, true].map(|multi_threaded| {
        let mut world = World::new();
        world.init_resource::<Applied>();
        world.init_resource::<Seen>();
        let steps = steps().into_iter().enumerate().map(|(place, step)| {
            let arm = |_: Witness, mut applied: ResMut<Applied>| applied.0 = false;
            let read = move |applied: Res<Applied>, mut seen: ResMut<Seen>| {
                seen.0.extend(applied.get().then_some(place));
            };
            (arm, step, read).chain()
        });
        let mut schedule =
            schedule_on(multi_threaded, steps.reduce(|a, b| (a, b).chain()).unwrap());
        if skip {
            schedule.skip_idle_sync_points();
            schedule.skip_idle_sync_points();
        }
        let frames = [(); 3].map(|()| {
            schedule.run(&mut world);
            std::mem::take(&mut world.resource_mut::<Seen>().0)
        });
        assert!(frames[0] == frames[1] && frames[1] == frames[2]);
        frames[0].clone()
    });
    assert_eq!(first, second);
    first
}

#[test]
fn twenty_nine_of_thirty_are_skipped() {
    let steps = || {
        (0..30)
            .map(|i| {
                if i == 7 {
                    busy.into_configs()
                } else {
                    idle.into_configs()
                }
            })
            .collect()
    };
    assert_eq!(syncs_that_run(steps, true), [7]);
    assert_eq!(syncs_that_run(steps, false).len(), 30);
}

#[test]
fn plain_commands_keep_only_their_own_sync_point() {
    let steps = || {
        vec![
            idle.into_configs(),
            plain_idle.into_configs(),
            idle.into_configs(),
            idle.pipe(idle).into_configs(),
        ]
    };
    assert_eq!(syncs_that_run(steps, true), [1]);
}

#[test]
fn a_sync_point_that_the_user_placed_always_runs() {
    let steps = || {
        vec![
            idle.into_configs(),
            (idle, ApplyDeferred).chain(),
            idle.into_configs(),
        ]
    };
    assert_eq!(syncs_that_run(steps, true), [1]);
}

#[test]
fn the_next_system_sees_the_spawn() {
    assert_visible(|| (idle, busy, idle).chain());
    assert_visible(|| (busy, idle).chain_ignore_deferred());
    assert_visible(|| {
        (|commands: DeferredParallelCommands| commands.command_scope(|mut it| _ = it.spawn(Tag)))
            .into_configs()
    });
    assert_visible(|| {
        (|mut commands: DeferredCommands| plain_busy(commands.reborrow())).into_configs()
    });
}

#[test]
fn anything_else_that_feeds_a_sync_point_keeps_it() {
    #[derive(Default)]
    struct Custom;

    impl SystemBuffer for Custom {
        fn queue(&mut self, _: &SystemMeta, mut world: DeferredWorld) {
            world.commands().spawn(Tag);
        }

        fn apply(&mut self, _: &SystemMeta, world: &mut World) {
            world.spawn(Tag);
        }
    }

    assert_visible(|| (idle, plain_busy).into_configs());
    assert_visible(|| (plain_busy, idle).chain_ignore_deferred());
    assert_visible(|| (plain_busy, ApplyDeferred.run_if(|| false), idle).chain_ignore_deferred());
    assert_visible(|| {
        (|_: DeferredCommands, commands: Commands| plain_busy(commands)).into_configs()
    });
    assert_visible(|| {
        (|commands: Commands, _: DeferredCommands| plain_busy(commands)).into_configs()
    });
    assert_visible(|| {
        (|_: DeferredCommands, commands: Commands, _: DeferredCommands| plain_busy(commands))
            .into_configs()
    });
    assert_visible(|| (|_: DeferredCommands, _: Deferred<Custom>| {}).into_configs());
    assert_visible(|| {
        (|mut set: ParamSet<(DeferredCommands, Commands)>| plain_busy(set.p1())).into_configs()
    });
    assert_visible(|| idle.pipe(plain_busy).into_configs());
    assert_visible(|| plain_busy.pipe(idle).into_configs());
    assert_visible(|| {
        (
            (|mut world: DeferredWorld| plain_busy(world.commands())),
            idle,
        )
            .chain()
    });
}

#[test]
fn systems_added_later_are_covered() {
    for multi_threaded in [false, true] {
        let mut world = World::new();
        world.init_resource::<Seen>();
        let mut schedule = schedule_on(multi_threaded, (idle, look).chain());
        schedule.run(&mut world);
        schedule.skip_idle_sync_points();
        schedule.run(&mut world);
        schedule.add_systems(busy.before(look)).run(&mut world);
        schedule
            .remove_systems_in_set(
                busy,
                &mut world,
                bevy_ecs::schedule::ScheduleCleanupPolicy::RemoveSystemsOnly,
            )
            .unwrap();
        schedule
            .add_systems(plain_busy.before(look))
            .run(&mut world);
        assert_eq!(world.resource::<Seen>().0, [0, 0, 1, 2]);
    }
}

#[test]
fn turning_it_on_disturbs_neither_change_detection_nor_locals() {
    #[deferred]
    fn watch(
        _: Commands,
        added: Query<(), Added<A>>,
        mut runs: Local<usize>,
        mut seen: ResMut<Seen>,
    ) {
        *runs += 1;
        seen.0.push(10 * *runs + added.iter().count());
    }

    let mut world = World::new();
    world.init_resource::<Seen>();
    world.spawn(A(0));
    let mut schedule = schedule((watch, idle).chain());
    schedule.run(&mut world);
    schedule.skip_idle_sync_points();
    schedule.run(&mut world);
    assert_eq!(world.resource::<Seen>().0, [11, 20]);
}

#[test]
fn in_random_graphs_each_system_sees_all_those_before_it() {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Node(u32);

    /// One bit for each system that spawns in this frame.
    #[derive(Resource)]
    struct Busy(u32);

    for seed in 0..300 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut world = World::new();
        let mut schedule = schedule_on(seed % 3 == 0, || {});
        schedule.skip_idle_sync_points();
        let mut ancestors: Vec<u32> = Vec::new();

        for _ in 0..4 {
            for _ in 0..rng.u32(1..7) {
                let me = ancestors.len() as u32;
                let before: Vec<_> = (0..me).filter(|_| rng.u32(..me) < 2).collect();
                let expected = before
                    .iter()
                    .fold(0, |all, &it| all | 1 << it | ancestors[it as usize]);
                ancestors.push(expected);

                let check = move |all: Query<&A>, busy: Res<Busy>| {
                    let seen = all.iter().fold(0, |seen, a| seen | 1 << a.0);
                    assert_eq!(
                        seen & expected,
                        busy.0 & expected,
                        "seed {seed}, system {me}"
                    );
                    busy.0 & 1 << me != 0
                };
                let ours = move |In(busy): In<bool>, mut commands: DeferredCommands| {
                    _ = busy.then(|| commands.spawn(A(me)).id())
                };
                let plain = move |In(busy): In<bool>, mut commands: Commands| {
                    _ = busy.then(|| commands.spawn(A(me)).id())
                };
                let mut system = match rng.u8(..8) {
                    0 => check.pipe(plain).into_configs(),
                    1 => check.pipe(ours).pipe(plain_idle).into_configs(),
                    2 => (check.pipe(ours), ApplyDeferred).chain(),
                    _ => check.pipe(ours).into_configs(),
                };
                for earlier in before {
                    system = system.after(Node(earlier));
                }
                schedule.add_systems(system.in_set(Node(me)));
            }
            for _ in 0..3 {
                world.insert_resource(Busy(rng.u32(..) & rng.u32(..)));
                schedule.run(&mut world);
                world.despawn_all::<With<A>>();
            }
        }
    }
}

#[test]
fn commands_that_an_exclusive_system_leaves_behind_are_applied() {
    assert_visible(|| {
        let leave = |mut world: DeferredWorld| plain_busy(world.commands());
        ((|_: &mut World| {}).pipe(leave), idle).chain()
    });
}

fn write_to_world(mut world: DeferredWorld) {
    plain_busy(world.commands());
}

#[test]
fn commands_in_the_worlds_queue_get_past_a_sync_point_that_applied_no_commands() {
    #[derive(Default)]
    struct Leaves;

    impl SystemBuffer for Leaves {
        fn queue(&mut self, _: &SystemMeta, world: DeferredWorld) {
            write_to_world(world);
        }
    }

    let unused = |_: DeferredParallelCommands| {};
    assert_visible(|| (write_to_world, idle.run_if(|| false), idle).chain());
    assert_visible(|| (write_to_world, plain_idle.run_if(|| false), idle, idle).chain());
    assert_visible(|| (write_to_world, unused, idle).chain());
    assert_visible(|| (write_to_world, ApplyDeferred, idle).chain());
    assert_visible(|| (|_: Commands, _: Deferred<Leaves>| {}, idle).chain());
}

#[test]
fn a_system_that_has_never_validated_still_runs_the_worlds_commands() {
    #[deferred]
    fn never(_: Single<&A>, _: Commands) {}

    let mut world = World::new();
    world.init_resource::<Seen>();
    schedule((write_to_world, never, look).chain()).run(&mut world);
    assert_eq!(world.resource::<Seen>().0, [1]);
}

#[test]
fn without_a_final_apply_the_next_run_lands_what_is_left() {
    let mut world = World::new();
    world.init_resource::<Seen>();
    let mut schedule = schedule((idle, look, busy).chain());
    schedule
        .set_apply_final_deferred(false)
        .skip_idle_sync_points();
    (0..4).for_each(|_| schedule.run(&mut world));
    assert_eq!(world.resource::<Seen>().0, [0, 1, 2, 3]);
    schedule.apply_deferred(&mut world);
}

#[test]
fn turning_it_on_late_loses_no_change_for_the_second_half_of_a_pipe() {
    fn second(_: If<Res<Applied>>, added: Query<(), Added<Tag>>, mut seen: ResMut<Seen>) {
        seen.0.push(added.iter().count());
    }

    for first in [
        plain_idle.pipe(second).into_configs(),
        idle.pipe(second).into_configs(),
    ] {
        let mut world = World::new();
        world.init_resource::<Seen>();
        world.spawn(Tag);
        let mut schedule = schedule((first, idle).chain());
        schedule.run(&mut world);
        schedule.skip_idle_sync_points();
        world.init_resource::<Applied>();
        (0..2).for_each(|_| schedule.run(&mut world));
        assert_eq!(world.resource::<Seen>().0, [1, 0]);
    }
}

#[test]
fn a_schedule_without_the_attribute_keeps_even_the_order_that_it_leaves_open() {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Group(u8);

    #[derive(Resource, Default)]
    struct Order(Vec<u8>);

    let order = |seed: u64, skips_before: Option<u8>| {
        let (mut dice, mut schedule) = (fastrand::Rng::with_seed(seed), Schedule::default());
        schedule.set_executor(bevy_ecs::schedule::SingleThreadedExecutor::new());
        for i in 0..=12 {
            if skips_before == Some(i) {
                schedule.skip_idle_sync_points();
            }
            let system = move |_: Commands, mut order: ResMut<Order>| order.0.push(i);
            let group = dice.u8(1..6);
            schedule.add_systems(system.in_set(Group(group)).after(Group(dice.u8(..group))));
        }
        let mut world = World::new();
        world.init_resource::<Order>();
        schedule.run(&mut world);
        world.remove_resource::<Order>().unwrap().0
    };
    for (seed, place) in (0..50).flat_map(|seed| [(seed, 0), (seed, 12)]) {
        assert_eq!(order(seed, Some(place)), order(seed, None), "seed {seed}");
    }
}
