//! Archetypes with optional fields.

use super::*;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
struct Anchor(u32);

#[derive(Component)]
#[require(Anchor(5))]
struct Image;

#[derive(Component)]
#[require(Tag)]
struct Homing;

#[derive(SpawnBundle)]
struct Bullet {
    a: A,
    image: Image,
    b: Option<B>,
    c: Option<C>,
    anchor: Option<Anchor>,
    homing: Option<Homing>,
}

/// Each of four bits sets one field.
fn bullet(i: u32, fields: u32) -> Bullet {
    let has = |bit: u32| fields & (1 << bit) != 0;
    Bullet {
        a: A(i),
        image: Image,
        b: has(0).then_some(B(i)),
        c: has(1).then_some(C(i)),
        anchor: has(2).then_some(Anchor(i)),
        homing: has(3).then_some(Homing),
    }
}

#[test]
fn a_reused_entity_ends_as_a_spawned_one_whatever_fields_it_had() {
    let mut world = world_for::<Bullet>();
    let entity = turn(&mut world, &[], [bullet(0, 15)])[0];
    let changes = (0..16).flat_map(|from| (0..16).flat_map(move |to| [from, to]));
    for (i, fields) in (100..).zip(changes) {
        world.clear_trackers();
        assert_eq!(turn(&mut world, &[entity], [bullet(i, fields)]), [entity]);

        let spawned = world.spawn(bullet(i, fields)).id();
        let [ours, bevys] = world.entity([entity, spawned]).map(|it| {
            let values = it.components::<(&A, Option<&B>, Option<&C>, &Anchor)>();
            let is_added = (it.get_ref::<A>().unwrap().is_added())
                && it.get_ref::<B>().is_none_or(|it| it.is_added())
                && it.get_ref::<C>().is_none_or(|it| it.is_added());
            (it.archetype().id(), values, is_added)
        });
        assert_eq!(ours, bevys, "value {i}");
        world.despawn(spawned);
    }
}

#[test]
fn a_value_prefers_an_entity_with_the_same_fields() {
    let mut world = world_for::<Bullet>();
    let old = turn(&mut world, &[], (0..16).map(|i| bullet(i, i)));
    let mut new = turn(&mut world, &old, (0..16).map(|i| bullet(i, 15 - i)));
    new.reverse();
    assert_eq!(new, old);
    assert_eq!(world.removed::<B>().count(), 0);
}

#[test]
fn archetypes_that_are_spawned_beside_reused_ones_are_reused_in_their_turn() {
    for size in SIZES {
        let mut world = world_for::<(Bullet, Bounds)>();
        let values = |count| (0..count).map(|i| (bullet(i, i), Bounds(i)));
        let first = turn(&mut world, &[], values(size));
        let second = turn(&mut world, &first, values(2 * size));
        turn(&mut world, &second, values(2 * size));
        let counters = counters::<(Bullet, Bounds)>(&world);
        assert_eq!(
            [counters.reused, counters.spawned],
            [3 * size, 2 * size].map(u64::from)
        );
        assert_counters!(&world, reused: 3 * size, spawned: 2 * size, inserted: 0, removed: 0);
    }
}

#[test]
fn a_field_that_a_trusted_observer_watches_neither_comes_nor_goes() {
    let mut world = world_for::<Bullet>();
    world.add_observer(|_: On<Add<Tag>>| {});
    trust_watchers(&mut world);
    let mut old = turn(&mut world, &[], [bullet(0, 0)]);
    for (fields, is_reused) in [(8, false), (9, true), (1, false), (0, true)] {
        let new = turn(&mut world, &old, [bullet(0, fields)]);
        assert_eq!((new.len(), new == old), (1, is_reused));
        assert_eq!(world.entity(new[0]).contains::<Tag>(), fields >= 8);
        old = new;
    }
    assert_eq!(counters::<Bullet>(&world).watched, 2);
}

#[test]
fn a_field_that_the_game_watches_comes_and_goes_with_its_entity() {
    #[derive(Resource, Default)]
    struct Seen(Vec<(bool, B)>);

    let mut world = world_for::<Bullet>();
    world.init_resource::<Seen>();
    world.add_observer(|add: On<Add<B>>, all: Query<&B>, mut seen: ResMut<Seen>| {
        seen.0.push((true, *all.get(add.entity).unwrap()));
    });
    world.add_observer(
        |end: On<Despawn<B>>, all: Query<&B>, mut seen: ResMut<Seen>| {
            seen.0.push((false, *all.get(end.entity).unwrap()));
        },
    );
    let old = turn(&mut world, &[], [bullet(0, 1), bullet(1, 0)]);
    let new = turn(&mut world, &old, [bullet(2, 3), bullet(3, 0)]);

    assert_eq!(new[1], old[1]);
    assert_eq!(values::<C>(&mut world), [C(2)]);
    let seen = &world.resource::<Seen>().0;
    assert_eq!(seen, &[(true, B(0)), (false, B(0)), (true, B(2))]);
    assert_eq!(counters::<Bullet>(&world).watched, 1);
}

#[test]
fn a_field_of_any_alignment_is_reused() {
    #[derive(Component)]
    #[repr(align(64))]
    struct Wide;

    #[derive(SpawnBundle)]
    struct Odd {
        a: A,
        wide: Option<Wide>,
    }

    let mut world = world_for::<Odd>();
    let odd = |i| Odd {
        a: A(i),
        wide: Some(Wide),
    };
    let old = turn(&mut world, &[], [odd(0)]);
    assert_eq!(turn(&mut world, &old, [odd(1)]), old);
    assert_eq!(count::<With<Wide>>(&mut world), 1);
    assert_eq!(values::<A>(&mut world), [A(1)]);
}
