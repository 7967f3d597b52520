//! Numbers as people and spreadsheets write them.

/// The decimal mark. The other one, spaces and apostrophes may group the thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];

impl Decimal {
    /// The number in a trimmed cell.
    pub(crate) fn parse(self, cell: &str) -> Option<f64> {
        if (self == Self::Point || !cell.contains('.'))
            && let Ok(plain) = fast_float2::parse(cell)
        {
            return Some(plain);
        }
        if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let bare =
            |text| str::trim_matches(text, |c: char| CURRENCIES.contains(&c) || c.is_whitespace());
        let cell = bare(cell);
        let negated = (cell.strip_prefix(['-', '−', '–']))
            .or_else(|| cell.strip_prefix('(')?.strip_suffix(')'));
        let unsigned = bare(negated.or(cell.strip_prefix('+')).unwrap_or(cell));
        let percent = unsigned.strip_suffix('%').map(str::trim_end);
        let size = self.parse_digits(percent.unwrap_or(unsigned))?;
        Some(size / if percent.is_some() { 100.0 } else { 1.0 } * negated.map_or(1.0, |_| -1.0))
    }

    fn parse_digits(self, text: &str) -> Option<f64> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = text.split_once(mark).map_or((text, None), |(w, f)| (w, Some(f)));
        let groups =
            whole.split(|c: char| c == other || c == '\'' || c == '’' || c.is_whitespace());
        let groups: Vec<&str> = groups.collect();
        let is_grouped = match groups[..] {
            // Indian grouping has twos before the last three.
            [first, ref middle @ .., last] => {
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && middle.iter().all(|group| (2..=3).contains(&group.len()))
                    && last.len() == 3
                    && groups.iter().all(|group| group.bytes().all(|b| b.is_ascii_digit()))
            }
            _ => !whole.starts_with(['+', '-']),
        };
        let digits = groups.concat() + &fraction.map_or(String::new(), |f| format!(".{f}"));
        fast_float2::parse(digits).ok().filter(|_| is_grouped)
    }

    /// The mark under which more of these cells are numbers, if there is one.
    pub(crate) fn shown_by<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let vote = |cell: &str| {
            i64::from(Self::Point.parse(cell).is_some())
                - i64::from(Self::Comma.parse(cell).is_some())
        };
        let votes = cells.filter(|cell| cell.contains(['.', ','])).map(vote).filter(|&v| v != 0);
        match votes.take(200).sum() {
            0 => None,
            1.. => Some(Self::Point),
            _ => Some(Self::Comma),
        }
    }
}

/// Whether a trimmed cell of a number column says that there is no value.
pub(crate) fn is_missing(cell: &str) -> bool {
    ["", "NA", "N/A", "#N/A", "NaN", "null"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub(crate) fn boolean(cell: &str) -> Option<f64> {
    let place = ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word));
    place.map(|place| place as f64)
}

#[cfg(test)]
mod tests {
    use super::Decimal::{Comma, Point};

    #[test]
    fn reads_numbers_as_they_are_written() {
        let cells = [
            ("1,234.5", Some(1234.5), None),
            ("1.234,5", None, Some(1234.5)),
            ("1,234", Some(1234.0), Some(1.234)),
            ("0,234", None, Some(0.234)),
            ("1\u{a0}234", Some(1234.0), Some(1234.0)),
            ("1'234.5", Some(1234.5), None),
            ("12,34,567", Some(1234567.0), None),
            ("−1,5E-1", None, Some(-0.15)),
            ("($1,200.50)", Some(-1200.5), None),
            ("-€3", Some(-3.0), Some(-3.0)),
            ("12.5%", Some(0.125), None),
            ("4O", None, None),
            ("--4", None, None),
            ("01.02.2024", None, None),
            ("2024-01-02", None, None),
        ];
        for (cell, point, comma) in cells {
            assert_eq!((Point.parse(cell), Comma.parse(cell)), (point, comma), "{cell}");
        }
    }
}
