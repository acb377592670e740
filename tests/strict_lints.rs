//! Generated code passes the lints that a strict crate turns on. `.ci/run` checks it with Clippy.

#![forbid(unsafe_code, unused_imports, missing_debug_implementations)]
#![deny(
    warnings,
    missing_docs,
    missing_copy_implementations,
    rust_2018_idioms,
    single_use_lifetimes,
    unreachable_pub,
    unused_qualifications,
    unused_results,
    clippy::all,
    clippy::pedantic,
    clippy::nursery
)]

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::{A, B, C, Tag, run};

#[derive(Component, Debug, Default)]
struct Private;

#[derive(Component, Debug)]
struct Wrapper<T>(T);

/// Every field form.
#[derive(SpawnBundle, Debug)]
pub struct Outer<T: Component> {
    /// Required.
    pub generic: T,
    wrapped: Option<Wrapper<T>>,
    #[spawn(nested)]
    inner: Inner,
    #[spawn(into, rename = called)]
    name: Option<Name>,
    #[spawn(skip)]
    _tag: Tag,
    #[spawn(default)]
    private: Private,
}

/// Nested above.
#[derive(SpawnBundle, Clone, Copy, Debug)]
pub struct Inner {
    #[spawn(default = B(1))]
    b: B,
    #[spawn(default = C(b.0))]
    c: C,
}

/// A plain system.
#[deferred]
pub fn plain(mut commands: Commands<'_, '_>) {
    const FIRST: A = A(0);
    let outer = Outer::builder()
        .generic(FIRST)
        .inner(Inner::builder().build());
    let _ = commands.spawn(outer.build()).insert(A(1)).insert(A(2));
}

/// Clippy still sees the function as its author's.
#[deferred]
#[expect(
    clippy::too_many_arguments,
    clippy::bool_comparison,
    clippy::needless_pass_by_value
)]
pub fn linted(
    mut commands: Commands<'_, '_>,
    (): (),
    (): (),
    (): (),
    (): (),
    (): (),
    (): (),
    flag: Local<'_, bool>,
) {
    let _ = commands.spawn(A(0)).insert(B(u32::from(*flag == true)));
}

/// A staged one.
#[deferred(staged, relaxed)]
pub fn staged(commands: ParallelCommands<'_, '_>) {
    commands.command_scope(|mut commands| _ = commands.spawn(A(3)).insert(Tag));
}

#[test]
fn the_code_above_also_runs() {
    let mut world = World::new();
    run(&mut world, plain);
    run(&mut world, staged);
    flush_entity_queues(&mut world);
    assert_eq!(lifecycle_tests::values::<A>(&mut world), [A(2), A(3)]);
}
