//! Inference on a model from outside, against its definitions.

use ci_inference::band::{Conformal, Folds, Slices, ranked_groups};
use ci_inference::distribution::t_critical;
use ci_inference::faer::Mat;
use ci_inference::models::Predict;
use ci_inference::{
    Bootstrap, Clusters, Estimator, IntervalKind, Level, Linear, Model, Observations, Units,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Mean(Vec<f64>);

impl Estimator for Mean {
    type Fitted = Vec<f64>;

    fn rows(&self) -> usize {
        self.0.len()
    }

    fn refit(&self, weights: &[f64]) -> ci_inference::models::Result<Vec<f64>> {
        Ok(vec![
            self.0.iter().zip(weights).map(|(v, w)| v * w).sum::<f64>()
                / weights.iter().sum::<f64>(),
        ])
    }
}

#[test]
fn an_outside_model_gets_the_intervals_of_the_same_model_built_in() {
    let y: Vec<f64> = (1..=60).map(|i| (f64::from(i) / 15.0).exp()).collect();
    let (built_in, outside) = (Linear.fit(Mat::full(60, 1, 1.0).as_ref(), &y).unwrap(), Mean(y));
    for kind in [IntervalKind::Percentile, IntervalKind::Bca] {
        let bootstrap = Bootstrap::poisson(999).interval(kind).seed(3);
        let [ours, theirs] = [bootstrap.run(&built_in), bootstrap.run(&outside)]
            .map(|r| r.unwrap().intervals(Level::default()).unwrap()[0].bounds().unwrap());
        assert!(
            (ours.0 - theirs.0).abs() < 1e-5 && (ours.1 - theirs.1).abs() < 1e-5,
            "{ours:?} {theirs:?}"
        );
    }
}

#[test]
fn percentiles_are_order_statistics_of_refits_that_do_not_depend_on_their_number() {
    let mean = Mean((1..=50).map(|i| f64::from(i).sqrt()).collect());
    let run =
        |count| Bootstrap::poisson(count).interval(IntervalKind::Percentile).run(&mean).unwrap();
    let replicates = run(999);
    let mut values: Vec<f64> =
        (0..999).map(|b| mean.refit(&replicates.weights(b).to_vec()).unwrap()[0]).collect();
    assert_eq!(run(40).solutions()[7].values(), [values[7]]);
    values.sort_by(f64::total_cmp);
    assert_eq!(
        replicates.intervals(Level::default()).unwrap()[0].bounds(),
        Some((values[24], values[974]))
    );
}

#[test]
fn weights_are_poisson() {
    let (mean, mut chance) = (Mean(vec![0.0; 1_000_000]), (-1.0_f64).exp());
    let weights = Bootstrap::poisson(1).run(&mean).unwrap().weights(0).to_vec();
    for k in 0..8 {
        let (found, wanted) =
            (weights.iter().filter(|&&w| w == f64::from(k)).count() as f64, 1e6 * chance);
        assert!((found - wanted).abs() < 4.0 * wanted.sqrt(), "{k}");
        chance /= f64::from(k + 1);
    }
}

/// Closed forms at one and two degrees of freedom, and the normal limit.
#[test]
fn critical_values_hold_at_any_degrees_of_freedom() {
    let cauchy = (0.475 * std::f64::consts::PI).tan();
    for (degrees, wanted) in [
        (1.0, cauchy),
        (2.0, 0.95 / (2.0_f64 * 0.975 * 0.025).sqrt()),
        (1e12, 1.959_963_984_540_054),
    ] {
        assert!((t_critical(0.025, degrees) / wanted - 1.0).abs() < 1e-9, "{degrees}");
    }
}

#[test]
fn folds_keep_clusters_whole() {
    let folds = Folds::new(4, 90, &Units::Clusters(Clusters::new((0..90).map(|i| i % 9))), None, 5)
        .unwrap();
    assert_eq!((0..4).map(|k| folds.get(k).held_out.len()).collect::<Vec<_>>(), [30, 20, 20, 20]);
    assert!((0..4).all(|k| folds.get(k).training[..81] == folds.get(k).training[9..]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn conformal_bounds_are_the_order_statistics_of_their_definition(
        rows in prop::collection::vec((-9..9_i32, -20..20_i32, 1..4_i32), 12..300), percent in 50..100_usize, at in -100.0..100.0, is_split: bool,
    ) {
        let x = Mat::from_fn(rows.len(), 2, |i, j| if j == 0 { 1.0 } else { rows[i].0.into() });
        let (y, counts): (Vec<f64>, Vec<f64>) = rows.iter().map(|row| (f64::from(row.1), f64::from(row.2))).unzip();
        let fit = Linear.fit_to(&Observations::new(x.as_ref(), &y).counts(&counts[..]).prepare()?)?;
        let (new, folds) = (Mat::from_fn(1, 2, |_, j| [1.0, at][j]), Folds::new(5, y.len(), &Units::Rows, Some(&counts), 0)?);
        let (mut lowers, mut uppers) = (Vec::new(), Vec::new());
        for fold in (if is_split { 4 } else { 0 }..5).map(|k| folds.get(k)) {
            let refit = fit.refit(&fold.training)?;
            let (centre, fitted) = (refit.predict(new.as_ref())[0], refit.predict(x.as_ref()));
            for error in fold.held_out.iter().flat_map(|&(i, copies)| vec![(y[i] - fitted[i]).abs(); copies as usize]) {
                lowers.push(error - centre);
                uppers.push(error + centre);
            }
        }
        prop_assert!(is_split || uppers.len() as f64 == counts.iter().sum::<f64>());
        let ranked = |mut values: Vec<f64>| {
            values.sort_by(f64::total_cmp);
            values.get((percent * (values.len() + 1)).div_ceil(100) - 1).copied().unwrap_or(f64::INFINITY)
        };
        let band = if is_split { Conformal::split(5) } else { Conformal::cv_plus(5) }.around(&fit, x.as_ref(), &y)?;
        let (found, wanted) = (band.bounds(new.as_ref(), Level::new(percent as f64 / 100.0)?)[0], (-ranked(lowers), ranked(uppers)));
        prop_assert!(found == wanted || (found.0 - wanted.0).abs() + (found.1 - wanted.1).abs() < 1e-9, "{found:?} {wanted:?}");
    }
}

#[test]
fn slices_are_those_of_sorted_rows() {
    let level = Level::new(0.9).unwrap();
    for (rows, grain) in [(399, 1e6), (4019, 1e6), (9000, 3.0), (9000, 0.6)] {
        let guesses: Vec<f64> = (0..rows).map(|i| (f64::from(i).sin() * grain).round()).collect();
        let errors: Vec<f64> = (0..rows).map(|i| f64::from(i * 37 % 1009)).collect();
        let actual: Vec<f64> = guesses.iter().zip(&errors).map(|(guess, e)| guess + e).collect();
        let slices = Slices::from_fn(|i| (guesses[i], guesses[i]), &actual, level).unwrap();
        let groups = ranked_groups(&guesses, |_| 1.0, f64::from((rows / 20).max(200)));
        assert_eq!(slices.count(), groups.len());
        for group in groups {
            let mut sorted: Vec<f64> = group.iter().map(|&i| errors[i]).collect();
            sorted.sort_by(f64::total_cmp);
            let margin = sorted[(9 * (group.len() + 1)).div_ceil(10) - 1];
            for guess in [guesses[group[0]], guesses[group[group.len() - 1]]] {
                assert_eq!(slices.bounds((guess, guess)), (guess - margin, guess + margin));
            }
        }
    }
}

/// Each fold's errors take three values, so most of them tie with the one that is wanted.
#[test]
fn cv_plus_takes_the_exact_rank_among_tied_errors() {
    let (x, y) = (Mat::full(999, 1, 1.0), Vec::from_iter((0..999).map(|i| f64::from(i * i % 5))));
    let band = Conformal::cv_plus(10).around(&Linear.fit(x.as_ref(), &y).unwrap(), x.as_ref(), &y);
    let (folds, mut uppers) = (Folds::new(10, 999, &Units::Rows, None, 0).unwrap(), Vec::new());
    for fold in (0..10).map(|k| folds.get(k)) {
        let total: f64 = y.iter().zip(&fold.training).map(|(y, share)| y * share).sum();
        let mean = total / fold.training.iter().sum::<f64>();
        uppers.extend(fold.held_out.iter().map(|&(row, _)| mean + (y[row] - mean).abs()));
    }
    uppers.sort_by(f64::total_cmp);
    for rank in [300, 500, 900] {
        let level = Level::new(rank as f64 / 1000.0).unwrap();
        let found = band.as_ref().unwrap().bounds(x.as_ref().subrows(0, 1), level)[0].1;
        assert!((found - uppers[rank - 1]).abs() < 1e-12, "{rank}");
    }
}

/// Poisson(k) has mean and variance k, whether the copies are drawn singly or together.
#[test]
fn a_counted_row_draws_as_its_copies_would() {
    const KINDS: [f64; 6] = [1.0, 0.0, 3.0, 25.0, 24.0, 1e6];
    let (counts, x) = (KINDS.repeat(500), Mat::full(3000, 1, 1.0));
    let data = Observations::new(x.as_ref(), &counts).counts(&counts[..]).prepare().unwrap();
    let fit = Linear.fit_to(&data).unwrap();
    let replicates = Bootstrap::poisson(40).run(&fit).unwrap();
    let weights: Vec<f64> = (0..40).flat_map(|k| replicates.weights(k).to_vec()).collect();
    for (kind, count) in KINDS.into_iter().enumerate() {
        let gaps = || weights.iter().skip(kind).step_by(6).map(|mean| (mean - 1.0) * count);
        let (bias, variance) =
            (gaps().sum::<f64>() / 2e4, gaps().map(|g| g * g).sum::<f64>() / 2e4);
        assert!(bias.abs() <= 4.0 * (count / 2e4).sqrt(), "{count}: {bias}");
        assert!((variance - count).abs() <= 0.05 * count, "{count}: {variance}");
    }
}

/// A group's mean rests on its own rows alone, however many other groups there are.
#[test]
fn a_group_mean_has_its_own_degrees_of_freedom_in_narrow_and_wide_designs() {
    let (level, rows) = (Level::default(), 12);
    for groups in [3, 40] {
        let x = Mat::from_fn(groups * rows, groups, |i, j| f64::from(i % groups == j));
        let y: Vec<f64> = (0..groups * rows).map(|i| (i as f64).sin()).collect();
        let fit = Linear.fit(x.as_ref(), &y).unwrap();
        for interval in ci_inference::Sandwich::default().of(&fit).unwrap().intervals(level) {
            let (lower, upper) = interval.bounds().unwrap();
            // R's qt(0.975, 11).
            assert!(
                ((upper - lower) / (2.0 * interval.std_error.unwrap()) - 2.20098516).abs() < 1e-7
            );
        }
    }
}
