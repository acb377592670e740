//! Levels and chunks that stream through a named queue, under Bevy's own plugins and states.

use std::time::Duration;

use bevy::prelude::*;
use lifecycle::prelude::*;
use lifecycle_engine::{Art, Mode};

use crate::twins;

struct Level;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Menu,
    Playing,
}

#[derive(Component)]
struct Chunk;

fn app(budget: usize) -> App {
    let mut app = lifecycle_engine::app(Mode::Trust);
    app.init_state::<Screen>()
        .add_systems(Update, flush_queue::<Level>);
    (app.world_mut().get_resource_or_init::<EntityQueue<Level>>()).set_budget(Some(budget));
    app
}

fn go_to(app: &mut App, screen: Screen) {
    app.world_mut()
        .resource_mut::<NextState<Screen>>()
        .set(screen);
}

/// Runs a frame, and counts the sprites. Each must have its twin, and beyond the camera's no other
/// twin may be left.
fn frame(app: &mut App) -> usize {
    app.update();
    let world = app.world_mut();
    let sprites = world.query::<&Sprite>().iter(world).count();
    assert_eq!(twins(app), sprites + 1);
    sprites
}

#[test]
fn a_level_that_is_left_while_it_loads_does_not_reach_the_menu() {
    #[deferred(queue = Level)]
    fn load(mut commands: Commands, art: Res<Art>) {
        for _ in 0..1_000 {
            commands.spawn((art.sprite(), DespawnOnExit(Screen::Playing)));
        }
    }

    let mut app = app(100);
    app.add_systems(OnEnter(Screen::Playing), load)
        .add_systems(OnExit(Screen::Playing), clear_queue::<Level>);
    go_to(&mut app, Screen::Playing);
    assert_eq!(frame(&mut app), 100);

    go_to(&mut app, Screen::Menu);
    (0..12).for_each(|_| assert_eq!(frame(&mut app), 0));

    go_to(&mut app, Screen::Playing);
    (1..=12).for_each(|frames| assert_eq!(frame(&mut app), 100 * frames.min(10)));
}

#[deferred(queue = Level)]
fn load_chunk(mut commands: Commands, art: Res<Art>) {
    let root = (Chunk, Transform::default(), Visibility::default());
    let chunk = commands.spawn((root, DespawnOnExit(Screen::Playing))).id();
    for _ in 0..500 {
        commands
            .spawn((art.sprite(), ChildOf(chunk)))
            .with_child(art.sprite());
    }
}

#[test]
fn the_tiles_of_a_chunk_that_goes_with_its_state_never_land_even_without_a_clear() {
    let mut app = app(51);
    app.add_systems(OnEnter(Screen::Playing), load_chunk);
    go_to(&mut app, Screen::Playing);
    assert_eq!(frame(&mut app), 100);

    app.add_observer(|_: On<Add<Sprite>>| -> () { panic!("a tile has landed") });
    go_to(&mut app, Screen::Menu);
    assert_eq!(frame(&mut app), 0);
    assert!(!has_pending_entities(app.world()));
}

#[test]
fn a_chunk_that_is_hidden_first_is_not_seen_while_it_is_taken_apart() {
    #[deferred(queue = Level)]
    fn unload(mut commands: Commands, chunk: Single<Entity, With<Chunk>>) {
        commands
            .entity(*chunk)
            .insert(Visibility::Hidden)
            .despawn_gradually();
    }

    let seen = |app: &mut App| {
        let world = app.world_mut();
        let mut sprites = world.query_filtered::<&ViewVisibility, With<Sprite>>();
        sprites.iter(world).filter(|it| it.get()).count()
    };
    let mut app = app(usize::MAX);
    let queue = app.world().resource::<EntityQueue<Level>>();
    queue.set_time_budget(Some(Duration::from_micros(200)));
    app.world_mut().run_system_cached(load_chunk).unwrap();
    while frame(&mut app) < 1_000 {}
    assert_eq!(seen(&mut app), 1_000);

    app.world_mut().run_system_cached(unload).unwrap();
    while has_pending_entities(app.world()) {
        frame(&mut app);
        assert_eq!(seen(&mut app), 0);
    }
    assert_eq!(frame(&mut app), 0);
}
