//! Timing the command as a whole process.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use confint::Options;
use confint::polars::prelude::*;

use super::{best_of, peers};

/// Builds the command, and gives its path.
pub fn build() -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    peers::output(
        cargo
            .args(["build", "-q", "--release", "--locked", "--bin", "confint"])
            .current_dir(crate::workspace("")),
    )?;
    Ok(crate::target("release/confint"))
}

/// Writes `frame` in the format that the path's extension names. A workbook needs the Python peers.
pub fn write(frame: &DataFrame, path: &Path) -> Result<()> {
    let (file, frame) = (std::fs::File::create(path)?, &mut frame.clone());
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("csv") => CsvWriter::new(file).with_float_precision(Some(6)).finish(frame)?,
        Some("arrow") => IpcWriter::new(file).finish(frame)?,
        Some("xlsx") => {
            let source = path.with_extension("arrow");
            write(frame, &source)?;
            peers::output(peers::python("workbook.py")?.arg(source).arg(path))?;
        }
        _ => drop(ParquetWriter::new(file).with_row_group_size(Some(1 << 17)).finish(frame)?),
    }
    Ok(())
}

/// The arguments that ask the command for `options`.
pub fn arguments(options: &Options) -> Vec<String> {
    fn named(choice: impl serde::Serialize) -> Option<String> {
        let text = serde_json::to_string(&choice).ok()?.replace(['"', '[', ']'], "");
        (!["", "null", "false"].contains(&&*text))
            .then(|| if text == "true" { String::new() } else { format!("={text}") })
    }
    let given = [
        ("model", named(options.model)),
        ("quantiles", named(&options.quantiles)),
        ("method", named(&options.methods)),
        ("replicates", named(options.replicates)),
        ("interval", named(options.interval)),
        ("resample", named(options.resample)),
        ("cov", named(options.cov)),
        ("cluster", named(&options.roles.cluster)),
        ("weights", named(&options.roles.weights)),
        ("counts", named(&options.roles.counts)),
        ("ordered", named(options.ordered)),
        ("lags", named(options.lags)),
        ("firth", named(options.firth)),
        ("marginal", named(options.marginal)),
    ];
    given.into_iter().filter_map(|(name, value)| Some(format!("--{name}{}", value?))).collect()
}

/// The best time of `command`, and its peak memory in megabytes where GNU `time` can tell.
pub fn measure(command: &mut Command) -> Result<(f64, String)> {
    const TIME: &str = "/usr/bin/time";
    let mut wrapped = Command::new(TIME);
    wrapped.arg("-f%M").arg(command.get_program()).args(command.get_args());
    wrapped.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    let has_time = cfg!(target_os = "linux") && Path::new(TIME).exists();
    let command = if has_time { &mut wrapped } else { command };
    best_of(|| {
        let output = command.stdout(Stdio::null()).output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{command:?} failed: {errors}");
        let kilobytes = errors.lines().last().and_then(|line| line.parse::<usize>().ok());
        Ok(kilobytes.map_or(String::new(), |kilobytes| (kilobytes / 1000).to_string()))
    })
}
