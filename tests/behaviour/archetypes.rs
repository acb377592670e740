//! `#[derive(SpawnBundle)]`: the field forms, and the struct as a bundle.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::{prelude::*, spawn::SpawnOneRelated};
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[derive(Component, Debug, PartialEq)]
struct Shield(u32);

impl From<u8> for Shield {
    fn from(strength: u8) -> Self {
        Self(strength.into())
    }
}

#[derive(SpawnBundle, Debug, PartialEq)]
struct Ship {
    a: A,
    #[spawn(default)]
    b: B,
    #[spawn(default = C(a.0 + b.0))]
    c: C,
    #[spawn(skip)]
    tag: Tag,
}

#[derive(SpawnBundle)]
struct Fighter {
    #[spawn(nested, default = Ship::builder().a(A(0)).build())]
    ship: Ship,
    #[spawn(into)]
    shield: Option<Shield>,
    #[spawn(into, rename = called, default = "fighter".into())]
    name: Name,
}

fn ship(i: u32) -> Ship {
    Ship::builder().a(A(i)).build()
}

#[test]
fn setters_in_any_order_and_defaults_that_read_earlier_fields() {
    assert_eq!(
        ship(1),
        Ship {
            a: A(1),
            b: B(0),
            c: C(1),
            tag: Tag
        }
    );
    assert_eq!(Ship::builder().b(B(2)).a(A(1)).build().c, C(3));
    assert_eq!(Ship::builder().c(C(9)).a(A(1)).b(B(2)).build().c, C(9));

    let fighter = Fighter::builder().called("ace").shield(3_u8).build();
    assert_eq!(
        (fighter.name.as_str(), fighter.shield),
        ("ace", Some(Shield(3)))
    );
    assert_eq!(Fighter::builder().build().name.as_str(), "fighter");
}

#[test]
fn optional_fields_with_defaults() {
    #[derive(SpawnBundle)]
    struct Options {
        #[spawn(default = Some(A(1)), rename = first)]
        a: Option<A>,
        #[spawn(default)]
        b: Option<B>,
        #[spawn(skip, default = a.map(|a| C(a.0)))]
        c: Option<C>,
    }

    let parts = |it: Options| (it.a, it.b, it.c);
    assert_eq!(
        parts(Options::builder().build()),
        (Some(A(1)), None, Some(C(1)))
    );
    assert_eq!(
        parts(
            Options::builder()
                .maybe_first(None)
                .maybe_b(Some(B(2)))
                .build()
        ),
        (None, Some(B(2)), None)
    );
}

#[test]
fn the_default_of_a_field_that_is_set_is_never_evaluated() {
    fn expensive() -> A {
        panic!("evaluated")
    }

    #[derive(SpawnBundle)]
    struct Lazy {
        #[spawn(default = expensive())]
        a: A,
    }

    assert_eq!(Lazy::builder().a(A(1)).build().a, A(1));
}

#[test]
fn it_is_a_real_bundle() {
    #[derive(Bundle)]
    struct Bevys {
        ship: Ship,
        shield: Shield,
    }

    let mut world = World::new();
    world.spawn_batch((0..3).map(ship));
    world.spawn((ship(3), Shield(0)));
    world.spawn(Bevys {
        ship: ship(4),
        shield: Shield(0),
    });
    let mut entity = world.spawn(Shield(0));
    assert_eq!(entity.insert(ship(5)).take::<Ship>(), Some(ship(5)));
    entity.insert(ship(6)).remove::<Ship>();
    assert_eq!(entity.archetype().component_count(), 1);

    run(&mut world, |mut commands: DeferredCommands| {
        (5..45).for_each(|i| _ = commands.spawn(ship(i)))
    });
    assert!(values::<C>(&mut world).into_iter().eq((0..45).map(C)));
    assert_eq!(count::<(With<A>, With<B>, With<Tag>)>(&mut world), 45);
    #[cfg(not(feature = "track_location"))]
    assert_counters!(&world, unbatched: 0);
}

#[test]
fn required_components_come_along() {
    #[derive(Component, Default)]
    #[require(A(7), B(7))]
    struct Needy;

    #[derive(SpawnBundle)]
    struct Archetype {
        #[spawn(skip)]
        needy: Needy,
        b: Option<B>,
    }

    let mut world = World::new();
    world.spawn(Archetype::builder().b(B(1)).build());
    world.spawn(Archetype::builder().build());
    assert_eq!(
        (values(&mut world), values(&mut world)),
        (vec![A(7); 2], vec![B(1), B(7)])
    );
}

