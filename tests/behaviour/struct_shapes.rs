//! `#[derive(SpawnBundle)]` on every struct that people write.

#![deny(warnings)]

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;

/// How many components the bundle gives an entity.
fn width(bundle: impl Bundle) -> usize {
    World::new().spawn(bundle).archetype().component_count()
}

#[derive(Component, Default)]
struct N<const I: usize>;

#[test]
fn generics_with_bounds_defaults_and_where_clauses() {
    #[derive(SpawnBundle)]
    struct Generic<T: Component, U = B, const I: usize = 3>
    where
        U: Bundle,
        Self: Sized,
    {
        t: T,
        #[spawn(default)]
        u: U,
        #[spawn(skip)]
        n: N<I>,
        #[spawn(default = C(Self::SIZE))]
        c: C,
    }

    impl<T: Component, U: Bundle, const I: usize> Generic<T, U, I> {
        const SIZE: u32 = I as u32;
    }

    #[derive(SpawnBundle)]
    struct Outer<T: Component> {
        #[spawn(nested)]
        generic: Generic<T>,
        #[spawn(nested)]
        unit: Unit,
    }

    let generic = Generic::<A>::builder().t(A(1)).build();
    assert_eq!(generic.c, C(3));
    assert_eq!(
        width(Outer::builder().generic(generic).unit(Unit).build()),
        4
    );
    let mut world = World::new();
    assert_eq!(
        world
            .spawn_batch([Generic::<A, (), 1>::builder().t(A(1)).build()])
            .count(),
        1
    );
}

#[test]
fn generic_fields_need_no_bounds() {
    #[derive(Component)]
    struct Wrapper<T>(T);

    #[derive(SpawnBundle)]
    struct Inner<T> {
        t: T,
    }

    #[derive(SpawnBundle)]
    struct Outer<T, I: Iterator, N> {
        #[spawn(nested)]
        inner: Inner<T>,
        wrapped: Option<Wrapper<T>>,
        item: I::Item,
        #[spawn(nested)]
        any: N,
    }

    #[derive(SpawnBundle)]
    struct Top<N> {
        #[spawn(nested)]
        outer: Outer<A, std::iter::Empty<B>, N>,
    }

    let outer = Outer::builder()
        .inner(Inner { t: A(0) })
        .wrapped(Wrapper(A(1)))
        .item(B(0))
        .any(Unit);
    assert_eq!(
        width(Top {
            outer: outer.build()
        }),
        3
    );
}

#[derive(SpawnBundle)]
struct Unit;

#[test]
fn unit_and_empty_structs() {
    #[derive(SpawnBundle)]
    struct Empty {}

    assert_eq!(
        width((Unit::builder().build(), Empty::builder().build())),
        0
    );
}

#[test]
fn cfg_raw_identifiers_and_awkward_names() {
    #[derive(SpawnBundle)]
    struct Awkward {
        #[cfg(any())]
        absent: Missing,
        #[cfg_attr(test, spawn(default))]
        value: N<0>,
        r#type: Option<A>,
        build: B,
        builder: C,
        #[spawn(skip)]
        _marker: Tag,
        #[spawn(rename = r#fn, default)]
        new: N<1>,
    }

    #[derive(SpawnBundle)]
    struct Renamed {
        #[spawn(default, rename = version)]
        build: A,
    }

    let awkward = Awkward::builder()
        .build(B(1))
        .maybe_type(Some(A(1)))
        .r#fn(N)
        .builder(C(1))
        .build();
    assert_eq!(width(awkward), 6);
    assert_eq!(Renamed::builder().version(A(2)).build().build, A(2));
}

/// Public, so that privacy is checked as for a library.
pub mod library {
    use bevy_ecs::prelude::*;
    use lifecycle as renamed;

    #[derive(Component, Default)]
    struct Secret;

    #[derive(Component)]
    struct Hidden<T>(Option<T>);

