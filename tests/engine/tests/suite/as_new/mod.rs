//! `spawn_recycled` under Bevy's own plugins: a game that uses it against one that does not.

mod pictures;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use avian2d::prelude::*;
use bevy::{
    camera::NormalizedRenderTarget,
    ecs::{entity::EntityHashSet, schedule::ScheduleLabel},
    picking::{
        backend::{HitData, PointerHits},
        hover::PickingInteraction,
        pointer::{Location, PointerId, PointerLocation},
    },
    prelude::*,
    sprite::Anchor,
};
use lifecycle::prelude::*;
use lifecycle_engine::{Art, Mode, Setup, View};

use crate::logged;

/// On each root: its kind, and the turn that it was spawned in.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Shot(&'static str, u32);

/// Spawns and ends entities either way, for the same flush.
struct Game<'w> {
    world: &'w mut World,
    recycles: bool,
    turn: u32,
}

impl Game<'_> {
    fn spawn(&mut self, kind: &'static str, bundle: impl Bundle) {
        let bundle = (Shot(kind, self.turn), bundle);
        match self.recycles {
            true => _ = self.world.commands().spawn_recycled(bundle),
            false => self.world.resource_mut::<SpawnQueue>().enqueue(bundle),
        }
    }

    fn spawn_with(&mut self, kind: &'static str, bundle: impl Bundle, child: impl Bundle) {
        let shot = Shot(kind, self.turn);
        match self.recycles {
            true => _ = (self.world.commands().spawn_recycled((shot, bundle))).with_child(child),
            false => self.spawn(kind, (bundle, children![child])),
        }
    }

    fn end(&mut self, entity: Entity) {
        match self.recycles {
            true => self.world.commands().entity(entity).retire(),
            false => self.world.resource_mut::<DespawnQueue>().enqueue(entity),
        }
    }

    fn art(&self) -> Art {
        self.world.resource::<Art>().clone()
    }
}

/// Frames in a turn.
const TURN: u32 = 3;

/// At the start of each turn, ends all shots and has `script` spawn the next.
fn play(app: &mut App, recycles: bool, stage: impl ScheduleLabel, script: fn(&mut Game)) {
    app.add_systems(stage, move |world: &mut World, mut frame: Local<u32>| {
        if frame.is_multiple_of(TURN) {
            let (old, turn) = (shots(world), *frame / TURN);
            let mut game = Game {
                world,
                recycles,
                turn,
            };
            old.into_values().for_each(|it| game.end(it));
            script(&mut game);
            world.flush();
        }
        *frame += 1;
    });
}

fn shots(world: &mut World) -> BTreeMap<Shot, Entity> {
    let mut shots = world.query::<(&Shot, Entity)>();
    shots.iter(world).map(|(&shot, id)| (shot, id)).collect()
}

/// The kinds whose entity has been reused between two looks.
fn reused(
    before: &BTreeMap<Shot, Entity>,
    after: &BTreeMap<Shot, Entity>,
) -> BTreeSet<&'static str> {
    let old: EntityHashSet = before.values().copied().collect();
    let after = after
        .iter()
        .filter(|it| !before.contains_key(it.0) && old.contains(it.1));
    after.map(|it| it.0.0).collect()
}

#[derive(Component)]
#[require(Sprite::from_color(Color::srgb(1.0, 0.0, 1.0), Vec2::splat(90.0)))]
struct Token;

#[derive(Component)]
#[require(Text2d::new("hit"), TextFont::from_font_size(50.0))]
#[require(PointLight { intensity: 2e8, range: 150.0, ..default() })]
struct Flash;

/// The node that clips the rows.
#[derive(Resource)]
struct List(Entity);

const KINDS: usize = 15;

