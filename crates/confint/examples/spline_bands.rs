//! A curved band for new rows, from quantile fits to a spline, scored by the public pinball loss.

use ci_models::{Loss, Quantile};
use confint::polars::{df, prelude::DataFrame};
use confint::{Level, Method, Options, PredictOptions};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// A wave whose noise grows along it.
fn simulate(seed: u64) -> (DataFrame, Vec<f64>) {
    let mut rng = Pcg64::seed_from_u64(seed);
    let x: Vec<f64> = (0..2000).map(|_| rng.random_range(0.0..7.0)).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin() + 0.1 * x * rng.random_range(-1.0..1.0)).collect();
    (df!("x" => x, "y" => &y).expect("the columns are equally long"), y)
}

/// The share of new rows that the band holds, and the pinball loss of its upper edge.
fn score(formula: &str) -> confint::Result<(f64, f64)> {
    let (level, (new, y)) = (Level::new(0.9)?, simulate(2));
    let options = Options { level, methods: vec![Method::None], ..Options::default() };
    let (_, model) = confint::fit_and_save(simulate(1).0, formula, &options)?;
    let rows =
        model.predict(new, &PredictOptions { level, ..PredictOptions::default() })?.predictions;

    let held = rows
        .iter()
        .zip(&y)
        .filter(|&(row, &y)| row.lower <= Some(y) && Some(y) <= row.upper)
        .count();
    let mut losses: Vec<f64> = rows.iter().filter_map(|row| row.upper).collect();
    Quantile::new(0.95)?.value(&y, &mut losses);
    Ok((held as f64 / y.len() as f64, losses.iter().sum()))
}

fn main() -> confint::Result<()> {
    let (line, spline) = (score("y ~ x")?, score("y ~ ns(x, 6)")?);
    println!("coverage and loss: {line:.2?} for a line, {spline:.2?} for a spline");
    assert!((spline.0 - 0.9).abs() < 0.03 && spline.1 < 0.6 * line.1);
    Ok(())
}

#[test]
fn runs() -> confint::Result<()> {
    main()
}
