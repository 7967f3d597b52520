//! Formulas in R's notation.

mod expr;
mod lexer;
mod parser;
mod terms;

pub use self::expr::Expr;
pub(crate) use self::expr::{Node, elementwise, written};
use self::lexer::Token;
use self::parser::Parser;
pub(crate) use self::terms::{Recipe, Terms, Variable};
use crate::error::suggestion;
use crate::{Error, Result};

/// A parsed formula: `response ~ predictors`.
///
/// ```
/// use ci_data::Formula;
///
/// assert!(Formula::parse("affairs > 0 ~ log(age) * factor(religious) + .").is_ok());
/// let error = Formula::parse("y ~ lg(x)").unwrap_err().to_string();
/// assert!(error.contains("did you mean `log`?"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    text: String,
    response: Expr,
    predictors: Expr,
}

impl Formula {
    /// Parses `text`, and checks all that can be checked without data.
    pub fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser::new(text, &[])?;
        let response = parser.before(&Token::Mark('~'), "expected ~ here, as in y ~ x + z")?;
        let formula = Self { text: text.into(), response, predictors: parser.whole()? };
        formula.response()?;
        formula.terms(&[])?;
        Ok(formula)
    }

    /// The text that was parsed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The columns that it uses, or `None` if it has a dot and so may use any.
    pub fn columns(&self) -> Option<Vec<&str>> {
        (!self.has_dot()).then(|| [self.response.names(), self.predictors.names()].concat())
    }

    pub(crate) fn response(&self) -> Result<Variable> {
        let variable = Variable::new(&self.response, &self.text)?;
        match variable.recipe {
            Recipe::Plain | Recipe::Scale | Recipe::Factor(None)
                if !variable.expr.names().is_empty() =>
            {
                Ok(variable)
            }
            _ => Err(Error::syntax(
                &self.text,
                self.response.at,
                "the response must be one column of values",
            )),
        }
    }

    /// The terms, when the dot stands for these columns.
    pub(crate) fn terms(&self, dot: &[&str]) -> Result<Terms> {
        Terms::new(&self.predictors, dot, &self.text)
    }

    pub(crate) fn has_dot(&self) -> bool {
        self.predictors.parts().iter().any(|part| part.node == Node::Dot)
    }

    pub(crate) fn names_on_the_right(&self) -> Vec<&str> {
        self.predictors.names()
    }

    pub(crate) fn check_names(&self, columns: &[&str]) -> Result<()> {
        for part in self.response.parts().into_iter().chain(self.predictors.parts()) {
            if let Some(name) = part.as_name().filter(|name| !columns.contains(&name.trim())) {
                let hint = suggestion(name, columns, "columns");
                let problem = format!("`{name}` is not a column of the data; {hint}");
                return Err(Error::syntax(&self.text, part.at, problem));
            }
        }
        Ok(())
    }
}

impl std::str::FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}
