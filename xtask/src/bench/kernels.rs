//! How much of the machine the main kernels reach, on one thread.

use std::hint::black_box;

use anyhow::Result;
use ci_linalg::faer::linalg::matmul::matmul;
use ci_linalg::faer::traits::ComplexField;
use ci_linalg::faer::{Accum, Mat, Par};
use ci_linalg::vector::dot;
use ci_linalg::{Aligned, Columns, GROUP, Panel};
use ci_report::Table;

use super::best_of;

/// The side of the square matrices that show the machine's own rate.
const SIDE: usize = 960;
const ROWS: usize = 1_000_000;

/// Billions a second, for work that does `amount`.
fn rate<T>(amount: usize, mut work: impl FnMut() -> T) -> Result<f64> {
    Ok(amount as f64 / best_of(|| Ok(black_box(work())))?.0 / 1e9)
}

fn matmul_rate<T: ComplexField + Copy>(one: T) -> Result<f64> {
    let (square, mut product) = (Mat::full(SIDE, SIDE, one), Mat::zeros(SIDE, SIDE));
    rate(2 * SIDE.pow(3), || matmul(&mut product, Accum::Replace, &square, &square, one, Par::Seq))
}

fn design(rows: usize, terms: usize) -> Columns {
    Columns::from_fn(rows, terms, |i, j| ((i + j) % 7) as f64)
}

/// The two products of a pass over the rows for 32 replicates.
fn replicate_rate(rows: usize, terms: usize) -> Result<f64> {
    let panels = Panel::of_product(&design(rows, terms), &design(terms, terms));
    let (factors, mut sums) = (vec![[1e-3; GROUP]; terms], vec![[0.0; GROUP]; terms]);
    let mut scratch = Aligned::zeros(GROUP * panels[0].height());
    rate(4 * rows * terms * 32, || {
        for panel in panels.iter().flat_map(|panel| [panel; 32 / GROUP]) {
            let moves = &mut scratch[..GROUP * panel.height()];
            panel.times(&factors, moves);
            panel.add_cross(moves, &mut sums);
        }
    })
}

pub fn table() -> Result<Table> {
    let (z, ones) = (design(ROWS, 20), vec![1.0; 20 * ROWS]);
    let (halves, mut out) = (ones.split_at(10 * ROWS), vec![0.0; ROWS]);
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        let single = (matmul_rate(1.0_f32)?, "GFLOP/s", "faer's f32 product");
        let double = (matmul_rate(1.0_f64)?, "GFLOP/s", "faer's f64 product");
        let memory = (rate(160 * ROWS, || dot(halves.0, halves.1))?, "GB/s", "reading memory");
        let gram = rate(20 * 21 * ROWS, || z.weighted_gram(&ones[..ROWS]))?;
        let predictor = rate(160 * ROWS, || z.times_into(0, &ones[..20], &mut out))?;
        let kernels = [
            ("replicates' products, 100,000 x 20", replicate_rate(100_000, 20)?, single),
            ("replicates' products, 20,000 x 200", replicate_rate(20_000, 200)?, single),
            ("Gram matrix, 1,000,000 x 20", gram, double),
            ("linear predictor, 1,000,000 x 20", predictor, memory),
        ];
        let row = |(name, ours, (most, unit, what)): (&str, f64, (f64, &str, &str))| {
            let share = format!("{:.0}%", 100.0 * ours / most);
            [
                name.into(),
                format!("{ours:.0} {unit}"),
                what.into(),
                format!("{most:.0} {unit}"),
                share,
            ]
        };
        let header = ["kernel", "rate", "beside", "its rate", "share"];
        Ok(Table::new("Kernels, on one thread", &header).rows(kernels.map(row)))
    })
}
