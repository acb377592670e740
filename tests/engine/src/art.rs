//! What the games are made of.

use bevy::{
    asset::RenderAssetUsages,
    camera::primitives::Aabb,
    pbr::PreviousGlobalTransform,
    prelude::*,
    render::{
        render_resource::{Extent3d, TextureDimension, TextureFormat},
        sync_world::RenderEntity,
    },
    sprite::SpriteAlphaMode,
    sprite_render::SpriteMeshMaterial,
};

/// What the engine adds to a sprite after its spawn.
pub type SpriteExtras = (
    Aabb,
    RenderEntity,
    Mesh2d,
    MeshMaterial2d<SpriteMeshMaterial>,
);

/// What it adds to a mesh.
pub type MeshExtras = (Aabb, PreviousGlobalTransform);

/// Units in a frame.
#[derive(Component, Clone, Copy, Debug)]
pub struct Velocity(pub Vec3);

/// Hit points.
#[derive(Component, Clone, Copy, Debug)]
pub struct Health(pub u32);

/// A marker.
#[derive(Component, Clone, Copy, Debug)]
pub struct Burning;

const COLOURS: [Srgba; 4] = [Srgba::RED, Srgba::GREEN, Srgba::BLUE, Srgba::WHITE];

/// The assets that entities share.
#[derive(Resource, Clone)]
pub struct Art {
    sheet: Handle<Image>,
    layout: Handle<TextureAtlasLayout>,
    cube: Handle<Mesh>,
    paints: [Handle<StandardMaterial>; 4],
}

impl FromWorld for Art {
    fn from_world(world: &mut World) -> Self {
        let layout = TextureAtlasLayout::from_grid(UVec2::splat(16), 2, 2, None, None);
        Self {
            sheet: world.add_asset(Self::image(UVec2::splat(32))),
            layout: world.add_asset(layout),
            cube: world.add_asset(Cuboid::from_length(30.0)),
            paints: COLOURS.map(|it| world.add_asset(Color::from(it))),
        }
    }
}

impl Art {
    /// An image with a colour for each quarter.
    pub fn image(size: UVec2) -> Image {
        let colour = |i: u32| 2 * (i % size.x) / size.x + 2 * (2 * (i / size.x) / size.y);
        let pixels = (0..size.x * size.y).flat_map(|i| COLOURS[colour(i) as usize].to_u8_array());
        Image::new(
            Extent3d {
                width: size.x,
                height: size.y,
                ..default()
            },
            TextureDimension::D2,
            pixels.collect(),
            TextureFormat::Rgba8UnormSrgb,
            RenderAssetUsages::default(),
        )
    }

    /// A sprite with the whole sheet.
    pub fn sprite(&self) -> Sprite {
        Sprite::from_image(self.sheet.clone())
    }

    /// A sprite with one of the sheet's four cells. It is opaque, so that equal ones are drawn
    /// together: Mesa 22 compiles a shader for each draw of a sprite, and keeps it.
    pub fn cell(&self, number: u32) -> Sprite {
        let (layout, index) = (self.layout.clone(), number as usize % COLOURS.len());
        Sprite {
            alpha_mode: SpriteAlphaMode::Opaque,
            ..Sprite::from_atlas_image(self.sheet.clone(), TextureAtlas { layout, index })
        }
    }

    /// A cube in one of four colours: red, green, blue and white.
    pub fn cube(&self, number: u32) -> (Mesh3d, MeshMaterial3d<StandardMaterial>) {
        let paint = &self.paints[number as usize % COLOURS.len()];
        (Mesh3d(self.cube.clone()), MeshMaterial3d(paint.clone()))
    }
}
