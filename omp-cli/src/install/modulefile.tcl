#%Module1.0
module-whatis "Runs OpenMP programs on the omp runtime, in place of libomp, libgomp and Intel's"

set prefix [file normalize [file join [file dirname $ModulesCurrentModulefile] .. .. ..]]
if {[regexp {[ :;$]} $prefix]} {
    error "The loader cannot preload from $prefix. Move it to a path with no space, colon, semicolon or dollar sign."
}

# LD_LIBRARY_PATH alone would lose to a program's RPATH, and would miss a renamed copy of another runtime.
foreach library {@PRELOADS@} {
    append-path LD_PRELOAD $prefix/$library
}
prepend-path LD_LIBRARY_PATH $prefix/lib
prepend-path ASAN_OPTIONS @ASAN_OPTION@
prepend-path PKG_CONFIG_PATH $prefix/lib/pkgconfig
