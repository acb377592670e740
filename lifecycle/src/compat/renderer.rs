//! What recycling must know of Bevy's renderer, by name so that we need not depend on its crates.
//! `tests/engine/tests/suite/recycled_pictures.rs` covers it.

use core::alloc::Layout;

use bevy_ecs::{archetype::Archetype, component::ComponentId, prelude::*, world::WorldId};

use super::engine::{AABB, has_bounds, is_named};

/// Whether the app draws, at the end of each frame, what its `PostUpdate` has worked out.
#[cfg(feature = "app")]
pub(crate) fn is_in(app: &bevy_app::App) -> bool {
    (app.sub_apps().sub_apps.keys()).any(|label| format!("{label:?}") == "RenderApp")
}

/// A world's `Aabb` component, as the engine gives it to sprites, meshes and text.
///
/// The engine computes it again when a sprite changes, unless the image has not loaded, and then
/// never. It leaves equal bounds untouched, so only a mark in them tells whether it has.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    world: WorldId,
    pub(crate) id: ComponentId,
}

/// In place of a zero. No game can tell the two apart by more than `==`.
const MARK: f32 = f32::MIN_POSITIVE;

impl Bounds {
    /// `None` unless the engine gives these entities their bounds, and Bevy keeps names.
    pub(crate) fn of(world: &World, archetype: &Archetype) -> Option<Self> {
        let find = |name: &str| (archetype.iter_components()).find(|&id| is_named(world, id, name));
        let id = find(AABB).filter(|_| has_bounds(&|name| find(name).is_some()))?;
        let (layout, world) = (world.components().get_info(id)?.layout(), world.id());
        (Ok(layout) == Layout::from_size_align(32, 16)).then_some(Self { world, id })
    }

    pub(crate) fn mark(self, world: &mut World, sprite: Entity) {
        if let Some(depth) = self.depth(world, sprite) {
            *depth = MARK;
        }
    }

    pub(crate) fn is_marked(self, world: &mut World, sprite: Entity) -> bool {
        self.depth(world, sprite).is_some_and(|it| *it == MARK)
    }

    /// The `z` of its centre or of its extents.
    #[expect(
        unsafe_code,
        reason = "to remove the bounds of each makes a frame a third longer"
    )]
    fn depth(self, world: &mut World, sprite: Entity) -> Option<&mut f32> {
        let world = Some(world).filter(|it| it.id() == self.world)?;
        let start = world
            .get_mut_by_id(sprite, self.id)?
            .bypass_change_detection()
            .as_ptr();
        // SAFETY: An `Aabb` is two vectors that each begin with three `f32`s, and the world is
        // borrowed mutably.
        Some(unsafe { &mut *start.cast::<f32>().add(2) })
    }
}
