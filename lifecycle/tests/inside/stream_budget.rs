//! The time budget, under a clock that moves only when a test says so. All times are microseconds.

use core::{cell::Cell, time::Duration};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;

use super::{Clock, StreamBudget, StreamExt, Streamer, Streaming};
use crate::LifecyclePlugin;

const BUDGET: u64 = 2_000;

thread_local! {
    static NOW: Cell<Instant> = Cell::new(Instant::now());
    /// What the engine has yet to do for the entities that have come or gone.
    static OWED: Cell<u64> = const { Cell::new(0) };
}

fn pass(time: u64) {
    NOW.set(NOW.get() + Duration::from_micros(time));
}

/// Takes one time at once and owes the other, both when it is made and when it is dropped.
#[derive(Component)]
struct Item([u64; 2]);

impl Item {
    fn new(own: u64, aftermath: u64) -> Self {
        let item = Self([own, aftermath]);
        item.charge();
        item
    }

    fn charge(&self) {
        pass(self.0[0]);
        OWED.set(OWED.get() + self.0[1]);
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        self.charge();
    }
}

/// What the game itself takes in this frame, before and after the jobs.
#[derive(Resource)]
struct Busy([u64; 2]);

struct Game(App);

impl Game {
    fn new() -> Self {
        OWED.set(0);
        let mut app = App::new();
        // An exclusive system runs on the test's thread.
        app.add_plugins(LifecyclePlugin::default())
            .add_systems(Update, |it: &mut World| pass(it.resource::<Busy>().0[0]))
            .add_systems(PostUpdate, |it: &mut World| {
                pass(it.resource::<Busy>().0[1] + OWED.take());
            });
        app.world_mut().resource_mut::<Streamer>().pace.clock = Clock(|| NOW.get());
        Self(app)
    }

    fn root(&mut self) -> EntityWorldMut<'_> {
        self.0.world_mut().spawn_empty()
    }

    #[track_caller]
    fn load(&mut self, count: usize, own: u64, aftermath: u64) -> Entity {
        let items = (0..count).map(move |_| Item::new(own, aftermath));
        self.root().stream_in(items).id()
    }

    fn count<C: Component>(&mut self) -> u64 {
        let world = self.0.world_mut();
        world.query::<&C>().iter(world).len() as u64
    }

    /// Returns what the jobs have added to the frame.
    fn frame(&mut self, busy: [u64; 2]) -> u64 {
        self.0.insert_resource(Busy(busy));
        let start = NOW.get();
        self.0.update();
        let added = (NOW.get() - start).as_micros() as u64 - busy[0] - busy[1];
        // The wait for the screen.
        pass(16_667 - added % 16_667);
        added
    }

    /// Plays until the jobs are done. `busy` is given the frame's number, and the count of items.
    fn play(&mut self, mut busy: impl FnMut(u64, u64) -> [u64; 2]) -> Added {
        let mut added = Vec::new();
        while self.count::<Streaming>() > 0 {
            assert!(added.len() < 5_000, "the jobs starve");
            let busy = busy(added.len() as u64, self.count::<Item>());
            added.push(self.frame(busy));
        }
        Added(added)
    }
}

fn steady(_: u64, _: u64) -> [u64; 2] {
    [1_000, 3_000]
}

#[derive(Debug)]
struct Added(Vec<u64>);

impl Added {
    /// How many frames have got more than so many budgets longer.
    fn beyond(&self, budgets: f64) -> usize {
        let limit = (budgets * BUDGET as f64) as u64;
        self.0.iter().filter(|&&it| it > limit).count()
    }

    /// The share of the budget that has been used.
    fn usage(&self) -> f64 {
        self.0.iter().sum::<u64>() as f64 / (self.0.len() as u64 * BUDGET) as f64
    }
}

macro_rules! check {
    ($added:ident: $($claim:expr),+) => {
        $(assert!($claim, "not {}: {:.2} of {:?}", stringify!($claim), $added.usage(), $added);)+
    };
}

#[test]
fn the_budget_covers_what_other_systems_do_for_the_items() {
    for [own, aftermath] in [[10, 0], [1, 9], [0, 10], [20, 180]] {
        let mut game = Game::new();
        game.load((300_000 / (own + aftermath)) as usize, own, aftermath);
        let added = game.play(steady);
        check!(added: added.beyond(1.05) == 0, added.usage() > 0.5);
    }
}

#[test]
fn jobs_whose_costs_differ_a_thousandfold_each_get_their_own_pace() {
    for [own, aftermath] in [[1, 0], [0, 1]] {
        let mut game = Game::new();
        for _ in 0..3 {
            game.load(40_000, own, aftermath);
            game.load(40, 1_000 * own, 1_000 * aftermath);
        }
        let added = game.play(steady);
        // The dear line's first frame is a guess.
        check!(added: added.beyond(2.0) <= 1, added.beyond(5.0) == 0, added.usage() > 0.4);
    }
}

#[test]
fn items_that_become_slow_to_make_end_their_frame_at_once() {
    let mut game = Game::new();
    let own = |it| {
        if (20_000..20_100).contains(&it) {
            1_000
        } else {
            1
        }
    };
    (game.root()).stream_in((0..100_000).map(move |it| Item::new(own(it), 0)));
    let added = game.play(steady);
    check!(added: added.beyond(1.5) == 0, added.usage() > 0.4);
}

