//! A ship flies over endless terrain. Chunks stream in and out, while enemies, shots and sparks come
//! and go.
//!
//! The systems that create and destroy entities exist twice, so that they can be compared:
//! `with_lifecycle.rs` and `with_commands.rs`. Everything else is shared.

mod archetypes;
mod game;
mod graph;
mod headless;
mod map;
mod rules;
mod terminal;
mod terrain;
mod view;
mod with_commands;
mod with_lifecycle;

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use clap::{Parser, value_parser};

/// Streams chunks of an endless world, with lifecycle or with plain Bevy.
///
/// On a terminal it shows a live map and a graph of frame times: the space bar switches between the
/// two, the arrow keys steer, `c` clears the level and `q` quits. Otherwise it runs headless and
/// prints a summary.
#[derive(Parser, Clone, Copy)]
#[command(name = "chunks", allow_negative_numbers = true)]
struct Options {
    /// Run headless for this many frames [default without a terminal: 600]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    frames: Option<u32>,

    /// Choose the world; the same seed gives the same headless counts
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// Let this many tiles come or go in a frame [default: 2000 headless, else as many as fit in 1 ms]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    budget: Option<u32>,

    /// Run headless with lifecycle and with plain Bevy, check that the counts agree, and print both times
    #[arg(long)]
    compare: bool,

    /// At the end, print what each line's changes have cost
    #[arg(long)]
    report: bool,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(options: Options) -> io::Result<()> {
    let interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
    let report = if options.compare {
        headless::compare(options)?
    } else if options.frames.is_some() || !interactive {
        headless::summarise(options)?
    } else {
        terminal::play(options)?
    };
    if options.report {
        write!(io::stdout(), "\n{report}")?;
    }
    Ok(())
}
