//! The array sections of `target update` that are not contiguous.
//!
//! clang 22 passes a base and a list of dimensions, and leaves out what leads from the base to the first element:
//! the offset of a member, the plain subscripts before the first section, and the sizes of the rows. The structure's
//! item and the spelling make up for some of that. An update is refused only if it is certain to go wrong.

use std::fmt;
use std::ops::Range;

use smallvec::SmallVec;

use super::spelling::{Spelling, Subscript};
use super::{Item, MapType, Name, Role};
use crate::failure::{Failure, Result};

/// Far more than any array has.
const MOST_DIMENSIONS: usize = 256;

/// One subscript. The compiler adds a last one, whose stride is the size of an element.
#[derive(Clone, Copy)]
#[repr(C)]
struct Dimension {
    /// The lower bound.
    offset: usize,
    count: usize,
    /// The bytes from one chosen element to the next.
    stride: usize,
}

/// A strided item, corrected as far as its size and spelling allow.
#[derive(Default)]
struct Section {
    dimensions: SmallVec<[Dimension; 4]>,
    element_size: usize,
    /// The bytes from the start of the array to the first element, modulo 2^64.
    offset: usize,
}

impl Section {
    fn new(item: &Item, spelling: Option<&Spelling>) -> Self {
        let spelled = spelling.map_or(&[][..], |spelling| &spelling.sections);
        let all = item.dimensions(spelled.len());
        let [dimensions @ .., element] = all else { return Self::default() };
        let spelled = if spelled.len() == dimensions.len() { spelled } else { &[] };
        let mut section = Self { dimensions: dimensions.into(), element_size: element.stride, offset: 0 };

        // `unit` is the bytes from one index to the next, and `row` is the same for the next dimension out.
        let mut unit = Some(element.stride);
        for (index, dimension) in section.dimensions.iter_mut().enumerate().rev() {
            // With nothing to tell otherwise, the stride in the source is taken to be one.
            let bytes = unit.unwrap_or(dimension.stride);
            let displacement = spelling.filter(|spelling| index == 0 && spelling.leading.is_empty());
            let bound = dimension.offset.wrapping_add(displacement.and_then(Spelling::displacement).unwrap_or(0));
            section.offset = section.offset.wrapping_add(bound.wrapping_mul(bytes));

            let outer_stride = index.checked_sub(1).and_then(|outer| spelled.get(outer)?.stride());
            let mut row = outer_stride.map(|stride| dimensions[index - 1].stride / stride);
            let has_no_length = spelled.get(index).is_some_and(|subscript| subscript.length == Some(""));
            let skipped = dimension.offset.wrapping_mul(bytes);
            let is_size_the_rest = index + 1 == dimensions.len()
                && (has_no_length || dimension.count > 0)
                && ![all.len(), dimension.count.wrapping_mul(bytes)].contains(&item.size);
            if is_size_the_rest {
                row = Some(skipped.wrapping_add(item.size));
            } else if has_no_length && unit == Some(dimension.stride) {
                row = Some(skipped.wrapping_add(dimension.count.wrapping_mul(bytes)));
            }
            // The compiler rounds an omitted length down, where it should round up.
            if let (Some(row), Some(_), 1..) = (row, unit, dimension.stride)
                && (has_no_length || is_size_the_rest)
            {
                dimension.count = row.saturating_sub(skipped).div_ceil(dimension.stride);
            }
            unit = row;
        }
        section
    }

    fn of(item: &Item) -> Self {
        Self::new(item, item.name.text().as_deref().and_then(Spelling::parse).as_ref())
    }

    /// A negative length chooses nothing.
    fn is_empty(&self) -> bool {
        self.dimensions.is_empty() || self.dimensions.iter().any(|dimension| dimension.count.cast_signed() <= 0)
    }

    /// The bytes from the start of the array to the end of the last element.
    fn reach(&self) -> usize {
        let spans = self.dimensions.iter().map(|dimension| (dimension.count - 1).saturating_mul(dimension.stride));
        spans.fold(self.offset.saturating_add(self.element_size), usize::saturating_add)
    }
}

