//! Times confint beside its peers.

mod catalogue;
mod features;
mod kernels;
mod peers;
mod process;
mod scaling;
mod shapes;
mod targets;

use std::time::Instant;

use anyhow::Result;
use ci_report::Table;

use crate::exhibit::print;

#[derive(clap::Args)]
pub struct Settings {
    #[arg(default_value = "targets")]
    suite: Suite,
    /// Only the work whose label has this text
    #[arg(long, default_value = "", hide_default_value = true)]
    only: String,
    /// Time confint alone, which needs neither Python nor R
    #[arg(long)]
    no_peers: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suite {
    /// The headline targets
    Targets,
    /// Every feature at three sizes, through the library and the command
    Features,
    /// Awkward data beside plain data of the same size
    Shapes,
    /// Time and memory as rows and threads grow
    Scaling,
    /// The main kernels beside the machine's own rates
    Kernels,
}

impl Settings {
    fn wants(&self, label: &str) -> bool {
        label.contains(&self.only)
    }
}

/// The least time of five runs or more; of slow work, as many as start within five seconds.
fn best_of<T>(mut work: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let (start, mut best, mut runs) = (Instant::now(), f64::INFINITY, 0);
    loop {
        let this = Instant::now();
        let result = work()?;
        (best, runs) = (best.min(this.elapsed().as_secs_f64()), runs + 1);
        if start.elapsed().as_secs_f64() > if runs < 5 { 5.0 } else { 0.2 } {
            return Ok((best, result));
        }
    }
}

/// A suite takes minutes, so each row is also shown as it comes.
fn add_row(table: Table, cells: Vec<String>) -> Table {
    eprintln!("{}", cells.join(" | "));
    table.row(cells)
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.*}", usize::from(seconds < 0.1) + usize::from(seconds < 0.001), 1e3 * seconds)
}

pub fn run(settings: &Settings) -> Result<()> {
    let (name, table) = match settings.suite {
        Suite::Targets => ("targets", targets::table(settings)?),
        Suite::Features => ("features", features::table(settings)?),
        Suite::Shapes => ("shapes", shapes::table(settings)?),
        Suite::Kernels => ("kernels", kernels::table()?),
        Suite::Scaling => ("scaling", scaling::table(settings)?),
    };
    std::fs::create_dir_all(crate::target("bench"))?;
    std::fs::write(crate::target("bench").join(name).with_extension("md"), table.markdown())?;
    print(&table.to_string())
}
