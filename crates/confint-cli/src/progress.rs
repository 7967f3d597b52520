//! A progress bar for long runs.

use std::sync::Arc;
use std::time::Duration;

use confint::{Options, Progress};
use indicatif::{ProgressBar, ProgressStyle};

/// Shorter runs show nothing.
const PATIENCE: Duration = Duration::from_millis(500);

/// Runs `work` with a bar on standard error, which indicatif draws only on a terminal.
pub fn with_progress<R>(options: Options, work: impl FnOnce(&Options) -> R) -> R {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")
        .expect("the template is valid");
    let (bar, done) =
        (ProgressBar::no_length().with_style(style), std::sync::atomic::AtomicUsize::new(0));
    let shown = bar.clone();
    let report = move |more: usize, total: usize| {
        let done = more + done.fetch_add(more, std::sync::atomic::Ordering::Relaxed);
        if shown.elapsed() > PATIENCE {
            shown.set_length(total as u64);
            shown.set_position(done as u64);
        }
    };
    let result = work(&Options { progress: Some(Progress(Arc::new(report))), ..options });
    if bar.length().is_some() {
        bar.finish_and_clear();
    }
    result
}