/// Makes the base of each strided item the address of its first element.
#[cold]
pub fn locate(items: &mut [Item]) -> Result {
    let strided = items.iter().enumerate().filter(|(_, item)| item.role == Role::Strided);
    let firsts: SmallVec<[_; 4]> =
        strided.map(|(index, item)| Ok((index, item.first_element(items)?))).collect::<Result<_>>()?;
    for (index, first) in firsts {
        items[index].base = first;
        items[index].kind.remove(MapType::POINTEE);
    }
    Ok(())
}

impl Item {
    /// The compiler passes their number as the size, unless the last section's size is no constant. Then it passes that
    /// size, without regard to the stride.
    fn dimensions(&self, spelled: usize) -> &[Dimension] {
        let first = self.begin as *const Dimension;
        // SAFETY: a strided item begins at an array of dimensions, one for each section that is spelled and one for the
        // element, and the search stops at the last of them.
        let mut prefixes = (spelled.max(1) + 1..=MOST_DIMENSIONS).map(|count| unsafe { omp_abi::list(first, count) });
        let is_whole = |dimensions: &&[Dimension]| {
            let [.., innermost, Dimension { offset: 0, count: 1, stride: element }] = **dimensions else {
                return false;
            };
            let is_rest_of_row = || self.size.checked_div(innermost.stride) == Some(innermost.count);
            self.size == dimensions.len()
                || self.size == innermost.count.wrapping_mul(element)
                || element == 0
                || (self.size.is_multiple_of(element) && is_rest_of_row())
        };
        prefixes.find(is_whole).unwrap_or_default()
    }

    fn first_element(&self, items: &[Item]) -> Result<usize> {
        let text = self.name.text();
        let spelling = text.as_deref().and_then(Spelling::parse);
        let section = Section::new(self, spelling.as_ref());
        if section.is_empty() {
            return Ok(self.base);
        }
        // Rows that are really empty have a constant size, so the item's size is the number of dimensions.
        if section.element_size == 0 && ![0, section.dimensions.len() + 1].contains(&self.size) {
            return Err(self.refuse(Fault::RowSize));
        }
        if let Some(first) = self.first_element_of_member(items, &section, spelling.as_ref())? {
            return Ok(first);
        }
        // In `a[3][0:4:2]`, `a[3]` may be a pointer, which the compiler does pass as the base. It follows none if it
        // sees that the item is not contiguous without looking at the strides.
        if let Some(spelling @ Spelling { sections, .. }) = &spelling
            && let [_, inner @ ..] = &sections[..]
            && (inner.iter().any(|subscript| subscript.length.is_some() && subscript.is_offset())
                || sections.iter().all(|subscript| subscript.stride() == Some(1)))
        {
            self.check_leading(spelling, 0)?;
        }
        Ok(self.host_base().wrapping_add(section.offset))
    }

    /// A member's base is its structure's. The structure's own item runs from the first element of the lowest member in
    /// the construct to the end of the highest, where a strided member counts as its first element alone.
    fn first_element_of_member(
        &self,
        items: &[Item],
        section: &Section,
        spelling: Option<&Spelling>,
    ) -> Result<Option<usize>> {
        let is_reference = |item: &Item| item.kind.contains(MapType::POINTEE);
        let parent = self.parent().and_then(|parent| items.iter().find(|item| item.index == Some(parent)));
        let Some(parent) = parent.filter(|_| !is_reference(self)).map(Item::range) else { return Ok(None) };

        // For `*this`, the item is the whole object if the class has a base class.
        let mut has_true_ends = parent.start != self.base || spelling.is_some_and(|item| !item.is_member_of_this());
        let mut siblings = SmallVec::<[&Item; 8]>::new();
        for item in items.iter().filter(|item| item.parent() == self.parent() && item.index.is_some()) {
            match item.role {
                _ if item.index == self.index => {}
                _ if is_reference(item) => has_true_ends = false,
                Role::Strided if Section::of(item).is_empty() => has_true_ends = false,
                // Nothing says which of the two is the lower, and they cannot both be at the base.
                Role::Strided => return Err(self.refuse(Fault::MemberOffset)),
                _ => siblings.push(item),
            }
        }

        if has_true_ends {
            let Some(lowest) = siblings.iter().find(|sibling| sibling.begin == parent.start) else {
                return Ok(Some(parent.start));
            };
            if siblings.iter().all(|sibling| sibling.range().end != parent.end) {
                return Ok(Some(parent.end.wrapping_sub(section.element_size)));
            }
            // The compiler ranks members by field number, and the earlier item wins a tie. So a later sibling cannot
            // rank below a member that is at the base.
            if lowest.index > self.index {
                return Err(self.refuse(Fault::MemberOffset));
            }
        }
        let if_at_base = self.base..self.base.saturating_add(section.reach());
        if siblings.iter().any(|sibling| sibling.size > 0 && if_at_base.contains(&sibling.begin)) {
            return Err(self.refuse(Fault::MemberOffset));
        }
        Ok(None)
    }

