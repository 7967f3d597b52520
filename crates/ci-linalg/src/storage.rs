//! Memory for a matrix's values.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

/// From this many values on, huge pages are asked for. Touching a large matrix for the first time
/// in ordinary pages costs more than a pass of arithmetic over it.
const HUGE: usize = 1 << 19;

#[derive(Debug)]
pub(crate) enum Storage {
    Heap(Vec<f64>),
    Mapped(MmapMut),
}

impl Storage {
    pub fn zeros(length: usize) -> Self {
        let mapped = (length >= HUGE).then(|| MmapMut::map_anon(length * size_of::<f64>()).ok());
        let Some(pages) = mapped.flatten() else { return Self::Heap(vec![0.0; length]) };
        // It is only advice, so a refusal does no harm.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Self::Mapped(pages)
    }
}

impl Deref for Storage {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match self {
            Self::Heap(values) => values,
            Self::Mapped(pages) => bytemuck::cast_slice(pages),
        }
    }
}

impl DerefMut for Storage {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Heap(values) => values,
            Self::Mapped(pages) => bytemuck::cast_slice_mut(pages),
        }
    }
}

impl Clone for Storage {
    fn clone(&self) -> Self {
        Self::Heap(self.to_vec())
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
