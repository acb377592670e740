//! Jobs that end early, and `stream_out`.

use bevy_state::{app::StatesPlugin, prelude::*};

use super::*;

#[test]
fn chunks_that_are_asked_for_and_dropped_again_cost_nothing() {
    let ways: [fn(EntityWorldMut); 3] = [
        |root| root.despawn(),
        |mut root| root.stream_out(),
        |mut root| _ = root.remove::<Streaming>(),
    ];
    for cancel in ways {
        let (mut game, drops) = (Game::new(50), Drops::default());
        game.0
            .add_observer(|_: On<Add<Counted>>| -> () { panic!("an item has landed") });
        for _ in 0..20 {
            let mut root = game.root();
            root.stream_in(made(&drops, 50));
            cancel(root);
        }
        assert_eq!((drops.alive(), drops.dropped()), (0, 1_000));
        let wanted = game.root().stream_in((0..30).map(A)).id();
        quietly(|| assert_eq!(game.drain(), 1));
        assert_eq!(game.finished(), [wanted]);
    }
}

#[test]
fn leaving_a_state_in_mid_load_needs_nothing() {
    #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
    enum Screen {
        #[default]
        Level,
        Menu,
    }

    let (mut game, drops) = (Game::new(10), Drops::default());
    game.0.add_plugins(StatesPlugin).init_state::<Screen>();
    (game.root().insert(DespawnOnExit(Screen::Level))).stream_in(made(&drops, 100));
    game.frames(3);
    game.world()
        .resource_mut::<NextState<Screen>>()
        .set(Screen::Menu);
    quietly(|| game.frames(1));
    assert_eq!((drops.alive(), game.drain()), (0, 0));
    assert_eq!(game.finished(), []);
}

#[test]
fn removing_the_component_keeps_what_has_landed_and_a_new_job_starts_afresh() {
    let mut game = Game::new(10);
    let root = game.root().stream_in((0..).map(A)).id();
    game.frames(1);
    (game.world().entity_mut(root).remove::<Streaming>()).stream_in((10..15).map(A));
    assert_eq!(game.job(root).unwrap().progress(), Some(0.0));
    game.drain();
    assert!(game.labels(root).into_iter().eq(0..15));
}

#[test]
fn an_unload_goes_from_the_leaves_and_takes_the_root_last() {
    let mut game = Game::new(4);
    let branch = || (Tag, Children::spawn(vec![Tag; 9]));
    let root = game
        .world()
        .spawn((Tag, children![branch(), branch()]))
        .id();
    game.0
        .add_observer(|gone: On<Despawn<Tag>>, all: Query<&Children>| {
            assert!(
                !all.contains(gone.entity),
                "a parent goes before its children"
            );
        });
    game.world().entity_mut(root).stream_out();
    for left in [21, 17, 13, 9, 5, 1] {
        assert_eq!(count::<With<Tag>>(game.world()), left);
        let job = game.job(root).unwrap();
        assert!(job.is_unloading() && !job.is_loading() && job.progress().is_none());
        // It does not start over.
        game.world().entity_mut(root).stream_out();
        quietly(|| game.frames(1));
    }
    assert!(game.world().get_entity(root).is_err());
    assert_eq!(game.finished(), []);
}

#[test]
fn a_root_that_is_unloading_drops_new_items() {
    let (mut game, drops) = (Game::new(1), Drops::default());
    let mut root = game.world().spawn(children![Tag]);
    root.stream_out();
    root.stream_in(made(&drops, 5));
    assert_eq!((drops.alive(), game.drain()), (0, 2));
}

#[test]
fn a_root_that_is_despawned_while_it_unloads_takes_the_rest_along() {
    let mut game = Game::new(3);
    let root = game.world().spawn(Children::spawn(vec![Tag; 20])).id();
    game.world().entity_mut(root).stream_out();
    game.frames(2);
    game.world().despawn(root);
    quietly(|| game.frames(2));
    assert_eq!(count::<With<Tag>>(game.world()), 0);
}

#[test]
fn a_dead_root_drops_its_items_and_follows_the_rule_for_dead_targets() {
    for (rule, lines) in [(OnDeadTarget::Skip, 0), (OnDeadTarget::Warn, 1)] {
        let (mut game, drops) = (Game::new(10), Drops::default());
        game.0.insert_resource(rule);
        let (dead, items) = (dead_entity(game.world()), made(&drops, 5));
        let mut commands = game.world().commands();
        commands.entity(dead).stream_in(items).stream_out();
        let log = logged(|| game.world().flush());
        assert_eq!((log.len(), drops.alive()), (lines, 0), "{log:?}");
        assert!(
            log.iter()
                .all(|it| it.contains("stream_in") && it.contains(file!())),
            "{log:?}"
        );
    }
}

#[test]
fn a_clone_of_a_root_has_no_job() {
    let mut game = Game::new(10);
    let root = game.world().spawn(Tag).stream_in((0..5).map(A)).id();
    let clone = game.world().entity_mut(root).clone_and_spawn();
    assert!(game.job(clone).is_none());
    game.drain();
    assert_eq!(game.finished(), [root]);
}

#[test]
fn a_game_that_outruns_its_budget_is_told_once_and_one_that_leaves_a_level_is_not() {
    let play = |leaves_each_frame: bool| {
        let mut game = Game::new(0);
        let budget = StreamBudget::Time(std::time::Duration::from_micros(100));
        game.world().insert_resource(budget);
        let roots: Vec<_> = (0..40)
            .map(|_| game.root().stream_in((0..).map(A)).id())
            .collect();
        logged(|| {
            for root in roots {
                game.world().entity_mut(root).stream_out();
                game.frames(leaves_each_frame.into());
            }
            game.frames(20);
        })
    };
    assert!(matches!(&play(true)[..], [it] if it.contains("raise `StreamBudget`")));
    assert_eq!(play(false), [""; 0]);
}
