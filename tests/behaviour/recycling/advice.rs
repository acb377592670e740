//! The warnings of a queue that reuses next to nothing.

use bevy_ecs::utils::DebugName;

use super::*;

/// What is logged while ten bullets are replaced again and again, and `age` is done to each in between.
fn warnings<T: Bundle>(
    world: &mut World,
    value: fn(u32) -> T,
    age: fn(&mut EntityWorldMut, usize),
) -> Vec<String> {
    enable_recycling::<T, ()>(world);
    let mut old = Vec::new();
    logged(|| {
        for _ in 0..30 {
            old = turn(world, &old, (0..10).map(value));
            for (place, &entity) in old.iter().enumerate() {
                age(&mut world.entity_mut(entity), place);
            }
        }
    })
}

#[track_caller]
fn assert_one(warnings: &[String], parts: &[&str]) {
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    for part in parts {
        assert!(warnings[0].contains(part), "{part}: {}", warnings[0]);
    }
}

/// Bevy keeps the names of components only under its `debug` feature.
fn name(name: &'static str) -> &'static str {
    match &*DebugName::borrowed(name) == name {
        true => name,
        false => "`debug` feature",
    }
}

#[test]
fn a_component_that_all_gain_and_keep_lacks_is_named_once() {
    let warnings = warnings(&mut World::new(), A, |bullet, place| {
        bullet.insert(Bounds(0));
        if place == 0 {
            bullet.insert(Tag);
        }
    });
    assert_one(
        &warnings,
        &["`RecycleQueue<A>`", "`Keep`", name("(`Bounds`)")],
    );
}

#[test]
fn a_component_that_some_catch_is_no_cause_for_a_warning() {
    let burn = |bullet: &mut EntityWorldMut, place| {
        if place < 7 {
            bullet.insert(Tag);
        }
    };
    assert_eq!(warnings(&mut World::new(), A, burn), [""; 0]);
}

#[test]
fn each_other_cause_is_told_with_its_cure() {
    let mut world = World::new();
    world.add_observer(|_: On<Remove<B>>| {});
    let watched = warnings(&mut world, |i| (A(i), B(i)), |_, _| {});
    assert_one(
        &watched,
        &["observer", "`trust_earlier_plugins`", name("(`B`)")],
    );

    let lose = |bullet: &mut EntityWorldMut, _| _ = bullet.remove::<B>();
    let lost = warnings(&mut World::new(), |i| (A(i), B(i)), lose);
    assert_one(&lost, &["lost", name("(`B`)")]);

    let linked = warnings(&mut World::new(), |i| (A(i), children![B(i)]), |_, _| {});
    assert_one(&linked, &["have children", name("(`Children`)")]);
}

#[test]
fn retiring_and_enqueueing_in_different_stages_is_told_once() {
    let mut app = App::new();
    app.add_plugins(LifecyclePlugin::default().with_recycling::<A, ()>())
        .add_systems(Update, |mut queue: ResMut<RecycleQueue<A>>| {
            queue.enqueue(A(0));
        })
        .add_systems(
            PostUpdate,
            |mut queue: ResMut<RecycleQueue<A>>, all: Query<Entity, With<A>>| {
                all.iter().for_each(|bullet| queue.retire(bullet));
            },
        );
    let warnings = logged(|| (0..300).for_each(|_| app.update()));
    assert_one(&warnings, &["`RecycleQueue<A>`", "same schedule"]);
}
