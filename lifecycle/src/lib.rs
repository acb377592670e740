// The manual's snippets are tested where their dependencies are, in the repository's `tests`.
#![cfg_attr(
    all(doc, not(doctest)),
    doc = concat!(
        include_str!("manual/links.md"),
        include_str!("manual/README.md"),
        include_str!("manual/style.html"),
    )
)]
#![cfg_attr(not(doc), doc = "Spawning and despawning for Bevy, in batches.")]
#![cfg_attr(docsrs, feature(doc_cfg))]

// The folders follow a change on its way, and each imports only from those after it: `record`,
// `schedule`, `prefab`, `stream`, `queues` with `recycle`, `apply`, `report`, `buffer`, `bundle`,
// `compat`. `ledger` is where a world keeps what they leave with it.
mod apply;
mod buffer;
mod bundle;
mod compat;
mod ledger;
#[cfg(all(doc, not(doctest)))]
pub mod manual;
#[cfg(feature = "prefab")]
mod prefab;
mod queues;
mod record;
mod recycle;
mod report;
mod schedule;
#[cfg(feature = "app")]
mod stream;
mod unwind;

pub use apply::{
    ChangeOrder, OnDeadParent, OnDeadTarget, despawn_entity, spawn_entity, trust_watchers,
    warn_on_dead_entity, warn_on_dead_entity_or,
};
pub use lifecycle_macros::{SpawnBundle, deferred};
#[cfg(feature = "prefab")]
pub use prefab::Prefab;
pub use queues::{
    DespawnQueue, EntityQueue, Permanent, QueueHandle, SpawnQueue, Staged, TrySpawnError,
    clear_queue, despawn_all_entities, flush_entity_queues, flush_queue, force_flush,
    has_pending_entities,
};
pub use record::{
    DeferredCommands, DeferredEntityCommands, DeferredEntryCommands, DeferredParallelCommands,
};
#[cfg(feature = "time")]
pub use recycle::lifetime::{DespawnAfter, LifetimeExpired};
pub use recycle::{
    LifeEnded, LifeId, RecycleCounters, RecycleExt, RecycleQueue, RecycledSpawn, RetireExt,
    enable_recycling,
};
pub use report::EntityCensus;
#[cfg(feature = "perf-counters")]
pub use report::{
    FlushCounters, FlushReport, SiteReport, SyncPointReport, flush_counters, flush_report,
    reset_flush_counters,
};
pub use schedule::ScheduleExt;
#[cfg(feature = "time")]
pub use schedule::countdown::count_down_ticks;
#[cfg(feature = "app")]
pub use schedule::{LifecycleFlush, LifecyclePlugin, LifecycleSystems};
#[cfg(feature = "app")]
pub use stream::{StreamBudget, StreamExt, StreamPriority, StreamedIn, Streaming};

/// The everyday names. None of them clashes with Bevy's prelude.
pub mod prelude {
    #[cfg(feature = "time")]
    #[doc(no_inline)]
    pub use crate::DespawnAfter;
    #[cfg(feature = "prefab")]
    #[doc(no_inline)]
    pub use crate::Prefab;
    #[doc(no_inline)]
    pub use crate::{
        ChangeOrder, DeferredCommands, DeferredEntityCommands, DeferredParallelCommands,
        DespawnQueue, EntityQueue, OnDeadParent, OnDeadTarget, Permanent, QueueHandle, RecycleExt,
        RecycleQueue, RetireExt, ScheduleExt, SpawnBundle, SpawnQueue, Staged, clear_queue,
        deferred, despawn_all_entities, despawn_entity, enable_recycling, flush_entity_queues,
        flush_queue, force_flush, has_pending_entities, spawn_entity, trust_watchers,
        warn_on_dead_entity,
    };
    #[cfg(feature = "app")]
    #[doc(no_inline)]
    pub use crate::{LifecycleFlush, LifecyclePlugin, LifecycleSystems, StreamExt};
}

/// What the macros expand to. Not public API: it changes together with the macro crate.
///
/// It holds only what generated code names. Each of our traits in here is sealed, unless the derive
/// implements it.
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
        component::{Component, ComponentId, Components, ComponentsRegistrator, StorageType},
        ptr::{MovingPtr, OwningPtr},
        world::EntityWorldMut,
    };

    pub use crate::{
        buffer::Origin,
        bundle::{
            builder::{HasDefault, Set, SpawnBundleMustNotImplementDrop, Unset, required},
            duplicates::{
                HoldsEachComponentOnlyOnce, InField, NestedIn, Own,
                a_nested_archetype_repeats_a_component,
            },
            effect::{AssumeEffect, EffectIf, EffectOf},
            field::{Field, disown, own, own_rest},
        },
        record::{
            AnyCommands, AnyEntityCommands, Resume, Resumed, Scoped, StagedCommands,
            StagedParallelCommands, begin, bevys_handle, bookmark,
            by_value::{hold, pass},
            forget_borrow, mention,
        },
    };
}

/// The types that `flagged` is built on.
mod sync {
    pub(crate) use std::sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    };
}