#[test]
fn a_shield_is_given_only_sometimes() {
    #[deferred]
    fn launch(mut commands: Commands) {
        for i in 0..600 {
            commands.spawn(
                Fighter::builder()
                    .ship(ship(i))
                    .maybe_shield((i % 3 == 0).then_some(Shield(i)))
                    .build(),
            );
        }
    }

    let mut world = World::new();
    run(&mut world, launch);
    let mut shielded = world.query::<(&A, &Shield)>();
    assert!(
        shielded
            .iter(&world)
            .all(|(a, shield)| a.0 == shield.0 && a.0 % 3 == 0)
    );
    assert_eq!(
        (
            count::<With<Shield>>(&mut world),
            count::<With<A>>(&mut world)
        ),
        (200, 600)
    );
}

#[test]
fn none_and_remove_leave_an_optional_component_alone() {
    let mut world = World::new();
    let mut entity = world.spawn(Shield(1));
    entity
        .insert(Fighter::builder().build())
        .remove::<Fighter>();
    assert_eq!(
        (entity.get::<Shield>(), entity.get::<A>()),
        (Some(&Shield(1)), None)
    );
}

#[test]
fn no_nesting_loses_an_optional_component_or_a_child() {
    #[derive(SpawnBundle)]
    struct Carrier<Escort: Bundle> {
        escort: Escort,
        cargo: Option<Counted>,
    }

    #[derive(SpawnBundle)]
    struct Flagship {
        #[spawn(nested)]
        fighter: Fighter,
        wing: SpawnOneRelated<ChildOf, Fighter>,
    }

    #[derive(SpawnBundle)]
    struct Wrapper<T>
    where
        T: Bundle,
    {
        inner: (T, ()),
    }

    let (mut world, drops) = (World::new(), Drops::default());
    let values = drops.clone();
    run(&mut world, move |mut commands: DeferredCommands| {
        let fighter = || Fighter::builder().shield(1_u8).build();
        let flagship = || {
            Flagship::builder()
                .fighter(fighter())
                .wing(Children::spawn_one(fighter()))
                .build()
        };
        (0..40).for_each(|_| _ = commands.spawn(flagship()));
        for _ in 0..40 {
            let carrier = Carrier::builder()
                .escort(children![flagship()])
                .cargo(values.value())
                .build();
            commands.spawn(Wrapper::builder().inner((carrier, ())).build());
        }
    });
    assert_eq!(
        (
            count::<With<Shield>>(&mut world),
            count::<With<Children>>(&mut world)
        ),
        (160, 120)
    );
    assert_eq!(
        (count::<With<Counted>>(&mut world), drops.alive()),
        (40, 40)
    );
}

#[derive(Component)]
struct Second(#[expect(dead_code, reason = "only dropped")] Counted);

#[test]
fn an_optional_component_is_dropped_once_when_it_cannot_land() {
    #[derive(SpawnBundle)]
    struct Doomed {
        a: A,
        first: Option<Counted>,
        second: Option<Second>,
    }

    let (mut world, drops) = (World::new(), Drops::default());
    let doomed = || {
        Doomed::builder()
            .a(A(0))
            .first(drops.value())
            .second(Second(drops.value()))
            .build()
    };
    let observer = world
        .add_observer(|add: On<Add<A>>, mut commands: Commands| {
            commands.entity(add.entity).despawn()
        })
        .id();
    world.spawn(doomed());
    assert_eq!((drops.dropped(), drops.alive()), (2, 0));

    world.despawn(observer);
    world.add_observer(|_: On<Add<Counted>>| -> () { resume_unwind(Box::new(())) });
    assert!(catch_unwind(AssertUnwindSafe(|| _ = world.spawn(doomed()))).is_err());
    assert_eq!((drops.dropped(), drops.alive()), (3, 1));
}

#[test]
fn an_abandoned_builder_and_a_default_that_panics_drop_each_value_once() {
    fn broken() -> A {
        resume_unwind(Box::new(()))
    }

    #[derive(SpawnBundle)]
    struct Fallible {
        before: Counted,
        #[spawn(default = broken())]
        a: A,
        after: Second,
    }

    let drops = Drops::default();
    drop(Fallible::builder().before(drops.value()));
    assert_eq!(drops.dropped(), 1);

    let builder = Fallible::builder()
        .after(Second(drops.value()))
        .before(drops.value());
    assert!(catch_unwind(AssertUnwindSafe(|| builder.build())).is_err());
    assert_eq!((drops.dropped(), drops.alive()), (3, 0));
}

#[test]
fn a_field_with_a_default_can_be_set_only_sometimes() {
    #[derive(SpawnBundle)]
    struct Enemy {
        #[spawn(default = A(7))]
        health: A,
    }

    let health = |given| Enemy::builder().maybe_health(given).build().health;
    assert_eq!([health(Some(A(1))), health(None)], [A(1), A(7)]);
}
