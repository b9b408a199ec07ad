//! The syntax of `OMP_PLACES`, `GOMP_CPU_AFFINITY`, `KMP_AFFINITY` and `KMP_HW_SUBSET`.

use super::syntax::{INT_MAX, Words, joined, number, split_number, word, word_for};
use crate::icv::ProcBind;
use crate::machine::{CpuSet, Level, PlaceList, Subset, SubsetLayer};

/// The most places in a list, and one more than the highest CPU number. Linux supports 8192 CPUs.
const MAX_PLACES: u32 = 16_384;

/// The most CPUs that a list may name, counting each time that it names one.
const MAX_MENTIONS: u32 = 1 << 20;

#[rustfmt::skip]
const LEVELS: Words<Level> = &[
    ("threads", Level::Thread), ("thread", Level::Thread), ("t", Level::Thread), ("fine", Level::Thread),
    ("cores", Level::Core), ("core", Level::Core), ("c", Level::Core),
    ("ll_caches", Level::LastCache), ("ll_cache", Level::LastCache), ("l3_cache", Level::LastCache),
    ("numa_domains", Level::Numa), ("numa_domain", Level::Numa), ("numa", Level::Numa), ("n", Level::Numa),
    ("sockets", Level::Socket), ("socket", Level::Socket), ("s", Level::Socket), ("package", Level::Socket),
];

/// Reads lists of CPUs. Each interval is checked against the limits before it is expanded.
struct CpuListParser<'a> {
    rest: &'a str,
    mentions_left: u32,
}

