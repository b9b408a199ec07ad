//! Sets of CPUs, of any size.

use std::{fmt, io};

use crate::sys::sched;

/// A set of CPUs, by the operating system's numbers. It prints as `0-3,8`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CpuSet {
    /// A bit per CPU, in the kernel's layout. The last word is never zero, so equal sets have equal words.
    words: Vec<usize>,
}

fn position(cpu: u32) -> (usize, usize) {
    ((cpu / usize::BITS) as usize, 1 << (cpu % usize::BITS))
}

impl CpuSet {
    /// The CPUs that the calling thread may run on; never empty.
    pub fn of_current_thread() -> Self {
        let count = || std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
        Self::of_thread(0).unwrap_or_else(|| (0..count()).collect())
    }

    /// The mask of the thread with this native id, if the system tells.
    pub(super) fn of_thread(id: u64) -> Option<Self> {
        sched::with_mask(id, |words| Self { words: words.into() })
    }

    /// Whether it is the calling thread's mask. It does not allocate.
    pub(crate) fn is_current_mask(&self) -> bool {
        sched::with_mask(0, |words| words == self.words) == Some(true)
    }

    /// Lets the calling thread run on these CPUs only.
    pub fn apply_to_current_thread(&self) -> io::Result<()> {
        sched::set_thread_mask(&self.words)
    }

    /// The set with a bit per CPU in `words`, lowest first.
    pub fn from_words(mut words: Vec<usize>) -> Self {
        words.truncate(words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1));
        Self { words }
    }

    /// A bit per CPU, lowest first.
    pub fn words(&self) -> &[usize] {
        &self.words
    }

    /// Adds a CPU.
    pub fn insert(&mut self, cpu: u32) {
        let (word, bit) = position(cpu);
        self.words.resize(self.words.len().max(word + 1), 0);
        self.words[word] |= bit;
    }

    /// Whether `cpu` is in the set.
    pub fn contains(&self, cpu: u32) -> bool {
        let (word, bit) = position(cpu);
        self.words.get(word).is_some_and(|word| word & bit != 0)
    }

    /// The number of CPUs.
    pub fn len(&self) -> u32 {
        self.words.iter().map(|word| word.count_ones()).sum()
    }

    /// Whether there is no CPU.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The CPUs, in rising order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        std::iter::successors(self.first_from(0), |cpu| self.first_from(cpu + 1))
    }

    fn first_from(&self, mut cpu: u32) -> Option<u32> {
        loop {
            match self.words.get(position(cpu).0)? >> (cpu % usize::BITS) {
                0 => cpu = (cpu + 1).next_multiple_of(usize::BITS),
                later => return Some(cpu + later.trailing_zeros()),
            }
        }
    }

    /// The CPUs that are in both sets.
    pub fn intersection(&self, other: &Self) -> Self {
        Self::from_words(self.words.iter().zip(&other.words).map(|(a, b)| a & b).collect())
    }

    /// The first and last CPU of each run of consecutive numbers.
    pub fn runs(&self) -> Vec<(u32, u32)> {
        let cpus: Vec<u32> = self.iter().collect();
        cpus.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1])).collect()
    }
}

impl FromIterator<u32> for CpuSet {
    fn from_iter<I: IntoIterator<Item = u32>>(cpus: I) -> Self {
        let mut set = Self::default();
        cpus.into_iter().for_each(|cpu| set.insert(cpu));
        set
    }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let run = |(first, last)| if first == last { format!("{first}") } else { format!("{first}-{last}") };
        f.pad(&self.runs().into_iter().map(run).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Debug for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{self}}}")
    }
}
