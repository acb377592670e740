//! The counters as `bevy_diagnostic` measurements, and the report in the log.

use bevy_app::{App, AppExit, Main};
use bevy_diagnostic::{Diagnostic, DiagnosticPath, Diagnostics, RegisterDiagnostic};
use bevy_ecs::prelude::*;

use super::{FlushCounters, rows::flush_report};
use crate::ledger::Ledger;

macro_rules! measures {
    ($($counter:ident)*) => {
        [$((DiagnosticPath::const_new(concat!("lifecycle/", stringify!($counter))), |it| it.$counter)),*]
    };
}

static MEASURES: [(DiagnosticPath, fn(&FlushCounters) -> u64); 9] =
    measures!(executed skipped spawned despawned reused inserted removed missed unbatched);

pub(crate) fn add(app: &mut App, log_on_exit: bool) {
    for (path, _) in &MEASURES {
        app.register_diagnostic(Diagnostic::new(path.clone()));
    }
    let mut systems = measure_frame.into_configs();
    if log_on_exit {
        systems = (systems, log_report.run_if(on_message::<AppExit>)).into_configs();
    }
    app.add_systems(Main, systems.after(Main::run_main).ambiguous_with_all());
}

fn log_report(world: &World) {
    log::info!("What the flushes have done:\n{}", flush_report(world));
}

fn measure_frame(mut ledger: If<ResMut<Ledger>>, mut diagnostics: Diagnostics) {
    let frame = core::mem::take(&mut ledger.counters[1]);
    for (path, read) in &MEASURES {
        diagnostics.add_measurement(path, || read(&frame) as f64);
    }
}
