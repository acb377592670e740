//! `stream_in` and `stream_out`. `lifecycle`'s own tests have the time budget's logic.

mod cancelling;
mod faults;
mod nesting;
mod order;

use bevy_app::prelude::*;
use bevy_ecs::{entity_disabling::Disabled, prelude::*};
use lifecycle::{StreamBudget, StreamedIn, Streaming, prelude::*};
use lifecycle_tests::*;

/// An app whose error handler logs.
struct Game(App);

/// The roots of the `StreamedIn` events.
#[derive(Resource, Default)]
struct Finished(Vec<Entity>);

impl Game {
    fn new(items: usize) -> Self {
        let mut app = App::new();
        app.set_error_handler(|error, _| log::error!("{error}"))
            .add_plugins(LifecyclePlugin::default())
            .insert_resource(StreamBudget::Items(items))
            .init_resource::<Finished>()
            .add_observer(|end: On<StreamedIn>, mut all: ResMut<Finished>| all.0.push(end.entity));
        Self(app)
    }

    fn world(&mut self) -> &mut World {
        self.0.world_mut()
    }

    fn root(&mut self) -> EntityWorldMut<'_> {
        self.world().spawn_empty()
    }

    fn frames(&mut self, count: usize) {
        (0..count).for_each(|_| self.0.update());
    }

    /// Plays until no job is left, and returns for how many frames.
    fn drain(&mut self) -> usize {
        let mut frames = 0;
        while count::<(With<Streaming>, Allow<Disabled>)>(self.world()) > 0 {
            self.0.update();
            frames += 1;
            assert!(frames < 10_000, "a job never ends");
        }
        frames
    }

    fn children(&self, root: Entity) -> &[Entity] {
        self.0.world().get::<Children>(root).map_or(&[], |it| it)
    }

    /// The `A`s of the root's children.
    fn labels(&self, root: Entity) -> Vec<u32> {
        let label = |&child| Some(self.0.world().get::<A>(child)?.0);
        self.children(root).iter().filter_map(label).collect()
    }

    fn job(&self, root: Entity) -> Option<&Streaming> {
        self.0.world().get(root)
    }

    fn finished(&self) -> &[Entity] {
        &self.0.world().resource::<Finished>().0
    }
}

/// Items that exist before their turn.
fn made(drops: &Drops, count: u32) -> Vec<(A, Counted)> {
    (0..count).map(|it| (A(it), drops.value())).collect()
}

#[test]
fn items_land_in_order_within_the_budget_and_the_end_is_told_once() {
    for budget in [1, 7, 100, 300] {
        let mut game = Game::new(budget);
        let root = game.root().stream_in((0..300).map(A)).id();
        for landed in (0..300).step_by(budget) {
            assert!(game.labels(root).into_iter().eq(0..landed));
            assert_eq!(
                game.job(root).unwrap().progress(),
                Some(landed as f32 / 300.0)
            );
            assert_eq!(game.finished(), []);
            game.frames(1);
        }
        assert!(game.labels(root).into_iter().eq(0..300));
        assert!(game.job(root).is_none());
        game.frames(40);
        assert_eq!(game.finished(), [root]);
    }
}

#[test]
fn every_kind_of_handle_starts_a_job_and_ends_one() {
    fn plain(mut commands: Commands, old: Query<Entity, With<Tag>>) {
        old.iter().for_each(|it| commands.entity(it).stream_out());
        commands.spawn(Tag).stream_in((0..9).map(A)).insert(B(0));
    }
    #[deferred]
    fn deferred(mut commands: Commands, old: Query<Entity, With<Tag>>) {
        for root in &old {
            commands.entity(root).stream_out();
        }
        commands.spawn(Tag).stream_in((0..9).map(A)).insert(B(0));
    }
    #[deferred(staged)]
    fn staged(mut commands: Commands, old: Query<Entity, With<Tag>>) {
        for root in &old {
            commands.entity(root).stream_out();
        }
        commands.spawn(Tag).stream_in((0..9).map(A)).insert(B(0));
    }

    let starts: [fn(&mut World); 3] = [
        |world| run(world, plain),
        |world| run(world, deferred),
        |world| run(world, staged),
    ];
    for start in starts {
        let mut game = Game::new(4);
        for frames in [3, 5] {
            start(game.world());
            flush_entity_queues(game.world());
            assert_eq!(game.drain(), frames);
            assert_eq!(count::<(With<Tag>, With<B>)>(game.world()), 1);
            assert_eq!(count::<With<A>>(game.world()), 9);
        }
    }
}

#[test]
fn a_job_begun_in_update_lands_before_scenes_spawn_in_the_same_frame() {
    #[derive(Resource, Default)]
    struct Seen(Vec<usize>);

    let start = |mut commands: Commands| _ = commands.spawn_empty().stream_in((0..25).map(A));
    let look = |all: Query<&A>, mut seen: ResMut<Seen>| seen.0.push(all.count());
    let mut game = Game::new(10);
    (game.0.init_resource::<Seen>())
        .add_systems(Update, start.run_if(run_once))
        .add_systems(SpawnScene, look);
    game.frames(3);
    assert_eq!(game.world().resource::<Seen>().0, [10, 20, 25]);
}

