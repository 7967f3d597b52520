//! Projection on a cone: non-negative least squares, after Lawson and Hanson (1974).

use crate::Columns;
use crate::vector::{add_scaled, dot, largest_positive, norm, normalize, orthogonalize};

/// Lengths and cosines under this are rounding error.
const NEGLIGIBLE: f64 = 1e-10;

/// The result of [`project_on_cone`].
#[derive(Clone, Debug)]
pub struct Projection {
    /// `None` if the point is in the cone. Otherwise the unit vector from the cone's nearest point
    /// to it, which has no positive inner product with any ray.
    pub outward: Option<Vec<f64>>,
    /// The rays that make up the nearest point.
    pub support: Vec<usize>,
}

/// Projects `point` on the non-negative combinations of the rows of `rays`, each of length 1 or 0.
pub fn project_on_cone(rays: &Columns, point: &[f64]) -> Projection {
    let mut face = Face::default();
    let mut residual = point.to_vec();
    let mut pull = vec![0.0; rays.rows()];
    let size = norm(point);
    // Each round shortens the residual, so this limit only stops a cycle made of rounding.
    for _ in 0..30 * (point.len() + 1) {
        if normalize(&mut residual) <= NEGLIGIBLE * size {
            return Projection { outward: None, support: face.rays };
        }
        rays.times_into(0, &residual, &mut pull);
        let Some(best) = largest_positive(&pull).filter(|&i| pull[i] > NEGLIGIBLE) else { break };
        face.push(rays, best);
        residual = face.settle(point);
    }
    normalize(&mut residual);
    Projection { outward: Some(residual), support: face.rays }
}

/// The rays in use, their weights and their QR factorisation.
#[derive(Default)]
struct Face {
    rays: Vec<usize>,
    weights: Vec<f64>,
    q: Vec<Vec<f64>>,
    r: Vec<Vec<f64>>,
}

impl Face {
    fn push(&mut self, rays: &Columns, ray: usize) {
        let mut v: Vec<f64> = rays.row(ray).collect();
        let mut column = orthogonalize(&mut v, &self.q);
        column.push(normalize(&mut v));
        self.rays.push(ray);
        self.weights.push(0.0);
        self.q.push(v);
        self.r.push(column);
    }

    /// Moves to the least-squares weights, dropping rays that reach zero on the way, and returns
    /// the residual.
    fn settle(&mut self, point: &[f64]) -> Vec<f64> {
        loop {
            let mut wanted: Vec<f64> = self.q.iter().map(|q| dot(q, point)).collect();
            for (k, column) in self.r.iter().enumerate().rev() {
                wanted[k] /= column[k];
                let weight = wanted[k];
                add_scaled(&mut wanted[..k], -weight, &column[..k]);
            }
            let blocked = (0..wanted.len())
                .filter(|&k| wanted[k] < 0.0)
                .map(|k| (k, self.weights[k] / (self.weights[k] - wanted[k])))
                .min_by(|a, b| a.1.total_cmp(&b.1));
            let Some((dropped, step)) = blocked else {
                self.weights = wanted;
                let mut residual = point.to_vec();
                orthogonalize(&mut residual, &self.q);
                return residual;
            };
            for (weight, wanted) in self.weights.iter_mut().zip(wanted) {
                *weight = (*weight + step * (wanted - *weight)).max(0.0);
            }
            self.remove(dropped);
        }
    }

    /// Drops a ray, and makes `r` triangular again by Givens rotations.
    fn remove(&mut self, place: usize) {
        self.rays.remove(place);
        self.weights.remove(place);
        self.r.remove(place);
        for k in place..self.r.len() {
            let (a, b) = (self.r[k][k], self.r[k][k + 1]);
            let length = (a * a + b * b).sqrt();
            let (cosine, sine) = (a / length, b / length);
            let turned = |x: f64, y: f64| (cosine * x + sine * y, cosine * y - sine * x);
            for column in &mut self.r[k..] {
                (column[k], column[k + 1]) = turned(column[k], column[k + 1]);
            }
            self.r[k].pop();
            let (before, after) = self.q.split_at_mut(k + 1);
            before[k].iter_mut().zip(&mut after[0]).for_each(|(x, y)| (*x, *y) = turned(*x, *y));
        }
        self.q.pop();
    }
}
