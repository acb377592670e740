//! `flush_report`.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    thread::sleep,
    time::Duration,
};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::TimePlugin;
use lifecycle::{SiteReport, flush_report, prelude::*, reset_flush_counters};
use lifecycle_tests::*;

const NAP: Duration = Duration::from_millis(2);

/// The one row for a line of this file.
#[track_caller]
fn row(world: &World, line: u32) -> SiteReport {
    let report = flush_report(world);
    let is_there = |it: &&SiteReport| {
        it.location
            .is_some_and(|at| at.line() == line && at.file() == file!())
    };
    let rows: Vec<_> = report.sites.iter().filter(is_there).collect();
    assert_eq!(rows.len(), 1, "line {line}\n{report}");
    rows[0].clone()
}

fn figures(row: &SiteReport) -> (&str, u64, u64) {
    (row.work, row.changes, row.fast)
}

#[test]
fn each_call_has_a_row_with_its_changes_and_the_reason_why_they_were_not_batched() {
    const LINE: u32 = line!();
    #[deferred]
    fn battle(mut commands: Commands, old: Query<Entity, With<Tag>>) {
        (0..100).for_each(|i| _ = commands.spawn(A(i)));
        (0..20).for_each(|i| _ = commands.spawn(A(i)));
        (0..30).for_each(|i| _ = commands.spawn(B(i)).insert(C(i)));
        (0..5).for_each(|_| _ = commands.spawn(children![()]));
        old.iter()
            .for_each(|it| _ = commands.entity(it).insert(C(0)));
        old.iter().for_each(|it| commands.entity(it).despawn());
    }

    let mut world = World::new();
    world.spawn_batch((0..40).map(|_| Tag)).for_each(drop);
    world.add_observer(|_: On<Add<B>>| {});
    world.add_observer(|_: On<Despawn<Tag>>| sleep(NAP / 40));
    run(&mut world, battle);

    let lines: Vec<_> = include_str!("report.rs").lines().collect();
    let line = |text| {
        LINE + lines[LINE as usize..]
            .iter()
            .position(|it| it.contains(text))
            .unwrap() as u32
            + 1
    };
    let cases = [
        ("(0..100)", ("spawn", 100, 100), None),
        ("(0..20)", ("spawn", 20, 20), None),
        (
            "(0..30)",
            ("spawn", 30, 0),
            Some("see `trust_earlier_plugins`"),
        ),
        ("children![()]", ("spawn", 5, 0), Some("`children![]`")),
        ("insert(C(0))", ("insert", 40, 40), None),
        (
            "despawn()",
            ("despawn", 40, 0),
            Some("has a hook or an observer"),
        ),
    ];
    for (text, expected, reason) in cases {
        let row = row(&world, line(text));
        assert!(row.system.ends_with("::battle"));
        assert_eq!(figures(&row), expected);
        assert_eq!(row.reason.is_some(), reason.is_some());
        assert!(
            row.reason
                .unwrap_or_default()
                .contains(reason.unwrap_or_default()),
            "{text}"
        );
    }
    assert!(row(&world, line("despawn()")).time >= NAP);

    let report = flush_report(&world);
    assert!(report.sites.is_sorted_by(|a, b| a.time >= b.time));
    let table = report.to_string();
    let (rows, notes) = table.split_once("\n\n").unwrap();
    assert_eq!(rows.lines().count(), 1 + cases.len());
    assert!(rows.lines().all(|it| it.len() <= 100), "{table}");
    let cells = |text| {
        let place = format!("report.rs:{}", line(text));
        let row = rows.lines().find(|it| it.ends_with(&place)).unwrap();
        row.split_whitespace().skip(1).collect::<Vec<_>>()
    };
    assert_eq!(cells("(0..100)")[..4], ["100", "100%", "spawn", "battle"]);
    let mark = cells("children![()]")[2];
    let note = notes.lines().find(|it| it.starts_with(mark)).unwrap();
    assert!(note.contains("`children![]`"), "{table}");

    reset_flush_counters(&mut world);
    assert_eq!(
        flush_report(&world).to_string(),
        "No change has been flushed.\n"
    );
}

