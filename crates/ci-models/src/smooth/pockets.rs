//! Rare levels, solved apart so that their replicates can stay on the fast path.
//!
//! A rare level is a direction of the coefficients that moves only a few rows. Replicates often
//! lose or separate those rows, and change their curvature too much for BFGS. So each pass minimises
//! exactly along those directions, on those rows alone, and BFGS sees the smooth rest.

use ci_linalg::vector::{add, orthonormal};
use ci_linalg::{Cholesky, Columns, multiply};

use super::newton::{Search, minimize};
use super::objective::Objective;
use super::separation::signed_rays;
use super::{Fit, optimum};
use crate::linearization::leverages;
use crate::{Dataset, Multipliers, Observations, Solution};

/// A row is rare if it has this share of the information, or of the events, in its direction.
const RARE: f64 = 1.0 / 12.0;
/// A squared cosine under this is rounding error.
const NEGLIGIBLE: f64 = 1e-14;

#[derive(Clone, Debug)]
pub(super) struct Pockets {
    /// The rows that the rare directions move.
    pub rows: Vec<usize>,
    z: Columns,
    /// The rare directions, which take the whitened coefficients of `small` to those of the fit.
    directions: Columns,
    small: Dataset,
    /// The linear predictors of `rows` at the full fit.
    start: Vec<f64>,
}

/// One replicate's optimum along the rare directions.
pub(super) struct Pocket {
    data: Dataset,
    /// With separated rows at zero.
    weights: Vec<f64>,
    rank: usize,
    point: Vec<f64>,
}

impl Pockets {
    /// `None` if there are no rare directions, or so many that little would be saved.
    pub fn of(fit: &Fit) -> Option<Self> {
        let (data, linearized) = (fit.data(), &fit.linearization);
        let side = |i: usize| fit.loss.escape(data.y()[i]);
        let pull = |i: usize| {
            let escapes = !fit.loss.is_least_squares() && fit.overlap_weights()[i] > 0.0;
            let event =
                if escapes { linearized.scores()[i].powi(2) / data.weights()[i] } else { 0.0 };
            linearized.curvatures()[i].max(event)
        };
        let shares = leverages(
            data.z(),
            linearized.inverse_root(),
            &(0..data.rows()).map(pull).collect::<Vec<_>>(),
        );
        let is_common = |i: usize| shares[i] < RARE && fit.overlap_weights()[i] > 0.0;
        if (0..data.rows()).all(|i| is_common(i) || data.weights()[i] == 0.0) {
            return None;
        }
        // A level is also rare if it has few rows of one class, however many it has of the other.
        let classes =
            [1.0, -1.0].into_iter().filter(|&class| class < 0.0 || !fit.loss.is_least_squares());
        let null: Vec<Vec<f64>> = classes
            .flat_map(|class| data.null_space(|i| is_common(i) && side(i) != class))
            .collect();
        let is_moved = moved_rows(data, &null);
        let rows: Vec<usize> =
            (0..data.rows()).filter(|&i| is_moved[i] && data.weights()[i] > 0.0).collect();
        let null = data.null_space(|i| !is_moved[i]);
        if null.is_empty()
            || null.len() == data.rank()
            || 8 * rows.len() * null.len() > data.rows() * data.rank()
        {
            return None;
        }
        let (z, null) =
            (data.z().gather(&rows), Columns::from_fn(data.rank(), null.len(), |i, k| null[k][i]));
        let pick =
            |value: &dyn Fn(usize) -> f64| rows.iter().map(|&i| value(i)).collect::<Vec<_>>();
        let (x, y, weights) =
            (multiply(z.view(), null.view()), pick(&|i| data.y()[i]), pick(&|i| data.weights()[i]));
        let small =
            Observations::new(x.view(), &y).whiten(weights.into(), rows.len() as f64).ok()?;
        let start = add(z.times(&fit.point), pick(&|i| data.offset_at(i)));
        let directions = multiply(null.view(), small.transform().view());
        (small.rank() == null.columns()).then_some(Self { rows, z, directions, small, start })
    }

    /// The Hessian of the other rows, whose `curvatures` these are.
    pub fn rest(&self, fit: &Fit, curvatures: &[f64]) -> Cholesky {
        Cholesky::with_rank(
            fit.data().z().weighted_gram(curvatures).as_ref(),
            fit.data().rank() - self.small.rank(),
        )
    }

    /// Finds which of the rows a replicate loses or separates, which no other direction affects.
    pub fn open(&self, fit: &Fit, multipliers: &Multipliers) -> Option<Pocket> {
        let mut data = self.small.clone();
        data.offset = Some(self.start.clone().into());
        let weights: Vec<f64> =
            self.rows.iter().zip(data.weights()).map(|(&i, w)| w * multipliers.get(i)).collect();
        let all = Objective {
            data: &data,
            loss: &*fit.loss,
            weights: &weights,
            rank: data.rank(),
            firth: false,
        };
        let found = optimum::degenerate(&all, &vec![0.0; data.rank()]).ok()?;
        Some(Pocket {
            weights: found.overlap.unwrap_or(weights),
            rank: found.rank,
            point: found.point,
            data,
        })
    }

    /// Minimises along the rare directions once the coefficients have moved by `change`, and gives
    /// the gradient of those rows.
    pub fn settle(&self, fit: &Fit, pocket: &mut Pocket, change: &[f64]) -> Option<Vec<f64>> {
        pocket.data.offset = Some(add(self.z.times(change), self.start.clone()).into());
        let Pocket { data, weights, rank, point } = pocket;
        let objective = Objective { data, loss: &*fit.loss, weights, rank: *rank, firth: false };
        *point = minimize(&objective, std::mem::take(point), Search::Assured)?;
        Some(self.z.transpose_times(&objective.scores(&objective.predictors(point))))
    }

    /// The replicate's solution, given its settled pocket and the `point` that BFGS reached.
    pub fn solution(
        &self,
        fit: &Fit,
        multipliers: &Multipliers,
        pocket: &Pocket,
        point: Vec<f64>,
    ) -> Solution {
        let mut point = add(point, self.directions.times(&pocket.point));
        if pocket.rank == self.small.rank() {
            return Solution::at(fit.data(), &point);
        }
        let null = self.small.null_space(|k| pocket.weights[k] > 0.0);
        let null = orthonormal(null.iter().map(|direction| self.directions.times(direction)));
        optimum::restore(&mut point, &fit.point, &null);
        let separated = self
            .rows
            .iter()
            .zip(&pocket.weights)
            .filter(|&(&i, &w)| w == 0.0 && multipliers.get(i) > 0.0);
        let (_, rays) = signed_rays(
            fit.data(),
            &*fit.loss,
            &separated.map(|(&i, _)| i).collect::<Vec<_>>(),
            &null,
        );
        Solution::at(fit.data(), &point).open_along(fit.data(), &null, &rays)
    }
}

/// Whether any of the `directions` moves each row.
fn moved_rows(data: &Dataset, directions: &[Vec<f64>]) -> Vec<bool> {
    let directions = Columns::from_fn(data.rank(), directions.len(), |i, k| directions[k][i]);
    let squares = leverages(data.z(), &directions, &vec![1.0; data.rows()]);
    squares
        .iter()
        .zip(data.whitened.squared_norms())
        .map(|(square, norm)| *square > NEGLIGIBLE * norm)
        .collect()
}
