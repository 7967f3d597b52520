//! Installing and running the peers.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::{target, workspace};

/// One peer's line of output.
#[derive(Clone, Debug, Deserialize)]
pub struct Timing {
    pub peer: String,
    pub seconds: f64,
    pub answer: Vec<f64>,
    /// The replicates that were timed, if the rest were scaled from them.
    pub timed: Option<usize>,
}

impl Timing {
    /// Its name, its time, and that over `ours`.
    pub fn cells(&self, ours: f64) -> [String; 3] {
        let scaled = self
            .timed
            .filter(|&timed| timed < 1000)
            .map_or(String::new(), |timed| format!(" (from {timed})"));
        [
            format!("{}{scaled}", self.peer),
            super::milliseconds(self.seconds),
            format!("{:.1}", self.seconds / ours),
        ]
    }
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {command:?}; is it installed?"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// A program from an environment under `target/peers`, which `install` makes the first time.
fn installed(
    name: &str,
    program: &str,
    install: impl Fn(&Path) -> Result<String>,
) -> Result<PathBuf> {
    let folder = target("peers").join(name);
    if !folder.join("complete").exists() {
        eprintln!("installing the {name} peers in {}", folder.display());
        install(&folder)?;
        std::fs::write(folder.join("complete"), "")?;
    }
    Ok(folder.join("bin").join(program))
}

/// A peer's own choice of kernels is not to be overridden.
fn peer(program: PathBuf, script: &str) -> Command {
    let mut command = Command::new(program);
    command
        .arg(workspace("benches/peers").join(script))
        .env_remove("OPENBLAS_CORETYPE")
        .env_remove("OPENBLAS_L2_SIZE");
    command.env("CORES", rayon::current_num_threads().to_string());
    command
}

pub fn python(script: &str) -> Result<Command> {
    let python = installed("python", "python", |folder| {
        output(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        output(
            Command::new(folder.join("bin/pip"))
                .args(["install", "-qr"])
                .arg(workspace("benches/peers/requirements.txt")),
        )
    })?;
    Ok(peer(python, script))
}

fn r(script: &str) -> Result<Command> {
    let rscript = installed("r", "Rscript", |folder| {
        let packages = ["r-base", "r-quantreg", "r-logistf"];
        output(
            Command::new("micromamba")
                .args(["create", "-qy", "-c", "conda-forge", "-p"])
                .arg(folder)
                .args(packages),
        )
    })?;
    let mut command = peer(rscript, script);
    command.env("OMP_NUM_THREADS", "1").env("OPENBLAS_NUM_THREADS", "1");
    Ok(command)
}

/// Runs the peers that have `task` on a design, a response and one more value for each row.
pub fn run(task: &str, arrays: [&[f64]; 3], quantiles: &[f64]) -> Result<Vec<Timing>> {
    let folder = tempfile::tempdir()?;
    for (name, values) in ["x", "y", "w"].into_iter().zip(arrays) {
        std::fs::write(
            folder.path().join(name),
            values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>(),
        )?;
    }
    let is_in_r = ["quantile", "profile", "firth"].iter().any(|start| task.starts_with(start));
    let mut command = if is_in_r { r("peers.R")? } else { python("peers.py")? };
    timings(command.arg(task).arg(folder.path()).args(quantiles.iter().map(f64::to_string)))
}

pub fn timings(command: &mut Command) -> Result<Vec<Timing>> {
    output(command)?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// The fastest of `timings`, after checking each one's answer against `ours`.
pub fn fastest(timings: Vec<Timing>, ours: &[f64], tolerance: f64) -> Result<Timing> {
    let size = ours.iter().fold(0.0_f64, |size, value| size.max(value.abs()));
    for Timing { peer, answer, .. } in &timings {
        let agrees = answer.len() == ours.len()
            && answer.iter().zip(ours).all(|(a, b)| (a - b).abs() <= tolerance * size);
        ensure!(agrees, "{peer} gives {answer:?}, but confint gives {ours:?}");
    }
    timings.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).context("no peer answered")
}
