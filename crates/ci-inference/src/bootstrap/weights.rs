//! The random weights of one replicate: a function of the seed and the replicate's number.

use std::sync::LazyLock;

use ci_linalg::BLOCK_ROWS;
use ci_linalg::vector::sum;
use ci_models::Multipliers;
use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution, Exp1, Gamma, Poisson};
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use crate::Units;

/// The law of a unit's weight. All three have mean 1 and variance about 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// Independent Poisson(1) counts: resampling, without fixing the total.
    #[default]
    Poisson,
    /// Independent exponentials: Rubin's (1981) Bayesian bootstrap, which never loses a row.
    Exponential,
    /// Efron's (1979) resampling with replacement.
    Multinomial,
}

/// Everything that the weights depend on but the replicate's number.
#[derive(Clone, Debug)]
pub(super) struct Weights<'a> {
    pub scheme: Scheme,
    pub units: Units,
    pub seed: u64,
    pub rows: usize,
    pub counts: Option<&'a [f64]>,
}

/// A generator for each pair of numbers, with no relation between neighbours.
pub(crate) fn generator(seed: u64, stream: u64) -> Pcg64Mcg {
    let mix = |bits: u64| {
        let bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        bits ^ (bits >> 31)
    };
    let high = mix(mix(seed.wrapping_add(0x9E37_79B9_7F4A_7C15)) ^ stream);
    Pcg64Mcg::new(u128::from(high) << 64 | u128::from(mix(high ^ seed)))
}

impl Weights<'_> {
    pub fn bytes_per_replicate(&self) -> usize {
        let is_whole = self.scheme != Scheme::Exponential && self.counts.is_none();
        self.rows * if is_whole { 1 } else { 4 }
    }

    pub fn draw(&self, replicate: usize) -> Multipliers {
        let rng = &mut generator(self.seed, replicate as u64);
        let (rows, label) = (self.rows, self.units.labels(self.rows));
        // Blocks start anywhere on a circle, so that no boundary is special.
        let shift = match (&self.units, self.counts) {
            (Units::Rows, None) => return self.scheme.draw(rows, rng),
            (Units::Rows, Some(counts)) => return self.scheme.draw_counted(counts, rng),
            (Units::Clusters(_), _) => 0,
            (Units::Blocks(_), _) => rng.random_range(0..rows),
        };
        let units = (shift..rows).chain(0..shift).map(label);
        match self.scheme.draw(self.units.count(rows), rng) {
            Multipliers::Whole(drawn) => Multipliers::Whole(units.map(|u| drawn[u]).collect()),
            Multipliers::Real(drawn) => Multipliers::Real(units.map(|u| drawn[u]).collect()),
        }
    }
}

impl Scheme {
    fn draw(self, units: usize, rng: &mut Pcg64Mcg) -> Multipliers {
        match self {
            Self::Poisson => Multipliers::Whole(poisson_ones(units, rng)),
            Self::Exponential => {
                let draw = |_| rng.sample::<f64, _>(Exp1) as f32;
                Multipliers::Real((0..units).map(draw).collect())
            }
            Self::Multinomial => {
                let mut drawn = vec![0_u8; units];
                for _ in 0..units {
                    let unit = &mut drawn[rng.random_range(0..units)];
                    *unit = unit.saturating_add(1);
                }
                Multipliers::Whole(drawn)
            }
        }
    }

    /// A row with count `k` gets the mean of `k` weights, as its copies would.
    fn draw_counted(self, counts: &[f64], rng: &mut Pcg64Mcg) -> Multipliers {
        const VALID: &str = "counts are positive and at most 1e12";
        let mut unseen = sum(counts.iter().copied());
        let mut undrawn = unseen;
        let mut sum_of = |count: f64, rng: &mut Pcg64Mcg| match self {
            Self::Poisson => Poisson::new(count).expect(VALID).sample(rng),
            Self::Exponential => Gamma::new(count, 1.0).expect(VALID).sample(rng),
            Self::Multinomial => {
                let law = Binomial::new(undrawn as u64, (count / unseen).min(1.0));
                let drawn = law.expect(VALID).sample(rng) as f64;
                (unseen, undrawn) = (unseen - count, undrawn - drawn);
                drawn
            }
        };
        let few = if self == Self::Poisson { FEW_COPIES } else { 0.0 };
        let copies = |count: f64| if count <= few { count as u32 as usize } else { 0 };
        let (mut means, mut totals) = (Vec::with_capacity(counts.len()), Vec::new());
        for counts in counts.chunks(BLOCK_ROWS) {
            // Running totals give each row's sum without a loop whose length would be mispredicted.
            let drawn = poisson_ones(counts.iter().map(|&count| copies(count)).sum(), rng);
            let (mut total, mut next) = (0, 0);
            totals.splice(.., [0]);
            totals.extend(drawn.iter().map(|&one| {
                total += u32::from(one);
                total
            }));
            means.extend(counts.iter().map(|&count| {
                let first = next;
                next += copies(count);
                let sum = if count > few {
                    sum_of(count, rng)
                } else {
                    (totals[next] - totals[first]).into()
                };
                (sum / count.max(1.0)) as f32
            }));
        }
        Multipliers::Real(means)
    }
}

/// Up to this count, a Poisson draw for each copy is quicker than one for them all.
const FEW_COPIES: f64 = 24.0;
const CELL_BITS: usize = 12;
const CELLS: usize = 1 << CELL_BITS;
/// Added to a table entry whose cell of the unit interval holds more than one count.
const UNDECIDED: u8 = 128;

/// The Poisson(1) count whose stretch of the unit interval holds `u`.
fn poisson_quantile(u: f64) -> u8 {
    let (mut count, mut chance) = (0, (-1.0_f64).exp());
    let mut below = chance;
    while below <= u && count < 20 {
        count += 1;
        chance /= f64::from(count);
        below += chance;
    }
    count
}

/// The count in each cell, and the cells that are undecided.
static TABLE: LazyLock<([u8; CELLS], Vec<usize>)> = LazyLock::new(|| {
    let mut undecided = Vec::new();
    let at = |cell: usize| poisson_quantile(cell as f64 / CELLS as f64);
    let table = std::array::from_fn(|cell| {
        if at(cell) == at(cell + 1) {
            return at(cell);
        }
        undecided.push(cell);
        UNDECIDED + (undecided.len() - 1) as u8
    });
    (table, undecided)
});

fn decide(entry: u8, rng: &mut Pcg64Mcg) -> u8 {
    let Some(index) = entry.checked_sub(UNDECIDED) else { return entry };
    poisson_quantile((TABLE.1[usize::from(index)] as f64 + rng.random::<f64>()) / CELLS as f64)
}

/// Exact Poisson(1) counts, five from each random number: twelve bits settle nearly every one.
fn poisson_ones(units: usize, rng: &mut Pcg64Mcg) -> Vec<u8> {
    let table = &TABLE.0;
    let mut drawn = vec![0; units.next_multiple_of(40)];
    for run in drawn.as_chunks_mut::<40>().0 {
        let mut seen = 0;
        for five in run.as_chunks_mut::<5>().0 {
            let bits = rng.next_u64();
            *five = std::array::from_fn(|k| table[(bits >> (k * CELL_BITS)) as usize % CELLS]);
            seen = five.iter().fold(seen, |seen, entry| seen | entry);
        }
        if seen >= UNDECIDED {
            run.iter_mut().for_each(|entry| *entry = decide(*entry, rng));
        }
    }
    drawn.truncate(units);
    drawn
}
