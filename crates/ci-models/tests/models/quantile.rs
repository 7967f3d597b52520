//! Quantile fits are optimal, on ties too.

use ci_models::faer::Mat;
use ci_models::faer::linalg::solvers::Solve;
use ci_models::{Estimate, Estimator, Model, Observations, Predict, Quantile, Solution};
use proptest::prelude::*;
use rand::RngExt;

use crate::{design, noisy, poisson_batch, rng, seeded};

fn objective(x: &Mat<f64>, y: &[f64], weights: &[f64], tau: f64, solution: &Solution) -> f64 {
    let loss = |residual: f64| residual * if residual < 0.0 { tau - 1.0 } else { tau };
    solution.predict(x.as_ref()).iter().enumerate().map(|(i, f)| weights[i] * loss(y[i] - f)).sum()
}

/// The best of the planes through every three rows.
fn brute_force(x: &Mat<f64>, y: &[f64], weights: &[f64], tau: f64) -> f64 {
    let mut best = f64::INFINITY;
    for rows in (0..y.len()).flat_map(|a| (0..a).flat_map(move |b| (0..b).map(move |c| [a, b, c])))
    {
        let square = Mat::from_fn(3, 3, |i, j| x[(rows[i], j)]);
        if square.determinant().abs() > 1e-9 {
            let plane = square.partial_piv_lu().solve(Mat::from_fn(3, 1, |i, _| y[rows[i]]));
            best = best.min(objective(x, y, weights, tau, &plane.col_as_slice(0).to_vec().into()));
        }
    }
    best
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn small_tied_problems_match_brute_force(
        data in prop::collection::vec((0..3, -2..3, 0..4, 0..4), 8..16),
        tau in prop::sample::select(vec![0.02, 0.25, 0.5, 0.6, 0.9]),
        seed: u64,
    ) {
        let x = Mat::from_fn(data.len(), 3, |i, j| f64::from([1, data[i].0, data[i].1][j]));
        let y: Vec<f64> = data.iter().map(|row| f64::from(row.2)).collect();
        let weights: Vec<f64> = data.iter().map(|row| f64::from(row.3)).collect();
        let prepared = Observations::new(x.as_ref(), &y).weights(&weights[..]).prepare();
        prop_assume!(prepared.as_ref().is_ok_and(|data| data.rank() == 3));
        let fit = Quantile::new(tau).unwrap().fit_to(&prepared.unwrap()).unwrap();
        let best = brute_force(&x, &y, &weights, tau);
        prop_assert!((fit.objective() - best).abs() < 1e-11);
        prop_assert!((objective(&x, &y, &weights, tau, fit.solution()) - best).abs() < 1e-11);

        let batch = poisson_batch(y.len(), 3, &mut rng(seed));
        for (solution, multipliers) in fit.refit_batch(&batch).into_iter().zip(&batch) {
            let weights: Vec<f64> = (0..y.len()).map(|i| weights[i] * multipliers.get(i)).collect();
            let found = objective(&x, &y, &weights, tau, &solution.unwrap());
            prop_assert!((found - brute_force(&x, &y, &weights, tau)).abs() < 1e-11);
        }
    }
}

/// With only a factor in the model, each level's fit is its own sample quantile.
#[test]
fn large_factor_models_match_order_statistics() {
    let (rng, rows, sizes) = (&mut rng(2), 60_000, [1, 3, 7, 41, 901, 20_001]);
    let x = design(rows, 0, &sizes, rng);
    let smooth = noisy(&x, rng);
    let tied: Vec<f64> = smooth.iter().map(|y| y.round().max(0.0)).collect();
    let shifted: Vec<f64> = smooth.iter().map(|y| 1e12 + y).collect();
    for (y, tau) in
        [(&smooth, 0.5), (&smooth, 0.013), (&tied, 0.31), (&tied, 0.93), (&shifted, 0.77)]
    {
        let (mut best, mut start) = (0.0, 0);
        for size in sizes.into_iter().chain([rows - sizes.iter().sum::<usize>()]) {
            let mut level = y[start..start + size].to_vec();
            level.sort_by(f64::total_cmp);
            let quantile = level[(size as f64 * tau) as usize];
            best += level
                .iter()
                .map(|y| (y - quantile) * (tau - f64::from(*y < quantile)))
                .sum::<f64>();
            start += size;
        }
        let found = Quantile::new(tau).unwrap().fit(x.as_ref(), y).unwrap().objective();
        assert!((found / best - 1.0).abs() < 1e-11, "{tau}: {found} {best}");
    }
}

