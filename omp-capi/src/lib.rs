//! The C symbols of libomp and libgomp. An entry point decodes its arguments and calls the engine.
