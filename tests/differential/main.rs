//! The ordering rule, checked against Bevy: random programs run through `Commands` and through the
//! recorder must leave the same worlds, and show hooks and observers the same things.
//!
//! `LIFECYCLE_SEEDS=0..1000000` chooses other programs than the usual few hundred.

mod program;
mod stage;
mod systems;

use std::{env, ops::Range};

use program::Program;
use systems::Route;

fn seeds(usual: Range<u64>) -> Range<u64> {
    env::var("LIFECYCLE_SEEDS").map_or(usual, |range| {
        let (start, end) = range
            .split_once("..")
            .expect("write the seeds as `start..end`");
        start.parse().unwrap()..end.parse().unwrap()
    })
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(bevy: &[T], ours: &[T], context: &str) {
    let differs = (0..bevy.len().max(ours.len())).find(|&place| bevy.get(place) != ours.get(place));
    if let Some(place) = differs {
        panic!(
            "{context}, line {place}\nBevy: {:?}\nours: {:?}",
            bevy.get(place),
            ours.get(place)
        );
    }
}

fn check_strict(seed: u64) {
    const ROUTES: [Route; 8] = [
        Route::Deferred,
        Route::Deferred,
        Route::Deferred,
        Route::Deferred,
        Route::OneShot,
        Route::Parallel,
        Route::Staged,
        Route::Budgeted,
    ];
    let route = ROUTES[seed as usize % ROUTES.len()];
    let program = Program::random(seed, true);
    let bevy = stage::play(&program, Route::Bevy);
    let ours = stage::play(&program, route);
    assert_same(
        &bevy.sightings,
        &ours.sightings,
        &format!("seed {seed}, {route:?}: sightings"),
    );
    assert_same(
        &bevy.worlds,
        &ours.worlds,
        &format!("seed {seed}, {route:?}: worlds"),
    );
}

#[test]
fn the_world_is_as_if_bevy_had_applied_the_calls() {
    seeds(0..600).for_each(check_strict);
}

/// Watchers only look on here, since what they would do may depend on the order that is relaxed.
#[test]
fn relaxed_is_as_if_chains_were_tuples_and_every_watcher_runs() {
    for seed in seeds(0..200) {
        let program = Program::random(seed, false);
        let [bevy, ours] = [Route::BevyTuples, Route::Relaxed].map(|route| {
            let outcome = stage::play(&program, route);
            // A stable sort, so that the events of each entity keep their order.
            let mut events: Vec<_> = outcome
                .sightings
                .iter()
                .map(|it| (it.entity, it.event))
                .collect();
            events.sort_by_key(|&(entity, _)| entity);
            (events, outcome.worlds)
        });
        assert_same(&bevy.0, &ours.0, &format!("seed {seed}: events"));
        assert_same(&bevy.1, &ours.1, &format!("seed {seed}: worlds"));
    }
}
