//! What a new mapping costs the process.

use std::fs::File;
use std::io::Read;

pub fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// How many more bytes of writable memory the process may map, if `ulimit -v` or `ulimit -d` limits that.
pub fn room() -> Option<usize> {
    let limits = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is writable. A failure leaves it unlimited.
        unsafe { libc::getrlimit(resource, &mut limit) };
        usize::try_from(limit.rlim_cur).ok().filter(|_| limit.rlim_cur != libc::RLIM_INFINITY)
    });
    if limits == [None; 2] {
        return None;
    }
    let used = used_bytes().unwrap_or_default();
    limits.into_iter().zip(used).filter_map(|(limit, used)| Some(limit?.saturating_sub(used))).min()
}

/// What counts towards each of the two limits.
fn used_bytes() -> Option<[usize; 2]> {
    let mut text = [0; 160];
    let length = File::open("/proc/self/statm").ok()?.read(&mut text).ok()?;
    let fields = str::from_utf8(&text[..length]).ok()?.split(' ');
    let bytes = |index| Some(fields.clone().nth(index)?.parse::<usize>().ok()? * page_size());
    Some([bytes(0)?, bytes(5)?])
}

/// Whether a new mapping is resident in full from the start, as after `mlockall(MCL_FUTURE)`.
pub fn is_locked() -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    let mut residency = 0;
    // SAFETY: the page is this function's own, and `mincore` writes one byte for it.
    unsafe {
        let page = libc::mmap(std::ptr::null_mut(), 1, access, kind, -1, 0);
        if page != libc::MAP_FAILED {
            libc::mincore(page, 1, &mut residency);
            libc::munmap(page, 1);
        }
    }
    residency & 1 == 1
}
