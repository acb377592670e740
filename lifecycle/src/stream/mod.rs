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
mod stage;
#[cfg(test)]
#[path = "../../tests/inside/stream_budget.rs"]
mod tests;

pub use self::{agenda::*, budget::*, ext::*, job::*};
pub(crate) use self::{pace::*, source::*, stage::*};
