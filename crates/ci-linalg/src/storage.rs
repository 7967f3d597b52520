//! Memory for a matrix's values.

use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;

use crate::blocks::write_blocks;

/// From this many values on, huge pages are asked for. Touching a large matrix for the first time
/// in ordinary pages costs more than a pass of arithmetic over it.
const HUGE: usize = 1 << 19;
const HUGE_PAGE: usize = 2 << 20;

/// A fixed number of values. Unlike a `Vec`, a long one is quick to fill for the first time.
#[derive(Debug)]
pub struct Storage(Memory);

#[derive(Debug)]
enum Memory {
    Heap(Vec<f64>),
    /// Whole huge pages, and the number of values in them.
    Mapped(MmapMut, usize),
}

impl Storage {
    /// This many zeros.
    pub fn zeros(length: usize) -> Self {
        let bytes = (length * size_of::<f64>()).next_multiple_of(HUGE_PAGE);
        let Some(pages) = (length >= HUGE).then(|| MmapMut::map_anon(bytes).ok()).flatten() else {
            return vec![0.0; length].into();
        };
        // It is only advice, so a refusal does no harm.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Self(Memory::Mapped(pages, length))
    }

    /// Values written over zeros by `fill` a block at a time, in parallel if they are many.
    pub fn from_blocks(length: usize, fill: impl Fn(Range<usize>, &mut [f64]) + Sync) -> Self {
        let mut values = Self::zeros(length);
        let step = if length >= HUGE { HUGE_PAGE / size_of::<f64>() } else { HUGE };
        write_blocks(&mut values, step, fill);
        values
    }

    /// A copy of `values`.
    pub fn copy_of(values: &[f64]) -> Self {
        Self::from_blocks(values.len(), |rows, out| out.copy_from_slice(&values[rows]))
    }
}

impl From<Vec<f64>> for Storage {
    fn from(values: Vec<f64>) -> Self {
        Self(Memory::Heap(values))
    }
}

impl Deref for Storage {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match &self.0 {
            Memory::Heap(values) => values,
            Memory::Mapped(pages, length) => &bytemuck::cast_slice(pages)[..*length],
        }
    }
}

impl DerefMut for Storage {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        match &mut self.0 {
            Memory::Heap(values) => values,
            Memory::Mapped(pages, length) => &mut bytemuck::cast_slice_mut(pages)[..*length],
        }
    }
}

impl AsRef<[f64]> for Storage {
    fn as_ref(&self) -> &[f64] {
        self
    }
}

impl Clone for Storage {
    fn clone(&self) -> Self {
        Self::copy_of(self)
    }
}

/// Single-precision values that start on a cache line, so that no wide load straddles two.
#[derive(Clone, Debug)]
pub struct Aligned {
    padded: Vec<f32>,
    start: usize,
}

impl Aligned {
    const LINE: usize = 16;

    /// This many zeros.
    pub fn zeros(length: usize) -> Self {
        let mut padded = vec![0.0_f32; length + Self::LINE];
        let start = padded.as_ptr().align_offset(Self::LINE * size_of::<f32>()).min(Self::LINE);
        padded.truncate(start + length);
        Self { padded, start }
    }
}

impl Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.padded[self.start..]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.padded[self.start..]
    }
}
