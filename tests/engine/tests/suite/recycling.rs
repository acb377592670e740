//! Recycled sprites and meshes under Bevy's own plugins.

use bevy::{
    camera::primitives::Aabb,
    ecs::system::ScheduleSystem,
    prelude::*,
    render::{
        RenderApp,
        sync_world::{MainEntity, RenderEntity},
    },
};
use lifecycle::{RecycleCounters, prelude::*};
use lifecycle_engine::{Art, FRAME, Health, MeshExtras, Mode, Queued, Setup, SpriteExtras, View};

use crate::twins;

const FRAMES: u32 = 40;
const SHOTS: u32 = 6;
const LIFE: u32 = 3;

/// How many bullets run out in a game, each in a frame with a new one for it.
const ENDED: u64 = ((FRAMES - LIFE) * SHOTS) as u64;

/// What a bullet looks like, made from its number.
type Look<L> = fn(u32, &Art, &mut Assets<Mesh>) -> L;
type Bullet<L> = (L, Transform, Health, DespawnAfter);

fn sprite(number: u32, art: &Art, _: &mut Assets<Mesh>) -> Sprite {
    Sprite {
        custom_size: Some(Vec2::splat(1.0 + (number % 7) as f32 * 300.0)),
        ..art.sprite()
    }
}

fn mesh(
    number: u32,
    art: &Art,
    meshes: &mut Assets<Mesh>,
) -> (Mesh3d, MeshMaterial3d<StandardMaterial>) {
    let cube = Cuboid::from_length(1.0 + (number % 7) as f32 * 300.0);
    (Mesh3d(meshes.add(cube)), art.cube(number).1)
}

/// Some are off the screen, and some of those reach into it.
fn bullet<L>(number: u32, look: L) -> Bullet<L> {
    let place = Transform::from_xyz((number % 5) as f32 * 400.0, number as f32, 0.0);
    (look, place, Health(number), DespawnAfter::new(FRAME * LIFE))
}

/// Each bullet as the engine leaves it at the end of a frame.
fn picture(app: &mut App) -> Vec<String> {
    let count = twins(app);
    let mut bullets = app.world_mut().query::<(
        Entity,
        Option<&RenderEntity>,
        (
            &Health,
            &GlobalTransform,
            Option<&Aabb>,
            &InheritedVisibility,
        ),
        &ViewVisibility,
    )>();
    let twins = app.sub_app(RenderApp).world();
    let mut lines: Vec<_> = (bullets.iter(app.world()))
        .map(|(entity, twin, values, view)| {
            let twin = twin.map(|it| twins.get::<MainEntity>(it.id()).unwrap().id() == entity);
            format!("{values:?}, seen: {}, twin: {twin:?}", view.get())
        })
        .collect();
    lines.sort();
    lines.push(format!("{count} twins"));
    lines
}

fn play<M>(app: &mut App, shoot: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Vec<Vec<String>> {
    app.add_systems(Update, shoot);
    let frame = |_| {
        app.update();
        Queued::of(app).assert_any();
        picture(app)
    };
    (0..FRAMES).map(frame).collect()
}

/// Asserts that each frame looks as it does with `Commands`.
fn compare<L: Bundle, Keep: Bundle>(mode: Mode, look: Look<L>) -> RecycleCounters {
    let mut number = 0;
    let volley = move |art: Res<Art>, mut meshes: ResMut<Assets<Mesh>>| {
        number += SHOTS;
        let shots = (number..number + SHOTS).map(|it| bullet(it, look(it, &art, &mut meshes)));
        shots.collect::<Vec<_>>()
    };
    let spawn = |In(bullets): In<Vec<Bullet<L>>>, mut commands: Commands| {
        bullets.into_iter().for_each(|it| _ = commands.spawn(it));
    };
    let enqueue = |In(bullets): In<Vec<Bullet<L>>>, mut queue: ResMut<RecycleQueue<Bullet<L>>>| {
        queue.extend(bullets);
    };

    let view = View::Both;
    let start = |mode| {
        Setup {
            view,
            ..Setup::new(mode)
        }
        .build()
    };
    let expected = play(&mut start(Mode::NoTrust), volley.pipe(spawn));
    let all = expected.concat().concat();
    assert!(all.contains("seen: true") && all.contains("seen: false"));
    let mut app = start(mode);
    enable_recycling::<Bullet<L>, Keep>(app.world_mut());
    for (frame, found) in play(&mut app, volley.pipe(enqueue)).iter().enumerate() {
        assert_eq!(found, &expected[frame], "frame {frame}");
    }
    app.world().resource::<RecycleQueue<Bullet<L>>>().counters()
}

#[test]
fn a_recycled_sprite_has_its_bounds_and_its_place_in_the_same_frame_as_a_spawned_one() {
    assert_eq!(
        compare::<_, SpriteExtras>(Mode::Trust, sprite).reused,
        ENDED
    );
}

#[test]
fn so_does_a_mesh() {
    assert_eq!(compare::<_, MeshExtras>(Mode::Trust, mesh).reused, ENDED);
}

#[test]
fn nothing_is_reused_without_trust_or_with_a_keep_that_lacks_a_component() {
    assert_eq!(
        compare::<_, SpriteExtras>(Mode::NoTrust, sprite).watched,
        ENDED
    );
    assert_eq!(compare::<_, Aabb>(Mode::Trust, sprite).gained, ENDED);
    assert_eq!(
        compare::<_, SpriteExtras>(Mode::Exact, sprite).unsuited,
        ENDED
    );
}

#[test]
fn an_optional_sprite_comes_and_goes_with_its_twin() {
    #[derive(SpawnBundle)]
    struct Tracer {
        visibility: Visibility,
        sprite: Option<Sprite>,
    }

    let counters = compare::<_, SpriteExtras>(Mode::Trust, |number, art, meshes| Tracer {
        visibility: Visibility::Visible,
        sprite: (number % 11 < 5).then(|| sprite(number, art, meshes)),
    });
    assert!(counters.reused > 0 && counters.watched > 0, "{counters:?}");
}
