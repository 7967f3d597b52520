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