fn forest(commands: &mut Commands) {
    (0..1_000).for_each(|i| _ = commands.spawn(A(i)));
    commands.queue(|_: &mut World| sleep(NAP));
}

#[test]
fn work_through_bevys_types_shows_where_it_is_called_and_its_time() {
    const LINE: u32 = line!();
    #[deferred]
    fn system(mut commands: Commands) {
        commands.init_resource::<Drops>();
        forest(&mut commands);
    }
    #[deferred]
    fn observer(_: On<Add<Tag>>, mut commands: Commands) {
        forest(&mut commands);
    }

    let mut world = World::new();
    run(&mut world, system);
    world.add_observer(observer);
    world.spawn(Tag);
    for line in [LINE + 4, LINE + 8] {
        let row = row(&world, line);
        assert_eq!(figures(&row), ("Bevy's commands", 1, 0));
        assert!(
            row.time >= NAP
                && row
                    .reason
                    .unwrap()
                    .contains("put `#[deferred]` on the helper")
        );
    }
}

#[test]
fn a_helper_a_staged_system_and_the_queues_have_their_lines() {
    const LINE: u32 = line!();
    #[deferred]
    fn plant(commands: &mut Commands) {
        commands.spawn(A(0));
    }
    #[deferred(staged)]
    fn staged(mut commands: Commands) {
        plant(&mut commands);
    }
    fn queues(world: &mut World) {
        let handle = world.resource::<EntityQueue>().handle();
        let id = handle.spawn(B(0));
        handle.despawn_gradually(id);
        let mut spawns = world.get_resource_or_init::<SpawnQueue>();
        spawns.enqueue_batch([Tag, Tag]);
    }

    let mut world = World::new();
    (0..20).for_each(|_| world.run_system_cached(staged).unwrap());
    queues(&mut world);
    flush_entity_queues(&mut world);
    let rows = [3, 11, 12, 14].map(|it| row(&world, LINE + it));
    let expected = [
        ("spawn", 20, 20),
        ("spawn", 1, 1),
        ("despawn a tree", 1, 1),
        ("spawn", 2, 2),
    ];
    assert_eq!(rows.each_ref().map(figures), expected);
    assert!(rows[0].system.ends_with("::staged"));
}

#[test]
fn what_a_budget_has_let_through_is_counted_at_once_and_outlasts_a_clear() {
    const LINE: u32 = line!();
    #[deferred(staged)]
    fn load(mut commands: Commands) {
        commands.queue(|_: &mut World| sleep(NAP));
        (0..149).for_each(|i| _ = commands.spawn(A(i)));
        (0..850).for_each(|i| _ = commands.spawn(A(i)));
        commands.queue(|_: &mut World| {});
    }

    let mut world = World::new();
    world.run_system_cached(load).unwrap();
    world.resource::<EntityQueue>().set_budget(Some(100));
    let changes = |world: &World| {
        let mut rows = flush_report(world).sites;
        rows.sort_by_key(|it| it.location);
        rows.iter().map(|it| it.changes).collect::<Vec<_>>()
    };
    flush_entity_queues(&mut world);
    assert_eq!(changes(&world), [1, 99]);
    assert!(row(&world, LINE + 3).time >= NAP);
    (0..8).for_each(|_| flush_entity_queues(&mut world));
    assert_eq!(changes(&world), [1, 149, 750]);

    world.resource::<EntityQueue>().clear();
    flush_entity_queues(&mut world);
    assert_eq!(changes(&world), [1, 149, 750]);

    reset_flush_counters(&mut world);
    world.run_system_cached(load).unwrap();
    (0..11).for_each(|_| flush_entity_queues(&mut world));
    assert_eq!(changes(&world), [1, 149, 850, 1]);
}

