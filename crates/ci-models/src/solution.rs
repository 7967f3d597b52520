//! Fitted coefficients, with the directions that the data leave undetermined.

use std::sync::Arc;

use ci_linalg::faer::linalg::matmul::matmul;
use ci_linalg::faer::{Accum, MatMut, MatRef, Par, RowRef};
use ci_linalg::vector::{add_scaled, dot, norm, normalize};
use ci_linalg::{Cholesky, Columns, Projection, project_on_cone};
use serde::{Deserialize, Serialize};

use crate::{Dataset, Predict};

/// A part this small, next to the whole, is rounding error.
const NEGLIGIBLE: f64 = 1e-7;

/// What a fit says about a coefficient, or about a combination of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Estimate {
    /// The ordinary case.
    Finite(f64),
    /// It involves a column that is a combination of earlier columns.
    Aliased,
    /// The rows that would determine it have no weight in this refit.
    Lost,
    /// Separation: the likelihood keeps rising as it goes to plus infinity.
    PlusInfinity,
    /// Separation: the likelihood keeps rising as it goes to minus infinity.
    MinusInfinity,
    /// Separation that leaves even its sign open.
    Unsigned,
}

impl Estimate {
    /// The value, in the ordinary case.
    pub fn finite(self) -> Option<f64> {
        if let Self::Finite(value) = self { Some(value) } else { None }
    }

    /// The value, finite or infinite, if there is one.
    pub fn limit(self) -> Option<f64> {
        match self {
            Self::PlusInfinity => Some(f64::INFINITY),
            Self::MinusInfinity => Some(f64::NEG_INFINITY),
            other => other.finite(),
        }
    }

    /// Whether separation leaves it without a finite value.
    pub fn is_separated(self) -> bool {
        matches!(self, Self::PlusInfinity | Self::MinusInfinity | Self::Unsigned)
    }
}

impl From<f64> for Estimate {
    #[inline]
    fn from(value: f64) -> Self {
        match value {
            _ if value.is_finite() => Self::Finite(value),
            f64::INFINITY => Self::PlusInfinity,
            f64::NEG_INFINITY => Self::MinusInfinity,
            _ => Self::Lost,
        }
    }
}

/// The coefficients of a fit or a refit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    values: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    aliased: Option<Arc<[bool]>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    open: Option<Arc<Open>>,
}

/// The directions in which no finite optimum pins the coefficients, in coordinates of their own.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Open {
    /// For each coefficient, how it changes along each direction.
    loadings: Vec<Vec<f64>>,
    /// A basis of the directions along which nothing changes at all.
    flat: Vec<Vec<f64>>,
    /// The likelihood rises along directions with no negative inner product with these.
    rays: Vec<Vec<f64>>,
}

impl From<Vec<f64>> for Solution {
    fn from(values: Vec<f64>) -> Self {
        Self { values, aliased: None, open: None }
    }
}

impl Solution {
    /// The solution at the whitened coefficients `point`.
    pub(crate) fn at(data: &Dataset, point: &[f64]) -> Self {
        let aliased = (data.rank() < data.aliased.len()).then(|| data.aliased.clone());
        Self { values: data.transform().times(point), aliased, open: None }
    }

    /// Marks the orthonormal whitened directions `null` as undetermined. The rows of `rays`, in
    /// the coordinates of `null`, are the separated rows.
    pub(crate) fn open_along(mut self, data: &Dataset, null: &[Vec<f64>], rays: &Columns) -> Self {
        if null.is_empty() {
            return self;
        }
        let transform = data.transform();
        let loading = |j| {
            let row: Vec<f64> = transform.row(j).collect();
            let along: Vec<f64> = null.iter().map(|direction| dot(&row, direction)).collect();
            if norm(&along) > NEGLIGIBLE * norm(&row) { along } else { vec![0.0; null.len()] }
        };
        let loadings: Vec<Vec<f64>> = (0..transform.rows()).map(loading).collect();
        let gram = rays.weighted_gram(&vec![1.0; rays.rows()]);
        let flat = Cholesky::revealing_rank(gram.as_ref()).null_space();
        let rays = deciding_rays(rays, &loadings).map(|i| rays.row(i).collect()).collect();
        self.open = Some(Arc::new(Open { loadings, flat, rays }));
        self
    }

