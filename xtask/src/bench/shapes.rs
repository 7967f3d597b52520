//! Awkward shapes, which is where fast paths fall back to slow ones.

use anyhow::Result;
use ci_report::Table;
use confint::{Method, Options};
use confint_benches::{Shape, frame};

use super::{Settings, add_row, best_of, milliseconds};

const ROWS: usize = 20_000;

fn seconds(response: &str, terms: usize, shape: Shape, quantiles: &[f64]) -> Result<f64> {
    let (data, right) = frame(ROWS, terms, shape);
    let options = Options {
        quantiles: quantiles.into(),
        methods: vec![Method::Bootstrap],
        replicates: Some(200),
        ..Options::default()
    };
    Ok(best_of(|| Ok(confint::fit(data.clone(), &format!("{response} ~ {right}"), &options)?))?.0)
}

pub fn table(settings: &Settings) -> Result<Table> {
    use Shape::*;
    let header = ["model", "shape", "terms", "ms", "plain, ms", "ratio"];
    let mut table = Table::new(format!("Shapes: {ROWS} rows, 200 replicates"), &header);
    let percentiles: Vec<f64> = (1..100).map(|k| f64::from(k) / 100.0).collect();
    for (model, response, median) in
        [("linear", "y", &[][..]), ("logistic", "won", &[]), ("quantile", "y", &[0.5])]
    {
        let mut cases = vec![
            ("narrow", 3, Plain, median),
            ("wide", 300, Plain, median),
            ("20 levels, 2 rare", 22, Factor, median),
            ("200 levels, 20 rare", 202, Factor, median),
            ("sorted", 20, Sorted, median),
            ("heavy tails", 20, HeavyTails, median),
            if response == "won" {
                ("0.5% events", 20, RareEvents, median)
            } else {
                ("70% ties", 20, Ties, median)
            },
        ];
        if !median.is_empty() {
            cases.extend([
                ("quantile 0.01", 20, Plain, &[0.01][..]),
                ("99 quantiles, each", 20, Plain, &percentiles),
            ]);
        }
        for (name, terms, shape, quantiles) in
            cases.into_iter().filter(|case| settings.wants(&format!("{model}, {}", case.0)))
        {
            let awkward =
                seconds(response, terms, shape, quantiles)? / quantiles.len().max(1) as f64;
            let mut cells =
                vec![model.into(), name.into(), terms.to_string(), milliseconds(awkward)];
            if shape != Plain || quantiles != median {
                let plain = seconds(response, terms, Plain, median)?;
                cells.extend([milliseconds(plain), format!("{:.1}", awkward / plain)]);
            }
            table = add_row(table, cells);
        }
    }
    Ok(table)
}
