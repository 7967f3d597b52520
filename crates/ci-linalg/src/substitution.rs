//! Dividing the rows of a tall matrix by a triangular one.

use faer::MatRef;
use pulp::{Simd, WithSimd};

use crate::ahead::{Ahead, LINE};
use crate::arch::arch;

/// A tile of this many columns, by `HEIGHT` registers of rows, stays in registers.
const WIDTH: usize = 2;
const HEIGHT: usize = 4;

/// Solves `Z R = X - centres` for an upper triangular `R`, by forward substitution in each row.
pub(crate) struct Substitution {
    /// For each strip of columns, its entries of `R`: negated, and inverted on the diagonal.
    strips: Vec<Vec<[f64; WIDTH]>>,
    centres: Vec<f64>,
}

impl Substitution {
    pub fn new(r: MatRef<'_, f64>, centres: Vec<f64>) -> Self {
        let entry = |i: usize, j: usize| match j < r.ncols() && i <= j {
            true if i == j => r[(i, j)].recip(),
            true => -r[(i, j)],
            false => 0.0,
        };
        let strip = |first: usize| {
            (0..first + WIDTH).map(|i| std::array::from_fn(|k| entry(i, first + k))).collect()
        };
        Self { strips: (0..r.ncols()).step_by(WIDTH).map(strip).collect(), centres }
    }

    /// Turns rows of `columns` from `X` into `Z`, starting at `first`, one for each of the `norms`,
    /// which get their squared lengths.
    pub fn apply(&self, columns: &mut [&mut [f64]], first: usize, norms: &mut [f64], ahead: Ahead) {
        arch().dispatch(Apply { by: self, columns, first, norms, ahead });
    }
}

struct Apply<'a, 'b> {
    by: &'a Substitution,
    columns: &'a mut [&'b mut [f64]],
    first: usize,
    norms: &'a mut [f64],
    ahead: Ahead,
}

impl WithSimd for Apply<'_, '_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { by, columns, first, norms, ahead } = self;
        let (zeros, height) = ([simd.splat_f64s(0.0); HEIGHT], HEIGHT * S::F64_LANES);
        let mut tile = vec![zeros; WIDTH * by.strips.len()];
        for (norms, top) in norms.chunks_mut(height).zip((0..).step_by(height)) {
            let rows = first + top..first + top + norms.len();
            let mut squares = zeros;
            for (strip, left) in by.strips.iter().zip((0..).step_by(WIDTH)) {
                let mut sums = [zeros; WIDTH];
                for (sums, j) in sums.iter_mut().zip(left..) {
                    let Some(column) = columns.get(j) else { continue };
                    (top..top + height).step_by(LINE).for_each(ahead.column(j));
                    let centre = simd.splat_f64s(by.centres[j]);
                    *sums = load(zeros, &column[rows.clone()]).map(|x| simd.sub_f64s(x, centre));
                }
                for (z, factors) in tile[..left].iter().zip(strip) {
                    for (sums, &factor) in sums.iter_mut().zip(factors) {
                        add_scaled(simd, sums, factor, z);
                    }
                }
                for k in 0..WIDTH {
                    let factors = strip[left + k];
                    let z = sums[k].map(|sum| simd.mul_f64s(sum, simd.splat_f64s(factors[k])));
                    (k + 1..WIDTH).for_each(|l| add_scaled(simd, &mut sums[l], factors[l], &z));
                    (0..HEIGHT)
                        .for_each(|i| squares[i] = simd.mul_add_e_f64s(z[i], z[i], squares[i]));
                    tile[left + k] = z;
                    if let Some(column) = columns.get_mut(left + k) {
                        store(z, &mut column[rows.clone()]);
                    }
                }
            }
            store(squares, norms);
        }
    }
}

#[inline(always)]
fn add_scaled<S: Simd>(simd: S, sums: &mut [S::f64s; HEIGHT], factor: f64, z: &[S::f64s; HEIGHT]) {
    for (sum, &z) in sums.iter_mut().zip(z) {
        *sum = simd.mul_add_e_f64s(z, simd.splat_f64s(factor), *sum);
    }
}

/// `values` in the place of as many of the `zeros`.
#[inline(always)]
fn load<T: bytemuck::Pod>(mut zeros: T, values: &[f64]) -> T {
    let bytes = bytemuck::cast_slice(values);
    bytemuck::try_pod_read_unaligned(bytes).unwrap_or_else(|_| {
        bytemuck::bytes_of_mut(&mut zeros)[..bytes.len()].copy_from_slice(bytes);
        zeros
    })
}

#[inline(always)]
fn store<T: bytemuck::Pod>(registers: T, out: &mut [f64]) {
    match bytemuck::try_cast_slice_mut::<f64, T>(out) {
        Ok([whole]) => *whole = registers,
        _ => {
            let out: &mut [u8] = bytemuck::cast_slice_mut(out);
            out.copy_from_slice(&bytemuck::bytes_of(&{ registers })[..out.len()]);
        }
    }
}