#[test]
fn a_tree_that_is_half_gone_has_its_row() {
    let mut world = World::new();
    let root = world.spawn_empty().id();
    (0..100).for_each(|_| _ = world.spawn((Tag, ChildOf(root))));
    world.add_observer(|_: On<Despawn<Tag>>| sleep(NAP / 10));
    let queue = world.get_resource_or_init::<EntityQueue>();
    queue.set_budget(Some(10));
    let (line, ()) = (line!(), queue.handle().despawn_gradually(root));

    for flushes in 1..=12 {
        flush_entity_queues(&mut world);
        let row = row(&world, line);
        assert_eq!(figures(&row), ("despawn a tree", 1, 1));
        assert!(row.time >= NAP * flushes.min(10));
    }
    assert!(world.get_entity(root).is_err());
}

#[test]
fn lifetimes_that_run_out_are_named_and_have_no_line() {
    let mut app = App::new();
    app.add_plugins((TimePlugin, LifecyclePlugin::default()));
    let lifetimes = (0..20).map(|_| DespawnAfter::new(Duration::ZERO));
    app.world_mut().spawn_batch(lifetimes).for_each(drop);
    app.update();

    let report = flush_report(app.world());
    let rows = report.sites.iter();
    let rows: Vec<_> = rows
        .map(|it| (it.system, it.location, figures(it)))
        .collect();
    assert_eq!(rows, [("DespawnAfter", None, ("despawn", 20, 20))]);
    assert!(report.to_string().ends_with("  DespawnAfter\n"), "{report}");
}

#[test]
fn a_recycling_queue_tells_how_many_were_reused_and_why_no_more() {
    let mut world = World::new();
    enable_recycling::<A, ()>(&mut world);
    let turn = |world: &mut World| {
        let old: Vec<_> = world
            .query_filtered::<Entity, With<A>>()
            .iter(world)
            .collect();
        let mut queue = world.resource_mut::<RecycleQueue<A>>();
        old.into_iter().for_each(|it| queue.retire(it));
        queue.extend((0..10).map(A));
        flush_entity_queues(world);
    };
    (0..2).for_each(|_| turn(&mut world));
    world.add_observer(|_: On<Remove<A>>| {});
    (0..2).for_each(|_| turn(&mut world));

    let report = flush_report(&world);
    assert_eq!(
        report.sites.iter().map(figures).collect::<Vec<_>>(),
        [("recycle", 40, 10)]
    );
    let table = report.to_string();
    assert!(
        table.contains("RecycleQueue  of A") && table.contains("an observer would miss"),
        "{table}"
    );
}

#[test]
fn sync_points_tell_how_often_they_were_skipped_or_what_prevents_it() {
    #[deferred]
    fn once(mut commands: Commands, mut has_run: Local<bool>) {
        if !std::mem::replace(&mut *has_run, true) {
            commands.spawn(Tag);
        }
    }

    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default().log_report_on_exit())
        .add_systems(Update, (once, || {}).chain())
        .add_systems(Last, ((once, |_: Commands| {}), || {}).chain())
        .add_systems(First, (|_: Commands| {}, || {}).chain());
    (0..10).for_each(|_| app.update());

    let mut points = flush_report(app.world()).sync_points;
    points.sort_by(|a, b| a.schedule.cmp(&b.schedule));
    let figures: Vec<_> = (points.iter())
        .map(|it| (&*it.schedule, it.skipped, it.ran))
        .collect();
    assert_eq!(figures, [("Last", 0, 0), ("Update", 9, 1)]);
    assert!(
        points[0]
            .obstacle
            .as_ref()
            .unwrap()
            .contains("plain `Commands`")
    );

    let lines = informed(|| app.update());
    assert_eq!(lines, [""; 0]);
    app.world_mut().write_message(AppExit::Success);
    let lines = informed(|| app.update());
    assert!(
        lines.len() == 1 && lines[0].contains("11 of 12") && lines[0].contains("never"),
        "{lines:?}"
    );
}