/// Without ties, a vertex is optimal if the multipliers of its rows lie in [τ - 1, τ].
#[test]
fn large_fits_meet_the_optimality_conditions() {
    for (rows, normal, tau) in [(700, 2, 0.5), (5000, 30, 0.2), (80_000, 5, 0.5), (80_000, 5, 0.99)]
    {
        let rng = &mut rng(rows as u64);
        let x = design(rows, normal, &[], rng);
        let y: Vec<f64> = noisy(&x, rng).iter().map(|y| y.powi(3)).collect();
        let fitted = Quantile::new(tau).unwrap().fit(x.as_ref(), &y).unwrap().fitted();
        let on = |i: &usize| (y[*i] - fitted[*i]).abs() < 1e-10;
        let (basis, off): (Vec<usize>, Vec<usize>) = (0..rows).partition(on);
        assert_eq!(basis.len(), x.ncols());
        let pull = |j| off.iter().map(|&i| x[(i, j)] * (f64::from(y[i] < fitted[i]) - tau)).sum();
        let square = Mat::from_fn(x.ncols(), x.ncols(), |j, k| x[(basis[k], j)]);
        let multipliers =
            square.partial_piv_lu().solve(Mat::<f64>::from_fn(x.ncols(), 1, |j, _| pull(j)));
        assert!(multipliers.col(0).iter().all(|m| (tau - 1.0 - 1e-7..=tau + 1e-7).contains(m)));
    }
}

#[test]
fn fast_replicates_equal_cold_fits() {
    let mut lost = 0;
    let shapes: [(usize, &[usize]); 5] =
        [(100, &[4, 4, 6]), (900, &[]), (3000, &[2, 30]), (20_000, &[]), (20_000, &[1, 3, 200])];
    for (rows, levels) in shapes {
        let rng = &mut rng(rows as u64);
        let x = design(rows, 4, levels, rng);
        let smooth = noisy(&x, rng);
        let tied: Vec<f64> = smooth.iter().map(|y| y.max(0.0)).collect();
        let whole: Vec<f64> = smooth.iter().map(|y| y.round()).collect();
        let wild: Vec<f64> = smooth.iter().map(|y| y / rng.random::<f64>()).collect();
        for (y, tau) in [
            (&smooth, 0.5),
            (&smooth, 0.05),
            (&tied, 0.1),
            (&tied, 0.6),
            (&whole, 0.5),
            (&wild, 0.8),
        ] {
            let fit = Quantile::new(tau).unwrap().fit(x.as_ref(), y).unwrap();
            let batch = poisson_batch(rows, 12, rng);
            for (fast, weights) in fit.refit_batch(&batch).into_iter().zip(&batch) {
                let (fast, weights) = (fast.unwrap(), weights.to_vec());
                let cold = fit.refit(&weights).unwrap();
                let [a, b] =
                    [&fast, &cold].map(|solution| objective(&x, y, &weights, tau, solution));
                assert!((a - b).abs() <= 1e-11 * b, "{rows} rows at {tau}: {a} {b}");
                let [a, b] = [&fast, &cold].map(|s| {
                    s.coefficients().iter().map(|&c| c == Estimate::Lost).collect::<Vec<_>>()
                });
                assert_eq!(a, b);
                lost += usize::from(a.contains(&true));
            }
        }
    }
    assert!(lost > 20, "{lost}");
}
