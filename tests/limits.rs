//! The limits of the stack and of Bevy's change ticks.

use std::{env, process::Command, thread};

use bevy_ecs::{change_detection::CHECK_TICK_THRESHOLD, prelude::*};
use lifecycle::prelude::*;
use lifecycle_tests::*;

/// Whether `body` fits a stack of so many KiB. An overflow aborts, so it runs in another process,
/// which is told its case and its stack.
fn fits(test: &str, case: usize, stack: usize) -> bool {
    let mut child = Command::new(env::current_exe().unwrap());
    child
        .args(["--exact", test])
        .env("CASE", format!("{case} {stack}"));
    child.output().unwrap().status.success()
}

/// In such a process, runs the case and returns `true`.
fn run_case(cases: &[fn()]) -> bool {
    let Ok(wanted) = env::var("CASE") else {
        return false;
    };
    let (case, stack) = wanted.split_once(' ').unwrap();
    let thread = thread::Builder::new().stack_size(stack.parse::<usize>().unwrap() << 10);
    let case = cases[case.parse::<usize>().unwrap()];
    thread.spawn(case).unwrap().join().unwrap();
    true
}

#[test]
fn a_large_component_needs_at_most_a_quarter_more_stack_than_under_bevy() {
    #[derive(Component)]
    struct Voxels(#[expect(dead_code, reason = "only its size matters")] [u16; 32 * 32 * 32]);

    macro_rules! cases {
        (|$commands:ident| $($body:block)*) => {[$(
            || {
                fn bevy(mut $commands: Commands) $body
                run(&mut World::new(), bevy);
            },
            || {
                #[deferred]
                fn ours(mut $commands: Commands) $body
                run(&mut World::new(), ours);
            },
        )*]};
    }
    let cases: [fn(); _] = cases! { |commands|
        { commands.spawn(Voxels([0; _])).insert(A(0)).insert(B(0)).insert(Tag); }
        { commands.spawn(A(0)).insert(B(0)).insert(Tag).insert(Voxels([0; _])); }
        { commands.spawn(Voxels([0; _])); }
        { let id = commands.spawn_empty().id(); commands.entity(id).insert(Voxels([0; _])); }
    };
    if run_case(&cases) {
        return;
    }
    let test = "a_large_component_needs_at_most_a_quarter_more_stack_than_under_bevy";
    for bevy in (0..cases.len()).step_by(2) {
        let stacks: Vec<_> = (1..128).map(|it| it * 32).collect();
        let needed = stacks[stacks.partition_point(|&stack| !fits(test, bevy, stack))];
        assert!(
            fits(test, bevy + 1, needed * 5 / 4),
            "case {bevy}: Bevy needs {needed} KiB"
        );
    }
}

#[test]
fn a_rope_of_a_hundred_thousand_links_can_be_despawned_from_its_end() {
    #[deferred]
    fn despawn(In(rope): In<Vec<Entity>>, mut commands: Commands) {
        rope.into_iter()
            .for_each(|link| commands.entity(link).despawn());
    }

    let ways: [fn(&mut World, Vec<Entity>); 3] = [
        |world, rope| run_with(world, despawn, rope),
        |world, rope| {
            world.get_resource_or_init::<DespawnQueue>().extend(rope);
            flush_entity_queues(world);
        },
        |world, _| _ = despawn_all_entities(world),
    ];
    for way in ways {
        let mut world = World::new();
        let mut rope = vec![world.spawn(Tag).id()];
        for place in 1..100_000 {
            rope.push(world.spawn((Tag, ChildOf(rope[place - 1]))).id());
        }
        rope.reverse();
        way(&mut world, rope);
        assert_eq!(count::<With<Tag>>(&mut world), 0);
    }
}

#[test]
fn a_gate_is_not_taken_for_a_system_that_has_not_run_for_hours() {
    #[deferred]
    fn idle(_: Commands) {}

    let mut world = World::new();
    let mut schedule = schedule((idle, idle, idle).chain());
    schedule.skip_idle_sync_points();
    schedule.run(&mut world);
    for _ in 0..CHECK_TICK_THRESHOLD {
        world.increment_change_tick();
    }
    let check = world.check_change_ticks().unwrap();
    quietly(|| schedule.check_change_ticks(check));
}
