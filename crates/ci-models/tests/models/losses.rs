//! One battery for every loss.

use ci_models::{Linear, Logistic, Loss, Poisson, Quantile, SmoothLoss};

/// The value, gradient and curvature.
fn at(loss: &dyn Loss, y: f64, eta: f64) -> [f64; 3] {
    // A slice long enough to go through the vector code.
    let (y, mut out) = ([y; 37], [[eta; 37]; 3]);
    loss.value(&y, &mut out[0]);
    loss.gradient(&y, &mut out[1]);
    loss.curvature(&y, &mut out[2]);
    assert!(out.iter().all(|values| values[0] == values[36]));
    out.map(|values| values[0])
}

#[test]
fn values_match_closed_forms() {
    let cases: [(&dyn Loss, f64, f64, [f64; 3]); 5] = [
        (&Linear, 1.0, 4.0, [9.0, 6.0, 2.0]),
        (&Logistic, 1.0, 3.0_f64.ln(), [(4.0_f64 / 3.0).ln(), -0.25, 3.0 / 16.0]),
        (&Poisson, 3.0, 2.0_f64.ln(), [2.0 + 0.75_f64.ln(), -1.0, 2.0]),
        (&Quantile::new(0.9).unwrap(), 3.0, 1.0, [1.8, -0.9, 0.0]),
        (&Quantile::new(0.9).unwrap(), 1.0, 3.0, [0.2, 0.1, 0.0]),
    ];
    for (loss, y, eta, want) in cases {
        let got = at(loss, y, eta);
        assert!(got.iter().zip(want).all(|(a, b)| (a - b).abs() < 1e-14), "{loss:?} {got:?}");
    }
}

#[test]
fn derivatives_match_finite_differences() {
    for loss in [&Linear as &dyn Loss, &Logistic, &Poisson, &Quantile::new(0.3).unwrap()] {
        for (y, eta) in [(0.0, -2.5), (0.0, 0.4), (1.0, -0.7), (1.0, 3.0)] {
            let (below, here, above) =
                (at(loss, y, eta - 1e-5), at(loss, y, eta), at(loss, y, eta + 1e-5));
            for order in 0..2 {
                let difference = (above[order] - below[order]) / 2e-5;
                assert!((difference - here[order + 1]).abs() < 1e-8, "{loss:?} {y} {eta}");
            }
        }
    }
}

#[test]
fn single_precision_changes_match_the_gradient() {
    for loss in [&Linear as &dyn SmoothLoss, &Logistic, &Poisson] {
        for (y, eta) in [(0.0, -9.0), (0.0, 0.4), (1.0, -0.7), (1.0, 9.0)] {
            for step in [-3.0, -0.4, -1e-5, 1e-3, 0.3, 2.0] {
                let ([_, gradient, curvature], mut change) = (at(loss, y, eta), [step as f32; 37]);
                loss.gradient_change(&[gradient as f32; 37], &[curvature as f32; 37], &mut change);
                let exact = at(loss, y, eta + step)[1] - gradient;
                assert!((f64::from(change[0]) / exact - 1.0).abs() < 6e-7, "{loss:?} {eta} {step}");
            }
        }
    }
}

#[test]
fn extreme_predictors_stay_finite_and_keep_their_digits() {
    for loss in [&Linear as &dyn SmoothLoss, &Logistic, &Poisson] {
        for (y, eta) in [(0.0, 1e6), (0.0, -1e6), (1.0, 1e6), (1.0, -1e6)] {
            assert!(at(loss, y, eta).iter().all(|v| v.is_finite()), "{loss:?}");
        }
        assert!((loss.mean(loss.link(0.3)) - 0.3).abs() < 1e-15);
    }
    assert!((at(&Logistic, 1.0, 50.0)[1] / (-50.0_f64).exp() + 1.0).abs() < 1e-14);
}
