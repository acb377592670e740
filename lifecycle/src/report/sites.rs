//! A world's totals for each call site.
//!
//! A flush is a *scope*. Within it, the time goes to the site that has begun last.

use core::time::Duration;

use bevy_ecs::prelude::*;
use bevy_platform::{hash::FixedHasher, time::Instant};
use indexmap::IndexMap;

use super::{IS_ON, count, reasons};
use crate::{
    buffer::Site,
    ledger::Ledger,
    unwind::{attempt, resume},
};

/// The work of a recycling queue.
pub(crate) const RECYCLE: &str = "recycle";
/// A site is interrupted once others have come between its changes this often in one flush.
const MANY_TURNS: u32 = 64;

/// The data of the report, as the ledger keeps it.
#[derive(Default)]
pub(crate) struct Sites {
    pub(super) totals: IndexMap<Site, Total, FixedHasher>,
    /// For each scope, innermost last, the site that has begun, and when.
    scopes: Vec<Option<(Site, Instant)>>,
    /// How many there have been, other than those of an observer's commands.
    flushes: u64,
}

/// All that has been booked for one site.
#[derive(Default)]
pub(super) struct Total {
    pub(super) changes: u64,
    /// The changes that were neither batched nor reused.
    pub(super) slow: u64,
    pub(super) time: Duration,
    /// Why some changes were slow, with the `cause` that was given to [`book`] for it.
    pub(super) reason: Option<(usize, String)>,
    /// The last flush in which it has followed another site, and how often it has.
    turns: (u64, u32),
}

impl Sites {
    /// A panic may have left scopes within this one.
    fn leave(&mut self, depth: usize) {
        self.scopes.truncate(depth + 1);
        if let Some(Some((site, start))) = self.scopes.pop() {
            self.totals.entry(site).or_default().time += start.elapsed();
        }
    }

    fn begin(&mut self, site: Site) {
        let Some(open) = self.scopes.last_mut() else {
            return;
        };
        if open.is_none_or(|it| it.0 != site)
            && let now = Instant::now()
            && let Some((before, start)) = open.replace((site, now))
        {
            self.totals.entry(before).or_default().time += now - start;
            let (flush, turns) = &mut self.totals.entry(site).or_default().turns;
            if core::mem::replace(flush, self.flushes) != self.flushes {
                *turns = 0;
            }
            *turns += 1;
        }
    }
}

/// Runs a flush. What happens outside of any has no row.
pub(crate) fn scope<R>(world: &mut World, flush: impl FnOnce(&mut World) -> R) -> R {
    if !IS_ON {
        return flush(world);
    }
    let depth = Ledger::with(world, |Ledger { sites, .. }| {
        sites.flushes += 1;
        sites.scopes.push(None);
        sites.scopes.len() - 1
    });
    let outcome = attempt(|| flush(world));
    Ledger::with(world, |ledger| ledger.sites.leave(depth));
    resume(outcome)
}

/// [`scope`], for the commands that `append` queues.
pub(crate) fn scope_commands(commands: &mut Commands, append: impl FnOnce(&mut Commands)) {
    if !IS_ON {
        return append(commands);
    }
    commands.queue(|world: &mut World| Ledger::with(world, |it| it.sites.scopes.push(None)));
    append(commands);
    commands.queue(|world: &mut World| {
        Ledger::with(world, |Ledger { sites, .. }| {
            sites.leave(sites.scopes.len().saturating_sub(1));
        });
    });
}

/// Gives the time from now on to `site`.
pub(crate) fn begin(world: &mut World, site: Site) {
    if IS_ON {
        Ledger::with(world, |ledger| ledger.sites.begin(site));
    }
}

/// Whether other calls have kept the site from having long runs in this flush.
pub(crate) fn is_interrupted(world: &World, site: Site) -> bool {
    Ledger::get(world).is_some_and(|Ledger { sites, .. }| {
        let turns = sites.totals.get(&site).map(|it| it.turns);
        turns.is_some_and(|(flush, turns)| flush == sites.flushes && turns > MANY_TURNS)
    })
}

/// Adds so many changes, of which some were slow. `explain` is called only for a `cause` other than
/// the last.
pub(crate) fn book(
    world: &mut World,
    site: Site,
    [changes, slow]: [usize; 2],
    cause: usize,
    explain: impl FnOnce(&World) -> String,
) {
    let add = |Ledger { sites, .. }: &mut Ledger| {
        sites.scopes.last()?;
        let total = sites.totals.entry(site).or_default();
        total.changes += changes as u64;
        total.slow += slow as u64;
        (slow > 0 && total.reason.as_ref().is_none_or(|it| it.0 != cause)).then_some(())
    };
    if IS_ON && Ledger::with(world, add).is_some() {
        let reason = Some((cause, explain(world)));
        Ledger::with(world, |ledger| ledger.sites.totals[&site].reason = reason);
    }
}

/// Queues the beginning of a call that goes to Bevy's commands.
pub(crate) fn mark(commands: &mut Commands, site: Site, is_slow: bool) {
    if IS_ON {
        commands.queue(move |world: &mut World| {
            count(world, |it| it.unbatched += u64::from(is_slow));
            begin(world, site);
            book(world, site, [1, is_slow.into()], 0, reasons::bevys_commands);
        });
    }
}
