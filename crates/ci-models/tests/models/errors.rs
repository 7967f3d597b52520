//! Bad input gives typed errors.

use ci_models::faer::Mat;
use ci_models::{Error, Estimator, Linear, Logistic, Model, Observations, Poisson, Quantile};

#[test]
fn each_fault_is_named() {
    let x = Mat::from_fn(4, 2, |i, j| if j == 0 { 1.0 } else { i as f64 });
    let (x, y) = (x.as_ref(), [0.0, 1.0, 0.0, 1.0]);
    let data = || Observations::new(x, &y);
    let faults: [(Error, &str); 11] = [
        (Linear.fit(x, &y[..3]).unwrap_err(), "y has 3 values but x has 4 rows"),
        (Linear.fit(x, &[0.0, f64::NAN, 0.0, 1.0]).unwrap_err(), "y[1] is NaN"),
        (Linear.fit((x * f64::INFINITY).as_ref(), &y).unwrap_err(), "x[0, 0] is not a finite"),
        (Linear.fit((x * 0.0).as_ref(), &y).unwrap_err(), "no term"),
        (Linear.fit(x.subrows(0, 2), &y[..2]).unwrap_err(), "2 rows are too few for 2 terms"),
        (Logistic.fit(x, &[0.0, 1.0, 2.0, 1.0]).unwrap_err(), "y[2] is 2, but must be 0 or 1"),
        (Poisson.fit(x, &[0.0; 4]).unwrap_err(), "0 in every row"),
        (data().weights(&[1.0, 1.0, 1.0, -1.0][..]).prepare().unwrap_err(), "weights[3] is -1"),
        (data().counts(&[1.0, 0.5, 1.0, 1.0][..]).prepare().unwrap_err(), "counts[1] is 0.5"),
        (Linear.fit(x, &y).unwrap().refit(&[1.0]).unwrap_err(), "weights has 1 values"),
        (Quantile::new(50.0).unwrap_err(), "between 0 and 1"),
    ];
    for (error, text) in faults {
        assert!(error.to_string().contains(text), "{error}");
    }
}
