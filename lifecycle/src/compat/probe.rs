//! Finds out whether a system's deferred work is all in our buffers.
//!
//! Bevy keeps one sticky "has deferred work" bit for a system, whichever parameters set it. So the
//! system is initialised again, twice: first our parameters clear the bit, then they leave it
//! alone. If it is set after that, another parameter has set it.
//! `tests/behaviour/sync_points.rs` covers it.

use core::{
    cell::RefCell,
    sync::atomic::{AtomicBool, Ordering},
};
use std::sync::Arc;

use bevy_ecs::{
    change_detection::Tick,
    prelude::*,
    system::{SystemMeta, SystemState},
};

use crate::unwind::{attempt, resume};

/// Raised by the first change that a system records, for the sync points after it to read.
#[derive(Clone, Default, Debug)]
pub(crate) struct DirtyFlag(Arc<AtomicBool>);

impl DirtyFlag {
    pub(crate) fn is_raised(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    pub(crate) fn set(&self, raised: bool) {
        self.0.store(raised, Ordering::Release);
    }
}

thread_local! {
    /// While a system is initialised again: whether our parameters are to clear the bit, and their
    /// flags.
    static PROBE: RefCell<Option<(bool, Vec<DirtyFlag>)>> = const { RefCell::new(None) };
}

/// What a parameter of ours calls in place of [`SystemMeta::set_has_deferred`].
pub(crate) fn declare(flag: &DirtyFlag, meta: &mut SystemMeta, world: &mut World) {
    let clear_bit = PROBE.with_borrow_mut(|probe| {
        let (clear_bit, flags) = probe.as_mut()?;
        flags.push(flag.clone());
        Some(*clear_bit)
    });
    match clear_bit {
        None => meta.set_has_deferred(),
        Some(false) => {}
        Some(true) => {
            let mut clean = SystemState::<()>::new(world).meta().clone();
            clean.set_name(meta.name().clone());
            clean.set_last_run(meta.get_last_run());
            if !meta.is_send() {
                clean.set_non_send();
            }
            *meta = clean;
        }
    }
}

/// Whether it is made of several, as a pipe is.
pub(crate) fn is_combined(system: &impl System) -> bool {
    system.default_system_sets().len() > 1
}

/// The flags that tell whether `system` has unapplied work, or nothing if it can have other work.
pub(crate) fn flags_of(system: &mut impl System, world: &mut World) -> Option<Vec<DirtyFlag>> {
    let last_run = system.get_last_run();
    // Initialising makes each half of a pipe forget when it ran, and Bevy tells that only of the
    // first.
    let has_run = world.change_tick().get().wrapping_sub(last_run.get()) < Tick::MAX.get();
    if has_run && is_combined(system) {
        return None;
    }
    let flags = probe(system, world, true);
    let mut ours_alone = false;
    if !flags.is_empty() {
        probe(system, world, false);
        ours_alone = !system.has_deferred();
        system.initialize(world);
    }
    system.set_last_run(last_run);
    ours_alone.then_some(flags)
}

fn probe(system: &mut impl System, world: &mut World, clear_bit: bool) -> Vec<DirtyFlag> {
    PROBE.set(Some((clear_bit, Vec::new())));
    let (outcome, probe) = (attempt(|| system.initialize(world)), PROBE.take());
    resume(outcome);
    probe.unwrap_or_default().1
}
