//! Measures streaming, prefabs, recycling and `#[deferred]` against `Commands`, in whole frames under Bevy's
//! renderer.
//!
//! `scripts/engine bench -- [FILTER] [--size N] [--runs N] [--chart FILE]`

mod census;
#[path = "../../../lifecycle/benches/common/mod.rs"]
mod common;
mod despawns;
mod edits;
mod frame_chart;
mod harness;
mod prefabs;
mod scenes;
mod spawns;
mod steady;
mod streaming;
mod waiting;

use std::process::ExitCode;

use common::{Options, median, ratio};
use harness::{Entrant, Round};
use lifecycle_engine::Frame;

const CHANGES: usize = 5_000;

fn main() -> ExitCode {
    common::main(2, run)
}

fn run(options: &Options) -> Result<(), String> {
    println!("Each figure is for the whole frame, and in brackets for the main world's share.");
    if options.size.is_none() {
        if let Some(chart) = streaming::print(options) {
            options.save_chart(&chart)?;
        }
        waiting::print(options);
        prefabs::print(options);
        steady::print(options);
        census::print(options);
    }
    print_changes(options, options.size.unwrap_or(CHANGES));
    Ok(())
}

fn print_changes(options: &Options, size: usize) {
    let mut rows = [despawns::rows(), spawns::rows(), edits::rows()].concat();
    rows.retain(|row| options.selects(row.name));
    if !rows.is_empty() {
        println!("\nA frame with {size} changes, and then the changes alone:\n");
        println!(
            "| Work | `Commands`, ms | `#[deferred]` | Changes alone | No trust | `Exact` | Bevy's best |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|");
    }
    for row in rows {
        let rounds: Vec<_> = (0..options.runs).flat_map(|_| row.run(size)).collect();
        let frame = |round: &Round, entrant| round.of(entrant).expect("each row has it").frame;
        let alone = [
            Entrant::Trust,
            Entrant::NoTrust,
            Entrant::Exact,
            Entrant::BevysBest,
        ]
        .map(|entrant| {
            ratio(median(&rounds, |it| {
                Some(it.of(Entrant::Commands)?.flush / it.of(entrant)?.flush)
            }))
        });
        println!(
            "| {} | {} | {} | {} |",
            row.name,
            times(&rounds, |it| frame(it, Entrant::Commands)),
            speed_ups(&rounds, |it| [
                frame(it, Entrant::Commands),
                frame(it, Entrant::Trust)
            ]),
            alone.join(" | "),
        );
    }
}

const SHARES: [fn(Frame) -> f64; 2] = [|it| it.whole, |it| it.main];

/// A cell with the median milliseconds of a frame in each round.
fn times<R>(rounds: &[R], frame: impl Fn(&R) -> Frame) -> String {
    let [whole, main] = SHARES.map(|share| median(rounds, |it| Some(share(frame(it)))));
    format!(
        "{:.1} ({:.1})",
        whole.unwrap_or_default(),
        main.unwrap_or_default()
    )
}

/// A cell with the median ratio of the peer's frame to ours within a round.
fn speed_ups<R>(rounds: &[R], frames: impl Fn(&R) -> [Frame; 2]) -> String {
    let [whole, main] = SHARES.map(|share| {
        let speed_up = |[peer, ours]: [Frame; 2]| share(peer) / share(ours);
        ratio(median(rounds, |it| Some(speed_up(frames(it)))))
    });
    format!("{whole} ({main})")
}