    /// Checks a strided item against the name of the mapping that its base refers to. If `a` or `a[0:n]` holds the
    /// elements of `a[3][0:4:2]`, then `a[3]` is no pointer, and the subscript is lost.
    pub fn check_subscripts(&self, mapping: Name) -> Result {
        let (Some(text), Some(mapped)) = (self.name.text(), mapping.text()) else { return Ok(()) };
        let (Some(spelling), Some(mapped)) = (Spelling::parse(&text), Spelling::parse(&mapped)) else { return Ok(()) };
        let is_same_array = spelling.root == mapped.root && self.name.declaration() == mapping.declaration();
        // A member is found through its structure's item.
        if !is_same_array || self.parent().is_some() || Section::new(self, Some(&spelling)).is_empty() {
            return Ok(());
        }
        self.check_leading(&spelling, (mapped.leading.len() + mapped.sections.len()).saturating_sub(1))
    }

    /// For an item whose leading subscripts are lost, from `first_lost` on.
    fn check_leading(&self, spelling: &Spelling, first_lost: usize) -> Result {
        if spelling.leading.iter().skip(first_lost).any(Subscript::is_offset) {
            return Err(self.refuse(Fault::Subscript { rewritten: spelling.with_section_at(first_lost) }));
        }
        Ok(())
    }

    fn refuse(&self, fault: Fault) -> Box<Failure> {
        Failure::Strided(Refusal { text: self.name.text(), base: self.base, fault }).into()
    }

    /// Visits the contiguous runs of a strided item.
    pub fn for_each_run(&self, mut visit: impl FnMut(Range<usize>) -> Result) -> Result {
        let section = Section::of(self);
        if section.is_empty() || section.element_size == 0 {
            return Ok(());
        }
        let (mut dimensions, mut run) = (&section.dimensions[..], section.element_size);
        while let [rest @ .., last] = dimensions
            && (last.stride == run || last.count == 1)
        {
            (dimensions, run) = (rest, run.saturating_mul(last.count));
        }
        walk(dimensions, self.base, &mut |start| visit(start..start.saturating_add(run)))
    }
}

fn walk(dimensions: &[Dimension], start: usize, visit: &mut impl FnMut(usize) -> Result) -> Result {
    let [first, rest @ ..] = dimensions else { return visit(start) };
    (0..first.count).try_for_each(|index| walk(rest, start.wrapping_add(index.wrapping_mul(first.stride)), visit))
}

/// A strided item whose elements cannot be found.
#[derive(Debug)]
pub struct Refusal {
    text: Option<String>,
    base: usize,
    fault: Fault,
}

/// What the compiler left out.
#[derive(Debug)]
enum Fault {
    Subscript { rewritten: String },
    MemberOffset,
    RowSize,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.text {
            Some(text) => write!(f, "`{text}`")?,
            None => write!(f, "the strided section of the variable at {:#x}", self.base)?,
        }
        f.write_str(" cannot be updated, since clang does not pass ")?;
        match &self.fault {
            Fault::Subscript { rewritten } => write!(
                f,
                "the subscripts before its first section. Update it through a pointer to the row or, \
                 if the rows are arrays, write `{rewritten}`."
            ),
            Fault::MemberOffset => f.write_str(
                "where the member lies in its structure. Update it through a pointer to its elements, \
                 or in a directive of its own.",
            ),
            Fault::RowSize => f.write_str(
                "the size of its variable-length rows. Give each dimension a section, as in `a[0:n:2][0:m]`.",
            ),
        }
    }
}
