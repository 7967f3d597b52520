//! The pinball objective as seen from one point.

use ci_linalg::Columns;

use crate::Quantile;

/// Stands in for a residual of zero, so that every row has a side.
pub(super) const TINY: f64 = 1e-200;

/// The rows that may change side, and the gradient of the whole objective.
///
/// A row left out adds only a constant to the gradient for as long as it stays on its side, so a
/// subset of the rows with the same gradient is the collapsed problem of Portnoy and Koenker (1997).
pub(super) struct Local<'a> {
    pub loss: Quantile,
    pub z: &'a Columns,
    pub weights: &'a [f64],
    pub squared_norms: &'a [f64],
    /// Never zero, and infinite for a row without weight.
    pub residuals: Vec<f64>,
    pub gradient: Vec<f64>,
    /// Slopes under this, along a direction of length 1, are rounding error.
    pub flat: f64,
}

/// A copy of some rows of a [`Local`].
#[derive(Clone, Debug)]
pub(super) struct Subset {
    pub rows: Vec<usize>,
    pub z: Columns,
    pub weights: Vec<f64>,
    pub squared_norms: Vec<f64>,
    pub residuals: Vec<f64>,
}

impl Local<'_> {
    /// About `count` rows with the smallest `|residual| / scale(squared norm)`, and a distance that
    /// all the others exceed.
    pub fn nearest(&self, count: usize, scale: impl Fn(f64) -> f64) -> (Subset, f64) {
        let stride = (count / 48) | 1;
        let distance = |i: usize| self.residuals[i].abs() / scale(self.squared_norms[i]);
        let mut sample: Vec<f64> = (0..self.z.rows()).step_by(stride).map(distance).collect();
        let rank = (count / stride).min(sample.len() - 1);
        let limit = sample.select_nth_unstable_by(rank, f64::total_cmp).1.min(1e150);

        let mut rows = Vec::with_capacity(2 * count);
        let mut found = [0; 64];
        let runs = self.residuals.chunks(64).zip(self.squared_norms.chunks(64));
        for (run, (residuals, norms)) in runs.enumerate() {
            // Writing every row and counting only the near ones leaves no branch to mispredict.
            let mut near = 0;
            for (k, (residual, &norm)) in residuals.iter().zip(norms).enumerate() {
                found[near % 64] = 64 * run + k;
                near += usize::from(residual.abs() <= limit * scale(norm));
            }
            rows.extend_from_slice(&found[..near]);
        }
        (self.subset(rows), limit)
    }

    pub fn subset(&self, rows: Vec<usize>) -> Subset {
        let pick = |values: &[f64]| rows.iter().map(|&i| values[i]).collect();
        Subset {
            z: self.z.gather(&rows),
            weights: pick(self.weights),
            squared_norms: pick(self.squared_norms),
            residuals: pick(&self.residuals),
            rows,
        }
    }

    /// The same objective, with only the rows of `subset` free to change side.
    pub fn collapsed<'s>(&self, subset: &'s Subset) -> Local<'s> {
        Local {
            z: &subset.z,
            weights: &subset.weights,
            squared_norms: &subset.squared_norms,
            residuals: subset.residuals.clone(),
            gradient: self.gradient.clone(),
            loss: self.loss,
            flat: self.flat,
        }
    }

    /// The rows that change side when the fitted values rise by `length * rises`.
    pub fn crossing(&self, rises: &[f64], length: f64) -> Vec<usize> {
        let crosses = |(r, rise): (&f64, &f64)| (r - length * rise) * r.signum() < 0.0;
        let mut rows = Vec::new();
        for (run, (residuals, rises)) in self.residuals.chunks(16).zip(rises.chunks(16)).enumerate()
        {
            let pairs = || residuals.iter().zip(rises);
            if pairs().fold(false, |any, pair| any | crosses(pair)) {
                rows.extend(
                    pairs().enumerate().filter(|(_, p)| crosses(*p)).map(|(k, _)| 16 * run + k),
                );
            }
        }
        rows
    }

    /// Raises the fitted values by `length * rises`. Exactly the rows in `crossed` change side,
    /// whatever rounding says.
    pub fn advance(&mut self, rises: &[f64], length: f64, crossed: &[usize]) {
        ci_linalg::vector::update(&mut self.residuals, rises, move |residual, rise| {
            let size = (residual - length * rise).abs();
            (if size > TINY { size } else { TINY }).copysign(residual)
        });
        for &i in crossed {
            self.z.add_row(i, self.weights[i].copysign(self.residuals[i]), &mut self.gradient);
            self.residuals[i] = -self.residuals[i];
        }
    }

    /// Adds `sign` times row `i`'s part of the gradient.
    pub fn count_row(&mut self, i: usize, sign: f64) {
        let score = self.weights[i] * self.loss.slope(self.residuals[i]);
        self.z.add_row(i, sign * score, &mut self.gradient);
    }
}
