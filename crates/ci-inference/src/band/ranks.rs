//! A few order statistics of many values, without sorting them.

/// Values are looked through this many at a time, since most runs hold none that is wanted.
const RUN: usize = 64;

/// Finite values, each marked with its bin in a fine histogram.
pub(super) struct Ranks<'a> {
    values: &'a [f64],
    bins: Vec<u16>,
    /// The values up to the end of each bin.
    totals: Vec<usize>,
}

impl<'a> Ranks<'a> {
    pub fn of(values: &'a [f64]) -> Self {
        // Bins span the bulk, since a long tail would crowd it into a few of them.
        let mut sample: Vec<f64> =
            values.iter().step_by(values.len().div_ceil(256)).copied().collect();
        sample.sort_unstable_by(f64::total_cmp);
        let (low, high) = (sample[sample.len() / 64], sample[sample.len() * 63 / 64]);
        let last = (values.len() / 16).min(u16::MAX.into());
        let scale = last as f64 / (high - low);
        let bin = |value: &f64| ((value - low) * scale).max(0.0).min(last as f64) as u16;
        let bins: Vec<u16> = values.iter().map(bin).collect();
        let mut totals = vec![0; last + 1];
        bins.iter().for_each(|&bin| totals[usize::from(bin)] += 1);
        (0..last).for_each(|bin| totals[bin + 1] += totals[bin]);
        Self { values, bins, totals }
    }

    /// The value at `place` in their order, and the number of values that are at most that.
    pub fn at(&self, place: usize) -> (f64, usize) {
        let bin = self.totals.partition_point(|&total| total <= place) as u16;
        let mut inside = Vec::new();
        for (bins, values) in self.bins.chunks(RUN).zip(self.values.chunks(RUN)) {
            if bins.iter().fold(false, |any, &other| any | (other == bin)) {
                inside.extend(bins.iter().zip(values).filter(|v| *v.0 == bin).map(|v| *v.1));
            }
        }
        let before = self.totals[usize::from(bin)] - inside.len();
        let value = *inside.select_nth_unstable_by(place - before, f64::total_cmp).1;
        (value, before + inside.iter().filter(|&&other| other <= value).count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_those_of_a_sort() {
        let wave = |i: usize| (i as f64 * 0.7).sin();
        let shapes: [fn(f64) -> f64; 6] = [
            |v| v,
            |v| (3.0 * v).round(),
            |v| (40.0 * v).exp(),
            |v| 1e308 * v,
            |v| if v > 0.9999 { v } else { 0.0_f64.copysign(v) },
            |_| 7.0,
        ];
        for (shape, length) in shapes.into_iter().flat_map(|s| [1, 15, 3001].map(|n| (s, n))) {
            let values: Vec<f64> = (0..length).map(wave).map(shape).collect();
            let (ranks, mut sorted) = (Ranks::of(&values), values.clone());
            sorted.sort_by(f64::total_cmp);
            for (place, &value) in sorted.iter().enumerate().step_by(50) {
                assert_eq!(ranks.at(place), (value, sorted.partition_point(|&v| v <= value)));
            }
        }
    }
}
