//! Which job gets the budget.

use lifecycle::StreamPriority;

use super::*;

#[test]
fn the_highest_priority_goes_first_and_then_the_oldest() {
    let mut game = Game::new(10);
    let priorities = [
        f32::NAN,
        -1.0,
        0.0,
        -0.0,
        f32::NEG_INFINITY,
        2.5,
        f32::INFINITY,
        2.5,
    ];
    let roots = priorities.map(|it| {
        game.root()
            .insert(StreamPriority(it))
            .stream_in([Tag; 15])
            .id()
    });
    let plain = game.root().stream_in([Tag; 15]).id();
    game.drain();
    let [nan, below, zero, minus_zero, lowest, high, highest, later] = roots;
    assert_eq!(
        game.finished(),
        [
            highest, high, later, zero, minus_zero, plain, below, lowest, nan
        ]
    );
}

#[test]
fn after_a_teleport_the_chunk_under_the_player_comes_first_and_the_old_ones_still_go() {
    let mut game = Game::new(100);
    let old: Vec<_> = (0..20)
        .map(|_| game.root().stream_in([Tag; 300]).id())
        .collect();
    game.frames(30);

    old.iter()
        .for_each(|&it| game.world().entity_mut(it).stream_out());
    let new: Vec<_> = (0..20)
        .map(|_| game.root().stream_in((0..300).map(A)).id())
        .collect();
    game.frames(1);
    game.world().entity_mut(new[19]).insert(StreamPriority(1.0));
    game.frames(6);
    assert_eq!(game.finished().last(), Some(&new[19]));
    assert_eq!(count::<With<Tag>>(game.world()), 3_000 - 7 * 50 + 1);

    game.drain();
    assert_eq!(count::<With<Tag>>(game.world()), 0);
    assert_eq!(count::<With<A>>(game.world()), 6_000);
}

#[test]
fn an_endless_load_of_any_priority_leaves_unloads_their_share() {
    for budget in [1, 2, 11] {
        let mut game = Game::new(budget);
        let load = game
            .root()
            .insert(StreamPriority(f32::MAX))
            .stream_in((0..).map(A))
            .id();
        let old = game.world().spawn(Children::spawn(vec![Tag; 109])).id();
        game.world().entity_mut(old).stream_out();
        game.frames(220 / budget);
        assert!(game.world().get_entity(old).is_err());
        assert_eq!(game.children(load).len(), 110);
    }
}

#[test]
fn what_one_direction_leaves_of_the_budget_goes_to_the_other() {
    let mut game = Game::new(100);
    let old = game.world().spawn(Children::spawn(vec![Tag; 500])).id();
    game.world().entity_mut(old).stream_out();
    game.root().stream_in((0..10).map(A));
    game.frames(1);
    assert_eq!(game.children(old).len(), 410);
}
