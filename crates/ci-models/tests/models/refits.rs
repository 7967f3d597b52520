//! Each fast replicate of a smooth model equals a cold fit with the same weights.

use ci_models::faer::Mat;
use ci_models::{
    Estimate, Estimator, Fit, Linear, Logistic, Model, Multipliers, Observations, Poisson,
};
use proptest::prelude::*;
use rand::RngExt;

use crate::{classes, design, noisy, poisson_batch, rng, seeded, signal};

/// Compares every term that is finite in the full fit, and counts the lost and separated ones.
fn compare(fit: &Fit, batch: &[Multipliers]) -> (usize, usize) {
    let terms = fit.solution().values().len();
    let error = |j: usize| {
        let unit: Vec<f64> = (0..terms).map(|k| f64::from(k == j)).collect();
        (fit.dispersion().unwrap_or(1.0) * fit.linearized().inverse_form(&unit)).sqrt()
    };
    let (mut lost, mut separated) = (0, 0);
    for (fast, weights) in fit.refit_batch(batch).into_iter().zip(batch) {
        let (fast, cold) = (fast.unwrap(), fit.refit(&weights.to_vec()).unwrap());
        for j in (0..terms).filter(|&j| fit.solution().coefficient(j).finite().is_some()) {
            match (fast.coefficient(j), cold.coefficient(j)) {
                (Estimate::Finite(a), Estimate::Finite(b)) => {
                    assert!((a - b).abs() < 1e-5 * error(j), "term {j}: {a} {b} ± {}", error(j));
                }
                (a, b) => assert_eq!(a, b, "term {j}"),
            }
            lost += usize::from(cold.coefficient(j) == Estimate::Lost);
            separated += usize::from(cold.coefficient(j).is_separated());
        }
    }
    (lost, separated)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn on_plain_data(seed: u64, rows in 60_usize..3000, normal in 0_usize..8) {
        let rng = &mut rng(seed);
        let x = design(rows, normal, &[], rng);
        let batch = poisson_batch(rows, 12, rng);
        compare(&Linear.fit(x.as_ref(), &noisy(&x, rng)).unwrap(), &batch);
        compare(&Logistic.fit(x.as_ref(), &classes(&x, rng)).unwrap(), &batch);
    }

    #[test]
    fn with_rare_levels_and_a_rare_reference(seed: u64, rare in prop::collection::vec(1_usize..14, 1..6), reference in 1_usize..9) {
        let rng = &mut rng(seed);
        let x = design(600 + rare.iter().sum::<usize>() + reference, 2, &[&[200, 400], &rare[..]].concat(), rng);
        let count = |eta: &f64| rng.sample(rand_distr::Poisson::new(eta.exp()).unwrap());
        let (counts, batch) = (signal(&x).iter().map(count).collect::<Vec<f64>>(), poisson_batch(x.nrows(), 16, rng));
        compare(&Linear.fit(x.as_ref(), &noisy(&x, rng)).unwrap(), &batch);
        compare(&Logistic.fit(x.as_ref(), &classes(&x, rng)).unwrap(), &batch);
        compare(&Poisson.fit(x.as_ref(), &counts).unwrap(), &batch);
    }

    #[test]
    fn with_weights_and_an_offset(seed: u64, rows in 60_usize..1500) {
        let rng = &mut rng(seed);
        let x = design(rows, 3, &[15], rng);
        let mut uniform = || (0..rows).map(|_| rng.random_range(0.0..2.0)).collect::<Vec<f64>>();
        let (weights, offset) = (uniform(), uniform());
        let real = Multipliers::Real(uniform().iter().map(|&w| w as f32).collect());
        let count = |(eta, offset): (&f64, &f64)| rng.sample(rand_distr::Poisson::new((eta + offset).exp()).unwrap());
        let y: Vec<f64> = signal(&x).iter().zip(&offset).map(count).collect();
        let data = Observations::new(x.as_ref(), &y).weights(&weights[..]).offset(&offset[..]);
        let batch = [poisson_batch(rows, 8, rng), vec![real]].concat();
        compare(&Poisson.fit_to(&data.prepare().unwrap()).unwrap(), &batch);
    }
}

#[test]
fn with_ten_rare_levels() {
    let rng = &mut rng(3);
    let x = design(900, 2, &[1, 2, 3, 3, 4, 4, 5, 6, 8, 12], rng);
    let batch = poisson_batch(900, 300, rng);
    let (lost, _) = compare(&Linear.fit(x.as_ref(), &noisy(&x, rng)).unwrap(), &batch);
    assert!(lost > 100, "{lost}");
    let (lost, separated) = compare(&Logistic.fit(x.as_ref(), &classes(&x, rng)).unwrap(), &batch);
    assert!(lost > 10 && separated > 300, "{lost} {separated}");
}

#[test]
fn with_so_few_rows_that_replicates_separate() {
    let mut separated = 0;
    for seed in 0..30 {
        let rng = &mut rng(seed);
        let x = design(30, 3, &[], rng);
        let fit = Logistic.fit(x.as_ref(), &classes(&x, rng)).unwrap();
        separated += compare(&fit, &poisson_batch(30, 60, rng)).1;
    }
    assert!(separated > 100, "{separated}");
}

#[test]
fn losing_the_reference_level_loses_every_contrast_with_it() {
    let rng = &mut rng(5);
    let x = design(43, 1, &[20, 20], rng);
    let fit = Linear.fit(x.as_ref(), &noisy(&x, rng)).unwrap();
    let without = Multipliers::Whole((0..43).map(|i| u8::from(i < 40)).collect());
    let solution = fit.refit_batch(&[without]).remove(0).unwrap();
    let lost: Vec<bool> = solution.coefficients().iter().map(|&c| c == Estimate::Lost).collect();
    assert_eq!(lost, [true, false, true, true]);
    assert_eq!(solution.function(1.0, &[0.0, 0.0, 1.0, -1.0]), Estimate::Finite(1.0));
}

#[test]
fn no_weight_at_all_loses_everything() {
    let rng = &mut rng(6);
    let x = design(10, 1, &[], rng);
    let (y, nothing) = (noisy(&x, rng), [Multipliers::Whole(vec![0; 10])]);
    let linear = Linear.fit(x.as_ref(), &y).unwrap().refit_batch(&nothing);
    let median = ci_models::Quantile::new(0.5).unwrap().fit(x.as_ref(), &y).unwrap();
    for solution in linear.into_iter().chain(median.refit_batch(&nothing)) {
        assert_eq!(solution.unwrap().coefficients(), [Estimate::Lost; 2]);
    }
}

/// Rows enough to start from a sample of them, which has, lacks or separates the last level.
#[test]
fn a_large_fit_reaches_each_levels_own_rate() {
    for rare in [0..4000, 100..110, 14..24] {
        let x = Mat::from_fn(9000, 2, |i, j| f64::from(j == 0 || rare.contains(&i)));
        let y: Vec<f64> = (0..9000).map(|i| f64::from(i % 7 < 2)).collect();
        let rate = |inside: bool| {
            let rows = || (0..9000).filter(|i| rare.contains(i) == inside);
            rows().map(|i| y[i]).sum::<f64>() / rows().count() as f64
        };
        for fit in [Logistic.fit(x.as_ref(), &y), Poisson.fit(x.as_ref(), &y)] {
            let fit = fit.unwrap();
            let [base, own] = [false, true].map(|inside| fit.loss().link(rate(inside)));
            let found = fit.solution().values();
            assert!((found[0] - base).abs() < 1e-10 && (found[1] - (own - base)).abs() < 1e-9);
        }
    }
}
