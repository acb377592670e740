//! What recycling must know of Bevy's renderer, by name so that we need not depend on its crates.
//! `tests/engine/tests/suite/recycled_pictures.rs` covers it.

use bevy_ecs::{archetype::Archetype, component::ComponentId, prelude::*, world::WorldId};

use super::engine::{AABB, PREVIOUS, SPRITE, has_bounds, is_named};
#[cfg(feature = "_engine")]
use bevy_transform::components::GlobalTransform;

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
    /// A mesh's `PreviousGlobalTransform`, if that is to be renewed too.
    #[cfg_attr(not(feature = "_engine"), expect(dead_code))]
    previous: Option<ComponentId>,
}

/// In place of a zero. No game can tell the two apart by more than `==`.
const MARK: f32 = f32::MIN_POSITIVE;

impl Bounds {
    /// `None` unless the engine gives these entities their bounds, and Bevy keeps names. It computes
    /// those of a mesh or a text again only if that `is_renewed` too.
    pub(crate) fn of(world: &World, archetype: &Archetype, is_renewed: bool) -> Option<Self> {
        let find = |name: &str| (archetype.iter_components()).find(|&id| is_named(world, id, name));
        let has = |name: &str| find(name).is_some();
        let id = find(AABB).filter(|_| has_bounds(&has) && (is_renewed || has(SPRITE)))?;
        Some(Self {
            world: world.id(),
            id,
            previous: find(PREVIOUS).filter(|_| is_renewed),
        })
    }

    pub(crate) fn mark(self, world: &mut World, entity: Entity) {
        self.stand_still(world, entity);
        if let Some([_, _, depth]) = self.head::<[f32; 3]>(world, entity, self.id, 32) {
            *depth = MARK;
        }
    }

    /// To be called once the engine has placed the entity. Returns whether the mark is still there.
    pub(crate) fn settle(self, world: &mut World, entity: Entity) -> bool {
        self.stand_still(world, entity);
        (self.head(world, entity, self.id, 32)).is_some_and(|it: &mut [f32; 3]| it[2] == MARK)
    }

    /// Gives a mesh its present place for its previous one.
    fn stand_still(self, _world: &mut World, _entity: Entity) {
        #[cfg(feature = "_engine")]
        if let Some(id) = self.previous
            && let Some(&place) = _world.get::<GlobalTransform>(_entity)
            && let Some(previous) = self.head(_world, _entity, id, size_of_val(&place))
        {
            *previous = place.affine();
        }
    }

    /// The start of one of the two components, if that has the expected size.
    #[expect(unsafe_code, reason = "to remove them makes a frame a third longer")]
    fn head<T>(
        self,
        world: &mut World,
        of: Entity,
        id: ComponentId,
        size: usize,
    ) -> Option<&mut T> {
        let info = world.components().get_info(id)?;
        (world.id() == self.world && info.layout().size() == size).then_some(())?;
        let mut value = world.get_mut_by_id(of, id)?;
        // SAFETY: An `Aabb` is two vectors that each begin with three `f32`s, and a
        // `PreviousGlobalTransform` is an `Affine3A`. The world is borrowed mutably.
        Some(unsafe { &mut *value.bypass_change_detection().as_ptr().cast() })
    }
}