#[test]
fn nothing_is_made_before_its_turn_so_an_iterator_may_be_endless() {
    let (mut game, drops) = (Game::new(70), Drops::default());
    let maker = drops.clone();
    let root = game
        .root()
        .stream_in((0..).map(move |_| maker.value()))
        .id();
    assert_eq!(drops.alive(), 0);
    game.frames(3);
    assert_eq!((drops.alive(), game.children(root).len()), (210, 210));
    assert_eq!(game.job(root).unwrap().progress(), None);
}

#[test]
fn a_second_call_waits_behind_the_first_and_they_end_as_one() {
    let mut game = Game::new(4);
    let root = game.root().stream_in((0..6).map(A)).id();
    game.frames(1);
    (game.world().entity_mut(root))
        .stream_in_with(6..9, |parent, it| _ = parent.spawn(A(it)))
        .stream_in((9..16).map(A));
    assert_eq!(game.job(root).unwrap().progress(), Some(0.25));
    assert_eq!(game.drain(), 3);
    assert!(game.labels(root).into_iter().eq(0..16));
    assert_eq!(game.finished(), [root]);
}

#[test]
fn a_job_without_items_ends_in_its_first_frame() {
    let mut game = Game::new(4);
    let root = game.root().stream_in([A(0); 0]).id();
    assert_eq!((game.drain(), game.finished()), (1, &[root][..]));
}

#[test]
fn clones_and_other_calls_of_bevys_are_spread_out_and_each_item_lands_whole() {
    #[derive(Component, Clone)]
    struct House;

    let mut game = Game::new(20);
    let template = game.world().spawn(House).id();
    let build = move |street: &mut ChildSpawnerCommands, number| {
        let mut house = street.spawn(A(number));
        let id = house.with_child(B(number)).id();
        house
            .commands()
            .entity(template)
            .clone_with_opt_out(id, |_| {});
    };
    game.root().stream_in_with(0..500, build);
    for frame in 1..=25 {
        game.frames(1);
        assert_eq!(count::<(With<House>, With<A>)>(game.world()), 20 * frame);
        assert_eq!(count::<With<B>>(game.world()), 20 * frame);
    }
    assert_eq!(game.drain(), 0);
}

#[test]
fn archetypes_and_bundles_with_children_stream_too() {
    #[derive(SpawnBundle)]
    struct Prop {
        label: A,
        extra: Option<B>,
    }

    let prop = |it| Prop {
        label: A(it),
        extra: (it % 2 == 0).then_some(B(it)),
    };
    let mut game = Game::new(50);
    let props = game.root().stream_in((0..100).map(prop)).id();
    let trees = (game
        .root()
        .stream_in((0..100).map(|it| (A(it), children![C(it)]))))
    .id();
    assert_eq!(game.drain(), 4);
    assert!(
        [props, trees]
            .iter()
            .all(|&it| game.labels(it).into_iter().eq(0..100))
    );
    assert_eq!(count::<With<B>>(game.world()), 50);
    assert_eq!(count::<(With<C>, With<ChildOf>)>(game.world()), 100);
}

#[test]
fn an_untrusted_observer_sees_each_item_before_the_next_lands() {
    let mut game = Game::new(200);
    game.0.add_observer(|new: On<Add<A>>, all: Query<&A>| {
        assert_eq!(all.get(new.entity).unwrap().0 as usize + 1, all.count());
    });
    game.root().stream_in((0..200).map(A));
    quietly(|| assert_eq!(game.drain(), 1));
}

#[test]
fn a_budget_of_no_items_pauses_until_it_is_raised() {
    let mut game = Game::new(0);
    let root = game.root().stream_in((0..5).map(A)).id();
    let old = game.world().spawn(children![Tag]).id();
    game.world().entity_mut(old).stream_out();
    game.frames(40);
    assert_eq!(
        (game.children(root).len(), game.children(old).len()),
        (0, 1)
    );
    game.0.insert_resource(StreamBudget::Items(7));
    assert_eq!(game.drain(), 1);
}

#[test]
fn jobs_work_again_after_a_long_time_without_any() {
    let mut game = Game::new(10);
    for pause in 0..40 {
        game.frames(pause);
        game.root().stream_in((0..20).map(A));
        assert_eq!(game.drain(), 2, "after {pause} frames");
    }
}

#[test]
fn a_disabled_root_loads_and_unloads() {
    let mut game = Game::new(10);
    let root = game.world().spawn(Disabled).stream_in((0..19).map(A)).id();
    assert_eq!((game.drain(), game.children(root).len()), (2, 19));
    game.world().entity_mut(root).stream_out();
    assert_eq!((game.drain(), count::<With<A>>(game.world())), (2, 0));
}

#[test]
fn the_default_budget_is_a_time_and_loads_everything() {
    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default());
    assert!(matches!(app.world().resource(), StreamBudget::Time(time) if time.as_millis() == 2));
    let mut game = Game(app);
    let root = game.root().stream_in((0..200).map(A)).id();
    assert!(game.drain() > 1);
    assert!(game.labels(root).into_iter().eq(0..200));
}
