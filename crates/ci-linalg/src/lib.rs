//! The linear algebra under confint's solvers, on [`faer`].
//!
//! - [`Whitened`] moves a design matrix to well-conditioned coordinates and finds aliased columns.
//! - [`Columns`] is a tall matrix with the products that solvers need, a block of rows at a time.
//! - [`Panel`] is a piece of one in single precision, for the bootstrap's inner loop.
//! - [`Cholesky`] factors a Gram matrix that may be singular.
//! - [`sum_over_rows`] adds up row blocks in parallel, with the same result on any thread count.
//! - [`vector`] holds slice arithmetic that uses the widest instructions found at run time.
//!
//! ```
//! use ci_linalg::{Whitened, faer::mat};
//!
//! // The third column is twice the second.
//! let x = mat![[1.0, 1.0, 2.0], [1.0, 2.0, 4.0], [1.0, 4.0, 8.0], [1.0, 5.0, 10.0]];
//! let whitened = Whitened::new(x.as_ref(), &[1.0; 4])?;
//! assert_eq!(whitened.aliased(), [false, false, true]);
//!
//! let gram = whitened.z().weighted_gram(&[1.0; 4]);
//! assert!((gram[(1, 1)] - 4.0).abs() < 1e-12 && gram[(1, 0)].abs() < 1e-12);
//! # Ok::<(), ci_linalg::NonFinite>(())
//! ```

mod ahead;
mod arch;
mod blocks;
mod cholesky;
mod columns;
mod cone;
mod gram;
mod panels;
mod storage;
mod substitution;
pub mod vector;
mod whiten;

pub use blocks::{
    BLOCK_ROWS, blocks, fill_and_sum, fill_rows, sum_over_rows, task_columns, task_rows,
    write_stretches,
};
pub use cholesky::Cholesky;
pub use columns::{Columns, multiply};
pub use cone::{Projection, project_on_cone};
pub use faer;
pub use gram::Gram;
pub use panels::{GROUP, Panel};
pub use storage::{Aligned, Storage};
pub use whiten::{NonFinite, Whitened};
