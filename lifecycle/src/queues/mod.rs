//! The queues that a game flushes itself: plain resources, and the shared ones by name.

mod clear;
mod entity_queue;
mod flush;
mod owned;
mod registry;
mod shared;

pub use self::{clear::*, entity_queue::*, flush::*, owned::*};
pub(crate) use self::{registry::*, shared::*};
