//! What the changes of a lane do, apart from their values.

use core::{panic::Location, ptr};

use bevy_ecs::{
    archetype::ArchetypeId,
    bundle::BundleId,
    component::{ComponentId, StorageType},
    prelude::*,
};

use super::{Applier, Site};
use crate::{
    bundle::{Effect, Kind, Shape},
    plan::{Audience, Subject, Verdict, cure, may_be_watched},
    report::reasons,
};

/// Who recorded a set of changes, and under which ordering rule.
pub struct Origin {
    /// The system's path, or nothing where it is unknown.
    pub system: &'static str,
    /// Whether the attribute says `relaxed`.
    pub relaxed: bool,
    /// Whether the system looks like an observer.
    pub observes: bool,
}

impl Origin {
    pub(crate) const UNKNOWN: &'static Self = &Self {
        system: "",
        relaxed: false,
        observes: false,
    };

    #[inline]
    pub(crate) fn site(
        &self,
        operation: &'static str,
        location: &'static Location<'static>,
    ) -> Site {
        Site {
            system: self.system,
            location,
            operation,
        }
    }
}

/// The line of a call. One that is quiet about dead entities has none.
pub(crate) type Caller = Option<&'static Location<'static>>;

#[derive(Clone, Copy)]
pub(crate) enum Callers {
    One(Caller),
    Chain(&'static [Caller]),
}

impl Callers {
    pub(crate) const QUIET: Self = Self::One(None);

    /// Tells this call from others of its type. It is zero, or aligned like a pointer.
    #[inline]
    pub(crate) fn address(self) -> usize {
        match self {
            Self::One(caller) => caller.map_or(0, |location| ptr::from_ref(location).addr()),
            Self::Chain(callers) => callers.as_ptr().addr(),
        }
    }

    /// That of the first part which has one.
    #[inline]
    pub(crate) fn first(self) -> Caller {
        match self {
            Self::One(caller) => caller,
            Self::Chain(callers) => callers.iter().find_map(|&it| it),
        }
    }

