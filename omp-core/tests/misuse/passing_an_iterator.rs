use omp_core::*;

fn chunks_of_a_slice(v: &[u32]) {
    team().for_each(v.chunks(2), |_, chunk| assert!(chunk.len() < 3));
}

fn mutable_chunks(v: &mut [u32]) {
    team().for_each(v.chunks_mut(2), |_, chunk| chunk.fill(0));
}

fn windows_of_a_slice(v: &[u32]) -> Vec<u32> {
    team().map(v.windows(2), |_, pair| pair[1] - pair[0])
}

fn enumerated(v: &mut [usize]) {
    team().for_each(v.iter_mut().enumerate(), |_, (i, x)| *x = i);
}

fn zipped(a: &[u32], b: &[u32]) -> u32 {
    team().reduce(a.iter().zip(b), op::Sum, |_, (a, b)| a * b)
}

fn lines_of_a_text(text: &str) -> usize {
    team().reduce(text.lines(), op::Sum, |_, line| line.len())
}

fn mapped(v: &[u32]) {
    team().for_each(v.iter().map(|x| x + 1), |_, x| assert!(x > 0));
}

fn any_other_iterator(text: &str) {
    team().for_each(text.chars(), |_, _| ());
}

fn greatest_without_some(words: &[String]) {
    team().reduce(words, op::Max, |_, word| word.clone());
}

fn main() {}
