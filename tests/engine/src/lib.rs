//! An app with Bevy's default plugins and no GPU, for the tests and the benchmark.

use bevy::{
    DefaultPlugins,
    app::{AppLabel, TerminalCtrlCHandlerPlugin},
    camera::{CameraProjection, RenderTargetInfo, primitives::Aabb},
    ecs::schedule::ScheduleLabel,
    extract::{ExtractPlugin, SubEntity, SyncToSubWorld},
    prelude::*,
};
use lifecycle::prelude::*;

/// The sub-app that takes the renderer's place. Each sprite has a twin in its world.
#[derive(AppLabel, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RenderApp;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Render;

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
enum RenderSystems {
    ExtractCommands,
    Cleanup,
}

/// What this app adds to a sprite after its spawn. The real renderer adds a mesh and a material too.
pub type SpriteExtras = (Aabb, SubEntity<RenderApp>);

/// How an app uses lifecycle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Not at all.
    Bevy,
    /// With `trust_earlier_plugins`.
    Trust,
    /// With the default plugin.
    NoTrust,
    /// With trust, and under `ChangeOrder::Exact`.
    Exact,
}

/// Units in a frame.
#[derive(Component, Clone, Copy, Debug)]
pub struct Velocity(pub Vec3);

/// Hit points.
#[derive(Component, Clone, Copy, Debug)]
pub struct Health(pub u32);

/// A marker.
#[derive(Component, Clone, Copy, Debug)]
pub struct Burning;

/// The assets that entities share.
#[derive(Resource, Clone)]
pub struct Art {
    image: Handle<Image>,
    mesh: Handle<Mesh>,
}

impl Art {
    /// A sprite with the shared image.
    pub fn sprite(&self) -> Sprite {
        Sprite::from_image(self.image.clone())
    }

    /// The shared mesh.
    pub fn mesh(&self) -> Mesh3d {
        Mesh3d(self.mesh.clone())
    }
}

const SCREEN: UVec2 = UVec2::new(1280, 720);

/// The engine, ready for a game's systems and its first frame.
pub fn app(mode: Mode) -> App {
    let mut app = App::new();
    // A process can have only one such handler.
    app.add_plugins(
        DefaultPlugins
            .build()
            .disable::<TerminalCtrlCHandlerPlugin>(),
    );
    add_render_world(&mut app);
    let plugin = LifecyclePlugin::default();
    match mode {
        Mode::Bevy => &mut app,
        Mode::Trust => app.add_plugins(plugin.trust_earlier_plugins()),
        Mode::NoTrust => app.add_plugins(plugin),
        Mode::Exact => app
            .add_plugins(plugin.trust_earlier_plugins())
            .insert_resource(ChangeOrder::Exact),
    };
    app.finish();
    app.cleanup();

    let world = app.world_mut();
    let art = Art {
        image: world.add_asset(Image::default()),
        mesh: world.add_asset(Cuboid::default()),
    };
    world.insert_resource(art);
    spawn_camera(world);
    app
}

/// Wires the sync between the two worlds as `RenderPlugin` and `SpriteRenderPlugin` do.
fn add_render_world(app: &mut App) {
    let schedule = || {
        let mut schedule = Schedule::new(Render);
        schedule.configure_sets((RenderSystems::ExtractCommands, RenderSystems::Cleanup).chain());
        schedule
    };
    app.add_plugins(ExtractPlugin::<RenderApp>::new(
        |_, _| {},
        schedule,
        Render.intern(),
        RenderSystems::ExtractCommands.intern(),
        RenderSystems::Cleanup.intern(),
    ))
    .register_required_components::<Sprite, SyncToSubWorld<RenderApp>>();
    app.sub_app_mut(RenderApp).update_schedule = Some(Render.intern());
}

/// The renderer would tell the camera the size of its window, which culling and layout need.
fn spawn_camera(world: &mut World) {
    let mut projection = OrthographicProjection::default_2d();
    projection.update(SCREEN.x as f32, SCREEN.y as f32);
    let mut camera = Camera::default();
    camera.computed.clip_from_view = projection.get_clip_from_view();
    camera.computed.target_info = Some(RenderTargetInfo {
        physical_size: SCREEN,
        scale_factor: 1.0,
    });
    world.spawn((Camera2d, camera, Projection::Orthographic(projection)));
}

/// Makes each snippet of the manual's task pages a test. The README's is `examples/readme.rs`.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/adopting.md")]
    struct Adopting;

    #[doc = include_str!("../../../docs/recycling.md")]
    struct Recycling;

    #[doc = include_str!("../../../docs/streaming.md")]
    struct Streaming;

    #[doc = include_str!("../../../docs/states.md")]
    struct States;

    #[doc = include_str!("../../../docs/replays.md")]
    struct Replays;

    #[doc = include_str!("../../../docs/testing.md")]
    struct Testing;
}