    pub(super) fn of_part(self, part: usize) -> Caller {
        match self {
            Self::One(caller) => caller,
            Self::Chain(callers) => *callers.get(part)?,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub(crate) shape: &'static Shape,
    pub(crate) callers: Callers,
    pub(crate) origin: &'static Origin,
    pub(crate) kind: Kind,
    pub(crate) effect: Effect,
}

impl Operation {
    #[inline]
    pub(crate) fn new(shape: &'static Shape, callers: Callers, origin: &'static Origin) -> Self {
        Self {
            shape,
            callers,
            origin,
            kind: shape.kind(),
            effect: (shape.ty.effect)(),
        }
    }

    /// That of this chain's tail. Its callers still count from the chain's first part.
    #[inline]
    pub(super) fn of_tail(&self, shape: &'static Shape) -> Self {
        match self.effect {
            Effect::None => Self {
                shape,
                kind: Kind::Insert,
                ..*self
            },
            _ => Self::new(shape, self.callers, self.origin),
        }
    }

    /// A relaxed chain is one tuple whoever watches, which merging part by part cannot promise.
    #[inline]
    pub(crate) fn stays_whole(&self) -> bool {
        self.origin.relaxed && self.shape.is_chain()
    }

    /// Whether a change that misses is reported.
    pub(crate) fn is_loud(&self) -> bool {
        (0..self.shape.len()).any(|part| self.callers.of_part(part).is_some())
    }

    pub(super) fn subject(&self, bundle: BundleId) -> Subject {
        match self.kind {
            Kind::Spawn if !self.shape.is_chain() => Subject::Spawn(bundle),
            Kind::Spawn | Kind::Insert => Subject::Insert(bundle),
            Kind::Remove | Kind::Despawn => Subject::Remove(bundle),
        }
    }

    /// Who sees these changes, unless Bevy's batches cannot take them. Not for despawns.
    ///
    /// `lands` tells whether the first of them is sure to, before any code that is not trusted runs.
    pub(crate) fn judge(&self, cx: &mut Applier, lands: bool) -> Option<Verdict> {
        if self.effect != Effect::None || cx.after_panic() {
            return None;
        }
        let bundle = self.register(cx, lands, false)?;
        Some(self.subject(bundle).judge(cx.world))
    }

    /// The bundle's id, unless it is too early to register it. With `at_once`, all parts of a chain
    /// land if the first does, whoever watches.
    #[inline]
    pub(super) fn register(
        &self,
        cx: &mut Applier,
        lands: bool,
        at_once: bool,
    ) -> Option<BundleId> {
        let mut id = self.shape.ty.id_in(cx.world);
        if id.is_none() && lands {
            let may_register = |world: &World, components: &[ComponentId]| {
                // Bevy takes no more requirements for a component that some entity has had.
                let index = world.archetypes().component_index();
                at_once
                    || !self.shape.is_chain()
                    || components.iter().all(|id| index.contains_key(id))
                    || !may_be_watched(world, components, self.kind == Kind::Spawn)
            };
            cx.catch(|cx| id = self.shape.ty.register(cx.world, &may_register));
        }
        id
    }

    /// Whether the change takes `target` out of a storage of this type. One that only overwrites
    /// values gains nothing from sorting or from looking ahead.
    pub(crate) fn moves(
        &self,
        world: &World,
        target: Entity,
        storage: Option<StorageType>,
    ) -> bool {
        let Ok(entity) = world.get_entity(target) else {
            return false;
        };
        let bundle = self.shape.ty.id_in(world);
        let Some(bundle) = bundle.filter(|_| self.kind != Kind::Despawn) else {
            return true;
        };
        let storage_of = |id| world.components().get_info(id).map(|it| it.storage_type());
        self.subject(bundle).components(world).iter().any(|&id| {
            entity.contains_id(id) == (self.kind == Kind::Remove)
                && (storage.is_none() || storage_of(id) == storage)
        })
    }

    /// What the report calls these changes.
    pub(crate) fn name(&self) -> &'static str {
        match self.kind {
            Kind::Spawn => "spawn",
            Kind::Insert => "insert",
            Kind::Remove => "remove",
            Kind::Despawn => "despawn",
        }
    }

    /// Why some of them were [unbatched](Self::unbatched). For despawns, `watched` is one's archetype.
    pub(crate) fn explain(&self, world: &World, watched: Option<ArchetypeId>) -> String {
        let parts =
            (self.shape.parts()).filter_map(|part| Some(self.subject(part.ty.id_in(world)?)));
        let mut subjects = watched.map(Subject::Despawn).into_iter().chain(parts);
        match (subjects.find_map(|it| it.first_watched(world)), self.effect) {
            (_, Effect::Other) => "an effect, such as `children![]`, runs for each: spawn the children with `ChildOf`".to_owned(),
            (Some(component), _) => format!(
                "a hook or an observer watches a component{}: {}",
                reasons::names(world, &[component]),
                cure(world),
            ),
            (None, Effect::Derived) => "an optional field or a child arrives by itself, since it is watched or seldom set: \
                 use a bundle type for each common case".to_owned(),
            (None, Effect::None) => format!("a hook or an observer watches the entity or its children: {}", cure(world)),
        }
    }

    /// How many of `count` changes to `targets` have an effect, or are seen by a watcher that is not
    /// trusted. Not for despawns. A bundle that is not registered yet has no answer.
    pub(crate) fn unbatched(
        &self,
        world: &World,
        targets: &[Entity],
        count: usize,
    ) -> Option<usize> {
        if self.effect != Effect::None {
            return Some(count);
        }
        let judge = |shape: &Shape| Some(self.subject(shape.ty.id_in(world)?).judge(world));
        // A chain that has only gone part by part is not registered as a whole.
        let verdict = judge(self.shape).or_else(|| {
            let mut parts = self.shape.parts().filter_map(judge);
            parts.find(|it| it.audience() == Audience::Anybody || it.is_personal())
        })?;
        let is_watched =
            |&&target: &&Entity| verdict.audience_of(world, target) == Audience::Anybody;
        Some(match verdict.audience() {
            Audience::Anybody => count,
            _ => targets.iter().filter(is_watched).count(),
        })
    }
}
