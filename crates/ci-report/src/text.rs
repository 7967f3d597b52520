//! Numbers and names as text.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// A number to four significant digits.
///
/// ```
/// let shown = [0.031416, -1234.56, 6.6e-115, 0.0, f64::INFINITY].map(ci_report::number);
/// assert_eq!(shown, ["0.03142", "-1235", "6.600e-115", "0", "inf"]);
/// ```
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size == 0.0 || !size.is_finite() => (value + 0.0).to_string(),
        size @ 1e-4..1e9 => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// A share as a percentage, with no more decimals than it has, up to two.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 100.0)
}

/// A count and its noun, such as "1 row" or "6,366 rows".
pub fn count(count: usize, noun: &str) -> String {
    let mut digits = count.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a, b and c", naming at most `most` and counting the rest.
pub fn list<S: AsRef<str>>(items: &[S], most: usize) -> String {
    let mut shown: Vec<String> = items.iter().take(most).map(|item| item.as_ref().into()).collect();
    shown.extend((items.len() > most).then(|| format!("{} more", items.len() - most)));
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// A CSV cell that a spreadsheet will show as text, and not run as a formula.
pub fn spreadsheet_text(cell: &str) -> String {
    let would_run =
        cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
    if would_run { format!("'{cell}") } else { cell.into() }
}

/// Without the control characters that a terminal would obey and XML forbids.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || c == '\u{fffe}' || c == '\u{ffff}', " ")
}

pub(crate) fn escaped(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// At most `columns` wide. The middle goes, since names tend to differ at their ends.
pub(crate) fn fitted(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    let within = |mut room: usize| {
        move |c: &char| {
            room.checked_sub(c.width().unwrap_or(0)).inspect(|&left| room = left).is_some()
        }
    };
    let start: String = text.chars().take_while(within(columns / 2)).collect();
    let end: Vec<char> = text.chars().rev().take_while(within((columns - 1) / 2)).collect();
    format!("{start}…{}", end.iter().rev().collect::<String>())
}

/// Lines of at most `columns`, broken at spaces.
pub(crate) fn wrapped(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.width() + 1 + word.width() <= columns) {
            Some(line) => *line = format!("{line} {word}"),
            None => lines.push(word.into()),
        }
    }
    lines
}
