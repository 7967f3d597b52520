//! The headline speed targets.

use std::process::Command;

use anyhow::Result;
use ci_report::Table;
use confint_benches::{Shape, Task, WORKLOADS, Workload, frame};

use super::{Settings, add_row, best_of, milliseconds, peers, process};

pub fn table(settings: &Settings) -> Result<Table> {
    let mut table = Table::new(
        "Speed targets",
        &["work", "target", "confint, ms", "fastest peer", "its ms", "ratio"],
    );
    for workload in WORKLOADS.iter().filter(|workload| settings.wants(workload.name)) {
        table = add_row(table, in_memory(workload, settings)?);
    }
    let files = [
        ("1,000,000 x 20 from CSV", 1_000_000, "csv"),
        ("1,000,000 x 20 from Parquet", 1_000_000, "parquet"),
        ("1,000,000 x 20 from Arrow", 1_000_000, "arrow"),
        ("50,000 x 20 from a workbook", 50_000, "xlsx"),
    ];
    for (what, rows, extension) in files {
        let name = format!("command: linear with Hessian, {what}");
        if settings.wants(&name) && !(settings.no_peers && extension == "xlsx") {
            let (folder, (data, _)) = (tempfile::tempdir()?, frame(rows, 20, Shape::Plain));
            let path = folder.path().join("data").with_extension(extension);
            process::write(&data.drop_many(["won", "visits", "w", "copies", "site"]), &path)?;
            table = add_row(table, whole_process(&name, 2, &path, "y ~ .", settings)?);
        }
    }
    let name = "command: the default fit of affairs";
    if settings.wants(name) {
        table = add_row(
            table,
            whole_process(
                name,
                20,
                &crate::workspace("datasets/fair.csv"),
                "affairs > 0 ~ .",
                settings,
            )?,
        );
    }
    Ok(table)
}

fn in_memory(
    &Workload { name, task, data, target }: &Workload,
    settings: &Settings,
) -> Result<Vec<String>> {
    let data = data();
    let (seconds, answer) = best_of(|| Ok(task.run(&data)?))?;
    let mut cells = vec![name.into(), target.to_string(), milliseconds(seconds)];
    if !settings.no_peers {
        // The tolerances are those to which the peers' own solvers are run.
        let (job, tolerance) = match task {
            Task::LogisticBootstrap => ("logistic_bootstrap", 1e-3),
            Task::LogisticFit => ("logistic_fit", 1e-3),
            Task::LinearBootstrap => ("linear_bootstrap", 1e-6),
            Task::LinearHc3 => ("linear_hc3", 1e-6),
            Task::CvPlus => ("cv_plus", 1e-6),
            Task::QuantileFit(_) => ("quantile_fit", 1e-6),
            Task::QuantileBootstrap(_) => ("quantile_bootstrap", 1e-6),
        };
        let x: Vec<f64> =
            (0..data.x.ncols()).flat_map(|j| data.x.col_as_slice(j)).copied().collect();
        let timings = peers::run(job, [&x, &data.y, &answer.given], task.quantiles())?;
        cells.extend(
            peers::fastest(timings, &task.comparable(&data, &answer)?, tolerance)?.cells(seconds),
        );
    }
    Ok(cells)
}

fn whole_process(
    name: &str,
    target: usize,
    path: &std::path::Path,
    formula: &str,
    settings: &Settings,
) -> Result<Vec<String>> {
    let mut command = Command::new(process::build()?);
    command
        .arg("fit")
        .arg(path)
        .args([formula, "--format=json"])
        .args(formula.starts_with('y').then_some("--method=hessian"));
    let seconds = process::measure(&mut command)?.0;
    let mut cells = vec![name.into(), target.to_string(), milliseconds(seconds)];
    if !settings.no_peers {
        let ours: serde_json::Value = serde_json::from_str(&peers::output(&mut command)?)?;
        let entries = ours["coefficients"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|entry| entry["method"] == "hessian");
        let errors: Vec<f64> = entries.filter_map(|entry| entry["std_error"].as_f64()).collect();
        let mut script = peers::python("process.py")?;
        script.arg(path);
        let (theirs, mut timings) = best_of(|| peers::timings(&mut script))?;
        timings[0].seconds = theirs;
        cells.extend(peers::fastest(timings, &errors, 1e-6)?.cells(seconds));
    }
    Ok(cells)
}
