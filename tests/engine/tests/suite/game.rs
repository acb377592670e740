//! A scripted game which must draw the same pixels with and without lifecycle.

use std::collections::BTreeMap;

use bevy::{
    camera::primitives::Aabb,
    prelude::*,
    render::{
        RenderApp,
        sync_world::{MainEntity, RenderEntity},
    },
    ui::{ComputedUiTargetCamera, InteractionDisabled},
};
use fastrand::Rng;
use lifecycle::prelude::*;
use lifecycle_engine::{
    Art, Burning, Device, Health, Mode, Picture, Queued, Setup, Velocity, View,
};

use crate::{folder, twins};

const FRAMES: u32 = 100;

/// Names an entity in every run, whatever its id.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Label(u32);

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Level {
    #[default]
    Meadow,
    Cave,
}

#[derive(Component)]
struct Map;

#[derive(Component)]
struct Ship;

#[derive(Component)]
struct Panel;

#[derive(SpawnBundle)]
struct Enemy {
    label: Label,
    sprite: Sprite,
    transform: Transform,
    velocity: Option<Velocity>,
    visibility: Option<Visibility>,
    parent: Option<ChildOf>,
}

#[derive(Resource)]
struct Script {
    frame: u32,
    labels: u32,
    dice: Rng,
}

impl Script {
    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// Some of these are off the screen. No two are equally deep, which would leave the order of
    /// drawing open.
    fn place(&mut self) -> Transform {
        let mut within = |reach: f32| (2.0 * self.dice.f32() - 1.0) * reach;
        Transform::from_xyz(within(900.0), within(600.0), within(20.0))
    }

    fn colour(&mut self) -> Color {
        Color::hsl(self.dice.f32() * 360.0, 0.8, 0.5)
    }

    /// Picks one in `odds`, whatever the order of a query.
    fn picks(&self, label: &Label, odds: u32) -> bool {
        Rng::with_seed(u64::from(label.0) << 32 | u64::from(self.frame)).u32(..odds) == 0
    }
}

/// What an observer of the game's own has seen: the entity, and how many were burning by then.
#[derive(Resource, Default, Debug, PartialEq)]
struct Fires(Vec<(Label, usize)>);

fn by_label<'a>(entities: impl IntoIterator<Item = (Entity, &'a Label)>) -> Vec<Entity> {
    let sorted: BTreeMap<_, _> = entities
        .into_iter()
        .map(|(id, label)| (label, id))
        .collect();
    sorted.into_values().collect()
}

