//! The tests of the Rust interface, in one program so that it is linked once.

mod beams;
mod cameras;
mod damaged_files;
mod extremes;
mod folders;
mod geometry;
mod machines;
mod methods;
mod pipeline;
mod random;
mod reference;
mod streams;
mod ties;
