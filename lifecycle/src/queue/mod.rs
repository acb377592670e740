//! Holds changes between their recording and their flush, and decides which may share a batch.

mod backlog;
mod buffer;
mod clear;
mod despawn_queue;
mod entity_queue;
mod flush;
mod handle;
mod journal;
mod lane;
mod outbox;
mod owned;
mod plan;
pub(crate) mod probe;
mod registry;
mod retention;
mod spares;
mod spawn_queue;
mod stretches;

pub(crate) use backlog::SharedQueue;
pub(crate) use buffer::{Buffer, despawn_now};
pub use clear::{Permanent, despawn_all_entities};
pub use despawn_queue::DespawnQueue;
pub use entity_queue::{EntityQueue, Staged};
pub use flush::{flush_entity_queues, flush_queue, force_flush, has_pending_entities};
pub use handle::QueueHandle;
pub(crate) use journal::{DirtyFlag, Journal};
pub(crate) use outbox::{Outbox, Setup};
pub(crate) use registry::Registry;
pub use spawn_queue::SpawnQueue;
pub(crate) use stretches::Lender;
