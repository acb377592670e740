//! The report that a user reads.

use core::{cmp::Reverse, fmt, panic::Location, sync::atomic::Ordering::Relaxed, time::Duration};

use bevy_ecs::{prelude::*, utils::prelude::ShortName};

use crate::ledger::Ledger;

/// What each call site's changes have cost, from [`flush_report`]. `Display` prints it as a table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlushReport {
    /// One entry for each call site, the most expensive first.
    pub sites: Vec<SiteReport>,
    /// The sync points that follow a `#[deferred]` system, in schedules that skip idle ones.
    pub sync_points: Vec<SyncPointReport>,
}

/// A line of a [`FlushReport`]: one call in one system, or one
/// [`RecycleQueue`](crate::RecycleQueue).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SiteReport {
    /// The system's path, or for a `RecycleQueue` its bundle type.
    ///
    /// It is empty for a call on a queue or a [`QueueHandle`](crate::QueueHandle). It is also empty
    /// for a system without `#[deferred]`, unless Bevy's `debug` feature is on.
    pub system: &'static str,
    /// Where the call is, which may be in a function that the system calls. `None` for a
    /// `RecycleQueue`.
    pub location: Option<&'static Location<'static>>,
    /// What the call does, such as "spawn".
    pub work: &'static str,
    /// How many changes the call has made. `spawn(a).insert(b)` is one.
    ///
    /// For work that goes through Bevy's own `Commands`, this counts the calls that reached those,
    /// and not the commands that were queued there.
    pub changes: u64,
    /// How many of those changes nothing kept out of a batch. For a `RecycleQueue`, how many values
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
/// [`reset_flush_counters`](crate::reset_flush_counters). The changes that a system makes in one go
/// are counted once all of them have landed.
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
    let Some(Ledger { sites, .. }) = Ledger::get(world) else {
        return FlushReport::default();
    };
    let mut rows: Vec<_> = (sites.totals.iter())
        .map(|(key, total)| SiteReport {
            system: key.system,
            location: key.location,
            work: key.work,
            changes: total.sum.changes,
            fast: total.sum.changes - total.sum.slow,
            time: total.sum.time,
            reason: total.reason.as_ref().map(|it| it.1.clone()),
        })
        .collect();
    rows.sort_by_key(|row| Reverse(row.time));
    let sync_points = sites.sync_points.iter().map(|it| {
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
        if self.sites.is_empty() {
            writeln!(f, "No change has been flushed.")?;
        } else {
            let head = [
                "Time, ms",
                "Changes",
                "Batched or reused",
                "Work",
                "System",
                "Line",
                "Why not",
            ];
            write_table(f, head, 3, self.sites.iter().map(SiteReport::cells))?;
        }
        if !self.sync_points.is_empty() {
            writeln!(f)?;
            let head = ["Skipped", "Schedule", "Sync point after", "Why not"];
            write_table(
                f,
                head,
                1,
                self.sync_points.iter().map(SyncPointReport::cells),
            )?;
        }
        Ok(())
    }
}

impl SiteReport {
    fn cells(&self) -> [String; 7] {
        [
            format!("{:.3}", self.time.as_secs_f64() * 1e3),
            self.changes.to_string(),
            (100 * self.fast)
                .checked_div(self.changes)
                .map_or_else(String::new, |it| format!("{it}%")),
            self.work.to_owned(),
            match self.location {
                Some(_) => self.system.to_owned(),
                None => format!("RecycleQueue<{}>", ShortName(self.system)),
            },
            (self.location).map_or_else(String::new, |it| format!("{}:{}", it.file(), it.line())),
            self.reason.clone().unwrap_or_default(),
        ]
    }
}

impl SyncPointReport {
    fn cells(&self) -> [String; 4] {
        [
            match self.obstacle {
                Some(_) => "never".to_owned(),
                None => format!("{} of {}", self.skipped, self.skipped + self.ran),
            },
            self.schedule.clone(),
            self.after.clone(),
            self.obstacle.clone().unwrap_or_default(),
        ]
    }
}

/// The first `numbers` columns are aligned to the right.
fn write_table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    head: [&str; N],
    numbers: usize,
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<_> = core::iter::once(head.map(String::from))
        .chain(rows)
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: [usize; N] = core::array::from_fn(width);
    for row in &rows {
        let cells = row
            .iter()
            .zip(widths)
            .enumerate()
            .map(|(column, (cell, width))| match column < numbers {
                true => format!("{cell:>width$}"),
                false => format!("{cell:width$}"),
            });
        writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}
