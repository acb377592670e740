//! Measures `#[deferred]`, recycling and budgets against `Commands` under Bevy's own plugins, over whole frames.
//!
//! `cargo bench --manifest-path tests/engine/Cargo.toml -- [FILTER] [--size N] [--runs N] [--chart FILE]`

#[path = "../../../lifecycle/benches/common/mod.rs"]
mod common;
mod despawns;
mod edits;
mod frame_chart;
mod harness;
mod scenes;
mod spawns;
mod steady;
mod streaming;

use std::process::ExitCode;

use common::{Options, median, nanoseconds, ratio};
use harness::{Entrant, Round, Sample};

const SIZES: [usize; 3] = [50, 5_000, 50_000];
const HEADLINE: usize = 5_000;

fn main() -> ExitCode {
    common::main(run)
}

fn run(options: &Options) -> Result<(), String> {
    println!("Each speed-up is the median of the ratios within a round.");
    let mut frames = None;
    if options.size.is_none() {
        steady::print_recycling(options);
        steady::print_lifetimes(options);
        frames = streaming::print(options);
    }
    let rows = [spawns::rows(), edits::rows(), despawns::rows()];
    let rows: Vec<_> = (rows.iter().flatten())
        .filter(|row| options.selects(row.name))
        .collect();
    if rows.is_empty() {
        return frames.map_or(Ok(()), |chart| options.save_chart(&chart));
    }
    let headline = options.size.unwrap_or(HEADLINE);
    let mut bars = Vec::new();
    for size in options.size.map_or(SIZES.to_vec(), |size| vec![size]) {
        println!("\nSpeed-up over `Commands` at {size} changes:\n");
        println!(
            "| Work | `Commands`, ns | Trust | Whole frame | No trust | `Exact` | Bevy's best | Which is |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|---|");
        for row in &rows {
            let rounds: Vec<_> = (0..options.runs).flat_map(|_| row.run(size)).collect();
            let speed_up = |entrant, time: fn(Sample) -> f64| {
                let time = |round: &Round, entrant| round.of(entrant).map(time);
                median(&rounds, |round| {
                    Some(time(round, Entrant::Commands)? / time(round, entrant)?)
                })
            };
            let flush = |entrant| speed_up(entrant, |sample| sample.flush);
            let cells = [
                nanoseconds(median(&rounds, |round| {
                    Some(round.of(Entrant::Commands)?.flush)
                })),
                ratio(flush(Entrant::Trust)),
                ratio(speed_up(Entrant::Trust, |sample| sample.frame)),
                ratio(flush(Entrant::NoTrust)),
                ratio(flush(Entrant::Exact)),
                ratio(flush(Entrant::BevysBest)),
            ];
            println!(
                "| {} | {} | {} |",
                row.name,
                cells.join(" | "),
                row.best_name()
            );
            if size == headline {
                bars.extend(flush(Entrant::Trust).map(|speed_up| (row.name, speed_up)));
            }
        }
    }
    options.draw(&bars, headline)
}
