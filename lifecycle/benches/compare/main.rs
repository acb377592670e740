//! Measures `#[deferred]` on a bare world, against Bevy's `Commands`, a loop by hand, and hecs.
//!
//! `cargo bench -p lifecycle -- [FILTER] [--size N] [--runs N] [--chart FILE]`

mod awkward;
mod builder;
mod changes;
mod chart;
#[path = "../common/mod.rs"]
mod common;
mod components;
mod crowds;
mod frames;
mod harness;
mod helpers;
mod peer;
mod queues;
mod recycling;
mod scaling;
mod sprites;

use std::process::ExitCode;

use common::{Options, ratio};
use harness::{HEADLINE, Row, SIZES};

fn main() -> ExitCode {
    common::main(3, run)
}

fn run(options: &Options) -> Result<(), String> {
    println!("Each figure is the median of the runs, and a run's is its fastest sample.");
    if cfg!(feature = "perf-counters") {
        println!(
            "`perf-counters` is on, as the demo needs it. `cargo bench -p lifecycle` measures without."
        );
    }
    let select = |groups: Vec<Vec<Row>>| -> Vec<Row> {
        let rows = groups.into_iter().flatten();
        rows.filter(|row| options.selects(row.name)).collect()
    };

    let mut bars = Vec::new();
    let sizes = options.size.map_or(SIZES.to_vec(), |size| vec![size]);
    let headline = options.size.unwrap_or(HEADLINE);
    let rows = select(vec![
        changes::rows(),
        sprites::rows(),
        scaling::rows(),
        queues::rows(),
        helpers::rows(),
    ]);
    if !rows.is_empty() {
        println!(
            "\nSpeed-up by changes in a frame, then nanoseconds for a change at {headline}:\n"
        );
        let columns: String = sizes.iter().map(|size| format!(" {size} |")).collect();
        println!("| Work |{columns} Peer | Ours | By hand | hecs |");
        println!("|---|{}", "--:|".repeat(sizes.len() + 4));
    }
    for row in rows {
        let measure = |&size| row.measure(size, options.runs);
        let timings: Vec<_> = sizes.iter().map(measure).collect();
        let ratios: String = timings
            .iter()
            .map(|it| format!(" {} |", ratio(it.speed_up)))
            .collect();
        let main = &timings[sizes.iter().position(|&size| size == headline).unwrap_or(0)];
        let times = main.times.map(nanoseconds);
        println!("| {} |{ratios} {} |", row.name, times.join(" | "));
        bars.extend(main.speed_up.map(|speed_up| (row.name, speed_up)));
    }

    let rows = select(vec![frames::rows(), builder::rows()]);
    print_fixed_size(&rows, &["Peer", "Ours", "Limit"], options);
    let rows = select(vec![awkward::rows(), recycling::rows(), crowds::rows()]);
    print_fixed_size(&rows, &["Peer", "Ours"], options);

    let rows = select(vec![scaling::growth_rows()]);
    if !rows.is_empty() {
        println!("\n| Work | Changes | Peer, ns | Ours, ns | By hand, ns |\n|---|--:|--:|--:|--:|");
    }
    for row in rows {
        for size in [10_000, 20_000, 100_000, 1_000_000] {
            let times = row.measure(size, options.runs).times.map(nanoseconds);
            println!("| {} | {size} | {} |", row.name, times[..3].join(" | "));
        }
    }

    options.save_chart(&chart::draw(&bars, headline))
}

/// Measures `rows` that choose their own size, and prints a time for each of `columns`.
fn print_fixed_size(rows: &[Row], columns: &[&str], options: &Options) {
    if !rows.is_empty() {
        println!("\n| Work | Speed-up | {}, ns |", columns.join(", ns | "));
        println!("|---|{}", "--:|".repeat(columns.len() + 1));
    }
    for row in rows {
        let timing = row.measure(1, options.runs);
        let times = timing.times.map(nanoseconds)[..columns.len()].join(" | ");
        println!("| {} | {} | {times} |", row.name, ratio(timing.speed_up));
    }
}

fn nanoseconds(time: Option<f64>) -> String {
    match time {
        Some(time) if time < 10.0 => format!("{time:.1}"),
        Some(time) => format!("{time:.0}"),
        None => String::new(),
    }
}
