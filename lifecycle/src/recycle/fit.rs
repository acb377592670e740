//! Whether a retired entity can take a new value without anybody being able to tell, and how.

use bevy_ecs::{
    archetype::{Archetype, ArchetypeId},
    component::{ComponentId, Components},
    observer::ObservedBy,
    prelude::*,
    relationship::RelationshipAccessor,
};

use crate::{
    apply::{Audience, audience_at, audience_of_reuse},
    compat::{
        components::{Ids, info, those, with_required},
        moments::Moments,
        renderer::Bounds,
    },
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
    Late,
}

/// Lists the components of one `Keep` bundle, as far as the world knows them.
pub(crate) type Keep = fn(&Components, &mut Vec<ComponentId>);

/// A refusal that holds for a whole archetype, and the components that it is due to.
#[derive(Clone)]
pub(super) struct Flaw(pub(super) Refusal, pub(super) Ids);

/// The entities of one archetype that were last given a value with the `given` components.
pub(super) struct Body<'a> {
    pub(super) world: &'a World,
    pub(super) archetype: &'a Archetype,
    pub(super) given: &'a [ComponentId],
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

    /// The bounds that it would keep, if the engine gives it any.
    pub(super) fn kept_bounds(&self, is_renewed: bool) -> Option<Bounds> {
        let own = with_required(self.world, self.given);
        Bounds::of(self.world, self.archetype, is_renewed).filter(|it| !own.contains(&it.id))
    }

    pub(super) fn flaw(&self, kept: &[ComponentId]) -> Option<Flaw> {
        let own = with_required(self.world, self.given);
        let kept = with_required(self.world, kept);
        let held = self.archetype.components();
        let is_gained = |id| !own.contains(&id) && !kept.contains(&id);
        let flaws = [
            Flaw(Refusal::Linked, those(held, |id| self.is_link(id))),
            Flaw(Refusal::Lost, those(&own, |id| !held.contains(&id))),
            Flaw(Refusal::Gained, those(held, is_gained)),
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

    /// What must leave it to end with exactly the components of a `new` value.
    ///
    /// `None` if anybody would see a component come or go. Even a trusted watcher has only agreed
    /// to an entity's whole life or none of it. The renderer, for one, breaks on an entity that
    /// loses its sprite, keeps the link to its twin, and gets another.
    pub(super) fn refit(&self, new: &[ComponentId], kept: &[ComponentId]) -> Option<Ids> {
        let mut staying = those(self.given, |id| new.contains(&id));
        staying.extend_from_slice(kept);
        let staying = with_required(self.world, &staying);
        // One that the old value gave and the new one only requires must come back as its default.
        let leaving = those(self.archetype.components(), |id| {
            !staying.contains(&id) || (self.given.contains(&id) && !new.contains(&id))
        });
        let mut differing = with_required(self.world, new);
        differing.retain(|id| !self.archetype.contains(*id));
        differing.extend_from_slice(&leaving);
        let is_unseen = audience_at(self.world, Moments::all(), &differing) == Audience::Nobody;
        (is_unseen || differing.is_empty()).then_some(leaving)
    }
}

/// Whether these components can be written straight into their storage, and need not be inserted.
pub(super) fn can_overwrite(world: &World, components: &[ComponentId]) -> bool {
    components.iter().all(|&id| info(world, id).mutable())
        && audience_at(world, Moments::REPLACEMENT, components) == Audience::Nobody
}

/// How many of these components are relationships.
pub(super) fn relationships(world: &World, components: &[ComponentId]) -> usize {
    let is_one = |&&id: &&ComponentId| info(world, id).relationship_accessor().is_some();
    components.iter().filter(is_one).count()
}

/// Whether a watcher that is not trusted would miss an entity of these components go and come.
pub(super) fn is_watched(world: &World, components: &[ComponentId]) -> bool {
    audience_of_reuse(world, components) == Audience::Anybody
}

/// The refusal of an entity that [`is_watched`].
pub(super) fn watched(world: &World, components: &[ComponentId]) -> Option<Flaw> {
    // An observer that names no component watches even the empty list.
    let is_named = |id| is_watched(world, &[id]) && !is_watched(world, &[]);
    is_watched(world, components).then(|| Flaw(Refusal::Watched, those(components, is_named)))
}
