//! The run condition of a sync point, and the two small systems that keep skipping it safe.

use core::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::Arc;

use bevy_ecs::{
    prelude::*,
    schedule::ConditionWithAccess,
    system::{ScheduleSystem, SystemBuffer, SystemMeta},
    world::DeferredWorld,
};

use crate::{compat::DirtyFlag, report::GateCounts};

/// Without `flags`, the sync point always runs. It still has to notice a missing final apply.
pub(super) fn new(
    flags: Option<Vec<DirtyFlag>>,
    final_apply: FinalApply,
    counts: GateCounts,
) -> ConditionWithAccess {
    let gate = move || {
        let is_raised = |all: &Vec<_>| all.iter().any(DirtyFlag::is_raised);
        let opens = final_apply.is_missing() || flags.as_ref().is_none_or(is_raised);
        counts.count(opens);
        opens
    };
    let gate = IntoSystem::into_system(gate).with_name("lifecycle::has_unapplied_work");
    ConditionWithAccess::new(Box::new(gate))
}

pub(super) fn is_gate(condition: &ConditionWithAccess) -> bool {
    let gate = new(None, FinalApply::default(), GateCounts::default());
    condition.condition.system_type() == gate.condition.system_type()
}

/// Whether a schedule applies its systems' buffers at its end, which Bevy does not tell. If not,
/// its sync points also serve the run before, and none may be skipped.
#[derive(Clone, Debug, Default)]
pub(super) struct FinalApply(Arc<AtomicU8>);

impl FinalApply {
    const DONE: u8 = 0;
    const DUE: u8 = 1;
    const MISSING: u8 = 2;

    /// A system to run after every sync point, and after all that may leave commands in the world's
    /// queue.
    pub(super) fn witness(&self) -> ScheduleSystem {
        let state = self.clone();
        let witness = move |mut witness: Deferred<Flush>| {
            let state = witness.0.get_or_insert_with(|| state.clone());
            state.advance(Self::DONE, Self::DUE);
        };
        Box::new(IntoSystem::into_system(witness).with_name("lifecycle::witness_final_apply"))
    }

    /// The schedule orders all of these calls.
    fn advance(&self, from: u8, to: u8) {
        if self.0.load(Relaxed) == from {
            self.0.store(to, Relaxed);
        }
    }

    fn is_missing(&self) -> bool {
        self.advance(Self::DUE, Self::MISSING);
        self.0.load(Relaxed) == Self::MISSING
    }
}

/// A buffer that runs the commands which wait in the world's own queue. Without gates, the next
/// sync point that has any `Commands` to apply would. The witness's also notes the final apply.
#[derive(Default)]
struct Flush(Option<FinalApply>);

impl SystemBuffer for Flush {
    fn apply(&mut self, _: &SystemMeta, world: &mut World) {
        (self.0.iter()).for_each(|it| it.advance(FinalApply::DUE, FinalApply::DONE));
        world.flush();
    }

    fn queue(&mut self, _: &SystemMeta, _: DeferredWorld) {}
}

/// A system that only has that buffer.
pub(super) fn flusher() -> ScheduleSystem {
    Box::new(IntoSystem::into_system(|_: Deferred<Flush>| {}).with_name("lifecycle::flush_world"))
}