/// One of each kind of thing that the engine draws, in another place and look for each turn. In odd
/// turns, some are off the screen.
fn each_kind(game: &mut Game) {
    let (art, turn) = (game.art(), game.turn);
    let (step, word) = (turn as f32, ["one", "twenty", "", "six"][turn as usize % 4]);
    let at = |x: f32, y: f32, z: f32| Transform::from_xyz(x + 25.0 * step, y, z);
    let colour = Color::hsl(70.0 * step, 1.0, 0.5);
    let sized = |size: f32| Sprite {
        custom_size: Some(Vec2::splat(size + 9.0 * step)),
        ..art.cell(turn)
    };
    game.spawn("sprite", (sized(40.0), at(-560.0, 280.0, 0.0)));
    game.spawn(
        "away",
        (sized(40.0), at(600.0 + 300.0 * (step % 2.0), 0.0, 0.0)),
    );
    game.spawn_with(
        "glow",
        (art.sprite(), at(-400.0, 280.0, 0.0)),
        (sized(20.0), at(0.0, 0.0, 1.0)),
    );
    game.spawn("token", (Token, at(-200.0, 280.0, 2.0 * (step % 2.0))));
    game.spawn(
        "cover",
        (
            Sprite::from_color(colour, Vec2::splat(60.0)),
            at(-170.0, 260.0, 1.0),
        ),
    );

    let disc = Mesh2d(game.world.add_asset(Circle::new(20.0 + 5.0 * step)));
    let paint = MeshMaterial2d::<ColorMaterial>(game.world.add_asset(colour));
    game.spawn("disc", (disc, paint, at(0.0, 280.0, 0.0)));
    let font = TextFont::from_font_size(50.0);
    game.spawn_with(
        "label",
        (Text2d::new(word), font.clone(), at(300.0, 280.0, 0.0)),
        (TextSpan::new("!"), font.clone()),
    );

    game.spawn("flash", (Flash, at(0.0, 0.0, 40.0)));
    game.spawn("cube", (art.cube(turn), at(-300.0, 0.0, 60.0)));
    let wall = at(0.0, 0.0, -30.0).with_scale(Vec3::new(30.0, 8.0, 1.0));
    game.spawn("wall", (art.cube(3), wall));
    let lamp = PointLight {
        color: colour,
        intensity: 2e8,
        range: 150.0,
        shadow_maps_enabled: true,
        ..default()
    };
    game.spawn("lamp", (lamp, at(-330.0, 0.0, 100.0)));
    let spot = SpotLight {
        color: colour,
        intensity: 2e8,
        range: 150.0,
        ..default()
    };
    game.spawn("spot", (spot, at(200.0, 0.0, 60.0)));

    let node = |left: f32| Node {
        position_type: PositionType::Absolute,
        left: px(left + 8.0 * step),
        top: px(140),
        min_width: px(12.0 + 4.0 * step),
        ..default()
    };
    let text = || (Text::new(word), TextFont::from_font_size(12.0));
    game.spawn_with("panel", (node(10.0), BackgroundColor(colour)), text());
    game.spawn("icon", (node(100.0), ImageNode::new(art.sprite().image)));
    if !game.world.contains_resource::<List>() {
        let clipping = Node {
            overflow: Overflow::clip(),
            width: px(30),
            ..node(220.0)
        };
        let list = game.world.spawn(clipping).id();
        game.world.insert_resource(List(list));
    }
    game.spawn("row", (text(), ChildOf(game.world.resource::<List>().0)));
}

/// What a game does to its entities in mid-life.
fn wear(world: &mut World) {
    for (Shot(kind, turn), entity) in shots(world) {
        let mut entity = world.entity_mut(entity);
        if let Some(mut colour) = entity.get_mut::<TextColor>() {
            colour.0.set_alpha(0.1);
        }
        if let Some(mut transform) = entity.get_mut::<UiTransform>() {
            transform.scale *= 0.8;
        }
        if let Some(mut anchor) = entity.get_mut::<Anchor>() {
            *anchor = Anchor::TOP_LEFT;
        }
        if kind.len() as u32 % 2 == turn % 2 {
            entity.insert(Visibility::Hidden);
        } else if entity.contains::<Node>() {
            entity.insert(Outline::new(px(2), px(0), Color::WHITE));
        }
    }
}

fn both_views() -> Setup {
    Setup {
        view: View::Both,
        ..Setup::new(Mode::Trust)
    }
}

#[test]
fn in_the_stage_after_its_birth_the_engine_has_derived_nothing_from_the_life_before() {
    #[derive(Resource, Default)]
    struct Seen(Vec<String>);

    type Derived<'a> = (
        &'a Shot,
        Option<Ref<'a, GlobalTransform>>,
        (&'a InheritedVisibility, &'a ViewVisibility),
        (Option<&'a ComputedNode>, Option<&'a UiGlobalTransform>),
    );
    let look = |all: Query<Derived>, mut seen: ResMut<Seen>| {
        let new = all.iter().sort::<&Shot>();
        seen.0
            .extend(new.map(|it| format!("{:?} {it:?}", it.1.as_ref().map(Ref::is_added))));
    };
    let [plain, ours] = [false, true].map(|recycles| {
        let mut app = both_views().build();
        play(&mut app, recycles, FixedUpdate, each_kind);
        app.init_resource::<Seen>().add_systems(Update, look);
        (0..3 * TURN).for_each(|_| app.update());
        app.world_mut().remove_resource::<Seen>().unwrap().0
    });
    assert_eq!(ours.len(), 3 * TURN as usize * KINDS);
    (ours.iter().zip(&plain)).for_each(|(ours, plain)| assert_eq!(ours, plain));
}

#[test]
fn a_mesh_has_no_motion_from_the_life_before() {
    use bevy::{core_pipeline::prepass::MotionVectorPrepass, pbr::PreviousGlobalTransform};

    let mut app = both_views().build();
    play(&mut app, true, Update, |game| {
        let at = Transform::from_xyz(50.0 * game.turn as f32, 0.0, 0.0);
        game.spawn("cube", (game.art().cube(0), at));
    });
    (0..TURN).for_each(|_| app.update());
    let before = shots(app.world_mut());
    app.update();
    let previous = app
        .world()
        .get::<PreviousGlobalTransform>(before[&Shot("cube", 0)]);
    assert_eq!(previous.unwrap().0.translation.x, 50.0);

    let world = app.world_mut();
    let camera = world
        .query_filtered::<Entity, With<Camera3d>>()
        .single(world)
        .unwrap();
    world.entity_mut(camera).insert(MotionVectorPrepass);
    let before = shots(world);
    (0..TURN).for_each(|_| app.update());
    assert_eq!(reused(&before, &shots(app.world_mut())).len(), 0);
}

