//! From values to pixels, and where the ticks go.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    low: f64,
    high: f64,
    pub from: f64,
    pub to: f64,
}

impl Axis {
    /// An axis that holds the finite `values`, drawn between two pixel positions.
    pub fn holding(values: impl Iterator<Item = f64>, from: f64, to: f64) -> Self {
        let finite = values.filter(|value| value.is_finite()).map(|value| (value, value));
        let (low, high) = finite.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let pad = if high - low > 1e-12 * size {
            0.04 * (high - low)
        } else if size > 0.0 {
            0.1 * size
        } else {
            1.0
        };
        Self { low: low - pad, high: high + pad, from, to }
    }

    /// An infinite value goes to the edge.
    pub fn at(&self, value: f64) -> f64 {
        self.from
            + (self.to - self.from) * ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Round values at least `apart` pixels from each other, with their labels.
    pub fn ticks(&self, apart: f64) -> Vec<(f64, String)> {
        let least = (self.high - self.low) * apart / (self.to - self.from).abs();
        let unit = 10_f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|k| k * unit)
            .into_iter()
            .find(|&step| step >= least)
            .unwrap_or(10.0 * unit);
        let (decimals, size) =
            (-(step * 1.001).log10().floor(), self.low.abs().max(self.high.abs()));
        let label = |value: f64| match size {
            _ if value == 0.0 => "0".into(),
            1e-3..1e7 => format!("{value:.*}", decimals.max(0.0) as usize),
            _ => format!("{value:.*e}", (size.log10().floor() + decimals).max(0.0) as usize),
        };
        let steps = (self.low / step).ceil() as i64..=(self.high / step).floor() as i64;
        steps.take(40).map(|k| (k as f64 * step, label(k as f64 * step))).collect()
    }
}
