//! Takes apart an item as clang prints it, such as `s.grid[i][1:n:2]`.
#![forbid(unsafe_code)]

/// One pair of brackets. A part that the source omits is empty.
pub struct Subscript<'a> {
    pub lower_bound: &'a str,
    /// None for a plain subscript.
    pub length: Option<&'a str>,
    stride: &'a str,
    /// Where its closing bracket is in the text.
    end: usize,
}

pub struct Spelling<'a> {
    text: &'a str,
    /// What the subscripts apply to: `s.grid`.
    pub root: &'a str,
    /// The plain subscripts before the first section: `[i]`.
    pub leading: Vec<Subscript<'a>>,
    /// The rest, each of which is a dimension to clang: `[1:n:2]`.
    pub sections: Vec<Subscript<'a>>,
}

impl<'a> Spelling<'a> {
    /// None if the text can be read in more than one way.
    pub fn parse(text: &'a str) -> Option<Self> {
        // A bracket or a colon could hide between quotes.
        if text.contains(['"', '\'']) {
            return None;
        }
        let (mut root, mut leading) = (text, Vec::new());
        while let Some(open) = root.strip_suffix(']').and_then(|inside| unnested_from_the_end(inside, b'[').next()) {
            leading.insert(0, Subscript::parse(&root[open + 1..root.len() - 1], root.len() - 1)?);
            root = &root[..open];
        }
        let sections = leading.split_off(leading.iter().take_while(|subscript| subscript.length.is_none()).count());
        Some(Self { text, root, leading, sections })
    }

    /// The text, with a section of length one in place of a leading subscript.
    pub fn with_section_at(&self, index: usize) -> String {
        let (before, after) = self.text.split_at(self.leading[index].end);
        format!("{before}:1{after}")
    }

    /// The 2 of `(p + 2)`, or the -2 of `(p - 2)`, modulo 2^64.
    pub fn displacement(&self) -> Option<usize> {
        match self.root.strip_prefix('(')?.strip_suffix(')')?.split(' ').collect::<Vec<_>>()[..] {
            [_, "+", term] => literal(term),
            [_, "-", term] => literal(term).map(usize::wrapping_neg),
            _ => None,
        }
    }

    pub fn is_member_of_this(&self) -> bool {
        self.root.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "this")
    }
}

impl<'a> Subscript<'a> {
    fn parse(text: &'a str, end: usize) -> Option<Self> {
        // Only the colon of `?:` is printed with spaces.
        let mut colons: Vec<_> = unnested_from_the_end(text, b':').filter(|&at| !text[..at].ends_with(' ')).collect();
        colons.reverse();
        let is_paired = |&at: &usize| text[..at].ends_with(':') || text[at + 1..].starts_with(':');
        if colons.len() > 2 {
            // A section has no more than two, so a pair is the scope operator.
            colons.retain(|at| !is_paired(at));
            colons.first()?;
        }
        let (lower_bound, length, stride) = match colons[..] {
            [] => (text, None, ""),
            [colon] => (&text[..colon], Some(&text[colon + 1..]), ""),
            // `[i::j]` is a section with no length, or a qualified name.
            [first, second] if is_paired(&first) && literal(&text[second + 1..]).is_none() => return None,
            [first, second] => (&text[..first], Some(&text[first + 1..second]), &text[second + 1..]),
            _ => return None,
        };
        Some(Self { lower_bound, length, stride, end })
    }

    /// The stride in elements, unless it is a name or an expression.
    pub fn stride(&self) -> Option<usize> {
        if self.stride.is_empty() { Some(1) } else { literal(self.stride).filter(|&stride| stride > 0) }
    }

    /// Whether the lower bound is a number other than zero. A variable may be zero.
    pub fn is_offset(&self) -> bool {
        literal(self.lower_bound).is_some_and(|bound| bound > 0)
    }
}

/// clang prints integers in decimal, with macros expanded.
fn literal(text: &str) -> Option<usize> {
    text.trim_start_matches('(').trim_end_matches([')', 'U', 'L']).parse().ok()
}

/// The places of `wanted` outside of any closed pair of brackets, last first.
fn unnested_from_the_end(text: &str, wanted: u8) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    text.bytes().enumerate().rev().filter_map(move |(at, byte)| {
        let is_wanted = depth == 0 && byte == wanted;
        depth += i32::from(b")]}".contains(&byte)) - i32::from(b"([{".contains(&byte));
        is_wanted.then_some(at)
    })
}
