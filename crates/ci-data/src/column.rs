//! A column whose type has been settled.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;

use polars::prelude::PlHashMap;
use polars_buffer::Buffer;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// The level of an empty cell in a text predictor.
pub const BLANK: &str = "(blank)";

/// How a column is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Numbers or booleans; any other cell is an error.
    Numbers,
    /// Text, in which an empty cell is the level [`BLANK`].
    Levels,
    /// Text, in which an empty cell is missing.
    Labels,
}

/// The values of one column.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Finite numbers, with NaN for missing ones. They share the frame's memory if they can.
    Numbers(Buffer<f64>),
    /// Text.
    Text {
        /// The distinct values, some of which may be in no row.
        levels: Vec<String>,
        /// Each row's place in `levels`.
        codes: Vec<Option<u32>>,
    },
}

impl Column {
    pub(crate) fn from_labels<'a>(labels: impl Iterator<Item = Option<&'a str>>) -> Self {
        // An accent may be typed as one character or two, and is the same text either way.
        let (spellings, mut codes) = encode(labels, |label| label.nfc().collect());
        let (levels, merged) = encode(spellings.iter().map(Some), String::clone);
        codes.iter_mut().for_each(|code| *code = code.and_then(|code| merged[code as usize]));
        Self::Text { levels, codes }
    }

    /// The distinct values as text, and each row's place among them.
    pub fn into_levels(self) -> (Vec<String>, Vec<Option<u32>>) {
        match self {
            Self::Text { levels, codes } => (levels, codes),
            Self::Numbers(values) => {
                // Adding zero turns -0 into 0.
                let keys = values.iter().map(|v| (!v.is_nan()).then(|| (v + 0.0).to_bits()));
                encode(keys, |bits| f64::from_bits(bits).to_string())
            }
        }
    }

    /// Whether `row` has no value.
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(values) => values[row].is_nan(),
            Self::Text { codes, .. } => codes[row].is_none(),
        }
    }

    pub(crate) fn missing_rows(&self) -> Vec<usize> {
        match self {
            Self::Numbers(values) => (0..values.len()).filter(|&i| values[i].is_nan()).collect(),
            Self::Text { codes, .. } => (0..codes.len()).filter(|&i| codes[i].is_none()).collect(),
        }
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(values.clone().sliced(rows)),
            Self::Text { levels, codes } => {
                // Only its own levels, since those of the whole may be as many as the rows.
                let name = |code: u32| levels[code as usize].clone();
                let (levels, codes) = encode(codes[rows].iter().copied(), name);
                Self::Text { levels, codes }
            }
        }
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(rows.iter().map(|&i| values[i]).collect()),
            Self::Text { levels, codes } => Self::Text {
                levels: levels.clone(),
                codes: rows.iter().map(|&i| codes[i]).collect(),
            },
        }
    }
}

fn encode<K: Copy + Eq + std::hash::Hash>(
    keys: impl Iterator<Item = Option<K>>,
    name: impl Fn(K) -> String,
) -> (Vec<String>, Vec<Option<u32>>) {
    let (mut levels, mut places) = (Vec::new(), PlHashMap::default());
    let mut place = |key| {
        *places.entry(key).or_insert_with(|| {
            levels.push(name(key));
            levels.len() as u32 - 1
        })
    };
    let codes = keys.map(|key| key.map(&mut place)).collect();
    (levels, codes)
}

/// Two levels that differ only in case, width, spacing or a final full stop.
pub(crate) fn look_alikes<'a>(
    levels: impl IntoIterator<Item = &'a String>,
) -> Option<[&'a str; 2]> {
    let mut seen = HashMap::new();
    levels.into_iter().find_map(|level| {
        let folded: String = level.nfkc().flat_map(char::to_lowercase).collect();
        let words = folded.trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ");
        seen.insert(words, level).map(|first| [first.as_str(), level])
    })
}

/// Numbers by value, then text by code point, then the blank.
pub(crate) fn level_order(a: &str, b: &str) -> Ordering {
    let value =
        |level: &str| level.parse().ok().filter(|v: &f64| v.is_finite()).unwrap_or(f64::INFINITY);
    (a == BLANK).cmp(&(b == BLANK)).then(value(a).total_cmp(&value(b))).then(a.cmp(b))
}
