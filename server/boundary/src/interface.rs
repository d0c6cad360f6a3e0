//! What a caller of a library depends on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The size of a pointer on the machines that Ferry runs on.
pub(crate) const POINTER_BYTES: u64 = 8;

/// A library's exports, and the types and constants of its headers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// In the order of the headers, and then those that no header declares.
    pub exports: Vec<Export>,
    /// What each [`Type::Named`] stands for.
    pub types: BTreeMap<String, Definition>,
    /// The macros and the enumerators that have a plain value.
    pub constants: Vec<Constant>,
}

/// A function or a variable that other objects can link to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Export {
    /// Its symbol.
    pub name: String,
    /// The symbol's version, such as `ZLIB_1.2.9`.
    pub version: Option<String>,
    /// A variable's size. A function has none.
    pub bytes: Option<u64>,
    /// Its type, unless the compiler did not describe it, as for a function in assembly.
    pub ty: Option<Type>,
    /// Where a public header declares it, or where the Rust defines it.
    pub place: Option<Place>,
}

/// A line of a file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// From the root of the project or of the crate.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

/// A type of either language, as far as a caller can tell.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Type {
    /// No value.
    Void,
    /// An integer or a truth value.
    Integer {
        /// Its size.
        bytes: u64,
        /// Whether it can be negative.
        sign: Sign,
        /// Its name in Rust, such as `c_int`.
        name: String,
    },
    /// A floating-point number of so many bytes.
    Float(u64),
    /// An address.
    Pointer {
        /// What is there.
        to: Box<Type>,
        /// Whether that may only be read.
        is_const: bool,
    },
    /// Values in a row.
    Array {
        /// Their type.
        of: Box<Type>,
        /// How many there are; 0 if the type does not say.
        length: u64,
    },
    /// A function.
    Function(Box<Signature>),
    /// A key of [`Interface::types`].
    Named(String),
    /// So many bytes that C has no type for, such as an enum with fields.
    Foreign(u64),
}

/// Whether an integer can be negative.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sign {
    /// It can.
    Signed,
    /// It cannot.
    Unsigned,
    /// That is the compiler's choice, as for an enum or a plain `char`.
    Either,
}

/// What a function takes and returns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    /// Without the `...`.
    pub parameters: Vec<Parameter>,
    /// What it returns.
    pub result: Type,
    /// Whether it takes further arguments.
    pub is_variadic: bool,
}

/// One parameter of a function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Empty if it has none.
    pub name: String,
    /// Its type.
    pub ty: Type,
}

/// What a type's name stands for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Definition {
    /// A `typedef`, or an enum.
    Alias(Type),
    /// A struct or a union whose fields callers can see.
    Record(Record),
    /// One whose fields are no part of the public headers.
    Opaque {
        /// Its size; 0 if the compiler never saw its fields.
        bytes: u64,
        /// Its alignment.
        align: u64,
    },
}

/// A struct or a union.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Whether its fields share their bytes.
    pub is_union: bool,
    /// Its size.
    pub bytes: u64,
    /// Its alignment.
    pub align: u64,
    /// In the order of the source.
    pub fields: Vec<Field>,
}

/// One field of a record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Empty for a record that is embedded with no name.
    pub name: String,
    /// The byte at which it starts.
    pub offset: u64,
    /// Its type.
    pub ty: Type,
    /// The width of a bit-field.
    pub bits: Option<u64>,
}

/// A macro or an enumerator.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Constant {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: Value,
    /// The enum that it belongs to, if that has a name.
    pub of: Option<String>,
}

/// The value of a constant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    /// A whole number.
    Integer(i128),
    /// Any other number.
    Float(f64),
    /// A string with no escape in it.
    Text(String),
}

impl Interface {
    /// The export of this name.
    pub fn export(&self, name: &str) -> Option<&Export> {
        self.exports.iter().find(|export| export.name == name)
    }

    /// The exports that a public header declares.
    pub fn declared(&self) -> impl Iterator<Item = &Export> {
        self.exports.iter().filter(|export| export.place.is_some())
    }

    /// The type that `ty` is another name for, or else `ty` itself.
    pub fn resolve<'a>(&'a self, mut ty: &'a Type) -> &'a Type {
        // The bound ends a circle of names, which only damaged debug information can hold.
        for _ in 0..=self.types.len() {
            match self.definition(ty) {
                Some(Definition::Alias(other)) => ty = other,
                _ => break,
            }
        }
        ty
    }

    /// The record that `ty` names, if callers can see its fields.
    pub fn record(&self, ty: &Type) -> Option<&Record> {
        match self.definition(self.resolve(ty)) {
            Some(Definition::Record(record)) => Some(record),
            _ => None,
        }
    }

    pub(crate) fn definition(&self, ty: &Type) -> Option<&Definition> {
        match ty {
            Type::Named(name) => self.types.get(name),
            _ => None,
        }
    }

    pub(crate) fn size_of(&self, ty: &Type) -> u64 {
        match self.resolve(ty) {
            Type::Void | Type::Function(_) => 0,
            Type::Integer { bytes, .. } | Type::Float(bytes) | Type::Foreign(bytes) => *bytes,
            Type::Pointer { .. } => POINTER_BYTES,
            Type::Array { of, length } => self.size_of(of).saturating_mul(*length),
            named @ Type::Named(_) => match self.definition(named) {
                Some(
                    Definition::Record(Record { bytes, .. }) | Definition::Opaque { bytes, .. },
                ) => *bytes,
                _ => 0,
            },
        }
    }

    pub(crate) fn align_of(&self, ty: &Type) -> u64 {
        let ty = self.resolve(ty);
        match (ty, self.definition(ty)) {
            (Type::Array { of, .. }, _) => self.align_of(of),
            (
                _,
                Some(Definition::Record(Record { align, .. }) | Definition::Opaque { align, .. }),
            ) => *align,
            _ => self.size_of(ty).clamp(1, 16).next_power_of_two(),
        }
    }
}

impl Export {
    /// What it takes and returns, if it is a function that the compiler described.
    pub fn signature(&self) -> Option<&Signature> {
        match &self.ty {
            Some(Type::Function(signature)) => Some(signature),
            _ => None,
        }
    }

    /// Whether it is a function that takes further arguments.
    pub fn is_variadic(&self) -> bool {
        self.signature().is_some_and(|signature| signature.is_variadic)
    }
}
