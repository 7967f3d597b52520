//! The instruction set that the kernels run on.

use std::sync::LazyLock;

use pulp::Arch;

/// The machine's widest. `CONFINT_SIMD=avx2` holds it to AVX2, to test and time that path.
#[inline]
pub(crate) fn arch() -> Arch {
    static CHOSEN: LazyLock<Arch> = LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        if std::env::var_os("CONFINT_SIMD").is_some_and(|name| name == "avx2") {
            return pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3);
        }
        Arch::new()
    });
    *CHOSEN
}
