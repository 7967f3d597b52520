//! Intervals from a matrix, without polars.

use ci_inference::{Bootstrap, Hessian, Level, Logistic, Model, faer::Mat};

fn main() -> Result<(), ci_inference::Error> {
    let x = Mat::from_fn(400, 2, |i, j| if j == 0 { 1.0 } else { (i % 10) as f64 });
    let y: Vec<f64> = (0..400).map(|i| f64::from(i * 7 % 13 <= i % 10)).collect();

    let (fit, level) = (Logistic.fit(x.as_ref(), &y)?, Level::new(0.95)?);
    let hessian = Hessian::of(&fit).intervals(level);
    let bootstrap = Bootstrap::poisson(1000).seed(7).run(&fit)?.intervals(level)?;
    println!("{:?} {:?}", hessian[1].bounds(), bootstrap[1].bounds());
    Ok(())
}
