//! Separation against an enumeration of directions.

use ci_models::faer::Mat;
use ci_models::{Estimate, Firth, Logistic, Model, Poisson};
use proptest::prelude::*;

use crate::{classes, design, rng, seeded};

/// With entries in -1..=1, every edge of the cone of separating directions is a cross product of
/// two rows, so it has entries in -2..=2.
fn enumerate(rows: &[[i32; 3]], allowed: impl Fn(usize, i32) -> bool) -> Vec<Option<Estimate>> {
    let directions = (0..125).map(|k| [k % 5 - 2, k / 5 % 5 - 2, k / 25 - 2]);
    let separates = |d: &[i32; 3]| {
        rows.iter().enumerate().all(|(i, r)| allowed(i, r[0] * d[0] + r[1] * d[1] + r[2] * d[2]))
    };
    let cone: Vec<[i32; 3]> = directions.filter(separates).collect();
    let verdict = |j: usize| match (cone.iter().any(|d| d[j] > 0), cone.iter().any(|d| d[j] < 0)) {
        (true, true) => Some(Estimate::Unsigned),
        (true, false) => Some(Estimate::PlusInfinity),
        (false, true) => Some(Estimate::MinusInfinity),
        (false, false) => None,
    };
    (0..3).map(verdict).collect()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn verdicts_are_exact(data in prop::collection::vec((-1..=1, -1..=1, 0..=1), 5..14), scale in -8..8) {
        let rows: Vec<[i32; 3]> = data.iter().map(|&(a, b, _)| [1, a, b]).collect();
        let units = [1.0, 10.0_f64.powi(scale), 1.0];
        let x = Mat::from_fn(rows.len(), 3, |i, j| f64::from(rows[i][j]) * units[j]);
        let y: Vec<f64> = data.iter().map(|row| f64::from(row.2)).collect();
        prop_assume!(y.contains(&0.0) && y.contains(&1.0));
        let logistic = Logistic.fit(x.as_ref(), &y).unwrap();
        prop_assume!(logistic.data().rank() == 3);

        let verdicts = |fit: &ci_models::Fit| -> Vec<_> {
            fit.solution().coefficients().into_iter().map(|c| c.is_separated().then_some(c)).collect()
        };
        let rises_with_class = |i: usize, eta: i32| if y[i] > 0.0 { eta >= 0 } else { eta <= 0 };
        prop_assert_eq!(verdicts(&logistic), enumerate(&rows, rises_with_class));
        let lowers_only_zeros = |i: usize, eta: i32| if y[i] > 0.0 { eta == 0 } else { eta <= 0 };
        prop_assert_eq!(verdicts(&Poisson.fit(x.as_ref(), &y).unwrap()), enumerate(&rows, lowers_only_zeros));
        prop_assert!(Firth.fit(x.as_ref(), &y).unwrap().solution().is_determined());
    }
}

#[test]
fn other_terms_come_from_the_rows_that_overlap() {
    let rng = &mut rng(1);
    let x = design(20_000, 2, &[1], rng);
    let y = classes(&x, rng);
    let all = Logistic.fit(x.as_ref(), &y).unwrap();
    let rest = Logistic.fit(x.submatrix(1, 0, 19_999, 3), &y[1..]).unwrap();
    assert_eq!(all.solution().coefficient(3).limit(), Some((y[0] - 0.5) * f64::INFINITY));
    for j in 0..3 {
        let difference =
            all.solution().coefficient(j).finite().unwrap() - rest.solution().values()[j];
        assert!(difference.abs() < 1e-10);
    }
}

#[test]
fn one_swapped_pair_is_enough_to_overlap() {
    let x = Mat::from_fn(5000, 2, |i, j| if j == 0 { 1.0 } else { i as f64 });
    let mut y: Vec<f64> = (0..5000).map(|i| f64::from(i >= 3000)).collect();
    let slope = |y: &[f64]| Logistic.fit(x.as_ref(), y).unwrap().solution().coefficient(1);
    assert_eq!(slope(&y), Estimate::PlusInfinity);
    y.swap(2999, 3000);
    assert!(slope(&y).finite().is_some());
}

#[test]
fn firth_adds_a_half_to_each_cell_of_a_table() {
    let x = Mat::from_fn(12, 2, |i, j| f64::from(j == 0 || i < 5));
    let y: Vec<f64> = (0..12).map(|i| f64::from(i < 7)).collect();
    let odds_ratio = Firth.fit(x.as_ref(), &y).unwrap().solution().values()[1].exp();
    assert!((odds_ratio - (5.5 / 0.5) / (2.5 / 5.5)).abs() < 1e-7);
}
