//! The counters as `bevy_diagnostic` measurements, and the report in the log.

use bevy_app::{App, AppExit, Main};
use bevy_diagnostic::{Diagnostic, DiagnosticPath, Diagnostics, RegisterDiagnostic};
use bevy_ecs::prelude::*;

use super::{counters::FlushCounters, rows::flush_report};
use crate::ledger::Ledger;

static MEASURES: [(DiagnosticPath, fn(&FlushCounters) -> u64); 9] = [
    (DiagnosticPath::const_new("lifecycle/executed"), |it| {
        it.executed
    }),
    (DiagnosticPath::const_new("lifecycle/skipped"), |it| {
        it.skipped
    }),
    (DiagnosticPath::const_new("lifecycle/spawned"), |it| {
        it.spawned
    }),
    (DiagnosticPath::const_new("lifecycle/despawned"), |it| {
        it.despawned
    }),
    (DiagnosticPath::const_new("lifecycle/reused"), |it| {
        it.reused
    }),
    (DiagnosticPath::const_new("lifecycle/inserted"), |it| {
        it.inserted
    }),
    (DiagnosticPath::const_new("lifecycle/removed"), |it| {
        it.removed
    }),
    (DiagnosticPath::const_new("lifecycle/missed"), |it| {
        it.missed
    }),
    (DiagnosticPath::const_new("lifecycle/unbatched"), |it| {
        it.unbatched
    }),
];

pub(crate) fn add(app: &mut App, log_on_exit: bool) {
    if log_on_exit {
        let log = log_report
            .run_if(on_message::<AppExit>)
            .after(Main::run_main);
        app.add_systems(Main, log.ambiguous_with_all());
    }
    for (path, _) in &MEASURES {
        app.register_diagnostic(Diagnostic::new(path.clone()));
    }
    app.add_systems(
        Main,
        measure_frame.after(Main::run_main).ambiguous_with_all(),
    );
}

fn log_report(world: &World) {
    log::info!("What the flushes have done:\n{}", flush_report(world));
}

fn measure_frame(
    ledger: If<Res<Ledger>>,
    mut before: Local<FlushCounters>,
    mut diagnostics: Diagnostics,
) {
    // The lifetime totals, since the user may reset the others at any point of a frame.
    let mut now = ledger.counters;
    now.add(&ledger.before_reset);
    for (path, read) in &MEASURES {
        diagnostics.add_measurement(path, || read(&now).saturating_sub(read(&before)) as f64);
    }
    *before = now;
}
