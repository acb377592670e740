//! Whether a retired entity can take a new value without anybody being able to tell, and how.

use bevy_ecs::{
    archetype::{Archetype, ArchetypeId},
    component::{ComponentId, ComponentInfo, Components},
    observer::ObservedBy,
    prelude::*,
    relationship::RelationshipAccessor,
};

use super::{
    moments::Moments,
    watchers::{Audience, audience_at, audience_of_reuse},
};

/// Why a retired entity is not reused.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Refusal {
    Foreign,
    Gained,
    Lost,
    Linked,
    Watched,
    Unsuited,
}

/// Lists the components of one `Keep` bundle, as far as the world knows them.
pub(crate) type Keep = fn(&Components, &mut Vec<ComponentId>);

/// A refusal that holds for an archetype for good, and the components that it is due to.
pub(super) struct Flaw(pub(super) Refusal, pub(super) Vec<ComponentId>);

/// The entities of one archetype that were last given a value with the `given` components.
pub(super) struct Body<'a> {
    world: &'a World,
    archetype: &'a Archetype,
    given: &'a [ComponentId],
}

impl<'a> Body<'a> {
    pub(super) fn new(world: &'a World, archetype: ArchetypeId, given: &'a [ComponentId]) -> Self {
        Self {
            world,
            archetype: &world.archetypes()[archetype],
            given,
        }
    }

    /// The components of `keep` that it has.
    pub(super) fn kept(&self, keep: &[Keep]) -> Vec<ComponentId> {
        let mut kept = Vec::new();
        (keep.iter()).for_each(|list| list(self.world.components(), &mut kept));
        kept.retain(|&id| self.archetype.contains(id));
        kept
    }

    pub(super) fn flaw(&self, kept: &[ComponentId]) -> Option<Flaw> {
        let own = with_required(self.world, self.given);
        let kept = with_required(self.world, kept);
        let held = self.archetype.components();
        let flaws = [
            Flaw(Refusal::Linked, those(held, |id| self.is_link(id))),
            Flaw(Refusal::Lost, those(&own, |id| !held.contains(&id))),
            Flaw(
                Refusal::Gained,
                those(held, |id| !own.contains(&id) && !kept.contains(&id)),
            ),
        ];
        flaws.into_iter().find(|flaw| !flaw.1.is_empty())
    }

    /// Whether this component ties the entity to others in a way that a new value would not undo.
    fn is_link(&self, id: ComponentId) -> bool {
        match info(self.world, id).relationship_accessor() {
            Some(RelationshipAccessor::Relationship { .. }) => !self.given.contains(&id),
            Some(RelationshipAccessor::RelationshipTarget { .. }) => true,
            None => Some(id) == self.world.component_id::<ObservedBy>(),
        }
    }

    /// What it takes to end with exactly the components of a `new` value.
    pub(super) fn refit(&self, new: &[ComponentId], kept: &[ComponentId]) -> Refit {
        let mut staying = those(self.given, |id| new.contains(&id));
        staying.extend(kept);
        let staying = with_required(self.world, &staying);
        // One that the old value gave and the new one only requires must come back as its default.
        let leaving = those(self.archetype.components(), |id| {
            !staying.contains(&id) || (self.given.contains(&id) && !new.contains(&id))
        });
        let mut differing = with_required(self.world, new);
        differing.retain(|&id| !self.archetype.contains(id));
        differing.extend(&leaving);
        Refit {
            is_mutable: new.iter().all(|&id| info(self.world, id).mutable()),
            leaving,
            differing,
        }
    }
}

/// The way from one [`Body`] to a value's components.
pub(super) struct Refit {
    is_mutable: bool,
    pub(super) leaving: Vec<ComponentId>,
    /// The components that leave, and those that arrive.
    differing: Vec<ComponentId>,
}

/// What the watchers allow of a [`Refit`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Overwrite,
    Insert,
    /// Even a trusted watcher has only agreed to an entity's whole life or none of it. The
    /// renderer, for one, breaks on an entity that loses its sprite, keeps the link to its twin,
    /// and gets another.
    Refused,
}

impl Refit {
    pub(super) fn judge(&self, world: &World, new: &[ComponentId]) -> Method {
        let is_unseen = |moments, ids| audience_at(world, moments, ids) == Audience::Nobody;
        if self.differing.is_empty() {
            match self.is_mutable && is_unseen(Moments::REPLACEMENT, new) {
                true => Method::Overwrite,
                false => Method::Insert,
            }
        } else if is_unseen(Moments::ALL, &self.differing) {
            Method::Insert
        } else {
            Method::Refused
        }
    }
}

/// Whether a watcher that is not trusted would miss an entity of these components go and come.
pub(super) fn is_watched(world: &World, components: &[ComponentId]) -> bool {
    audience_of_reuse(world, components) == Audience::Anybody
}

pub(super) fn those(ids: &[ComponentId], test: impl Fn(ComponentId) -> bool) -> Vec<ComponentId> {
    ids.iter().copied().filter(|&id| test(id)).collect()
}

fn info(world: &World, id: ComponentId) -> &ComponentInfo {
    (world.components().get_info(id)).expect("the id is from this world")
}

fn with_required(world: &World, ids: &[ComponentId]) -> Vec<ComponentId> {
    let required = (ids.iter()).flat_map(|&id| info(world, id).required_components().iter_ids());
    let mut all: Vec<_> = required.chain(ids.iter().copied()).collect();
    all.sort_unstable();
    all.dedup();
    all
}
