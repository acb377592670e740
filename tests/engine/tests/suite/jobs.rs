//! `stream_in` and `stream_out` under Bevy's own plugins, and under a tile map's.

use bevy::prelude::*;
use bevy_ecs_tilemap::prelude::*;
use lifecycle::{StreamBudget, Streaming, prelude::*};
use lifecycle_engine::{Art, Device, Mode, Picture, SMALL_MODEL, Setup, View, app, model};

use crate::{folder, twins};

fn count<C: Component>(app: &mut App) -> usize {
    let world = app.world_mut();
    world.query::<&C>().iter(world).len()
}

fn root(app: &mut App) -> EntityWorldMut<'_> {
    (app.world_mut()).spawn((Transform::from_xyz(5.0, 0.0, 0.0), Visibility::default()))
}

#[test]
fn an_item_is_placed_and_seen_in_its_first_frame_and_an_unloading_root_is_not_seen() {
    let seen = |app: &mut App| {
        app.update();
        assert_eq!(twins(app), count::<Sprite>(app) + 1);
        let world = app.world_mut();
        let mut sprites =
            world.query_filtered::<(&ViewVisibility, &GlobalTransform), With<Sprite>>();
        assert!(sprites.iter(world).all(|it| it.1.translation().x == 5.0));
        sprites.iter(world).filter(|it| it.0.get()).count()
    };
    let mut app = app(Mode::Trust);
    app.insert_resource(StreamBudget::Items(100));
    let sprite = app.world().resource::<Art>().sprite();
    let chunk = root(&mut app).stream_in(vec![sprite; 1_000]).id();
    (1..=5).for_each(|frames| assert_eq!(seen(&mut app), 100 * frames));

    app.world_mut().entity_mut(chunk).stream_out();
    for left in [400, 300, 200, 100, 0] {
        assert_eq!((seen(&mut app), count::<Sprite>(&mut app)), (0, left));
    }
}

#[test]
fn scenes_are_spread_out_and_each_is_whole_in_the_frame_of_its_turn() {
    let mut app = Setup {
        view: View::Solid,
        ..Setup::new(Mode::Trust)
    }
    .build();
    app.insert_resource(StreamBudget::Items(20));
    let house = WorldAssetRoot(model(&mut app, 4));
    let town = root(&mut app).stream_in(vec![house; 500]).id();
    for frames in 1..=25 {
        app.update();
        assert_eq!(count::<ChildOf>(&mut app), 20 * frames * (1 + SMALL_MODEL));
    }

    app.insert_resource(StreamBudget::Items(1_000));
    app.world_mut().entity_mut(town).stream_out();
    (0..12).for_each(|_| app.update());
    assert_eq!(count::<ChildOf>(&mut app) + count::<Streaming>(&mut app), 0);
}

#[test]
fn a_tile_map_that_streams_is_drawn_like_one_that_is_spawned_at_once() {
    let [at_once, streamed] = [false, true].map(|streams| {
        let setup = Setup {
            later: |app| _ = app.add_plugins(TilemapPlugin),
            device: Device::Software,
            ..Setup::new(Mode::Trust)
        };
        let mut app = setup.build();
        app.insert_resource(StreamBudget::Items(100)).update();
        let (empty, size) = (Picture::of(&app), TilemapSize::new(30, 20));
        let map = TilemapBundle {
            size,
            storage: TileStorage::empty(size),
            texture: TilemapTexture::Single(app.world().resource::<Art>().sprite().image),
            tile_size: TilemapTileSize::new(16.0, 16.0),
            grid_size: TilemapGridSize::new(16.0, 16.0),
            ..default()
        };
        let map = app.world_mut().spawn(map).id();
        let tiles = (0..600).map(move |i| TileBundle {
            position: TilePos::new(i % 30, i / 30),
            texture_index: TileTextureIndex(i % 7 % 4),
            tilemap_id: TilemapId(map),
            ..default()
        });
        match streams {
            true => _ = app.world_mut().entity_mut(map).stream_in(tiles),
            false => {
                _ = app
                    .world_mut()
                    .spawn_batch(tiles.map(|it| (it, ChildOf(map))))
            }
        }
        // Its shaders load on other threads.
        let is_drawn = (0..2_000).any(|frame| {
            app.update();
            frame > 10 && Picture::of(&app) != empty
        });
        assert!(is_drawn);
        let full = Picture::of(&app);

        app.world_mut().entity_mut(map).stream_out();
        for _ in 0..8 {
            app.update();
            Picture::of(&app).assert_is(&empty, &folder("hidden tile map"));
        }
        assert_eq!(count::<TilePos>(&mut app), 0);
        full
    });
    streamed.assert_is(&at_once, &folder("tile map"));
}
