//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use confint::{
    Band, Correction, Decimal, HoldOut, IntervalKind, Level, Method, ModelKind, Options,
    ReadOptions, Roles, Scheme,
};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

const EXAMPLES: &str = "Examples:
  confint fit survey.csv 'affairs > 0 ~ .' --report affairs.html
  confint fit sales.xlsx 'sales ~ price + log(tv)' --quantiles 0.1,0.5,0.9 --save model.json
  confint predict model.json next-week.csv --level 0.9
  confint check sales.xlsx 'sales ~ .' --ordered
  confint calibrate past.csv new.csv --actual price --predicted guess
  confint influence trial.csv 'cured ~ dose + site'";

const FIT_EXAMPLES: &str = "Examples:
  confint fit survey.csv 'affairs > 0 ~ .' --exp --report affairs.html
  confint fit pupils.csv 'score ~ treated + age' --cluster school
  confint fit claims.csv 'claims ~ region + offset(log(years))' --model poisson
  confint fit sales.csv 'sales ~ TV + Radio' --ordered --contrast 'TV - Radio'";

/// How far to trust a fitted model: intervals for its coefficients and predictions
#[derive(Parser)]
#[command(name = "confint", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Coefficients with intervals
    #[command(after_help = FIT_EXAMPLES)]
    Fit(Box<Fit>),
    /// Intervals for new rows, from a model saved by fit --save
    #[command(after_help = "Example:\n  confint predict model.json new.csv --keep id --format csv")]
    Predict(Predict),
    /// How often each kind of prediction band holds on held-out rows
    #[command(
        after_help = "Example:\n  confint check sales.csv 'sales ~ .' --level 0.9 --folds loo"
    )]
    Check(Check),
    /// Intervals around any outside model's predictions
    #[command(
        after_help = "Example:\n  confint calibrate past.csv new.csv --actual price --predicted guess"
    )]
    Calibrate(Calibrate),
    /// How few rows it takes to overturn each conclusion
    #[command(
        after_help = "Example:\n  confint influence trial.csv 'cured ~ dose' --report rows.html"
    )]
    Influence(Influence),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(confint completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

#[derive(Args)]
#[command(next_help_heading = "All commands")]
pub struct Common {
    /// The share of the time that an interval should hold the truth
    #[arg(long, global = true, default_value = "0.95", value_parser = level)]
    pub level: Level,
    /// The form of the output
    #[arg(long, global = true, default_value = "table")]
    pub format: Format,
    /// Threads to compute with; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Fixes the replicates and the folds
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Files (needed only where a file is ambiguous)")]
pub struct Reading {
    /// The character between fields, or "tab"
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark: "." or ","
    #[arg(long, value_name = "CHAR", value_parser = decimal)]
    decimal: Option<Decimal>,
    /// The line with the column names, from 1
    #[arg(long, value_name = "N")]
    header_row: Option<usize>,
    /// Another cell value that means missing; repeatable. '' makes blank text missing
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    na: Vec<String>,
    /// The sheet of a workbook, by name or number
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

#[derive(Args)]
pub struct Model {
    /// CSV, TSV, Parquet, Arrow or xlsx; - is standard input
    pub data: PathBuf,
    /// In R's notation, such as 'y ~ x + log(z) + group'
    pub formula: String,
    /// The model [default: from the response]
    #[arg(long, value_parser = choice::<ModelKind>(&["linear", "logistic", "poisson", "quantile"]))]
    model: Option<ModelKind>,
    /// Fit these quantiles [default for a quantile model: 0.05,0.15,0.5,0.85,0.95]
    #[arg(long, value_delimiter = ',', value_name = "Q,...", value_parser = number)]
    quantiles: Vec<f64>,
    /// Rows depend on each other within the groups of this column
    #[arg(long, value_name = "COL")]
    cluster: Option<String>,
    /// Rows are in time order, oldest first
    #[arg(long)]
    ordered: bool,
    /// How many rows apart ordered rows may depend on each other [default: about sqrt(n)]
    #[arg(long, value_name = "N")]
    lags: Option<usize>,
    /// Multiply each row's loss by this column, as R's weights= does
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    /// Each row stands for this many
    #[arg(long, value_name = "COL")]
    counts: Option<String>,
    /// The response counts successes out of this many trials
    #[arg(long, value_name = "COL")]
    trials: Option<String>,
    /// Firth's bias-reduced logistic fit, which is finite under separation
    #[arg(long)]
    firth: bool,
    /// Bring numeric predictors, and a continuous response, to mean 0 and SD 1
    #[arg(long)]
    standardize: bool,
    /// Also write one self-contained page with tables and figures
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Fit {
    #[command(flatten)]
    pub model: Model,
    /// Methods to show side by side [default: bootstrap,hessian, or what suits the model]
    #[arg(long, value_delimiter = ',', value_parser = method())]
    method: Vec<Method>,
    /// Bootstrap replicates [default: 1000]
    #[arg(long, value_name = "N")]
    replicates: Option<usize>,
    /// How replicates become an interval [default: expanded; percentile for quantiles]
    #[arg(long, value_parser = choice::<IntervalKind>(&["expanded", "percentile", "basic", "normal", "bca", "studentized"]))]
    interval: Option<IntervalKind>,
    /// The bootstrap's weights [default: poisson]
    #[arg(long, value_parser = choice::<Scheme>(&["poisson", "exponential", "multinomial"]))]
    resample: Option<Scheme>,
    /// The sandwich's correction [default: hc3]
    #[arg(long, value_parser = choice::<Correction>(&["hc0", "hc1", "hc2", "hc3"]))]
    cov: Option<Correction>,
    /// Add arithmetic on the coefficients, such as 'TV - Radio'; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    contrast: Vec<String>,
    /// Give odds or rate ratios
    #[arg(long)]
    exp: bool,
    /// Add average marginal effects on the response's scale
    #[arg(long)]
    marginal: bool,
    /// Also write the replicates, one a row
    #[arg(long, value_name = "FILE.csv")]
    pub draws: Option<PathBuf>,
    /// Also write the model, for predict
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Predict {
    /// A file from fit --save
    pub model: PathBuf,
    /// The new rows
    pub data: PathBuf,
    /// The saved method that bounds the mean [default: the first]
    #[arg(long, value_parser = method())]
    pub method: Option<Method>,
    /// The band for a new observation [default: conformal-quantile]
    #[arg(long, value_parser = choice::<Band>(&["normal", "quantile", "conformal", "conformal-quantile"]))]
    pub band: Option<Band>,
    /// Copy these input columns to the output
    #[arg(long, value_delimiter = ',', value_name = "COL,...")]
    pub keep: Vec<String>,
    /// Also write one self-contained page that draws the bands
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub model: Model,
    /// The number of folds, or "loo" to leave out one row or cluster at a time
    #[arg(long, default_value = "10", value_name = "N|loo", value_parser = folds)]
    pub folds: HoldOut,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Calibrate {
    /// Predictions for rows that the model was not trained on, with what happened
    pub past: PathBuf,
    /// The predictions to give intervals
    pub new: PathBuf,
    /// The column of PAST with what happened
    #[arg(long, value_name = "COL")]
    pub actual: String,
    /// The column of point predictions
    #[arg(long, value_name = "COL", required_unless_present = "lower", conflicts_with_all = ["lower", "upper"])]
    pub predicted: Option<String>,
    /// The column of the model's own lower bounds
    #[arg(long, value_name = "COL", requires = "upper")]
    pub lower: Option<String>,
    /// The column of its upper bounds
    #[arg(long, value_name = "COL", requires = "lower")]
    pub upper: Option<String>,
    /// Hold the level within each group of this column
    #[arg(long, value_name = "COL")]
    pub by: Option<String>,
    /// Copy these columns of NEW to the output
    #[arg(long, value_delimiter = ',', value_name = "COL,...")]
    pub keep: Vec<String>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Influence {
    #[command(flatten)]
    pub model: Model,
    /// The most influential rows to show for each term
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    pub top: u32,
    #[command(flatten)]
    pub reading: Reading,
}

impl From<Reading> for ReadOptions {
    fn from(Reading { delimiter, decimal, header_row, na, sheet }: Reading) -> Self {
        Self { delimiter, decimal, header_row, na, sheet }
    }
}

impl Model {
    pub fn options(&self, common: &Common) -> Options {
        let [weights, counts, trials, cluster] =
            [&self.weights, &self.counts, &self.trials, &self.cluster].map(Clone::clone);
        Options {
            model: self.model,
            quantiles: self.quantiles.clone(),
            roles: Roles { weights, counts, trials, cluster },
            ordered: self.ordered,
            lags: self.lags,
            firth: self.firth,
            standardize: self.standardize,
            level: common.level,
            seed: common.seed,
            ..Options::default()
        }
    }
}

impl Fit {
    pub fn options(&self, common: &Common) -> Options {
        Options {
            methods: self.method.clone(),
            replicates: self.replicates,
            interval: self.interval,
            resample: self.resample,
            cov: self.cov,
            contrasts: self.contrast.clone(),
            exp: self.exp,
            marginal: self.marginal,
            ..self.model.options(common)
        }
    }
}

/// One of the library's choices, under the name that it has in JSON.
fn choice<T>(names: &[&'static str]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names)
        .try_map(|name| T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(name)))
}

fn method() -> impl TypedValueParser<Value = Method> {
    choice(&["bootstrap", "hessian", "sandwich", "profile", "none"])
}

fn number(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().map_err(|_| "write a number between 0 and 1, such as 0.95")
}

fn level(text: &str) -> Result<Level, String> {
    Level::new(number(text)?).map_err(|error| error.to_string())
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one character, such as ';', or \"tab\""),
    }
}

fn decimal(text: &str) -> Result<Decimal, &'static str> {
    match text {
        "." | "point" => Ok(Decimal::Point),
        "," | "comma" => Ok(Decimal::Comma),
        _ => Err("give \".\" or \",\""),
    }
}

fn folds(text: &str) -> Result<HoldOut, &'static str> {
    let count = text.parse().ok().filter(|&count| count >= 2).map(HoldOut::Folds);
    count.or((text == "loo").then_some(HoldOut::Each)).ok_or("give a number from 2 up, or \"loo\"")
}
