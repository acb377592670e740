//! The report, as data and as text for a terminal.

use core::{cmp::Reverse, fmt, panic::Location, sync::atomic::Ordering::Relaxed, time::Duration};

use bevy_ecs::{prelude::*, utils::prelude::ShortName};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

use super::{RECYCLE, place, write_table};
use crate::{compat::HAS_NAMES, ledger::Ledger};

/// What each call site's changes have cost, from [`flush_report`]. `Display` prints it as a table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlushReport {
    /// One entry for each call site, the most expensive first.
    pub sites: Vec<SiteReport>,
    /// The sync points that follow a `#[deferred]` system, in schedules that skip idle ones.
    pub sync_points: Vec<SyncPointReport>,
}

/// A line of a [`FlushReport`]: one call in one system, one recycled bundle type, all prefabs, or
/// the despawns of all that has been retired, or has run out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SiteReport {
    /// The system's path, the recycled bundle type, or the text `retire`, `DespawnAfter` or `Prefab`.
    ///
    /// It is empty for a call on a queue or a [`QueueHandle`](crate::QueueHandle). It is also empty
    /// for a system without `#[deferred]`, unless Bevy's `debug` feature is on.
    pub system: &'static str,
    /// Where the call is, which may be in a function that the system calls. `None` for
    /// recycling, lifetimes and prefabs.
    pub location: Option<&'static Location<'static>>,
    /// What the call does, such as "spawn".
    pub work: &'static str,
    /// How many changes the call has made. `spawn(a).insert(b)` is one.
    ///
    /// For work that goes through Bevy's own `Commands`, this counts the calls that reached those,
    /// and not the commands that were queued there.
    pub changes: u64,
    /// How many of those changes nothing kept out of a batch. For recycling, how many values
    /// reused an entity.
    pub fast: u64,
    /// How long the changes took to apply, including the hooks and observers that they set off.
    pub time: Duration,
    /// Why the other changes were not batched or reused, and what to do about it.
    pub reason: Option<String>,
}

/// A line of a [`FlushReport`]: how often one sync point was skipped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SyncPointReport {
    /// The schedule's label.
    pub schedule: String,
    /// A `#[deferred]` system that comes before it. Its name is known only under Bevy's `debug`
    /// feature.
    pub after: String,
    /// How often it has been skipped.
    pub skipped: u64,
    /// How often it ran because it had changes to apply. Zero if it has an
    /// [`obstacle`](Self::obstacle).
    pub ran: u64,
    /// What keeps it from ever being skipped, and what to do about it.
    pub obstacle: Option<String>,
}

/// Reports, for each call site, how many changes it has made, how long they took to apply, and how
/// many were batched or reused.
///
/// It covers the time since the world's creation, or since
/// [`reset_flush_counters`](crate::reset_flush_counters).
///
/// ```
/// # use bevy_ecs::{prelude::*, system::RunSystemOnce};
/// # use lifecycle::{flush_report, prelude::*};
/// #[deferred]
/// fn plant(mut commands: Commands) {
///     for _ in 0..100 {
///         commands.spawn(Name::new("tree"));
///     }
/// }
///
/// let mut world = World::new();
/// world.run_system_once(plant).unwrap();
/// let report = flush_report(&world);
/// assert_eq!(report.sites[0].changes, 100);
/// println!("{report}");
/// ```
pub fn flush_report(world: &World) -> FlushReport {
    let Some(ledger) = Ledger::get(world) else {
        return FlushReport::default();
    };
    let mut rows: Vec<_> = (ledger.sites.totals.iter())
        // Our own work has neither, as in clearing a world.
        .filter(|(site, _)| site.location.is_some() || !site.system.is_empty())
        .map(|(site, total)| SiteReport {
            system: site.system,
            location: site.location,
            work: site.operation,
            changes: total.changes,
            fast: total.changes - total.slow,
            time: total.time,
            reason: total.reason.as_ref().map(|it| it.1.clone()),
        })
        .collect();
    rows.sort_by_key(|row| Reverse(row.time));
    let sync_points = ledger.sync_points.iter().map(|it| {
        let [skipped, ran] = it.counts.0.each_ref().map(|count| count.load(Relaxed));
        SyncPointReport {
            schedule: format!("{:?}", it.schedule),
            after: it.after.clone(),
            skipped,
            ran: if it.obstacle.is_none() { ran } else { 0 },
            obstacle: it.obstacle.clone(),
        }
    });
    FlushReport {
        sites: rows,
        sync_points: sync_points.collect(),
    }
}

impl fmt::Display for FlushReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut notes = Notes::default();
        if self.sites.is_empty() {
            writeln!(f, "No change has been flushed.")?;
        } else {
            let head = ["Time, ms", "Changes", "Fast", "", "Work", "System", "Line"];
            write_table(f, head, 3, self.sites.iter().map(|it| it.cells(&mut notes)))?;
        }
        if !self.sync_points.is_empty() {
            writeln!(f)?;
            let head = ["Skipped", "", "Schedule", "Sync point after"];
            let rows = self.sync_points.iter().map(|it| it.cells(&mut notes));
            write_table(f, head, 1, rows)?;
            if !HAS_NAMES {
                f.write_str("Turn on Bevy's `debug` feature to see these systems' names.\n")?;
            }
        }
        if !notes.0.is_empty() {
            writeln!(f)?;
        }
        (notes.0.iter().zip(1..)).try_for_each(|(note, number)| writeln!(f, "({number}) {note}"))
    }
}

/// The reasons, which are too long for a cell. Each stands once, under the tables.
#[derive(Default)]
struct Notes<'a>(IndexSet<&'a str, FixedHasher>);

impl<'a> Notes<'a> {
    /// The cell that refers to `reason`.
    fn mark(&mut self, reason: Option<&'a str>) -> String {
        let number = |it| format!("({})", self.0.insert_full(it).0 + 1);
        reason.map_or_else(String::new, number)
    }
}

impl SiteReport {
    fn cells<'a>(&'a self, notes: &mut Notes<'a>) -> [String; 7] {
        let share = (100 * self.fast).checked_div(self.changes);
        let name = ShortName(self.system);
        let (system, line) = match self.work {
            RECYCLE => ("RecycleQueue".to_owned(), format!("of {name}")),
            _ => (name.to_string(), place(self.location)),
        };
        [
            format!("{:.3}", self.time.as_secs_f64() * 1e3),
            self.changes.to_string(),
            share.map_or_else(String::new, |it| format!("{it}%")),
            notes.mark(self.reason.as_deref()),
            self.work.to_owned(),
            system,
            line,
        ]
    }
}

impl SyncPointReport {
    fn cells<'a>(&'a self, notes: &mut Notes<'a>) -> [String; 4] {
        [
            match self.obstacle {
                Some(_) => "never".to_owned(),
                None => format!("{} of {}", self.skipped, self.skipped + self.ran),
            },
            notes.mark(self.obstacle.as_deref()),
            self.schedule.clone(),
            self.after.clone(),
        ]
    }
}
