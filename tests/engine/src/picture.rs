//! The pixels that an app has drawn.

use std::{fs, path::Path};

use bevy::{
    prelude::*,
    render::{
        RenderApp,
        render_asset::RenderAssets,
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
    },
};
use image::{Rgba, RgbaImage};
use wgpu::{
    BufferDescriptor, BufferUsages, MapMode, PollType, TexelCopyBufferInfo, TexelCopyBufferLayout,
};

/// The image that the cameras draw to.
#[derive(Resource)]
pub(crate) struct Screen(pub(crate) Handle<Image>);

/// A frame as the player sees it.
#[derive(Clone, PartialEq)]
pub struct Picture(pub RgbaImage);

impl Picture {
    /// Waits for the last frame of an app on the software device.
    pub fn of(app: &App) -> Self {
        let render = app.sub_app(RenderApp).world();
        let images = render.resource::<RenderAssets<GpuImage>>();
        let screen = images.get(&app.world().resource::<Screen>().0).unwrap();
        let size = screen.texture.size();
        let device = render.resource::<RenderDevice>().wgpu_device();
        let buffer = device.create_buffer(&BufferDescriptor {
            label: None,
            size: u64::from(4 * size.width * size.height),
            usage: BufferUsages::COPY_DST | BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let copy = TexelCopyBufferInfo {
            buffer: &buffer,
            layout: TexelCopyBufferLayout {
                bytes_per_row: Some(4 * size.width),
                ..default()
            },
        };
        let mut encoder = device.create_command_encoder(&default());
        encoder.copy_texture_to_buffer(screen.texture.as_image_copy(), copy, size);
        render.resource::<RenderQueue>().submit([encoder.finish()]);
        buffer.map_async(MapMode::Read, .., Result::unwrap);
        device.poll(PollType::wait_indefinitely()).unwrap();
        let pixels = buffer.get_mapped_range(..).unwrap().to_vec();
        Self(RgbaImage::from_raw(size.width, size.height, pixels).unwrap())
    }

    /// How many pixels are not as in `other`.
    pub fn distance(&self, other: &Self) -> usize {
        let pairs = self.0.pixels().zip(other.0.pixels());
        pairs.filter(|(own, other)| own != other).count()
    }

    /// If any pixel differs, it writes both pictures and their difference to `folder`, and panics.
    #[track_caller]
    pub fn assert_is(&self, expected: &Self, folder: &Path) {
        if self == expected {
            return;
        }
        let difference = RgbaImage::from_fn(self.0.width(), self.0.height(), |x, y| {
            match self.0[(x, y)] == expected.0[(x, y)] {
                true => Rgba([0, 0, 0, 255]),
                false => Rgba([255; 4]),
            }
        });
        fs::create_dir_all(folder).unwrap();
        expected.0.save(folder.join("expected.png")).unwrap();
        self.0.save(folder.join("actual.png")).unwrap();
        difference.save(folder.join("difference.png")).unwrap();
        let (count, folder) = (self.distance(expected), folder.display());
        panic!("{count} pixels differ; the pictures are in {folder}");
    }
}
