//! What the changes of a lane do, apart from their values.

use bevy_ecs::{bundle::BundleId, component::StorageType, prelude::*};

use super::Applier;
use crate::{
    bundle::{BundleType, Effect},
    plan::{Audience, Subject, Verdict},
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Spawn,
    Insert,
    Remove,
    Despawn,
}

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub(crate) kind: Kind,
    pub(crate) effect: Effect,
    pub(super) bundle: &'static BundleType,
    pub(crate) is_chain: bool,
}

impl Operation {
    /// A spawn or an insert.
    pub(super) fn adding<B: Bundle>(kind: Kind, effect: Effect, parts: usize) -> Self {
        Self {
            kind,
            effect,
            bundle: BundleType::of::<B>(),
            is_chain: parts > 1,
        }
    }

    /// A remove or a despawn.
    pub(super) fn taking<B: Bundle>(kind: Kind) -> Self {
        Self {
            kind,
            effect: Effect::None,
            bundle: BundleType::of::<B>(),
            is_chain: false,
        }
    }

    fn subject(&self, bundle: BundleId) -> Subject {
        match self.kind {
            Kind::Spawn if !self.is_chain => Subject::Spawn(bundle),
            Kind::Spawn | Kind::Insert => Subject::Insert(bundle),
            Kind::Remove | Kind::Despawn => Subject::Remove(bundle),
        }
    }

    /// Who sees these changes, unless Bevy's batches cannot take them. Not for despawns.
    pub(crate) fn judge(&self, cx: &mut Applier) -> Option<Verdict> {
        if self.effect != Effect::None {
            return None;
        }
        let bundle = cx.register(self.bundle)?;
        Some(self.subject(bundle).judge(cx.world))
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
        let Some(bundle) = self
            .bundle
            .id_in(world)
            .filter(|_| self.kind != Kind::Despawn)
        else {
            return true;
        };
        let storage_of = |id| world.components().get_info(id).map(|it| it.storage_type());
        self.subject(bundle).components(world).iter().any(|&id| {
            entity.contains_id(id) == (self.kind == Kind::Remove)
                && (storage.is_none() || storage_of(id) == storage)
        })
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
        let verdict = self.subject(self.bundle.id_in(world)?).judge(world);
        let is_watched =
            |&&target: &&Entity| verdict.audience_of(world, target) == Audience::Anybody;
        Some(match verdict.audience() {
            Audience::Anybody => count,
            _ => targets.iter().filter(is_watched).count(),
        })
    }
}