    /// Shows none of its fields.
    #[derive(renamed::SpawnBundle)]
    #[spawn(crate = renamed)]
    pub struct Opaque<T: Send + Sync + 'static> {
        name: Name,
        #[spawn(default)]
        secret: Secret,
        #[spawn(skip, default = Hidden(None))]
        hidden: Hidden<T>,
    }
}

#[test]
fn private_fields_in_a_public_struct() {
    let opaque = library::Opaque::<u8>::builder()
        .name(Name::new("box"))
        .build();
    assert_eq!(World::new().spawn_batch([opaque]).count(), 1);
}

#[allow(dead_code, non_camel_case_types, non_upper_case_globals, unused_macros)]
mod hostile {
    struct Option;
    struct Some;
    struct None;
    struct Vec;
    struct Set;
    struct Unset;
    trait Default {}
    trait Into {}
    trait Iterator {}
    trait Bundle {}
    trait Send {}
    mod core {}
    mod diagnostic {}
    mod std {}
    mod lifecycle {}
    mod bevy_ecs {}
    macro_rules! unreachable {
        () => {};
    }

    #[derive(::lifecycle::SpawnBundle)]
    pub struct Shadowed {
        #[spawn(into)]
        pub a: super::A,
        #[spawn(default)]
        pub b: super::B,
        pub c: ::core::option::Option<super::C>,
    }
}

#[test]
fn a_module_that_shadows_the_prelude() {
    assert_eq!(
        width(hostile::Shadowed::builder().a(A(1)).c(C(1)).build()),
        3
    );
}

#[test]
fn structs_made_by_macro_rules() {
    macro_rules! archetype {
        ($vis:vis $name:ident { $($(#[$attr:meta])* $field:ident: $ty:ty),* } $default:expr) => {
            #[derive(SpawnBundle)]
            $vis struct $name {
                $($(#[$attr])* $field: $ty,)*
                #[spawn(default = $default)]
                own: C,
            }
        };
    }
    archetype!(pub Made { a: A, b: Option<B>, #[spawn(skip)] tag: Tag } C(a.0));

    let made = Made::builder().a(A(4)).b(B(1)).build();
    assert_eq!(made.own, C(4));
    assert_eq!(width(made), 4);
}

#[test]
fn forty_fields() {
    macro_rules! wide {
        ($($required:ident $a:literal $optional:ident $b:literal)*) => {{
            #[derive(SpawnBundle)]
            struct Wide {
                $($required: N<$a>, #[spawn(default)] $optional: N<$b>,)*
            }
            Wide::builder()$(.$required(N))*.build()
        }};
    }
    let wide = wide! {
        f0 0 f1 1 f2 2 f3 3 f4 4 f5 5 f6 6 f7 7 f8 8 f9 9
        f10 10 f11 11 f12 12 f13 13 f14 14 f15 15 f16 16 f17 17 f18 18 f19 19
        f20 20 f21 21 f22 22 f23 23 f24 24 f25 25 f26 26 f27 27 f28 28 f29 29
        f30 30 f31 31 f32 32 f33 33 f34 34 f35 35 f36 36 f37 37 f38 38 f39 39
    };
    assert_eq!(width(wide), 40);
}

#[test]
fn an_expression_from_macro_rules_keeps_its_precedence() {
    macro_rules! same {
        ($value:expr) => {
            $value
        };
    }
    macro_rules! archetype {
        ($sum:expr) => {
            #[derive(SpawnBundle)]
            struct Made {
                #[spawn(default = A($sum * 2))]
                a: A,
                #[spawn(default = B(same!($sum * 3) + Self::ZERO))]
                b: B,
                #[spawn(skip)]
                n: N<{ $sum * 2 }>,
            }
        };
    }
    archetype!(3 + 2);
    impl Made {
        const ZERO: u32 = 0;
    }

    let Made { a, b, n: N::<10> } = Made::builder().build();
    assert_eq!((a, b), (A(10), B(15)));
}
