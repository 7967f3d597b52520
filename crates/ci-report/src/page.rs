//! A document that can be printed on a terminal or saved as one HTML file.

use std::fmt;

use crate::text::{escaped, printable, wrapped};
use crate::{Figure, Forest, Table};

const STYLE: &str = include_str!("page.css");
const TERMINAL_COLUMNS: usize = 100;

#[derive(Clone, Debug)]
enum Block {
    Heading(String),
    Paragraph(String),
    Notes(Vec<String>),
    Table(Table),
    Figure(Figure),
    Forest(Forest),
}

/// A title, then text, tables and figures in order. `Display` gives all but the figures as text.
#[derive(Clone, Debug)]
pub struct Page {
    title: String,
    blocks: Vec<Block>,
}

impl Page {
    /// An empty page.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }

    /// Adds another page as a section.
    pub fn section(self, section: Self) -> Self {
        section.blocks.into_iter().fold(self.with(Block::Heading(section.title)), Self::with)
    }

    /// Adds a paragraph.
    pub fn paragraph(self, text: impl Into<String>) -> Self {
        self.with(Block::Paragraph(text.into()))
    }

    /// Adds a list of sentences.
    pub fn notes(self, notes: &[String]) -> Self {
        if notes.is_empty() { self } else { self.with(Block::Notes(notes.to_vec())) }
    }

    /// Adds a table.
    pub fn table(self, table: Table) -> Self {
        self.with(Block::Table(table))
    }

    /// Adds a figure.
    pub fn figure(self, figure: Figure) -> Self {
        self.with(Block::Figure(figure))
    }

    /// Adds a forest plot.
    pub fn forest(self, forest: Forest) -> Self {
        self.with(Block::Forest(forest))
    }

    /// The page as HTML that needs no other file, and runs no script.
    pub fn html(&self) -> String {
        let block = |block: &Block| match block {
            Block::Heading(text) => format!("<h2>{}</h2>\n", escaped(text)),
            Block::Paragraph(text) => format!("<p>{}</p>\n", escaped(text)),
            Block::Notes(notes) => {
                let items: String =
                    notes.iter().map(|note| format!("<li>{}</li>\n", escaped(note))).collect();
                format!("<ul>{items}</ul>\n")
            }
            Block::Table(table) => table.html(),
            Block::Figure(figure) => figure.html(),
            Block::Forest(forest) => forest.html(),
        };
        let (title, body) =
            (escaped(&self.title), self.blocks.iter().map(block).collect::<String>());
        format!(
            "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\
             <meta name=viewport content=\"width=device-width, initial-scale=1\">\
             <title>{title}</title><style>{STYLE}</style></head>\n<body><h1>{title}</h1>\n{body}</body></html>\n"
        )
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines =
            |text: &str, indent: &str| wrapped(&printable(text), TERMINAL_COLUMNS - 2).join(indent);
        writeln!(f, "{}", printable(&self.title))?;
        for block in &self.blocks {
            match block {
                Block::Heading(text) => writeln!(f, "\n== {} ==", printable(text))?,
                Block::Paragraph(text) => writeln!(f, "{}", lines(text, "\n"))?,
                Block::Notes(notes) => {
                    writeln!(f)?;
                    notes.iter().try_for_each(|note| writeln!(f, "- {}", lines(note, "\n  ")))?;
                }
                Block::Table(table) => write!(f, "\n{table}")?,
                Block::Figure(_) | Block::Forest(_) => {}
            }
        }
        Ok(())
    }
}
