//! What the changes of a lane do, apart from their values.

use bevy_ecs::{
    bundle::BundleId,
    component::{ComponentId, StorageType},
    prelude::*,
};

use super::{Applier, Callers, Origin};
use crate::{
    bundle::{Effect, Kind, Shape},
    plan::{Subject, Verdict, may_be_watched},
};

/// A shape, with the call that its changes come from.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub(crate) shape: &'static Shape,
    pub(crate) callers: Callers,
    pub(crate) origin: &'static Origin,
    /// The shape's kind, kept here since each change reads it.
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

    /// The operation for this chain's tail. Its callers still count from the chain's first part.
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
    /// `lands` tells whether the first of them is sure to, before any code that is not trusted
    /// runs.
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
}
