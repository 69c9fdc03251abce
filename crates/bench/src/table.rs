//! The Markdown table of results.

use std::time::Duration;

use crate::meter::Series;

pub const HEADER: &str = "| Case | Program | Runs | Median | Ratio | Peak memory | Target |\n\
                          |---|---|--:|--:|--:|--:|---|";

/// The most that a program may cost.
#[derive(Clone, Copy)]
pub struct Target {
    /// As a multiple of the case's first program.
    pub ratio: Option<f64>,
    pub milliseconds: Option<f64>,
    pub megabytes: Option<f64>,
    /// Milliseconds more than the case's first program.
    pub added: Option<f64>,
}

impl Target {
    pub const NONE: Self = Self { ratio: None, milliseconds: None, megabytes: None, added: None };

    pub const fn adding(milliseconds: f64) -> Self {
        Self { added: Some(milliseconds), ..Self::NONE }
    }

    pub const fn times(ratio: f64) -> Self {
        Self { ratio: Some(ratio), ..Self::NONE }
    }

    pub const fn within_megabytes(self, megabytes: f64) -> Self {
        Self { megabytes: Some(megabytes), ..self }
    }
}

/// Prints one case, with ratios to its first series, and tells whether every target is met.
pub fn print(mut about: &str, all: &[Series]) -> bool {
    let mut all_met = true;
    for series in all {
        let milliseconds = median(series).as_secs_f64() * 1e3;
        let ratio = median(series).div_duration_f64(median(&all[0]));
        let megabytes = series.peak_kilobytes as f64 * 1024.0 / 1e6;
        let limits = [
            (series.target.ratio, ratio, "×"),
            (series.target.milliseconds, milliseconds, " ms"),
            (series.target.added, milliseconds - milliseconds / ratio, " ms more"),
            (series.target.megabytes, megabytes, " MB"),
        ];
        let mut targets = Vec::new();
        for (limit, value, unit) in limits {
            let Some(limit) = limit else { continue };
            all_met &= value <= limit;
            targets.push(format!(
                "{limit}{unit} {}",
                if value <= limit { "met" } else { "**missed**" }
            ));
        }
        println!(
            "| {} | {} | {} | {milliseconds:.2} ms | {ratio:.2}× | {megabytes:.1} MB | {} |",
            std::mem::take(&mut about),
            series.label,
            series.times.len(),
            targets.join(", "),
        );
    }
    all_met
}

fn median(series: &Series) -> Duration {
    let mut times = series.times.clone();
    times.sort_unstable();
    times[times.len() / 2]
}
