//! The left side of a formula, as numbers.

use polars_buffer::Buffer;

use super::Scaling;
use super::feature::tally;
use crate::formula::{Node, Recipe};
use crate::{Error, Result, Sample};

/// The response in each row of a [`Sample`].
#[derive(Clone, Debug, PartialEq)]
pub struct Response<V = Vec<f64>> {
    /// The left side of the formula.
    pub name: String,
    /// Its values. A comparison or two-valued text gives 0 and 1.
    pub values: V,
    /// What 1 stands for, for a comparison or text.
    pub event: Option<String>,
    /// Whether it is `log(...)`.
    pub is_log: bool,
}

impl Sample {
    /// Evaluates the response. Of two texts, the later one is the event.
    pub fn response(&self) -> Result<Response> {
        let Response { name, values, event, is_log } = self.shared_response()?;
        Ok(Response { name, values: values.to_vec(), event, is_log })
    }

    /// As [`response`](Self::response), but a plain column stays in the frame's memory.
    pub fn shared_response(&self) -> Result<Response<Buffer<f64>>> {
        let (name, expr) = (self.response.name.clone(), &self.response.expr);
        let copies = || self.copies().unwrap_or_else(|| vec![1.0; self.rows.len()]);
        if self.rows.is_text(expr) || matches!(self.response.recipe, Recipe::Factor(_)) {
            let tally = tally(expr, &self.rows, &copies())?;
            let [_, (event, _)] = &tally[..] else {
                let (count, first) = (tally.len(), &tally[0].0);
                return Err(Error::column(
                    name,
                    match count {
                        1 => format!("is \"{first}\" in every row, so there is nothing to model"),
                        _ => format!(
                            "has {count} different texts, such as \"{first}\", but a response needs \
                         numbers or two values; pick an event with {expr} == \"{first}\" ~ ..."
                        ),
                    },
                ));
            };
            let (levels, codes) = self.rows.evaluate_column(expr)?.into_levels();
            let is_event = |&code: &u32| f64::from(levels[code as usize] == *event);
            let values = codes.iter().flatten().map(is_event).collect();
            return Ok(Response {
                name,
                values,
                event: Some(format!("{expr} == \"{event}\"")),
                is_log: false,
            });
        }
        let mut values = match (self.rows.evaluate(expr)?, expr.as_name()) {
            (_, Some(name)) => self.rows.shared_values(name)?.clone(),
            (values, None) => values.into_owned().into(),
        };
        let is_scaled = self.response.recipe == Recipe::Scale;
        if is_scaled {
            let scaling = Scaling::of(&values, &copies());
            values = values.iter().map(|&value| scaling.apply(value)).collect();
        }
        let is_log =
            !is_scaled && matches!(&expr.node, Node::Call(f, _) if f == "log" || f == "log1p");
        Ok(Response { event: expr.is_comparison().then(|| name.clone()), name, values, is_log })
    }
}