#[test]
fn items_whose_aftermath_jumps_make_one_long_frame_and_the_pace_recovers() {
    for dear in [50, 500] {
        let mut game = Game::new();
        let aftermath = move |it| {
            if (10_000..11_000).contains(&it) {
                dear
            } else {
                5
            }
        };
        (game.root()).stream_in((0..50_000).map(move |it| Item::new(0, aftermath(it))));
        let added = game.play(steady);
        // The jump falls within a frame, so the next may still be too bold.
        check!(added: added.beyond(1.5) <= 2, added.usage() > 0.4);
    }
}

#[test]
fn a_noisy_frame_neither_stops_the_load_nor_lets_it_loose() {
    for seed in 0..8 {
        let (mut game, mut rng) = (Game::new(), fastrand::Rng::with_seed(seed));
        game.load(8_000, 10, 40);
        let added = game.play(|_, _| [rng.u64(1_000..9_000), rng.u64(3_000..4_000)]);
        check!(added: added.beyond(2.0) == 0, added.usage() > 0.4);
    }
}

#[test]
fn spikes_of_the_games_own_do_not_stop_the_load() {
    for (period, part) in [2, 3, 5, 7, 30]
        .into_iter()
        .flat_map(|it| [(it, 0), (it, 1)])
    {
        let mut game = Game::new();
        game.load(8_000, 10, 40);
        let added = game.play(|frame, _| {
            let mut busy = [1_000, 3_000];
            busy[part] += u64::from(frame % period == 1) * 12_000;
            busy
        });
        check!(added: added.beyond(1.5) == 0, added.usage() > 0.25);
    }
}

#[test]
fn a_few_very_long_frames_in_a_row_do_not_stop_the_load_for_long() {
    for first in 20..25 {
        let mut game = Game::new();
        game.load(4_000, 10, 40);
        let hitch = |frame| u64::from((first..first + 2).contains(&frame)) * 100_000;
        let added = game.play(|frame, _| [1_000, 3_000 + hitch(frame)]);
        check!(added: added.0.len() < 220);
    }
}

#[test]
fn a_game_that_is_already_slow_loads_at_the_same_pace() {
    let [quick, slow] = [[100, 100], [40_000, 60_000]].map(|busy| {
        let mut game = Game::new();
        game.load(20_000, 2, 8);
        game.play(|_, _| busy).0.len()
    });
    assert!(quick.abs_diff(slow) <= 1, "{quick}, {slow}");
}

#[test]
fn a_frame_that_grows_as_the_world_fills_is_not_held_against_the_items() {
    let mut game = Game::new();
    game.load(50_000, 2, 8);
    let added = game.play(|_, items| [1_000 + items / 5, 3_000 + items / 2]);
    check!(added: added.beyond(1.2) == 0, added.usage() > 0.4);
}

#[test]
fn a_cost_that_any_new_child_has_does_not_starve_a_large_root() {
    let mut game = Game::new();
    game.load(50_000, 2, 8);
    let walk_the_siblings =
        |it: &mut World, roots: &mut QueryState<&Children, Changed<Children>>| {
            roots.iter(it).for_each(|all| pass(all.len() as u64 / 16));
        };
    game.0.add_systems(PostUpdate, walk_the_siblings);
    let added = game.play(steady);
    check!(added: added.0.len() < 500, added.beyond(2.7) == 0);
}

#[test]
fn loads_and_unloads_share_the_time() {
    let mut game = Game::new();
    let old = game.load(10_000, 5, 45);
    game.play(steady);
    game.0.world_mut().entity_mut(old).stream_out();
    let new = game.load(50_000, 2, 8);
    let added = Added((0..200).map(|_| game.frame(steady(0, 0))).collect());
    let [old, new] = [old, new].map(|it| game.0.world().get::<Children>(it).unwrap().len());
    check!(added: added.beyond(1.5) == 0, old < 8_200, new > 9_000);
}

#[test]
fn a_lines_next_job_starts_at_the_pace_that_its_last_has_reached() {
    let mut game = Game::new();
    let [first, second] = [(); 2].map(|()| {
        (0..100).for_each(|_| _ = game.frame(steady(0, 0)));
        game.load(2_000, 2, 8);
        game.play(steady).0.len()
    });
    assert!(second + 4 <= first, "{first}, {second}");
}

#[test]
fn an_item_that_is_dearer_than_the_budget_lands_alone() {
    for budget in [0, BUDGET] {
        let mut game = Game::new();
        (game.0).insert_resource(StreamBudget::Time(Duration::from_micros(budget)));
        game.load(50, 5_000, 0);
        assert_eq!(game.play(steady).0, [5_000; 50]);
    }
}

#[test]
fn no_clock_is_read_without_a_job_or_for_a_count_of_items() {
    let mut game = Game::new();
    game.0.world_mut().resource_mut::<Streamer>().pace.clock = Clock(|| panic!("a clock is read"));
    game.frame([0; 2]);
    game.0.insert_resource(StreamBudget::Items(10));
    game.load(100, 1, 1);
    assert_eq!(game.play(steady).0, [20; 10]);
}
