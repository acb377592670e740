//! Models, as the glTF loader would make them.

use bevy::{
    camera::{primitives::Aabb, visibility::VisibilityClass},
    prelude::*,
};

use crate::Art;

/// The entities of a [`model`] with four parts.
pub const SMALL_MODEL: usize = 21;

/// Adds a model whose root has so many parts, each with four cubes.
pub fn model(app: &mut App, parts: usize) -> Handle<WorldAsset> {
    app.register_type::<(Name, ChildOf, Children, Aabb)>()
        .register_type::<(Transform, GlobalTransform, TransformTreeChanged)>()
        .register_type::<(
            Visibility,
            InheritedVisibility,
            ViewVisibility,
            VisibilityClass,
        )>()
        .register_type::<(Mesh3d, MeshMaterial3d<StandardMaterial>)>();
    let art = app.world().resource::<Art>();
    let node = |name: String, x: usize, y: usize| {
        let place = Transform::from_xyz(32.0 * x as f32, 32.0 * y as f32, 0.0);
        (Name::new(name), place, Visibility::default())
    };
    let bounds = Aabb::from_min_max(Vec3::splat(-15.0), Vec3::splat(15.0));

    let mut model = World::new();
    let root = model.spawn(node("model".into(), 0, 0)).id();
    for number in 0..parts {
        let part = node(format!("part {number}"), number % 128, number / 128 * 4);
        let part = model.spawn((part, ChildOf(root))).id();
        for cube in 0..4 {
            let node = node(format!("cube {number}.{cube}"), 0, cube);
            model.spawn((node, art.cube(0), bounds, ChildOf(part)));
        }
    }
    app.world_mut().add_asset(WorldAsset::new(model))
}
