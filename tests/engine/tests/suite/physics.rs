//! A scripted game with `avian2d`, whose plugin has many hooks and observers.

use std::collections::BTreeMap;

use avian2d::prelude::*;
use bevy::prelude::*;
use fastrand::Rng;
use lifecycle::prelude::*;
use lifecycle_engine::{Art, Burning, Mode, Queued, Setup};

const FRAMES: u32 = 90;
/// Enough for a batch.
const WAVE: u32 = 90;

/// Names a body in every run, whatever its id.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Label(u32);

/// The balls that have hit another body.
#[derive(Resource, Default)]
struct Hits(usize);

macro_rules! game {
    ($(#[$attr:meta])? $name:ident) => {
        $(#[$attr])?
        fn $name(mut commands: Commands, mut frame: Local<u32>, art: Res<Art>, balls: Query<(Entity, &Label)>) {
            let (mut dice, first) = (Rng::with_seed((*frame).into()), *frame * 1_000);
            let balls: BTreeMap<_, _> = balls.iter().map(|(id, label)| (label, id)).collect();
            let mut balls: Vec<_> = balls.into_values().collect();
            dice.shuffle(&mut balls);
            let most = balls.iter().copied().take(WAVE as usize * 9 / 10);
            let mut place = |i: u32| {
                let cell = Vec2::new((i % 30) as f32 - 15.0, (i / 30) as f32) * 30.0;
                Transform::from_translation((cell + dice.f32() * 8.0).extend(0.0))
            };
            match *frame % 30 {
                0 => {
                    for i in 0..WAVE {
                        commands
                            .spawn((Label(first + i), art.cell(i), place(i)))
                            .insert(RigidBody::Dynamic)
                            .insert(Collider::circle(8.0))
                            .insert((LinearVelocity(Vec2::NEG_Y * 300.0), CollisionEventsEnabled));
                    }
                }
                10 => {
                    for i in 0..WAVE {
                        let ball = (RigidBody::Dynamic, Collider::circle(6.0), CollisionEventsEnabled);
                        commands.spawn((Label(first + i), art.cell(i), place(i), ball));
                    }
                }
                15 => most.for_each(|ball| _ = commands.entity(ball).insert(Burning)),
                18 => {
                    for ball in most {
                        let bump = (Collider::circle(3.0), Transform::from_xyz(7.0, 0.0, 0.0));
                        commands.spawn((bump, ChildOf(ball)));
                    }
                }
                22 => most.for_each(|ball| _ = commands.entity(ball).insert(Restitution::new(0.5))),
                27 => most.for_each(|ball| commands.entity(ball).despawn()),
                _ => {}
            }
            *frame += 1;
        }
    };
}
game!(with_commands);
game!(
    #[deferred]
    with_lifecycle
);

fn physics(app: &mut App) {
    app.add_plugins(PhysicsPlugins::default().with_length_unit(20.0))
        .insert_resource(Gravity(Vec2::NEG_Y * 900.0));
}

/// Where each body is after each frame.
fn play(setup: Setup) -> Vec<BTreeMap<Label, (Vec2, Rotation)>> {
    let mode = setup.mode;
    let mut app = setup.build();
    match mode {
        Mode::Bevy => app.add_systems(Update, with_commands),
        _ => app.add_systems(Update, with_lifecycle),
    };
    app.init_resource::<Hits>()
        .add_observer(|_: On<CollisionStart>, mut hits: ResMut<Hits>| hits.0 += 1);
    let floor = (RigidBody::Static, Collider::rectangle(2_000.0, 100.0));
    (app.world_mut()).spawn((floor, Transform::from_xyz(0.0, -120.0, 0.0)));

    let mut bodies = app.world_mut().query::<(&Label, &Position, &Rotation)>();
    let frames = (0..FRAMES).map(|_| {
        app.update();
        Queued::of(&app).assert_any();
        let bodies = bodies.iter(app.world());
        bodies
            .map(|(&label, at, &turn)| (label, (at.0, turn)))
            .collect()
    });
    let frames = frames.collect();
    assert!(app.world().resource::<Hits>().0 > 500);
    frames
}

#[test]
fn bodies_are_where_they_are_under_commands() {
    let before = |mode| Setup {
        earlier: physics,
        ..Setup::new(mode)
    };
    let after = |mode| Setup {
        later: physics,
        ..Setup::new(mode)
    };
    let expected = play(before(Mode::Bevy));

    for (order, setup) in [
        ("before", before(Mode::Trust)),
        ("after", after(Mode::Trust)),
    ] {
        let frames = play(setup);
        let first = (frames.iter().zip(&expected)).position(|(ours, bevys)| ours != bevys);
        assert_eq!(first, None, "with its plugin {order} lifecycle's");
    }
}
