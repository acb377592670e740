//! A camera flies over an endless town. The space bar switches between lifecycle and plain Bevy.
//!
//! `scripts/engine run --release --example town`

mod art;
mod blocks;
mod graph;
mod sparks;

use std::time::Duration;

use bevy::{
    core_pipeline::tonemapping::Tonemapping, diagnostic::FrameCount, ecs::resource::IsResource,
    input::common_conditions::input_just_pressed, prelude::*,
};
use lifecycle::prelude::*;

const SKY: Color = Color::srgb(0.16, 0.17, 0.3);
/// Metres in a second.
const SPEED: f32 = 40.0;

/// Who makes and ends the entities from now on.
#[derive(Resource, Clone, Copy, Default, PartialEq)]
enum Side {
    #[default]
    Lifecycle,
    Bevy,
}

fn main() -> AppExit {
    App::new()
        .add_plugins(DefaultPlugins)
        .add_plugins(LifecyclePlugin::default().trust_earlier_plugins())
        .add_plugins((art::plugin, blocks::plugin, sparks::plugin, graph::plugin))
        .insert_resource(ClearColor(SKY))
        // A slow machine flies more slowly, and not past a town that has had no frames to load in.
        .insert_resource(Time::<Virtual>::from_max_delta(Duration::from_millis(40)))
        .init_resource::<Side>()
        .add_systems(Startup, set_the_scene)
        .add_systems(Update, (fly, write_title))
        .add_systems(
            Update,
            switch_sides.run_if(input_just_pressed(KeyCode::Space)),
        )
        .run()
}

fn set_the_scene(mut commands: Commands) {
    let fog = DistanceFog {
        color: SKY,
        falloff: FogFalloff::Linear {
            start: blocks::SIDE,
            end: 4.0 * blocks::SIDE,
        },
        ..default()
    };
    let eye = Transform::from_xyz(0.0, 42.0, 0.0).looking_to(vec3(0.0, -0.42, -1.0), Vec3::Y);
    // So that the fog has the colour of the sky.
    commands.spawn((
        Camera3d::default(),
        Tonemapping::Linear,
        Msaa::Off,
        fog,
        eye,
    ));
    let sun = DirectionalLight {
        color: Color::srgb(1.0, 0.8, 0.6),
        illuminance: 3_000.0,
        ..default()
    };
    commands.spawn((
        sun,
        Transform::default().looking_to(vec3(0.7, -0.6, -0.4), Vec3::Y),
    ));
}

fn fly(mut camera: Single<&mut Transform, With<Camera>>, time: Res<Time>) {
    camera.translation.x = 25.0 * (0.3 * time.elapsed_secs()).sin();
    camera.translation.z -= SPEED * time.delta_secs();
}

fn switch_sides(mut side: ResMut<Side>) {
    *side = match *side {
        Side::Lifecycle => Side::Bevy,
        Side::Bevy => Side::Lifecycle,
    };
}

fn write_title(
    mut window: Single<&mut Window>,
    side: Res<Side>,
    frame: Res<FrameCount>,
    entities: Query<(), Without<IsResource>>,
) {
    // A new title is slow on some desktops.
    if side.is_changed() || frame.0.is_multiple_of(16) {
        window.title = format!("{}: {} entities", side.name(), entities.count());
    }
}

impl Side {
    fn name(self) -> &'static str {
        match self {
            Self::Lifecycle => "lifecycle",
            Self::Bevy => "plain Bevy",
        }
    }
}
