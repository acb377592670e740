//! One frame: how long it takes, and whether the renderer had work in it.

use std::time::Instant;

use bevy::{
    app::{AppLabel, SubApps},
    core_pipeline::{
        core_2d::{Opaque2d, Transparent2d},
        core_3d::Opaque3d,
    },
    pbr::Shadow,
    prelude::*,
    render::{
        RenderApp,
        render_phase::{
            BinnedPhaseItem, SortedPhaseItem, ViewBinnedRenderPhases, ViewSortedRenderPhases,
        },
    },
    ui_render::TransparentUi,
};

/// The milliseconds of a frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// All of it, with one world after the other.
    pub whole: f64,
    /// The main world's schedules and the extraction. With more cores, the rest runs beside these.
    pub main: f64,
}

/// `App::update`, with a look at the clock between the two worlds.
pub fn frame(app: &mut App) -> Frame {
    let SubApps { main, sub_apps } = app.sub_apps_mut();
    let render = sub_apps.get_mut(&RenderApp.intern()).unwrap();
    let start = Instant::now();
    let elapsed = || start.elapsed().as_secs_f64() * 1e3;
    main.run_default_schedule();
    render.extract(main.world_mut());
    main.world_mut().clear_trackers();
    let main = elapsed();
    render.update();
    let whole = elapsed();
    Frame { whole, main }
}

/// What the renderer has queued for drawing in the last frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Queued {
    /// Sprites, or text in the world.
    pub sprites: bool,
    /// Meshes, and their shadows too.
    pub meshes: bool,
    /// UI nodes.
    pub ui: bool,
}

impl Queued {
    /// Looks at the app's render phases.
    pub fn of(app: &App) -> Self {
        fn sorted<I: SortedPhaseItem>(world: &World) -> bool {
            let phases = world.resource::<ViewSortedRenderPhases<I>>();
            phases.values().any(|it| !it.items.is_empty())
        }

        fn binned<I: BinnedPhaseItem>(world: &World) -> bool {
            let phases = world.resource::<ViewBinnedRenderPhases<I>>();
            phases.values().any(|it| !it.is_empty())
        }

        let world = app.sub_app(RenderApp).world();
        Self {
            sprites: sorted::<Transparent2d>(world) || binned::<Opaque2d>(world),
            meshes: binned::<Opaque3d>(world) && binned::<Shadow>(world),
            ui: sorted::<TransparentUi>(world),
        }
    }

    /// Whether there is anything.
    pub fn any(self) -> bool {
        self != Self::default()
    }

    /// A frame that draws nothing is cheap, and equal to any other such frame.
    #[track_caller]
    pub fn assert_any(self) {
        assert!(self.any(), "the renderer has queued nothing");
    }
}
