//! The models against closed forms, brute force and their own cold fits.

mod errors;
mod losses;
mod quantile;
mod refits;
mod separation;

use ci_models::Multipliers;
use ci_models::faer::Mat;
use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use rand_pcg::Pcg64Mcg;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn rng(seed: u64) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(seed)
}

/// An intercept, `normal` normal columns, and dummies for levels of these sizes.
fn design(rows: usize, normal: usize, levels: &[usize], rng: &mut Pcg64Mcg) -> Mat<f64> {
    let level_of: Vec<usize> = (0..levels.len()).flat_map(|l| vec![l; levels[l]]).collect();
    Mat::from_fn(rows, 1 + normal + levels.len(), |i, j| match j {
        0 => 1.0,
        _ if j <= normal => rng.sample(StandardNormal),
        _ => f64::from(level_of.get(i) == Some(&(j - normal - 1))),
    })
}

fn signal(x: &Mat<f64>) -> Vec<f64> {
    let scale = 1.0 / (x.ncols() as f64).sqrt();
    x.row_iter().map(|row| scale * row.sum() - 0.5).collect()
}

fn classes(x: &Mat<f64>, rng: &mut Pcg64Mcg) -> Vec<f64> {
    signal(x).iter().map(|eta| f64::from(rng.random_bool(1.0 / (1.0 + (-eta).exp())))).collect()
}

fn noisy(x: &Mat<f64>, rng: &mut Pcg64Mcg) -> Vec<f64> {
    signal(x).iter().map(|eta| eta + rng.sample::<f64, _>(StandardNormal)).collect()
}

fn poisson_batch(rows: usize, replicates: usize, rng: &mut Pcg64Mcg) -> Vec<Multipliers> {
    let law = Poisson::new(1.0_f64).unwrap();
    let one = |_| Multipliers::Whole((0..rows).map(|_| rng.sample(law) as u8).collect());
    (0..replicates).map(one).collect()
}
