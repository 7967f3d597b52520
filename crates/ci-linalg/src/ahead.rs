//! Fetching the next block of rows while this one is worked on.

use faer::MatRef;

/// The values in a cache line.
pub(crate) const LINE: usize = 8;

/// Rows that will be wanted soon. A kernel that asks for them as it goes overlaps its arithmetic with
/// the wait for memory, which the processor does not do by itself for so many short runs.
///
/// They are only addresses and are never read, so they may be past the end of the matrix.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    start: usize,
    stride: isize,
    last: usize,
}

impl Ahead {
    /// The rows of `matrix` from the top.
    pub fn of(matrix: MatRef<'_, f64>) -> Self {
        let (start, stride) = (matrix.as_ptr().addr(), matrix.col_stride());
        Self { start, stride, last: matrix.ncols().saturating_sub(1) }
    }

    /// Those from `row` on.
    pub fn from(self, row: usize) -> Self {
        Self { start: self.start.wrapping_add(row * size_of::<f64>()), ..self }
    }

    /// A function that asks for a row's entry in `column`, or in the last one.
    #[inline(always)]
    pub fn column(self, column: usize) -> impl Fn(usize) {
        let top: *const f64 = std::ptr::without_provenance(self.start);
        let start = top.wrapping_offset(column.min(self.last) as isize * self.stride);
        #[inline(always)]
        move |row| fetch(start.wrapping_add(row))
    }
}

/// Asks for the cache line at `place`, without waiting for it.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn fetch<T>(place: *const T) {
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(place.cast());
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn fetch<T>(_place: *const T) {}
