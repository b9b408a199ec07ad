//! Whether the machine has more than one NUMA node.

use std::path::Path;

use crate::fork_safe::Published;
use crate::sys::sched;

/// The first call reads one small file. It makes none of the NUMA system calls, which a sandbox may forbid.
pub(crate) fn has_several_nodes() -> bool {
    static ANSWER: Published<bool> = Published::new();
    *ANSWER.get_or_init(|| sched::SYSFS.is_some_and(|root| lists_several(Path::new(root))), |_| ())
}

fn lists_several(root: &Path) -> bool {
    std::fs::read(root.join("node/online")).is_ok_and(|list| list.iter().any(|byte| b",-".contains(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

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
