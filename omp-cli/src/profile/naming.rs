//! Names a construct or a sample by the calls that led to it, so that a library's work is found in its user's code.

use std::path::PathBuf;

use crate::symbols::{Owner, Place, brief, is_interpreter, whole_function};

/// What stands for all that happens within Python's `import`.
pub const IMPORT: &str = "import";

/// A call stack, the innermost first.
#[derive(Default)]
pub struct Calls {
    pub native: Vec<Place>,
    pub python: Vec<Place>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Name {
    pub place: Place,
    /// If `place` is a caller's line: the library's function through which that gets there.
    pub through: Option<String>,
    /// If it is not: who has called the function that it is in.
    pub called_from: Option<String>,
    /// The file that holds the code, unless that is the program itself.
    pub library: Option<PathBuf>,
}

impl Name {
    pub fn of_construct(site: Place, calls: &Calls) -> Self {
        let library = site.is_in_shared_library().then(|| site.module.clone());
        let mut name = Self { library, ..Self::default() };
        if site.is_own_line() && name.library.is_none() {
            return Self { place: site, ..name };
        }
        let caller = calls.own_line(&site);
        match caller {
            Some((line, through)) if !site.is_own_line() => (name.place, name.through) = (line.clone(), through),
            _ => {
                let in_python = caller.filter(|_| !calls.python.is_empty()).map(|(line, _)| line.to_string());
                name.called_from = in_python.or_else(|| calls.caller_of(&site));
                name.place = site;
            }
        }
        name
    }

    /// The user's line that a stack in Python is at.
    pub fn of_python(calls: &[Place]) -> Option<Self> {
        let (line, through) = own_python_line(calls)?;
        Some(Self { place: line.clone(), through, ..Self::default() })
    }

    /// The innermost function of a native stack that has a name, and is neither the C library's nor MPI's.
    pub fn of_native(calls: &[Place]) -> Self {
        let mpi = calls.iter().rposition(is_mpi);
        let outer = mpi.map_or(0, |index| index + 1);
        let find = |test: fn(&Place) -> bool| calls[outer..].iter().position(test).map(|index| outer + index);
        let found = find(|call| call.function.is_some() && call.owner() == Owner::Program);
        let Some(index) = found.or_else(|| find(is_not_plumbing)).or((!calls.is_empty()).then_some(0)) else {
            return Self::default();
        };
        let (call, inner) = (&calls[index], &calls[..index]);
        let through = inner.iter().rev().find_map(function_of);
        // The code that runs may lie in a library that has no names to show.
        let library = calls[mpi.unwrap_or(0)..]
            .iter()
            .find(|call| is_not_plumbing(call))
            .filter(|call| call.is_in_shared_library());
        let place = Place { function: function_of(call), module: call.module.clone(), ..Place::default() };
        Self { place, through, library: library.map(|call| call.module.clone()), ..Self::default() }
    }

    /// Inlining and templates make many calls of one line, which are one row.
    pub fn key(&self) -> Self {
        let line = self.place.line.clone();
        let place = if line.is_some() { Place { line, ..Place::default() } } else { self.place.clone() };
        Self { place, ..self.clone() }
    }

    /// The function around its place.
    pub fn function(&self) -> &str {
        whole_function(self.place.function.as_deref().unwrap_or_default())
    }

    /// What is added to its place in a sentence.
    pub fn detail(&self) -> String {
        match (&self.through, &self.called_from) {
            (Some(through), _) => format!(" ({})", brief(through)),
            (_, Some(caller)) => format!(" (from {})", brief(caller)),
            _ => String::new(),
        }
    }
}

impl Calls {
    /// The innermost line of the user's own, and the function that it has called on the way to `site`.
    fn own_line(&self, site: &Place) -> Option<(&Place, Option<String>)> {
        // Between Python and a library lies glue, which may have lines too.
        let is_own = |call: &Place| call.is_own_line() && (self.python.is_empty() || call.module == site.module);
        let before_python = self.native.iter().take_while(|call| !is_interpreter(&call.module));
        let entry = |count| self.native[..count].iter().rev().filter(|it| is_not_plumbing(it)).find_map(function_of);
        match before_python.clone().position(is_own).filter(|_| !site.is_own_line()) {
            Some(index) => Some((&self.native[index], entry(index))),
            None => {
                let (line, through) = own_python_line(&self.python)?;
                Some((line, through.or_else(|| entry(before_python.count()))))
            }
        }
    }

    /// The nearest function with a name, other than the one that `site` is in.
    fn caller_of(&self, site: &Place) -> Option<String> {
        let own = function_of(site).map(|name| brief(&name));
        let callers = self.native.iter().skip(1).filter(|call| call.owner() == Owner::Program);
        callers.filter_map(function_of).find(|name| Some(brief(name)) != own)
    }
}

fn own_python_line(calls: &[Place]) -> Option<(&Place, Option<String>)> {
    let is_import =
        |call: &Place| call.line.as_ref().is_some_and(|(file, _)| file.ends_with("<frozen importlib._bootstrap>"));
    // Libraries generate code, such as a dataclass's methods. Only that of `python -c` is the user's.
    let is_generated = |call: &Place| call.line.as_ref().is_some_and(|(file, _)| file.as_os_str() == "<string>");
    let is_own = |call: &Place| call.is_own_line() && (!is_generated(call) || calls.last().is_some_and(is_generated));
    // A program that was installed as a package has no lines of its own but those that start it.
    let index = calls.iter().position(is_own).or(calls.len().checked_sub(1))?;
    let inner = &calls[..index];
    let through = if inner.iter().any(is_import) { Some(IMPORT.into()) } else { inner.first().and_then(function_of) };
    Some((&calls[index], through))
}

pub fn is_not_plumbing(call: &Place) -> bool {
    matches!(call.owner(), Owner::Program | Owner::Dependency)
}

pub fn function_of(call: &Place) -> Option<String> {
    call.function.as_deref().map(|name| whole_function(name).into())
}

/// The standard reserves these prefixes, in C and in Fortran.
pub fn is_mpi(call: &Place) -> bool {
    let (name, file) = (call.function.as_deref().unwrap_or_default(), call.module.file_name().unwrap_or_default());
    let is_in_mpi = file.as_encoded_bytes().starts_with(b"libmpi");
    is_in_mpi || ["MPI_", "PMPI_"].iter().any(|prefix| name.starts_with(prefix))
}

#[test]
fn generated_python_is_the_user_s_only_in_a_program_from_the_command_line() {
    let line_in = |files: [&str; 3]| {
        let place = |(file, line): (&str, u32)| Place { line: Some((file.into(), line)), ..Place::default() };
        Name::of_python(&Vec::from_iter(files.into_iter().zip(1..).map(place))).unwrap().place.to_string()
    };
    assert_eq!(line_in(["<string>", "/lib/python3/dataclasses.py", "train.py"]), "train.py:3");
    assert_eq!(line_in(["<string>", "/lib/python3/functools.py", "<string>"]), "<string>:1");
}
