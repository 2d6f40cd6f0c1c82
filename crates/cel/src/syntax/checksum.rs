//! Numbers that end in a check digit.

/// Each card scheme's first digits, as an inclusive range, and the length of its numbers.
const CARD_SCHEMES: [(&str, &str, usize); 13] = [
    ("4", "4", 13),
    ("4", "4", 16),
    ("51", "55", 16),
    ("6011", "6011", 16),
    ("65", "65", 16),
    ("34", "34", 15),
    ("37", "37", 15),
    ("300", "305", 14),
    ("36", "36", 14),
    ("38", "38", 14),
    ("2131", "2131", 15),
    ("1800", "1800", 15),
    ("35", "35", 16),
];

/// Anything may stand between the digits.
pub fn is_credit_card(text: &str) -> bool {
    let number: String = text.chars().filter(char::is_ascii_digit).collect();
    let in_scheme = |&(first, last, length): &(&str, &str, usize)| {
        number.len() == length && (first..=last).contains(&&number[..first.len()])
    };
    let luhn_terms =
        number.bytes().rev().zip([1, 2].into_iter().cycle()).map(|(b, weight)| u32::from(b - b'0') * weight);
    CARD_SCHEMES.iter().any(in_scheme) && luhn_terms.map(|term| term / 10 + term % 10).sum::<u32>() % 10 == 0
}

pub fn is_isbn10(text: &str) -> bool {
    isbn_sum(text, &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]).is_some_and(|sum| sum % 11 == 0)
}

pub fn is_isbn13(text: &str) -> bool {
    isbn_sum(text, &[1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1]).is_some_and(|sum| sum % 10 == 0)
}

/// The weighted sum, if there is one digit for each weight. Only the tenth place of an ISBN-10 may be `X`.
fn isbn_sum(text: &str, weights: &[u32]) -> Option<u32> {
    let mut digits = text.chars().filter(|&c| c != '-' && !c.is_ascii_whitespace());
    let term = |&weight: &u32| match digits.next()? {
        'X' if weight == 10 => Some(100),
        digit => Some(digit.to_digit(10)? * weight),
    };
    let sum = weights.iter().map(term).sum::<Option<u32>>()?;
    digits.next().is_none().then_some(sum)
}
