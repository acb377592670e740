//! Batched spawning and despawning for Bevy, behind one attribute.
//!
//! [`#[deferred]`](deferred) on an ordinary system records its structural changes in typed queues,
//! and applies them in batches. The world ends up as `Commands` would have left it, and a change to
//! a dead entity gives one warning in place of a panic. [`#[derive(SpawnBundle)]`](SpawnBundle)
//! gives an archetype a builder that the compiler checks.
//!
//! ```
//! use bevy_ecs::prelude::*;
//! use lifecycle::prelude::*;
//!
//! #[derive(Component)]
//! struct Lifetime(u32);
//!
//! #[derive(SpawnBundle)]
//! struct Spark {
//!     name: Name,
//!     #[spawn(default = Lifetime(120))]
//!     lifetime: Lifetime,
//! }
//!
//! #[deferred]
//! fn emit(mut commands: Commands) {
//!     commands.spawn(Spark::builder().name(Name::new("spark")).build());
//! }
//!
//! let mut world = World::new();
//! Schedule::default().add_systems(emit).run(&mut world);
//! assert_eq!(world.query::<&Lifetime>().single(&world).unwrap().0, 120);
//! ```
//!
//! | Written as | Lands |
//! |---|---|
//! | [`spawn_entity`], [`despawn_entity`] | At once |
//! | `#[deferred]` | At the next sync point, like `Commands` |
//! | `#[deferred(staged)]`, [`SpawnQueue`], [`DespawnQueue`], [`RecycleQueue`] | At [`flush_entity_queues`] |
//! | `#[deferred(queue = Ui)]` | At [`flush_queue::<Ui>`](flush_queue) |
//! | [`QueueHandle`], from any thread | At the flush of its [`EntityQueue`] |
//!
//! Bevy's own plugins observe nearly every entity, and an observed change is applied alone. So a game
//! adds `LifecyclePlugin::default().trust_earlier_plugins()` after them; see [`trust_watchers`].
//!
//! # Features
//!
//! - `app` (default): `LifecyclePlugin`.
//! - `time` (default): `DespawnAfter`. It turns `app` on.
//! - `perf-counters`: `flush_report` and `flush_counters`, and with `app` the counters as diagnostics.
//!
//! The manual is in the repository's `docs` folder.
#![cfg_attr(docsrs, feature(doc_cfg))]

// The folders follow a change on its way, and each imports only from those after it:
// `record`, `schedule`, `queues`, `journal`, `apply`, `bundle`, `plan`, `report`.
// `ledger` is where a world keeps what they leave with it.
mod apply;
mod bundle;
mod faults;
mod flagged;
mod journal;
mod ledger;
#[cfg(feature = "time")]
mod lifetime;
mod orphans;
mod plan;
mod queues;
mod record;
mod report;
mod resident;
mod schedule;
mod waiting;

pub use apply::{
    OnDeadTarget, despawn_entity, spawn_entity, warn_on_dead_entity, warn_on_dead_entity_or,
};
pub use lifecycle_macros::{SpawnBundle, deferred};
#[cfg(feature = "time")]
pub use lifetime::DespawnAfter;
pub use orphans::OnDeadParent;
pub use plan::{ChangeOrder, trust_watchers};
pub use queues::{
    DespawnQueue, EntityQueue, Permanent, QueueHandle, RecycleCounters, RecycleQueue, SpawnQueue,
    Staged, TrySpawnError, clear_queue, despawn_all_entities, enable_recycling,
    flush_entity_queues, flush_queue, force_flush, has_pending_entities,
};
pub use record::{
    DeferredCommands, DeferredEntityCommands, DeferredEntryCommands, DeferredParallelCommands,
};
#[cfg(feature = "perf-counters")]
pub use report::{
    counters::{FlushCounters, flush_counters, reset_flush_counters},
    table::{FlushReport, SiteReport, SyncPointReport, flush_report},
};
pub use schedule::ScheduleExt;
#[cfg(feature = "app")]
pub use schedule::{LifecycleFlush, LifecyclePlugin, LifecycleSystems};

/// The everyday names. None of them clashes with Bevy's prelude.
pub mod prelude {
    #[cfg(feature = "time")]
    #[doc(no_inline)]
    pub use crate::DespawnAfter;
    #[doc(no_inline)]
    pub use crate::{
        ChangeOrder, DeferredCommands, DeferredEntityCommands, DeferredParallelCommands,
        DespawnQueue, EntityQueue, OnDeadParent, OnDeadTarget, Permanent, QueueHandle,
        RecycleQueue, ScheduleExt, SpawnBundle, SpawnQueue, Staged, clear_queue, deferred,
        despawn_all_entities, despawn_entity, enable_recycling, flush_entity_queues, flush_queue,
        force_flush, has_pending_entities, spawn_entity, trust_watchers, warn_on_dead_entity,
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
        component::{Component, ComponentId, Components, ComponentsRegistrator, StorageType},
        ptr::{MovingPtr, OwningPtr},
        world::EntityWorldMut,
    };

    pub use crate::{
        apply::Origin,
        bundle::{
            builder::*,
            duplicates::*,
            effect::{AssumeEffect, EffectIf, EffectOf, OptionalFieldOrChildren},
            field::{Field, disown, own, own_rest},
        },
        record::{
            Replaces, Scoped, StagedCommands, StagedParallelCommands, begin,
            by_value::{hold, pass},
            helpers::{
                AnyCommands, AnyEntityCommands, Resume, Resumed, bevys_handle, bookmark,
                forget_borrow, mention,
            },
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
