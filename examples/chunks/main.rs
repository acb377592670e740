//! A camera flies over endless terrain. Chunks stream in from a worker thread, while enemies,
//! projectiles and particles come and go.

mod archetypes;
mod game;
mod headless;
mod systems;
mod terminal;
mod terrain;
mod view;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use clap::{Parser, value_parser};

/// Streams chunks of an endless world through lifecycle's queues.
///
/// On a terminal it shows a live map: the arrow keys steer, `c` clears the level and `q` quits.
/// Otherwise it runs headless and prints a summary.
#[derive(Parser, Clone, Copy)]
#[command(name = "chunks", allow_negative_numbers = true)]
struct Options {
    /// Run headless for this many frames [default without a terminal: 600]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    frames: Option<u32>,

    /// Choose the world; the same seed gives the same headless counts
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// Let this many terrain changes land in a frame
    #[arg(long, value_name = "N", default_value_t = 1_000, value_parser = value_parser!(u32).range(1..))]
    budget: u32,

    /// Run headless with and without #[deferred], check that the counts agree, and print both times
    #[arg(long)]
    compare: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
    let result = if options.compare {
        headless::compare(options)
    } else if options.frames.is_some() || !interactive {
        headless::summarise(options)
    } else {
        terminal::play(options)
    };
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