macro_rules! game {
    ($(#[$attr:meta])? $name:ident) => {
        fn $name(app: &mut App) {
            $(#[$attr])?
            fn load(mut commands: Commands, mut script: ResMut<Script>, art: Res<Art>, level: Res<State<Level>>) {
                let map = (Map, script.label(), script.place(), Visibility::default());
                let map = commands.spawn(map).insert(DespawnOnExit(**level)).id();
                for i in 0..150 {
                    commands.spawn((script.label(), art.cell(i), script.place(), ChildOf(map)));
                }
                let ground = Transform::from_xyz(0.0, 0.0, -100.0).with_scale(Vec3::new(60.0, 40.0, 1.0));
                commands.spawn((art.cube(**level as u32 + 2), ground, DespawnOnExit(**level)));
            }

            $(#[$attr])?
            fn arrive(mut commands: Commands, mut script: ResMut<Script>, art: Res<Art>, map: Single<Entity, With<Map>>) {
                let velocity = Velocity(Vec3::new(9.0, -4.0, 0.0));
                for _ in 0..script.dice.u32(..20) {
                    commands.spawn((script.label(), art.sprite())).insert(script.place()).insert(velocity);
                    commands.spawn((script.label(), art.cube(script.frame), script.place())).insert(Health(3));
                }
                // A wave is long enough for batches.
                let wave = if script.frame % 10 == 3 { 100 } else { 0 };
                for i in 0..wave {
                    commands.spawn((script.label(), art.cell(i))).insert(script.place()).insert(velocity);
                }
                for i in 0..wave {
                    commands.spawn((script.label(), art.cube(i))).insert(script.place()).insert(velocity);
                }
                for i in 0..wave {
                    let text = (Text2d::new(i.to_string()), TextFont::from_font_size(40.0));
                    let above = Transform::from_xyz(0.0, 0.0, 500.0) * script.place();
                    commands.spawn((script.label(), text)).insert(TextColor(script.colour())).insert(above);
                }
                if script.frame % 4 == 0 {
                    let lamp = PointLight { color: script.colour(), intensity: 3e9, range: 250.0, ..default() };
                    commands.spawn((script.label(), lamp)).insert(script.place());
                }
                for i in 0..script.dice.u32(..8) {
                    let mut decoy = commands.spawn((script.label(), art.sprite()));
                    decoy.insert(script.place());
                    decoy.insert_if(Visibility::Hidden, || i % 2 == 0);
                }
                for i in 0..script.dice.u32(..8) {
                    let enemy = Enemy::builder().label(script.label()).sprite(art.sprite());
                    let enemy = enemy.transform(script.place()).maybe_velocity((i % 2 == 0).then_some(velocity));
                    let enemy = enemy.maybe_visibility((i % 3 == 0).then_some(Visibility::Hidden));
                    commands.spawn(enemy.maybe_parent((i > 3).then_some(ChildOf(*map))).build());
                }
                for _ in 0..script.dice.u32(..3) {
                    let mut part = || (script.label(), art.sprite(), script.place());
                    commands.spawn((Ship, part(), velocity)).with_children(|ship| {
                        ship.spawn(part());
                        ship.spawn((part(), children![part(), part()]));
                    });
                }
            }

            $(#[$attr])?
            fn change(mut commands: Commands, mut script: ResMut<Script>, all: Query<(Entity, &Label), (With<Transform>, Without<Map>)>, ships: Query<(Entity, &Label), With<Ship>>, texts: Query<(), With<Text2d>>) {
                let picked = |script: &Script, odds| by_label(all.iter().filter(|it| script.picks(it.1, odds)));
                for entity in picked(&script, 7).into_iter().filter(|&it| !texts.contains(it)) {
                    commands.entity(entity).insert(script.place());
                }
                for entity in picked(&script, 11) {
                    commands.entity(entity).insert(Health(1)).insert(Visibility::Visible);
                }
                for entity in picked(&script, 13) {
                    commands.entity(entity).remove::<Velocity>();
                }
                for entity in picked(&script, 97) {
                    commands.entity(entity).insert(Burning);
                }
                if let [flagship, escorts @ ..] = &by_label(&ships)[..] && script.frame % 9 == 0 {
                    for &escort in escorts {
                        commands.entity(escort).insert(ChildOf(*flagship));
                    }
                }
                for entity in picked(&script, 17) {
                    commands.entity(entity).try_despawn();
                }
            }

            $(#[$attr])?
            fn show(mut commands: Commands, mut script: ResMut<Script>, panels: Query<Entity, With<Panel>>, nodes: Query<(Entity, &Label), (With<Node>, Without<Panel>)>) {
                for node in by_label(nodes.iter().filter(|it| script.picks(it.1, 23))) {
                    commands.entity(node).try_despawn();
                }
                if script.frame % 15 > 0 {
                    return;
                }
                panels.iter().for_each(|panel| commands.entity(panel).despawn());
                let mut node = || {
                    let size = px(script.dice.u32(5..40));
                    let node = Node { width: size, height: size, flex_wrap: FlexWrap::Wrap, ..default() };
                    (script.label(), node, BackgroundColor(script.colour()))
                };
                let panel = commands.spawn((Panel, node())).with_child(Text::new("Score")).id();
                for _ in 0..12 {
                    let row = commands.spawn((node(), ChildOf(panel))).id();
                    (0..5).for_each(|_| _ = commands.spawn((node(), ChildOf(row))).insert(InteractionDisabled));
                    let mut cell = commands.spawn(node());
                    cell.insert(ChildOf(row));
                }
            }

            app.add_systems(OnEnter(Level::Meadow), load)
                .add_systems(OnEnter(Level::Cave), load)
                .add_systems(Update, (advance, arrive, change, show).chain());
        }
    };
}
game!(with_commands);
game!(
    #[deferred]
    with_lifecycle
);

fn advance(
    mut script: ResMut<Script>,
    mut level: ResMut<NextState<Level>>,
    mut moving: Query<(&mut Transform, &Velocity)>,
) {
    script.frame += 1;
    match script.frame % 80 {
        40 => level.set(Level::Cave),
        0 => level.set(Level::Meadow),
        _ => {}
    }
    for (mut transform, velocity) in &mut moving {
        transform.translation += velocity.0;
    }
}

fn start(mode: Mode) -> App {
    let mut app = Setup {
        device: Device::Software,
        view: View::Both,
        ..Setup::new(mode)
    }
    .build();
    // A glyph's place in the atlas depends on which text comes first, and can round a colour.
    let digits = (Text2d::new("0123456789"), TextFont::from_font_size(40.0));
    app.world_mut().spawn(digits);
    app.update();
    app.init_state::<Level>()
        .init_resource::<Fires>()
        .insert_resource(Script {
            frame: 0,
            labels: 0,
            dice: Rng::with_seed(1),
        })
        .add_observer(
            |add: On<Add<Burning>>,
             burning: Query<&Label, With<Burning>>,
             mut fires: ResMut<Fires>| {
                fires
                    .0
                    .push((*burning.get(add.entity).unwrap(), burning.iter().len()));
            },
        );
    match mode {
        Mode::Bevy => with_commands(&mut app),
        _ => with_lifecycle(&mut app),
    }
    app
}

/// What the engine has worked out for an entity, on the screen or not.
#[derive(Debug, PartialEq)]
struct Looks {
    transform: Option<GlobalTransform>,
    visible: Option<(InheritedVisibility, bool)>,
    bounds: Option<Aabb>,
    layout: Option<(Vec2, UiGlobalTransform, bool)>,
    children: Vec<Label>,
    has_twin: bool,
}

/// Each entity's looks, and the number of twins in the render world.
fn survey(app: &mut App) -> (BTreeMap<Label, Looks>, usize) {
    let twins = twins(app);
    let mut all = app.world_mut().query::<(EntityRef, &Label)>();
    let (world, render) = (app.world(), app.sub_app(RenderApp).world());
    let looks = |entity: EntityRef| Looks {
        transform: entity.get().copied(),
        visible: (entity.get().copied()).zip(entity.get::<ViewVisibility>().map(|it| it.get())),
        bounds: entity.get().copied(),
        layout: (entity
            .get_components::<(&ComputedNode, &UiGlobalTransform, &ComputedUiTargetCamera)>()
            .ok())
        .map(|(node, &at, camera)| (node.size, at, camera.get().is_some())),
        children: (entity.get::<Children>().into_iter().flatten())
            .filter_map(|&child| world.get(child).copied())
            .collect(),
        has_twin: (entity.get::<RenderEntity>())
            .and_then(|twin| render.get::<MainEntity>(twin.id()))
            .is_some_and(|main| main.id() == entity.id()),
    };
    let all = all
        .iter(world)
        .map(|(entity, &label)| (label, looks(entity)));
    (all.collect(), twins)
}

#[test]
fn every_frame_looks_as_it_does_under_commands() {
    let mut bevy = start(Mode::Bevy);
    let mut ours = [Mode::Trust, Mode::NoTrust, Mode::Exact].map(|mode| (mode, start(mode)));
    let mut before = Picture::of(&bevy);
    for frame in 0..FRAMES {
        bevy.update();
        let picture = Picture::of(&bevy);
        assert!(
            picture.distance(&before) > 100,
            "frame {frame} stands still"
        );
        let (expected, twins) = survey(&mut bevy);
        for (mode, app) in &mut ours {
            app.update();
            Picture::of(app).assert_is(&picture, &folder(&format!("game-{mode:?}-{frame}")));
            let actual = survey(app);
            for (expected, actual) in expected.iter().zip(&actual.0) {
                assert_eq!(expected, actual, "{mode:?}, frame {frame}");
            }
            assert_eq!(
                (expected.len(), twins),
                (actual.0.len(), actual.1),
                "{mode:?}, frame {frame}"
            );
        }
        before = picture;
    }
    for (mode, app) in &ours {
        assert_eq!(
            bevy.world().resource::<Fires>(),
            app.world().resource(),
            "{mode:?}"
        );
    }

    // The engine has really done its work, so the pictures are not equal for being blank.
    let Queued {
        sprites,
        meshes,
        ui,
    } = Queued::of(&bevy);
    assert!(sprites && meshes && ui);
    let (last, twins) = survey(&mut bevy);
    let count = |shows: fn(&Looks) -> bool| last.values().filter(|it| shows(it)).count();
    let counts = [
        count(|it| it.bounds.is_some() && it.visible.is_some_and(|it| it.1)),
        count(|it| it.visible.is_some_and(|it| it.0.get() && !it.1)),
        count(|it| it.layout.is_some_and(|it| it.0.x > 0.0 && it.2)),
        count(|it| it.has_twin).min(twins),
        bevy.world().resource::<Fires>().0.len(),
    ];
    assert!(counts.iter().all(|&count| count > 10), "{counts:?}");
}
