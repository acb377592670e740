//! The report, as text for a terminal.

use core::fmt;

use bevy_ecs::utils::prelude::ShortName;
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;

use super::{
    columns::{place, write_table},
    rows::{FlushReport, SiteReport, SyncPointReport},
    sites::RECYCLE,
};
use crate::compat::HAS_NAMES;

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
