//! Order statistics without a full sort, which would be most of the cost of predicting a row.

use ci_linalg::vector::range;

/// There is one bin for about this many values.
const PER_BIN: usize = 4;

/// Finite values, grouped into bins of equal width. Only a bin that is asked about gets ordered.
#[derive(Clone, Debug, Default)]
pub(super) struct Ranked {
    values: Vec<f64>,
    /// Where each bin ends.
    ends: Vec<u32>,
}

impl Ranked {
    pub fn new(unordered: &[f64]) -> Self {
        let ((low, high), last) = (range(unordered), (unordered.len() / PER_BIN) as u32);
        let scale = f64::from(last) / (high - low);
        let bins: Vec<u32> =
            unordered.iter().map(|v| (((v - low) * scale) as u32).min(last)).collect();
        let mut ends = vec![0; last as usize + 1];
        bins.iter().for_each(|&bin| ends[bin as usize] += 1);
        // Each entry starts at the beginning of its bin, and filling the bin takes it to the end.
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut values = vec![0.0; unordered.len()];
        for (&value, bin) in unordered.iter().zip(bins) {
            let place = &mut ends[bin as usize];
            values[*place as usize] = value;
            *place += 1;
        }
        Self { values, ends }
    }

    /// In no particular order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The value that a sort would put at `place`.
    pub fn get(&self, place: usize) -> Option<f64> {
        let bin = self.ends.partition_point(|&end| end as usize <= place);
        let start = bin.checked_sub(1).map_or(0, |before| self.ends[before] as usize);
        let mut values = self.values[start..*self.ends.get(bin)? as usize].to_vec();
        Some(*values.select_nth_unstable_by(place - start, f64::total_cmp).1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_is_as_a_sort_has_it() {
        let shapes: [fn(f64) -> f64; 5] =
            [|u| u, |u| u.round(), |u| 1.0 / u.powi(9), |u| u * f64::MAX, |u| u * 1e-320];
        for (shape, count) in shapes.into_iter().flat_map(|f| [0, 1, 2, 7, 500].map(|n| (f, n))) {
            let mut values: Vec<f64> = (1..=count).map(|i| shape(f64::from(i).sin())).collect();
            let ranked = Ranked::new(&values);
            values.sort_by(f64::total_cmp);
            assert!(
                (0..=values.len()).all(|place| ranked.get(place) == values.get(place).copied())
            );
        }
    }
}
