//! The runtime in another address space. Nothing read from there is trusted, and nothing here allocates.
#![forbid(unsafe_code)]

mod tasks;
mod teams;
mod threads;

use omp_layout::{At, Field, Globals, Layout, MAGIC, Process, Slice, VERSION};
pub use teams::Region;

use crate::{Error, Result};

/// The memory of a stopped process, or of a core file.
pub trait Memory {
    /// Fills all of `buffer` from `address`, or fails with [`Error::Unreadable`].
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()>;
}

/// One copy of the runtime in a target.
#[derive(Clone, Copy)]
pub struct Target<M> {
    memory: M,
    process: At<Process>,
    /// Where the fields lie that [`Self::get`] can read.
    pub layout: Layout,
}

impl<M: Memory> Target<M> {
    /// Reads the description at `address`, which is that of [`omp_layout::SYMBOL`].
    pub fn new(memory: M, address: u64) -> Result<Self> {
        // Another version's description may be shorter, so the rest is read only if this part agrees.
        let mut start = [0; MAGIC.len() + size_of::<u32>()];
        memory.read(address, &mut start)?;
        if start.strip_prefix(&MAGIC) != Some(&VERSION.to_ne_bytes()) {
            return Err(Error::Incompatible);
        }
        let mut bytes = [0; size_of::<Layout>()];
        memory.read(address, &mut bytes)?;
        let layout = Layout::from_bytes(&bytes).ok_or(Error::Incompatible)?;
        Ok(Self { memory, process: address.into(), layout })
    }

    /// An integer or a pointer in a record.
    pub fn get<R, V: From<u64>>(&self, record: At<R>, field: Field<R, V>) -> Result<V> {
        let size = field.size;
        let address = record.non_null().ok_or(Error::Damaged).map(|record| self.within(record, field))?;
        self.integer(address.0, size).map(V::from)
    }

    /// The address of a field.
    pub fn within<R, V>(&self, record: At<R>, field: Field<R, V>) -> At<V> {
        record.0.wrapping_add(field.offset.into()).into()
    }

    fn integer(&self, address: u64, size: u32) -> Result<u64> {
        let mut bytes = [0; size_of::<u64>()];
        let unused = bytes.len().checked_sub(size as usize).filter(|_| size > 0).ok_or(Error::Damaged)?;
        let start = if cfg!(target_endian = "big") { unused } else { 0 };
        self.memory.read(address, &mut bytes[start..][..size as usize])?;
        Ok(u64::from_ne_bytes(bytes))
    }

    /// The size of the target's pointers.
    pub fn pointer_size(&self) -> u32 {
        self.layout.slice.start.size
    }

    /// The process-wide settings. There are none before the program first uses OpenMP.
    pub fn globals(&self) -> Result<At<Globals>> {
        self.get(self.process, self.layout.process.globals)?.non_null().ok_or(Error::Unavailable)
    }

    /// Whether the program was started with `OMP_DEBUG`.
    pub fn is_debugged(&self) -> Result<bool> {
        Ok(self.get(self.globals()?, self.layout.globals.debug)? != 0)
    }

    /// The number of elements in a slice.
    pub fn len(&self, slice: At<Slice>) -> Result<u64> {
        self.get(slice, self.layout.slice.len)
    }

    /// An element of a slice of integers or pointers, which have `size` bytes each.
    pub fn element(&self, slice: At<Slice>, index: u64, size: u32) -> Result<u64> {
        if index >= self.len(slice)? {
            return Err(Error::Damaged);
        }
        self.integer(self.get(slice, self.layout.slice.start)?.0.wrapping_add(index.wrapping_mul(size.into())), size)
    }

    /// Fills `buffer` from the start of a slice of bytes.
    pub fn copy(&self, slice: At<Slice>, buffer: &mut [u8]) -> Result<()> {
        if buffer.is_empty() { Ok(()) } else { self.memory.read(self.get(slice, self.layout.slice.start)?.0, buffer) }
    }
}

/// Follows links from `first` to a null. It ends after an error, and a cycle is one (Brent's method).
fn chain<R: Copy>(first: Result<At<R>>, next: impl Fn(At<R>) -> Result<At<R>>) -> impl Iterator<Item = Result<At<R>>> {
    let (mut first, mut last) = (Some(first), None);
    let (mut landmark, mut steps) = (None, 0u64);
    std::iter::from_fn(move || {
        let item = first.take().or_else(|| last.take().map(&next))?.map(At::non_null).transpose()?;
        let item = item.and_then(|record| if Some(record) == landmark { Err(Error::Damaged) } else { Ok(record) });
        last = item.ok();
        steps += 1;
        if steps.is_power_of_two() {
            landmark = last;
        }
        Some(item)
    })
}

/// The first record of a chain that passes `test`.
fn find<R: Copy>(
    chain: impl Iterator<Item = Result<At<R>>>,
    test: impl Fn(At<R>) -> Result<bool>,
) -> Result<Option<At<R>>> {
    for record in chain {
        if test(record?)? {
            return record.map(Some);
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn walk(next: impl Fn(u64) -> u64) -> Vec<Result<u64>> {
        chain::<Slice>(Ok(1.into()), |at| Ok(next(at.0).into())).map(|item| item.map(|at| at.0)).collect()
    }

    #[test]
    fn a_chain_ends_at_null() {
        assert_eq!(walk(|at| (at + 1) % 4), [Ok(1), Ok(2), Ok(3)]);
    }

    #[test]
    fn a_cycle_is_found_within_three_times_its_reach() {
        for (entry, end) in (1..40).flat_map(|entry| (entry..40).map(move |end| (entry, end))) {
            let items = walk(|at| if at == end { entry } else { at + 1 });
            assert_eq!(items.last(), Some(&Err(Error::Damaged)));
            assert!(items.len() <= 3 * end as usize, "{} steps from {end} back to {entry}", items.len());
        }
    }
}