#[test]
fn what_a_pointer_has_been_over_is_not_reused() {
    let mut app = Setup::new(Mode::Trust).build();
    play(&mut app, true, Update, |game| {
        game.spawn("hovered", game.art().sprite());
        game.spawn("other", game.art().sprite());
    });
    let location = Location {
        target: NormalizedRenderTarget::None {
            width: 1,
            height: 1,
        },
        position: Vec2::ZERO,
    };
    let pointer = PointerId::Touch(0);
    app.world_mut()
        .spawn((pointer, PointerLocation::new(location)));
    app.update();
    let before = shots(app.world_mut());
    let hovered = before[&Shot("hovered", 0)];
    let hit = HitData::new(Entity::PLACEHOLDER, 0.0, None, None);
    (app.world_mut()).write_message(PointerHits::new(pointer, vec![(hovered, hit)], 0.0));
    app.update();
    assert_eq!(app.world().get(hovered), Some(&PickingInteraction::Hovered));

    (0..TURN).for_each(|_| app.update());
    assert!(app.world().get_entity(hovered).is_err());
    assert_eq!(reused(&before, &shots(app.world_mut())).len(), 1);
}

#[test]
fn what_acts_only_when_it_is_added_is_not_reused_and_the_warning_names_it() {
    use bevy::pbr::decal::ForwardDecal;

    let earlier = |app: &mut App| _ = app.world_mut().register_component::<ForwardDecal>();
    let mut app = Setup {
        earlier,
        ..both_views()
    }
    .build();
    play(&mut app, true, Update, |game| {
        game.spawn("scorch", ForwardDecal)
    });
    let lines = logged(|| {
        for _ in 0..12 * TURN {
            app.update();
            let decal = shots(app.world_mut()).into_values().next().unwrap();
            assert_ne!(app.world().get(decal), Some(&Mesh3d::default()));
        }
    });
    assert!(
        matches!(&lines[..], [it] if it.contains("(`ForwardDecal`)")),
        "{lines:?}"
    );
}

#[test]
fn a_light_that_was_gained_leaves_nothing_behind() {
    use bevy::camera::visibility::VisibilityClass;

    let mut app = both_views().build();
    play(&mut app, true, Update, |game| {
        game.spawn("cube", game.art().cube(0))
    });
    for _ in 0..3 {
        (0..TURN).for_each(|_| app.update());
        let cube = shots(app.world_mut()).into_values().next().unwrap();
        let mut cube = app.world_mut().entity_mut(cube);
        assert_eq!(cube.get::<VisibilityClass>().unwrap().len(), 1);
        cube.insert(PointLight::default()).remove::<PointLight>();
    }
}

#[test]
fn avian_bullets_hit_what_fresh_ones_hit() {
    #[derive(Resource, Default)]
    struct Hits(Vec<(Shot, String)>);

    let physics = |app: &mut App| _ = app.add_plugins(PhysicsPlugins::default());
    let volley: fn(&mut Game) = |game| {
        let at = |row: u32| Transform::from_xyz(0.0, 100.0 * ((game.turn + row) % 5) as f32, 0.0);
        let (at, size) = (
            [at(0), at(2)],
            Collider::circle(2.0 + game.turn as f32 % 3.0),
        );
        let body = (RigidBody::Dynamic, LinearVelocity(Vec2::X * 600.0));
        game.spawn(
            "bullet",
            (body, size.clone(), CollisionEventsEnabled, at[0]),
        );
        let at = at[1].with_translation(at[1].translation + Vec3::X * 20.0);
        game.spawn("mine", (Sensor, size, CollisionEventsEnabled, at));
    };
    let note = |hit: On<CollisionStart>,
                shots: Query<&Shot>,
                names: Query<&Name>,
                mut hits: ResMut<Hits>| {
        let wall = names.get(hit.collider2).unwrap().to_string();
        hits.0.push((*shots.get(hit.collider1).unwrap(), wall));
    };
    let base = Setup::new(Mode::Trust);
    for setup in [
        Setup {
            earlier: physics,
            ..base.clone()
        },
        Setup {
            later: physics,
            ..base
        },
    ] {
        let [plain, ours] = [false, true].map(|recycles| {
            let mut app = setup.clone().build();
            app.init_resource::<Hits>().add_observer(note);
            for row in 0..5 {
                let wall = (RigidBody::Kinematic, Collider::rectangle(10.0, 50.0));
                let at = Transform::from_xyz(20.0, 100.0 * row as f32, 0.0);
                app.world_mut()
                    .spawn((wall, at, Name::new(format!("wall {row}"))));
            }
            play(&mut app, recycles, Update, volley);
            (0..10 * TURN).for_each(|_| app.update());
            let mut hits = app.world_mut().remove_resource::<Hits>().unwrap().0;
            hits.sort();
            hits
        });
        assert!(plain.len() >= 18, "{plain:?}");
        assert_eq!(ours, plain);
    }
}
