//! Text to tokens.

use unicode_normalization::UnicodeNormalization;

use super::expr::Operator;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Number(f64),
    Text(String),
    Name(String),
    Operator(Operator),
    /// One of `( ) , = ~ .`
    Mark(char),
    End,
}

pub(super) fn continues_name(c: char) -> bool {
    c.is_alphanumeric()
        || c == '_'
        || c == '.'
        || !(c.is_ascii() || c.is_whitespace() || "“”‘’−–".contains(c))
}

/// The tokens with their places. The `known` names need no backticks, however odd they are.
pub(super) fn tokens(text: &str, known: &[String]) -> Result<Vec<(usize, Token)>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let at = text.len() - rest.len();
        let (token, length) =
            next(rest, known).map_err(|problem| Error::syntax(text, at, problem))?;
        tokens.push((
            at,
            match token {
                Token::Text(text) => Token::Text(text.nfc().collect()),
                other => other,
            },
        ));
        rest = rest[length..].trim_start();
    }
    tokens.push((text.len(), Token::End));
    Ok(tokens)
}

fn next(rest: &str, known: &[String]) -> std::result::Result<(Token, usize), String> {
    let starts =
        |name: &&String| rest.strip_prefix(*name).is_some_and(|r| !r.starts_with(continues_name));
    if let Some(name) = known.iter().filter(starts).max_by_key(|name| name.len()) {
        return Ok((Token::Name(name.clone()), name.len()));
    }
    if let Some(operator) = Operator::ALL.into_iter().find(|op| rest.starts_with(op.symbol())) {
        return Ok((Token::Operator(operator), operator.symbol().len()));
    }
    let first = rest.chars().next().expect("the rest is not empty");
    let word = &rest[..rest.find(|c| !continues_name(c)).unwrap_or(rest.len())];
    if let Some(closing) = closing_quote(first) {
        return quoted(rest, first, closing);
    }
    if (first.is_ascii_digit() || first == '.')
        && let Ok((value, length)) = fast_float2::parse_partial::<f64, _>(rest)
        && length >= word.len()
    {
        let finite = value.is_finite().then_some((Token::Number(value), length));
        return finite.ok_or("this number is too large".into());
    }
    match (word, first) {
        ("", '(' | ')' | ',' | '=' | '~') | (".", _) => Ok((Token::Mark(first), 1)),
        ("", '−' | '–') => Ok((Token::Operator(Operator::Minus), first.len_utf8())),
        ("", _) => Err(format!("`{first}` means nothing here; put backticks around an odd name")),
        ("TRUE" | "FALSE", _) => Ok((Token::Number(f64::from(word == "TRUE")), word.len())),
        _ => Ok((Token::Name(word.into()), word.len())),
    }
}

fn closing_quote(opening: char) -> Option<char> {
    match opening {
        '`' | '"' | '\'' => Some(opening),
        '“' => Some('”'),
        '‘' => Some('’'),
        _ => None,
    }
}

fn quoted(rest: &str, opening: char, closing: char) -> std::result::Result<(Token, usize), String> {
    let (mut inside, mut chars) = (String::new(), rest.char_indices().skip(1).peekable());
    while let Some((at, c)) = chars.next() {
        if c == closing {
            let token = if opening == '`' { Token::Name(inside) } else { Token::Text(inside) };
            return Ok((token, at + c.len_utf8()));
        }
        let escaped = chars.next_if(|&(_, next)| c == '\\' && (next == closing || next == '\\'));
        inside.push(escaped.map_or(c, |(_, next)| next));
    }
    Err(format!("this {opening} is never closed"))
}
