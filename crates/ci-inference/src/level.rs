//! The confidence level.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The share of the time that an interval should hold the truth. The default is 0.95.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Level(f64);

impl Level {
    /// A level strictly between 0 and 1.
    pub fn new(level: f64) -> Result<Self> {
        if level > 0.0 && level < 1.0 { Ok(Self(level)) } else { Err(Error::Level(level)) }
    }

    /// The level as a number.
    pub fn get(self) -> f64 {
        self.0
    }

    /// The probability left outside on each side.
    pub fn tail(self) -> f64 {
        (1.0 - self.0) / 2.0
    }

    /// The fewest replicates that have both percentiles: `2 / (1 - level) - 1`.
    pub fn least_replicates(self) -> usize {
        whole_above(1.0 / self.tail() - 1.0).max(2)
    }

    /// Refuses a number of replicates under [`least_replicates`](Self::least_replicates).
    pub fn check_replicates(self, found: usize) -> Result<()> {
        let (needed, level) = (self.least_replicates(), self.0);
        if found < needed { Err(Error::TooFewReplicates { found, needed, level }) } else { Ok(()) }
    }
}

/// The ceiling of a value that is meant to be exact, but was reached through decimal fractions.
pub(crate) fn whole_above(value: f64) -> usize {
    (value * (1.0 - 1e-12)).ceil() as usize
}

impl Default for Level {
    fn default() -> Self {
        Self(0.95)
    }
}

impl TryFrom<f64> for Level {
    type Error = Error;

    fn try_from(level: f64) -> Result<Self> {
        Self::new(level)
    }
}
