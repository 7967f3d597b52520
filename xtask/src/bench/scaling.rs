//! Time and memory as rows and threads grow.

use std::process::Command;

use anyhow::Result;
use ci_report::Table;
use confint::{Method, Options};
use confint_benches::{Shape, frame};

use super::{Settings, add_row, best_of, milliseconds, process};

const TERMS: usize = 20;

pub fn table(settings: &Settings) -> Result<Table> {
    let (confint, folder) = (process::build()?, tempfile::tempdir()?);
    let header = ["work", "rows", "library, ms", "over one thread", "command, ms", "peak MB"];
    let mut table = Table::new(format!("Scaling: {TERMS} terms, from Parquet"), &header);
    let replicated = || Options { replicates: Some(200), ..Options::default() };
    let works = [
        (
            "logistic, Hessian",
            "won",
            Options { methods: vec![Method::Hessian], ..Options::default() },
        ),
        ("logistic, 200 replicates", "won", replicated()),
        ("median, 200 replicates", "y", Options { quantiles: vec![0.5], ..replicated() }),
    ];
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let sizes = [100_000, 1_000_000, 10_000_000];
    for rows in sizes.into_iter().filter(|rows| settings.wants(&format!("{rows} rows"))) {
        let (data, right) = frame(rows, TERMS, Shape::Plain);
        let data = data.drop_many(["visits", "w", "copies", "site"]);
        let path = folder.path().join("data.parquet");
        process::write(&data, &path)?;
        for (name, response, options) in &works {
            let formula = format!("{response} ~ {right}");
            let time = || best_of(|| Ok(confint::fit(data.clone(), &formula, options)?));
            let (all, one) = (time()?.0, one_thread.install(time)?.0);
            let mut command = Command::new(&confint);
            command.arg("fit").arg(&path).arg(&formula).args(process::arguments(options));
            let (whole, peak) = process::measure(&mut command)?;
            let cells = [
                name.to_string(),
                rows.to_string(),
                milliseconds(all),
                format!("{:.2}", one / all),
                milliseconds(whole),
                peak,
            ];
            table = add_row(table, cells.into());
        }
    }
    Ok(table)
}
