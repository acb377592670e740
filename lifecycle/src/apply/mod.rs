//! Applies changes to a world: a long run as a batch where its watchers allow, and all else one by
//! one, as Bevy would.

mod chain;
mod change_order;
mod dead_entity_handler;
mod dead_target;
pub(crate) mod despawn;
mod explain;
mod immediate;
mod look_ahead;
pub(crate) mod orphans;
mod planner;
mod row_order;
mod run;
mod single;
mod trust;
mod watchers;

pub use self::{
    change_order::ChangeOrder,
    dead_entity_handler::{warn_on_dead_entity, warn_on_dead_entity_or},
    dead_target::OnDeadTarget,
    immediate::{despawn_entity, spawn_entity},
    orphans::OnDeadParent,
    trust::trust_watchers,
};
pub(crate) use self::{
    dead_target::report_missed,
    despawn::{Felling, marks::Marks, waiting::Waiting},
    planner::Planner,
    run::{apply_run, despawn_now, queue_lane},
    single::{Manner, apply_one, catch, queue_single},
    watchers::{Audience, audience_at, audience_of_reuse},
};
