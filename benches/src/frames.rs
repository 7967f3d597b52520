//! Data frames of plain and awkward shapes, for timing whole analyses.

use confint::polars::prelude::{Column, DataFrame};
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal, StudentT};
use rand_pcg::Pcg64;

use crate::{Data, Response};

/// What is awkward about the data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Nothing.
    Plain,
    /// All but two of the predictors are the levels of one factor, the rarest with a few rows.
    Factor,
    /// One row in 200 has the event.
    RareEvents,
    /// Seven responses in ten are zero.
    Ties,
    /// Rows are in order of the response.
    Sorted,
    /// Predictors follow t with 2 degrees of freedom.
    HeavyTails,
}

/// A frame, and the right side of the formula that gives it `terms` terms.
///
/// The responses are `y` (continuous), `won` (0 or 1) and `visits` (a count). `w` is a weight,
/// `copies` a count of rows, and `site` a cluster of about ten rows.
pub fn frame(rows: usize, terms: usize, shape: Shape) -> (DataFrame, String) {
    let numbers = if shape == Shape::Factor { 3 } else { terms };
    let Data { mut x, y: noisy } = Data::simulated(rows, numbers, Response::Continuous);
    let mut rng = Pcg64::seed_from_u64(1);
    let mut y: Vec<f64> =
        noisy.iter().map(|&y| if shape == Shape::Ties { (y - 0.7).max(0.0) } else { y }).collect();
    if shape == Shape::HeavyTails {
        let law = StudentT::new(2.0).expect("2 is positive");
        (1..numbers).for_each(|j| x.col_as_slice_mut(j).fill_with(|| rng.sample(law)));
        y = (0..rows).map(|i| 0.3 * x[(i, 1)] + rng.sample::<f64, _>(StandardNormal)).collect();
    }
    let mut order: Vec<usize> = (0..rows).collect();
    if shape == Shape::Sorted {
        order.sort_by(|&a, &b| y[a].total_cmp(&y[b]));
    }
    let mut column = |name: &str, value: &dyn Fn(usize, &mut Pcg64) -> f64| {
        Column::new(name.into(), order.iter().map(|&i| value(i, &mut rng)).collect::<Vec<_>>())
    };
    let odds = if shape == Shape::RareEvents { 0.0023 } else { 1.0 };
    let mut columns = vec![
        column("y", &|i, _| y[i]),
        column("won", &|i, rng| f64::from(rng.random_bool(1.0 / (1.0 + (-y[i]).exp() / odds)))),
        column("visits", &|i, rng| {
            rng.sample(Poisson::new((0.3 * y[i]).clamp(-5.0, 5.0).exp()).expect("it is positive"))
        }),
        column("w", &|_, rng| rng.random_range(0.5..2.0)),
        column("copies", &|i, _| (1 + i % 5) as f64),
        column("site", &|_, rng| rng.random_range(0..rows / 10) as f64),
    ];
    let mut right: Vec<String> = (1..numbers).map(|j| format!("x{j}")).collect();
    columns.extend(right.iter().zip(1..).map(|(name, j)| column(name, &|i, _| x[(i, j)])));
    if shape == Shape::Factor {
        let (levels, rare) = (terms - 2, (terms - 2) / 10);
        let level = |i: usize| if i < 5 * rare { levels - 1 - i / 5 } else { i % (levels - rare) };
        columns.push(column("g", &|i, _| level(i) as f64));
        right.push("factor(g)".into());
    }
    (DataFrame::new(rows, columns).expect("the columns are equally long"), right.join(" + "))
}
