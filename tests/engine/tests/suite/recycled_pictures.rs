//! A reused entity is drawn as a despawn and a spawn in the same flush would be.

use bevy::{ecs::schedule::ScheduleLabel, prelude::*};
use lifecycle::{RecycleCounters, prelude::*};
use lifecycle_engine::{Art, Device, Health, MeshExtras, Mode, Picture, Setup, SpriteExtras, View};

use crate::folder;

type Bullet<L> = (L, Transform, Health);

/// Makes the bullets that take the place of all others in a frame, if any do.
type Script<L> = fn(u32, &mut World) -> Vec<(L, Transform)>;

const FRAMES: u32 = 12;

/// Plays the script in `stage`, and compares each frame with that of a game whose `SpawnQueue` and
/// `DespawnQueue` land in the same flush.
fn compare<L: Bundle, Keep: Bundle>(
    name: &str,
    plugin: LifecyclePlugin,
    stage: impl ScheduleLabel + Clone,
    script: Script<L>,
) -> RecycleCounters {
    let start = |recycles: bool| {
        let mut app = Setup {
            plugin: plugin.clone().with_recycling::<Bullet<L>, Keep>(),
            device: Device::Software,
            view: View::Both,
            ..Setup::new(Mode::Trust)
        }
        .build();
        let play = move |world: &mut World, mut frame: Local<u32>| {
            let new = script(*frame, world).into_iter();
            let new: Vec<_> = new.map(|(look, at)| (look, at, Health(1))).collect();
            *frame += 1;
            let mut old = world.query_filtered::<Entity, With<Health>>();
            let old: Vec<_> = old.iter(world).filter(|_| !new.is_empty()).collect();
            if recycles {
                let mut queue = world.resource_mut::<RecycleQueue<Bullet<L>>>();
                old.into_iter().for_each(|it| queue.retire(it));
                queue.extend(new);
            } else {
                world.resource_mut::<DespawnQueue>().extend(old);
                world.resource_mut::<SpawnQueue>().enqueue_batch(new);
            }
        };
        app.add_systems(stage.clone(), play);
        app
    };

    let [mut plain, mut ours] = [false, true].map(start);
    let empty = Picture::of(&plain);
    for frame in 0..FRAMES {
        plain.update();
        ours.update();
        let folder = folder(&format!("{name}-{frame}"));
        Picture::of(&ours).assert_is(&Picture::of(&plain), &folder);
    }
    assert!(Picture::of(&ours).distance(&empty) > 30);
    ours.world()
        .resource::<RecycleQueue<Bullet<L>>>()
        .counters()
}

/// Every third frame, a bullet of another colour on the other side.
fn hop<L>(frame: u32, look: impl Fn(u32) -> L) -> Vec<(L, Transform)> {
    let side = if frame.is_multiple_of(2) {
        -300.0
    } else {
        300.0
    };
    let bullet = || (look(frame / 3), Transform::from_xyz(side, 0.0, 0.0));
    frame.is_multiple_of(3).then(bullet).into_iter().collect()
}

fn hopping(
    name: &str,
    plugin: LifecyclePlugin,
    stage: impl ScheduleLabel + Clone,
) -> [RecycleCounters; 2] {
    let cubes: Script<_> = |frame, world| hop(frame, |it| world.resource::<Art>().cube(it));
    let sprites: Script<_> = |frame, world| {
        hop(frame, |it| Sprite {
            custom_size: Some(Vec2::splat(40.0)),
            ..world.resource::<Art>().cell(it)
        })
    };
    [
        compare::<_, MeshExtras>(
            &format!("{name}-cube"),
            plugin.clone(),
            stage.clone(),
            cubes,
        ),
        compare::<_, SpriteExtras>(&format!("{name}-sprite"), plugin, stage, sprites),
    ]
}

#[test]
fn in_time_for_the_frame_it_is_reused() {
    let counters = hopping("update", default(), Update);
    assert_eq!(counters.map(|it| it.reused), [3; 2]);
}

#[test]
fn after_post_update_the_new_look_is_not_drawn_in_the_old_place() {
    let counters = hopping("post-update", default(), PostUpdate);
    assert_eq!(counters.map(|it| it.late), [3; 2]);
}

#[test]
fn nor_is_it_with_one_flush_at_the_end_of_the_frame() {
    let plugin = LifecyclePlugin::default().flush_between_stages(false);
    let counters = hopping("end-of-frame", plugin, Update);
    assert_eq!(counters.map(|it| it.late), [3; 2]);
}

#[test]
fn a_beam_whose_image_loads_later_is_not_culled_as_the_spark_before_it() {
    // Both have their centre off the screen, and only the beam reaches into it.
    let script: Script<Sprite> = |frame, world| {
        let at = Transform::from_xyz(700.0, 0.0, 0.0);
        let mut beams = world.query_filtered::<&Sprite, With<Health>>();
        let beam = beams.iter(world).next().map(|it| it.image.id());
        let mut images = world.resource_mut::<Assets<Image>>();
        match frame {
            0 => {
                return vec![(
                    Sprite::from_image(images.add(Art::image(UVec2::splat(4)))),
                    at,
                )];
            }
            3 => return vec![(Sprite::from_image(images.reserve_handle()), at)],
            6 => images
                .insert(beam.unwrap(), Art::image(UVec2::new(800, 16)))
                .unwrap(),
            _ => {}
        }
        Vec::new()
    };
    let counters = compare::<_, SpriteExtras>("beam", default(), Update, script);
    assert_eq!(counters.reused, 1);
}

#[test]
fn sprites_that_were_drawn_together_part_when_one_waits_for_its_image() {
    let script: Script<Sprite> = |frame, world| {
        let sprite = |i: u32| {
            let mut sprite = world.resource::<Art>().sprite();
            if frame / 3 == i + 1 {
                sprite.image = world.resource::<Assets<Image>>().reserve_handle();
            }
            let at = Vec3::new(i as f32 * 100.0, frame as f32 * 10.0, i as f32);
            (sprite, Transform::from_translation(at))
        };
        (0..3)
            .filter(|_| frame.is_multiple_of(3))
            .map(sprite)
            .collect()
    };
    let counters = compare::<_, SpriteExtras>("row", default(), Update, script);
    assert_eq!(counters.reused, 9);
}
