//! Jobs that load or unload the tree under a root, over as many frames as the budget needs.
//!
//! A job is a component of its root, so it dies with that. Each frame the `stage` draws up an
//! `agenda` of the jobs, and gives each in turn as many items as the `budget` has room for.

mod agenda;
mod budget;
mod ext;
mod job;
mod pace;
mod source;
pub(crate) mod stage;
#[cfg(test)]
mod tests;

pub(crate) use self::ext::Root;
pub use self::{
    agenda::StreamPriority,
    budget::StreamBudget,
    ext::StreamExt,
    job::{StreamedIn, Streaming},
};
#[cfg(feature = "prefab")]
pub(crate) use self::{
    job::{despawn_each, load},
    pace::Kind,
    source::{Flow, Slice, Source},
};
