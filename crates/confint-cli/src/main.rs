//! The `confint` command: arguments, printing and progress around the `confint` library.

mod arguments;
mod progress;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use confint::data::Formula;
use confint::{
    CalibrateOptions, Error, Options, PredictOptions, Predicted, Report, Result, SavedModel, Table,
};

use crate::arguments::{Cli, Command, Common, Fit, Format, Model, Reading};
use crate::progress::with_progress;

/// It reuses freed memory and asks for huge pages, so reading a large file faults less often.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Write { source, .. }) if source.kind() == io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            warn(&format!("error: {error}"));
            ExitCode::from(if matches!(error, Error::Usage(_)) { 2 } else { 1 })
        }
    }
}

/// Messages quote cells, whose control characters a terminal would obey.
fn warn(message: &str) {
    let _ =
        writeln!(io::stderr(), "{}", message.replace(|c: char| c.is_control() && c != '\n', " "));
}

fn run(Cli { command, common }: Cli) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(common.threads.map_or(0, usize::from));
    pool.build_global().map_err(|error| Error::Usage(format!("{error}; give fewer --threads")))?;
    match command {
        Command::Fit(arguments) => fit(*arguments, &common),
        Command::Predict(arguments) => {
            check_outputs(&[&arguments.model, &arguments.data], &[&arguments.report])?;
            let model = SavedModel::open(&arguments.model)?;
            let wanted: Vec<&str> =
                model.columns().chain(arguments.keep.iter().map(String::as_str)).collect();
            let data =
                Table::read_columns(&arguments.data, &arguments.reading.into(), Some(&wanted))?;
            let options = PredictOptions {
                level: common.level,
                method: arguments.method,
                band: arguments.band,
                keep: arguments.keep,
            };
            finish(&model.predict(data, &options)?, &common, &arguments.report, Vec::new())
        }
        Command::Check(arguments::Check { model, folds, reading }) => {
            check_outputs(&[&model.data], &[&model.report])?;
            let data = read(&model, &common, reading)?;
            let check = with_progress(model.options(&common), |options| {
                confint::check(data, &model.formula, options, folds)
            })?;
            finish(&check, &common, &model.report, Vec::new())
        }
        Command::Calibrate(arguments) => {
            let range = arguments
                .lower
                .zip(arguments.upper)
                .map(|(lower, upper)| Predicted::Range(lower, upper));
            let predicted = range
                .or(arguments.predicted.map(Predicted::Point))
                .expect("clap requires one of them");
            let options = CalibrateOptions {
                actual: arguments.actual,
                predicted,
                by: arguments.by,
                level: common.level,
                keep: arguments.keep,
            };
            let (reading, wanted) = (arguments.reading.into(), Vec::from_iter(options.columns()));
            let read = |path| Table::read_columns(path, &reading, Some(&wanted));
            let (past, new) = (read(&arguments.past)?, read(&arguments.new)?);
            finish(&confint::calibrate(past, new, &options)?, &common, &None, Vec::new())
        }
        Command::Influence(arguments::Influence { model, top, reading }) => {
            check_outputs(&[&model.data], &[&model.report])?;
            let data = read(&model, &common, reading)?;
            let work = |options: &Options| {
                confint::influence(
                    data,
                    &model.formula,
                    options,
                    top as usize,
                    model.report.is_some(),
                )
            };
            finish(
                &with_progress(model.options(&common), work)?,
                &common,
                &model.report,
                Vec::new(),
            )
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "confint", &mut script);
            print(|out| out.write_all(&script))
        }
    }
}

fn fit(arguments: Fit, common: &Common) -> Result<()> {
    let options = arguments.options(common);
    let Fit { model, draws, save, reading, .. } = arguments;
    check_outputs(&[&model.data], &[&model.report, &draws, &save])?;
    let (data, mut files) = (read(&model, common, reading)?, Vec::new());
    let analysis = with_progress(options, |options| match &save {
        None => confint::fit(data, &model.formula, options),
        Some(path) => {
            let (analysis, saved) = confint::fit_and_save(data, &model.formula, options)?;
            files.push((path.as_path(), saved.to_json()));
            Ok(analysis)
        }
    })?;
    if let Some(path) = &draws {
        if analysis.draws.is_empty() {
            return Err(Error::Usage(
                "--draws writes the bootstrap's replicates; add bootstrap to --method".into(),
            ));
        }
        files.push((path, analysis.draws_csv()));
    }
    finish(&analysis, common, &model.report, files)
}

/// Reads the columns that a model uses.
fn read(model: &Model, common: &Common, reading: Reading) -> Result<Table> {
    let (formula, roles) = (Formula::parse(&model.formula)?, model.options(common).roles);
    let wanted =
        formula.columns().map(|names| Vec::from_iter(names.into_iter().chain(roles.names())));
    Ok(Table::read_columns(&model.data, &reading.into(), wanted.as_deref())?)
}

fn check_outputs(inputs: &[&Path], outputs: &[&Option<PathBuf>]) -> Result<()> {
    confint::check_outputs(
        inputs,
        &outputs.iter().filter_map(|output| output.as_deref()).collect::<Vec<_>>(),
    )
}

/// Writes the files, then prints the result, so that a closed pipe loses none of them.
fn finish<'a>(
    result: &impl Report,
    common: &Common,
    report: &'a Option<PathBuf>,
    mut files: Vec<(&'a Path, String)>,
) -> Result<()> {
    files.extend(report.as_deref().map(|path| (path, result.page().html())));
    confint::write_files(&files)?;
    print(|out| match common.format {
        Format::Table => write!(out, "{}", result.page()),
        Format::Csv => result.write_csv(out),
        Format::Json => serde_json::to_writer_pretty(&mut *out, result)
            .map_err(io::Error::from)
            .and_then(|()| writeln!(out)),
    })?;
    if common.format == Format::Csv {
        result.notes().iter().for_each(|note| warn(&format!("note: {note}")));
    }
    Ok(())
}

fn print(write: impl FnOnce(&mut BufWriter<io::StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write(&mut out)
        .and_then(|()| out.flush())
        .map_err(|source| Error::Write { path: "the output".into(), source })
}
