//! What can be wrong with a file, a formula or a column.

/// The result of reading or arranging data.
pub type Result<T> = std::result::Result<T, Error>;

/// A problem with the input. Each message ends with a remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be read as a table.
    #[error("{0}")]
    File(String),
    /// A formula or contrast is wrong at one place.
    #[error("{problem}\n{}", pointer(text, *at))]
    Syntax {
        /// The whole text.
        text: String,
        /// The place, in bytes.
        at: usize,
        /// What is wrong there.
        problem: String,
    },
    /// A column, or a term made from it, cannot be used.
    #[error("`{column}` {problem}")]
    Column {
        /// Its name.
        column: String,
        /// What is wrong with it.
        problem: String,
    },
    /// One cell cannot be used.
    #[error("`{column}` is {value} in row {row}, {problem}")]
    Cell {
        /// The column or term.
        column: String,
        /// The data row, counted from 1.
        row: usize,
        /// The cell, as it is shown.
        value: String,
        /// What is wrong with it.
        problem: String,
    },
    /// There is too little data, or too large a model.
    #[error("{0}")]
    Size(String),
}

impl Error {
    pub(crate) fn column(column: impl ToString, problem: impl Into<String>) -> Self {
        Self::Column { column: column.to_string(), problem: problem.into() }
    }

    /// A fault in the cell of `column` at `row`, counted from 1.
    pub fn cell(column: impl ToString, row: usize, value: impl ToString, problem: &str) -> Self {
        let (column, value) = (column.to_string(), shortened(&value.to_string()));
        Self::Cell { column, row, value, problem: problem.into() }
    }

    pub(crate) fn syntax(text: &str, at: usize, problem: impl Into<String>) -> Self {
        Self::Syntax { text: text.into(), at, problem: problem.into() }
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// The text around `at`, with a caret under that place.
fn pointer(text: &str, at: usize) -> String {
    let start = text[..at].char_indices().rev().nth(50).map_or(0, |(start, _)| start);
    let (before, after) = (&text[start..at], shortened(&text[at..]));
    let line = format!("{before}{after}").replace(char::is_whitespace, " ");
    format!("  {line}\n  {}^", " ".repeat(unicode_width::UnicodeWidthStr::width(before)))
}

/// Suggests the nearest of `known` to `name`, or lists the first few.
pub(crate) fn suggestion<S: AsRef<str>>(name: &str, known: &[S], plural: &str) -> String {
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let folded = |text: &str| shortened(text).to_lowercase();
    let likeness = |other| strsim::normalized_damerau_levenshtein(&folded(name), &folded(other));
    match known.iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, nearest)) if likeness >= 0.6 => format!("did you mean `{nearest}`?"),
        _ => {
            let shown: Vec<_> =
                known.iter().take(12).map(|n| format!("`{}`", shortened(n))).collect();
            let more = if known.len() > shown.len() { ", …" } else { "" };
            format!("the {plural} are {}{more}", shown.join(", "))
        }
    }
}
