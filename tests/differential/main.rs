//! The ordering rule, checked against Bevy: random programs run through `Commands` and through the
//! recorder must leave the same worlds, and show hooks and observers the same things.
//!
//! `LIFECYCLE_SEEDS=0..250000` chooses other programs than the usual few hundred.

mod components;
mod depth;
mod jobs;
mod panics;
mod picture;
mod program;
mod recycling;
mod renewal;
mod schedules;
mod stage;
mod streaming;
mod systems;
mod watchers;

use std::{env, ops::Range};

use lifecycle::ChangeOrder;
use program::Program;
use stage::Rules;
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

const ROUTES: [Route; 9] = [
    Route::Deferred,
    Route::Deferred,
    Route::Deferred,
    Route::Deferred,
    Route::OneShot,
    Route::Passed,
    Route::Parallel,
    Route::Staged,
    Route::Budgeted,
];

const TRUST: Rules = Rules {
    trust: true,
    order: ChangeOrder::Equivalent,
};

fn route(seed: u64) -> Route {
    ROUTES[seed as usize % ROUTES.len()]
}

fn check(seed: u64, program: &Program, route: Route, rules: Rules) {
    let bevy = stage::play(program, Route::Bevy, rules);
    let ours = stage::play(program, route, rules);
    let context = |what| format!("seed {seed}, {route:?}, {rules:?}: {what}");
    assert_same(&bevy.sightings, &ours.sightings, &context("sightings"));
    assert_same(&bevy.worlds, &ours.worlds, &context("worlds"));
    assert_same(&bevy.trusted, &ours.trusted, &context("trusted"));
    if rules.order == ChangeOrder::Exact {
        assert_same(
            &bevy.query_order,
            &ours.query_order,
            &context("query order"),
        );
    }
}

#[test]
fn the_world_is_as_if_bevy_had_applied_the_calls() {
    for seed in seeds(0..300) {
        check(
            seed,
            &Program::random(seed, true),
            route(seed),
            Rules::default(),
        );
    }
}

#[test]
fn with_trust_later_watchers_see_the_same_and_trusted_ones_miss_nothing() {
    for seed in seeds(300..550) {
        check(seed, &Program::random(seed, true), route(seed), TRUST);
    }
}

#[test]
fn under_exact_every_query_has_bevys_order() {
    for seed in seeds(550..750) {
        let route = if seed % 5 == 0 {
            Route::Relaxed
        } else {
            route(seed)
        };
        let rules = Rules {
            trust: seed % 3 == 0,
            order: ChangeOrder::Exact,
        };
        check(seed, &Program::random(seed, true), route, rules);
    }
}

#[test]
fn a_crowded_world_is_no_different() {
    for seed in seeds(0..600).step_by(100) {
        let rules = match seed / 100 % 3 {
            0 => Rules::default(),
            1 => TRUST,
            _ => Rules {
                order: ChangeOrder::Exact,
                ..TRUST
            },
        };
        check(
            seed,
            &Program::random(seed, true).crowded(),
            Route::Deferred,
            rules,
        );
    }
}

/// Watchers only look on here, since what they would do may depend on the order that is relaxed.
#[test]
fn relaxed_is_as_if_chains_were_tuples_and_every_watcher_runs() {
    for seed in seeds(0..200) {
        let program = Program::random(seed, false);
        let [bevy, ours] = [Route::BevyTuples, Route::Relaxed].map(|route| {
            let outcome = stage::play(&program, route, Rules::default());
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
