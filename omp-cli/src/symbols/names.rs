//! Functions' names, as their source has them and as they fit a table.

/// What gcc puts in the name of a function that it makes of a directive's body.
pub const GCC_BODY: &str = "._omp_fn";
/// Stands for what LLVM puts around the name of a `target` construct's function.
const KERNEL: &str = ".omp_offloading";
/// What compilers add to a function's name for the parts that they take out of it.
const PART_SUFFIXES: [&str; 8] =
    [GCC_BODY, KERNEL, ".omp_outlined", "..omp_par", ".cold", " [clone ", "::{{closure}}", "::{closure#"];

/// A symbol's name as its source has it. A C name such as `l` or `f` would also read as the mangled name of a type.
pub fn demangle(name: &str) -> String {
    let general = || name.starts_with('_').then(|| addr2line::demangle_auto(name.into(), None).into_owned());
    // glibc's debug information has the aliases by which it calls itself.
    let in_glibc = || name.strip_prefix("__GI_").map(|alias| alias.trim_start_matches('_').into());
    demangle_fortran(name)
        .or_else(|| demangle_kernel(name))
        .or_else(in_glibc)
        .or_else(general)
        .unwrap_or_else(|| name.into())
}

/// LLVM names the body of a `target` construct `__omp_offloading_DEVICE_FILE_FUNCTION_lLINE`.
fn demangle_kernel(name: &str) -> Option<String> {
    let (function, _) = name.strip_prefix("__omp_offloading_")?.splitn(3, '_').nth(2)?.rsplit_once("_l")?;
    Some(demangle(function) + KERNEL)
}

/// Fortran's names are in lower case, so compilers mark the parts with capitals.
fn demangle_fortran(name: &str) -> Option<String> {
    if let Some((module, procedure)) = name.strip_prefix("__").and_then(|gfortran| gfortran.split_once("_MOD_")) {
        return Some(format!("{module}::{procedure}"));
    }
    match name.strip_prefix("_Q")? {
        program if program.starts_with("Qmain") => Some(program[1..].into()),
        flang if flang.starts_with(['M', 'F', 'P']) => {
            let parts = flang.split(|letter: char| letter.is_ascii_uppercase()).filter(|part| !part.is_empty());
            Some(parts.collect::<Vec<_>>().join("::"))
        }
        _ => None,
    }
}

/// The function that `name` is a part of, without its parameters.
pub fn whole_function(name: &str) -> &str {
    let end = PART_SUFFIXES.iter().filter_map(|suffix| name.find(suffix)).min();
    without_parameters(&name[..end.unwrap_or(name.len())])
}

pub fn without_parameters(function: &str) -> &str {
    let function = function.trim_end_matches(" const");
    let mut depth = 0;
    let opening = function.rfind(|letter| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth == 0
    });
    opening.filter(|_| function.ends_with(')')).map_or(function, |opening| &function[..opening])
}

/// Leaves out the arguments of templates and generics, the parameters and the type of the result.
pub fn brief(function: &str) -> String {
    let (mut kept, mut depth, mut previous) = (String::new(), 0_usize, ' ');
    let function = function.replace("(anonymous namespace)::", "");
    // Rust's `<Type as Trait>::method`, Python's `<module>`, and our own remarks in parentheses.
    let function = match function.strip_prefix('<').and_then(|rest| rest.rsplit_once(">::").zip(Some(rest))) {
        Some(((_, method), rest)) => format!("{}::{method}", rest.split(['<', '>', ' ']).next().unwrap_or(rest)),
        None if function.starts_with(['<', '(']) => return function,
        None => function,
    };
    for letter in function.chars() {
        let is_operator = kept.trim_end_matches(['<', '>', '(', '-']).ends_with("operator");
        match letter {
            '<' | '(' | ')' | '>' if is_operator && depth == 0 => kept.push(letter),
            '<' if previous == '.' && depth == 0 => kept.push(letter),
            '<' | '(' => depth += 1,
            '>' | ')' if depth > 0 && previous != '-' => depth -= 1,
            _ if depth == 0 => kept.push(letter),
            _ => {}
        }
        previous = letter;
    }
    let kept = kept.replace(" const", "").replace("operator ", "operator_");
    kept.split(" [").next().and_then(|name| name.rsplit(' ').next()).unwrap_or_default().into()
}

#[test]
fn kernels_and_the_c_library_have_the_names_of_their_source() {
    for (symbol, name) in [
        ("__omp_offloading_fe00_990692_main_l123_debug__.omp_outlined", "main"),
        ("__omp_offloading_2f_1c__Z9add_linesPdi_l7", "add_lines"),
        ("__GI___wait4", "wait4"),
    ] {
        assert_eq!(whole_function(&demangle(symbol)), name);
    }
}
