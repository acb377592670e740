//! The queues that a game flushes itself: plain resources, and the shared ones by name.

mod clear;
mod despawn_queue;
mod entity_queue;
pub(crate) mod flush;
mod handle;
mod owned;
mod registry;
mod shared;
mod spawn_queue;

pub use clear::{Permanent, despawn_all_entities};
pub use despawn_queue::DespawnQueue;
pub use entity_queue::{EntityQueue, Staged};
pub use flush::{clear_queue, flush_entity_queues, flush_queue, force_flush, has_pending_entities};
pub use handle::{QueueHandle, TrySpawnError};
pub(crate) use owned::{OwnedQueue, exclusively, is_flushing};
pub(crate) use registry::Registry;
pub(crate) use shared::SharedQueue;
pub use spawn_queue::SpawnQueue;
