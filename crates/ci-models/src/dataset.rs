//! Checked and whitened data, shared by every fit to it.

use std::ops::Range;
use std::sync::Arc;

use ci_linalg::faer::{Mat, MatRef};
use ci_linalg::vector::{add, add_scaled, first, sum, update};
use ci_linalg::{BLOCK_ROWS, Cholesky, Columns, Storage, Whitened, blocks, sum_over_rows};

use crate::{Error, Input, Result};

/// Designs up to this many entries are kept, to polish least squares against them.
const KEPT_ENTRIES: usize = 1 << 20;
/// Sizes past this would overflow when squared and summed.
const LARGEST: f64 = 1e100;
const FINITE: &str = "a finite number (at most 1e100 in size)";

/// A design matrix and what belongs to each of its rows.
///
/// ```
/// use ci_models::{Linear, Model, Observations, faer::Mat};
///
/// let x = Mat::full(3, 1, 1.0);
/// let data = Observations::new(x.as_ref(), &[1.0, 2.0, 6.0]).counts(&[2.0, 1.0, 1.0][..]).prepare()?;
/// assert_eq!(data.size(), 4.0);
/// assert!((Linear.fit_to(&data)?.solution().values()[0] - 2.5).abs() < 1e-14);
/// # Ok::<(), ci_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Observations<'a> {
    x: Design<'a>,
    y: &'a [f64],
    weights: Option<&'a [f64]>,
    counts: Option<&'a [f64]>,
    offset: Option<&'a [f64]>,
}

#[derive(Clone, Debug)]
enum Design<'a> {
    Borrowed(MatRef<'a, f64>),
    Owned(Columns),
}

impl Design<'_> {
    fn view(&self) -> MatRef<'_, f64> {
        match self {
            Self::Borrowed(x) => *x,
            Self::Owned(x) => x.view(),
        }
    }
}

impl<'a> Observations<'a> {
    /// Rows of `x`, which includes any intercept column, with their responses.
    pub fn new(x: MatRef<'a, f64>, y: &'a [f64]) -> Self {
        Self { x: Design::Borrowed(x), y, weights: None, counts: None, offset: None }
    }

    /// As [`new`](Self::new), but the fit may reuse the memory of `x`.
    pub fn owning(x: Columns, y: &'a [f64]) -> Self {
        Self { x: Design::Owned(x), y, weights: None, counts: None, offset: None }
    }

    /// Multiplies each row's loss, as R's `weights=` does. A row of weight zero does not count.
    pub fn weights(self, weights: impl Into<Option<&'a [f64]>>) -> Self {
        Self { weights: weights.into(), ..self }
    }

    /// Lets each row stand for this many identical rows.
    pub fn counts(self, counts: impl Into<Option<&'a [f64]>>) -> Self {
        Self { counts: counts.into(), ..self }
    }

    /// Adds a known amount to each row's linear predictor.
    pub fn offset(self, offset: impl Into<Option<&'a [f64]>>) -> Self {
        Self { offset: offset.into(), ..self }
    }

    /// Checks the values and whitens the design.
    pub fn prepare(self) -> Result<Arc<Dataset>> {
        let (rows, terms) = self.x.view().shape();
        check(Input::Response, Some(self.y), rows, FINITE, |v| v.abs() <= LARGEST)?;
        check(Input::Offset, self.offset, rows, FINITE, |v| v.abs() <= LARGEST)?;
        check_weights(self.weights, rows)?;
        let whole = |k: f64| (0.0..=1e12).contains(&k) && k.fract() == 0.0;
        check(
            Input::Counts,
            self.counts,
            rows,
            "a whole number, not negative nor over 1e12",
            whole,
        )?;

        let weights = Storage::from_blocks(rows, |rows, out| {
            out.fill(1.0);
            for factors in [self.weights, self.counts].into_iter().flatten() {
                update(out, &factors[rows.clone()], |weight, factor| weight * factor);
            }
        });
        let size = size_of_rows(&weights, self.counts, weights.iter().map(|_| true));
        if size <= terms as f64 {
            return Err(Error::TooFewRows { rows: size as usize, terms });
        }
        if terms == 0 {
            return Err(Error::NoTerms);
        }
        self.whiten(weights, size).map(Arc::new)
    }

    pub(crate) fn whiten(self, weights: Storage, size: f64) -> Result<Dataset> {
        let x = self.x.view();
        let original = (x.nrows() * x.ncols() <= KEPT_ENTRIES).then(|| x.to_owned());
        let whitened = match self.x {
            Design::Borrowed(x) => Whitened::new(x, &weights),
            Design::Owned(x) => Whitened::in_place(x, &weights),
        }?;
        if whitened.z().columns() == 0 {
            return Err(Error::NoTerms);
        }
        Ok(Dataset {
            aliased: whitened.aliased().into(),
            whitened,
            original,
            y: Storage::copy_of(self.y),
            total_weight: sum(weights.iter().copied()),
            weights,
            counts: self.counts.map(Storage::copy_of),
            offset: self.offset.map(Storage::copy_of),
            size,
        })
    }
}

