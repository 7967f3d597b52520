//! Conformal bands and a bootstrap for a model from another crate: `linreg`'s straight line, which
//! knows nothing of weights.

use ci_inference::band::Conformal;
use ci_inference::faer::{Mat, MatRef};
use ci_inference::models::{self, Predict, Solution};
use ci_inference::{Bootstrap, Estimator, Level};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// The model, bound to its data.
struct Learner(Vec<(f64, f64)>);

/// What it learns.
struct Line {
    slope: f64,
    intercept: f64,
}

impl Estimator for Learner {
    type Fitted = Line;

    fn rows(&self) -> usize {
        self.0.len()
    }

    /// Poisson weights and folds are whole numbers, so they can be given as repeated rows.
    fn refit(&self, weights: &[f64]) -> models::Result<Line> {
        let repeated: Vec<(f64, f64)> =
            self.0.iter().zip(weights).flat_map(|(&row, &w)| vec![row; w as usize]).collect();
        let (slope, intercept) = linreg::linear_regression_of(&repeated)
            .map_err(|error| models::Error::Outside(error.to_string()))?;
        Ok(Line { slope, intercept })
    }
}

/// This is all that conformal bands need.
impl Predict for Line {
    fn predict(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        x.col(0).iter().map(|x| self.intercept + self.slope * x).collect()
    }
}

/// This is all that the bootstrap needs.
impl From<Line> for Solution {
    fn from(line: Line) -> Self {
        vec![line.slope, line.intercept].into()
    }
}

fn main() -> Result<(), ci_inference::Error> {
    let mut rng = Pcg64::seed_from_u64(1);
    let rows: Vec<(f64, f64)> = (0..1000)
        .map(|i| (f64::from(i), 2.0 * f64::from(i) + rng.random_range(-10.0..10.0)))
        .collect();
    let (x, y): (_, Vec<f64>) =
        (Mat::from_fn(1000, 1, |i, _| rows[i].0), rows.iter().map(|row| row.1).collect());
    let (learner, level) = (Learner(rows), Level::new(0.9)?);

    let slope = Bootstrap::poisson(500).run(&learner)?.intervals(level)?[0];
    let band = Conformal::cv_plus(10).around(&learner, x.as_ref(), &y)?;
    let (lower, upper) = band.bounds(Mat::full(1, 1, 500.0).as_ref(), level)[0];
    println!(
        "slope {:?}; at 500, a new row falls between {lower:.1} and {upper:.1}",
        slope.bounds()
    );

    // The noise is uniform, so the true band is 1000 ± 9.
    assert!(slope.lower < Some(2.0) && Some(2.0) < slope.upper);
    assert!((lower - 991.0).abs() < 0.6 && (upper - 1009.0).abs() < 0.6);
    Ok(())
}

#[test]
fn runs() -> Result<(), ci_inference::Error> {
    main()
}
