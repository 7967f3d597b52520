//! Tables for a terminal, a page or Markdown.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use crate::text::{escaped, printable};

/// Rows of text under a title. Columns of numbers are aligned on the right.
#[derive(Clone, Debug, Default)]
pub struct Table {
    title: String,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new<S: AsRef<str>>(title: impl Into<String>, header: &[S]) -> Self {
        let header = header.iter().map(|name| name.as_ref().into()).collect();
        Self { title: title.into(), header, rows: Vec::new() }
    }

    /// Adds a row, which is cut or filled to the header's length.
    pub fn row<S: Into<String>>(mut self, cells: impl IntoIterator<Item = S>) -> Self {
        let mut cells: Vec<String> = cells.into_iter().map(Into::into).collect();
        cells.resize(self.header.len(), String::new());
        self.rows.push(cells);
        self
    }

    /// Adds rows.
    pub fn rows<R: IntoIterator<Item: Into<String>>>(
        self,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        rows.into_iter().fold(self, Self::row)
    }

    /// The same table with more words after its title.
    pub fn subtitled(self, more: &str) -> Self {
        Self { title: format!("{} {more}", self.title).trim().into(), ..self }
    }

    fn numeric_columns(&self) -> Vec<bool> {
        let is_number =
            |cell: &str| cell.trim_end_matches('%').parse::<f64>().is_ok() || cell.starts_with('[');
        (0..self.header.len())
            .map(|j| j > 0 && self.rows.iter().any(|row| is_number(&row[j])))
            .collect()
    }

    /// As a Markdown table, without its title.
    pub fn markdown(&self) -> String {
        let line = |cells: &Vec<String>| {
            let cells: Vec<String> =
                cells.iter().map(|cell| escaped(cell).replace('|', "\\|")).collect();
            format!("| {} |\n", cells.join(" | "))
        };
        let rule: String = self
            .numeric_columns()
            .iter()
            .map(|&right| if right { "--:|" } else { "---|" })
            .collect();
        format!("{}|{rule}\n{}", line(&self.header), self.rows.iter().map(line).collect::<String>())
    }

    pub(crate) fn html(&self) -> String {
        let numeric = self.numeric_columns();
        let line = |tag: &str, cells: &[String]| {
            let cell = |(cell, &right): (&String, &bool)| {
                format!("<{tag}{}>{}</{tag}>", if right { " class=n" } else { "" }, escaped(cell))
            };
            format!("<tr>{}</tr>\n", cells.iter().zip(&numeric).map(cell).collect::<String>())
        };
        let body: String = self.rows.iter().map(|row| line("td", row)).collect();
        let (title, header) = (escaped(&self.title), line("th", &self.header));
        format!(
            "<h3>{title}</h3><div class=scroll><table><thead>{header}</thead><tbody>{body}</tbody></table></div>\n"
        )
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (numeric, lines) =
            (self.numeric_columns(), || [&self.header].into_iter().chain(&self.rows));
        let widest =
            |j: usize| lines().map(|cells| printable(&cells[j]).width()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.header.len()).map(widest).collect();
        if !self.title.is_empty() {
            writeln!(f, "{}", printable(&self.title))?;
        }
        for cells in lines() {
            let padded = |(j, cell): (usize, &String)| {
                let cell = printable(cell);
                let gap = " ".repeat(widths[j] - cell.width());
                if numeric[j] { gap + &cell } else { cell + &gap }
            };
            writeln!(
                f,
                "{}",
                cells.iter().enumerate().map(padded).collect::<Vec<_>>().join("  ").trim_end()
            )?;
        }
        Ok(())
    }
}
