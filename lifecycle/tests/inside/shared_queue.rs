//! What only a test inside the crate can set up: a broken flag, and a clock of its own.

use core::{sync::atomic::AtomicU64, time::Duration};
use std::sync::Mutex;

use super::*;
use crate::{EntityQueue, Staged, flush_entity_queues, force_flush, queues::Registry};

struct Lines(Mutex<Vec<String>>);

impl log::Log for Lines {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

#[test]
fn a_clean_flag_that_hides_work_is_reported_in_debug_builds() {
    static LINES: Lines = Lines(Mutex::new(Vec::new()));
    log::set_logger(&LINES).unwrap();
    log::set_max_level(log::LevelFilter::Warn);

    let mut world = World::new();
    let hidden = world
        .get_resource_or_init::<EntityQueue>()
        .handle()
        .spawn(());
    Registry::queue::<Staged>(&mut world).backlog.break_flag();
    flush_entity_queues(&mut world);

    assert!(world.get_entity(hidden).is_err());
    let lines = LINES.0.lock().unwrap().clone();
    let reports = lines
        .iter()
        .filter(|line| line.contains("clean flag over 1 queued"));
    assert_eq!(reports.count(), usize::from(cfg!(debug_assertions)));

    force_flush(&mut world);
    assert!(world.get_entity(hidden).is_ok());
}

#[derive(Component)]
struct Cheap;

#[derive(Component)]
struct Dear;

/// A world whose clock moves only when something is spawned or despawned.
struct Bench {
    world: World,
    microseconds: Arc<AtomicU64>,
}

impl Bench {
    fn new() -> Self {
        let (mut world, microseconds) = (World::new(), Arc::new(AtomicU64::new(0)));
        let [cheap, dear, end] = [1, 100, 10].map(|cost| {
            let microseconds = microseconds.clone();
            move || _ = microseconds.fetch_add(cost, Ordering::Relaxed)
        });
        world.add_observer(move |_: On<Add<Cheap>>| cheap());
        world.add_observer(move |_: On<Add<Dear>>| dear());
        world.add_observer(move |_: On<Despawn<Cheap>>| end());
        world.init_resource::<EntityQueue>();
        Self {
            world,
            microseconds,
        }
    }

    fn queue<B: Bundle>(&self, count: usize, bundle: fn() -> B) {
        let handle = self.world.resource::<EntityQueue>().handle();
        (0..count).for_each(|_| _ = handle.spawn(bundle()));
    }

    /// The microseconds that a flush takes, and how often it reads the clock.
    fn flush(&mut self, count: Option<usize>, microseconds: u64) -> (u64, usize) {
        self.microseconds.store(0, Ordering::Relaxed);
        let readings = core::cell::Cell::new(0);
        let clock = || {
            readings.update(|it| it + 1);
            Duration::from_micros(self.microseconds.load(Ordering::Relaxed))
        };
        let pace = Pace::counted(count).timed(Duration::from_micros(microseconds), &clock);
        Registry::queue::<Staged>(&mut self.world).apply(&mut self.world, pace);
        (self.microseconds.load(Ordering::Relaxed), readings.get())
    }
}

#[test]
fn a_flush_uses_its_time_and_reads_the_clock_seldom() {
    let mut bench = Bench::new();
    bench.queue(10_000, || Cheap);
    for _ in 0..9 {
        let (time, readings) = bench.flush(None, 1_000);
        assert!(
            (1_000..1_040).contains(&time) && readings < 15,
            "{time}, {readings}"
        );
    }
}

#[test]
fn a_flush_makes_one_change_however_short_its_time_and_the_first_budget_to_run_out_wins() {
    let mut bench = Bench::new();
    bench.queue(100, || Dear);
    for (count, time, expected) in [
        (None, 0, 100),
        (None, 50, 100),
        (None, 450, 500),
        (Some(3), 450, 300),
        (Some(9), 450, 500),
        (Some(0), 450, 0),
    ] {
        assert_eq!(bench.flush(count, time).0, expected, "{count:?}, {time}");
    }
}

#[test]
fn dear_changes_after_cheap_ones_do_not_overrun() {
    let mut bench = Bench::new();
    bench.queue(500, || Cheap);
    bench.queue(500, || Dear);
    assert_eq!(bench.flush(None, 1_000).0, 1_000);
}

#[test]
fn a_tree_goes_within_the_time_too() {
    let mut bench = Bench::new();
    let root = bench.world.spawn_empty().id();
    (bench
        .world
        .spawn_batch((0..1_000).map(|_| (Cheap, ChildOf(root)))))
    .for_each(drop);
    bench.queue(300, || Cheap);
    (bench.world.resource::<EntityQueue>().handle()).despawn_gradually(root);
    for _ in 0..10 {
        assert!(bench.world.get_entity(root).is_ok());
        let time = bench.flush(None, 1_000).0;
        assert!((1_000..1_040).contains(&time), "{time}");
    }
    bench.flush(None, 1_000);
    assert!(bench.world.get_entity(root).is_err());
}
