//! Builds an app, and runs it until it draws.

use std::time::{Duration, Instant};

use bevy::{
    app::TerminalCtrlCHandlerPlugin,
    camera::{RenderTarget, ScalingMode},
    core_pipeline::tonemapping::Tonemapping,
    light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap},
    log::LogPlugin,
    prelude::*,
    render::{
        RenderApp, RenderPlugin,
        error_handler::RenderErrorHandler,
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::{PipelineCache, TextureFormat, TextureUsages},
    },
    time::TimeUpdateStrategy,
    window::ExitCondition,
    winit::WinitPlugin,
};
use lifecycle::prelude::*;

use crate::{Art, Device, Queued, picture::Screen};

/// The time step. It is that of a fixed tick too, so that each frame has one.
pub const FRAME: Duration = Duration::from_micros(15_625);

/// What both cameras see of the plane where z is zero.
const FIELD: Vec2 = Vec2::new(1280.0, 720.0);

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

/// Which cameras an app has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View {
    /// One for sprites and UI.
    Flat,
    /// One for meshes, with a sun that casts shadows.
    Solid,
    /// The first over the second.
    Both,
}

/// The choices for an app.
#[derive(Clone)]
pub struct Setup {
    /// How it uses lifecycle.
    pub mode: Mode,
    /// The plugin, before trust is given.
    pub plugin: LifecyclePlugin,
    /// Adds the plugins that come before lifecycle's.
    pub earlier: fn(&mut App),
    /// Adds those that come after it.
    pub later: fn(&mut App),
    /// What it draws on.
    pub device: Device,
    /// What it draws.
    pub view: View,
}

/// An app for sprites and UI on the no-op device.
pub fn app(mode: Mode) -> App {
    Setup::new(mode).build()
}

impl Setup {
    /// The choices of [`app`].
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            plugin: LifecyclePlugin::default(),
            earlier: |_| {},
            later: |_| {},
            device: Device::NoOp,
            view: View::Flat,
        }
    }

    /// The engine with its shaders compiled, ready for a game's systems.
    pub fn build(self) -> App {
        let renderer = RenderPlugin {
            render_creation: self.device.open(),
            synchronous_pipeline_compilation: true,
            ..default()
        };
        let windows = WindowPlugin {
            primary_window: None,
            exit_condition: ExitCondition::DontExit,
            ..default()
        };
        let plugins = (DefaultPlugins.set(renderer).set(windows))
            .disable::<PipelinedRenderingPlugin>()
            .disable::<WinitPlugin>()
            // A process can have only one of each.
            .disable::<TerminalCtrlCHandlerPlugin>()
            .disable::<LogPlugin>();

        let mut app = App::new();
        app.add_plugins(plugins)
            .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
            // Bevy would go on without drawing.
            .insert_resource(RenderErrorHandler(|error, _, _| {
                panic!("the renderer has stopped: {}", error.description)
            }));
        (self.earlier)(&mut app);
        match self.mode {
            Mode::Bevy => &mut app,
            Mode::Trust => app.add_plugins(self.plugin.trust_earlier_plugins()),
            Mode::NoTrust => app.add_plugins(self.plugin),
            Mode::Exact => app
                .add_plugins(self.plugin.trust_earlier_plugins())
                .insert_resource(ChangeOrder::Exact),
        };
        (self.later)(&mut app);
        app.finish();
        app.cleanup();

        app.init_resource::<Art>();
        spawn_cameras(app.world_mut(), self.device, self.view);
        warm_up(&mut app, self.view);
        app
    }
}

fn spawn_cameras(world: &mut World, device: Device, view: View) {
    // The processor pays for each pixel of the software device.
    let (size, shadows) = match device {
        Device::NoOp => (FIELD.as_uvec2(), 2_048),
        Device::Software => (FIELD.as_uvec2() / 4, 512),
    };
    let mut image = Image::new_target_texture(size.x, size.y, TextureFormat::Rgba8UnormSrgb, None);
    image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    let screen = world.add_asset(image);
    let target = (RenderTarget::from(screen.clone()), Msaa::Off);
    world.insert_resource(Screen(screen));

    if view != View::Flat {
        let lens = PerspectiveProjection {
            far: 2_000.0,
            ..default()
        };
        let eye = Transform::from_xyz(0.0, 0.0, FIELD.y / 2.0 / (lens.fov / 2.0).tan());
        let camera = (Camera3d::default(), Projection::from(lens), eye);
        // Bevy's default needs a table that is not built in.
        world.spawn((camera, Tonemapping::Reinhard, target.clone()));

        let sun = DirectionalLight {
            shadow_maps_enabled: true,
            illuminance: 3_000.0,
            ..default()
        };
        let cascades = CascadeShadowConfigBuilder {
            num_cascades: 1,
            minimum_distance: 600.0,
            maximum_distance: 1_100.0,
            ..default()
        };
        let slant = Transform::default().looking_to(Vec3::new(0.5, -0.4, -1.0), Vec3::Y);
        world.spawn((sun, cascades.build(), slant));
        world.insert_resource(DirectionalLightShadowMap { size: shadows });
    }
    if view != View::Solid {
        let camera = Camera {
            order: 1,
            clear_color: match view {
                View::Both => ClearColorConfig::None,
                _ => ClearColorConfig::Default,
            },
            ..default()
        };
        let lens = Projection::from(OrthographicProjection {
            scaling_mode: ScalingMode::Fixed {
                width: FIELD.x,
                height: FIELD.y,
            },
            ..OrthographicProjection::default_2d()
        });
        world.spawn((Camera2d, camera, lens, IsDefaultUiCamera, target));
    }
}

/// Shaders load on other threads, so this shows one of each kind of thing until all are drawn.
fn warm_up(app: &mut App, view: View) {
    let world = app.world_mut();
    let art = world.resource::<Art>().clone();
    let mut samples = Vec::new();
    let (flat, solid) = (view != View::Solid, view != View::Flat);
    if flat {
        samples.push(world.spawn(art.sprite()).id());
        samples.push(world.spawn(art.cell(0)).id());
        samples.push(world.spawn(Text2d::new("a")).id());
        let label = (Text::new("a"), BackgroundColor(Color::BLACK));
        samples.push(world.spawn(label).id());
    }
    if solid {
        samples.push(world.spawn(art.cube(0)).id());
    }

    let all = Queued {
        sprites: flat,
        meshes: solid,
        ui: flat,
    };
    let (start, mut calm) = (Instant::now(), 0);
    while calm < 8 {
        app.update();
        let pipelines = app.sub_app(RenderApp).world().resource::<PipelineCache>();
        let (queued, waiting) = (Queued::of(app), pipelines.waiting_pipelines().count());
        calm = if queued == all && waiting == 0 {
            calm + 1
        } else {
            0
        };
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "the renderer does not start: {queued:?}, and {waiting} pipelines wait"
        );
    }
    (samples.into_iter()).for_each(|it| _ = app.world_mut().despawn(it));
    app.update();
}
