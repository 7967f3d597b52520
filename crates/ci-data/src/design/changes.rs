//! What the rows would be if one column were different, for marginal effects.

use super::{Blueprint, Scaling};
use crate::{Column, Kind, Result, Rows};

/// Derivatives are central differences over this share of a column's scale.
const STEP: f64 = 1e-5;

/// Every row, before and after a change in one column.
#[derive(Clone, Debug)]
pub struct Change {
    /// The column, with the level if it is a factor.
    pub name: String,
    /// At the reference level, or a little under the row's own value.
    pub before: Rows,
    /// At the level, or a little over the row's own value.
    pub after: Rows,
    /// The size of each row's change, in units of the column.
    pub sizes: Vec<f64>,
    /// Whether it is a small step in a number.
    pub is_step: bool,
}

impl Blueprint {
    /// Calls `visit` with a small step in each column of numbers, in standard deviations if
    /// `standardize`, and with the move from the reference to each other level of a factor.
    pub fn for_each_change<E: From<crate::Error>>(
        &self,
        rows: &Rows,
        copies: &[f64],
        standardize: bool,
        mut visit: impl FnMut(Change) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        for input in &self.inputs {
            let name = input.name.as_str();
            if !self.features.iter().any(|feature| feature.expr.names().contains(&name)) {
                continue;
            }
            let factor = self
                .features
                .iter()
                .find(|f| f.levels().is_some() && f.expr.as_name() == Some(name));
            let levels = match factor.and_then(|feature| feature.levels()) {
                Some(levels) => levels.to_vec(),
                None if input.kind == Kind::Numbers => {
                    visit(self.step(rows, name, copies, standardize)?)?;
                    continue;
                }
                None => observed_levels(rows, name, copies)?,
            };
            let at = |level: &String| {
                rows.with(
                    name,
                    match level.parse() {
                        Ok(value) if input.kind == Kind::Numbers => {
                            Column::Numbers(vec![value; rows.len()].into())
                        }
                        _ => Column::Text {
                            levels: vec![level.clone()],
                            codes: vec![Some(0); rows.len()],
                        },
                    },
                )
            };
            for level in &levels[1..] {
                let name = format!("{}[{level}]", factor.map_or(name, |factor| &factor.name));
                visit(Change {
                    name,
                    before: at(&levels[0]),
                    after: at(level),
                    sizes: vec![1.0; rows.len()],
                    is_step: false,
                })?;
            }
        }
        Ok(())
    }

    fn step(&self, rows: &Rows, name: &str, copies: &[f64], standardize: bool) -> Result<Change> {
        let jumps = |feature: &&super::Feature| {
            let compares =
                |part: &&crate::Expr| part.is_comparison() && part.names().contains(&name);
            feature.expr.parts().iter().any(compares)
                || (feature.levels().is_some() && feature.expr.names().contains(&name))
        };
        if let Some(feature) = self.features.iter().find(jumps) {
            let problem = format!(
                "jumps, so `{name}` has no derivative; put that term in a column of its own"
            );
            return Err(crate::Error::column(&feature.name, problem));
        }
        let values = rows.values(name)?;
        let spread = Scaling::of(values, copies).deviation;
        // A step in proportion to a small value stays inside the domain of a log or a root.
        let half = |v: f64| STEP * if v == 0.0 { spread } else { v.abs().min(spread) };
        let moved = |sign: f64| values.iter().map(|&v| v + sign * half(v)).collect::<Vec<f64>>();
        let (before, after) = (moved(-1.0), moved(1.0));
        let unit = if standardize { spread } else { 1.0 };
        let sizes =
            after.iter().zip(&before).map(|(after, before)| (after - before) / unit).collect();
        let [before, after] =
            [before, after].map(|values| rows.with(name, Column::Numbers(values.into())));
        Ok(Change { name: name.into(), before, after, sizes, is_step: true })
    }
}

fn observed_levels(rows: &Rows, name: &str, copies: &[f64]) -> Result<Vec<String>> {
    let column = crate::Expr { at: 0, node: crate::formula::Node::Name(name.into()) };
    Ok(super::feature::tally(&column, rows, copies)?.into_iter().map(|(level, _)| level).collect())
}
