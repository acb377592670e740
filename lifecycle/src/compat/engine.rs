//! What Bevy's own plugins derive for an entity, and how each of those components is brought up to
//! date for its next life.
//!
//! The table goes by name, so that we need not depend on the renderer's crates.
//! `tests/engine/tests/suite/as_new/table.rs` holds it against the engine.

#![cfg_attr(not(feature = "_engine"), expect(dead_code))]

#[cfg(feature = "_engine")]
use bevy_camera::{
    primitives::Aabb,
    visibility::{InheritedVisibility, ViewVisibility, VisibilityClass},
};
use bevy_ecs::{component::ComponentId, prelude::*};

use super::components::archetypes_with;
#[cfg(feature = "_engine")]
use bevy_transform::components::GlobalTransform;

/// Sets a component back where it is, which saves two moves of its entity.
pub(crate) type Reset = fn(&mut EntityWorldMut);
/// Tells by name whether an entity's bundle has or requires a component.
pub(crate) type Has<'a> = &'a dyn Fn(&str) -> bool;

/// What reuse does about a component.
#[derive(Clone, Copy)]
pub(crate) enum Care {
    /// The engine watches it come and go, but sets up nothing that depends on its value.
    Watched,
    /// Its `on_add` hook adds one entry to the entity's `VisibilityClass`.
    Classed,
    /// It is required, and stays.
    Required(Option<Reset>),
    /// The engine adds it to such entities. It stays, and is up to date by the end of the frame.
    Kept(fn(Has) -> bool, Option<Reset>),
    /// The engine adds it, and does so again. It goes, like all that an entity has gained.
    Removed,
    /// The engine remembers such an entity by its id, so it is never reused.
    Final,
}

pub(super) const SPRITE: &str = "bevy_sprite::sprite::Sprite";
const TEXT_2D: &str = "bevy_sprite::text2d::Text2d";
const MESH_2D: &str = "bevy_mesh::components::Mesh2d";
const MESH_3D: &str = "bevy_mesh::components::Mesh3d";
const SYNCED: &str = "bevy_extract::sync_world::SyncToSubWorld<bevy_render::RenderApp>";
const MOTION: &str = "bevy_core_pipeline::prepass::MotionVectorPrepass";
pub(super) const PREVIOUS: &str = "bevy_pbr::prepass::PreviousGlobalTransform";
pub(super) const AABB: &str = "bevy_camera::primitives::Aabb";

/// What an entity requires and is not listed here is made anew if it has changed, as the layout of
/// text and of UI is.
#[rustfmt::skip]
const TABLE: &[(&str, Care)] = cfg_select! {
    feature = "_engine" => &[
        ("bevy_transform::components::global_transform::GlobalTransform", Care::Required(Some(reset::<GlobalTransform>))),
        ("bevy_camera::visibility::InheritedVisibility", Care::Required(Some(reset::<InheritedVisibility>))),
        ("bevy_camera::visibility::ViewVisibility", Care::Required(Some(reset::<ViewVisibility>))),
        ("bevy_camera::visibility::VisibilityClass", Care::Required(None)),
        (SYNCED, Care::Required(None)),
        ("bevy_extract::sync_world::SubEntity<bevy_render::RenderApp>", Care::Kept(|has| has(SYNCED), None)),
        (AABB, Care::Kept(has_bounds, Some(reset::<Aabb>))),
        ("bevy_ecs::hierarchy::ChildOf", Care::Watched),
        // Sprites, meshes and text.
        (SPRITE, Care::Watched),
        (MESH_2D, Care::Kept(|has| has(SPRITE), None)),
        ("bevy_sprite_render::mesh2d::material::MeshMaterial2d<bevy_sprite_render::sprite_mesh::sprite_mesh_material::SpriteMeshMaterial>", Care::Kept(|has| has(SPRITE), None)),
        (MESH_3D, Care::Classed),
        (TEXT_2D, Care::Classed),
        (PREVIOUS, Care::Kept(|has| has(MESH_3D), None)),
        // Lights.
        ("bevy_light::point_light::PointLight", Care::Classed),
        ("bevy_light::spot_light::SpotLight", Care::Classed),
        ("bevy_camera::primitives::Sphere", Care::Removed),
        // UI.
        ("bevy_a11y::AccessibilityNode", Care::Removed),
        ("bevy_app::propagate::Inherited<bevy_ui::ui_node::ComputedUiRenderTargetInfo>", Care::Removed),
        ("bevy_app::propagate::Inherited<bevy_ui::ui_node::ComputedUiTargetCamera>", Care::Removed),
        ("bevy_app::propagate::Propagate<bevy_ui::ui_node::ComputedUiRenderTargetInfo>", Care::Removed),
        ("bevy_app::propagate::Propagate<bevy_ui::ui_node::ComputedUiTargetCamera>", Care::Removed),
        ("bevy_ui::ui_node::CalculatedClip", Care::Removed),
        // A pointer would send the next life the click or the drag that it began on this one.
        ("bevy_picking::hover::PickingInteraction", Care::Final),
    ],
    _ => &[],
};

