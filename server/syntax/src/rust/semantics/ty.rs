//! Types, as far as pointers and arithmetic need them.

use std::rc::Rc;

use ra_ap_syntax::{SmolStr, SyntaxNode};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Ty {
    Int(Int),
    Float {
        bits: u8,
    },
    Bool,
    Char,
    /// An integer literal without a suffix, or arithmetic on such: its context decides its type.
    AnyInt,
    /// The same for a floating-point literal.
    AnyFloat,
    Pointer {
        mutable: bool,
        to: Rc<Ty>,
    },
    Reference {
        mutable: bool,
        to: Rc<Ty>,
    },
    /// An array or a slice. Only a literal length is known.
    Array {
        of: Rc<Ty>,
        length: Option<u64>,
    },
    Tuple(Rc<[Ty]>),
    Function(Rc<Signature>),
    /// A struct, union, enum or foreign type of the crate, by its declaration.
    Declared(SyntaxNode),
    /// A type from elsewhere, such as `Option<T>` or `c_void`.
    Named(SmolStr, Rc<[Ty]>),
    Never,
    Unknown,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    /// Without `self`, and without the `...` of a variadic function.
    pub parameters: Vec<Ty>,
    pub result: Ty,
}

/// A primitive integer type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Int(&'static str);

impl Int {
    pub(crate) const I32: Self = Self("i32");
    pub(crate) const ISIZE: Self = Self("isize");
    pub(crate) const U8: Self = Self("u8");
    pub(crate) const USIZE: Self = Self("usize");

    /// A primitive by name. C's types are those of this machine, as in c2rust's output.
    pub(crate) fn named(name: &str) -> Option<Self> {
        use std::any::type_name;
        use std::ffi::{c_char, c_long, c_ulong};
        const NAMES: [&str; 12] = [
            "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
        ];
        Some(Self(match name {
            "c_char" => type_name::<c_char>(),
            "c_long" => type_name::<c_long>(),
            "c_ulong" => type_name::<c_ulong>(),
            "c_schar" => "i8",
            "c_uchar" => "u8",
            "c_short" => "i16",
            "c_ushort" => "u16",
            "c_int" => "i32",
            "c_uint" => "u32",
            "c_longlong" => "i64",
            "c_ulonglong" => "u64",
            _ => NAMES.into_iter().find(|known| *known == name)?,
        }))
    }

    pub(crate) fn name(self) -> &'static str {
        self.0
    }

    pub(crate) fn is_signed(self) -> bool {
        self.0.starts_with('i')
    }

    pub(crate) fn bits(self) -> u32 {
        self.0[1..].parse().unwrap_or(usize::BITS)
    }

    pub(crate) fn holds(self, value: i128) -> bool {
        self.wrap(value) == Some(value)
    }

    /// Whether every value of `other` is one of this type's.
    pub(crate) fn contains(self, other: Self) -> bool {
        match (self.is_signed(), other.is_signed()) {
            (false, true) => false,
            (true, false) => self.bits() > other.bits(),
            _ => self.bits() >= other.bits(),
        }
    }

    /// What `value as Self` gives. 128-bit types are not folded.
    pub(crate) fn wrap(self, value: i128) -> Option<i128> {
        let spare = 128_u32.checked_sub(self.bits()).filter(|&spare| spare > 0)?;
        let top = value << spare;
        Some(if self.is_signed() { top >> spare } else { (top as u128 >> spare) as i128 })
    }
}

impl Ty {
    pub(crate) fn primitive(name: &str) -> Option<Self> {
        Some(match name {
            "bool" => Self::Bool,
            "char" => Self::Char,
            "f32" | "c_float" => Self::Float { bits: 32 },
            "f64" | "c_double" => Self::Float { bits: 64 },
            _ => Self::Int(Int::named(name)?),
        })
    }

    pub(crate) fn unit() -> Self {
        Self::Tuple(Rc::new([]))
    }

    pub(crate) fn pointer(mutable: bool, to: Self) -> Self {
        Self::Pointer { mutable, to: Rc::new(to) }
    }

    pub(crate) fn reference(mutable: bool, to: Self) -> Self {
        Self::Reference { mutable, to: Rc::new(to) }
    }

    pub(crate) fn is_pointer(&self) -> bool {
        matches!(self, Self::Pointer { .. })
    }

    /// Whether its methods from `std` take it by value.
    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Float { .. } | Self::Bool | Self::Pointer { .. })
    }

    pub(crate) fn int(&self) -> Option<Int> {
        if let Self::Int(int) = self { Some(*int) } else { None }
    }

    /// Whether no part of it is a guess, so that two equal ones are the same type to the compiler.
    pub(crate) fn is_exact(&self) -> bool {
        match self {
            Self::Int(_) | Self::Float { .. } | Self::Bool | Self::Char | Self::Declared(_) => true,
            Self::Pointer { to, .. } | Self::Reference { to, .. } => to.is_exact(),
            Self::Array { of, length } => of.is_exact() && length.is_some(),
            Self::Tuple(parts) | Self::Named(_, parts) => parts.iter().all(Self::is_exact),
            Self::Function(_) | Self::AnyInt | Self::AnyFloat | Self::Never | Self::Unknown => {
                false
            }
        }
    }

    /// What `*` gives.
    pub(crate) fn target(&self) -> Self {
        match self {
            Self::Pointer { to, .. } | Self::Reference { to, .. } => Self::clone(to),
            Self::Named(name, arguments) if name == "Box" => Self::first(arguments),
            _ => Self::Unknown,
        }
    }

    /// What `.` and `[]` work on, past any references and boxes.
    pub(crate) fn autoderef(&self) -> Self {
        match self {
            Self::Reference { .. } => self.target().autoderef(),
            Self::Named(name, _) if name == "Box" => self.target().autoderef(),
            _ => self.clone(),
        }
    }

    /// What an array, a vector or an option holds.
    pub(crate) fn element(&self) -> Self {
        match self.autoderef() {
            Self::Array { of, .. } => Self::clone(&of),
            Self::Named(_, arguments) => Self::first(&arguments),
            _ => Self::Unknown,
        }
    }

    /// The type of two values that must agree, such as the branches of an `if`.
    pub(crate) fn join(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::Never, _) | (Self::AnyInt | Self::AnyFloat, _) if other != Self::Never => other,
            (Self::Unknown, _) if other.is_exact() => other,
            (Self::Pointer { mutable: true, .. }, Self::Pointer { mutable: false, .. }) => other,
            _ => self,
        }
    }

    pub(crate) fn first(types: &[Self]) -> Self {
        types.first().cloned().unwrap_or(Self::Unknown)
    }
}
