//! The queues that a game flushes itself: plain resources, and the shared ones by name.

mod clear;
mod despawn_queue;
mod entity_queue;
#[cfg(feature = "time")]
mod expiry;
mod flush;
mod handle;
mod owned;
mod recycle;
mod registry;
mod shared;
mod spawn_queue;

pub use clear::{Permanent, despawn_all_entities};
pub use despawn_queue::DespawnQueue;
pub use entity_queue::{EntityQueue, Staged};
#[cfg(feature = "time")]
pub(crate) use expiry::Expired;
pub use flush::{clear_queue, flush_entity_queues, flush_queue, force_flush, has_pending_entities};
pub use handle::{QueueHandle, TrySpawnError};
use recycle::Roster;
pub use recycle::{RecycleCounters, RecycleQueue, enable_recycling};
pub(crate) use registry::Registry;
pub(crate) use shared::{SharedQueue, Turns};
pub use spawn_queue::SpawnQueue;
