//! What happens to a change whose entity is not alive.

use bevy_ecs::{error::ErrorContext, prelude::*, utils::DebugName};

use super::orphans;
use crate::{buffer::Site, ledger::Ledger, report};

/// How to report a change whose entity has been despawned, or is not spawned yet.
///
/// The change is always skipped, and its value dropped. Despawns and the `try_` methods report
/// nothing, whatever this says. Nor does a change whose entity died while a budget held it back.
///
/// Insert it as a resource; without one, [`Warn`](Self::Warn) applies. It does not cover Bevy's own
/// `Commands`: for those, see [`warn_on_dead_entity`](crate::warn_on_dead_entity).
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// # let mut world = World::new();
/// // In a test, treat a dead target as the failure that Bevy takes it for.
/// world.insert_resource(OnDeadTarget::Error);
/// ```
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect), reflect(Resource))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum OnDeadTarget {
    /// Log one warning for each call site, naming the system, the line, the method and the entity.
    #[default]
    Warn,
    /// Say nothing.
    Skip,
    /// Hand an error to Bevy's error handler, which panics unless you have set another.
    Error,
}

/// Accounts for a skipped change. A `try_` method has no `site`.
#[cold]
pub(crate) fn report_missed(world: &mut World, entity: Entity, site: Option<Site>) {
    report::count(world, |it| it.missed += 1);
    let Some(site) = site.filter(|_| !orphans::excuses(world, entity)) else {
        return;
    };
    match world.get_resource().copied().unwrap_or_default() {
        OnDeadTarget::Warn => {
            if Ledger::with(world, |ledger| ledger.warned.insert(site)) {
                let missed = DeadTarget::new(world, entity, site);
                log::warn!("{missed} This is the only warning for this call.");
            }
        }
        OnDeadTarget::Skip => {}
        OnDeadTarget::Error => {
            let name = DebugName::borrowed(site.operation);
            let missed = DeadTarget::new(world, entity, site);
            world.fallback_error_handler()(missed.into(), ErrorContext::Command { name });
        }
    }
}

/// The error of a change that has missed its entity, and the text of its warning.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct DeadTarget(String);

impl DeadTarget {
    fn new(world: &World, entity: Entity, site: Site) -> Self {
        let mut call = format!("`{}`", site.operation);
        call.extend(site.location.map(|line| format!(" at {line}")));
        call.extend((!site.system.is_empty()).then(|| format!(" in system `{}`", site.system)));
        let cause = if world.entities().contains(entity) {
            "is not spawned yet. Make the change in the same queue as the spawn, or after that \
             queue's flush"
        } else {
            "has been despawned. If that is expected, use a `try_` method or set \
             `OnDeadTarget::Skip`"
        };
        Self(format!("{call} missed: entity {entity} {cause}."))
    }
}
