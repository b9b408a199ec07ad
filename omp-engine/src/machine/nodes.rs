//! Two facts about the machine that take no reading of its whole topology.

use std::path::Path;

use crate::fork_safe::Published;
use crate::sys::sched;

/// The first call reads one small file. It makes none of the NUMA system calls, which a sandbox may forbid.
pub(crate) fn has_several_nodes() -> bool {
    static ANSWER: Published<bool> = Published::new();
    *ANSWER.get_or_init(|| sched::SYSFS.is_some_and(|root| lists_several(Path::new(root))), |_| ())
}

/// Whether a core may have several hardware threads at work. It is true where the system does not say.
pub(crate) fn may_share_cores() -> bool {
    !sched::SYSFS.is_some_and(|root| denies_smt(Path::new(root)))
}

fn denies_smt(root: &Path) -> bool {
    std::fs::read(root.join("cpu/smt/active")).is_ok_and(|flag| flag.starts_with(b"0"))
}

fn lists_several(root: &Path) -> bool {
    std::fs::read(root.join("node/online")).is_ok_and(|list| list.iter().any(|byte| b",-".contains(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_count_as_shared_unless_the_system_denies_it() {
        let root = tempfile::tempdir().unwrap();
        assert!(!denies_smt(root.path()));
        std::fs::create_dir_all(root.path().join("cpu/smt")).unwrap();
        for (active, expected) in [("0\n", true), ("1\n", false)] {
            std::fs::write(root.path().join("cpu/smt/active"), active).unwrap();
            assert_eq!(denies_smt(root.path()), expected);
        }
    }

    #[test]
    fn several_nodes_are_a_range_or_a_list() {
        let root = std::env::temp_dir().join(format!("omp-nodes-{}", std::process::id()));
        assert!(!lists_several(&root));
        std::fs::create_dir_all(root.join("node")).unwrap();
        for (online, expected) in [("0\n", false), ("12\n", false), ("", false), ("0-1\n", true), ("0,8\n", true)] {
            std::fs::write(root.join("node/online"), online).unwrap();
            assert_eq!(lists_several(&root), expected, "{online:?}");
        }
        std::fs::remove_dir_all(root).unwrap();
    }
}
