//! The rows and columns of a table that a formula uses.

use ci_linalg::vector::first;
use rayon::prelude::*;

use crate::column::look_alikes;
use crate::error::suggestion;
use crate::formula::{Recipe, Terms, Variable, written};
use crate::read::UNNAMED;
use crate::{Column, Error, Formula, Kind, MOST_LEVELS, Result, Rows, Table};

/// This many consecutive whole numbers only number the rows.
const LEAST_COUNTER: usize = 20;

/// Columns that say how rows count. The dot leaves them out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roles {
    /// Multiplies each row's loss.
    pub weights: Option<String>,
    /// How many rows each row stands for.
    pub counts: Option<String>,
    /// The trials that the response counts successes out of.
    pub trials: Option<String>,
    /// The group of each row.
    pub cluster: Option<String>,
}

impl Roles {
    /// The columns that it names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.weights, &self.counts, &self.trials, &self.cluster]
            .into_iter()
            .flat_map(Option::as_deref)
    }
}

/// A formula bound to the rows that it can use.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The rows with every value that is needed, and a weight and count above zero.
    pub rows: Rows,
    /// Each column that has missing cells, with their number.
    pub missing: Vec<(String, usize)>,
    /// The rows dropped for a missing value.
    pub dropped: usize,
    /// The rows left out for a weight, count or number of trials of zero.
    pub weightless: usize,
    pub(crate) roles: Roles,
    pub(crate) response: Variable,
    pub(crate) terms: Terms,
    pub(crate) kinds: Vec<(String, Kind)>,
}

impl Sample {
    /// Reads the columns that `formula` and `roles` name.
    pub fn new(table: &Table, formula: &Formula, roles: &Roles) -> Result<Self> {
        let all = table.names();
        formula.check_names(&all)?;
        if table.height() == 0 {
            return Err(Error::Size("the data has a header but no rows; add some".into()));
        }
        let response = formula.response()?;
        let amounts = [&roles.weights, &roles.counts, &roles.trials].map(Option::as_deref);
        let mut taken = response.expr.names();
        taken.extend(roles.names());
        let offsets = formula.terms(&[])?.offsets;
        taken.extend(offsets.iter().flat_map(|offset| offset.names()));
        let dot: Vec<&str> = all.into_iter().filter(|name| !taken.contains(name)).collect();
        let terms = formula.terms(&dot)?;

        let variables: Vec<&Variable> =
            [&response].into_iter().chain(terms.used().map(|v| v.1)).collect();
        let mut names: Vec<&str> = variables.iter().flat_map(|v| v.expr.names()).collect();
        names.extend(&taken);
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(*name));
        let (on_the_right, on_the_left) = (formula.names_on_the_right(), response.expr.names());
        let read = |&name: &&str| {
            let is_in_formula = variables.iter().any(|v| v.expr.names().contains(&name));
            let is_cluster = roles.cluster.as_deref() == Some(name);
            let (kind, column) = if amounts.contains(&Some(name)) {
                (Kind::Numbers, table.scanned(name, Kind::Numbers)?)
            } else if is_cluster && !is_in_formula {
                table.labels(name)?
            } else {
                let text = if is_cluster || on_the_left.contains(&name) {
                    Kind::Labels
                } else {
                    Kind::Levels
                };
                table.infer(name, text, variables.iter().any(|v| takes_as_text(v, name)))?
            };
            if formula.has_dot() && dot.contains(&name) && !on_the_right.contains(&name) {
                check_not_a_counter(name, &column.column)?;
            }
            Ok(((name.to_string(), kind), (name.to_string(), column)))
        };
        let read: Vec<Result<_>> =
            names.par_iter().with_min_len(table.task_columns()).map(read).collect();
        let (kinds, columns): (Vec<_>, Vec<_>) = read.into_iter().collect::<Result<_>>()?;

