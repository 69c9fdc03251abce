//! Runs contenders in shuffled turns, so that a change in the machine's load hits all alike.

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::lab::Lab;
use crate::table::Target;

/// About how long one contender may take over all its rounds.
const BUDGET: Duration = Duration::from_secs(15);
const FEWEST_RUNS: u32 = 5;
const WARM_UPS: u32 = 2;

/// One turn of a program: prepare, have the meter run it, and check its answer.
pub type Contender<'a> = Box<dyn Fn(&mut Meter) -> Result<()> + 'a>;

/// The measurements under one label.
pub struct Series {
    pub label: String,
    pub target: Target,
    pub times: Vec<Duration>,
    pub peak_kilobytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Untimed,
    Time,
    /// Under GNU time. Our own `wait4` would count this process's memory towards the child's.
    Memory,
}

pub struct Meter<'a> {
    lab: &'a Lab,
    mode: Mode,
    series: Vec<Series>,
}

#[derive(Debug)]
pub struct Answer {
    program: String,
    code: Option<i32>,
    /// Standard output and standard error.
    text: String,
}

impl Answer {
    /// A success that holds `text`.
    pub fn expect(&self, text: &str) -> Result<()> {
        ensure!(self.code == Some(0) && self.text.contains(text), "expected {text:?} in {self:?}");
        Ok(())
    }

    /// A scanner's exit `code` for findings, of which one holds `text`.
    pub fn expect_finding(&self, code: i32, text: &str) -> Result<()> {
        ensure!(
            self.code == Some(code) && self.text.contains(text),
            "expected {text:?} in {self:?}"
        );
        Ok(())
    }

    /// A hook's neutral answer.
    pub fn expect_pass(&self) -> Result<()> {
        let is_neutral = self.code == Some(0) && matches!(self.text.trim(), "" | "{}");
        ensure!(is_neutral, "{} should have let the call run: {self:?}", self.program);
        Ok(())
    }

    /// A hook's refusal, for a reason that holds `reason`.
    pub fn expect_denial(&self, reason: &str) -> Result<()> {
        let is_denial = self.code == Some(2) || self.text.contains("\"deny\"");
        ensure!(
            is_denial && self.text.contains(reason),
            "expected a denial for {reason}: {self:?}"
        );
        Ok(())
    }
}

impl<'a> Meter<'a> {
    /// A meter for preparations, which times nothing.
    pub fn untimed(lab: &'a Lab) -> Self {
        Self { lab, mode: Mode::Untimed, series: Vec::new() }
    }

    /// Times a process from its start to its exit. Its input and output are files that are opened
    /// beforehand: serving pipes would add to every time alike, and so flatter the ratios.
    pub fn run(
        &mut self,
        label: &str,
        target: Target,
        command: Command,
        input: &str,
    ) -> Result<Answer> {
        let [input_path, output_path, memory_path] =
            ["input", "output", "memory"].map(|name| self.lab.root.join(name));
        let program = command.get_program().display().to_string();
        let mut command = command;
        if self.mode == Mode::Memory {
            let cwd = command.get_current_dir().unwrap_or(&self.lab.root);
            let mut time = self.lab.command("time", cwd, &["--quiet", "--format=%M", "--output"]);
            time.arg(&memory_path).arg(command.get_program()).args(command.get_args());
            command = time;
        }
        // Truncating a file would make the file system flush it while the program is timed.
        for path in [&input_path, &output_path] {
            fs::remove_file(path).ok();
        }
        fs::write(&input_path, input)?;
        let output = File::create(&output_path)?;
        command.stdin(File::open(input_path)?).stdout(output.try_clone()?).stderr(output);

        let start = Instant::now();
        let status = command.status();
        let elapsed = start.elapsed();

        let status = status.with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let mode = self.mode;
        let series = self.series(label, target);
        match mode {
            Mode::Untimed => {}
            Mode::Time => series.times.push(elapsed),
            Mode::Memory => {
                series.peak_kilobytes = fs::read_to_string(memory_path)?.trim().parse()?
            }
        }
        let text = String::from_utf8_lossy(&fs::read(output_path)?).into_owned();
        Ok(Answer { program, code: status.code(), text })
    }

    fn series(&mut self, label: &str, target: Target) -> &mut Series {
        let index = self.series.iter().position(|it| it.label == label).unwrap_or_else(|| {
            let label = label.to_owned();
            self.series.push(Series { label, target, times: Vec::new(), peak_kilobytes: 0 });
            self.series.len() - 1
        });
        &mut self.series[index]
    }
}

/// Measures every contender. The first is the baseline.
pub fn compare(lab: &Lab, contenders: &[Contender]) -> Result<Vec<Series>> {
    let mut meter = Meter::untimed(lab);
    let mut turns = Vec::new();
    for contender in contenders {
        let mut cost = Duration::ZERO;
        for _ in 0..WARM_UPS {
            let start = Instant::now();
            contender(&mut meter)?;
            cost = start.elapsed();
        }
        let stride = (cost * lab.rounds).div_duration_f64(BUDGET).ceil() as u32;
        turns.push((contender, stride.clamp(1, (lab.rounds / FEWEST_RUNS).max(1))));
    }
    rustix::fs::sync();

    meter.mode = Mode::Time;
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..lab.rounds {
        rng.shuffle(&mut turns);
        for (contender, _) in turns.iter().filter(|(_, stride)| round % stride == 0) {
            contender(&mut meter)?;
        }
    }
    meter.mode = Mode::Memory;
    contenders.iter().try_for_each(|contender| contender(&mut meter))?;
    Ok(meter.series)
}

/// Text that no earlier call has held, so that no program can take a call for a repeat.
pub fn fresh_mark() -> String {
    format!("mark{:016x}", fastrand::u64(..))
}
