//! The recorders that stand in for Bevy's `Commands`.

mod begin;
pub(crate) mod by_value;
mod chain;
mod commands;
mod entity;
mod forward;
mod helpers;
mod parallel;
mod param;
mod recording;
mod recycle;
mod route;
mod staged;
mod streak;

pub use self::{begin::*, commands::*, entity::*, helpers::*, parallel::*, staged::*};
use self::{chain::*, recording::*, route::*, streak::*};
