//! The CPU quota of the process's cgroup.
//!
//! `std::thread::available_parallelism` reads it too, but with over twice the system calls, and every program pays for
//! this at start-up.

#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
enum CgroupVersion {
    V1,
    V2,
}

/// How many whole CPUs the tightest quota of the group and its ancestors keeps busy; at least one.
///
/// `root` is the root of the file system.
pub(super) fn cpu_quota(root: &Path) -> Option<u32> {
    let groups = read(&root.join("proc/self/cgroup"))?;
    let lines = || groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let (version, usual_mount, group) = match lines().find(|(controllers, _)| lists_cpu(controllers)) {
        Some((_, group)) => (CgroupVersion::V1, "sys/fs/cgroup/cpu", group),
        None => (CgroupVersion::V2, "sys/fs/cgroup", lines().find(|(controllers, _)| controllers.is_empty())?.1),
    };
    let (mut mount, mut group) = (root.join(usual_mount), Path::new(group).strip_prefix("/").ok()?);
    if !mount.join(group).join("cgroup.procs").exists() {
        (mount, group) = find_mount(root, version, group)?;
    }
    let tightest = group.ancestors().filter_map(|group| quota(&mount.join(group), version)).min()?;
    Some(tightest.clamp(1, u32::MAX.into()) as u32)
}

fn lists_cpu(names: &str) -> bool {
    names.split(',').any(|name| name == "cpu")
}

/// One group's own quota. Having none is written `-1` in v1 and `max` in v2.
fn quota(folder: &Path, version: CgroupVersion) -> Option<u64> {
    let number = |text: &str| text.trim().parse::<u64>().ok();
    let file = |name| read(&folder.join(name));
    match version {
        CgroupVersion::V1 => number(&file("cpu.cfs_quota_us")?)?.checked_div(number(&file("cpu.cfs_period_us")?)?),
        CgroupVersion::V2 => {
            file("cpu.max")?.split_once(' ').and_then(|(time, period)| number(time)?.checked_div(number(period)?))
        }
    }
}

/// A mount that shows `group`, and the group's path below it. A container may see only its own part of the hierarchy.
fn find_mount<'a>(root: &Path, version: CgroupVersion, group: &'a Path) -> Option<(PathBuf, &'a Path)> {
    let mounts = fs::read(root.join("proc/self/mountinfo")).ok()?;
    String::from_utf8_lossy(&mounts).lines().find_map(|line| {
        let (mount, file_system) = line.split_once(" - ")?;
        let matches = match version {
            CgroupVersion::V1 => file_system.starts_with("cgroup ") && lists_cpu(file_system.rsplit(' ').next()?),
            CgroupVersion::V2 => file_system.starts_with("cgroup2 "),
        };
        let unescaped = |path: &str| path.trim_start_matches('/').replace("\\040", " ").replace("\\134", "\\");
        let mut paths = matches.then(|| mount.split(' ').skip(3).map(unescaped))?;
        let (shown, mount_point) = (paths.next()?, paths.next()?);
        Some((root.join(mount_point), group.strip_prefix(shown).ok()?))
    })
}

/// The kernel gives each of these small files in one read, where `fs::read` makes four calls.
fn read(path: &Path) -> Option<String> {
    let mut buffer = [0; 4096];
    let length = File::open(path).ok()?.read(&mut buffer).ok()?;
    let bytes = if length < buffer.len() { &buffer[..length] } else { &fs::read(path).ok()? };
    Some(String::from_utf8_lossy(bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    /// The quota of a process in `groups`, given `mounts` and these files under `/sys/fs/cgroup`.
    fn quota(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Option<u32> {
        let root = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, format!("{text}\n")).unwrap();
        };
        write("proc/self/cgroup", groups);
        write("proc/self/mountinfo", mounts);
        files.iter().for_each(|(name, text)| write(&format!("sys/fs/cgroup/{name}"), text));
        super::cpu_quota(root.path())
    }

    #[test]
    fn a_v2_quota_is_rounded_down_but_not_to_zero() {
        let of = |max| quota("0::/", "", &[("cgroup.procs", ""), ("cpu.max", max)]);
        assert_eq!(["250000 100000", "10000 100000"].map(of), [Some(2), Some(1)]);
        assert_eq!(["max 100000", "5 0", "", "junk"].map(of), [None; 4]);
    }

    #[test]
    fn the_tightest_v2_ancestor_counts() {
        let files = [
            ("cpu.max", "800000 100000"),
            ("a/cpu.max", "150000 50000"),
            ("a/b:c/cpu.max", "max 100000"),
            ("a/b:c/d/cgroup.procs", ""),
            ("other/cpu.max", "100000 100000"),
        ];
        assert_eq!(quota("0::/a/b:c/d", "", &files), Some(3));
    }

    #[test]
    fn the_tightest_v1_ancestor_counts_also_beside_a_v2_hierarchy() {
        let files = [
            ("cpu/a/cpu.cfs_quota_us", "400000"),
            ("cpu/a/cpu.cfs_period_us", "100000"),
            ("cpu/a/b/cpu.cfs_quota_us", "-1"),
            ("cpu/a/b/cgroup.procs", ""),
        ];
        let groups = format!("4:memory:/{}\n3:cpuset:/x\n2:cpu,cpuacct:/a/b\n0::/y", "m".repeat(5000));
        assert_eq!(quota(&groups, "", &files), Some(4));
    }

    #[test]
    fn a_container_that_sees_only_its_own_groups_is_found_through_the_mounts() {
        let mounts = "31 30 0:5 /docker/c\\0401 /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n\
                      32 30 0:6 /docker/c\\0401 /sys/fs/cgroup/cpuacct,cpu ro master:9 - cgroup cgroup rw,cpuacct,cpu\n\
                      33 30 0:7 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw";
        let files = [
            ("cpuacct,cpu/job/cpu.cfs_quota_us", "500000"),
            ("cpuacct,cpu/job/cpu.cfs_period_us", "100000"),
            ("unified/job/cpu.max", "600000 100000"),
        ];
        assert_eq!(quota("2:cpuacct,cpu:/docker/c 1/job", mounts, &files), Some(5));
        assert_eq!(quota("3:memory:/\n0::/job", mounts, &files), Some(6));
        assert_eq!(quota("2:cpuacct,cpu:/elsewhere/job", mounts, &files), None);
    }
}
