//! Items, iterators and observers that panic, or that act on their own job.

use super::*;

/// Plays a job of 100 items beside a sound one. Returns its root too, and the log.
fn beside_another(
    start: impl FnOnce(&mut Game, Vec<(A, Counted)>) -> Entity,
) -> (Game, Entity, Vec<String>) {
    let (mut game, drops) = (Game::new(30), Drops::default());
    let root = start(&mut game, made(&drops, 100));
    let sound = game.root().stream_in([Tag; 100]).id();
    let log = logged(|| _ = game.drain());
    assert_eq!(game.children(sound).len(), 100);
    assert_eq!(game.finished().last(), Some(&sound));
    assert_eq!(drops.alive(), count::<With<Counted>>(game.world()));
    (game, root, log)
}

#[track_caller]
fn assert_one(log: &[String], words: &str) {
    assert!(matches!(log, [line] if line.contains(words)), "{log:?}");
}

#[test]
fn an_iterator_that_panics_keeps_what_it_has_given_and_its_job_tells_no_end() {
    let (game, root, log) = beside_another(|game, items| {
        let items = items
            .into_iter()
            .inspect(|it| assert!(it.0.0 != 45, "bad tile"));
        game.root().stream_in(items).stream_in([A(100)]).id()
    });
    assert!(game.labels(root).into_iter().eq((0..45).chain([100])));
    assert_eq!(game.finished().len(), 1);
    assert_one(&log, "panic");
}

#[test]
fn an_item_that_panics_loses_only_what_it_had_yet_to_queue() {
    let (game, root, log) = beside_another(|game, items| {
        let spawn = |parent: &mut ChildSpawnerCommands, (label, counted): (A, Counted)| {
            let mut child = parent.spawn(label);
            assert!(label.0 != 45, "bad tile");
            child.insert(counted);
        };
        game.root().stream_in_with(items, spawn).id()
    });
    assert!(game.labels(root).into_iter().eq(0..100));
    assert_eq!(game.finished()[0], root);
    assert_one(&log, "panic");
}

#[test]
fn an_observer_that_panics_does_not_stop_the_job() {
    for is_trusted in [false, true] {
        let (mut game, root, log) = beside_another(|game, items| {
            game.0.add_observer(|new: On<Add<A>>, all: Query<&A>| {
                assert!(all.get(new.entity) != Ok(&A(45)), "bad tile");
            });
            is_trusted.then(|| trust_watchers(game.world()));
            game.root().stream_in(items).id()
        });
        assert_eq!(count::<With<A>>(game.world()), 100);
        assert_eq!(game.finished()[0], root);
        assert_one(&log, "panic");
    }
}

#[test]
fn an_item_that_despawns_its_root_is_the_last() {
    let (mut game, _, log) = beside_another(|game, items| {
        let spawn = |parent: &mut ChildSpawnerCommands, item: (A, Counted)| {
            let (root, label) = (parent.target_entity(), item.0);
            assert!(label.0 <= 45, "an item after the cancel");
            parent.spawn(item);
            if label.0 == 45 {
                parent.commands().entity(root).despawn();
            }
        };
        game.root().stream_in_with(items, spawn).id()
    });
    assert_eq!((count::<With<A>>(game.world()), log), (0, vec![]));
}

#[test]
fn an_observer_that_ends_the_job_leaves_no_orphan() {
    let ways: [fn(EntityCommands); 2] = [|mut it| it.despawn(), |mut it| it.stream_out()];
    for (end, is_trusted) in ways.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (mut game, root, _) = beside_another(|game, items| {
            let root = game.root().stream_in(items).id();
            game.0.add_observer(
                move |new: On<Add<A>>, all: Query<&A>, mut commands: Commands| {
                    if all.get(new.entity) == Ok(&A(45)) {
                        end(commands.entity(root));
                    }
                },
            );
            is_trusted.then(|| trust_watchers(game.world()));
            root
        });
        assert_eq!(count::<With<A>>(game.world()), 0);
        assert!(game.world().get_entity(root).is_err());
    }
}

#[test]
fn nor_an_orphan_that_the_games_own_component_disables() {
    let mut game = Game::new(30);
    game.world().register_disabling_component::<Tag>();
    let root = game.root().stream_in([(A(0), Tag)]).id();
    let end = move |_: On<Add<A>>, mut commands: Commands| commands.entity(root).despawn();
    game.0.add_observer(end);
    logged(|| _ = game.drain());
    assert!(game.world().get_entity(root).is_err());
    assert_eq!(count::<With<Tag>>(game.world()), 0);
}

#[test]
fn an_item_that_gives_its_own_root_more_is_heard() {
    let (game, root, log) = beside_another(|game, items| {
        let spawn = |parent: &mut ChildSpawnerCommands, item: (A, Counted)| {
            let (root, label) = (parent.target_entity(), item.0);
            parent.spawn(item);
            if label.0 >= 98 {
                parent.commands().entity(root).stream_in([A(label.0 + 2)]);
            }
        };
        game.root().stream_in_with(items, spawn).id()
    });
    assert!(game.labels(root).into_iter().eq(0..102));
    assert_eq!((game.finished().len(), log), (2, vec![]));
}

#[test]
fn an_observer_of_the_end_that_panics_harms_no_other_job() {
    let (_, _, log) = beside_another(|game, items| {
        let fail = |_: On<StreamedIn>| -> () { panic!("bad end") };
        game.root().observe(fail).stream_in(items).id()
    });
    assert_one(&log, "panic");
}

#[test]
fn an_unload_ends_though_an_observer_panics_on_every_despawn() {
    let (game, root, log) = beside_another(|game, items| {
        game.0
            .add_observer(|_: On<Despawn<A>>| -> () { panic!("bad tile") });
        let mut root = game.world().spawn(Children::spawn(items));
        root.stream_out();
        root.id()
    });
    assert!(game.job(root).is_none() && log.len() >= 100, "{log:?}");
}

#[test]
fn under_bevys_own_handler_a_panic_ends_the_game_and_loses_no_value() {
    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default())
        .insert_resource(StreamBudget::Items(30));
    let (mut game, drops) = (Game(app), Drops::default());
    let items = made(&drops, 20)
        .into_iter()
        .inspect(|it| assert!(it.0.0 != 5, "bad tile"));
    game.root().stream_in(items);
    let frame = std::panic::AssertUnwindSafe(|| game.frames(1));
    assert!(std::panic::catch_unwind(frame).is_err());
    assert_eq!(drops.alive(), count::<With<Counted>>(game.world()));
}

#[test]
fn a_missing_plugin_is_named_once() {
    let mut world = World::new();
    let log = logged(|| (0..3).for_each(|_| _ = world.spawn_empty().stream_in([Tag])));
    assert_one(&log, "`LifecyclePlugin`");
}
