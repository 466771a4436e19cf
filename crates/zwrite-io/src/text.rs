//! Words and numbers of a text file, line by line.

use std::borrow::Cow;

use crate::error::{Fault, Parsed};

/// Whether numbers have no points, and commas between digits although something else parts them.
fn has_decimal_commas(numbers: &[u8]) -> bool {
    let between_digits = |marks: &[u8]| {
        numbers.array_windows().any(|[a, mark, b]| a.is_ascii_digit() && marks.contains(mark) && b.is_ascii_digit())
    };
    !numbers.contains(&b'.') && between_digits(b",") && between_digits(b" \t;")
}

/// A place in a text. Lines end in LF, CR LF or CR.
#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    whole: &'a [u8],
    at: usize,
    end: usize,
    /// Whether commas, semicolons and quotes part fields too.
    commas: bool,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self { whole: text, at: 0, end: text.len(), commas: false }
    }

    /// For a camera file, whose fields may have commas between them.
    pub(crate) fn with_commas(text: &'a str) -> Self {
        Self { commas: true, ..Self::new(text.as_bytes()) }
    }

    /// What is left, in parts of whole lines, for threads to share.
    pub(crate) fn parts(&self) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut at = self.at;
        while at < self.end {
            let guess = (at + (1 << 20)).min(self.end);
            let mut breaks = memchr::memchr_iter(b'\n', &self.whole[guess..self.end]).map(|found| guess + found + 1);
            let end = breaks.find(|&end| !self.whole[..end].trim_ascii_end().ends_with(b"\\")).unwrap_or(self.end);
            parts.push(Self { at, end, ..*self });
            at = end;
        }
        parts
    }

    /// The bytes that are left.
    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.whole[self.at..self.end]
    }

    #[inline(always)]
    fn is_gap(&self, byte: u8) -> bool {
        byte <= b' ' || self.commas && matches!(byte, b',' | b';' | b'"')
    }

    /// Passes over spaces, and gives the next byte of this line unless a comment starts there.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.rest() {
                [] | [b'\n' | b'\r' | b'#', ..] => return None,
                // A backslash continues a line. A byte-order mark and a no-break space count as spaces.
                [b'\\', b'\r', b'\n', ..] | [0xef, 0xbb, 0xbf, ..] => self.at += 3,
                [b'\\', b'\n' | b'\r', ..] | [0xc2, 0xa0, ..] => self.at += 2,
                [byte, ..] if self.is_gap(byte) => self.at += 1,
                [byte, ..] => return Some(byte),
            }
        }
    }

    /// Goes to the start of the next line.
    #[inline(always)]
    pub(crate) fn end_line(&mut self) {
        let rest = self.rest();
        let end = if rest.first() == Some(&b'\n') { Some(0) } else { memchr::memchr2(b'\n', b'\r', rest) };
        self.at = end.map_or(self.end, |end| self.at + end + 1 + usize::from(rest[end..].starts_with(b"\r\n")));
    }

    /// Passes over blank lines and comments, and says whether anything is left.
    #[inline(always)]
    pub(crate) fn more(&mut self) -> bool {
        while self.peek().is_none() && self.at < self.end {
            self.end_line();
        }
        self.at < self.end
    }

    /// What `read` makes of each word that is left in the line.
    pub(crate) fn each_word<T>(&mut self, mut read: impl FnMut(&mut Self) -> T) -> impl Iterator<Item = T> {
        std::iter::from_fn(move || self.peek().map(|_| read(self)))
    }

    /// Checks that the numbers read since [`rest`](Self::rest) gave `start` had no decimal commas.
    pub(crate) fn check_decimal_points(&self, start: &[u8]) -> Parsed<()> {
        if has_decimal_commas(&start[..start.len() - self.rest().len()]) {
            return Err(self.fault("these numbers have decimal commas: use decimal points"));
        }
        Ok(())
    }

    /// Passes over the titles and names that stand above the first line of numbers, and gives them, comments included.
    pub(crate) fn header(&mut self) -> Cow<'a, str> {
        let start = self.at;
        while self.more() && !self.starts_with_number() {
            self.end_line();
        }
        String::from_utf8_lossy(&self.whole[start..self.at])
    }

    /// Whether the next word is a number, or is meant for one.
    fn starts_with_number(&mut self) -> bool {
        self.peek().is_some_and(|first| first.is_ascii_digit()) || self.clone().try_number().is_some()
    }

    /// Takes the next byte if it is this one.
    #[inline(always)]
    pub(crate) fn take(&mut self, byte: u8) -> bool {
        let found = self.rest().first() == Some(&byte);
        self.at += usize::from(found);
        found
    }

    /// The next word of this line, which is empty at its end.
    #[inline(always)]
    pub(crate) fn word(&mut self) -> &'a [u8] {
        if self.peek().is_none() {
            return &[];
        }
        let rest = self.rest();
        let length = rest.iter().position(|&byte| self.is_gap(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// The next word, in lower case.
    pub(crate) fn keyword(&mut self) -> String {
        String::from_utf8_lossy(self.word()).to_lowercase()
    }

    /// The rest of this line, as a name that may hold spaces, without any quotes round it.
    pub(crate) fn name(&mut self) -> String {
        self.peek();
        let line = &self.rest()[..memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len())];
        self.at += line.len();
        String::from_utf8_lossy(line)
            .trim_end_matches(|last: char| last.is_ascii() && self.is_gap(last as u8))
            .trim_matches('"')
            .into()
    }

    /// The next word of this line, if it is a number.
    #[inline(always)]
    pub(crate) fn try_number(&mut self) -> Option<f64> {
        self.peek()?;
        let (value, length) = fast_float2::parse_partial(self.rest()).ok()?;
        let whole_word = match self.rest()[length..] {
            [b'#', b'I' | b'Q' | b'S', ..] | [b'(', ..] => return self.microsoft_number(value, length),
            [b'#' | b'\\' | 0xc2, ..] | [] => true,
            [next, ..] => self.is_gap(next),
        };
        self.at += if whole_word { length } else { 0 };
        whole_word.then_some(value)
    }

    /// Microsoft's C library prints what is not finite as `1.#INF00`, `-1.#IND`, `1.#QNAN` or `-nan(ind)`. The first
    /// `length` bytes have been read as `value`.
    #[cold]
    fn microsoft_number(&mut self, value: f64, length: usize) -> Option<f64> {
        let (start, rest) = self.rest().split_at(length);
        let value = match rest {
            [b'(', ..] => Some(value).filter(|value| value.is_nan())?,
            _ if !start.ends_with(b"1.") => {
                // It is an ordinary number with a comment straight after it.
                self.at += length;
                return Some(value);
            }
            _ if rest.starts_with(b"#INF") => value * f64::INFINITY,
            _ => f64::NAN,
        };
        self.word();
        Some(value)
    }

    #[inline(always)]
    pub(crate) fn number(&mut self) -> Parsed<f64> {
        self.try_number().ok_or_else(|| self.expected("a number"))
    }

    #[inline(always)]
    pub(crate) fn numbers<const N: usize>(&mut self) -> Parsed<[f64; N]> {
        let mut values = [0.0; N];
        for value in &mut values {
            *value = self.number()?;
        }
        Ok(values)
    }

    /// The numbers of the next line that has anything, which must be `count` of them.
    pub(crate) fn row(&mut self, count: usize) -> Parsed<Vec<f64>> {
        self.more();
        let values = self.each_word(Self::number).collect::<Parsed<Vec<_>>>()?;
        if values.len() < count {
            return Err(self.expected("a number"));
        }
        if values.len() > count {
            return Err(self.fault(format!("expected {count} numbers, with decimal points, and this line has more")));
        }
        Ok(values)
    }

    /// A square matrix that has a line for each row.
    pub(crate) fn matrix<const SIDE: usize>(&mut self) -> Parsed<[[f64; SIDE]; SIDE]> {
        let mut rows = [[0.0; SIDE]; SIDE];
        for row in &mut rows {
            row.copy_from_slice(&self.row(SIDE)?);
        }
        Ok(rows)
    }

    /// All that is left of the text, which must be `N` numbers on any lines.
    pub(crate) fn only_numbers<const N: usize>(mut self) -> Parsed<[f64; N]> {
        let mut values = [0.0; N];
        for value in &mut values {
            self.more();
            *value = self.number()?;
        }
        if self.more() {
            return Err(self.fault(format!("expected {N} numbers, with decimal points, and there are more")));
        }
        Ok(values)
    }

    /// The digits that come next, with any sign.
    #[inline(always)]
    pub(crate) fn try_integer(&mut self) -> Option<i64> {
        let rest = self.rest();
        let sign = usize::from(matches!(rest, [b'-' | b'+', ..]));
        let mut length = 0;
        let mut value = 0i64;
        while let Some(digit @ b'0'..=b'9') = rest.get(sign + length) {
            (value, length) = (value.saturating_mul(10).saturating_add(i64::from(digit - b'0')), length + 1);
        }
        (length > 0).then(|| {
            self.at += sign + length;
            if rest[0] == b'-' { -value } else { value }
        })
    }

    /// The next word of this line, which must be a whole number that is not negative.
    #[inline(always)]
    pub(crate) fn count(&mut self) -> Parsed<usize> {
        self.peek();
        let start = self.at;
        match self.try_integer() {
            Some(value) if value >= 0 && self.rest().first().is_none_or(|&next| self.is_gap(next)) => {
                Ok(value as usize)
            }
            _ => {
                self.at = start;
                let value = self.clone().try_number().filter(|value| *value >= 0.0 && value.fract() == 0.0);
                let value = value.ok_or_else(|| self.expected("a whole number, at least 0"))?;
                self.word();
                Ok(value as usize)
            }
        }
    }

    /// Says that the next word is not what it should be.
    #[cold]
    pub(crate) fn expected(&self, wanted: &str) -> Fault {
        let word: String = String::from_utf8_lossy(self.clone().word()).chars().take(40).collect();
        self.fault(match word.as_str() {
            "" if !(Self { end: self.whole.len(), ..*self }).more() => {
                format!("the file ends where {wanted} should be: it is truncated")
            }
            "" => format!("the line ends where {wanted} should be"),
            word if word.contains(',') => {
                format!("expected {wanted}, found {word:?}: use decimal points, and spaces between numbers")
            }
            word => format!("expected {wanted}, found {word:?}"),
        })
    }

    /// A fault in this line.
    #[cold]
    pub(crate) fn fault(&self, cause: impl ToString) -> Fault {
        let before = &self.whole[..self.at];
        let breaks =
            memchr::memchr2_iter(b'\n', b'\r', before).filter(|&at| !self.whole[at..].starts_with(b"\r\n")).count();
        Fault { line: Some(breaks + 1), cause: cause.to_string() }
    }
}