#[test]
fn a_batch_is_not_blamed_and_timing_calls_apart_does_not_end_batching() {
    const LINE: u32 = line!();
    #[deferred]
    fn system(mut commands: Commands) {
        commands.spawn_batch((0..100).map(A));
        commands.init_resource::<Drops>();
        commands.queue(|_: &mut World| {});
        commands.queue(|_: &mut World| {});
        commands.spawn(B(0));
        commands.queue(|_: &mut World| {});
        (0..20).for_each(|i| _ = commands.spawn(C(i)));
    }

    let mut world = World::new();
    run(&mut world, system);
    let batch = row(&world, LINE + 3);
    assert_eq!(
        (figures(&batch), &batch.reason),
        (("a whole batch", 1, 1), &None)
    );
    assert_eq!(figures(&row(&world, LINE + 9)), ("spawn", 20, 20));
}

#[test]
fn systems_whose_changes_wait_in_one_buffer_keep_their_rows() {
    const LINE: u32 = line!();
    #[deferred(staged)]
    fn first(mut commands: Commands) {
        commands.spawn(A(0));
    }
    #[deferred(staged)]
    fn second(mut commands: Commands) {
        commands.spawn(A(1));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::default());
    schedule.add_systems((first, second).chain());
    (0..30).for_each(|_| schedule.run(&mut world));
    flush_entity_queues(&mut world);
    for (line, name) in [(LINE + 3, "::first"), (LINE + 7, "::second")] {
        let row = row(&world, line);
        assert!(row.system.ends_with(name), "{}", row.system);
        assert_eq!(row.changes, 30);
    }
}

#[test]
fn calls_that_take_turns_are_told_to_have_a_loop_each() {
    const LINE: u32 = line!();
    #[deferred]
    fn mixed(mut commands: Commands) {
        for i in 0..1_000 {
            commands.spawn(A(i));
            commands.spawn(B(i));
        }
    }

    let mut world = World::new();
    run(&mut world, mixed);
    for row in [4, 5].map(|offset| row(&world, LINE + offset)) {
        assert_eq!(row.changes, 1_000);
        assert!(row.fast < 100, "{row:?}");
        assert!(row.reason.unwrap().contains("a loop of its own"));
    }
}

#[test]
fn turns_do_not_add_up_over_the_flushes_after_an_observer_has_panicked() {
    const LINE: u32 = line!();
    #[deferred]
    fn pair(mut commands: Commands) {
        commands.spawn(A(0));
        commands.spawn(B(0));
    }

    #[deferred]
    fn fail(_: On<Add<Tag>>, mut commands: Commands) {
        commands.queue(|_: &mut World| resume_unwind(Box::new("planned failure")));
    }

    let mut world = World::new();
    world.add_observer(fail);
    catch_unwind(AssertUnwindSafe(|| _ = world.spawn(Tag))).unwrap_err();
    (0..200).for_each(|_| run(&mut world, pair));
    let reason = row(&world, LINE + 4).reason.unwrap_or_default();
    assert!(!reason.contains("a loop of its own"), "{reason}");
}

#[test]
fn each_line_that_starts_jobs_has_a_row() {
    const LINE: u32 = line!();
    #[deferred]
    fn stream(mut commands: Commands) {
        let plant = |it: &mut ChildSpawnerCommands, i| _ = it.spawn(B(i));
        (0..3).for_each(|_| _ = commands.spawn(Tag).stream_in((0..100).map(A)));
        commands.spawn(Tag).stream_in_with(0..20, plant);
        commands.spawn(children![Tag, Tag]).stream_out();
    }

    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default().trust_earlier_plugins());
    app.insert_resource(lifecycle::StreamBudget::Items(50));
    run(app.world_mut(), stream);
    reset_flush_counters(app.world_mut());
    (0..10).for_each(|_| app.update());
    let rows = [4, 5, 6].map(|it| row(app.world(), LINE + it));
    let expected = [("spawn", 300, 300), ("spawn", 20, 0), ("despawn", 3, 3)];
    assert_eq!(rows.each_ref().map(figures), expected);
    assert!(
        rows.iter().all(|it| it.system.ends_with("stream")),
        "{rows:?}"
    );
    assert!(
        flush_report(app.world())
            .to_string()
            .contains("use `stream_in`")
    );
}