impl<'a> CpuListParser<'a> {
    fn new(text: &'a str) -> Self {
        Self { rest: text, mentions_left: MAX_MENTIONS }
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn at_end(&self) -> bool {
        self.rest.trim_start().is_empty()
    }

    fn number(&mut self, least: u32, most: u32) -> Option<u32> {
        let digits;
        (digits, self.rest) = split_number(self.rest);
        number(digits, least..=most)
    }

    fn cpu(&mut self) -> Option<u32> {
        self.number(0, MAX_PLACES - 1)
    }

    fn spend(&mut self, mentions: u32) -> Option<()> {
        self.mentions_left.checked_sub(mentions).map(|left| self.mentions_left = left)
    }

    /// `[:length[:stride]]`, as the offsets of the copies of something that names `size` CPUs.
    fn repeats(&mut self, size: u32) -> Option<impl ExactSizeIterator<Item = i32> + use<>> {
        let (mut length, mut stride) = (1, 1);
        if self.eat(':') {
            length = self.number(1, MAX_PLACES)?;
            if self.eat(':') {
                stride = if self.eat('-') { -1 } else { 1 } * self.number(0, MAX_PLACES)? as i32;
            }
        }
        self.spend(length * size)?;
        Some((0..length as i32).map(move |copy| copy * stride))
    }

    /// A bare CPU, or `{interval,!cpu,...}`.
    fn place(&mut self) -> Option<CpuSet> {
        if !self.eat('{') {
            return Some([self.cpu()?].into_iter().collect());
        }
        let (mut included, mut excluded) = (CpuSet::default(), CpuSet::default());
        loop {
            if self.eat('!') {
                excluded.insert(self.cpu()?);
            } else {
                let first = self.cpu()?;
                for offset in self.repeats(1)? {
                    included.insert(shifted(first, offset)?);
                }
            }
            if !self.eat(',') {
                return self.eat('}').then(|| included.iter().filter(|&cpu| !excluded.contains(cpu)).collect());
            }
        }
    }

    /// `place[:length[:stride]],!place,...`.
    fn omp_list(mut self) -> Option<Vec<CpuSet>> {
        let (mut places, mut excluded) = (Vec::new(), Vec::new());
        loop {
            if self.eat('!') {
                let place = self.place()?;
                if let Err(index) = excluded.binary_search(&place) {
                    excluded.insert(index, place);
                }
            } else {
                let cpus: Vec<u32> = self.place()?.iter().collect();
                for offset in self.repeats(cpus.len() as u32)? {
                    push(&mut places, cpus.iter().map(|&cpu| shifted(cpu, offset)).collect::<Option<_>>()?)?;
                }
            }
            if !self.eat(',') {
                places.retain(|place| excluded.binary_search(place).is_err());
                return self.at_end().then_some(places);
            }
        }
    }

    /// `cpu`, `first-last[:stride]` or `{cpu,...}`, separated by commas or spaces.
    fn vendor_list(mut self) -> Option<Vec<CpuSet>> {
        let mut places = Vec::new();
        loop {
            if self.rest.trim_start().starts_with('{') {
                push(&mut places, self.place()?)?;
            } else {
                let first = self.cpu()?;
                let last = if self.eat('-') { self.number(first, MAX_PLACES - 1)? } else { first };
                let stride = if self.eat(':') { self.number(1, MAX_PLACES)? } else { 1 };
                for cpu in (first..=last).step_by(stride as usize) {
                    push(&mut places, [cpu].into_iter().collect())?;
                }
            }
            if !self.eat(',') && self.at_end() {
                return Some(places);
            }
        }
    }
}

fn shifted(cpu: u32, offset: i32) -> Option<u32> {
    cpu.checked_add_signed(offset).filter(|&cpu| cpu < MAX_PLACES)
}

fn push(places: &mut Vec<CpuSet>, place: CpuSet) -> Option<()> {
    (places.len() < MAX_PLACES as usize).then(|| places.push(place))
}

/// `OMP_PLACES`.
pub(super) fn omp(text: &str) -> Option<PlaceList> {
    let (name, arguments) = text.split_once('(').map_or((text, None), |(name, rest)| (name, Some(rest)));
    let Some(level) = word(name, LEVELS) else {
        return CpuListParser::new(text).omp_list().map(PlaceList::Explicit);
    };
    let Some(arguments) = arguments else {
        return Some(PlaceList::Units { level, count: None, stride: 1 });
    };
    let arguments = arguments.strip_suffix(')')?;
    let (count, stride) = arguments.split_once(':').unwrap_or((arguments, "1"));
    let (count, stride) = (number(count, 1..=MAX_PLACES)?, number(stride, 1..=MAX_PLACES)?);
    Some(PlaceList::Units { level, count: Some(count), stride })
}

/// `GOMP_CPU_AFFINITY`, and `KMP_AFFINITY`'s `proclist`.
pub(super) fn cpu_list(text: &str) -> Option<PlaceList> {
    CpuListParser::new(text).vendor_list().map(PlaceList::Explicit)
}

/// What `KMP_AFFINITY` asks for.
pub(super) struct KmpAffinity {
    pub binding: Option<(PlaceList, ProcBind)>,
    pub verbose: bool,
    pub reset: bool,
}

pub(super) fn kmp_affinity(text: &str) -> Option<KmpAffinity> {
    // The list has commas of its own, so take it out first.
    let (before, list, after) = match text.split_once('[') {
        Some((before, rest)) => rest.split_once(']').map(|(list, after)| (before, Some(list), after))?,
        None => (text, None, ""),
    };
    let (mut kind, mut granularity, mut verbose, mut numbers) = ("none", Level::Core, false, Vec::new());
    let mut reset = false;
    let text = format!("{before}{after}");
    for item in text.split(',') {
        match item.split_once('=').map_or((item.trim(), None), |(name, value)| (name.trim(), Some(value.trim()))) {
            ("granularity" | "gran", Some(level)) => granularity = word(level, LEVELS)?,
            ("proclist", Some("")) if list.is_some() => {}
            (name @ ("none" | "disabled" | "compact" | "scatter" | "balanced" | "explicit"), None) => kind = name,
            (name @ ("verbose" | "noverbose"), None) => verbose = name == "verbose",
            ("warnings" | "nowarnings" | "respect" | "norespect", None) => {}
            (name @ ("reset" | "noreset"), None) => reset = name == "reset",
            (digits, None) if numbers.len() < 2 => numbers.push(number(digits, 0..=INT_MAX)?),
            _ => return None,
        }
    }
    let [permute, offset] = [0, 1].map(|index| numbers.get(index).copied().unwrap_or(0));
    let permuted = |permute| PlaceList::Permuted { granularity, permute, offset };
    let binding = match kind {
        "compact" => Some((permuted(permute), ProcBind::Close)),
        "scatter" => Some((permuted(2u32.saturating_sub(permute)), ProcBind::Close)),
        "balanced" => Some((permuted(0), ProcBind::Spread)),
        "explicit" => Some((cpu_list(list?)?, ProcBind::Close)),
        _ => None,
    };
    Some(KmpAffinity { binding, verbose, reset })
}

/// `KMP_HW_SUBSET`: `[:]count level[@offset],...`, where the colon makes the outermost level count across sockets.
pub(super) fn subset(text: &str) -> Option<Subset> {
    let (absolute, text) = text.strip_prefix(':').map_or((false, text), |rest| (true, rest));
    let mut layers: Vec<SubsetLayer> = Vec::new();
    for item in text.split([',', 'x']) {
        let (item, offset) = item.split_once('@').unwrap_or((item, "0"));
        let (count, level) = split_number(item);
        let count = if count.is_empty() { None } else { Some(number(count, 1..=MAX_PLACES)?) };
        let level = word(level.strip_prefix('*').unwrap_or(level), LEVELS)?;
        // Outermost first, and no level twice.
        let index = layers.binary_search_by_key(&(level as u8), |layer| layer.level as u8).err()?;
        layers.insert(index, SubsetLayer { level, parent: None, count, offset: number(offset, 0..=MAX_PLACES)? });
    }
    let mut outer = None;
    for layer in &mut layers {
        layer.parent = match layer.level {
            Level::Socket => None,
            _ if absolute => outer,
            Level::Thread => Some(Level::Core),
            _ => outer.or(Some(Level::Socket)),
        };
        outer = Some(layer.level);
    }
    Some(Subset { layers })
}

pub(super) fn show_subset(subset: &Subset) -> String {
    let absolute = subset.layers.first().is_some_and(|layer| layer.level != Level::Socket && layer.parent.is_none());
    let layers = joined(&subset.layers, |layer| {
        let count = layer.count.map_or("*".into(), |count| count.to_string());
        let offset = if layer.offset == 0 { String::new() } else { format!("@{}", layer.offset) };
        format!("{count}{}{offset}", word_for(layer.level, LEVELS))
    });
    if absolute { format!(":{layers}") } else { layers }
}

/// The list in `OMP_PLACES`' syntax.
pub(super) fn show(list: &PlaceList, resolve: impl Fn() -> Vec<CpuSet>) -> String {
    let run = |(first, last)| if first == last { format!("{first}") } else { format!("{first}:{}", last - first + 1) };
    match *list {
        PlaceList::Units { level, count: None, .. } => word_for(level, LEVELS).into(),
        PlaceList::Units { level, count: Some(count), stride: 1 } => format!("{}({count})", word_for(level, LEVELS)),
        _ => joined(resolve(), |place| format!("{{{}}}", joined(place.runs(), run))),
    }
}
