//! An experiment's findings, tables and figures, and where they are written.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use ci_report::{Figure, Page, Table};

pub struct Exhibit {
    page: Page,
    files: Vec<(String, String)>,
    /// Words that every table and figure must carry.
    label: &'static str,
}

impl Exhibit {
    pub fn new(title: &str, label: &'static str) -> Self {
        Self { page: Page::new(format!("{title} {label}").trim()), files: Vec::new(), label }
    }

    pub fn finding(self, sentence: String) -> Self {
        Self { page: self.page.paragraph(sentence), ..self }
    }

    pub fn notes(self, notes: &[String]) -> Self {
        Self { page: self.page.notes(notes), ..self }
    }

    pub fn table(mut self, name: &str, table: Table) -> Self {
        self.files.push((
            format!("{name}.md"),
            format!("{}\n\n{}", self.label, table.markdown()).trim_start().into(),
        ));
        Self { page: self.page.table(table.subtitled(self.label)), ..self }
    }

    pub fn figure(mut self, name: &str, figure: Figure) -> Self {
        let figure = figure.caption(self.label);
        self.files.push((format!("{name}.svg"), figure.svg()));
        Self { page: self.page.figure(figure), ..self }
    }
}

/// Writes the exhibits' files and one page of them all, and prints that page.
pub fn publish(name: &str, exhibits: Vec<Exhibit>) -> Result<()> {
    let folder = crate::target("reproduce");
    std::fs::create_dir_all(&folder)?;
    let (mut page, mut files) = (Page::new(format!("confint: {name}")), Vec::new());
    for exhibit in exhibits {
        page = page.section(exhibit.page);
        files.extend(
            exhibit.files.into_iter().map(|(name, contents)| (folder.join(name), contents)),
        );
    }
    let index = folder.join(format!("{name}.html"));
    files.push((index.clone(), page.html()));
    confint::write_files(
        &files.iter().map(|(path, contents)| (&**path, contents.clone())).collect::<Vec<_>>(),
    )?;
    print(&format!("{page}\nTables and figures: {}\n", index.display()))
}

/// Prints, and minds no closed pipe.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// The names, or "none".
pub fn names<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let names: Vec<S> = names.into_iter().collect();
    if names.is_empty() { "none".into() } else { ci_report::list(&names, usize::MAX) }
}

/// An entry's bounds, or why it has none.
pub fn bounds(entry: &confint::Entry) -> String {
    let shown =
        |(lower, upper)| format!("[{}, {}]", ci_report::number(lower), ci_report::number(upper));
    entry.bounds().map_or(entry.status.name().into(), shown)
}

/// A share as a percentage with one decimal.
pub fn share(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
