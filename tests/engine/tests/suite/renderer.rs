//! That the other tests and the benchmark notice a renderer which does not draw.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
};

use bevy::{prelude::*, render::renderer::RenderDevice};
use lifecycle_engine::{Art, Device, Mode, Picture, Queued, Setup, View, app};
use wgpu::{BufferDescriptor, BufferUsages};

use crate::folder;

#[test]
#[should_panic = "the renderer has stopped"]
fn a_validation_error_is_a_panic() {
    let mut app = app(Mode::Bevy);
    let device = app.world().resource::<RenderDevice>();
    device.create_buffer(&BufferDescriptor {
        label: None,
        size: 4,
        usage: BufferUsages::empty(),
        mapped_at_creation: false,
    });
    app.update();
}

#[test]
fn only_what_is_seen_counts_as_queued() {
    let view = View::Both;
    let mut app = Setup {
        view,
        ..Setup::new(Mode::Bevy)
    }
    .build();
    let world = app.world_mut();
    let art = world.resource::<Art>().clone();
    let things = [
        world.spawn(art.sprite()).id(),
        world.spawn(art.cube(0)).id(),
        world.spawn(Text::new("score")).id(),
    ];
    app.update();
    let Queued {
        sprites,
        meshes,
        ui,
    } = Queued::of(&app);
    assert!(sprites && meshes && ui);

    for thing in things {
        app.world_mut().entity_mut(thing).insert(Visibility::Hidden);
    }
    app.update();
    let queued = Queued::of(&app);
    assert!(catch_unwind(|| queued.assert_any()).is_err(), "{queued:?}");
}

#[test]
fn pictures_that_differ_are_written_with_their_difference() {
    let device = Device::Software;
    let mut app = Setup {
        device,
        ..Setup::new(Mode::Bevy)
    }
    .build();
    let empty = Picture::of(&app);
    let square = Sprite::from_color(Color::WHITE, Vec2::splat(40.0));
    app.world_mut().spawn(square);
    app.update();
    let (drawn, folder) = (Picture::of(&app), folder("planned-difference"));
    _ = fs::remove_dir_all(&folder);
    catch_unwind(AssertUnwindSafe(|| drawn.assert_is(&empty, &folder))).unwrap_err();

    let read = |name: &str| image::open(folder.join(name)).unwrap().into_rgba8();
    assert!(read("expected.png") == empty.0 && read("actual.png") == drawn.0);
    let difference = read("difference.png");
    assert_eq!(difference.pixels().filter(|it| it[0] > 0).count(), 100);
}
