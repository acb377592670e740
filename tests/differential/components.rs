//! What programs spawn and insert.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::{A, B, C, Counted, Tag};

use crate::watchers::{added, discarded, inserted, removed, strike};

/// Names an entity in both runs, whatever its id.
#[derive(Component, Clone, Copy)]
pub struct Label(pub u32);

#[derive(Component, Clone, Copy)]
pub struct Required(pub u32);

#[derive(Component)]
#[require(Required(1))]
pub struct NeedsOne;

/// Competes with `NeedsOne`, both directly and through it.
#[derive(Component)]
#[require(Required(2), B(2))]
pub struct NeedsTwo;

#[derive(Component)]
#[component(on_add = added, on_insert = inserted, on_discard = discarded, on_remove = removed)]
pub struct Hooked(pub u32);

/// Its hook despawns the entity that it names.
#[derive(Component)]
#[component(on_insert = strike)]
pub struct Strikes(pub Entity);

#[derive(Component)]
#[relationship(relationship_target = Crew)]
pub struct Aboard(pub Entity);

/// Despawned with its ship.
#[derive(Component)]
#[relationship_target(relationship = Aboard, linked_spawn)]
pub struct Crew(Vec<Entity>);

#[derive(Component)]
#[relationship(relationship_target = Pilot)]
pub struct Flies(pub Entity);

/// One at a time.
#[derive(Component)]
#[relationship_target(relationship = Flies)]
pub struct Pilot(Entity);

/// Requires [`Echo`] from the moment that a program says so, if Bevy still agrees.
#[derive(Component)]
pub struct Late;

/// What a trusted observer's command adds to each entity that gets a `C`.
#[derive(Component, Default)]
pub struct Echo;

#[derive(SpawnBundle)]
pub struct Kit {
    a: Option<A>,
    needs: NeedsTwo,
    /// Replaces one that `needs` requires.
    b: Option<B>,
    rest: Option<(C, Counted)>,
}

impl Kit {
    pub fn of(value: u32, counted: Counted) -> Self {
        Self {
            a: (value & 1 == 0).then_some(A(value)),
            needs: NeedsTwo,
            b: (!value.is_multiple_of(3)).then_some(B(value)),
            rest: (value % 5 > 1).then_some((C(value), counted)),
        }
    }
}

#[derive(SpawnBundle)]
pub struct Squad {
    pub kit: Kit,
    pub parent: Option<ChildOf>,
}

/// Has a field that may not be merged, between two that may.
#[derive(SpawnBundle)]
pub struct Mixed<T: Bundle> {
    before: Option<A>,
    sometimes: Option<T>,
    tag: Tag,
    after: Option<Counted>,
}

impl<T: Bundle> Mixed<T> {
    pub fn of(value: u32, between: T, counted: Counted) -> Self {
        Self {
            before: Some(A(value)),
            sometimes: (!value.is_multiple_of(3)).then_some(between),
            tag: Tag,
            after: Some(counted),
        }
    }
}
