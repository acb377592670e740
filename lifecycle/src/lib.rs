#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

// The folders follow a change on its way, and each imports only from those after it:
// `record` and `schedule`, then `queue`, then `apply`, then `bundle`.
mod apply;
mod bundle;
mod flagged;
mod queue;
mod record;
mod schedule;

#[cfg(feature = "perf-counters")]
pub use apply::counters::{FlushCounters, flush_counters, reset_flush_counters};
pub use apply::{OnDeadTarget, despawn_entity, spawn_entity};
pub use lifecycle_macros::{SpawnBundle, deferred};
pub use queue::{
    DespawnQueue, EntityQueue, Permanent, QueueHandle, SpawnQueue, Staged, despawn_all_entities,
    flush_entity_queues, flush_queue, force_flush, has_pending_entities,
};
pub use record::{
    DeferredCommands, DeferredEntityCommands, DeferredEntryCommands, DeferredParallelCommands,
};
pub use schedule::ScheduleExt;
#[cfg(feature = "app")]
pub use schedule::{LifecycleFlush, LifecyclePlugin, LifecycleSystems};

/// The everyday names. None of them clashes with Bevy's prelude.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        DeferredCommands, DeferredEntityCommands, DeferredParallelCommands, DespawnQueue,
        EntityQueue, OnDeadTarget, Permanent, QueueHandle, ScheduleExt, SpawnBundle, SpawnQueue,
        Staged, deferred, despawn_all_entities, despawn_entity, flush_entity_queues, flush_queue,
        force_flush, has_pending_entities, spawn_entity,
    };
    #[cfg(feature = "app")]
    #[doc(no_inline)]
    pub use crate::{LifecycleFlush, LifecyclePlugin, LifecycleSystems};
}

/// What the macros expand to. Not public API: it changes together with the macro crate.
#[doc(hidden)]
pub mod __private {
    pub use core::{
        convert::Into,
        iter::{IntoIterator, Iterator},
        marker::{PhantomData, Send, Sync},
        mem::MaybeUninit,
        ops::FnMut,
        option::Option::{self, None, Some},
    };
    pub use std::vec::Vec;

    pub use bevy_ecs::{
        bundle::{Bundle, BundleFromComponents, DynamicBundle},
        component::{ComponentId, Components, ComponentsRegistrator, StorageType},
        ptr::{MovingPtr, OwningPtr},
        world::EntityWorldMut,
    };

    pub use crate::{
        bundle::{
            builder::*,
            duplicates::*,
            effect::{AssumeEffect, EffectIf, EffectOf, OptionalFieldOrChildren},
            field::{Field, disown, own, own_rest},
        },
        record::{Replaces, Scoped, StagedCommands, StagedParallelCommands, begin},
    };
}

/// The types that `flagged` is built on.
mod sync {
    pub(crate) use std::sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    };
}
