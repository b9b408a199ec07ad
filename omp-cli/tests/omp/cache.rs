//! Where the libraries are unpacked, and how that folder is kept.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{FileExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use crate::sandbox::{OMP, Sandbox, set_mode, stdout};

fn print_folder(sandbox: &Sandbox) -> Command {
    sandbox.run(&["printenv", "LD_LIBRARY_PATH"])
}

fn folder_of(command: &mut Command) -> PathBuf {
    stdout(command).trim_end().into()
}

/// Every name in `folder`, and what reading it gives.
fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn the_folder_is_private_whatever_the_umask() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("sh");
    let folder = folder_of(command.args(["-c", "umask 0; exec \"$0\" run printenv LD_LIBRARY_PATH", OMP]));
    assert!(folder.starts_with(sandbox.path("home/.cache/omp-runtime")));
    for private in folder.ancestors().take(3) {
        assert_eq!(private.metadata().unwrap().mode() & 0o777, 0o700, "{private:?}");
    }
}

#[test]
fn xdg_cache_home_is_used_if_it_is_absolute() {
    let sandbox = Sandbox::new();
    let chosen = sandbox.path("new/cache");
    assert!(folder_of(print_folder(&sandbox).env("XDG_CACHE_HOME", &chosen)).starts_with(chosen));
    assert!(folder_of(print_folder(&sandbox).env("XDG_CACHE_HOME", "relative")).starts_with(sandbox.path("home")));
}

#[test]
fn a_home_that_cannot_serve_is_passed_over() {
    let sandbox = Sandbox::new();
    let temporary = sandbox.path("tmp");
    assert!(folder_of(print_folder(&sandbox).env_remove("HOME")).starts_with(&temporary));
    // Modes do not stop root from writing, but a file in the way does.
    fs::write(sandbox.folder("unwritable").join(".cache"), "").unwrap();
    set_mode(&sandbox.folder("open-to-all"), 0o777);
    for home in ["unwritable", "open-to-all", "my home", "a:b", "a;b", "$LIB"].map(|name| sandbox.path(name)) {
        assert!(folder_of(print_folder(&sandbox).env("HOME", &home)).starts_with(&temporary), "{home:?}");
        assert!(!home.join(".cache").is_dir(), "{home:?}");
    }
}

#[test]
fn a_folder_that_is_open_or_is_a_link_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.folder("home/.cache");
    let root = sandbox.folder("home/.cache/omp-runtime");
    set_mode(&root, 0o770);
    assert!(folder_of(&mut print_folder(&sandbox)).starts_with(sandbox.path("tmp")));
    fs::remove_dir(&root).unwrap();
    symlink(sandbox.folder("elsewhere"), &root).unwrap();
    assert!(folder_of(&mut print_folder(&sandbox)).starts_with(sandbox.path("tmp")));
    assert_eq!(contents(&root), []);
}

#[test]
fn concurrent_first_runs_all_load_the_same_file() {
    let sandbox = Sandbox::new();
    let start = |_| {
        let mut command = sandbox.run(&["grep", "-m1", "/libomp.so", "/proc/self/maps"]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let outputs = [(); 16].map(start).map(|run| run.wait_with_output().unwrap());
    let file = folder_of(&mut print_folder(&sandbox)).join("libomp.so");
    let inode = file.metadata().unwrap().ino().to_string();
    for done in outputs {
        let mapping = String::from_utf8_lossy(&done.stdout);
        let inode_and_path: Vec<&str> = mapping.split_whitespace().skip(4).collect();
        assert!(done.stderr.is_empty() && inode_and_path == [&inode, file.to_str().unwrap()], "{done:?}");
    }
}

#[test]
fn a_damaged_copy_is_mended() {
    let sandbox = Sandbox::new();
    let folder = folder_of(&mut print_folder(&sandbox));
    let intact = contents(&folder);
    let (library, alias) = (folder.join("libomp.so"), folder.join("libgomp.so.1"));
    let open = || File::options().write(true).open(&library).unwrap();
    let damages: [&dyn Fn(); 6] = [
        &|| open().set_len(100).unwrap(),
        &|| open().write_all_at(b"rot", library.metadata().unwrap().len() - 3).unwrap(),
        &|| fs::rename(&library, folder.join("draft")).unwrap(),
        &|| fs::rename(folder.join("forward-gnu.so"), &alias).unwrap(),
        &|| fs::remove_file(&alias).unwrap(),
        &|| fs::remove_dir_all(&folder).unwrap(),
    ];
    for (number, damage) in damages.iter().enumerate() {
        damage();
        assert_eq!(folder_of(&mut print_folder(&sandbox)), folder);
        assert!(contents(&folder) == intact, "damage {number}");
    }
}

#[test]
fn old_builds_are_removed_unless_a_program_has_one_loaded() {
    let sandbox = Sandbox::new();
    let current = folder_of(&mut print_folder(&sandbox));
    let build = |age: u64| current.with_file_name(format!("{age:016x}"));

    let mut command = sandbox.run(&["sh", "-c", "echo started; read line"]);
    let mut user = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(user.stdout.take().unwrap()).lines().next();
    fs::rename(&current, build(12)).unwrap();
    for age in 1..=12 {
        fs::create_dir_all(build(age)).unwrap();
        File::open(build(age)).unwrap().set_modified(SystemTime::now() - Duration::from_hours(age)).unwrap();
    }

    stdout(&mut sandbox.run(&["true"]));
    user.wait().unwrap();
    let kept: Vec<u64> = (1..=12).filter(|&age| build(age).exists()).collect();
    assert_eq!(kept, [1, 2, 3, 4, 5, 6, 7, 12]);
}

#[test]
fn using_a_build_makes_it_recent() {
    let sandbox = Sandbox::new();
    let folder = folder_of(&mut print_folder(&sandbox));
    let yesterday = SystemTime::now() - Duration::from_hours(24);
    File::open(&folder).unwrap().set_modified(yesterday - Duration::from_hours(1)).unwrap();
    stdout(&mut sandbox.run(&["true"]));
    assert!(folder.metadata().unwrap().modified().unwrap() > yesterday);
}
