//! A C library's interface: what it exports, and the types in its headers.
//!
//! Both languages are read from the debug information that their compilers write, so
//! [`differences`] compares what was really built and not how it was spelt.

mod compare;
mod dwarf;
mod elf;
mod interface;
mod package;
mod skeleton;
mod tamper;

pub use compare::differences;
pub use dwarf::Described;
pub use elf::{Linkage, Symbol, unmangled_symbols};
pub use interface::{
    Constant, Definition, Export, Field, Interface, Parameter, Place, Record, Sign, Signature,
    Type, Value,
};
pub use package::{CAPI, PACKAGE, Package};
pub use skeleton::{VARIADIC_SUFFIX, skeleton};
pub use tamper::{TAMPER_VARIABLE, Tampering, tampered};

#[cfg(test)]
mod tests;