        let (mut rows, missing) = Rows::complete(table.height(), columns);
        for variable in &variables {
            check_comparisons(variable, &rows)?;
            check_spellings(variable, &rows)?;
        }
        let complete = rows.len();
        for (name, is_whole) in amounts.into_iter().zip([false, true, true]) {
            let Some(name) = name else { continue };
            let amounts = checked_amounts(&rows, name, is_whole)?;
            if rows.range(name).is_some_and(|(least, _)| least == 0.0) {
                rows = rows.filter(|i| amounts[i] > 0.0);
            }
        }
        if rows.is_empty() {
            return Err(Error::Size(match missing.iter().max_by_key(|(_, count)| *count) {
                Some((name, count)) if complete == 0 => format!(
                    "no rows are complete: `{name}` is missing in {count} of {}; leave it out with - {}",
                    table.height(),
                    written(name)
                ),
                _ => "no rows have a weight and count above zero; check those columns".into(),
            }));
        }
        let (dropped, weightless) = (table.height() - complete, complete - rows.len());
        Ok(Self {
            rows,
            missing,
            dropped,
            weightless,
            roles: roles.clone(),
            response,
            terms,
            kinds,
        })
    }

    /// The same formula on the rows at these places.
    pub fn select(&self, places: &[usize]) -> Self {
        Self { rows: self.rows.select(places), ..self.clone() }
    }

    /// How many observations each row stands for, if not one: its count times its trials.
    pub fn copies(&self) -> Option<Vec<f64>> {
        let columns = [&self.roles.counts, &self.roles.trials].into_iter().flatten();
        let values = columns.filter_map(|name| self.rows.values(name).ok()).map(<[f64]>::to_vec);
        values.reduce(|a, b| a.iter().zip(b).map(|(a, b)| a * b).collect())
    }
}

fn takes_as_text(variable: &Variable, name: &str) -> bool {
    let compares =
        |part: &&crate::Expr| part.text_comparison().is_some_and(|found| found.0 == name);
    (matches!(variable.recipe, Recipe::Factor(_)) && variable.expr.as_name() == Some(name))
        || variable.expr.parts().iter().any(compares)
}

fn check_not_a_counter(name: &str, column: &Column) -> Result<()> {
    let counts = |values: &[f64], step| {
        values.len() >= LEAST_COUNTER
            && values[0].fract() == 0.0
            && values.windows(2).all(|pair| pair[1] - pair[0] == step)
    };
    // An unnamed first column is the index that pandas and R write, with gaps if rows were filtered.
    let is_index = name == "Unnamed: 0" || name.strip_prefix(UNNAMED) == Some("1");
    if matches!(column, Column::Numbers(values) if is_index || counts(values, 1.0) || counts(values, -1.0))
    {
        let term = written(name);
        let remedy =
            format!("leave it out with `. - {term}`, or keep it as a trend with `. + {term}`");
        return Err(Error::column(name, format!("only numbers the rows; {remedy}")));
    }
    Ok(())
}

/// A comparison with a value that the column never has is a slip of the pen.
fn check_comparisons(variable: &Variable, rows: &Rows) -> Result<()> {
    for (name, text, _) in variable.expr.parts().iter().filter_map(|part| part.text_comparison()) {
        if let Column::Text { levels, .. } = rows.column(name)?
            && !text.trim().is_empty()
            && !levels.iter().any(|level| level == text.trim())
        {
            let hint = suggestion(text, levels, "values");
            return Err(Error::column(name, format!("is never \"{text}\"; {hint}")));
        }
    }
    Ok(())
}

/// One level spelled in two ways would silently become two.
fn check_spellings(variable: &Variable, rows: &Rows) -> Result<()> {
    for name in variable.expr.names().into_iter().filter(|_| variable.recipe == Recipe::Plain) {
        if let Column::Text { levels, codes } = rows.column(name)?
            && levels.len() <= MOST_LEVELS
            && let Some([first, second]) = look_alikes(levels)
            && variable.expr.parts().iter().all(|part| {
                part.text_comparison().is_none_or(|found| found.1 == first || found.1 == second)
            })
            && let Some(i) = codes
                .iter()
                .position(|code| code.is_some_and(|code| levels[code as usize] == second))
        {
            let problem = format!(
                "but \"{first}\" elsewhere; spell them alike, or write factor({}) if they differ",
                written(name)
            );
            return Err(Error::cell(name, rows.number(i), format!("\"{second}\""), &problem));
        }
    }
    Ok(())
}

fn checked_amounts<'a>(rows: &'a Rows, name: &str, is_whole: bool) -> Result<&'a [f64]> {
    let (values, most) = (rows.values(name)?, if is_whole { 1e12 } else { 1e100 });
    let is_fraction = |value: f64| is_whole & (value.trunc() != value);
    let Some(i) = first(values, |value| (value < 0.0) | is_fraction(value) | (value > most)) else {
        return Ok(values);
    };
    let problem = match values[i] {
        ..0.0 => "but weights and counts cannot be negative; mend or drop that row",
        value if is_fraction(value) => "but a count must be whole; for fractions use --weights",
        _ => "which is too large; mend or drop that row",
    };
    Err(Error::cell(name, rows.number(i), format!("{:?}", values[i]), problem))
}