    /// Takes over the undetermined directions of `other`.
    pub(crate) fn open_like(self, other: &Self) -> Self {
        Self { open: other.open.clone(), ..self }
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// One number for each coefficient: zero if it is aliased, and arbitrary if it is lost or
    /// separated. Any combination that the data determine comes out right from these.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Whether the data determine every coefficient that is not aliased.
    pub fn is_determined(&self) -> bool {
        self.open.is_none()
    }

    /// Whether the coefficient at `index` belongs to an aliased column.
    pub fn is_aliased(&self, index: usize) -> bool {
        self.aliased.as_ref().is_some_and(|aliased| aliased[index])
    }

    /// The coefficient at `index`.
    pub fn coefficient(&self, index: usize) -> Estimate {
        self.classify(self.values[index], std::iter::once((index, 1.0)))
    }

    /// All the coefficients.
    pub fn coefficients(&self) -> Vec<Estimate> {
        (0..self.values.len()).map(|j| self.coefficient(j)).collect()
    }

    /// A function of the coefficients, given its `value` and `gradient` at [`values`](Self::values).
    pub fn function(&self, value: f64, gradient: &[f64]) -> Estimate {
        self.classify(value, gradient.iter().copied().enumerate().filter(|&(_, c)| c != 0.0))
    }

    /// The linear predictor of each row of `x`. As in R, aliased columns count for nothing.
    pub fn estimates(&self, x: MatRef<'_, f64>) -> Vec<Estimate> {
        let values = self.predict(x).into_iter();
        if self.is_determined() {
            return values.map(Estimate::from).collect();
        }
        values.enumerate().map(|(i, value)| self.at_row(value, x.row(i))).collect()
    }

    /// The linear predictor of `row`, given its product with [`values`](Self::values).
    #[inline]
    pub fn at_row(&self, value: f64, row: RowRef<'_, f64>) -> Estimate {
        let terms = row.iter().copied().enumerate().filter(|&(_, c)| c != 0.0);
        self.open.as_ref().and_then(|open| open.limit(terms)).unwrap_or(value.into())
    }

    fn classify(&self, value: f64, terms: impl Iterator<Item = (usize, f64)> + Clone) -> Estimate {
        if terms.clone().any(|(j, _)| self.is_aliased(j)) {
            return Estimate::Aliased;
        }
        self.open.as_ref().and_then(|open| open.limit(terms)).unwrap_or(value.into())
    }

    /// Whether the parts fit together, for `terms` coefficients. Check this after deserialising.
    pub fn is_consistent(&self, terms: usize) -> bool {
        let open_fits = |open: &Arc<Open>| {
            let mut vectors = open.loadings.iter().chain(&open.flat).chain(&open.rays);
            open.loadings.len() == terms && vectors.all(|v| v.len() == open.loadings[0].len())
        };
        self.values.len() == terms
            && self.aliased.as_ref().is_none_or(|aliased| aliased.len() == terms)
            && self.open.as_ref().is_none_or(open_fits)
    }
}

impl Predict for Solution {
    /// The linear predictor, without any offset.
    fn predict(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        let values = MatRef::from_column_major_slice(&self.values, self.values.len(), 1);
        let mut product = vec![0.0; x.nrows()];
        let out = MatMut::from_column_major_slice_mut(&mut product, x.nrows(), 1);
        matmul(out, Accum::Replace, x, values, 1.0, Par::Seq);
        product
    }
}

impl Open {
    /// Where a combination goes along these directions, or `None` if it stays put.
    fn limit(&self, terms: impl Iterator<Item = (usize, f64)>) -> Option<Estimate> {
        let (mut along, mut size) = (vec![0.0; self.loadings[0].len()], 0.0);
        for (j, factor) in terms {
            add_scaled(&mut along, factor, &self.loadings[j]);
            size += factor.abs() * norm(&self.loadings[j]);
        }
        if normalize(&mut along) <= NEGLIGIBLE * size {
            return None;
        }
        if self.flat.iter().any(|flat| dot(flat, &along).abs() > NEGLIGIBLE) {
            return Some(Estimate::Lost);
        }
        // By Farkas's lemma it rises along every such direction if it is in the cone of the rays.
        let rays = Columns::from_fn(self.rays.len(), along.len(), |i, k| self.rays[i][k]);
        let inside = |point: &[f64]| project_on_cone(&rays, point).outward.is_none();
        Some(if inside(&along) {
            Estimate::PlusInfinity
        } else if inside(&negated(&along)) {
            Estimate::MinusInfinity
        } else {
            Estimate::Unsigned
        })
    }
}

fn negated(v: &[f64]) -> Vec<f64> {
    v.iter().map(|v| -v).collect()
}

/// The rays that settle the sign of each coefficient, so that a solution does not grow with the
/// rows. Leaving out the others can only leave the sign of some other combination open.
fn deciding_rays(rays: &Columns, loadings: &[Vec<f64>]) -> impl Iterator<Item = usize> + use<> {
    let few = rays.rows() <= 8 * rays.columns();
    let mut kept = vec![few; rays.rows()];
    if !few {
        // A direction that parts one point from the cone usually parts many others.
        let mut partings: Vec<Vec<f64>> = Vec::new();
        for point in loadings.iter().flat_map(|along| [along.clone(), negated(along)]) {
            if partings.iter().all(|outward| dot(outward, &point) <= NEGLIGIBLE * norm(&point)) {
                let Projection { outward, support } = project_on_cone(rays, &point);
                support.into_iter().filter(|_| outward.is_none()).for_each(|i| kept[i] = true);
                partings.extend(outward);
            }
        }
    }
    (0..kept.len()).filter(move |&i| kept[i])
}
