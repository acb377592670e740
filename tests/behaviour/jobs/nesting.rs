//! Jobs under jobs.

use lifecycle::StreamPriority;

use super::*;

/// Loads three districts of ten houses.
fn town(game: &mut Game, drops: &Drops) -> Entity {
    let drops = drops.clone();
    let district = move |town: &mut ChildSpawnerCommands, _| {
        town.spawn(Tag).stream_in(made(&drops, 10));
    };
    game.root().stream_in_with(0..3, district).id()
}

#[test]
fn an_outer_job_ends_after_those_that_its_items_start() {
    let (mut game, drops) = (Game::new(3), Drops::default());
    let town = town(&mut game, &drops);
    while game.job(town).is_some() {
        game.frames(1);
    }
    assert_eq!(count::<With<Counted>>(game.world()), 30);
    assert_eq!(game.finished(), [game.children(town), &[town]].concat());
}

#[test]
fn nested_jobs_that_fit_the_budget_end_in_one_frame() {
    let (mut game, drops) = (Game::new(33), Drops::default());
    town(&mut game, &drops);
    assert_eq!((game.drain(), game.finished().len()), (1, 4));
}

#[test]
fn an_inner_job_has_the_outer_ones_priority_unless_it_has_its_own() {
    let (mut game, drops) = (Game::new(5), Drops::default());
    let far = game.root().stream_in((0..100).map(A)).id();
    let near = town(&mut game, &drops);
    game.world().entity_mut(near).insert(StreamPriority(1.0));
    game.frames(3);
    assert_eq!(
        (
            game.children(far).len(),
            count::<With<Counted>>(game.world())
        ),
        (0, 12)
    );

    let last = game.children(near)[2];
    game.world().entity_mut(last).insert(StreamPriority(-1.0));
    game.drain();
    assert_eq!(game.finished()[2..], [far, last, near]);
}

#[test]
fn a_job_deep_under_a_root_holds_it_up_until_it_is_cancelled() {
    let mut game = Game::new(5);
    let outer = game.root().stream_in([Tag]).id();
    let between = game.world().spawn(ChildOf(outer)).id();
    let inner = (game.world().spawn((ChildOf(between), StreamPriority(-1.0))))
        .stream_in((0..).map(A))
        .id();
    game.frames(5);
    assert_eq!(game.job(outer).unwrap().progress(), Some(1.0));
    game.world().despawn(inner);
    assert_eq!((game.drain(), game.finished()), (1, &[outer][..]));
}

#[test]
fn loads_under_a_root_that_unloads_make_nothing_more() {
    let (mut game, drops) = (Game::new(5), Drops::default());
    let town = town(&mut game, &drops);
    game.frames(2);
    game.0
        .add_observer(|_: On<Add<Counted>>| -> () { panic!("an item has landed") });
    game.world().entity_mut(town).stream_out();
    quietly(|| _ = game.drain());
    assert_eq!((drops.alive(), game.finished()), (0, &[][..]));
}

#[test]
fn a_tree_unloads_while_one_of_its_branches_does() {
    let (mut game, drops) = (Game::new(3), Drops::default());
    let town = town(&mut game, &drops);
    game.drain();
    let branch = game.children(town)[1];
    game.world().entity_mut(branch).stream_out();
    game.frames(1);
    game.world().entity_mut(town).stream_out();
    quietly(|| _ = game.drain());
    assert!(game.world().get_entity(town).is_err());
    assert_eq!(drops.alive(), 0);
}

#[test]
fn an_observer_that_answers_each_end_with_a_new_job_does_not_hang_the_frame() {
    let mut game = Game::new(5);
    game.0
        .add_observer(|end: On<StreamedIn>, mut commands: Commands| {
            commands.entity(end.entity).stream_in([Tag; 0]);
        });
    game.root().stream_in([Tag]);
    game.frames(3);
    assert_eq!(game.finished().len(), 3);
}

#[test]
fn roots_that_are_each_others_parents_still_end() {
    let mut game = Game::new(5);
    let first = game.root().stream_in([Tag; 7]).id();
    let second = game.world().spawn(ChildOf(first)).stream_in([Tag; 7]).id();
    game.world().entity_mut(first).insert(ChildOf(second));
    game.drain();
    assert_eq!(
        (count::<With<Tag>>(game.world()), game.finished().len()),
        (14, 2)
    );
}

#[test]
fn at_any_depth_and_budget_an_end_is_told_only_when_all_below_has_landed() {
    let times = [StreamBudget::Time(std::time::Duration::ZERO)];
    for budget in (1..30).map(StreamBudget::Items).chain(times) {
        let mut game = Game::new(0);
        let district = move |town: &mut ChildSpawnerCommands, _| {
            let house = |it: &mut ChildSpawnerCommands, _| _ = it.spawn(()).stream_in([Tag; 10]);
            let mut district = town.spawn(());
            district.insert_if(StreamPriority(-1.0), || budget == times[0]);
            district.stream_in_with(0..1, house);
        };
        let check = |_: On<StreamedIn>, all: Query<&Tag>| assert_eq!(all.count(), 30);
        let town = game
            .root()
            .observe(check)
            .stream_in_with(0..3, district)
            .id();
        game.0.insert_resource(budget);
        quietly(|| _ = game.drain());
        assert_eq!((game.finished().len(), game.finished()[6]), (7, town));
    }
}
