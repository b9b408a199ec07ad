//! The lines of a text. An index is a byte's position, and stands for the line that starts there, if one does.

use std::ops::{ControlFlow, Range};

use super::{IndexKind, Item, Lend, Open, Opener, Task};

/// The source that [`lines`] makes.
#[derive(Clone, Copy, Debug)]
pub struct Lines<'a>(&'a str);

/// The lines of a text, as [`str::lines`] gives them. The threads find the lines themselves, so a schedule's chunk size
/// counts bytes, and the lines cannot be [`indexed`](super::indexed), zipped or scanned.
///
/// ```
/// # use omp_core::*;
/// assert_eq!(team().map(lines("one\r\ntwo\n\nfour"), |_, line| line.len()), [3, 3, 0, 4]);
/// ```
pub fn lines(text: &str) -> Lines<'_> {
    Lines(text)
}

impl<'a> Lend<'_> for Lines<'a> {
    type Item = &'a str;
}

// SAFETY: the items are shared references to text.
unsafe impl<'a> Open for Lines<'a> {
    type View = &'a str;
    type Batch = ();

    const INDEX_KIND: IndexKind = IndexKind::Uneven;

    #[inline(always)]
    fn open(self, _: &mut Opener) -> (&'a str, usize) {
        (self.0, self.0.len())
    }

    #[inline(always)]
    unsafe fn try_fold<A, B>(
        text: &'a str,
        (Range { start, end }, ()): (Range<usize>, ()),
        cx: &Task,
        so_far: A,
        mut step: impl for<'x> FnMut(A, &'x Task, Item<'x, Self>) -> ControlFlow<B, A>,
    ) -> ControlFlow<B, A> {
        // Only the piece is searched for its first line, so that many pieces within one long line cost little.
        let after_newline = |bytes: Range<usize>| {
            Some(bytes.start + 1 + text.as_bytes().get(bytes)?.iter().position(|&byte| byte == b'\n')?)
        };
        let first =
            if start == 0 { Some(0).filter(|_| end > 0) } else { after_newline(start - 1..end.saturating_sub(1)) };
        let Some(first) = first else { return ControlFlow::Continue(so_far) };
        let stop = after_newline(end - 1..text.len()).unwrap_or(text.len());
        text[first..stop].lines().try_fold(so_far, |so_far, line| step(so_far, cx, line))
    }
}
