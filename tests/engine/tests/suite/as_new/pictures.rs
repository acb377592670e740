//! A reused entity is drawn as a despawn and a spawn in the same flush would be.

use std::collections::BTreeSet;

use bevy::{ecs::schedule::ScheduleLabel, prelude::*};
use lifecycle::prelude::*;
use lifecycle_engine::{Device, Picture, Setup};

use super::{Game, KINDS, TURN, both_views, each_kind, play, reused, shots, wear};
use crate::folder;

/// Compares each frame of five turns, and returns the kinds that were reused in all but the first.
fn compare(
    name: &str,
    plugin: LifecyclePlugin,
    stage: impl ScheduleLabel + Clone,
    script: fn(&mut Game),
) -> BTreeSet<&'static str> {
    let mut apps = [false, true].map(|recycles| {
        let (plugin, device) = (plugin.clone(), Device::Software);
        let mut app = Setup {
            plugin,
            device,
            ..both_views()
        }
        .build();
        play(&mut app, recycles, stage.clone(), script);
        app
    });
    let (empty, mut always) = (Picture::of(&apps[0]), None::<BTreeSet<_>>);
    for frame in 0..5 * TURN {
        let before = shots(apps[1].world_mut());
        for app in &mut apps {
            // The second turn's entities are untouched.
            if frame % TURN == 2 && frame / TURN != 1 {
                wear(app.world_mut());
            }
            app.update();
        }
        let [plain, ours] = apps.each_ref().map(Picture::of);
        // Shaders for what is drawn for the first time load on other threads.
        if frame >= TURN {
            ours.assert_is(&plain, &folder(&format!("as-new-{name}-{frame}")));
            assert!(frame % TURN != 1 || ours.distance(&empty) > 30);
        }
        if frame % TURN == 0 && frame > 0 {
            let now = reused(&before, &shots(apps[1].world_mut()));
            always = Some(always.map_or(now.clone(), |it| &it & &now));
        }
    }
    always.unwrap()
}

#[test]
fn each_kind_is_reused_in_each_stage_that_comes_in_time() {
    for stage in [
        First.intern(),
        PreUpdate.intern(),
        FixedUpdate.intern(),
        Update.intern(),
    ] {
        let kinds = compare(&format!("{stage:?}"), default(), stage, each_kind);
        assert_eq!(kinds.len(), KINDS, "in {stage:?}: {kinds:?}");
    }
}

#[test]
fn none_is_drawn_in_its_old_place_after_a_later_flush() {
    for stage in [PostUpdate.intern(), Last.intern()] {
        compare(&format!("{stage:?}"), default(), stage, each_kind);
    }
    let plugin = LifecyclePlugin::default().flush_between_stages(false);
    compare("end-of-frame", plugin, Update, each_kind);
}

#[test]
fn nothing_of_the_life_before_is_drawn_while_an_asset_loads() {
    let kinds = compare("loading", default(), Update, |game| {
        let (art, turn) = (game.art(), game.turn);
        let at = |x: f32, y: f32| Transform::from_xyz(x, y + 10.0 * turn as f32, 0.0);
        let image = game.world.resource::<Assets<Image>>().reserve_handle();
        for (place, kind) in ["first", "second", "third"].into_iter().enumerate() {
            let mut sprite = art.sprite();
            if turn == place as u32 + 1 {
                sprite.image = image.clone();
            }
            game.spawn(
                kind,
                (
                    sprite,
                    at(100.0 * place as f32, 0.0).with_scale(Vec3::splat(3.0)),
                ),
            );
        }
        let (mut font, mut cube) = (TextFont::from_font_size(50.0), art.cube(turn));
        if turn == 2 {
            font.font = game
                .world
                .resource::<Assets<Font>>()
                .reserve_handle()
                .into();
            cube.0.0 = game.world.resource::<Assets<Mesh>>().reserve_handle();
        } else if turn == 4 {
            cube.1.0 = game
                .world
                .resource::<Assets<StandardMaterial>>()
                .reserve_handle();
        }
        game.spawn("label", (Text2d::new("word"), font.clone(), at(0.0, 200.0)));
        game.spawn("text", (Text::new("word"), font));
        game.spawn("cube", (cube, at(-300.0, 0.0)));
        game.spawn("neighbour", (art.cube(turn), at(-400.0, 0.0)));
    });
    assert_eq!(kinds.len(), 7);
}
