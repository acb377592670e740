//! Makes the assets, as the glTF loader would from files.

use bevy::{camera::visibility::VisibilityClass, prelude::*};

use crate::blocks;

#[derive(Resource, Clone)]
pub struct Art {
    pub houses: Vec<Handle<WorldAsset>>,
    pub ground: (Mesh3d, MeshMaterial3d<StandardMaterial>),
    pub spark: (Mesh3d, MeshMaterial3d<StandardMaterial>),
}

pub fn plugin(app: &mut App) {
    app.register_type::<(ChildOf, Children, Transform, GlobalTransform)>()
        .register_type::<(TransformTreeChanged, Visibility, VisibilityClass)>()
        .register_type::<(InheritedVisibility, ViewVisibility)>()
        .register_type::<(Mesh3d, MeshMaterial3d<StandardMaterial>)>();
    let world = app.world_mut();
    let cube = Mesh3d(world.add_asset(Cuboid::from_length(1.0)));
    let pane = Mesh3d(world.add_asset(Rectangle::new(0.9, 1.3)));
    let roof = Mesh3d(world.add_asset(Cone::new(5.0, 2.6).mesh().resolution(4)));
    let ground =
        Mesh3d(world.add_asset(Plane3d::new(Vec3::Y, Vec2::splat(blocks::SIDE / 2.0 - 2.0))));
    let mut paint = |base_color: Color, unlit| {
        MeshMaterial3d::<StandardMaterial>(world.add_asset(StandardMaterial {
            base_color,
            unlit,
            perceptual_roughness: 1.0,
            ..default()
        }))
    };
    let lamp = paint(Color::srgb(1.0, 0.85, 0.4), true);
    let ground = (ground, paint(Color::srgb(0.2, 0.3, 0.22), false));
    let spark = (cube.clone(), paint(Color::srgb(1.0, 0.6, 0.2), true));

    let house = |style: u8| {
        let (floors, hue) = (1 + style % 3, 50.0 * f32::from(style));
        let (mut house, height) = (World::new(), 3.0 * f32::from(floors));
        let mut part = house.spawn((Transform::default(), Visibility::default()));
        let walls = Transform::from_xyz(0.0, height / 2.0, 0.0).with_scale(vec3(6.0, height, 6.0));
        let walls = (cube.clone(), paint(Color::hsl(hue, 0.3, 0.7), false), walls);
        let top =
            Transform::from_xyz(0.0, height + 1.3, 0.0).looking_to(vec3(1.0, 0.0, 1.0), Vec3::Y);
        let top = (
            roof.clone(),
            paint(Color::hsl(hue / 8.0, 0.55, 0.4), false),
            top,
        );
        part.with_child((walls, Visibility::default()))
            .with_child((top, Visibility::default()));
        for place in 0..8 * floors {
            let turn =
                Quat::from_rotation_y(f32::from(place / 2 % 4) * std::f32::consts::FRAC_PI_2);
            let at = vec3(
                3.0 * f32::from(place % 2) - 1.5,
                1.6 + 3.0 * f32::from(place / 8),
                3.05,
            );
            let at = Transform::from_translation(turn * at).with_rotation(turn);
            part.with_child((pane.clone(), lamp.clone(), at, Visibility::default()));
        }
        WorldAsset::new(house)
    };
    let houses: Vec<_> = (0..6).map(house).collect();
    let houses = houses.into_iter().map(|it| world.add_asset(it)).collect();
    app.insert_resource(Art {
        houses,
        ground,
        spark,
    });
}
