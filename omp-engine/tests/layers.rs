//! The shape of the crate: which module may import which, where system code lives, and that names are not reused.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// From the bottom up. A module imports only from earlier rows, and from its own.
const LAYERS: &[&[&str]] = &[
    &["cells"],
    &["mutex"],
    &["site"],
    &["sys"],
    &["shim"],
    &["message"],
    &["policy"],
    &["sync"],
    &["fork_safe"],
    &["icv"],
    &["machine"],
    &["memory"],
    &["settings"],
    &["affinity"],
    &["mode"],
    &["nesting"],
    &["events"],
    CONSTRUCTS,
    &["lock"],
    &["tool"],
    &["debug"],
    &["lifecycle"],
    &["arena"],
    &["raw"],
];

const CONSTRUCTS: &[&str] = &["thread", "team", "task", "workshare"];

struct File {
    path: String,
    module: String,
    /// Its text, without comments or the tests at its end.
    code: String,
}

fn sources() -> Vec<File> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut files, mut folders) = (Vec::new(), vec![root.clone()]);
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if !path.ends_with("tests.rs") && !path.ends_with("lib.rs") {
                let text = std::fs::read_to_string(&path).unwrap();
                let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
                let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
                let path = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
                files.push(File { module: first_word(&path).to_owned(), path, code });
            }
        }
    }
    files
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// The first segment of each path that starts with `prefix`, in braces or not.
fn named_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for rest in code.split(prefix).skip(1) {
        let Some(list) = rest.strip_prefix('{') else {
            names.push(first_word(rest));
            continue;
        };
        names.push(first_word(list));
        let mut depth = 1;
        for (index, c) in list.char_indices() {
            match c {
                '{' => depth += 1,
                '}' if depth == 1 => break,
                '}' => depth -= 1,
                ',' if depth == 1 => names.push(first_word(&list[index + 1..])),
                _ => {}
            }
        }
    }
    names
}

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// The other top-level modules that a file names.
fn imports(file: &File) -> BTreeSet<&str> {
    let depth = file.path.matches('/').count() + usize::from(!file.path.ends_with("mod.rs"));
    let to_root = [String::from("crate::"), "super::".repeat(depth)];
    let named = to_root.iter().flat_map(|prefix| named_after(&file.code, prefix));
    // The event macros stand for calls into `thread`.
    let by_macro = ["emit!(", "emit_at!("].iter().filter(|name| file.code.contains(*name)).map(|_| "thread");
    named.chain(by_macro).filter(|&name| name != file.module && layer_of(name).is_some()).collect()
}

#[test]
fn every_form_of_import_is_seen() {
    let code = "use crate::{sys::{clock, futex}, task};\nuse super::super::raw; crate::team::f(); use super::lock;";
    let file = File { path: "sync/deque.rs".into(), module: "sync".into(), code: code.into() };
    assert_eq!(imports(&file), ["raw", "sys", "task", "team"].into());
}

#[test]
fn imports_run_one_way() {
    let mut upward = Vec::new();
    for file in sources() {
        let own = layer_of(&file.module).unwrap_or_else(|| panic!("{} is in no layer", file.path));
        upward.extend(
            imports(&file)
                .iter()
                .filter(|name| layer_of(name) > Some(own))
                .map(|name| (file.path.clone(), name.to_string())),
        );
    }
    assert_eq!(upward, []);
}

#[test]
fn raw_lists_its_items_by_name() {
    assert!(!sources().iter().find(|file| file.module == "raw").unwrap().code.contains('*'));
}

#[test]
fn code_for_one_system_or_processor_is_in_sys() {
    for file in sources().iter().filter(|file| file.module != "sys") {
        for sign in ["target_os", "target_arch", "cfg(unix", "cfg(windows", "libc::", "asm!", "::arch::"] {
            assert!(!file.code.contains(sign), "{} has `{sign}`", file.path);
        }
    }
}

#[test]
fn one_name_means_one_type() {
    let mut homes = BTreeMap::<String, Vec<String>>::new();
    // Each system has its own form of the types in `sys`.
    for file in sources().iter().filter(|file| file.module != "sys") {
        for line in file.code.lines().filter(|line| !line.starts_with(' ')) {
            let mut words = line.split_whitespace().skip_while(|word| word.starts_with("pub") || *word == "unsafe");
            if let (Some("struct" | "enum" | "trait" | "type"), Some(name)) = (words.next(), words.next()) {
                homes.entry(first_word(name).to_owned()).or_default().push(file.path.clone());
            }
        }
    }
    assert!(homes.contains_key("Team"));
    homes.retain(|_, files| files.len() > 1);
    assert_eq!(homes, BTreeMap::new());
}
