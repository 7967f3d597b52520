//! A vertex of the pinball objective: the rows that the fit passes through.

use ci_linalg::Columns;
use ci_linalg::vector::{add_scaled, dot, orthonormal};

/// One slot for each coefficient, holding a row with a residual of zero, or free.
#[derive(Clone, Debug)]
pub(super) struct Basis {
    pub rows: Vec<Option<usize>>,
    /// Row `k` is the direction that raises slot `k`'s fitted value by 1 and keeps the others.
    /// Rows of zeros pad it to whole vector registers.
    edges: Columns,
    pub squared_lengths: Vec<f64>,
}

impl Basis {
    /// A basis with every slot free.
    pub fn empty(size: usize) -> Self {
        let edges = Columns::from_fn(size.next_multiple_of(4), size, |k, j| f64::from(k == j));
        Self { rows: vec![None; size], squared_lengths: vec![1.0; edges.rows()], edges }
    }

    /// The length of the buffers that [`Self::along_edges`] fills.
    pub fn padded(&self) -> usize {
        self.edges.rows()
    }

    pub fn edge(&self, slot: usize) -> impl Iterator<Item = f64> {
        self.edges.row(slot)
    }

    /// Writes the inner product of `v` with each edge.
    pub fn along_edges(&self, v: &[f64], out: &mut [f64]) {
        self.edges.times_into(0, v, out);
    }

    /// Puts `row`, whose entries are `z`, in the `slot` whose edge is `edge`.
    pub fn exchange(
        &mut self,
        (slot, edge): (usize, &[f64]),
        (row, z): (usize, &[f64]),
        [factors, overlaps]: &mut [Vec<f64>; 2],
    ) {
        self.along_edges(z, factors);
        self.along_edges(edge, overlaps);
        let (scale, squared) = (1.0 / factors[slot], overlaps[slot]);
        factors[slot] -= 1.0;
        for ((length, factor), overlap) in
            self.squared_lengths.iter_mut().zip(factors.iter_mut()).zip(overlaps.iter())
        {
            *factor *= scale;
            let updated = *length + *factor * (*factor * squared - 2.0 * overlap);
            *length = updated.max(1e-12 * *length);
        }
        self.squared_lengths[slot] = squared * scale * scale;
        self.edges.subtract_outer(factors, edge);
        self.rows[slot] = Some(row);
    }

    /// Renumbers the rows from places in `subset` to what it lists.
    pub fn within(mut self, subset: &[usize]) -> Self {
        self.rows.iter_mut().flatten().for_each(|row| *row = subset[*row]);
        self
    }

    /// Undoes [`Self::within`]. A row that the sorted `subset` lacks leaves its slot free.
    pub fn among(mut self, subset: &[usize]) -> Self {
        self.rows
            .iter_mut()
            .for_each(|slot| *slot = slot.and_then(|row| subset.binary_search(&row).ok()));
        self
    }

    /// Moves `point` so that its fit passes through `target(row)` in each row of the basis.
    pub fn interpolate(&self, z: &Columns, target: impl Fn(usize) -> f64, point: &mut [f64]) {
        let miss = |i| target(i) - z.row(i).zip(point.iter()).map(|(z, p)| z * p).sum::<f64>();
        let misses: Vec<f64> = self.rows.iter().map(|row| row.map_or(0.0, miss)).collect();
        let moves: Vec<f64> =
            (0..point.len()).map(|j| dot(&self.edges.column(j)[..misses.len()], &misses)).collect();
        add_scaled(point, 1.0, &moves);
    }

    /// An orthonormal basis of the directions that no row of the basis fixes.
    pub fn free_directions(&self) -> Vec<Vec<f64>> {
        let free = (0..self.rows.len()).filter(|&slot| self.rows[slot].is_none());
        orthonormal(free.map(|slot| self.edge(slot).collect()))
    }
}
