//! Natural cubic splines, in the basis of R's `ns`.

use ci_linalg::vector::{add_scaled, dot, norm, normalize};
use serde::{Deserialize, Serialize};

/// Cubic B-splines, less the first, turned so that they are straight beyond the outer knots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Vec<f64>", try_from = "Vec<f64>")]
pub(super) struct Spline {
    /// With each outer knot four times.
    knots: Vec<f64>,
    /// Householder reflections that move the two end curvatures into the first two coordinates.
    mirrors: Vec<Vec<f64>>,
}

impl Spline {
    /// Knots at evenly spaced quantiles. `None` if ties make two of them equal.
    pub fn learn(x: &[f64], copies: &[f64], width: usize) -> Option<Self> {
        let mut sorted: Vec<(f64, f64)> = x.iter().copied().zip(copies.iter().copied()).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut total = 0.0;
        for (_, count) in &mut sorted {
            total += *count;
            *count = total;
        }
        let ranked = |rank: f64| sorted[sorted.partition_point(|(_, up_to)| *up_to <= rank)].0;
        let quantile = |k: usize| {
            let rank = (total - 1.0) * k as f64 / width as f64;
            let (low, high) = (ranked(rank.floor()), ranked(rank.ceil()));
            low + rank.fract() * (high - low)
        };
        (0..=width).map(quantile).collect::<Vec<_>>().try_into().ok()
    }

    pub fn width(&self) -> usize {
        self.knots.len() - 7
    }

    fn ends(&self) -> [f64; 2] {
        [self.knots[0], self.knots[self.knots.len() - 1]]
    }

    pub fn at(&self, x: f64) -> Vec<f64> {
        let [low, high] = self.ends();
        let inside = x.clamp(low, high);
        let mut values = self.turned(inside, 0);
        if x != inside {
            add_scaled(&mut values, x - inside, &self.turned(inside, 1));
        }
        values.split_off(2)
    }

    /// A derivative of the basis, after the reflections found so far.
    fn turned(&self, x: f64, derivative: usize) -> Vec<f64> {
        let t = &self.knots;
        let mut values = vec![0.0; t.len() - 1];
        let span = t.partition_point(|&knot| knot <= x).min(t.len() - 4) - 1;
        values[span] = 1.0;
        // Cox and de Boor's recursion, whose last steps differentiate.
        for degree in 1..=3 {
            let share = |i: usize, value: f64, rise: f64, slope: f64| match value {
                0.0 => 0.0,
                _ => {
                    value * if degree + derivative > 3 { slope } else { rise }
                        / (t[i + degree] - t[i])
                }
            };
            for i in span - degree..=span {
                values[i] = share(i, values[i], x - t[i], degree as f64)
                    + share(i + 1, values[i + 1], t[i + degree + 1] - x, -(degree as f64));
            }
        }
        let mut values = values[1..t.len() - 4].to_vec();
        for mirror in &self.mirrors {
            let along = dot(mirror, &values);
            add_scaled(&mut values, -2.0 * along, mirror);
        }
        values
    }
}

impl TryFrom<Vec<f64>> for Spline {
    type Error = &'static str;

    fn try_from(knots: Vec<f64>) -> Result<Self, Self::Error> {
        if knots.len() < 2 || !knots.is_sorted_by(|a, b| a < b) {
            return Err("a spline's knots must rise");
        }
        let knots = [&[knots[0]; 3], &knots[..], &[knots[knots.len() - 1]; 3]].concat();
        let mut spline = Self { knots, mirrors: Vec::new() };
        for (place, end) in spline.ends().into_iter().enumerate() {
            let mut mirror = spline.turned(end, 2);
            mirror[..place].fill(0.0);
            mirror[place] += norm(&mirror) * if mirror[place] < 0.0 { -1.0 } else { 1.0 };
            normalize(&mut mirror);
            spline.mirrors.push(mirror);
        }
        Ok(spline)
    }
}

impl From<Spline> for Vec<f64> {
    fn from(spline: Spline) -> Self {
        spline.knots[3..spline.knots.len() - 3].to_vec()
    }
}
