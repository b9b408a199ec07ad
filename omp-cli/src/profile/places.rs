//! Finds the source of one process's constructs, and of the calls that led to them.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use omp_profile::record::{CALLERS_FILE, Caller, CallerId, Key, Kind, MAPS_FILE};

use super::journal;
use super::naming::{Calls, Name};
use crate::symbols::{GCC_BODY, Place, Symbols};

pub struct Places {
    maps: Vec<u8>,
    callers: Vec<Caller>,
    /// The body of each region and task, by its address. The loop of a combined construct has that address too.
    pub bodies: HashMap<u64, u64>,
    calls: HashMap<u64, Vec<Place>>,
    constructs: HashMap<(u64, Kind), Place>,
}

impl Places {
    /// `folder` is the process's own.
    pub fn read(folder: &Path) -> Self {
        Self {
            maps: fs::read(folder.join(MAPS_FILE)).unwrap_or_default(),
            callers: journal::read(&folder.join(CALLERS_FILE)).collect(),
            bodies: HashMap::new(),
            calls: HashMap::new(),
            constructs: HashMap::new(),
        }
    }

    /// `id`, and the callers of the regions around it.
    pub fn enclosing(&self, id: CallerId) -> impl Iterator<Item = CallerId> {
        chain(&self.callers, id).map(|(id, _)| id)
    }

    /// The user's line in Python that has led to the caller `id`.
    pub fn python_line(&self, id: CallerId) -> Option<Name> {
        Name::of_python(&self.python(id))
    }

    fn python(&self, id: CallerId) -> Vec<Place> {
        let innermost = chain(&self.callers, id).map(|(_, caller)| &caller.python).find(|calls| !calls.is_empty());
        innermost.into_iter().flatten().map(Place::from).collect()
    }

    /// Also says whether the construct stands in source that the user can change.
    pub fn name(&mut self, key: Key, kind: Kind, symbols: &mut Symbols) -> (Name, bool) {
        let mut calls = Calls { native: Vec::new(), python: self.python(key.caller()) };
        let site = self.construct(key.address(), kind, symbols);
        if !site.is_own_line() || site.is_in_shared_library() {
            for &address in chain(&self.callers, key.caller()).flat_map(|(_, caller)| &caller.native) {
                let find = || symbols.calls_in_process(&self.maps, address.saturating_sub(1));
                calls.native.extend_from_slice(self.calls.entry(address).or_insert_with(find));
            }
        }
        let has_source = site.is_own_line();
        (Name::of_construct(site, &calls), has_source)
    }

    fn construct(&mut self, address: u64, kind: Kind, symbols: &mut Symbols) -> Place {
        let find = || {
            let routine = if kind.is_wait() { kind.name() } else { "" };
            // gcc gives the call the line of whatever came before it, and clang none if it has merged several calls.
            let call = symbols.caller(&self.maps, address, routine);
            let is_gcc = |body: &Place| body.function.iter().any(|name| name.contains(GCC_BODY));
            let body = self.bodies.get(&address).and_then(|&body| symbols.directive(&self.maps, body));
            body.filter(|body| call.line.is_none() || is_gcc(body)).unwrap_or(call)
        };
        self.constructs.entry((address, kind)).or_insert_with(find).clone()
    }
}

/// An enclosing caller is always an earlier line, also in a damaged file.
fn chain(callers: &[Caller], id: CallerId) -> impl Iterator<Item = (CallerId, &Caller)> {
    let find = |id: CallerId| Some((id, callers.get(usize::from(id.0).checked_sub(1)?)?));
    std::iter::successors(find(id), move |(id, caller)| find(caller.enclosing).filter(|(outer, _)| outer.0 < id.0))
}
