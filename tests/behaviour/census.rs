//! `EntityCensus` and `warn_of_leaks`.

use bevy_app::prelude::*;
use bevy_ecs::{change_detection::MaybeLocation, entity_disabling::Disabled, prelude::*};
use fastrand::Rng;
use lifecycle::{EntityCensus, StreamBudget, prelude::*};
use lifecycle_tests::*;

#[derive(Component)]
#[require(B)]
struct Sound;

#[derive(Component)]
struct Zeppelin;

fn has_lines() -> bool {
    MaybeLocation::caller().into_option().is_some()
}

/// The table without its head, its lines and its padding.
fn rows(census: &EntityCensus) -> Vec<String> {
    let text = census.to_string();
    let rows = text.lines().skip(1).filter(|it| !it.starts_with("Turn on"));
    let words = |row: &str| {
        row.split_whitespace()
            .filter(|it| !it.contains(".rs:"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    rows.map(words).collect()
}

#[test]
fn the_table_has_the_largest_family_first_and_names_what_tells_most() {
    let mut world = World::new();
    world
        .spawn_batch((0..5).map(|_| (Name::new("hum"), Sound, Disabled)))
        .count();
    for _ in 0..2 {
        let zeppelin = world.spawn((Name::new("z"), Zeppelin)).id();
        for _ in 0..3 {
            let cabin = world.spawn((A(0), ChildOf(zeppelin))).id();
            world
                .spawn_batch([(Tag, ChildOf(cabin)), (Tag, ChildOf(cabin))])
                .count();
        }
    }
    world.spawn((A(0), B(0), C(0), Tag, Zeppelin, Permanent));
    world.spawn_empty();

    let census = EntityCensus::take(&world);
    assert_eq!(census.total(), 27);
    let expected = [
        "2 Zeppelin, Name",
        "12 └ Tag",
        "6 └ A",
        "5 Sound, Disabled, Name",
        "1 no component of its own",
        "1 Zeppelin, A, B, C and 2 more",
    ];
    assert_eq!(rows(&census), expected);
    assert!(format!("{census:#}").contains("Zeppelin, A, B, C, Tag, Permanent"));
    assert_eq!(
        census.to_string().contains("`track_location`"),
        !has_lines()
    );
}

#[test]
fn growth_is_by_group_and_a_new_resource_is_none() {
    let mut world = World::new();
    let (gone, level) = (populate(&mut world, 9), world.spawn(Zeppelin).id());
    let before = EntityCensus::take(&world);
    world.init_resource::<SpawnQueue>();
    gone.into_iter().for_each(|it| _ = world.despawn(it));
    assert_eq!(
        EntityCensus::take(&world).grown_since(&before).to_string(),
        "No entities.\n"
    );

    world.spawn((Sound, ChildOf(level)));
    let grown = EntityCensus::take(&world).grown_since(&before);
    assert_eq!(
        (grown.total(), rows(&grown)),
        (1, vec!["0 Zeppelin".into(), "1 └ Sound".into()])
    );
}

#[test]
fn each_entity_counts_once_in_a_deep_tree_and_in_a_cycle() {
    let mut world = World::new();
    let root = world.spawn(A(0)).id();
    (0..50_000).fold(root, |parent, _| world.spawn((A(0), ChildOf(parent))).id());
    let first = world.spawn(A(0)).id();
    let second = world.spawn((A(0), ChildOf(first))).id();
    world.entity_mut(first).insert(ChildOf(second));
    assert_eq!(EntityCensus::take(&world).total(), 50_003);
}

#[test]
fn of_two_lines_the_one_that_forgets_its_sounds_is_named() {
    #[deferred]
    fn play(mut commands: Commands) -> [u32; 2] {
        let ended = commands.spawn(Sound).id();
        commands.entity(ended).despawn();
        let spawned = (commands.spawn(Sound), line!()).1;
        [spawned, (commands.spawn_recycled(Sound), line!()).1]
    }

    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default());
    let before = EntityCensus::take(app.world());
    let lines = bevy_ecs::system::RunSystemOnce::run_system_once(app.world_mut(), play).unwrap();
    app.update();
    let left = EntityCensus::take(app.world()).grown_since(&before);
    assert_eq!(rows(&left), ["1 Sound", "1 Sound, LifeId"]);
    for line in lines {
        assert_eq!(
            left.to_string().contains(&format!("census.rs:{line}")),
            has_lines()
        );
    }
}

/// The warnings of a game of several minutes.
fn warnings(mut game: impl FnMut(&mut World, u32)) -> Vec<String> {
    let mut app = App::new();
    let plugin = LifecyclePlugin::default().flush_between_stages(false);
    app.add_plugins(plugin.warn_of_leaks())
        .insert_resource(StreamBudget::Items(1));
    let lines = logged(|| {
        for frame in 0..12_000 {
            game(app.world_mut(), frame);
            app.update();
        }
    });
    lines
        .into_iter()
        .filter(|it| it.contains("kept growing"))
        .collect()
}

#[test]
fn a_leak_is_reported_once_whether_it_is_quick_or_a_little_in_each_level() {
    let mut level = Vec::new();
    let lines = warnings(|world, frame| {
        if frame % 8 == 0 {
            world.spawn((Zeppelin, children![Tag]));
        }
        if frame % 300 == 0 {
            level.extend((0..50).map(|_| world.spawn(Sound).id()));
        } else if frame % 300 == 200 {
            level.drain(..).skip(1).for_each(|it| _ = world.despawn(it));
        }
    });
    let [quick, slow] = &lines[..] else {
        panic!("{lines:#?}");
    };
    assert!(quick.contains("Zeppelin") && quick.contains("└ Tag") && !quick.contains("Sound"));
    assert!(slow.contains("Sound") && !slow.contains("Zeppelin"));
}

#[test]
fn what_levels_off_or_has_an_end_is_not_reported() {
    let (mut dice, mut alive) = (Rng::with_seed(1), Vec::new());
    let lines = warnings(|world, frame| {
        alive.extend(
            (0..dice.u32(..3)).map(|_| (frame + dice.u32(..1_200), world.spawn(Sound).id())),
        );
        alive.retain(|&(end, it)| end > frame || !world.despawn(it));
        if frame == 0 {
            world.spawn(Zeppelin).stream_in((0..4_000).map(A));
        } else if frame % 32 == 0 {
            world.spawn(DespawnAfter::ticks(1));
        }
    });
    assert_eq!(lines, [""; 0]);
}
