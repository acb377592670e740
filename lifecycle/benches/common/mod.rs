//! What this benchmark shares with the one in `tests/engine`: flags and sampling.

use std::{
    env, fs,
    process::ExitCode,
    time::{Duration, Instant},
};

const USAGE: &str = "[FILTER] [--size N] [--runs N] [--chart FILE]";

pub struct Options {
    filter: String,
    pub size: Option<usize>,
    pub runs: usize,
    chart: Option<String>,
}

impl Options {
    fn parse(runs: usize) -> Result<Self, String> {
        let mut options = Self {
            filter: String::new(),
            size: None,
            runs,
            chart: None,
        };
        let mut args = env::args().skip(1);
        while let Some(arg) = args.next() {
            let mut number = || {
                let number = args.next().and_then(|number| number.parse().ok());
                number
                    .filter(|&number| number > 0)
                    .ok_or(format!("`{arg}` takes a positive number"))
            };
            match arg.as_str() {
                "--bench" => {}
                "--size" => options.size = Some(number()?),
                "--runs" => options.runs = number()?,
                "--chart" => {
                    options.chart = Some(args.next().ok_or("`--chart` takes a file name")?)
                }
                flag if flag.starts_with('-') => {
                    return Err(format!("unknown flag `{flag}`; usage: {USAGE}"));
                }
                filter => options.filter = filter.to_lowercase(),
            }
        }
        Ok(options)
    }

    pub fn selects(&self, row: &str) -> bool {
        row.to_lowercase().contains(&self.filter)
    }

    /// Writes a chart, if one was asked for.
    pub fn save_chart(&self, svg: &str) -> Result<(), String> {
        self.chart.iter().try_for_each(|path| {
            fs::write(path, svg).map_err(|error| format!("cannot write `{path}`: {error}"))
        })
    }
}

/// `runs` is the default for that flag.
pub fn main(runs: usize, run: fn(&Options) -> Result<(), String>) -> ExitCode {
    let outcome = Options::parse(runs).and_then(|options| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        println!("Cores: {cores}. Runs: {}.", options.runs);
        run(&options)
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

/// Rounds in which each contender takes one sample. The first two grow the buffers.
pub fn rounds(at_least: usize) -> impl Iterator<Item = usize> {
    let start = Instant::now();
    (0..60).take_while(move |&round| {
        round < at_least || start.elapsed() < Duration::from_millis(1_500)
    })
}

/// The median of what `figure` gives for each of `samples`.
pub fn median<R>(samples: &[R], figure: impl Fn(&R) -> Option<f64>) -> Option<f64> {
    let mut figures: Vec<_> = samples.iter().filter_map(figure).collect();
    figures.sort_by(f64::total_cmp);
    let upper = figures.get(figures.len() / 2)?;
    Some(upper.midpoint(figures[(figures.len() - 1) / 2]))
}

pub fn ratio(ratio: Option<f64>) -> String {
    ratio.map_or_else(String::new, |ratio| format!("{ratio:.2}×"))
}