fn reset<C: Component<Mutability = bevy_ecs::component::Mutable> + Default>(
    entity: &mut EntityWorldMut,
) {
    if let Some(mut component) = entity.get_mut::<C>() {
        *component = C::default();
    }
}

/// Whether the engine computes the `Aabb` of such an entity.
pub(super) fn has_bounds(has: Has) -> bool {
    [SPRITE, TEXT_2D, MESH_2D, MESH_3D].into_iter().any(has)
        && !has("bevy_camera::visibility::NoAutoAabb")
        && !has("bevy_camera::visibility::NoFrustumCulling")
}

pub(crate) fn is_named(world: &World, id: ComponentId, name: &str) -> bool {
    (world.components().get_name(id)).is_some_and(|it| *it == *name)
}

/// Whether a component is from the engine, or from a plugin that is named like a part of it.
pub(crate) fn is_bevys(world: &World, id: ComponentId) -> bool {
    let name = world.components().get_name(id);
    name.is_some_and(|it| it.starts_with("bevy_") && !it.starts_with("bevy_ecs::"))
}

pub(crate) fn care(world: &World, id: ComponentId) -> Option<Care> {
    let name = world.components().get_name(id)?;
    Some(TABLE.iter().find(|it| *name == *it.0)?.1)
}

/// Whether the engine adds a component to an entity that has `all` these.
pub(crate) fn is_derived(world: &World, id: ComponentId, all: &[ComponentId]) -> bool {
    match care(world, id) {
        Some(Care::Kept(applies, _)) => {
            applies(&|name| all.iter().any(|&it| is_named(world, it, name)))
        }
        care => matches!(care, Some(Care::Removed | Care::Final)),
    }
}

/// Whether the engine remembers entities with this component by their ids. The renderer takes a mesh's
/// motion from where its id was last drawn, whatever its `PreviousGlobalTransform` says.
pub(crate) fn remembers(world: &World, id: ComponentId) -> bool {
    let camera: Option<ComponentId> = cfg_select! {
        feature = "_engine" => world.component_id::<bevy_camera::Camera>(),
        _ => None,
    };
    let cameras = archetypes_with(world, camera).filter(|it| !it.is_empty());
    let mut ids = cameras.flat_map(|it| it.components());
    matches!(care(world, id), Some(Care::Final))
        || (is_named(world, id, MESH_3D) && ids.any(|&it| is_named(world, it, MOTION)))
}

/// Whether a component has the hook of [`Care::Classed`], as a `Mesh2d` has too.
pub(crate) fn adds_class(world: &World, id: ComponentId) -> bool {
    care(world, id).is_some_and(|it| matches!(it, Care::Classed) || is_named(world, id, MESH_2D))
}

/// How many such hooks have run for an entity. Nothing takes an entry out again.
pub(crate) fn classes(_entity: EntityRef) -> usize {
    cfg_select! {
        feature = "_engine" => _entity.get().map_or(0, |it: &VisibilityClass| it.len()),
        _ => 0,
    }
}

/// Takes out what the hooks of components that were made anew have added for the second time.
pub(crate) fn limit_classes(_world: &mut World, _entity: Entity, _count: usize) {
    #[cfg(feature = "_engine")]
    if let Some(mut classes) = _world.get_mut::<VisibilityClass>(_entity) {
        classes.bypass_change_detection().truncate(_count);
    }
}
