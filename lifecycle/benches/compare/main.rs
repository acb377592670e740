//! Measures `#[deferred]` against Bevy's `Commands`, a loop by hand on `World`, and hecs.
//!
//! `cargo bench -p lifecycle -- [FILTER] [--size N] [--chart FILE]`

mod builder;
mod changes;
mod chart;
mod components;
mod frames;
mod harness;
mod peer;
mod queues;
mod scaling;
mod sprites;

use std::{env, fs, process::ExitCode, thread};

use harness::{HEADLINE, Row, SIZES, Timing};

#[derive(Default)]
struct Options {
    filter: String,
    size: Option<usize>,
    chart: Option<String>,
}

impl Options {
    fn parse() -> Result<Self, String> {
        let mut options = Self::default();
        let mut args = env::args().skip(1);
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--bench" => {}
                "--size" => {
                    let size = args.next().and_then(|size| size.parse().ok());
                    options.size = Some(
                        size.filter(|&size| size > 0)
                            .ok_or("`--size` takes a positive number")?,
                    );
                }
                "--chart" => {
                    options.chart = Some(args.next().ok_or("`--chart` takes a file name")?)
                }
                flag if flag.starts_with('-') => {
                    return Err(format!(
                        "unknown flag `{flag}`; usage: [FILTER] [--size N] [--chart FILE]"
                    ));
                }
                filter => options.filter = filter.to_lowercase(),
            }
        }
        Ok(options)
    }

    fn select(&self, rows: Vec<Row>) -> Vec<Row> {
        rows.into_iter()
            .filter(|row| row.name.to_lowercase().contains(&self.filter))
            .collect()
    }
}

fn main() -> ExitCode {
    match Options::parse().and_then(|options| run(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<(), String> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    println!("{cores} cores. Each figure is the fastest of several interleaved runs.");
    if cfg!(feature = "perf-counters") {
        println!(
            "`perf-counters` is on, as the demo needs it. `cargo bench -p lifecycle` measures without."
        );
    }

    let mut bars = Vec::new();
    let sizes = options.size.map_or(SIZES.to_vec(), |size| vec![size]);
    let headline = options.size.unwrap_or(HEADLINE);
    let rows = [
        changes::rows(),
        sprites::rows(),
        scaling::rows(),
        queues::rows(),
    ];
    let rows = options.select(rows.into_iter().flatten().collect());
    if !rows.is_empty() {
        println!(
            "\nSpeed-up by changes in a frame, then nanoseconds for a change at {headline}:\n"
        );
        let columns: String = sizes.iter().map(|size| format!(" {size} |")).collect();
        println!("| Work |{columns} Peer | Ours | By hand | hecs |");
        println!("|---|{}", "--:|".repeat(sizes.len() + 4));
    }
    for row in rows {
        let timings: Vec<_> = sizes.iter().map(|&size| row.measure(size)).collect();
        let ratios: String = timings
            .iter()
            .map(|it| format!(" {} |", ratio(it)))
            .collect();
        let main = &timings[sizes.iter().position(|&size| size == headline).unwrap_or(0)];
        let times = [main.peer, Some(main.ours), main.by_hand, main.hecs].map(nanoseconds);
        println!("| {} |{ratios} {} |", row.name, times.join(" | "));
        bars.extend(main.speed_up().map(|speed_up| (row.name, speed_up)));
    }

    let rows = options.select(frames::rows().into_iter().chain(builder::rows()).collect());
    if !rows.is_empty() {
        println!("\n| Work | Speed-up | Peer, ns | Ours, ns | Limit, ns |\n|---|--:|--:|--:|--:|");
    }
    for row in rows {
        let timing = row.measure(1);
        let times = [timing.peer, Some(timing.ours), timing.by_hand].map(nanoseconds);
        println!(
            "| {} | {} | {} |",
            row.name,
            ratio(&timing),
            times.join(" | ")
        );
    }

    let rows = options.select(scaling::growth_rows());
    if !rows.is_empty() {
        println!("\n| Work | Changes | Peer, ns | Ours, ns | By hand, ns |\n|---|--:|--:|--:|--:|");
    }
    for row in rows {
        for size in [10_000, 20_000, 100_000, 1_000_000] {
            let timing = row.measure(size);
            let times = [timing.peer, Some(timing.ours), timing.by_hand].map(nanoseconds);
            println!("| {} | {size} | {} |", row.name, times.join(" | "));
        }
    }

    match &options.chart {
        Some(path) => fs::write(path, chart::draw(&bars, headline))
            .map_err(|error| format!("cannot write `{path}`: {error}")),
        None => Ok(()),
    }
}

fn ratio(timing: &Timing) -> String {
    timing
        .speed_up()
        .map_or_else(String::new, |ratio| format!("{ratio:.2}×"))
}

fn nanoseconds(time: Option<f64>) -> String {
    match time {
        Some(time) if time < 10.0 => format!("{time:.1}"),
        Some(time) => format!("{time:.0}"),
        None => String::new(),
    }
}