pub(crate) fn check(
    input: Input,
    values: Option<&[f64]>,
    rows: usize,
    expected: &'static str,
    allowed: impl Fn(f64) -> bool,
) -> Result<()> {
    let Some(values) = values else { return Ok(()) };
    if values.len() != rows {
        return Err(Error::Shape { input, found: values.len(), rows });
    }
    match first(values, |v| !allowed(v)) {
        Some(row) => Err(Error::Value { input, row, value: values[row], expected }),
        None => Ok(()),
    }
}

fn check_weights(weights: Option<&[f64]>, rows: usize) -> Result<()> {
    let allowed = |w| (0.0..=LARGEST).contains(&w);
    check(Input::Weights, weights, rows, "finite and not negative", allowed)
}

/// [`Observations`] made ready for fitting. Several models can share one.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) whitened: Whitened,
    pub(crate) aliased: Arc<[bool]>,
    pub(crate) original: Option<Mat<f64>>,
    pub(crate) total_weight: f64,
    pub(crate) offset: Option<Storage>,
    y: Storage,
    weights: Storage,
    counts: Option<Storage>,
    size: f64,
}

impl Dataset {
    /// The number of rows stored.
    pub fn rows(&self) -> usize {
        self.y.len()
    }

    /// The sample size: rows of positive weight, each as often as its count says.
    pub fn size(&self) -> f64 {
        self.size
    }

    /// The number of columns that are not aliased.
    pub fn rank(&self) -> usize {
        self.z().columns()
    }

    /// The design in whitened coordinates.
    pub fn z(&self) -> &Columns {
        self.whitened.z()
    }

    /// The response.
    pub fn y(&self) -> &[f64] {
        &self.y
    }

    /// Each row's weight times its count.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// How many rows each row stands for, if that was given.
    pub fn counts(&self) -> Option<&[f64]> {
        self.counts.as_deref()
    }

    /// The matrix that takes whitened coefficients to those of the design.
    pub fn transform(&self) -> &Columns {
        self.whitened.transform()
    }

    /// A gradient with respect to the coefficients, in whitened coordinates.
    pub fn whiten_gradient(&self, gradient: &[f64]) -> Vec<f64> {
        self.whitened.transform().transpose_times(gradient)
    }

    /// `Z' W Z` under the data's own weights, as whitening leaves it.
    pub(crate) fn gram(&self) -> Mat<f64> {
        Mat::<f64>::identity(self.rank(), self.rank()) * self.total_weight
    }

    pub(crate) fn offset_at(&self, row: usize) -> f64 {
        self.offset.as_ref().map_or(0.0, |offset| offset[row])
    }

    pub(crate) fn add_offset(&self, rows: &Range<usize>, eta: &mut [f64]) {
        if let Some(offset) = &self.offset {
            add_scaled(eta, 1.0, &offset[rows.clone()]);
        }
    }

    /// Writes the linear predictor of `rows` at the whitened coefficients `point`.
    pub(crate) fn predictor(&self, point: &[f64], rows: &Range<usize>, eta: &mut [f64]) {
        self.z().times_into(rows.start, point, eta);
        self.add_offset(rows, eta);
    }

    /// The whitened coefficients of the least-squares fit to each row's `value`.
    pub(crate) fn regress(&self, value: impl Fn(usize) -> f64 + Sync) -> Vec<f64> {
        let scale = 1.0 / self.total_weight;
        let part = |rows| {
            let (mut sums, mut weighted) = (vec![0.0; self.rank()], [0.0; BLOCK_ROWS]);
            for rows in blocks(rows) {
                let weighted = &mut weighted[..rows.len()];
                weighted
                    .iter_mut()
                    .zip(rows.clone())
                    .for_each(|(out, i)| *out = value(i) * self.weights[i] * scale);
                self.z().add_rows(rows.start, weighted, &mut sums);
            }
            sums
        };
        sum_over_rows(self.rows(), part, add)
    }

    /// The data's own weights times a refit's.
    pub(crate) fn reweighted(&self, multipliers: &[f64]) -> Result<Vec<f64>> {
        check_weights(Some(multipliers), self.rows())?;
        Ok(self.weights.iter().zip(multipliers).map(|(w, m)| w * m).collect())
    }

    /// The directions in which the coefficients can move without changing a row that `keeps` picks.
    pub(crate) fn null_space(&self, keeps: impl Fn(usize) -> bool) -> Vec<Vec<f64>> {
        let kept: Vec<f64> =
            self.weights.iter().enumerate().map(|(i, &w)| if keeps(i) { w } else { 0.0 }).collect();
        Cholesky::revealing_rank(self.z().weighted_gram(&kept).as_ref()).null_space()
    }
}

/// The rows that have weight and are `picked`, each as often as its count says.
#[inline(always)]
pub(crate) fn size_of_rows(
    weights: &[f64],
    counts: Option<&[f64]>,
    picked: impl Iterator<Item = bool>,
) -> f64 {
    let ones = weights.iter().zip(picked).map(|(&w, picked)| f64::from(picked & (w > 0.0)));
    match counts {
        Some(counts) => sum(ones.zip(counts).map(|(one, count)| one * count)),
        None => sum(ones),
    }
}

/// The weighted mean, or zero if no row has weight.
pub(crate) fn weighted_mean(values: &[f64], weights: &[f64]) -> f64 {
    let total = sum(weights.iter().copied());
    if total > 0.0 { ci_linalg::vector::dot(values, weights) / total } else { 0.0 }
}
