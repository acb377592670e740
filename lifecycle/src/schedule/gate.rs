//! The run condition of a sync point, and the two small systems that keep skipping it safe.

use core::{
    any::TypeId,
    sync::atomic::{AtomicU8, Ordering::Relaxed},
};
use std::sync::Arc;

use bevy_ecs::{
    prelude::*,
    schedule::ConditionWithAccess,
    system::{
        Adapt, AdapterSystem, FunctionSystem, RunSystemError, ScheduleSystem, SystemBuffer,
        SystemMeta,
    },
    utils::DebugName,
    world::DeferredWorld,
};

use crate::{compat::DirtyFlag, report::GateCounts};

/// A run condition that seldom runs the system it wraps. A function system would cost more than an
/// idle sync point does on one thread, and `System` has methods that depend on Bevy's features.
struct Gate {
    /// `None` for a sync point that always runs. It still has to notice a missing final apply.
    flags: Option<Vec<DirtyFlag>>,
    final_apply: FinalApply,
    runs: u8,
    counts: GateCounts,
}

type Noop = FunctionSystem<fn(), (), (), fn()>;

impl Adapt<Noop> for Gate {
    type In = ();
    type Out = bool;

    fn adapt(
        &mut self,
        (): (),
        noop: impl FnOnce(()) -> Result<(), RunSystemError>,
    ) -> Result<bool, RunSystemError> {
        // Bevy warns of a system that has not run for hours.
        if self.runs.is_multiple_of(16) {
            noop(())?;
        }
        self.runs = self.runs.wrapping_add(1);
        let opens = self.final_apply.is_missing()
            || (self.flags.as_ref()).is_none_or(|all| all.iter().any(DirtyFlag::is_raised));
        self.counts.count(opens);
        Ok(opens)
    }
}

pub(super) fn new(
    flags: Option<Vec<DirtyFlag>>,
    final_apply: FinalApply,
    counts: GateCounts,
    world: &mut World,
) -> ConditionWithAccess {
    let gate = Gate {
        flags,
        final_apply,
        runs: 0,
        counts,
    };
    let noop: Noop = IntoSystem::into_system((|| {}) as fn());
    let name = DebugName::borrowed("lifecycle::has_unapplied_work");
    let mut gate = ConditionWithAccess::new(Box::new(AdapterSystem::new(gate, noop, name)));
    gate.access = gate.condition.initialize(world);
    gate
}

pub(super) fn is_gate(condition: &ConditionWithAccess) -> bool {
    condition.condition.system_type() == TypeId::of::<AdapterSystem<Gate, Noop>>()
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
        #[derive(Default)]
        struct Witness(Option<FinalApply>);

        impl SystemBuffer for Witness {
            fn apply(&mut self, _: &SystemMeta, world: &mut World) {
                if let Some(state) = &self.0 {
                    state.advance(FinalApply::DUE, FinalApply::DONE);
                }
                // Without gates, the first sync point of the next run would.
                world.flush();
            }

            fn queue(&mut self, _: &SystemMeta, _: DeferredWorld) {}
        }

        let state = self.clone();
        let witness = move |mut witness: Deferred<Witness>| {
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

/// A system whose buffer runs the commands that wait in the world's own queue. Without gates, the
/// next sync point that has any `Commands` to apply would.
pub(super) fn flusher() -> ScheduleSystem {
    #[derive(Default)]
    struct Flush;

    impl SystemBuffer for Flush {
        fn apply(&mut self, _: &SystemMeta, world: &mut World) {
            world.flush();
        }

        fn queue(&mut self, _: &SystemMeta, _: DeferredWorld) {}
    }

    Box::new(IntoSystem::into_system(|_: Deferred<Flush>| {}).with_name("lifecycle::flush_world"))
}
