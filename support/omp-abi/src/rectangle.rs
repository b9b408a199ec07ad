//! The arithmetic of `omp_target_memcpy_rect`.

use crate::list;

/// A copy, as contiguous runs of one length. In each pair, the destination's value comes first.
#[derive(Clone, Debug)]
pub struct Runs {
    /// The bytes in each run.
    pub length: usize,
    /// The offsets of the first.
    first: [usize; 2],
    /// The count and the strides of each loop over them, from the outermost inwards.
    loops: Vec<(usize, [usize; 2])>,
}

impl Runs {
    /// A plain copy.
    pub fn single(length: usize, offsets: [usize; 2]) -> Self {
        Self { length, first: offsets, loops: Vec::new() }
    }

    /// `arrays` are the volume, the two offsets and the two dimensions. Gives `None` if one is missing, or a side is larger
    /// than memory. As on libomp and libgomp, the block may reach past the dimensions.
    ///
    /// # Safety
    /// Each array is null, or has `rank` elements.
    pub unsafe fn rectangle(element_size: usize, rank: i32, arrays: [*const usize; 5]) -> Option<Self> {
        if rank < 1 || arrays.iter().any(|array| array.is_null()) {
            return None;
        }
        // SAFETY: the caller's promise.
        let [volume, arrays @ ..] = arrays.map(|array| unsafe { list(array, rank) });
        let (mut runs, mut strides) = (Self::single(element_size, [0; 2]), [element_size; 2]);
        for (at, &count) in volume.iter().enumerate().rev() {
            let inner = strides;
            for side in 0..2 {
                let (offset, length) = (arrays[side][at], arrays[2 + side][at]);
                offset.checked_add(count)?.checked_mul(inner[side])?;
                strides[side] = inner[side].checked_mul(length)?;
                runs.first[side] = runs.first[side].checked_add(offset * inner[side])?;
            }
            if runs.loops.is_empty() && inner == [runs.length; 2] {
                runs.length *= count;
            } else {
                runs.loops.push((count, inner));
            }
        }
        runs.loops.reverse();
        Some(runs)
    }

    /// Visits the two addresses of each run, given those of the two arrays.
    pub fn for_each(&self, [to, from]: [usize; 2], visit: impl Fn(usize, usize)) {
        fn walk(loops: &[(usize, [usize; 2])], to: usize, from: usize, visit: &impl Fn(usize, usize)) {
            let [(count, strides), inner @ ..] = loops else { return visit(to, from) };
            (0..*count).for_each(|index| walk(inner, to + index * strides[0], from + index * strides[1], visit));
        }
        if self.length > 0 {
            walk(&self.loops, to.wrapping_add(self.first[0]), from.wrapping_add(self.first[1]), &visit);
        }
    }

    /// Does the copy within the host.
    ///
    /// # Safety
    /// The two arrays are at these addresses.
    pub unsafe fn copy_on_host(&self, arrays: [usize; 2]) {
        // SAFETY: the caller's promise.
        self.for_each(arrays, |to, from| unsafe { (to as *mut u8).copy_from(from as *const u8, self.length) });
    }
}
